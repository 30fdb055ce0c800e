"""The rays that the player of a compiled task observes."""

from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import ALL_LAYERS, LEVEL, NOBODY, World
from sweptbox.kernels.sensors.fan import ONE_WAY_LEVEL, add_ray, begin_fan
from sweptbox.kernels.sensors.rays import cast_fan, list_bodies_in_range
from sweptbox.kernels.sensors.sensor import Sensor
from sweptbox.runtime.jit import kernel
from sweptbox.runtime.layouts import Float32, Span
from sweptbox.tasks.kernels.rewards import RAY_LENGTH
from sweptbox.tasks.kernels.state import (
    EMPTY,
    KIND_SCALE,
    PARTIAL,
    SOLID,
    TaskRecord,
    TileMap,
)


@kernel
def observe_rays(
    world: World, scratch: Scratch, sensor: Sensor, task: TaskRecord, tile_map: TileMap, out: Span[Float32], offset: int
) -> None:
    """Writes the share of each ray that is clear, and then the kind that each meets."""
    fan = sensor.fan
    centre = world.colliders[tile_map.player].centre
    reach = tile_map.cell_size * RAY_LENGTH
    begin_fan(fan, centre)
    for number in range(len(task.rays)):
        add_ray(fan, centre + task.rays[number] * reach, NOBODY)
    near = scratch.nearby.found
    count = 0
    for item in range(list_bodies_in_range(world, fan, ALL_LAYERS, near)):
        near[count] = near[item]
        count += tile_map.kinds[near[item]] != EMPTY
    sensor.point.slot = tile_map.player
    sensor.point.mask = ALL_LAYERS
    cast_fan(world, scratch, sensor, count)
    for number in range(len(task.rays)):
        hit = int(fan.hits[number])
        kind = tile_map.kinds[max(hit, 0)] * (hit >= 0) + SOLID * (hit == LEVEL) + PARTIAL * (hit == ONE_WAY_LEVEL)
        out[offset + number] = min(max(fan.fractions[number], 0.0), 1.0)
        out[offset + len(task.rays) + number] = kind * KIND_SCALE
