"""Keeps an edited level as a patch on the index that it began as, which worlds go on sharing."""

import dataclasses
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sweptbox.definitions.levels import Report
from sweptbox.kernels.data.state import Level
from sweptbox.levels.edges import NO_EDGES
from sweptbox.levels.kernels.edge_index import TOO_MANY, find_edges, write_edges
from sweptbox.levels.kernels.edge_order import place_edges
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.simulation.level_grid import Grid, sort_order, sorted_edges


class PatchArrays(NamedTuple):
    """How a level differs from its base. The added edges are numbered after the base's."""

    edges: Array = NO_EDGES
    one_way: Array = np.empty(0, bool)
    places: Array = np.empty(0, np.int64)
    """For each added edge, how many of the base's edges come before it."""
    removed: Array = np.empty(0, np.int64)
    """Sorted numbers of the base's edges."""


def _patched_edges(base: Grid, patch: PatchArrays) -> tuple[Array, Array]:
    """Returns all edges of a patched level, and which of them are one-way."""
    edges = np.concatenate([np.delete(base.edges, patch.removed, axis=0), patch.edges])
    return edges, np.concatenate([np.delete(base.one_way, patch.removed), patch.one_way])


class PatchedLevelIndex(Grid):
    """A level that is another one with some edges added and some removed."""

    def __init__(self, base: Grid, patch: PatchArrays, report: Report | None) -> None:
        self.base = base
        self.patch = patch
        self.report = report
        self.edge_count = base.edge_count + len(patch.edges) - len(patch.removed)
        self.most_found = base.most_found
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
        table.bind("patch.listed.ends", edges.T.take(members, axis=1).reshape(1, -1))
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


def _base_and_patch(level: Grid) -> tuple[Grid, PatchArrays]:
    """Returns a level's base and its patch, which is empty if it has not been edited."""
    return (level.base, level.patch) if isinstance(level, PatchedLevelIndex) else (level, PatchArrays())


def edges_near(level: Grid, boxes: Array) -> tuple[Array, Array, Array]:
    """Returns the numbers, ends and one-way flags of the edges that pass through any of (n, 4) boxes.

    It may return other edges too. Which ones depends on how the level is stored, so no result may.
    """
    base, patch = _base_and_patch(level)
    corners = np.zeros((2 * len(boxes), level.table.dimensions))
    corners[:, :2] = boxes.reshape(-1, 2)
    met = np.empty(2 * level.most_found + LANES, np.int32)
    count = find_edges[level.table.dimensions](level.table.records, corners, met)
    if count == TOO_MANY:
        numbers = np.delete(np.arange(base.edge_count + len(patch.edges)), patch.removed)
    else:
        numbers = np.unique(met[:count])
    shared = numbers[numbers < base.edge_count]
    added = numbers[len(shared) :] - base.edge_count
    edges = np.concatenate([base.edges[shared], patch.edges[added]])
    return numbers, edges, np.concatenate([base.one_way[shared], patch.one_way[added]])


def _add_to_patch(base: Grid, patch: PatchArrays, edges: Array, one_way: Array) -> PatchArrays:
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


def replace_edges(level: Grid, numbers: Array, edges: Array, one_way: Array, report: Report) -> Grid:
    """Returns a level with new edges in place of those of some numbers. A patch that grows large is indexed anew."""
    base, patch = _base_and_patch(level)
    report = dataclasses.replace(report, edge_count=level.edge_count - len(numbers) + len(edges))
    is_shared = numbers < base.edge_count
    kept = np.delete(np.arange(len(patch.edges)), numbers[~is_shared] - base.edge_count)
    removed = np.sort(np.concatenate([patch.removed, numbers[is_shared]]))
    patch = PatchArrays(patch.edges[kept], patch.one_way[kept], patch.places[kept], removed)
    if len(edges) <= base.most_patched:
        whole = _add_to_patch(base, patch, edges, one_way)
        if len(whole.edges) + len(whole.removed) <= base.most_patched:
            return PatchedLevelIndex(base, whole, report)
    old_edges, old_one_way = _patched_edges(base, patch)
    edges = np.concatenate([old_edges, edges])
    one_way = np.concatenate([old_one_way, one_way])
    return Grid(edges, one_way, report, base.table.dimensions)
