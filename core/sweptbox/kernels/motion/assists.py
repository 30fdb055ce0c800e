"""Forgiving controls. Stepping up and slipping past a ceiling's corner are one rule: go round a small obstacle."""

import math

from sweptbox.kernels.collision.geometry import gap_along, length, tolerance
from sweptbox.kernels.collision.impacts import (
    CEILING,
    GROUND,
    GROUND_TANGENT,
    advance,
    facing,
    first_impact,
    level_part,
)
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, with_part, zero

MOST_OBSTACLES = 4  # in one detour


@kernel
def _detour(world: World, scratch: Scratch, body: Collider, solid: Collider, aside: Vector, ahead: Vector) -> float:
    """The least share of `aside` that takes a body clear of a solid and opens the way `ahead`, or infinity."""
    limit, rounding = length(aside), tolerance(largest(abs(body.centre)))
    direction, glance = aside / limit, ahead * (max(largest(body.extent) / 1024, 16 * rounding) / length(ahead))
    for _ in range(MOST_OBSTACLES):
        distance = max(-gap_along(body, body.centre, solid, direction), 0.0)
        if distance > limit + rounding or first_impact(world, scratch, body, body.centre, direction * distance)[1] < 1:
            break
        index, _, normal = first_impact(world, scratch, body, body.centre + direction * distance, glance)
        if index < 0 or facing(world, normal) == GROUND:
            return distance / limit
        solid = scratch.solids[index]
    return math.inf


@kernel
def dodge(
    world: World, scratch: Scratch, body: Collider, solid: Collider, path: Vector, remaining: Vector, normal: Vector
) -> Vector:
    """Takes a blocked body round the obstacle and gives the rest of its move; infinity if there is no way round."""
    control, rising, level = world.controls[body.slot], dot(remaining, world.up), level_part(world, path)
    if facing(world, normal) == CEILING and dot(path, world.up) > 0 and dot(scratch.move.before, world.up) > 0:
        least, nudge = math.inf, zero(path)
        for side in range(2 * len(path) if control.corner_correction > 0 else 0):
            if side // 2 != world.vertical:
                aside = with_part(zero(path), side // 2, control.corner_correction * (1 - 2 * (side % 2)))
                share = _detour(world, scratch, body, solid, aside, world.up)
                if share < least:
                    least, nudge = share, aside * share
        if least < math.inf:
            # Rising first, so that a sideways move cannot take it back under the corner.
            body.centre, _ = advance(world, scratch, body, body.centre + nudge, world.up * rising)
            return level_part(world, remaining)
    elif control.step_up > 0 and scratch.move.grounded and rising <= 0 and dot(level, normal) < 0:
        height = control.step_up * _detour(world, scratch, body, solid, world.up * control.step_up, level)
        if tolerance(largest(abs(body.centre))) < height < math.inf:
            if dot(remaining, normal) < 0:  # having only just arrived, it would fall back from the ledge's very corner
                body.centre += world.up * height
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
def forget_underfoot(world: World, scratch: Scratch, body: Collider) -> bool:
    """Drops the one-way solids that a body may be standing on from the nearby ones, and says if there were any."""
    kept, sole = 0, dot(body.centre, world.up) - dot(body.extent, abs(world.up))
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        top = dot(solid.centre, world.up) + dot(solid.extent, abs(world.up))
        if not solid.one_way or top < sole - 4 * tolerance(abs(sole)):
            scratch.solids[kept] = solid
            kept += 1
    found, scratch.solid_count = kept < scratch.solid_count, kept
    return found
