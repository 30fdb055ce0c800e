"""Prepares levels once, so that a reset is a short copy and an observation a look-up."""

from typing import Any

import numpy as np

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.environments import PATCH_COLUMNS, PATCH_ROWS
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel
from sweptbox.kernels.data.state import Collider
from sweptbox.kernels.sensors.painting import INSET
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.layers import names_in
from sweptbox.simulation.level_grid import spread
from sweptbox.simulation.sensor_setup import ink_of
from sweptbox.simulation.templates import Template
from sweptbox.simulation.workspace import Workspace
from sweptbox.tasks.compiled import CompiledTask
from sweptbox.tasks.kernels import state
from sweptbox.tasks.kernels.charts import chart
from sweptbox.tasks.openings import Openings, point_at

BORDER = np.array([PATCH_COLUMNS, PATCH_ROWS])
SHARED = ("dynamics", "stops", "ignored", "traits", "fixtures")  # ticks only read these, so environments point at them
COPIED = ("colliders", "motions", "controls")  # at each reset


def _kind_of(body: Template | None, target_layer: str) -> int:
    if body is None:
        return state.EMPTY
    layers = names_in(body.layer)
    for layer, kind in (("hazard", state.HAZARD), (target_layer, state.GOAL), ("coin", state.COIN)):
        if layer in layers:
            return kind
    if body.trigger:
        return state.EMPTY
    return state.LOOSE if body.movability != "immovable" else state.PARTIAL if body.one_way else state.SOLID


def cells_under(course: Any, centres: Array, extents: Array) -> tuple[Array, Array]:
    """The first and the last column and row that each of some bounding boxes is in."""
    centres = (centres - course["origin"]) / course["cell_size"]
    extents = extents / course["cell_size"] - INSET
    return np.floor(centres - extents).astype(np.int64), np.ceil(centres + extents).astype(np.int64) - 1


