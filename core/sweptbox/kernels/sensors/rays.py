"""The ray sensor: casts a fan of rays from a body's centre. They hit what ray queries would."""

from sweptbox.kernels.collision.body_casts import cast_at_body
from sweptbox.kernels.collision.geometry import MISS
from sweptbox.kernels.collision.level_rays import trace_rays
from sweptbox.kernels.data.scratch import RAYS_PER_BUNDLE, Scratch, TracedRay
from sweptbox.kernels.data.state import LEVEL, LEVEL_BIT, NOBODY, World
from sweptbox.kernels.sensors.sensor import Sensor, list_bodies_in_box
from sweptbox.kernels.stages.indexes import refresh_indexes
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import dot, greater, zero


@inlined
def aim_ray(scratch: Scratch, sensor: Sensor, number: int, step: Vector) -> None:
    """Sets up one ray of the bundle, from the sensor's centre."""
    ray = scratch.bundle.rays[number]
    start = sensor.point.centre
    ray.start = start
    ray.step = (start + step) - start  # rounded as a query's is, which is given a start and an end
    ray.fraction = MISS


@inlined
def hit_slot(ray: TracedRay) -> int:
    """Returns what a ray of a fan has hit: a slot, LEVEL or NOBODY."""
    return ray.slot


@kernel
def cast_fan(world: World, scratch: Scratch, sensor: Sensor, ray_count: int, body_count: int) -> None:
    """Casts the first rays of the bundle at the level, and at the first bodies of `scratch.nearby.found`."""
    rays = scratch.bundle.rays
    point = sensor.point
    if point.mask & LEVEL_BIT:
        trace_rays(world.level, scratch.bundle, scratch.nearby.edges.items, ray_count)
    for number in range(ray_count):
        rays[number].slot = NOBODY if rays[number].fraction == MISS else LEVEL
    for item in range(body_count):
        body = world.colliders[scratch.nearby.found[item]]
        # Most rays of a fan miss a sphere round the body. All three lengths are squared, and err toward a hit.
        offset = body.centre - point.centre
        distance = dot(offset, offset) * (1 - 1e-6)
        radius = dot(body.extent, body.extent) * (1 + 1e-3)
        tangent = distance - radius - 1e-8
        for number in range(ray_count):
            ray = rays[number]
            ahead = max(dot(offset, ray.step), 0.0)
            if ahead * ahead < tangent * dot(ray.step, ray.step):
                continue
            fraction = cast_at_body(world, scratch, point, sensor.own, body, ray.step, sensor.two_sided, False)[0]
            if fraction < ray.fraction:
                ray.fraction = fraction
                ray.slot = body.slot


@inlined
def _list_targets(world: World, sensor: Sensor, extent: Vector, sees_triggers: bool, found: Span[Int32]) -> int:
    """Lists the bodies that a sensor's rays may hit within a box round it, and returns their count."""
    count = 0
    for item in range(list_bodies_in_box(world, sensor.point.centre, extent, sensor.point.mask, found)):
        slot = found[item]
        if slot != sensor.own[0] and (sees_triggers or not world.colliders[slot].trigger):
            found[count] = slot
            count += 1
    return count


@Entry
def sense_rays(
    worlds: Span[World],
    slots: Span[int],
    masks: Span[int],
    steps: Span[Vector],
    triggers: int,
    starts: Span[int],
    places: Span[int],
    place_count: int,
    fractions: Span[float],
    bodies: Span[int],
    sensors: Span[Sensor],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Casts a ray for each of `steps` from some bodies of the worlds `first` to `end`. A missing body sees nothing.

    `slots` is (worlds, bodies), and the results `fractions` and `bodies` are (worlds, bodies, steps), all flattened.
    `places` is (start states, place_count), and maps a slot that was hit to the number that `bodies` gets.
    `starts` gives each world's start state.
    """
    sensor = sensors[0]
    scratch = scratches[0]
    bodies_per_world = len(slots) // len(worlds)
    extent = zero(sensor.point.centre)
    for number in range(len(steps)):
        extent = greater(extent, abs(steps[number]))
    for item in range(first * bodies_per_world, end * bodies_per_world):
        row = item // bodies_per_world
        world = worlds[row]
        slot = slots[item]
        at = item * len(steps)
        if slot < 0 or not world.colliders[slot].alive:
            for number in range(len(steps)):
                fractions[at + number] = MISS
                bodies[at + number] = NOBODY
            continue
        refresh_indexes(world, scratch.staging)
        sensor.point.centre = world.colliders[slot].centre
        sensor.point.mask = masks[row]
        sensor.own[0] = slot
        body_count = _list_targets(world, sensor, extent, triggers != 0, scratch.nearby.found)
        for done in range(0, len(steps), RAYS_PER_BUNDLE):
            ray_count = min(len(steps) - done, RAYS_PER_BUNDLE)
            for number in range(ray_count):
                aim_ray(scratch, sensor, number, steps[done + number])
            cast_fan(world, scratch, sensor, ray_count, body_count)
            for number in range(ray_count):
                ray = scratch.bundle.rays[number]
                fractions[at + done + number] = max(ray.fraction, 0.0)
                bodies[at + done + number] = ray.slot if ray.slot < 0 else places[starts[row] * place_count + ray.slot]
    return end
