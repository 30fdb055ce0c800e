"""The ray sensors, which cast fans of rays from a body's centre. They hit what ray queries would."""

import math

from sweptbox.kernels.collision.geometry import MISS
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LEVEL_BIT, NOBODY, World
from sweptbox.kernels.sensors.fan import FAN_RAYS, Fan, add_ray, begin_fan, hit_slot
from sweptbox.kernels.sensors.fan_bodies import cast_at_bodies
from sweptbox.kernels.sensors.fan_level import cast_at_level
from sweptbox.kernels.sensors.sensor import Sensor, can_sense, list_bodies_in_box, prefetch_next_worlds
from sweptbox.kernels.shapes import sine_cosine
from sweptbox.kernels.stages.indexes import refresh_indexes
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.lane_math import store
from sweptbox.runtime.lanes import LANES, load
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import cross, dot, with_part, zero


@inlined
def list_bodies_in_range(world: World, fan: Fan, mask: int, found: Span[Int32]) -> int:
    """Lists the slots of the bodies on some layers that a fan may hit, and returns their count."""
    return list_bodies_in_box(world, (fan.low + fan.high) * 0.5, (fan.high - fan.low) * 0.5, mask, found)


@kernel
def cast_fan(world: World, scratch: Scratch, sensor: Sensor, body_count: int) -> None:
    """Casts a sensor's fan at the level, if its mask has that, and at the first bodies of `scratch.nearby.found`."""
    fan = sensor.fan
    for first in range(0, fan.count, LANES):
        zeros = zero(load(fan.fractions, first))
        store(fan.fractions, first, zeros + MISS)
        store(fan.hits, first, zeros + float(NOBODY))
        store(fan.doubts, first, zeros - 1.0)
    if sensor.point.mask & LEVEL_BIT:
        cast_at_level(world.level, scratch.nearby.edges, scratch.bundle, fan)
    if body_count:
        cast_at_bodies(world, scratch, sensor, scratch.nearby.found, body_count)


@kernel
def _cast_from_body(world: World, scratch: Scratch, sensor: Sensor, slot: int, mask: int, triggers: bool) -> None:
    """Casts a sensor's fan at everything on some layers, except the body in `slot`."""
    found = scratch.nearby.found
    sensor.point.slot = slot
    sensor.point.mask = mask
    refresh_indexes(world, scratch.staging)
    count = 0
    for item in range(list_bodies_in_range(world, sensor.fan, mask, found)):
        other = found[item]
        found[count] = other
        count += (other != slot) & (triggers | (not world.colliders[other].trigger))
    cast_fan(world, scratch, sensor, count)


@Entry
def scale_directions(directions: Span[Vector], length: float, steps: Span[Vector]) -> int:
    """Gives directions one length. Returns the place of the first that is zero, or else their count."""
    for item in range(len(directions)):
        size = math.sqrt(dot(directions[item], directions[item]))
        if size == 0:
            return item
        if abs(size - 1) < 1e-12:  # so that a unit vector keeps its bits
            size = 1.0
        steps[item] = directions[item] / size * length
    return len(directions)


@inlined
def _turned(step: Vector, up: Vector, sine: float, cosine: float) -> Vector:
    """Turns a vector from +x toward +y in 2D, and about `up` by the right-hand rule in 3D."""
    if len(step) == 2:
        return step * cosine + with_part(with_part(step, 0, -step[1]), 1, step[0]) * sine
    rise = up * dot(step, up)
    return (step - rise) * cosine + cross(up, step) * sine + rise


@Entry
def sense_rays(
    worlds: Span[World],
    starts: Span[int],
    slots: Span[int],
    width: int,
    masks: Span[int],
    triggers: bool,
    steps: Span[Vector],
    ray_count: int,
    angles: Span[float],
    places: Span[int],
    place_count: int,
    fractions: Span[float],
    bodies: Span[int],
    sensors: Span[Sensor],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Casts `ray_count` rays from each of `width` bodies of the worlds `first` to `end`. All arrays are flattened.

    `starts` gives each world's start state. For each of those there are `width` of `slots`, one of `masks`, and
    `place_count` of `places`, which map a slot that was hit to the number that `bodies` gets.
    `steps` is (rays,) or (worlds, width, rays), and `angles` is (worlds, width) or empty.
    The results, `fractions` and `bodies`, are (worlds, width, rays).
    """
    sensor = sensors[0]
    fan = sensor.fan
    for row in range(first, end):
        prefetch_next_worlds(worlds, row)
        world = worlds[row]
        start = starts[row]
        for column in range(width):
            slot = slots[start * width + column]
            at = (row * width + column) * ray_count
            if not can_sense(world, slot):
                for place in range(at, at + ray_count):
                    fractions[place] = MISS
                    bodies[place] = NOBODY
                continue
            centre = world.colliders[slot].centre
            first_step = at if len(steps) > ray_count else 0
            sine, cosine = sine_cosine(angles[row * width + column]) if len(angles) else (0.0, 1.0)
            for done in range(0, ray_count, FAN_RAYS):
                begin_fan(fan, centre)
                for number in range(done, min(done + FAN_RAYS, ray_count)):
                    step = steps[first_step + number]
                    if len(angles):
                        step = _turned(step, world.settings.up, sine, cosine)
                    add_ray(fan, centre + step, NOBODY)
                _cast_from_body(world, scratches[0], sensor, slot, masks[start], triggers)
                for number in range(fan.count):
                    hit = hit_slot(fan, number)
                    place = places[start * place_count + max(hit, 0)]  # read in any case, which saves a branch
                    fractions[at + done + number] = max(fan.fractions[number], 0.0)
                    bodies[at + done + number] = hit if hit < 0 else place
    return end


@Entry
def sense_lines_of_sight(
    worlds: Span[World],
    starts: Span[int],
    slots: Span[int],
    width: int,
    masks: Span[int],
    triggers: bool,
    targets: Span[int],
    target_count: int,
    seen: Span[bool],
    sensors: Span[Sensor],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Marks the targets that each of `width` bodies has a free line to, in the worlds `first` to `end`.

    `targets` has `target_count` slots for each start state, and `seen` is (worlds, width, targets) and all false.
    The other arguments are those of `sense_rays`.
    """
    sensor = sensors[0]
    fan = sensor.fan
    for row in range(first, end):
        world = worlds[row]
        start = starts[row]
        for column in range(width):
            slot = slots[start * width + column]
            at = (row * width + column) * target_count
            number = 0
            while number < target_count and can_sense(world, slot):
                begin_fan(fan, world.colliders[slot].centre)
                while number < target_count and fan.count < FAN_RAYS:
                    target = targets[start * target_count + number]
                    if target == slot:
                        seen[at + number] = True
                    elif can_sense(world, target):
                        sensor.aimed_at[fan.count] = number
                        add_ray(fan, world.colliders[target].centre, target)
                    number += 1
                if fan.count:
                    _cast_from_body(world, scratches[0], sensor, slot, masks[start], triggers)
                for ray in range(fan.count):
                    seen[at + sensor.aimed_at[ray]] = hit_slot(fan, ray) == NOBODY
    return end
