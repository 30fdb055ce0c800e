"""Outlines grids of tiles.

`outline_cells` traces the cells that are wholly solid or a one-way top, in one grid or in thousands. `Lattice` adds
what other levels need: slopes and other partial cells, several layers, and cells that touch loose shapes.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from sweptbox.definitions.limits import Limits
from sweptbox.levels import polygons
from sweptbox.levels.description import Chunk, Flags, Floats, Integers, Point, expand_ranges
from sweptbox.levels.edges import NO_EDGES, check_unmerged, concatenate_edges
from sweptbox.levels.kernels.outline import EMPTY, SOLID, trace_outlines
from sweptbox.levels.polygons import NO_GEOMETRIES, Geometries

BLOCK = 512  # cells along a side of the part of a lattice that is in memory at once
EXACT_STEP = 2.0**-6  # its multiples add up without rounding, and have at most the six decimals that `weld` keeps


class Outlines(NamedTuple):
    """The edges of some grids, one grid after another. Those of each are merged, and in a level's order."""

    edges: Floats  # (n, 4), measured in cells
    one_way: Flags
    counts: Integers  # of each grid's edges


def outline_cells(cells: Integers, dimensions: int, limits: Limits | None = None) -> Outlines:
    """Outlines (grids, rows, columns) cells that are each `EMPTY`, `SOLID` or `ONE_WAY`."""
    grids, rows, columns = cells.shape
    flat = np.ascontiguousarray(cells, np.int8).ravel()
    counts = np.empty(grids, np.int64)
    count = trace_outlines[dimensions](flat, rows, columns, np.empty(0), np.empty(0, bool), counts)
    if limits:
        limits.check("max_edges", count, "edges in the level")
    edges = np.empty((count, 4))
    one_way = np.empty(count, bool)
    trace_outlines[dimensions](flat, rows, columns, edges.ravel(), one_way, counts)
    return Outlines(edges, one_way, counts)


def to_world(edges: Floats, chunk: Chunk, size: Point, origin: Point) -> Floats:
    """Converts edges that are measured in the cells of a chunk to world coordinates."""
    shift, scale, offset = np.array([(chunk.column, chunk.row) * 2, size * 2, origin * 2], float)
    moved: Floats = (edges + shift) * scale + offset
    return moved


def is_exact(*lengths: float) -> bool:
    """Returns whether cells with these sizes and offsets have corners that need no welding."""
    return all(length % EXACT_STEP == 0 for length in lengths)


class CellContent(NamedTuple):
    """What all the layers put in one cell, measured from its top left."""

    solids: Geometries  # separate polygons that stay inside the cell
    tops: Floats  # one-way edges
    full: bool = False  # whether `solids` is the whole cell
    edges: Floats = NO_EDGES  # around `solids`, unless the cell is full


