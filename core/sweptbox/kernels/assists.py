"""Forgiving controls. Stepping up and slipping past a ceiling's corner are one rule: go round a small obstacle."""

import math

from sweptbox.kernels.geometry import length, tolerance
from sweptbox.kernels.jit import inlined, kernel
from sweptbox.kernels.scratch import Scratch
from sweptbox.kernels.solids import CEILING, GROUND, GROUND_TANGENT, WALL, advance, facing, level_part
from sweptbox.kernels.state import LONG_AGO, Collider, World
from sweptbox.kernels.vectors import Vector, dot, largest, with_part, zero


@kernel
def _detour(world: World, scratch: Scratch, body: Collider, aside: Vector, ahead: Vector, flank: int) -> Vector:
    """The shortest part of `aside` that clears the way `ahead` past a surface that faces as `flank`, or infinity."""
    glance = max(body.radius, largest(body.extent) / 1024, 16 * tolerance(largest(abs(body.centre))))
    out, _ = advance(world, scratch, body, body.centre, aside)
    past, blocker = advance(world, scratch, body, out, ahead * (glance / length(ahead)))
    back, normal = advance(world, scratch, body, past, -aside)
    if dot(blocker, blocker) > 0 or dot(normal, normal) == 0 or facing(world, normal) != flank:
        return zero(aside) + math.inf
    return out - body.centre + (back - past)


@kernel
def dodge(world: World, scratch: Scratch, body: Collider, path: Vector, remaining: Vector, normal: Vector) -> Vector:
    """Takes a blocked body round the obstacle and gives the rest of its move; infinity if there is no way round."""
    control, rising, level = world.controls[body.slot], dot(remaining, world.up), level_part(world, path)
    nudge = zero(path) + math.inf
    if facing(world, normal) == CEILING and dot(path, world.up) > 0 and dot(scratch.move.before, world.up) > 0:
        for side in range(2 * len(path) if control.corner_correction > 0 else 0):
            if side // 2 != world.vertical:
                aside = with_part(zero(path), side // 2, control.corner_correction * (1 - 2 * (side % 2)))
                option = _detour(world, scratch, body, aside, world.up, WALL)
                if length(option) < length(nudge):
                    nudge = option
        if length(nudge) < math.inf:
            # Rising first, so that a sideways move cannot take it back under the corner.
            body.centre, _ = advance(world, scratch, body, body.centre + nudge, world.up * rising)
            return level_part(world, remaining)
    elif control.step_up > 0 and scratch.move.grounded and rising <= 0 and dot(level, normal) < 0:
        nudge = _detour(world, scratch, body, world.up * control.step_up, level, GROUND)
        if tolerance(largest(abs(body.centre))) < length(nudge) < math.inf:
            if dot(remaining, normal) < 0:  # having only just arrived, it would fall back from the ledge's very corner
                body.centre += nudge
            return remaining
    return zero(path) + math.inf


@inlined
def keep_to_ground(world: World, scratch: Scratch, body: Collider) -> None:
    """Brings a body that went over a crest, or walked downhill, back down to the ground."""
    move = scratch.move
    drop = move.rise + (length(level_part(world, body.centre - move.start)) * GROUND_TANGENT if move.walks else 0.0)
    if drop > 0 and dot(move.after, world.up) <= 0:
        landed, normal = advance(world, scratch, body, body.centre, world.up * -drop)
        if facing(world, normal) == GROUND:
            body.centre, move.after = landed, level_part(world, move.after)


@kernel
def drop_through(world: World, scratch: Scratch, body: Collider) -> None:
    """Forgets the one-way solids that a body stands on. Once it has begun to fall it is no longer above them."""
    kept, sole = 0, dot(body.centre, world.up) - dot(body.extent, abs(world.up))
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        top = dot(solid.centre, world.up) + dot(solid.extent, abs(world.up))
        if solid.one_way and top >= sole - 4 * tolerance(abs(sole)):
            world.controls[body.slot].since_ground = LONG_AGO
        else:
            scratch.solids[kept] = solid
            kept += 1
    scratch.solid_count = kept
