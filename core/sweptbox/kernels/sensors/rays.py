"""Fans of rays from a body. They meet what a ray query would."""

from sweptbox.kernels.collision.body_casts import find_seam, size_probe
from sweptbox.kernels.collision.broad_phase import build_index, stage_body
from sweptbox.kernels.collision.geometry import MISS, sweep
from sweptbox.kernels.collision.impacts import is_on_top
from sweptbox.kernels.collision.level_rays import trace_rays
from sweptbox.kernels.data.scratch import BUNDLE, Scratch, TracedRay
from sweptbox.kernels.data.state import LEVEL, LEVEL_BIT, NOBODY, Collider, World
from sweptbox.kernels.sensors.state import Sensor, list_near
from sweptbox.kernels.stages.organise import catch_up
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import dot, greater, zero


@kernel
def _meet_seam(world: World, scratch: Scratch, sensor: Sensor, body: Collider, step: Vector) -> float:
    """The fraction at which a ray that misses a body enters a seam between it and another solid."""
    start = sensor.point.centre
    size_probe(scratch.probe, start, start + step)
    if sweep(scratch.probe, start, step, body, world.up)[0] == MISS:
        return MISS
    for item in range(world.roster_count):
        other = world.colliders[world.roster[item]]
        stage_body(scratch.staging, item, other, other.centre, other.extent, 0.0)
    build_index(scratch.pairs.index, scratch.staging, world.roster_count, 0)
    return find_seam(world, scratch, sensor.point, sensor.own, body, step)[0]


@kernel
def _meet(world: World, scratch: Scratch, sensor: Sensor, body: Collider, step: Vector) -> float:
    start = sensor.point.centre
    fraction, normal, _ = sweep(sensor.point, start, step, body, world.up)
    if body.one_way and not sensor.two_sided:
        return fraction if fraction != MISS and is_on_top(world, sensor.point, start, step, body, normal) else MISS
    if fraction == MISS and not (body.trigger or body.one_way):
        return _meet_seam(world, scratch, sensor, body, step)
    return fraction


@inlined
def aim(scratch: Scratch, sensor: Sensor, number: int, step: Vector) -> None:
    """Sets up one ray of the bundle. Its step is rounded as that of a query from its start to its end."""
    ray = scratch.bundle.rays[number]
    start = sensor.point.centre
    ray.start = start
    ray.step = (start + step) - start
    ray.fraction = MISS


@inlined
def slot_met(ray: TracedRay) -> int:
    """What a ray met after `cast`: a slot, LEVEL or NOBODY."""
    return ray.first


@kernel
def cast(world: World, scratch: Scratch, sensor: Sensor, count: int, near_count: int) -> None:
    """Casts the first rays of the bundle at the level, and at the first bodies of `nearby.found`."""
    rays = scratch.bundle.rays
    if sensor.point.mask & LEVEL_BIT:
        trace_rays(world.level, scratch.bundle, scratch.nearby.edges.items, count)
    for number in range(count):
        rays[number].first = NOBODY if rays[number].fraction == MISS else LEVEL
    for item in range(near_count):
        body = world.colliders[scratch.nearby.found[item]]
        offset = body.centre - sensor.point.centre
        reach = dot(body.extent, body.extent)
        beyond = dot(offset, offset) * (1 - 1e-6) - reach * (1 + 1e-3) - 1e-8  # above zero outside its bounding sphere
        for number in range(count):
            ray = rays[number]
            ahead = max(dot(offset, ray.step), 0.0)
            if ahead * ahead >= beyond * dot(ray.step, ray.step):
                fraction = _meet(world, scratch, sensor, body, ray.step)
                if fraction < ray.fraction:
                    ray.fraction = fraction
                    ray.first = body.slot


@Entry
def sense_rays(
    worlds: Span[World],
    slots: Span[int],
    masks: Span[int],
    steps: Span[Vector],
    triggers: int,
    origins: Span[int],
    places: Span[int],
    place_count: int,
    fractions: Span[float],
    bodies: Span[int],
    sensors: Span[Sensor],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Casts every step from the same number of slots of each world. A negative or dead slot sees nothing.

    `places` has a row for each origin, which turns a slot into what `bodies` is to hold.
    """
    sensor = sensors[0]
    scratch = scratches[0]
    width = len(slots) // len(worlds)
    near = scratch.nearby.found
    reach = zero(sensor.point.centre)
    for ray in range(len(steps)):
        reach = greater(reach, abs(steps[ray]))
    for item in range(first * width, end * width):
        number = item // width
        slot = slots[item]
        at = item * len(steps)
        world = worlds[number]
        if slot < 0 or not world.colliders[slot].alive:
            for ray in range(len(steps)):
                fractions[at + ray] = MISS
                bodies[at + ray] = NOBODY
            continue
        catch_up(world, scratch.staging)
        sensor.point.centre = world.colliders[slot].centre
        sensor.point.mask = masks[number]
        sensor.own[0] = slot
        near_count = 0
        for place in range(list_near(world, sensor.point.centre, reach, masks[number], near)):
            near[near_count] = near[place]
            near_count += near[place] != slot and (triggers != 0 or not world.colliders[near[place]].trigger)
        for done in range(0, len(steps), BUNDLE):
            count = min(len(steps) - done, BUNDLE)
            for ray in range(count):
                aim(scratch, sensor, ray, steps[done + ray])
            cast(world, scratch, sensor, count, near_count)
            for ray in range(count):
                met = slot_met(scratch.bundle.rays[ray])
                fractions[at + done + ray] = max(scratch.bundle.rays[ray].fraction, 0.0)
                bodies[at + done + ray] = met if met < 0 else places[origins[number] * place_count + met]
    return end