class Lattice:
    """All the grids whose cells line up, laid over each other. Its cells hold indices into `contents`."""

    def __init__(self, origin: Point, size: Point, limits: Limits) -> None:
        self.origin = origin
        self.size = size
        self.limits = limits
        self.contents = [CellContent(NO_GEOMETRIES, NO_EDGES)]
        self._mixtures: dict[tuple[int, int], int] = {}
        self._blocks: dict[tuple[int, int], list[tuple[Chunk, Integers]]] = defaultdict(list)

    def register(self, solids: Geometries, tops: Floats) -> int:
        """Registers what a cell may hold, and returns its index. An empty cell has 0."""
        if not len(solids) and not len(tops):
            return 0
        solids = polygons.unite(solids, self.limits)
        full = len(solids) == 1 and solids[0].equals(shapely.box(0, 0, *self.size))
        self.contents.append(CellContent(solids, tops, full, NO_EDGES if full else polygons.outline(solids)))
        return len(self.contents) - 1

    def add(self, chunk: Chunk, contents: Integers) -> None:
        """Files a chunk under the blocks that it covers. `contents` has an index for each of its stamps."""
        column, row, cells = chunk
        tops = range(row // BLOCK * BLOCK, row + cells.shape[0], BLOCK)
        lefts = range(column // BLOCK * BLOCK, column + cells.shape[1], BLOCK)
        for top, left in product(tops, lefts):
            part = cells[max(top - row, 0) : top + BLOCK - row, max(left - column, 0) : left + BLOCK - column]
            self._blocks[top, left].append((Chunk(max(left, column), max(top, row), part), contents))

    def blocks(self) -> Iterator[Chunk]:
        """Yields each block with all its layers combined, and no larger than what it holds."""
        padded = 0
        for pieces in self._blocks.values():
            starts = np.array([(chunk.row, chunk.column) for chunk, _ in pieces])
            corner = starts.min(axis=0)
            block = np.zeros((starts + [chunk.cells.shape for chunk, _ in pieces]).max(axis=0) - corner, np.int64)
            padded += block.size
            self.limits.check("max_cells", padded, "cells in the level, with the padding between its chunks")
            for (top, left), ((_, _, cells), contents) in zip(starts - corner, pieces, strict=True):
                self._overlay(contents[cells], block[top : top + cells.shape[0], left : left + cells.shape[1]])
            yield Chunk(int(corner[1]), int(corner[0]), block)

    def _overlay(self, new: Integers, old: Integers) -> None:
        """Lays new cells over old ones, in place."""
        shared = (old != 0) & (new != 0)
        count = len(self.contents)
        if shared.any():
            pairs, which = np.unique(old[shared] * count + new[shared], return_inverse=True)
            new[shared] = np.array([self._mix(*divmod(pair, count)) for pair in pairs.tolist()])[which]
        np.copyto(old, new, where=new != 0)

    def _mix(self, first: int, second: int) -> int:
        """Returns the index of the content that holds both of two others."""
        if (first, second) not in self._mixtures:
            one = self.contents[first]
            other = self.contents[second]
            mixed = self.register(np.concatenate([one.solids, other.solids]), concatenate_edges([one.tops, other.tops]))
            self._mixtures[first, second] = mixed
        return self._mixtures[first, second]

    def corners(self, block: Chunk, rows: Integers, columns: Integers) -> Floats:
        """Returns the top left (n, 2) of some cells of a block."""
        width, height = self.size
        x, y = self.origin
        return np.column_stack([(columns + block.column) * width + x, (rows + block.row) * height + y])

    def tops(self, block: Chunk) -> Floats:
        """Returns the one-way edges of a block's cells, unmerged."""
        return self._stamp(block, [content.tops for content in self.contents])

    def outline(self, block: Chunk, dimensions: int) -> Floats:
        """Returns closed loops around a block's solids. Where partial cells touch others, opposite edges coincide."""
        tiles = np.array([SOLID if content.full else EMPTY for content in self.contents], np.int8)
        whole = outline_cells(tiles[block.cells][None], dimensions).edges
        partial = self._stamp(block, [content.edges for content in self.contents])
        return concatenate_edges([to_world(whole, block, self.size, self.origin), partial])

    def _stamp(self, block: Chunk, edges: Sequence[Floats]) -> Floats:
        """Returns a copy of its content's group of edges for each cell of a block."""
        counts = np.array([len(group) for group in edges])
        rows, columns = np.nonzero((counts > 0)[block.cells])
        check_unmerged(int(counts[block.cells[rows, columns]].sum()), self.limits)
        cell, member = _group_members(counts, block.cells[rows, columns])
        stamped: Floats = concatenate_edges(edges)[member] + np.tile(self.corners(block, rows, columns), 2)[cell]
        return stamped

    def take_touching(self, block: Chunk, shapes: shapely.STRtree) -> Geometries:
        """Empties the cells that the shapes touch, and returns the polygons of those that they do not bury."""
        rows, columns = np.nonzero(block.cells)
        for side in BLOCK, 16, 1:  # large squares first, which settle most cells at once
            squares, which = np.unique(rows // side * BLOCK + columns // side, return_inverse=True)
            low = self.corners(block, squares // BLOCK * side, squares % BLOCK * side)
            high = low + side * np.array(self.size)
            touched, buried = _touched_and_buried(np.asarray(shapely.box(*low.T, *high.T)), shapes)
            block.cells[rows[buried[which]], columns[buried[which]]] = 0
            rows = rows[(touched & ~buried)[which]]
            columns = columns[(touched & ~buried)[which]]
        solids = [content.solids for content in self.contents]
        taken = place_polygons(solids, block.cells[rows, columns], self.corners(block, rows, columns), self.limits)
        block.cells[rows, columns] = 0
        return taken


def place_polygons(groups: Sequence[Geometries], kinds: Integers, corners: Floats, limits: Limits) -> Geometries:
    """Returns for each corner a copy of the group of its kind, moved there."""
    points = np.array([shapely.get_num_coordinates(group).sum() for group in groups])
    check_unmerged(int(points[kinds].sum()), limits)
    cell, member = _group_members(np.array([len(group) for group in groups]), kinds)
    return polygons.shifted(np.concatenate(groups)[member], corners[cell])


def _group_members(counts: Integers, groups: Integers) -> tuple[Integers, Integers]:
    """Returns every pair of a cell and a member of its group. The groups lie end to end, with `counts` members each."""
    ends = np.cumsum(counts)
    return expand_ranges((ends - counts)[groups], ends[groups] - 1)


def _touched_and_buried(boxes: Geometries, shapes: shapely.STRtree) -> tuple[Flags, Flags]:
    """Returns which boxes touch a shape, and which lie wholly inside one."""
    box, shape = shapes.query(boxes)
    touched, buried = np.zeros((2, len(boxes)), bool)
    meet = shapely.intersects(shapes.geometries[shape], boxes[box])
    box = box[meet]
    shape = shape[meet]
    touched[box] = True
    buried[box[shapely.contains_properly(shapes.geometries[shape], boxes[box])]] = True
    return touched, buried