class Courses:
    """The records of some levels for the kernels, and the memory that those point to."""

    def __init__(self, openings: Openings, task: CompiledTask, cell_size: float | None, limits: Limits) -> None:
        worlds = openings.worlds
        self._slots = openings.kinds.shape[1]
        self._table = Table(state.Course, 2, len(openings.kinds))
        self.records = self._table.records
        self._ragged = dict[str, Array]()
        self.records["start"] = worlds.records
        self._cast_roles(openings, task)
        self._frame(openings, np.broadcast_to(cell_size or openings.tile_size, 2), limits)
        self._list_coins(worlds["colliders"], limits)
        self.buried = np.zeros(len(self.records), bool)
        """Which levels have a mover that starts inside their solids."""
        scratch = Workspace(2, self._slots, openings.most_found)
        chart[2](self.records, scratch.records, np.zeros(1, layout(Collider, 2)), self.buried)
        self.controlled: Array = worlds["dynamics"]["controlled"][:, : self._slots]
        needed = [array for name, array in worlds.arrays.items() if name.startswith(SHARED + COPIED)]
        self.arrays, self._levels = [*needed, *self._ragged.values()], openings.kept  # a start's other spans go unread
        self.nbytes = 2 * self._table.nbytes + openings.level_bytes + sum(array.nbytes for array in self.arrays)

    def cells(self, row: int) -> Array:
        """(rows, columns) The kind of each cell of one level, with the border."""
        sizes = self.records["cells"]["length"]
        return self._ragged["cells"][sizes[:row].sum() :][: sizes[row]].reshape(-1, self.records["columns"][row])

    @property
    def kinds(self) -> Array:
        """(levels, slots) What each body is to the player."""
        kinds: Array = self._table["kinds"]
        return kinds

    def _lay(self, name: str, items: Array, counts: Array) -> None:
        self._ragged[name] = point_at(self.records[name], items.astype(self._table.item_type(name), copy=False), counts)

    def _cast_roles(self, openings: Openings, task: CompiledTask) -> None:
        def each(values: list[Any], kind: Any = bool) -> Array:
            return np.array(values, kind)[openings.kinds]

        bodies = openings.templates
        records = self.records
        rows = np.arange(len(self.records))
        players = each([body and takes_inputs(body.controller) for body in bodies])
        if not players.any(axis=1).all():
            raise InvalidLevel(
                "it has no player; place one with P or a player marker, or give player.position "
                "(a string is a level's text: give a file as a Path)"
            )
        records["player"], kinds = (
            players.argmax(axis=1),
            each([_kind_of(it, task.target_layer) for it in bodies], "i1"),
        )
        kinds[rows, records["player"]] = state.EMPTY
        self._table.bind("kinds", kinds)
        self._table.bind("inks", each([ink_of(body, {}) for body in bodies], np.uint8))
        balls = each([body and task.ball_layer in names_in(body.layer) for body in bodies])
        for name, chosen in ("targets", kinds == state.GOAL), ("balls", balls):
            self._lay(name, np.nonzero(chosen)[1], chosen.sum(axis=1))
        control = openings.worlds["controls"][rows, records["player"]]
        speeds = np.max([control[name] for name in task.speeds], axis=0)
        records["full_boosts"], records["full_speed"] = np.maximum(control["boosts"], 1), np.where(speeds, speeds, 1)

    def _frame(self, openings: Openings, cell_size: Array, limits: Limits) -> None:
        """Lays out cells that line up with a level's top left, and cover its bodies and their paths too."""
        records = self.records
        colliders = openings.worlds["colliders"]
        corner = openings.bounds[:, :2]
        centres, extents, alive = (colliders[name][:, : self._slots] for name in ("centre", "extent", "alive"))
        low = np.minimum(corner, (centres - extents).min(axis=1, where=alive[..., None], initial=np.inf))
        high = (centres + extents).max(axis=1, where=alive[..., None], initial=-np.inf)
        low = np.minimum(low, openings.waypoints.min(axis=0, initial=np.inf))
        high = np.maximum(np.maximum(high, corner + openings.bounds[:, 2:]), openings.waypoints.max(0, initial=-np.inf))
        before = np.ceil((corner - low) / cell_size) + BORDER
        columns, rows = (before + np.ceil((high - corner) / cell_size) + BORDER).T
        limits.check("max_cells", (columns * rows).sum(), "cells to observe (a larger cell_size makes fewer)")
        records["origin"] = corner - before * cell_size
        records["cell_size"] = cell_size
        records["columns"] = columns
        records["rows"] = rows
        sizes = records["columns"] * records["rows"]
        self._lay("cells", np.zeros(sizes.sum(), np.int8), sizes)
        # Under gravity, only a fall is beyond recall.
        start = records["start"]
        margin = extents[np.arange(len(records)), records["player"]]
        up = start["up"] * start["gravity"][:, None]
        floats = ~up.any(axis=1, keepdims=True)
        records["low"] = np.where((up > 0) | floats, low - margin, -np.inf)
        records["high"] = np.where((up < 0) | floats, high + margin, np.inf)

    def _list_coins(self, colliders: Any, limits: Limits) -> None:
        """Lists each cell of each body at rest that a tick can remove, by column."""
        once, active, moves = (colliders[name][:, : self._slots] for name in ("once", "active", "moves"))
        levels, slots = np.nonzero(once & active & ~moves & (self.kinds != state.EMPTY))
        frames = self.records[["origin", "cell_size"]][levels]
        first, last = cells_under(frames, colliders["centre"][levels, slots], colliders["extent"][levels, slots])
        limits.check(
            "max_bodies", np.bincount(levels, (last - first + 1).prod(axis=1), 1).max(), "cells of `once` bodies"
        )
        body, columns = spread(first[:, 0], last[:, 0])
        part, rows = spread(first[body, 1], last[body, 1])
        body = body[part]
        columns = columns[part]
        counts = self.records["columns"] + 1
        coins = np.empty(len(body), self._table.item_type("coins"))
        offsets = np.cumsum(counts) - counts
        coins["slot"] = slots[body]
        coins["column"] = columns
        coins["row"] = rows
        places = offsets[levels[body]] + columns
        self._lay("coins", coins[places.argsort(kind="stable")], np.bincount(levels[body], minlength=len(counts)))
        before = np.bincount(places + 1, minlength=counts.sum()).cumsum()
        self._lay("first_coins", before - np.repeat(before[offsets], counts), counts)
