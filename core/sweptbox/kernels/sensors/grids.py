"""Grids round a body, with a plane of cells for each set of layers."""

from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import ALL_LAYERS, LEVEL_BIT, World
from sweptbox.kernels.sensors.painting import FILLED, paint_level, paint_shape, place_sensor
from sweptbox.kernels.sensors.sensor import Byte, Sensor, list_bodies_in_box
from sweptbox.kernels.stages.indexes import refresh_indexes
from sweptbox.runtime.jit import Entry
from sweptbox.runtime.layouts import Span


@Entry
def sense_grids(
    worlds: Span[World],
    slots: Span[int],
    masks: Span[int],
    cells: Span[Byte],
    sensors: Span[Sensor],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Fills a grid for each mask round some bodies of the worlds `first` to `end`.

    `slots` is (worlds, bodies), `masks` (worlds, planes) and `cells` (worlds, bodies, planes, rows, columns), all
    flattened. `cells` must be zeros, and stays so for a missing body.
    """
    sensor = sensors[0]
    scratch = scratches[0]
    near = scratch.nearby.found
    bodies_per_world = len(slots) // len(worlds)
    planes = len(masks) // len(worlds)
    size = sensor.rows * sensor.columns
    for item in range(first * bodies_per_world, end * bodies_per_world):
        row = item // bodies_per_world
        slot = slots[item]
        world = worlds[row]
        if slot < 0 or not world.colliders[slot].alive:
            continue
        refresh_indexes(world, scratch.staging)
        body = world.colliders[slot]
        extent = place_sensor(world, sensor, body)
        count = list_bodies_in_box(world, body.centre, extent, ALL_LAYERS, near)
        for plane in range(planes):
            mask = masks[row * planes + plane]
            at = (item * planes + plane) * size
            if mask & LEVEL_BIT:
                paint_level(world, scratch.nearby, sensor, body, cells, at, FILLED)
            for place in range(count):
                other = world.colliders[near[place]]
                if other.layer & mask:
                    paint_shape(sensor, other, other.centre, cells, at, FILLED, False)
    return end
