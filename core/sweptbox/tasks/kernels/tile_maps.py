"""Fills tile maps with what never changes in a level, so that an observation is a look-up."""

import math

from sweptbox.kernels.collision.containment import level_contains, overlaps_level
from sweptbox.kernels.collision.geometry import overlaps
from sweptbox.kernels.collision.level_index import gather_level_solids
from sweptbox.kernels.data.scratch import NearbySolids, Scratch
from sweptbox.kernels.data.state import IMMOVABLE, LEVEL_BIT, Collider, World
from sweptbox.kernels.sensors.raster import INSET
from sweptbox.kernels.stages.indexes import rebuild_indexes
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import with_part, zero
from sweptbox.tasks.kernels.state import EMPTY, PARTIAL, PATCH_COLUMNS, PATCH_ROWS, SOLID, TileMap


@inlined
def _paint_level(tile_map: TileMap, world: World, nearby: NearbySolids, cell: Collider) -> None:
    """Writes the level's kind into each cell. A cell is partial where an edge crosses it, or a one-way edge tops it."""
    level = world.level
    nudge = world.settings.up * tile_map.cell_size * (2 * INSET)
    cell.half = cell.extent = tile_map.cell_size * (0.5 - INSET)
    cell.axes[0] = with_part(zero(nudge), 0, 1.0)
    cell.axes[1] = with_part(zero(nudge), 1, 1.0)
    for row in range(PATCH_ROWS, tile_map.rows - PATCH_ROWS):
        for column in range(PATCH_COLUMNS, tile_map.columns - PATCH_COLUMNS):
            centre = tile_map.origin + with_part(with_part(nudge, 0, column + 0.5), 1, row + 0.5) * tile_map.cell_size
            kind = SOLID if level_contains(level, centre, nearby.edges.items) else EMPTY
            gather_level_solids(level, centre, cell.extent + abs(nudge), nearby)
            for index in range(nearby.count):
                edge = nearby.solids[index]
                if overlaps(cell, centre + nudge if edge.one_way else centre, edge):
                    kind = max(kind, PARTIAL) if edge.one_way else PARTIAL
            tile_map.cells[row * tile_map.columns + column] = kind


@inlined
def _paint_body(tile_map: TileMap, body: Collider) -> None:
    """Writes a body's kind into the cells that its bounds cover."""
    centre = (body.centre - tile_map.origin) / tile_map.cell_size
    extent = body.extent / tile_map.cell_size - INSET
    for row in range(int(centre[1] - extent[1]), math.ceil(centre[1] + extent[1])):
        for column in range(int(centre[0] - extent[0]), math.ceil(centre[0] + extent[0])):
            tile_map.cells[row * tile_map.columns + column] = tile_map.kinds[body.slot]


@Entry
def fill_tile_maps(
    tile_maps: Span[TileMap], starts: Span[World], scratches: Span[Scratch], shapes: Span[Collider], buried: Span[bool]
) -> int:
    """Fills the cells of each start state's map, and marks those in which a mover starts inside the level."""
    scratch = scratches[0]
    for number in range(len(tile_maps)):
        tile_map = tile_maps[number]
        world = starts[number]
        rebuild_indexes(world, scratch.staging)  # builds the index that its running copies share
        _paint_level(tile_map, world, scratch.nearby, shapes[0])
        for slot in range(world.slot_count):
            body = world.colliders[slot]
            may_change = body.moves or body.once or tile_map.has_behaviours
            if body.active and tile_map.kinds[slot] != EMPTY and not may_change:
                _paint_body(tile_map, body)
            if body.active and body.weight != IMMOVABLE and body.mask & LEVEL_BIT:
                buried[number] |= overlaps_level(world.level, scratch.nearby, body)
    return len(tile_maps)
