"""Indexes a level's boxes for the kernels.

An edit adds a small tree and marks the boxes that it replaces. Trees of like size are then built into one, so there are
few of them, each box is built into a new tree only a few times, and worlds share the large ones.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sweptbox.definitions.levels import Report
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import MAX_MAGNITUDE
from sweptbox.errors import InvalidSnapshot, LimitExceeded
from sweptbox.kernels.collision.box_tree import FIRST_BOX
from sweptbox.kernels.data.state import Level, LevelBox, TreeNode
from sweptbox.levels.boxes import BOX, NO_BOXES, Boxes, corners_of, sorted_boxes
from sweptbox.levels.index import LevelIndex
from sweptbox.levels.kernels.box_index import build_tree, find_boxes
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table, as_bytes

LEAF = 4  # boxes, at most
GROWTH = 4  # a tree holds over this many times the boxes of the next
LEAST_ROOM = 64
MEETINGS_PER_BOX = 4  # times `max_boxes`: how often the parts of one edit may meet a box
STORED = np.dtype(BOX.descr, align=True)  # a `LevelBox`, under the names of `BOX`
NONE_REMOVED = np.empty(0, np.int32)


class TreeArrays(NamedTuple):
    """The arrays that a kernel's tree of boxes points to. They never change."""

    boxes: Array
    nodes: Array
    removed: Array

    @classmethod
    def of(cls, boxes: Boxes) -> Self:
        """Builds a tree of some boxes."""
        order = np.arange(len(boxes))
        nodes = np.zeros(2 << ((len(boxes) - 1) // LEAF).bit_length(), layout(TreeNode, 3))
        build_tree[3](corners_of(boxes).reshape(-1, 3), order, nodes)
        stored = as_bytes(boxes)[order].view(BOX).astype(STORED)
        return cls(stored.view(layout(LevelBox, 3)), nodes, NONE_REMOVED)

    @property
    def box_count(self) -> int:
        return len(self.boxes) - len(self.removed)

    def take(self, places: Array) -> Boxes:
        """Returns the boxes at some places."""
        return as_bytes(self.boxes)[places].view(STORED).astype(BOX)

    def remaining(self) -> Boxes:
        """Returns the boxes that have not been removed."""
        return self.take(np.delete(np.arange(len(self.boxes)), self.removed))

    def without(self, places: Array) -> Self:
        """Returns the same tree with some more boxes removed, whose places are sorted."""
        return self._replace(removed=np.insert(self.removed, np.searchsorted(self.removed, places), places))


class BoxedLevelIndex(LevelIndex):
    """A level with boxes, and with the edges of a floor plan."""

    def __init__(
        self, plan: LevelIndex, trees: Sequence[TreeArrays], up: tuple[float, ...], reach: float, report: Report | None
    ) -> None:
        """`reach` is the boxes' largest coordinate, or more."""
        self.plan = plan
        self.trees = trees
        self.up = up
        self.reach = reach
        self.report = report
        self.edge_count = plan.edge_count
        self.box_count = sum([tree.box_count for tree in trees])
        # Rounded up, so that few edits need new working memory.
        step = max(LEAST_ROOM, 2 ** self.box_count.bit_length() // 8)
        self.max_found = plan.max_found + (self.box_count // step + 1) * step
        self.table = Table(Level, 3)
        as_bytes(self.table.records)[:] = as_bytes(plan.table.records)
        self.table.record.reach = max(self.table.record.reach, reach)
        self.table.reserve("trees", len(trees))
        self._firsts = np.cumsum([FIRST_BOX, *(len(tree.boxes) for tree in trees)])
        for record, tree, first in zip(self.table.items("trees"), trees, self._firsts.tolist(), strict=False):
            record.boxes, record.nodes, record.removed = ((array.ctypes.data, len(array)) for array in tree)
            record.up[:] = up
            record.first = first

    @property
    def _outline(self) -> tuple[Array, Array]:  # type: ignore[override]
        return self.plan.edges, self.plan.one_way

    @cached_property
    def boxes(self) -> Boxes:  # type: ignore[override]
        return sorted_boxes(np.concatenate([NO_BOXES, *map(TreeArrays.remaining, self.trees)]))

    @property
    def memory(self) -> dict[int, int]:
        arrays = {id(array): array.nbytes for tree in self.trees for array in tree}
        own = self.table.nbytes
        if "boxes" in vars(self):
            own += BOX.itemsize * self.box_count
        return self.plan.memory | arrays | {id(self): own}

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.plan.digest + self.boxes.tobytes()).digest() if self.trees else self.plan.digest

    def extract(self, corners: Array, limits: Limits) -> tuple[Boxes, list[Array], list[TreeArrays]]:
        """Takes out the boxes whose bounds meet any of some regions, which have (n, 2, 3) corners.

        Returns those boxes, the places among them of the ones that each region meets, and the trees without them.
        """
        met = np.empty(self.box_count, np.int32)
        found: list[Array] = []
        count = 0
        for pair in corners:
            found.append(met[: find_boxes[3](self.table.records, pair, met)].copy())
            count += len(found[-1])
            if count > MEETINGS_PER_BOX * limits.max_boxes:
                raise LimitExceeded(
                    f"erase and fill meet the level's boxes over {MEETINGS_PER_BOX} times as often as the limit "
                    f"max_boxes of {limits.max_boxes:,}; use fewer large ones in one edit, or raise the limit"
                )
        numbers = np.unique(np.concatenate([NONE_REMOVED, *found]))
        ends = np.searchsorted(numbers, self._firsts).tolist()
        boxes = [NO_BOXES]
        trees = list(self.trees)
        for place, tree in enumerate(self.trees):
            if ends[place] < ends[place + 1]:
                places = numbers[ends[place] : ends[place + 1]] - self._firsts[place]
                boxes.append(tree.take(places))
                trees[place] = tree.without(places)
        return np.concatenate(boxes), list(map(numbers.searchsorted, found)), trees


def add_to_trees(trees: Sequence[TreeArrays], boxes: Boxes) -> list[TreeArrays]:
    """Returns trees with some boxes added. One that is half empty, or small beside the new one, is built into it."""
    kept = []
    count = len(boxes)
    parts = [boxes]
    for tree in reversed(trees):
        if tree.box_count <= max(GROWTH * count, len(tree.removed)):
            count += tree.box_count
            parts.append(tree.remaining())
        else:
            kept.append(tree)
    if count:
        kept.append(TreeArrays.of(np.concatenate(parts)))
    return sorted(kept, key=lambda tree: -tree.box_count)


def reach_of(boxes: Boxes) -> float:
    """Returns the largest absolute coordinate of some boxes."""
    return float(np.abs(corners_of(boxes)).max(initial=0))


def with_boxes(plan: LevelIndex, boxes: Boxes, settings: Settings) -> LevelIndex:
    """Returns the level of a floor plan and some merged boxes, with the plan's report."""
    return (
        BoxedLevelIndex(plan, [TreeArrays.of(boxes)], settings.up, reach_of(boxes), plan.report) if len(boxes) else plan
    )


def read_boxes(data: bytes | memoryview, settings: Settings, limits: Limits) -> Boxes:
    """Reads the boxes of a snapshot, and checks them before a kernel can see them."""
    limits.check("max_boxes", len(data) // BOX.itemsize, "boxes in the snapshot")
    boxes = np.frombuffer(data, BOX, len(data) // BOX.itemsize)
    numbers = np.hstack([boxes["low"], boxes["high"], boxes["rotation"]])
    if not (
        boxes.nbytes == len(data)
        and (settings.dimensions == 3 or not data)
        and (np.abs(numbers) <= 2 * MAX_MAGNITUDE).all()
        and (boxes["one_way"].view(np.uint8) <= 1).all()
        and (boxes["low"] <= boxes["high"]).all()
        and (np.abs((boxes["rotation"] ** 2).sum(axis=1) - 1) < 1e-9).all()
    ):
        raise InvalidSnapshot("the snapshot holds impossible boxes; take a new one")
    return boxes
