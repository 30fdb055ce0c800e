"""Edits a level. The result depends only on its geometry, and the cost only on the part that the edit meets."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import shapely

from sweptbox.definitions.levels import Report
from sweptbox.definitions.limits import Limits, MemoryClaim
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import LevelEdit
from sweptbox.definitions.values import MAX_MAGNITUDE
from sweptbox.errors import InvalidInput, LimitExceeded, SweptboxError
from sweptbox.kernels.edits import find_inside
from sweptbox.levels import polygons
from sweptbox.levels.box_edits import edited_boxes, erased_boxes
from sweptbox.levels.box_index import BoxedLevelIndex
from sweptbox.levels.boxes import Boxes, boxes_from_solids, corners_of
from sweptbox.levels.cutting import PointTest, Region, are_near, are_within, fill_or_erase, snap_distance
from sweptbox.levels.description import LevelDescription, Shape
from sweptbox.levels.edges import NO_EDGES, concatenate_edges, edges_facing, merge_edges, tolerance
from sweptbox.levels.index import LevelIndex, coordinates_near, edges_near, replace_edges
from sweptbox.levels.readers.legend import shapes_from_solids
from sweptbox.levels.splitting import bounds_of, lines_of
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.tables import Array

FEW_SHAPES = 64
MARGIN = 1e-4  # well over rounding, at any coordinate
LEAST_BYTES = 250  # that a world takes for each edge or box of its level
NO_LEVEL = Report(format="native", bounds=(0, 0, 0, 0), edge_count=0, solid_from="edits", warnings=())
Box = tuple[float, float, float, float]  # left, top, right, bottom


class WorkLimits(Limits):
    """Limits for work that counts the edges or boxes which it makes. Their memory is claimed as they are counted."""

    claim: MemoryClaim

    def check(self, limit: str, amount: float, what: str, error: type[SweptboxError] = LimitExceeded) -> None:
        super().check(limit, amount, what, error)
        if limit in ("max_edges", "max_boxes"):
            self.claim(int(amount) * LEAST_BYTES)


def _is_solid(level: LevelIndex, points: Array) -> Array:
    """Returns which of (n, 2) points are inside a level's solids."""
    dimensions = level.table.dimensions
    inside = np.empty(len(points), bool)
    whole = np.zeros((len(points), dimensions))
    whole[:, :2] = points
    find_inside[dimensions](level.table.records, whole, inside, np.empty(level.max_found + 2 * LANES, np.int32))
    return inside


def _edges_around(level: LevelIndex, boxes: Array) -> tuple[Array, Array, Array]:
    """Returns `edges_near` some boxes, with a margin that takes in all that `are_near` an outline within them."""
    return edges_near(level, boxes + 4 * snap_distance(boxes) * np.array([-1, -1, 1, 1]))


def _box_of(shape: Shape) -> Box:
    xs, ys = zip(*shape.points, strict=True)
    if max(map(abs, xs + ys)) > MAX_MAGNITUDE:
        raise InvalidInput(f"{shape.label} reaches beyond 1e9; move it nearer to the origin")
    return min(xs), min(ys), max(xs), max(ys)


def _widened(report: Report | None, boxes: Sequence[Box]) -> Report:
    """Returns a report whose bounds take in some boxes."""
    if not boxes:
        return report or NO_LEVEL
    if report:
        left, top, width, height = report.bounds
        boxes = [*boxes, (left, top, left + width, top + height)]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    bounds = min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops)
    return dataclasses.replace(report or NO_LEVEL, bounds=bounds)


def _regions(shapes: Sequence[Shape], limits: Limits) -> Iterator[Region]:
    """Yields the union of some shapes, as one or two regions.

    Of many shapes, the wide ones go apart from the tall ones. They may cross in far more places than the level will.
    """
    if len(shapes) == 1:
        yield Region.of_polygon(shapes[0].points)
        return
    built = polygons.from_shapes(shapes, LevelDescription("native"), limits)
    groups = [built]
    if len(built) > FEW_SHAPES:
        left, top, right, bottom = shapely.bounds(built).T
        is_tall = bottom - top > right - left
        groups = [built[~is_tall], built[is_tall]]
    for group in groups:
        if len(group):
            yield Region.of_parts(polygons.unite(group, limits))


