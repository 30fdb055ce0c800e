"""Casts a fan at bodies. See `fan.py`."""

import math

from sweptbox.kernels.collision.body_casts import cast_at_body
from sweptbox.kernels.collision.geometry import MISS, inverse_step
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import Collider, World
from sweptbox.kernels.sensors.fan import FAN_RAYS, Fan, load_axis, margin_of_doubt, reach_of, step_of
from sweptbox.kernels.sensors.sensor import Sensor
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lane_math import square_root, store
from sweptbox.runtime.lanes import LANES, keep, load
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import choose, dot, greater, largest, lesser, zero


@inlined
def _record_hits(fan: Fan, first: int, slot: int, near: Vector, clear: Vector, fraction: Vector, count: int) -> int:
    """Keeps the clear hits of eight rays on a body, and lists the other rays that come near it as doubtful.

    `near` and `clear` are gaps. Returns the new count of the doubtful.
    """
    never = zero(near) + MISS
    slots = zero(near) + float(slot)
    near = choose(abs(load(fan.passed, first) - slots), never, near)
    fraction = choose(near, choose(clear, fraction, never), never)
    nearest = load(fan.fractions, first)
    lead = lesser(nearest, 2.0) - fraction  # an earlier hit wins a tie
    store(fan.fractions, first, choose(lead, nearest, fraction))
    store(fan.hits, first, choose(lead, load(fan.hits, first), slots))
    return keep(choose(clear, never, near), fan.numbers, first, fan.count, fan.doubtful, count)


@inlined
def _gap_to_box(fan: Fan, first: int, offset: Vector, half: Vector, limit: Vector) -> Vector:
    """Tests whether eight rays are in a box at any fraction up to `limit`. `offset` leads from the start to it."""
    enters = zero(limit)
    leaves = limit
    for axis in range(len(offset)):
        inverse = load_axis(fan.inverses, axis, first)
        at_low = inverse * (offset[axis] - half[axis])
        at_high = inverse * (offset[axis] + half[axis])
        enters = greater(enters, lesser(at_low, at_high))
        leaves = lesser(leaves, greater(at_low, at_high))
    return enters - leaves


@inlined
def _cast_at_bounds(fan: Fan, body: Collider, margin: float) -> int:
    """Lists the rays that come near a body's bounds before their hit as doubtful, and returns their count."""
    count = 0
    for first in range(0, fan.count, LANES):
        limit = lesser(load(fan.fractions, first), 1.0)
        near = _gap_to_box(fan, first, body.centre - fan.start, body.extent + margin, limit)
        near = choose(abs(load(fan.passed, first) - float(body.slot)), zero(near) + MISS, near)
        count = keep(near, fan.numbers, first, fan.count, fan.doubtful, count)
    return count


@inlined
def _is_clear_of_box(start: Vector, body: Collider, margin: float) -> bool:
    """Returns whether a point is well outside an unrotated box, and not just in front of the plane of any face."""
    gaps = abs(start - body.centre) - body.half
    least_in_front = -largest(choose(gaps, zero(gaps) - math.inf, -gaps))
    return (largest(gaps) > margin) & (least_in_front > margin) & (largest(-body.half) < -2 * margin)


@inlined
def _cast_at_box(fan: Fan, body: Collider, margin: float) -> int:
    """Casts all rays at an unrotated box, and returns the count of the doubtful."""
    offset = body.centre - fan.start
    half = body.half
    gaps = greater(abs(offset) - half, 0.0)
    slot = body.slot
    count = 0
    for first in range(0, fan.count, LANES):
        limit = lesser(load(fan.fractions, first), 1.0)
        near = _gap_to_box(fan, first, offset, half + margin, limit)
        clear = _gap_to_box(fan, first, offset, half - margin, zero(limit) + 1.0)
        fraction = zero(limit)
        for axis in range(len(offset)):
            entry = (zero(limit) + gaps[axis]) / abs(load_axis(fan.steps, axis, first))
            fraction = greater(entry, fraction)  # in this order, since `entry` is NaN for a ray along a slab
        count = _record_hits(fan, first, slot, near, clear, fraction, count)
    return count


