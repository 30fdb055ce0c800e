"""Indexes a level's edges for the kernels."""

import hashlib
import math
from functools import cached_property

import numpy as np

from sweptbox.definitions.levels import Report
from sweptbox.kernels.data.state import Level
from sweptbox.levels.boxes import NO_BOXES
from sweptbox.levels.edges import tolerance
from sweptbox.levels.ordering import in_order
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.tables import Array, Table

CELLS_PER_EDGE = 0.5
MOST_MEMBERS_PER_EDGE = 16
MARKS_PER_LINE = 16
LEAST_PATCH = 64
LEAST_GAP = 1000  # tolerances between two coordinates, for a grid line to go there
OBJECT_BYTES = 512  # of each in a report
# Where a grid line falls between two vertices: odd shares, so that no edge runs through a cell's corner.
SHARES = (0.41421356237, 0.57721566490)


def _lines(coordinates: Array, cells: int, share: float) -> Array:
    """Grid lines between the distinct coordinates, with about as many in each cell.

    None goes between two that may stand for one place, since it could pass between the ends of two edges that join.
    """
    gaps = np.flatnonzero(np.diff(coordinates, prepend=-np.inf) > LEAST_GAP * tolerance(coordinates))
    splits = gaps[np.unique(np.linspace(0, len(gaps), min(cells, len(gaps)) + 1).astype(int))[1:-1]]
    inner = coordinates[splits - 1] + share * (coordinates[splits] - coordinates[splits - 1])
    return np.concatenate([[coordinates[0] - share], inner, [coordinates[-1] + share]])


def spread(first: Array, last: Array) -> tuple[Array, Array]:
    """Each position of the inputs, once for each value of its inclusive range, and those values."""
    counts = last - first + 1
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts - first)[owners]


def _locate(lines: Array, coordinates: Array) -> Array:
    return np.searchsorted(lines[1:-1], coordinates, "right")


def _x_at(edges: Array, y: Array) -> Array:
    """Where edges that are not level, cut off at their ends, are at `y`."""
    x0, y0, x1, y1 = edges.T
    return np.asarray(x0 + (x1 - x0) * ((np.clip(y, np.minimum(y0, y1), np.maximum(y0, y1)) - y0) / (y1 - y0)))


def _cover(edges: Array, columns: Array, rows: Array) -> tuple[Array, Array] | None:
    """Edges, and the cells that they pass within rounding. None if too many."""
    most = MOST_MEMBERS_PER_EDGE * len(edges) + 4096
    x0, y0, x1, y1 = np.ascontiguousarray(edges.T)
    pad = 1e-8 + 1e-13 * (np.abs(x0) + np.abs(y0) + np.abs(x1) + np.abs(y1))
    top = _locate(rows, np.minimum(y0, y1) - pad)
    bottom = _locate(rows, np.maximum(y0, y1) + pad)
    if (bottom - top + 1).sum() > most:
        return None
    edge, row = spread(top, bottom)
    one = x0[edge]
    other = x1[edge]
    pad = pad[edge]
    cut = np.flatnonzero(((x0 != x1) & (y0 != y1) & (top < bottom))[edge])  # slopes have other columns in each row
    slopes = edges[edge[cut]]
    one[cut], other[cut] = _x_at(slopes, rows[row[cut]] - pad[cut]), _x_at(slopes, rows[row[cut] + 1] + pad[cut])
    left = _locate(columns, np.minimum(one, other) - pad)
    right = _locate(columns, np.maximum(one, other) + pad)
    if (right - left + 1).sum() > most:
        return None
    part, column = spread(left, right)
    return edge[part], row[part] * (len(columns) - 1) + column


def _corners_inside(edges: Array, columns: Array, rows: Array) -> Array:
    """For each cell, whether an odd number of edges cross its top line to the left of it."""
    low = np.minimum(edges[:, 1], edges[:, 3])
    high = np.maximum(edges[:, 1], edges[:, 3])
    edge, row = spread(np.searchsorted(rows, low), np.searchsorted(rows, high) - 1)
    column = np.searchsorted(columns, _x_at(edges.take(edge, axis=0), rows[row]))
    crossings = np.bincount(row * len(columns) + column, minlength=(len(rows) - 1) * len(columns))
    return (np.cumsum(crossings.reshape(-1, len(columns)), axis=1)[:, :-1] & 1).ravel()


def store_edges(table: Table, name: str, edges: Array, one_way: Array, ranks: Array) -> None:
    """Fills a span of `Edge`s."""
    table.reserve(name, len(edges))
    stored = table[name][0]
    across, down = (edges[:, 2:] - edges[:, :2]).T
    length = np.sqrt(across * across + down * down)
    stored["start"][:, :2], stored["end"][:, :2] = edges[:, :2], edges[:, 2:]
    stored["normal"][:, 0] = down / length
    stored["normal"][:, 1] = (0.0 - across) / length
    stored["half_length"] = length / 2
    stored["one_way"] = one_way
    stored["rank"] = ranks


