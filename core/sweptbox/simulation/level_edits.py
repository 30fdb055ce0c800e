"""Edits a level. The result is a patch on the grid that it began as, which worlds go on sharing."""

import dataclasses
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby

import numpy as np
import shapely

from sweptbox.definitions.edits import LevelEdit
from sweptbox.definitions.levels import Report
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import LARGEST
from sweptbox.errors import InvalidInput, LimitExceeded
from sweptbox.kernels.data.state import Level
from sweptbox.kernels.edits import find_inside
from sweptbox.levels.boxes import Boxes, boxes_of, corners_of
from sweptbox.levels.cutting import outline_of, reshape
from sweptbox.levels.description import Shape
from sweptbox.levels.edges import facing, merge, stack, tolerance
from sweptbox.levels.ordering import Segment, in_order, sort_key
from sweptbox.levels.readers.legend import shapes_of
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.simulation.box_edits import edited_boxes, erased_boxes
from sweptbox.simulation.level_boxes import BoxedGrid
from sweptbox.simulation.level_grid import Grid, store_columns, store_edges

SHAPES_AT_ONCE = 16  # each is tested against the edges near any of them
PAIRS_PER_EDGE = 4  # times `max_edges`: the most tests of one edge against another in one go
MARGIN = 1e-4  # well over rounding, at any coordinate
NO_LEVEL = Report(format="native", bounds=(0, 0, 0, 0), edge_count=0, solid_from="edits", warnings=())
Box = tuple[float, float, float, float]  # left, top, right, bottom


def _arrays(segments: Sequence[Segment]) -> tuple[Array, Array]:
    rows = np.array(segments, float).reshape(-1, 5)
    return rows[:, :4], rows[:, 4] != 0


def _segments(edges: Array, one_way: bool) -> list[Segment]:
    return [(x0, y0, x1, y1, one_way) for x0, y0, x1, y1 in edges.tolist()]


def _outline(base: Grid, added: Sequence[Segment], removed: Sequence[int]) -> tuple[Array, Array]:
    parts = zip((base.edges, base.one_way), _arrays(added), strict=True)
    edges, one_way = (np.concatenate([np.delete(old, np.array(removed, int), axis=0), new]) for old, new in parts)
    return edges, one_way


class PatchedGrid(Grid):
    """A grid with some edges added and some removed."""

    def __init__(
        self, base: Grid, added: dict[Segment, int], removed: dict[Segment, int], report: Report | None
    ) -> None:
        """`added` gives how many of the base's edges come before each, and `removed` their numbers there."""
        self.base, self.added, self.removed, self.report = base, added, removed, report
        self.edge_count, self.most_found = base.edge_count + len(added) - len(removed), base.most_found
        self.table = table = Table(Level, base.table.dimensions)
        as_bytes(table.records)[:] = as_bytes(base.table.records)
        if added or removed:
            segments = sorted(added, key=sort_key)
            edges, one_way = _arrays([*segments, *removed])
            ranks = np.array([2 * added[segment] for segment in segments] + [0] * len(removed))
            store_edges(table, "patch.edges", edges, one_way, ranks)
            store_columns(table, "patch.listed", edges, np.arange(len(edges)), base.edge_count)
            table.bind("patch.removed", np.array([sorted(removed.values())], np.int32))
            table.record.patch.added, table.record.reach = len(added), max(table.record.reach, np.abs(edges).max())

    @cached_property
    def _outline(self) -> tuple[Array, Array]:  # type: ignore[override]
        return in_order(*_outline(self.base, list(self.added), list(self.removed.values())))

    @property
    def nbytes(self) -> int:
        return self.base.nbytes + self.table.nbytes + (self.base.edges.nbytes if "_outline" in vars(self) else 0)


def _parts(grid: Grid) -> tuple[Grid, dict[Segment, int], dict[Segment, int]]:
    return (grid.base, grid.added, grid.removed) if isinstance(grid, PatchedGrid) else (grid, {}, {})


