"""What the player of a compiled task observes: tiles, rays or pixels."""

import math

from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import Collider, World
from sweptbox.kernels.restarts import BatchRecord
from sweptbox.kernels.sensors.raster import INSET, draw_picture
from sweptbox.kernels.sensors.sensor import Byte, Sensor
from sweptbox.kernels.stages.indexes import refresh_indexes
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lanes import scaled_copier
from sweptbox.runtime.layouts import Float32, Span, Vector
from sweptbox.runtime.vectors import greater, largest, lesser, with_part
from sweptbox.tasks.kernels.ray_observations import observe_rays
from sweptbox.tasks.kernels.rewards import describe_offset
from sweptbox.tasks.kernels.state import (
    EMPTY,
    KIND_SCALE,
    PATCH_COLUMNS,
    PATCH_ROWS,
    PIXELS,
    RAYS,
    STATE_SIZE,
    TaskRecord,
    TileMap,
)

PICTURE_WIDTH = 16.0  # cells across a picture
_copy_scaled_row = scaled_copier(PATCH_COLUMNS, KIND_SCALE)
_copy_padded_row = scaled_copier(16, KIND_SCALE)  # a whole register is quicker, where the next row overwrites the rest


@inlined
def _vector(like: Vector, x: float, y: float) -> Vector:
    """Returns a vector of the type of `like`."""
    return with_part(with_part(like, 0, x), 1, y)


@inlined
def _observe_tiles(world: World, tile_map: TileMap, left: int, top: int, out: Span[Float32], offset: int) -> None:
    """Writes the patch of cells whose top left is given: the tile map, the coins that are left, and the movers."""
    cells = tile_map.cells
    columns = tile_map.columns
    last = PATCH_ROWS - 1
    for row in range(last):
        _copy_padded_row(cells, (top + row) * columns + left, out, offset + row * PATCH_COLUMNS)
    _copy_scaled_row(cells, (top + last) * columns + left, out, offset + last * PATCH_COLUMNS)
    for item in range(tile_map.first_coins[left], tile_map.first_coins[left + PATCH_COLUMNS]):
        coin = tile_map.coins[item]
        if 0 <= coin.row - top < PATCH_ROWS and world.colliders[coin.slot].active:
            out[offset + (coin.row - top) * PATCH_COLUMNS + coin.column - left] = tile_map.kinds[coin.slot] * KIND_SCALE
    for item in range(world.cache.moving_count):
        slot = world.cache.moving_slots[item]
        if slot != tile_map.player and tile_map.kinds[slot] != EMPTY:
            _paint_mover(tile_map, world.colliders[slot], left, top, out, offset)


@kernel
def _paint_mover(tile_map: TileMap, body: Collider, left: int, top: int, out: Span[Float32], offset: int) -> None:
    """Writes a moving body's kind into the cells of the patch that its bounds cover."""
    centre = (body.centre - tile_map.origin) / tile_map.cell_size - _vector(body.centre, float(left), float(top))
    extent = body.extent / tile_map.cell_size - INSET
    size = _vector(centre, float(PATCH_COLUMNS), float(PATCH_ROWS))
    low = lesser(greater(centre - extent, 0.0), size)
    high = lesser(greater(centre + extent, 0.0), size)
    for row in range(int(low[1]), math.ceil(high[1])):
        for column in range(int(low[0]), math.ceil(high[0])):
            out[offset + row * PATCH_COLUMNS + column] = tile_map.kinds[body.slot] * KIND_SCALE


@kernel
def observe(
    task: TaskRecord,
    batch: BatchRecord,
    row: int,
    scratch: Scratch,
    sensor: Sensor,
    out: Span[Float32],
    pixels: Span[Byte],
    offset: int,
) -> None:
    """Writes one world's observation from `offset` on, to `out` or to `pixels`, which are the same memory."""
    world = batch.worlds[row]
    tile_map = task.tile_maps[batch.start_of_world[row]]
    progress = task.progress[row]
    refresh_indexes(world, scratch.staging)
    if task.observation == PIXELS:
        sensor.cell = largest(tile_map.cell_size) * PICTURE_WIDTH / sensor.columns
        draw_picture(world, scratch, sensor, tile_map.player, tile_map.inks, 0, pixels, offset)
        return
    centre = world.colliders[tile_map.player].centre
    motion = world.motions[tile_map.player]
    # Far from the level, the patch stays in the empty border.
    place = (centre - tile_map.origin) / tile_map.cell_size - _vector(
        centre, PATCH_COLUMNS // 2 * 1.0, PATCH_ROWS // 2 * 1.0
    )
    last = _vector(centre, float(tile_map.columns - PATCH_COLUMNS), float(tile_map.rows - PATCH_ROWS))
    place = lesser(greater(place, 0.0), last)
    left = int(place[0])
    top = int(place[1])

    velocity = lesser(greater(motion.velocity / tile_map.full_speed, -1.0), 1.0)
    out[offset] = velocity[0]
    out[offset + 1] = velocity[1]
    out[offset + 2] = 2 * (place[0] - left) - 1
    out[offset + 3] = 2 * (place[1] - top) - 1
    out[offset + 4] = motion.on_wall
    out[offset + 5], out[offset + 6], out[offset + 7] = describe_offset(tile_map, progress.to_target)
    out[offset + 8] = progress.features.first
    out[offset + 9] = progress.features.second
    out[offset + 10] = progress.features.third
    if task.observation == RAYS:
        observe_rays(world, scratch, sensor, task, tile_map, out, offset + STATE_SIZE)
    else:
        _observe_tiles(world, tile_map, left, top, out, offset + STATE_SIZE)
