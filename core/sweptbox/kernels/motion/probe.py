"""What a body touches."""

from sweptbox.kernels.collision.geometry import slack_between, tolerance
from sweptbox.kernels.collision.impacts import CEILING, GROUND, WALL, facing, first_impact
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import NOBODY, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, with_part, zero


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
def _sides_at_risk(scratch: Scratch, body: Collider) -> int:
    """A bit for each direction that a solid might block: their bounds touch, and not just across another axis."""
    sides = 0
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        offset = solid.centre - body.centre
        gaps = abs(offset) - solid.extent - body.extent
        if largest(gaps) <= slack_between(body, solid):
            for axis in range(len(offset)):
                ways = 3 if gaps[axis] < -slack_between(body, solid) else 1 << (offset[axis] < 0)
                sides |= ways * (largest(with_part(gaps, axis, -1.0)) < -tolerance(0.0)) << 2 * axis
    return sides


@kernel
def _try_sides(world: World, scratch: Scratch, body: Collider, sides: int) -> None:
    motion = world.motions[body.slot]
    for side in range(2 * len(body.centre)):
        if not sides >> side & 1:
            continue
        step = with_part(zero(body.centre), side >> 1, largest(body.extent) * (1 - 2 * (side & 1)))
        index, fraction, normal = first_impact(world, scratch, body, body.centre, step)
        if fraction == 0:
            surface = facing(world, normal)
            scratch.work[body.slot].blocked |= side_bit(world, normal)
            motion.on_ground |= surface == GROUND
            motion.on_wall |= surface == WALL
            motion.on_ceiling |= surface == CEILING
            if surface == GROUND and scratch.solids[index].moves and dot(step, world.up) < 0:
                motion.carrier = scratch.solids[index].slot


@inlined
def probe(world: World, scratch: Scratch, body: Collider) -> None:
    """Sets a body's contact flags by trying a move each way among the nearby solids."""
    motion = world.motions[body.slot]
    motion.on_ground, motion.on_wall, motion.on_ceiling = motion.supported, False, False
    scratch.work[body.slot].blocked = 0
    if not motion.supported:
        motion.carrier = NOBODY
    sides = _sides_at_risk(scratch, body)
    if sides:
        _try_sides(world, scratch, body, sides)