def _meeting(edges: Array, boxes: Array) -> Array:
    """Which edges have bounds that meet any of the boxes."""
    low, high = np.minimum(edges[:, :2], edges[:, 2:])[:, None], np.maximum(edges[:, :2], edges[:, 2:])[:, None]
    return np.asarray(np.any(np.all((low <= boxes[:, 2:]) & (high >= boxes[:, :2]), axis=2), axis=1))


def _edges_near(grid: Grid, boxes: Sequence[Box]) -> dict[Segment, int | None]:
    """The edges whose bounds meet some boxes, each with its number in the base, or None if it is of the patch."""
    (base, added, removed), corners = _parts(grid), np.array(boxes)
    numbers = np.unique(np.concatenate(list(map(base.numbers_near, boxes))))
    numbers = numbers[_meeting(base.edges[numbers], corners)]
    rows = zip(base.edges[numbers].tolist(), base.one_way[numbers].tolist(), numbers.tolist(), strict=True)
    near: dict[Segment, int | None] = {(x0, y0, x1, y1, one_way): number for (x0, y0, x1, y1), one_way, number in rows}
    near = {segment: number for segment, number in near.items() if segment not in removed}
    if added:
        patched = list(added)
        near |= {patched[place]: None for place in np.flatnonzero(_meeting(_arrays(patched)[0], corners))}
    return near


def _is_solid(grid: Grid, points: Array) -> Array:
    dimensions, inside = grid.table.dimensions, np.empty(len(points), bool)
    whole = np.zeros((len(points), dimensions))
    whole[:, :2] = points
    find_inside[dimensions](grid.table.records, whole, inside, np.empty(grid.most_found + 2 * LANES, np.int32))
    return inside


def _exchange(grid: Grid, old: dict[Segment, int | None], new: set[Segment], report: Report) -> Grid:
    """Puts some edges in the place of others. A patch that grows too large gives way to a grid of its own."""
    base, added, removed = _parts(grid)
    added, removed = added.copy(), removed.copy()
    for segment in old.keys() - new:
        if (number := old[segment]) is None:
            del added[segment]
        else:
            removed[segment] = number
    fresh = [segment for segment in new - old.keys() if removed.pop(segment, None) is None]
    report = dataclasses.replace(report, edge_count=base.edge_count + len(added) + len(fresh) - len(removed))
    if len(added) + len(fresh) + len(removed) > base.most_patched:
        return Grid(*_outline(base, [*added, *fresh], list(removed.values())), report, base.table.dimensions)

    def key_of(number: int) -> tuple[float, ...]:
        x0, y0, x1, y1 = base.edges[number].tolist()
        return sort_key((x0, y0, x1, y1, bool(base.one_way[number])))

    added |= {segment: bisect_left(range(base.edge_count), sort_key(segment), key=key_of) for segment in fresh}
    return PatchedGrid(base, added, removed, report)


def _box_of(shape: Shape) -> Box:
    xs, ys = zip(*shape.points, strict=True)
    if max(map(abs, xs + ys)) > LARGEST:
        raise InvalidInput(f"{shape.label} reaches beyond 1e9; move it nearer to the origin")
    return min(xs), min(ys), max(xs), max(ys)


def _widened(report: Report | None, boxes: Sequence[Box]) -> Report:
    """A report whose bounds take in some boxes."""
    if report:
        left, top, width, height = report.bounds
        boxes = [*boxes, (left, top, left + width, top + height)]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    bounds = min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops)
    return dataclasses.replace(report or NO_LEVEL, bounds=bounds)


