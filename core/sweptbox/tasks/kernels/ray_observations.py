"""The rays that the player of a compiled task observes."""

from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LEVEL, NOBODY, World
from sweptbox.kernels.sensors.rays import aim_ray, cast_fan, hit_slot
from sweptbox.kernels.sensors.sensor import Sensor, list_bodies_in_box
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
    reach = tile_map.cell_size * RAY_LENGTH
    near = scratch.nearby.found
    count = 0
    sensor.point.centre = world.colliders[tile_map.player].centre
    sensor.point.mask = -1
    sensor.own[0] = tile_map.player
    for item in range(list_bodies_in_box(world, sensor.point.centre, reach, -1, near)):
        near[count] = near[item]
        count += tile_map.kinds[near[item]] != EMPTY
    for number in range(len(task.rays)):
        aim_ray(scratch, sensor, number, task.rays[number] * reach)
    cast_fan(world, scratch, sensor, len(task.rays), count)
    for number in range(len(task.rays)):
        ray = scratch.bundle.rays[number]
        if hit_slot(ray) == LEVEL:
            kind = PARTIAL if ray.fraction >= 0 and world.level.edges[ray.edge].one_way else SOLID
        else:
            kind = EMPTY if hit_slot(ray) == NOBODY else tile_map.kinds[hit_slot(ray)]
        out[offset + number] = min(max(ray.fraction, 0.0), 1.0)
        out[offset + len(task.rays) + number] = kind * KIND_SCALE