class _FloorPlanEditor:
    """Edits the flat part of a level, one kind of shape at a time. `level` is the result so far."""

    def __init__(self, level: LevelIndex, report: Report, limits: Limits, work_limits: Limits) -> None:
        self.level = level
        self._report = report
        self._limits = limits
        self._work_limits = work_limits

    def apply(self, shapes: Sequence[Shape], field: str) -> None:
        """Erases or fills some solid shapes. `field` is "erase" or "fill"."""
        if not shapes:
            return
        for region in _regions(shapes, self._work_limits):
            if len(region.outline):  # far from the origin, a small one has none
                self._apply_region(region, field)

    def _apply_region(self, region: Region, field: str) -> None:
        fills = field == "fill"
        numbers, edges, one_way = _edges_around(self.level, region.boxes())
        is_affected = ~(one_way & fills)
        is_near = is_affected & are_near(edges, region.outline, self._limits, field)
        is_covered = is_affected & ~is_near
        if is_covered.any():
            is_covered[is_covered] = are_within(region, edges[is_covered], self._index)
        is_solid = partial(_is_solid, self.level)
        find_coordinates = partial(coordinates_near, self.level)
        solid, tops = fill_or_erase(
            edges[is_near],
            one_way[is_near],
            region,
            is_solid,
            find_coordinates,
            self._index,
            self._work_limits,
            field,
            fills=fills,
        )
        self._replace(numbers[is_near | is_covered], solid, tops, field)

    def _index(self, outline: Array) -> PointTest:
        """Indexes an outline, and returns the test of whether points are inside it."""
        return partial(_is_solid, LevelIndex(outline, np.zeros(len(outline), bool), None, self.level.table.dimensions))

    def add_tops(self, shapes: Sequence[Shape], up: Sequence[float]) -> None:
        """Fills some one-way shapes, of which only the tops count."""
        outlines = [Region.of_polygon(shape.points).outline for shape in shapes]
        tops = edges_facing(concatenate_edges(outlines), (up[0], up[1])) if shapes else NO_EDGES
        if len(tops):
            numbers, edges, one_way = _edges_around(self.level, bounds_of(tops))
            numbers = numbers[one_way]
            edges = edges[one_way]
            is_near = are_near(edges, tops, self._limits, "fill")
            self._replace(
                numbers[is_near], NO_EDGES, merge_edges(concatenate_edges([edges[is_near], tops]), cancel=False), "fill"
            )

    def finish(self) -> LevelIndex:
        """Returns the edited level. It has the new report even if no edge has changed."""
        if self.level.report != dataclasses.replace(self._report, edge_count=self.level.edge_count):
            self._replace(np.empty(0, np.int64), NO_EDGES, NO_EDGES, "fill")
        return self.level

    def _replace(self, numbers: Array, solid: Array, tops: Array, field: str) -> None:
        edges = concatenate_edges([solid, tops])
        what = f"{field} (in edges of the level)"
        self._limits.check("max_edges", self.level.edge_count - len(numbers) + len(edges), what)
        self._work_limits.check("max_edges", len(edges) - len(numbers), what)
        self.level = replace_edges(self.level, numbers, edges, np.arange(len(edges)) >= len(solid), self._report)


def _erased_rects(edit: LevelEdit) -> list[Shape]:
    rects = [(number, rect) for number, rect in enumerate(edit.erase) if len(rect) == 4]
    return [Shape(Shape.box(*rect).points, label=f"erase[{number}]") for number, rect in rects]


def _check_floor_plan_is_uncut(plan: LevelIndex, edit: LevelEdit, erased: Boxes) -> None:
    """Refuses to erase a box from a floor plan, which has no end along z."""
    numbers = np.flatnonzero([len(region) == 6 for region in edit.erase])
    low = erased["low"][numbers, :2]
    high = erased["high"][numbers, :2]
    inset = np.minimum(8 * tolerance(np.abs([low, high]).max(axis=(0, 2)))[:, None], (high - low) / 4)
    inner = np.hstack([low + inset, high - inset])
    lines = shapely.multilinestrings(lines_of(edges_near(plan, inner)[1]))
    shapely.prepare(lines)
    cuts = shapely.intersects(lines, shapely.box(*inner.T)) | _is_solid(plan, (low + high) / 2)
    if cuts.any():
        raise InvalidInput(
            f"erase[{numbers[cuts.argmax()]}] would cut the floor plan, which has no end along z; "
            "erase a rect, and fill boxes where it should stay"
        )


def edited_level(
    level: LevelIndex, edit: LevelEdit, settings: Settings, limits: Limits, claim: MemoryClaim
) -> tuple[LevelIndex, Array]:
    """Returns a level as an edit leaves it, and the low and high corners of the boxes in which it may have changed.

    `claim` is told, as the work goes on, the least memory that the result will add.
    """
    work_limits = WorkLimits(**vars(limits), claim=claim)
    erased_rects = _erased_rects(edit)
    filled_shapes = shapes_from_solids(edit.fill, "fill", limits)
    erased_spans = list(map(_box_of, erased_rects))
    filled_spans = list(map(_box_of, filled_shapes))
    filled = boxes_from_solids(edit.fill, "fill", settings.up, InvalidInput)
    erases_boxes = len(erased_rects) < len(edit.erase)
    has_boxes = isinstance(level, BoxedLevelIndex) or len(filled) or erases_boxes
    erased = erased_boxes(edit, settings.dimensions) if has_boxes else filled[:0]
    box_spans = [(x0, y0, x1, y1) for (x0, y0, _), (x1, y1, _) in corners_of(filled).tolist()] if len(filled) else []
    report = _widened(level.report, filled_spans + box_spans)

    editor = _FloorPlanEditor(level.plan if isinstance(level, BoxedLevelIndex) else level, report, limits, work_limits)
    editor.apply(erased_rects, "erase")
    if erases_boxes and editor.level.edge_count:
        _check_floor_plan_is_uncut(editor.level, edit, erased)
    editor.apply([shape for shape in filled_shapes if not shape.one_way], "fill")
    editor.add_tops([shape for shape in filled_shapes if shape.one_way], settings.up)

    corners = np.full((len(erased_spans + filled_spans), 2, settings.dimensions), np.inf) * ((-1,), (1,))
    corners[:, :, :2] = np.reshape(erased_spans + filled_spans, (-1, 2, 2)) + np.array([[-MARGIN], [MARGIN]])
    if not has_boxes:
        return editor.finish(), corners.reshape(-1, settings.dimensions)
    report = dataclasses.replace(report, edge_count=editor.level.edge_count)
    level, box_corners = edited_boxes(level, editor.level, report, erased, filled, settings.up, limits, work_limits)
    return level, np.concatenate([corners, box_corners]).reshape(-1, 3)