def _groups(edit: LevelEdit, limits: Limits) -> Iterator[tuple[bool, list[Shape]]]:
    """Shapes that can be dealt with together, each group with whether it fills."""
    rects = {number: rect for number, rect in enumerate(edit.erase) if len(rect) == 4}
    erased = [Shape(Shape.box(*rect).points, label=f"erase[{number}]") for number, rect in rects.items()]
    filled = sorted(shapes_of(edit.fill, "fill", limits), key=lambda shape: shape.one_way)
    for fills, shapes in (False, erased), (True, filled):
        for _, group in groupby(enumerate(shapes), lambda item: (item[0] // SHAPES_AT_ONCE, item[1].one_way)):
            yield fills, [shape for _, shape in group]


def _edited_plan(grid: Grid, edit: LevelEdit, settings: Settings, limits: Limits) -> tuple[Grid, Array]:
    corners: list[tuple[float, ...]] = []
    for fills, shapes in _groups(edit, limits):
        boxes = list(map(_box_of, shapes))
        wider = [(left - MARGIN, top - MARGIN, right + MARGIN, bottom + MARGIN) for left, top, right, bottom in boxes]
        corners += [corner for box in wider for corner in ((*box[:2], -np.inf), (*box[2:], np.inf))]
        near, outline = _edges_near(grid, wider), np.array([edge for it in shapes for edge in outline_of(it.points)])
        edges, one_way = _arrays(list(near))
        if (len(edges) + len(outline)) * len(outline) > PAIRS_PER_EDGE * max(limits.max_edges, 2**20):
            raise LimitExceeded(f"{shapes[0].label}: it has or meets too many edges for one edit; use simpler shapes")
        if shapes[0].one_way:
            tops = facing(outline, (settings.up[0], settings.up[1]))
            solid, tops = edges[~one_way], merge(stack([edges[one_way], tops]), cancel=False)
        else:
            solid, tops = reshape(edges, one_way, outline, partial(_is_solid, grid), fills=fills)
        report = _widened(grid.report, boxes) if fills else grid.report or NO_LEVEL
        grid = _exchange(grid, near, {*_segments(solid, False), *_segments(tops, True)}, report)
        limits.check("max_edges", grid.edge_count, f"{shapes[0].label} (in edges of the level)")
    return grid, np.array([corner[: settings.dimensions] for corner in corners]).reshape(-1, settings.dimensions)


def _check_plan_is_spared(plan: Grid, edit: LevelEdit, erased: Boxes, settings: Settings, limits: Limits) -> None:
    """Refuses to erase a box from a floor plan that the edit's rects leave there."""
    rects = tuple(region for region in edit.erase if len(region) == 4)
    plan = _edited_plan(plan, LevelEdit.model_construct(erase=rects), settings, limits)[0]
    for number, (low, high) in enumerate(corners_of(erased)[:, :, :2]):
        if len(edit.erase[number]) == 6:
            inset = np.minimum(8 * tolerance(np.abs([low, high]).max()), (high - low) / 4)
            inner = (*(low + inset).tolist(), *(high - inset).tolist())
            edges = _arrays(list(_edges_near(plan, [inner])))[0]
            crossed = shapely.intersects(shapely.linestrings(edges.reshape(-1, 2, 2)), shapely.box(*inner))
            if crossed.any() or _is_solid(plan, (low + high)[None] / 2)[0]:
                raise InvalidInput(
                    f"erase[{number}] would cut the floor plan, which has no end along z; "
                    "erase a rect, and fill boxes where it should stay"
                )


def edited_level(grid: Grid, edit: LevelEdit, settings: Settings, limits: Limits) -> tuple[Grid, Array]:
    """A level as an edit leaves it, and the low and high corners of the boxes within which it may have changed."""
    filled, erases_boxes = (
        boxes_of(edit.fill, "fill", settings.up, InvalidInput),
        any(len(it) == 6 for it in edit.erase),
    )
    if not (isinstance(grid, BoxedGrid) or len(filled) or erases_boxes):
        return _edited_plan(grid, edit, settings, limits)
    old_plan, erased = grid.plan if isinstance(grid, BoxedGrid) else grid, erased_boxes(edit, settings.dimensions)
    if erases_boxes and old_plan.edge_count:
        _check_plan_is_spared(old_plan, edit, erased, settings, limits)
    plan, flat_corners = _edited_plan(old_plan, edit, settings, limits)
    spans = [(x0, y0, x1, y1) for (x0, y0, _), (x1, y1, _) in corners_of(filled).tolist()]
    spans += map(_box_of, shapes_of(edit.fill, "fill", limits))
    report = _widened(grid.report, spans) if spans else grid.report or NO_LEVEL
    report = dataclasses.replace(report, edge_count=plan.edge_count)
    grid, corners = edited_boxes(grid, plan, report, erased, filled, settings.up, limits)
    return grid, np.concatenate([flat_corners, corners.reshape(-1, 3)])
