"""What a move meets among the nearby solids."""

import math

from sweptbox.kernels.collision.geometry import (
    INSIDE,
    MISS,
    ROUNDING,
    gap_along,
    penetration,
    rest_against,
    slack_between,
    sweep,
    to_local,
    tolerance,
    tolerance_along,
)
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LEVEL, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, lesser, zero

GROUND_COSINE = 0.6427876096865393 - 1e-12  # of 50 degrees
GROUND_TANGENT = 1.19175359259421
SHALLOW = 100  # tolerances: an overlap this small came from rounding
CEILING, WALL, GROUND = -1, 0, 1


@inlined
def facing(world: World, normal: Vector) -> int:
    rise = dot(normal, world.up)
    if world.gravity == 0 or abs(rise) < GROUND_COSINE:
        return WALL
    return GROUND if rise > 0 else CEILING


@inlined
def level_part(world: World, vector: Vector) -> Vector:
    return vector - world.up * dot(vector, world.up)


@inlined
def origin_beside(scratch: Scratch, body: Collider, other: Collider) -> Vector:
    """Where a body began the tick, as seen by another that has moved since."""
    return scratch.work[body.slot].origin + (other.centre - scratch.work[other.slot].origin)


@kernel
def is_on_top(world: World, body: Collider, origin: Vector, solid: Collider, normal: Vector) -> bool:
    """Whether a one-way solid stops a body that comes from `origin` and meets it with this normal."""
    if dot(normal, world.up) <= 1e-9:
        return False
    if not solid.rotated:
        return gap_along(body, origin, solid, world.up) >= -tolerance_along(body, origin, solid, world.up)
    if solid.slot == LEVEL:
        return True
    # A rotated box's top is the faces that are ground, or else the most level one.
    rises, local = to_local(solid, world.up), to_local(solid, normal)
    least, tops = min(GROUND_COSINE, largest(abs(rises))), 0
    for axis in range(len(normal)):
        tops += abs(rises[axis]) >= least and local[axis] * rises[axis] > 1e-9
    return tops > 0


@kernel
def _from_inside(world: World, body: Collider, origin: Vector, step: Vector, solid: Collider) -> tuple[float, Vector]:
    """An overlap left by rounding still blocks. A deeper one is a crusher's or a one-way solid's, and does not."""
    depth, normal = penetration(body, origin, solid, world.up)
    blocks = depth <= SHALLOW * slack_between(body, solid) and dot(step, normal) < 0
    return (0.0 if blocks else MISS), normal


@kernel
def first_impact(
    world: World, scratch: Scratch, body: Collider, origin: Vector, step: Vector
) -> tuple[int, float, Vector]:
    """Which nearby solid a move meets first, or -1; at what fraction; and the normal.

    On a tie a face beats a corner, so that flush solids have no joints, and then the most level surface wins.
    """
    first, soonest, normal, preference = -1, math.inf, zero(step), 0.0
    middle, extent = origin + step * 0.5, body.extent + abs(step) * 0.5
    rounding = tolerance(largest(abs(middle) + extent))
    # Bounds that only touch count along an axis of movement. Along any other axis they can only graze.
    extent += lesser(abs(step) * 1e300 - tolerance(0.0), 2 * rounding)
    for index in range(scratch.solid_count):
        solid = scratch.solids[index]
        apart = largest(abs(solid.centre - middle) - solid.extent - extent - abs(solid.centre) * ROUNDING) > 0
        if apart | ((solid.slot == LEVEL) & (dot(step, solid.axes[0]) > 0)):
            continue
        fraction, away, corner = sweep(body, origin, step, solid, world.up)
        if fraction == INSIDE:
            fraction, away = _from_inside(world, body, origin, step, solid)
        if fraction == MISS or (solid.one_way and not is_on_top(world, body, origin, solid, away)):
            continue
        if solid.one_way & solid.moves and not is_on_top(world, body, origin_beside(scratch, body, solid), solid, away):
            continue
        lead, liking = (soonest - fraction) * largest(abs(step)), abs(dot(away, world.up)) - 2 * corner
        if lead > rounding or (lead >= -rounding and liking > preference):
            first, soonest, normal, preference = index, fraction, away, liking
    return first, soonest, normal


@kernel
def advance(world: World, scratch: Scratch, body: Collider, origin: Vector, step: Vector) -> tuple[Vector, Vector]:
    """Where a straight move ends, and the normal that ends it early, or zero."""
    index, fraction, normal = first_impact(world, scratch, body, origin, step)
    if index < 0:
        return origin + step, normal
    return rest_against(body, origin + step * fraction, scratch.solids[index], normal), normal
