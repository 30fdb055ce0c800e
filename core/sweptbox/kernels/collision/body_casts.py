"""Casts a ray or a shape at one body. Queries and sensors both use `cast_at_body`.

A ray that only grazes a body misses it. But a ray along the seam between two flush solids grazes both, and must not
pass. So where a tiny box, the probe, hits a body that the ray missed, the places round the ray are tested for solid.
"""

from sweptbox.kernels.collision.broad_phase import build_index, search_index, stage_body
from sweptbox.kernels.collision.containment import level_contains
from sweptbox.kernels.collision.geometry import (
    INSIDE,
    MISS,
    gap_along,
    inverse_step,
    is_edge,
    length,
    overlaps,
    perpendicular_part,
    slab_fractions,
    sweep,
    to_world,
    tolerance,
    unit,
)
from sweptbox.kernels.collision.impacts import is_on_top
from sweptbox.kernels.collision.level_index import gather_level_solids, quarter_turn
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LEVEL_BIT, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.spans import is_in_sorted
from sweptbox.runtime.vectors import cross, dot, greater, largest, lesser, with_part, zero

SIDE_OFFSET = 32.0  # half sizes of the probe: how far beside a seam to look for solid
LENGTHWISE_OFFSET = 8.0  # the same, before and behind a place on a ray
GRAZE_MARGIN = 32.0  # tolerances: well over the half size of the probe


@inlined
def size_probe(probe: Collider, start: Vector, end: Vector) -> None:
    """Makes the probe just large enough to hit whatever a ray or a point grazes."""
    probe.extent = probe.half = zero(start) + 8 * tolerance(largest(greater(abs(start), abs(end))))


@kernel
def index_moving_bodies(world: World, scratch: Scratch, mask: int, searches: int) -> None:
    """Puts the moving bodies on some layers into `scratch.moving_index`, laid out for about that many searches."""
    count = 0
    for item in range(world.cache.moving_count):
        body = world.colliders[world.cache.moving_slots[item]]
        if body.layer & mask:
            count = stage_body(scratch.staging, count, body, body.centre, body.extent, 0.0)
    build_index(scratch.moving_index, scratch.staging, count, searches)


@inlined
def can_form_seam(body: Collider) -> bool:
    """Returns whether a body is solid from every side."""
    return not (body.trigger or body.one_way)


@kernel
def _is_in_solid(world: World, scratch: Scratch, point: Collider, excluded: Span[Int32], place: Vector) -> bool:
    """Returns whether a place is strictly inside the level or a solid body, of those that `point`'s mask selects."""
    for index in (world.cache.static_index, scratch.moving_index):
        for item in range(search_index(index, place, zero(place), 0, point.mask, scratch.neighbours)):
            body = world.colliders[scratch.neighbours[item]]
            counts = body.active and can_form_seam(body) and not is_in_sorted(excluded, len(excluded), body.slot)
            if counts and overlaps(point, place, body):
                return True
    return point.mask & LEVEL_BIT != 0 and level_contains(world.level, place, scratch.nearby.edges.items)


@kernel
def is_in_seam(world: World, scratch: Scratch, point: Collider, excluded: Span[Int32], body: Collider) -> bool:
    """Returns whether a point on a body's surface has solid all round it. The moving bodies must be indexed."""
    for corner in range(1 << len(point.centre)):
        offset = scratch.probe.half * SIDE_OFFSET
        for axis in range(len(offset)):
            if corner >> axis & 1:
                offset = with_part(offset, axis, -offset[axis])
        if not _is_in_solid(world, scratch, point, excluded, point.centre + to_world(body, offset)):
            return False
    return True


@inlined
def _perpendicular(body: Collider, direction: Vector) -> Vector:
    """Returns a unit vector across a ray. In 3D it is the normal of the face that the ray most nearly runs along."""
    if len(direction) == 2:
        return quarter_turn(direction)
    normal = direction
    for axis in range(len(direction)):
        face = to_world(body, with_part(zero(direction), axis, 1.0))
        if abs(dot(face, direction)) < abs(dot(normal, direction)):
            normal = face
    return unit(perpendicular_part(normal, direction))


@kernel
def _is_enclosed(
    world: World, scratch: Scratch, point: Collider, excluded: Span[Int32], body: Collider, place: Vector, step: Vector
) -> bool:
    """Returns whether a ray has solid on every side, just before a place or just after it."""
    size = scratch.probe.half[0]
    direction = unit(step)
    across = _perpendicular(body, direction) * (size * SIDE_OFFSET)
    along = direction * (size * LENGTHWISE_OFFSET)
    beside = cross(across, direction) if len(step) == 3 else zero(step)
    for side in range(2 * len(step) - 2):  # two sides in 2D, and four in 3D
        across_sign = -1.0 if side & 1 else 1.0
        beside_sign = -1.0 if side & 2 else 1.0
        sample = place + across * across_sign + beside * beside_sign
        solid_before = _is_in_solid(world, scratch, point, excluded, sample - along)
        if not (solid_before or _is_in_solid(world, scratch, point, excluded, sample + along)):
            return False
    return True


