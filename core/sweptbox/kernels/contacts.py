"""What a body touches."""

from sweptbox.kernels.geometry import slack_between
from sweptbox.kernels.jit import inlined, kernel
from sweptbox.kernels.scratch import Scratch
from sweptbox.kernels.solids import CEILING, GROUND, WALL, facing, first_impact
from sweptbox.kernels.state import LEVEL, NOBODY, Collider, World
from sweptbox.kernels.vectors import Vector, dot, largest, with_part, zero


@inlined
def side_bit(world: World, normal: Vector) -> int:
    """One bit for the direction along an axis that a normal is nearest to. Any ground counts as straight up."""
    axis = world.vertical
    if facing(world, normal) == WALL:
        strongest = 0.0
        for other in range(len(normal)):
            if abs(normal[other]) > strongest and (other != world.vertical or world.gravity == 0):
                axis, strongest = other, abs(normal[other])
    return 1 << (2 * axis + (normal[axis] < 0))


@inlined
def _keep_touching(scratch: Scratch, body: Collider) -> int:
    """Drops the solids that are clearly apart, and gives a bit for each direction in which the rest might block."""
    kept, sides = 0, 0
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        if largest(abs(solid.centre - body.centre) - solid.extent - body.extent) > slack_between(body, solid):
            continue
        for axis in range(len(body.centre)):
            away = solid.axes[0][axis]
            faced = solid.slot == LEVEL and not solid.rotated and abs(solid.centre - body.centre)[axis] <= solid.extent[axis]
            if not faced:
                sides |= (3 if solid.slot != LEVEL or away == 0 else 1 << (away > 0)) << 2 * axis
        if kept != index:
            scratch.solids[kept] = solid
        kept += 1
    scratch.solid_count = kept
    return sides


@kernel
def probe(world: World, scratch: Scratch, body: Collider) -> None:
    """Sets a body's contact flags by trying a move each way. It uses up the list of nearby solids."""
    motion, blocked = world.motions[body.slot], 0
    motion.on_ground, motion.on_wall, motion.on_ceiling = motion.supported, False, False
    if not motion.supported:
        motion.carrier = NOBODY
    sides = _keep_touching(scratch, body)
    for side in range(2 * len(body.centre)):
        if sides >> side & 1:
            step = with_part(zero(body.centre), side // 2, largest(body.extent) * (1 - 2 * (side % 2)))
            index, fraction, normal = first_impact(world, scratch, body, body.centre, step)
            if fraction == 0:
                surface = facing(world, normal)
                blocked |= side_bit(world, normal)
                motion.on_ground |= surface == GROUND
                motion.on_wall |= surface == WALL
                motion.on_ceiling |= surface == CEILING
                if surface == GROUND and scratch.solids[index].moves and dot(step, world.up) < 0:
                    motion.carrier = scratch.solids[index].slot
    scratch.work[body.slot].blocked = blocked
