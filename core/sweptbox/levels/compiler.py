"""From a description to the outside edges of the union of its solids.

Cells of one lattice never overlap, so their outlines only need adding up. Everything else is loose, and is united
by shapely together with the few cells that it touches.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import shapely

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import LARGEST
from sweptbox.errors import InvalidLevel
from sweptbox.levels import polygons
from sweptbox.levels.cells import Lattice, place
from sweptbox.levels.description import Chunk, Description, Floats, Point, Shape, TileGrid
from sweptbox.levels.edges import SPARE_EDGES, check_unmerged, merge, stack, tolerance
from sweptbox.levels.polygons import NOTHING, Geometries


def compile_edges(level: Description, up: Point, limits: Limits) -> tuple[Floats, Floats]:
    """The solid edges, and the one-way edges that face `up`."""
    lattices, loose = _sort_out(level, up, limits)
    lines = loose[polygons.is_line(loose)]
    united = polygons.unite(loose[~polygons.is_line(loose)], limits)
    tree = shapely.STRtree(np.concatenate([united, lines]))
    shapely.prepare(tree.geometries)
    outlines = []
    tops = [polygons.tops(level.shapes, up, level, limits)]
    touched = [NOTHING]
    count = 0
    for lattice in lattices:
        for block in lattice.blocks():
            tops.append(merge(lattice.tops(block), cancel=False))
            if len(loose):
                touched.append(lattice.take_touching(block, tree))
                count += int(shapely.get_num_coordinates(touched[-1]).sum())
            outline = lattice.outline(block)
            outlines.append(merge(outline, cancel=True) if count + len(outline) > SPARE_EDGES else outline)
            count += len(outlines[-1]) + len(tops[-1])
            check_unmerged(count, limits)
    united = polygons.unite_parts(united, polygons.unite(np.concatenate(touched), limits), limits)
    solid = merge(stack([*outlines, polygons.outline(united)]), cancel=True)
    if len(lines):
        solid = merge(stack([solid, polygons.outside(lines, united, limits)]), cancel=False)
    one_way = merge(stack(tops), cancel=False)
    limits.check("max_edges", len(solid) + len(one_way), "edges in the level")
    if max(np.abs(edges).max(initial=0) for edges in (solid, one_way)) > LARGEST:
        raise InvalidLevel("the level reaches beyond 1e9; use a smaller tile_size, or move it nearer to the origin")
    return solid, one_way


def _sort_out(level: Description, up: Point, limits: Limits) -> tuple[list[Lattice], Geometries]:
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
            shapes: _divide(shapes, lattice, aligned, up, level)
            for shapes in dict.fromkeys(stamp.shapes for stamp in grid.stamps)
        }
        fillings = np.array([known[stamp.shapes][0] for stamp in grid.stamps])
        rest = [known[stamp.shapes][1] for stamp in grid.stamps]
        across, down = (round(cells) for cells in (grid.origin - lattice.origin) / lattice.size)
        for column, row, cells in grid.chunks if fillings.any() else ():
            lattice.add(Chunk(column + across, row + down, cells), fillings)
        weights = [int(shapely.get_num_coordinates(group).sum()) for group in rest]
        points += grid.total(weights)
        check_unmerged(points, limits)
        loose.append(place(rest, *grid.find(weights), limits))
    return list(lattices.values()), np.concatenate(loose)


def _alignment(grid: TileGrid) -> tuple[Point, Point]:
    return (grid.origin[0] % grid.size[0], grid.origin[1] % grid.size[1]), grid.size


def _solids(shapes: Sequence[Shape], level: Description, limits: Limits) -> Geometries:
    return polygons.build([shape for shape in shapes if not shape.one_way], level, limits)


def _divide(
    shapes: Sequence[Shape], lattice: Lattice, aligned: bool, up: Point, level: Description
) -> tuple[int, Geometries]:
    """A tile's filling, and what is left over: its lines and the polygons that leave the cell."""
    solids = _solids(shapes, level, lattice.limits)
    boxes = shapely.bounds(solids)
    slack = tolerance(lattice.size)
    inside = ((boxes[:, :2] >= -slack) & (boxes[:, 2:] <= lattice.size + slack)).all(axis=1)
    fits = inside & ~polygons.is_line(solids) & aligned
    return lattice.filling(solids[fits], polygons.tops(shapes, up, level, lattice.limits)), solids[~fits]
