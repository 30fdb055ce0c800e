"""The index of a level's edges, which the kernels search. `index_edges` builds it for one level or for many.

An edited level is a patch on the index that it began as, which worlds go on sharing.
"""

import dataclasses
import hashlib
import math
import sys
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sweptbox.definitions.levels import Report
from sweptbox.kernels.data.state import EDGE_COLUMNS, Level
from sweptbox.levels.boxes import NO_BOXES
from sweptbox.levels.description import expand_ranges
from sweptbox.levels.edges import NO_EDGES
from sweptbox.levels.kernels.edge_index import (
    TOO_MANY,
    choose_lines,
    count_members,
    fill_rulers,
    find_edges,
    list_members,
    write_edges,
)
from sweptbox.levels.kernels.edge_order import KEY_LENGTH, are_sorted, place_edges, write_sort_keys
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.tables import Array, Table, as_bytes, point_at

CELLS_PER_EDGE = 0.5
MAX_MEMBERS_PER_EDGE = 16  # an edge is a member of each cell that it passes through
SPARE_MEMBERS = 4096
MARKS_PER_LINE = 16  # in a ruler's guide
LEAST_PATCH = 64  # edges
OBJECT_BYTES = 512  # of each left-out object in a report
# How far a grid line is from one vertex to the next, for x and for y. They are odd so that no edge meets a corner.
LINE_SHARES = (0.41421356237, 0.57721566490)


def sort_order(edges: Array, one_way: Array, dimensions: int) -> Array | slice:
    """Returns the index that puts (n, 4) edges in the order of `kernels/edge_order.py`."""
    ends = edges.ravel()
    if len(edges) < 2 or are_sorted[dimensions](ends, one_way):  # most are, which is quicker to see than to sort
        return slice(None)
    keys = np.empty((KEY_LENGTH, len(edges)))
    write_sort_keys[dimensions](ends, one_way, keys.ravel())
    return np.lexsort(keys[::-1])


def sorted_edges(edges: Array, one_way: Array, dimensions: int) -> tuple[Array, Array]:
    """Returns the same edges in order, as read-only arrays."""
    edges = np.ascontiguousarray(edges, float)
    one_way = np.ascontiguousarray(one_way, bool)
    order = sort_order(edges, one_way, dimensions)
    edges = edges[order]
    one_way = one_way[order]
    edges.setflags(write=False)
    one_way.setflags(write=False)
    return edges, one_way


def new_level_table(columns: Array, rows: Array, dimensions: int) -> Table:
    """Returns a table of one `Level` that has no edges yet, and whose cells lie between these grid lines."""
    table = Table(Level, dimensions)
    for ruler, lines in ("columns", columns), ("rows", rows):
        table.reserve(f"{ruler}.lines", len(lines))
        table.arrays[f"{ruler}.lines"][0] = lines
        table.reserve(f"{ruler}.guide", MARKS_PER_LINE * len(lines) + 1)
    fill_rulers[dimensions](table.records)
    return table


def index_edges(
    table: Table, levels: Array, edges: Array, one_way: Array, counts: Array, max_members: int = sys.maxsize
) -> int:
    """Fills `Level` records with their edges and the lists of their cells.

    `table` comes from `new_level_table`, and owns the memory. `levels` is its own record, or any number of others,
    which then share its grid lines. Each level takes as many of the sorted edges as `counts` says.

    Returns the most edges that one search can list, or `TOO_MANY` if the lists would hold over `max_members`.
    """
    is_shared = levels is not table.records

    def allocate(span: str, lengths: Array) -> None:
        table.reserve(span, sum(lengths.tolist()))
        if is_shared:
            spans = levels
            for field in span.split("."):
                spans = spans[field]
            point_at(spans, table.arrays[span][0], lengths)

    if is_shared:
        as_bytes(levels)[:] = as_bytes(table.records)
    allocate("edges", counts)
    write_edges[table.dimensions](edges.ravel(), one_way, table.arrays["edges"][0])
    cell_count = (table.length("columns.lines") - 1) * (table.length("rows.lines") - 1)
    allocate("cells", np.array([cell_count + 1] * len(levels)))
    members = np.empty(len(levels), np.int64)
    if count_members[table.dimensions](levels, max_members, members) == TOO_MANY:
        return TOO_MANY
    members += LANES  # a search loads whole lanes, past the end of a list too
    allocate("listed.members", members)
    allocate("listed.ends", EDGE_COLUMNS * members)
    return list_members[table.dimensions](levels)


def _grid_lines(coordinates: Array, cells: int, share: float, dimensions: int) -> Array:
    lines = np.empty(cells + 1)
    return lines[: choose_lines[dimensions](coordinates, share, lines)]