@inlined
def _is_clear_of_sphere(start: Vector, body: Collider, margin: float) -> bool:
    """Returns whether a point is well outside a sphere."""
    offset = start - body.centre
    outer = body.radius + 2 * margin
    return (dot(offset, offset) > outer * outer) & (body.radius > 2 * margin)


@inlined
def _cast_at_sphere(fan: Fan, body: Collider, margin: float) -> int:
    """Casts all rays at a sphere, and returns the count of the doubtful."""
    offset = fan.start - body.centre
    radius = body.radius
    outer = radius + margin
    inner = radius - margin
    slot = body.slot
    count = 0
    for first in range(0, fan.count, LANES):
        limit = lesser(load(fan.fractions, first), 1.0)
        squared_speed = along = squared_distance = zero(limit)
        for axis in range(len(offset)):
            step = load_axis(fan.steps, axis, first)
            squared_speed += step * step
            along += step * offset[axis]
        closest = -along / squared_speed  # the fraction at which a ray's line is nearest to the centre
        for axis in range(len(offset)):
            part = load_axis(fan.steps, axis, first) * closest + offset[axis]
            squared_distance += part * part
        beyond = closest - greater(lesser(closest, limit), 0.0)
        near = squared_distance + squared_speed * beyond * beyond - outer * outer
        early = square_root((-squared_distance + radius * radius) / squared_speed)
        fraction = closest - early
        # How far the nearer end of a ray is from the tangent at its hit, times the radius
        depth = lesser(fraction, -fraction + 1.0) * squared_speed * early
        clear = greater(squared_distance - inner * inner, -depth + margin * radius)
        count = _record_hits(fan, first, slot, near, clear, fraction, count)
    return count


@kernel
def _cast_doubtful(world: World, scratch: Scratch, sensor: Sensor, body: Collider, count: int) -> None:
    """Casts the doubtful rays at a body as a query does."""
    fan = sensor.fan
    point = sensor.point
    point.centre = fan.start
    for item in range(count):
        number = fan.doubtful[item]
        passed = int(fan.passed[number])
        sensor.excluded[0] = min(point.slot, passed)
        sensor.excluded[1] = max(point.slot, passed)
        step = step_of(fan, number)
        fraction = cast_at_body(world, scratch, point, sensor.excluded, body, step, sensor.two_sided, False)[0]
        if fraction < fan.fractions[number]:
            fan.fractions[number] = fraction
            fan.hits[number] = body.slot


@inlined
def cast_at_bodies(world: World, scratch: Scratch, sensor: Sensor, slots: Span[Int32], count: int) -> None:
    """Casts a sensor's fan at the bodies of the first `count` slots, in order. Each ray keeps its nearest hit."""
    fan = sensor.fan
    start = fan.start
    for first in range(0, fan.count, LANES):
        for axis in range(len(start)):
            store(fan.inverses, axis * FAN_RAYS + first, inverse_step(load_axis(fan.steps, axis, first)))
    magnitude = largest(abs(start)) + reach_of(fan)
    for item in range(count):
        body = world.colliders[slots[item]]
        margin = margin_of_doubt(magnitude + largest(abs(body.centre) + body.extent))
        is_plain = not body.rotated and (sensor.two_sided or not body.one_way)
        if is_plain and body.radius == 0 and _is_clear_of_box(start, body, margin):
            doubtful = _cast_at_box(fan, body, margin)
        elif is_plain and _is_clear_of_sphere(start, body, margin):
            doubtful = _cast_at_sphere(fan, body, margin)
        else:
            doubtful = _cast_at_bounds(fan, body, margin)
        if doubtful:
            _cast_doubtful(world, scratch, sensor, body, doubtful)