def store_columns(table: Table, name: str, edges: Array, members: Array, first_number: int = 0) -> None:
    """Fills `EdgeColumns` with some of the edges, which are numbered from `first_number`."""
    members = np.append(members, [0] * LANES)
    table.bind(f"{name}.members", (members + first_number).astype(np.int32)[None])
    table.bind(f"{name}.ends", edges.T.take(members, axis=1).reshape(1, -1))


def store_ruler(table: Table, name: str, lines: Array) -> None:
    """Fills a `Ruler`."""
    marks = MARKS_PER_LINE * len(lines)
    scale = marks / (lines[-1] - lines[0])
    # The same arithmetic as the kernel's, so that rounding cannot put a line on the wrong side of a mark.
    inner_marks = np.minimum((lines[1:-1] - lines[0]) * scale, marks - 1).astype(int)
    table.bind(f"{name}.lines", lines[None])
    table.bind(f"{name}.guide", np.searchsorted(inner_marks, np.arange(marks + 1)).astype(np.int32)[None])
    ruler = table.records[name]
    ruler["origin"] = lines[0]
    ruler["scale"] = scale
    ruler["last_mark"] = marks - 1


class Grid:
    """A level as the kernels see it. It never changes, so any number of worlds share it."""

    boxes, box_count = NO_BOXES, 0  # only a `BoxedGrid` has any
    up: tuple[float, ...] | None = None  # for which its boxes were merged

    def __init__(self, edges: Array, one_way: Array, report: Report | None, dimensions: int) -> None:
        self._outline = in_order(edges, one_way)
        self.report = report
        self.edge_count = len(edges)
        self.table = Table(Level, dimensions)
        self.most_patched = min(len(edges) // 2, LEAST_PATCH + 2 * math.isqrt(len(edges)))
        """How many added and removed edges a patch may hold. Every search scans them."""
        self.most_found = 0
        """How many edges one search can list, with any patch."""
        if len(edges):
            store_edges(self.table, "edges", self.edges, self.one_way, 2 * np.arange(len(edges)) + 1)
            self._store_cells()

    @property
    def edges(self) -> Array:
        return self._outline[0]

    @property
    def one_way(self) -> Array:
        return self._outline[1]

    @property
    def memory(self) -> dict[int, int]:
        """The bytes of each part that levels can share, by its identity."""
        objects = len(self.report.objects) if self.report else 0
        return {id(self): self.table.nbytes + self.edges.nbytes + OBJECT_BYTES * objects}

    @property
    def nbytes(self) -> int:
        return sum(self.memory.values())

    def bytes_beside(self, other: "Grid") -> int:
        """How much memory it holds that another level does not."""
        shared = other.memory
        return sum([size for part, size in self.memory.items() if part not in shared])

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.edges.tobytes() + self.one_way.tobytes()).digest()

    def _store_cells(self) -> None:
        x0, y0, x1, y1 = self.edges.T  # an edge's end is nearly always the start of another
        xs = np.unique(np.append(x0, (x1.min(), x1.max())))
        ys = np.unique(np.append(y0, (y1.min(), y1.max())))
        budget = int(CELLS_PER_EDGE * len(self.edges))
        cover = None
        while cover is None:  # long edges in a fine grid would take too much memory
            count = max(1, min(len(xs), round(math.sqrt(budget * len(xs) / len(ys)))))
            columns = _lines(xs, count, SHARES[0])
            rows = _lines(ys, max(1, budget // count), SHARES[1])
            cover = _cover(self.edges, columns, rows)
            budget = budget // 4
        members, cells = cover
        count = (len(columns) - 1) * (len(rows) - 1)
        self.table.reserve("cells", count + 1)
        self.table["cells"]["first"] = starts = np.append(0, np.cumsum(np.bincount(cells, minlength=count)))
        self.most_found = self.most_patched + max(len(self.edges), int(np.diff(starts[:: len(columns) - 1]).max()))
        crossing = self.edges.compress(~self.one_way & (self.edges[:, 1] != self.edges[:, 3]), axis=0)
        self.table["cells"]["inside"][0, :-1] = _corners_inside(crossing, columns, rows)
        store_columns(self.table, "listed", self.edges, np.sort(cells << 32 | members) & 0xFFFFFFFF)
        self.table.records["reach"] = np.abs(self.edges).max()
        store_ruler(self.table, "columns", columns)
        store_ruler(self.table, "rows", rows)
