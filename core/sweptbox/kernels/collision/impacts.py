"""Sweeps a body against the nearby solids, and tells ground from walls."""

import math

from sweptbox.kernels.collision.geometry import (
    INSIDE,
    MISS,
    ROUNDING,
    are_axis_aligned,
    gap_along,
    is_edge,
    overlaps,
    penetration,
    snap_to_surface,
    sweep_inline,
    to_local,
    tolerance,
    tolerance_along,
    tolerance_between,
)
from sweptbox.kernels.data.scratch import Nearby
from sweptbox.kernels.data.state import IMMOVABLE, LEVEL, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, lesser, zero

GROUND_COSINE = 0.6427876096865393 - 1e-12  # of 50 degrees
GROUND_TANGENT = 1.19175359259421
SHALLOW = 100  # tolerances: an overlap this small came from rounding
UPRIGHT = 1e-9  # a normal that rises less is level
CEILING = -1
WALL = 0
GROUND = 1


@inlined
def up_of(world: World, body: Collider) -> Vector:
    """The direction against a body's own gravity; the world's up if it feels none."""
    return -world.up if body.flipped else world.up


@inlined
def surface_kind(world: World, up: Vector, normal: Vector) -> int:
    """Whether a surface is ground, a wall or a ceiling to a body with this up."""
    rise = dot(normal, up)
    if world.gravity == 0 or abs(rise) < GROUND_COSINE:
        return WALL
    return GROUND if rise > 0 else CEILING


@inlined
def level_part(world: World, vector: Vector) -> Vector:
    return vector - world.up * dot(vector, world.up)


@inlined
def tick_displacement(body: Collider) -> Vector:
    """How far a body has moved in this tick."""
    return body.centre - body.origin if body.moves else zero(body.centre)


@inlined
def relative_origin(body: Collider, other: Collider) -> Vector:
    """Where a body began the tick, in the frame of another that has moved since."""
    return body.origin + (other.centre - other.origin)


@inlined
def is_platform(solid: Collider) -> bool:
    return solid.moves & (solid.weight == IMMOVABLE)


@kernel
def is_on_top(world: World, body: Collider, origin: Vector, step: Vector, solid: Collider, normal: Vector) -> bool:
    """Whether a one-way solid stops a move that meets it with this normal: the contact must come from above its top."""
    rise = dot(normal, world.up)
    if rise <= UPRIGHT:
        return False
    if not solid.rotated:
        if gap_along(body, origin, solid, world.up) >= -tolerance_along(body, origin, solid, world.up):
            return True
        # A round or rotated body can be lower than the top and still touch it from above, or stand on its corner.
        stands = rise >= GROUND_COSINE and gap_along(body, origin, solid, normal) <= tolerance_between(body, solid)
        return not are_axis_aligned(body, solid) and (stands or dot(step, world.up) < 0)
    if solid.slot == LEVEL:  # it is only its top
        return True
    # A rotated box's top is the faces that are ground, or else the most level one.
    rises = to_local(solid, world.up)
    local = to_local(solid, normal)
    least = min(GROUND_COSINE, largest(abs(rises)))
    tops = 0
    for axis in range(len(normal)):
        tops += abs(rises[axis]) >= least and local[axis] * rises[axis] > UPRIGHT
    return tops > 0


@kernel
def _started_above_one_way(body: Collider, solid: Collider, normal: Vector) -> bool:
    """Whether a body was above a moving one-way solid when the tick began. If not, the solid has only overtaken it."""
    start = relative_origin(body, solid)
    if gap_along(body, start, solid, normal) >= -tolerance_between(body, solid):
        return True
    beyond = dot(start - solid.centre, normal) > 0  # and it has come round a corner of the top
    return beyond and not are_axis_aligned(body, solid) and not overlaps(body, start, solid)


@kernel
def _impact_from_inside(
    world: World, body: Collider, origin: Vector, step: Vector, solid: Collider
) -> tuple[float, Vector]:
    """Keeps a body from going deeper into what it overlaps. It does pass through a crusher or a one-way solid."""
    depth, normal = penetration(body, origin, solid, world.up)
    firm = depth <= SHALLOW * tolerance_between(body, solid) or not (solid.one_way or is_platform(solid))
    return (0.0 if firm and dot(step, normal) < -ROUNDING * largest(abs(step)) else MISS), normal


@inlined
def sweep_solid(
    world: World, body: Collider, origin: Vector, step: Vector, solid: Collider
) -> tuple[float, Vector, bool]:
    """Sweeps against one solid. Gives the fraction or MISS, the normal, and whether it is at a corner."""
    if is_edge(solid) & (dot(step, solid.axes[0]) > 0):
        return MISS, step, False
    fraction, normal, corner = sweep_inline(body, origin, step, solid, world.up)
    if fraction == INSIDE:
        fraction, normal = _impact_from_inside(world, body, origin, step, solid)
    if solid.one_way and fraction != MISS:
        stops = is_on_top(world, body, origin, step, solid, normal)
        fraction = fraction if stops and (not solid.moves or _started_above_one_way(body, solid, normal)) else MISS
    return fraction, normal, corner


@kernel
def first_impact(
    world: World, nearby: Nearby, body: Collider, origin: Vector, step: Vector
) -> tuple[int, float, Vector]:
    """Which nearby solid a move meets first, or -1; at what fraction; and the normal.

    On a tie a face beats a corner, so that flush solids have no joints, and then the most level surface wins.
    """
    first = -1
    soonest = math.inf
    normal = zero(step)
    preference = 0.0
    middle = origin + step * 0.5
    extent = body.extent + abs(step) * 0.5
    rounding = tolerance(largest(abs(middle) + extent))
    # Bounds that only touch count along an axis of movement. Along any other axis they can only graze.
    extent += lesser(abs(step) * 1e300 - tolerance(0.0), 2 * rounding)
    for index in range(nearby.count):
        solid = nearby.solids[index]
        if largest(abs(solid.centre - middle) - solid.extent - extent - abs(solid.centre) * ROUNDING) > 0:
            continue
        fraction, away, corner = sweep_solid(world, body, origin, step, solid)
        if fraction == MISS:
            continue
        lead = (soonest - fraction) * largest(abs(step))
        liking = abs(dot(away, world.up)) - 2 * corner
        if lead > rounding or (lead >= -rounding and liking > preference):
            first = index
            soonest = fraction
            normal = away
            preference = liking
    return first, soonest, normal


@inlined
def stopping_place(body: Collider, reached: Vector, solid: Collider, normal: Vector, fraction: float) -> Vector:
    """Puts a body exactly onto the surface that it has hit, unless it was inside already."""
    if fraction == 0 and gap_along(body, reached, solid, normal) < -SHALLOW * tolerance_between(body, solid):
        return reached
    return snap_to_surface(body, reached, solid, normal)


@kernel
def move_until_impact(
    world: World, nearby: Nearby, body: Collider, origin: Vector, step: Vector
) -> tuple[Vector, Vector]:
    """Where a straight move ends, and the normal that ends it early, or zero."""
    index, fraction, normal = first_impact(world, nearby, body, origin, step)
    if index < 0:
        return origin + step, normal
    return stopping_place(body, origin + step * fraction, nearby.solids[index], normal, fraction), normal
