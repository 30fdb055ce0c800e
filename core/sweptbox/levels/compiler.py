"""Compiles a description to the outside edges of the union of its solids.

The cells of a grid are outlined by `outline_cells`, and for a plain grid that is all. Otherwise the outlines of the
cells are merged with those of the loose shapes, which shapely unites together with the few cells that they touch.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import shapely

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import MAX_MAGNITUDE
from sweptbox.errors import InvalidLevel
from sweptbox.levels import polygons
from sweptbox.levels.cells import Lattice, is_exact, outline_cells, place_polygons, to_world
from sweptbox.levels.description import Chunk, Flags, Floats, Integers, LevelDescription, Point, Shape, TileGrid
from sweptbox.levels.edges import SPARE_EDGES, check_unmerged, concatenate_edges, merge_edges, tolerance
from sweptbox.levels.kernels.outline import EMPTY, ONE_WAY, SOLID
from sweptbox.levels.polygons import NO_GEOMETRIES, Geometries

UP_ON_SCREEN = (0.0, -1.0)


def compile_edges(level: LevelDescription, settings: Settings, limits: Limits) -> tuple[Floats, Flags]:
    """Returns a level's (n, 4) edges, and which of them are one-way. Those come last, and face against gravity."""
    up = (settings.up[0], settings.up[1]) if any(settings.up[:2]) else UP_ON_SCREEN
    tiles = _plain_tiles(level, up)
    if tiles is None:
        solid, tops = _merge_solids(level, up, settings.dimensions, limits)
        limits.check("max_edges", len(solid) + len(tops), "edges in the level")
        edges = concatenate_edges([solid, tops])
        one_way = np.arange(len(edges)) >= len(solid)
    else:
        grid = level.grids[0]
        chunk = grid.chunks[0]
        edges, one_way, _ = outline_cells(tiles[chunk.cells][None], settings.dimensions, limits)
        edges = to_world(edges, chunk, grid.size, grid.origin)
    if np.abs(edges).max(initial=0) > MAX_MAGNITUDE:
        raise InvalidLevel("the level reaches beyond 1e9; use a smaller tile_size, or move it nearer to the origin")
    return edges, one_way


def _plain_tiles(level: LevelDescription, up: Point) -> Integers | None:
    """Returns what `outline_cells` takes for each stamp, if the level is a plain grid, and otherwise None.

    A plain grid has one chunk and nothing beside it, exact corners, and no cell that is only partly solid.
    """
    if level.shapes or len(level.grids) != 1:
        return None
    grid = level.grids[0]
    if len(grid.chunks) != 1 or not is_exact(*grid.size, *grid.origin):
        return None
    cell = Shape.box(0, 0, *grid.size)
    tiles = []
    for shapes, _ in grid.stamps:
        if not shapes:
            tiles.append(EMPTY)
        elif len(shapes) > 1 or shapes[0].thin or shapes[0].points != cell.points:
            return None
        elif not shapes[0].one_way:
            tiles.append(SOLID)
        elif up == UP_ON_SCREEN:
            tiles.append(ONE_WAY)
        else:
            return None
    return np.array(tiles, np.int8)


def _merge_solids(level: LevelDescription, up: Point, dimensions: int, limits: Limits) -> tuple[Floats, Floats]:
    """Returns the merged solid edges and the merged one-way edges of any level."""
    lattices, loose = _assign_to_lattices(level, up, limits)
    lines = loose[polygons.is_line(loose)]
    united = polygons.unite(loose[~polygons.is_line(loose)], limits)
    tree = shapely.STRtree(np.concatenate([united, lines]))
    shapely.prepare(tree.geometries)
    outlines = []
    tops = [polygons.one_way_edges(level.shapes, up, level, limits)]
    touched = [NO_GEOMETRIES]
    count = 0
    for lattice in lattices:
        for block in lattice.blocks():
            tops.append(merge_edges(lattice.tops(block), cancel=False))
            if len(loose):
                touched.append(lattice.take_touching(block, tree))
                count += int(shapely.get_num_coordinates(touched[-1]).sum())
            outline = lattice.outline(block, dimensions)
            outlines.append(merge_edges(outline, cancel=True) if count + len(outline) > SPARE_EDGES else outline)
            count += len(outlines[-1]) + len(tops[-1])
            check_unmerged(count, limits)
    united = polygons.unite_parts(united, polygons.unite(np.concatenate(touched), limits), limits)
    solid = merge_edges(concatenate_edges([*outlines, polygons.outline(united)]), cancel=True)
    if len(lines):
        solid = merge_edges(concatenate_edges([solid, polygons.exposed_lines(lines, united, limits)]), cancel=False)
    return solid, merge_edges(concatenate_edges(tops), cancel=False)


def _assign_to_lattices(level: LevelDescription, up: Point, limits: Limits) -> tuple[list[Lattice], Geometries]:
    """Puts each solid in a cell of the largest lattice if it fits there, and otherwise among the loose shapes."""
    sizes: Counter[tuple[Point, Point]] = Counter()
    for grid in level.grids:
        sizes[_alignment(grid)] += grid.total([bool(stamp.shapes) for stamp in grid.stamps])
    lattices = {alignment: Lattice(*alignment, limits) for alignment in sizes}
    largest = max(sizes, key=sizes.__getitem__, default=None)
    loose = [_solids(level.shapes, level, limits)]
    points = 0
    for grid in level.grids:
        lattice = lattices[_alignment(grid)]
        aligned = _alignment(grid) == largest
        known = {
            shapes: _split_tile(shapes, lattice, aligned, up, level)
            for shapes in dict.fromkeys(stamp.shapes for stamp in grid.stamps)
        }
        contents = np.array([known[stamp.shapes][0] for stamp in grid.stamps])
        rest = [known[stamp.shapes][1] for stamp in grid.stamps]
        across, down = (round(cells) for cells in np.subtract(grid.origin, lattice.origin) / lattice.size)
        if contents.any():
            for column, row, cells in grid.chunks:
                lattice.add(Chunk(column + across, row + down, cells), contents)
        weights = [int(shapely.get_num_coordinates(group).sum()) for group in rest]
        points += grid.total(weights)
        check_unmerged(points, limits)
        loose.append(place_polygons(rest, *grid.find(weights), limits))
    return list(lattices.values()), np.concatenate(loose)


def _alignment(grid: TileGrid) -> tuple[Point, Point]:
    """Returns the offset and the size of a grid's cells, which are equal for grids that line up."""
    return (grid.origin[0] % grid.size[0], grid.origin[1] % grid.size[1]), grid.size


def _solids(shapes: Sequence[Shape], level: LevelDescription, limits: Limits) -> Geometries:
    return polygons.from_shapes([shape for shape in shapes if not shape.one_way], level, limits)


def _split_tile(
    shapes: Sequence[Shape], lattice: Lattice, aligned: bool, up: Point, level: LevelDescription
) -> tuple[int, Geometries]:
    """Returns a tile's content, and what is left over: its lines, and the polygons that leave the cell."""
    solids = _solids(shapes, level, lattice.limits)
    boxes = shapely.bounds(solids)
    size = np.array(lattice.size, float)
    slack = tolerance(size)
    inside = ((boxes[:, :2] >= -slack) & (boxes[:, 2:] <= size + slack)).all(axis=1)
    fits = inside & ~polygons.is_line(solids) & aligned
    return lattice.register(solids[fits], polygons.one_way_edges(shapes, up, level, lattice.limits)), solids[~fits]