def _index_one_level(edges: Array, one_way: Array, dimensions: int) -> tuple[Table, int]:
    """Indexes a level on grid lines that follow its vertices. Returns its table, and what `index_edges` does."""
    xs = np.unique(edges[:, 0::2])
    ys = np.unique(edges[:, 1::2])
    max_members = MAX_MEMBERS_PER_EDGE * len(edges) + SPARE_MEMBERS
    cells = int(CELLS_PER_EDGE * len(edges))
    while True:
        width = max(1, min(len(xs), round(math.sqrt(cells * len(xs) / len(ys)))))
        columns = _grid_lines(xs, width, LINE_SHARES[0], dimensions)
        rows = _grid_lines(ys, max(1, cells // width), LINE_SHARES[1], dimensions)
        table = new_level_table(columns, rows, dimensions)
        max_found = index_edges(table, table.records, edges, one_way, np.array([len(edges)]), max_members)
        if max_found != TOO_MANY:
            return table, max_found
        cells //= 4  # long edges in a fine grid would take too much memory


class LevelIndex:
    """A level's edges with their index, as the kernels see them. It never changes, so any number of worlds share it."""

    # Only a level with height has boxes.
    boxes = NO_BOXES
    box_count = 0
    up: tuple[float, ...] | None = None  # the direction for which the boxes were merged

    def __init__(self, edges: Array, one_way: Array, report: Report | None, dimensions: int) -> None:
        self._outline = sorted_edges(edges, one_way, dimensions)
        self.report = report
        self.edge_count = len(edges)
        self.max_patched = min(len(edges) // 2, LEAST_PATCH + 2 * math.isqrt(len(edges)))
        """How many added and removed edges a patch may hold. Every search scans them."""
        self.max_found = self.max_patched
        """How many edges one search can list, with any patch."""
        if len(edges):
            self.table, max_found = _index_one_level(*self._outline, dimensions)
            self.max_found += max_found
        else:
            self.table = Table(Level, dimensions)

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

    def bytes_beside(self, other: "LevelIndex") -> int:
        """Returns how much memory it holds that another level does not."""
        shared = other.memory
        return sum([size for part, size in self.memory.items() if part not in shared])

    @cached_property
    def coordinate_counts(self) -> list[tuple[Array, Array]]:
        """For x and for y: the sorted coordinates of the edges' ends, and how many ends have each."""
        return [np.unique(self.edges[:, axis::2], return_counts=True) for axis in (0, 1)]

    @cached_property
    def digest(self) -> bytes:
        """A hash of its geometry."""
        return hashlib.sha256(self.edges.tobytes() + self.one_way.tobytes()).digest()


class PatchArrays(NamedTuple):
    """How a level differs from its base. The added edges are numbered after the base's."""

    edges: Array = NO_EDGES
    one_way: Array = np.empty(0, bool)
    places: Array = np.empty(0, np.int64)
    """For each added edge, how many of the base's edges come before it."""
    removed: Array = np.empty(0, np.int64)
    """Sorted numbers of the base's edges."""


def _patched_edges(base: LevelIndex, patch: PatchArrays) -> tuple[Array, Array]:
    """Returns all edges of a patched level, and which of them are one-way."""
    edges = np.concatenate([np.delete(base.edges, patch.removed, axis=0), patch.edges])
    return edges, np.concatenate([np.delete(base.one_way, patch.removed), patch.one_way])


class PatchedLevelIndex(LevelIndex):
    """A level that is another one with some edges added and some removed."""

    def __init__(self, base: LevelIndex, patch: PatchArrays, report: Report | None) -> None:
        self.base = base
        self.patch = patch
        self.report = report
        self.edge_count = base.edge_count + len(patch.edges) - len(patch.removed)
        self.max_found = base.max_found
        self.table = Table(Level, base.table.dimensions)
        as_bytes(self.table.records)[:] = as_bytes(base.table.records)
        if len(patch.edges) or len(patch.removed):
            self._store_patch()

    def _store_patch(self) -> None:
        """Fills the `patch` field of the level's record: the added edges, and then copies of the removed ones."""
        table = self.table
        patch = self.patch
        edges = np.concatenate([patch.edges, self.base.edges[patch.removed]])
        one_way = np.concatenate([patch.one_way, self.base.one_way[patch.removed]])
        table.reserve("patch.edges", len(edges))
        records = table.arrays["patch.edges"][0]
        write_edges[table.dimensions](edges.ravel(), one_way, records)
        records["rank"][: len(patch.places)] = 2 * patch.places
        members = np.append(np.arange(len(edges)), [0] * LANES)
        table.bind("patch.listed.members", (members + self.base.edge_count).astype(np.int32)[None])
        table.bind("patch.listed.ends", np.vstack([edges.T, one_way]).take(members, axis=1).reshape(1, -1))
        table.bind("patch.removed", patch.removed.astype(np.int32)[None])
        table.record.patch.added = len(patch.edges)
        table.record.reach = max(table.record.reach, np.abs(edges).max())

    @cached_property
    def _outline(self) -> tuple[Array, Array]:  # type: ignore[override]
        return sorted_edges(*_patched_edges(self.base, self.patch), self.table.dimensions)

    @property
    def memory(self) -> dict[int, int]:
        own = self.table.nbytes + sum([array.nbytes for array in self.patch])
        if "_outline" in vars(self):
            own += self.base.edges.nbytes
        return self.base.memory | {id(self): own}


def _base_and_patch(level: LevelIndex) -> tuple[LevelIndex, PatchArrays]:
    """Returns a level's base and its patch, which is empty if it has not been edited."""
    return (level.base, level.patch) if isinstance(level, PatchedLevelIndex) else (level, PatchArrays())


def edges_near(level: LevelIndex, boxes: Array) -> tuple[Array, Array, Array]:
    """Returns the numbers, ends and one-way flags of the edges that pass through any of (n, 4) boxes.

    It may return other edges too. Which ones depends on how the level is stored, so no result may.
    """
    base, patch = _base_and_patch(level)
    corners = np.zeros((2 * len(boxes), level.table.dimensions))
    corners[:, :2] = boxes.reshape(-1, 2)
    met = np.empty(2 * level.max_found + LANES, np.int32)
    count = find_edges[level.table.dimensions](level.table.records, corners, met)
    if count == TOO_MANY:
        numbers = np.delete(np.arange(base.edge_count + len(patch.edges)), patch.removed)
    else:
        numbers = np.unique(met[:count])
    shared = numbers[numbers < base.edge_count]
    added = numbers[len(shared) :] - base.edge_count
    edges = np.concatenate([base.edges[shared], patch.edges[added]])
    return numbers, edges, np.concatenate([base.one_way[shared], patch.one_way[added]])


def coordinates_near(level: LevelIndex, axis: int, values: Array, distance: float) -> Array:
    """Returns the sorted coordinates of a level's vertices along an axis: at least those near any of some values."""
    base, patch = _base_and_patch(level)
    coordinates, counts = base.coordinate_counts[axis]
    _, places = expand_ranges(
        coordinates.searchsorted(values - distance), coordinates.searchsorted(values + distance, "right") - 1
    )
    found = coordinates[places]
    removed = np.sort(base.edges[patch.removed, axis::2], axis=None)
    remains = counts[places] > removed.searchsorted(found, "right") - removed.searchsorted(found)
    return np.sort(np.concatenate([found[remains], patch.edges[:, axis::2].ravel()]))


def _add_to_patch(base: LevelIndex, patch: PatchArrays, edges: Array, one_way: Array) -> PatchArrays:
    """Returns a patch with some more edges. One that the base has is no longer removed, rather than added."""
    places = np.empty(len(edges), np.int64)
    place_edges[base.table.dimensions](base.table.records, edges.ravel(), one_way, places)
    follower = np.minimum(places, base.edge_count - 1)
    is_new = (base.edges[follower] != edges).any(axis=1) | (base.one_way[follower] != one_way)
    edges = np.concatenate([patch.edges, edges[is_new]])
    one_way = np.concatenate([patch.one_way, one_way[is_new]])
    order = sort_order(edges, one_way, base.table.dimensions)
    removed = np.delete(patch.removed, patch.removed.searchsorted(places[~is_new]))
    return PatchArrays(edges[order], one_way[order], np.concatenate([patch.places, places[is_new]])[order], removed)


def replace_edges(level: LevelIndex, numbers: Array, edges: Array, one_way: Array, report: Report) -> LevelIndex:
    """Returns a level with new edges in place of those of some numbers. A patch that grows large is indexed anew."""
    base, patch = _base_and_patch(level)
    report = dataclasses.replace(report, edge_count=level.edge_count - len(numbers) + len(edges))
    is_shared = numbers < base.edge_count
    kept = np.delete(np.arange(len(patch.edges)), numbers[~is_shared] - base.edge_count)
    removed = np.sort(np.concatenate([patch.removed, numbers[is_shared]]))
    patch = PatchArrays(patch.edges[kept], patch.one_way[kept], patch.places[kept], removed)
    if len(edges) <= base.max_patched:
        whole = _add_to_patch(base, patch, edges, one_way)
        if len(whole.edges) + len(whole.removed) <= base.max_patched:
            return PatchedLevelIndex(base, whole, report)
    old_edges, old_one_way = _patched_edges(base, patch)
    edges = np.concatenate([old_edges, edges])
    one_way = np.concatenate([old_one_way, one_way])
    return LevelIndex(edges, one_way, report, base.table.dimensions)