@kernel
def _find_seam(
    world: World, scratch: Scratch, point: Collider, excluded: Span[Int32], body: Collider, step: Vector
) -> tuple[float, Vector]:
    """Returns where a ray that grazes a body enters a seam with it: a fraction, MISS or INSIDE, and the normal.

    A seam begins where the body does, or at a corner of the level. One that begins at another body is that body's.
    """
    start = point.centre
    probe = scratch.probe
    nearby = scratch.nearby
    fraction, normal, _ = sweep(probe, start, step, body, world.settings.up)
    past_start = SIDE_OFFSET * SIDE_OFFSET * probe.half[0] / length(step)  # clear of a surface that the start is on
    if fraction == INSIDE:
        if is_in_seam(world, scratch, point, excluded, body):
            return INSIDE, zero(step)
        if _is_enclosed(world, scratch, point, excluded, body, start + step * past_start, step):
            return 0.0, -unit(step)
    else:
        fraction = gap_along(point, start, body, normal) / -dot(step, normal)
        if fraction <= 1 and _is_enclosed(world, scratch, point, excluded, body, start + step * fraction, step):
            return fraction, normal
    if point.mask & LEVEL_BIT == 0:
        return MISS, normal

    low = greater(lesser(start, start + step), body.centre - body.extent)
    high = lesser(greater(start, start + step), body.centre + body.extent)
    gather_level_solids(world.level, (low + high) * 0.5, abs(high - low) * 0.5 + probe.half, nearby)
    first = MISS
    for index in range(nearby.count):
        solid = nearby.solids[index]
        if is_edge(solid):
            face = solid.axes[0]
            gap = dot(start - solid.centre, face)
        else:
            face = sweep(probe, start, step, solid, world.settings.up)[1]
            gap = gap_along(point, start, solid, face)
        fraction = gap / -dot(step, face) if dot(step, face) < 0 else MISS
        place = start + step * fraction
        is_at_body = past_start < fraction <= min(first, 1.0) and overlaps(probe, place, body)
        if is_at_body and _is_enclosed(world, scratch, point, excluded, body, place, step):
            first = fraction
            normal = face
    return first, normal


@inlined
def _passes_near(shape: Collider, step: Vector, body: Collider) -> bool:
    """Returns whether a moving shape's bounds come near enough to a body's to hit it or graze it."""
    magnitude = largest(abs(shape.centre) + abs(step) + abs(body.centre) + body.extent + shape.extent)
    extent = body.extent + shape.extent + GRAZE_MARGIN * tolerance(magnitude)
    offset = body.centre - shape.centre
    enters, leaves = slab_fractions(offset - extent, offset + extent, inverse_step(step))
    return max(enters, 0.0) <= min(leaves, 1.0)


@kernel
def cast_at_body(
    world: World,
    scratch: Scratch,
    shape: Collider,
    excluded: Span[Int32],
    body: Collider,
    step: Vector,
    two_sided: bool,
    has_index: bool,
) -> tuple[float, Vector, bool]:
    """Casts a shape from its centre at one body. A shape of no size is a ray.

    Returns the fraction of `step` at the hit (or MISS, or INSIDE), the normal, and whether the hit is in a seam.

    A one-way body is hit only from above, unless `two_sided` is set. The sorted slots of `excluded` seal no seam.
    `has_index` says that the caller has run `index_moving_bodies`; otherwise that is done here if a seam needs it.
    """
    start = shape.centre
    if not _passes_near(shape, step, body):
        return MISS, zero(step), False
    fraction, normal, _ = sweep(shape, start, step, body, world.settings.up)
    if fraction != MISS:
        if body.one_way and not two_sided and not is_on_top(world, shape, start, step, body, normal):
            return MISS, normal, False
        return fraction, normal, False

    if largest(shape.extent) > 0 or not can_form_seam(body):
        return MISS, normal, False
    size_probe(scratch.probe, start, start + step)
    grazes = sweep(scratch.probe, start, step, body, world.settings.up)[0] != MISS
    if not grazes:
        return MISS, normal, False
    if not has_index:
        index_moving_bodies(world, scratch, shape.mask, 0)
    fraction, normal = _find_seam(world, scratch, shape, excluded, body, step)
    return fraction, normal, fraction != MISS
