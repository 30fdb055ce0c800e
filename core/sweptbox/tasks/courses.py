"""Prepares levels once, so that a reset is a short copy and an observation a look-up."""

from typing import Any

import numpy as np

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.environments import PATCH_COLUMNS, PATCH_ROWS, EnvironmentOptions
from sweptbox.definitions.level_files import lay_over
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel
from sweptbox.kernels.data.state import Collider
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.layers import names_in
from sweptbox.simulation.templates import Template
from sweptbox.tasks.kernels import state
from sweptbox.tasks.kernels.senses import INSET, chart_level
from sweptbox.world import World

BORDER = np.array([PATCH_COLUMNS, PATCH_ROWS])
SHARED = (
    "dynamics",
    "stops",
    "ignored",
    "traits",
    "fixtures",
)  # ticks only read these, so an environment points at its course's


def _with_push_defaults(source: LevelSource) -> LevelSource:
    """Gives a character grid `b` for a ball, `x` for a button, and a player that fits its tiles."""
    if not source.source or source.source.lstrip().startswith(("{", "<")):
        return source
    tile = float(np.min(source.tile_size))
    ball = {"radius": 0.375 * tile, "layer": "ball", "movability": "lightweight"}
    button = {"size": (tile / 2, tile / 2), "layer": "button", "trigger": True, "mask": "ball"}
    player = {"size": (0.625 * tile, 0.625 * tile), "controller": {"speed": 6 * tile}}
    defaults = LevelSource.model_validate({"legend": {"b": {"body": ball}, "x": {"body": button}}, "player": player})
    return lay_over(defaults, source)


def _kind_of(body: Template, target_layer: str) -> int:
    layers = names_in(body.layer)
    for layer, kind in (("hazard", state.HAZARD), (target_layer, state.GOAL), ("coin", state.COIN)):
        if layer in layers:
            return kind
    if body.trigger:
        return state.EMPTY
    return state.LOOSE if body.movability != "immovable" else state.PARTIAL if body.one_way else state.SOLID


class Course:
    """One level: its world at tick 0, which is never stepped, and its record for the kernels."""

    def __init__(self, source: LevelSource, options: EnvironmentOptions, limits: Limits) -> None:
        pushes = options.task == "Push-v0"
        settings: dict[str, Any] = {"gravity": (0, 0)} if pushes else {}
        world = World(limits, **settings | options.settings.model_dump(exclude_unset=True))
        report = world.load_level(_with_push_defaults(source) if pushes else source)
        self.scene, self.start, self.warnings = world.simulation.scene, world.start, list(report.warnings)
        self.table = Table(state.Course, 2)
        self.table.records["start"] = self.scene.table.records
        self._cast_roles(pushes)
        self._frame(np.array(report.bounds), np.broadcast_to(options.cell_size or source.tile_size, 2), limits)
        chart_level[2](self.table.records, world.simulation.workspace().records, np.zeros(1, layout(Collider, 2)))
        self._chart_bodies(limits)
        self.nbytes = world.nbytes + self.table.nbytes + sum(array.nbytes for array in self.arrays.values())

    @property
    def arrays(self) -> dict[str, Array]:
        """What every step reads, by the path of its span in the record."""
        level = {f"start.level.{name}": array for name, array in self.scene.grid.table.arrays.items()}
        shared = {f"start.{name}": array for name, array in self.scene.table.arrays.items() if name.startswith(SHARED)}
        return self.table.arrays | level | shared

    @property
    def cells(self) -> Array:
        """(rows, columns) The kind of each cell, with the border."""
        return self.table.arrays["cells"].reshape(-1, self.table.records["columns"][0])

    def cells_of(self, collider: Any) -> tuple[slice, slice]:
        """The rows and columns that a body's bounding box is in."""
        record = self.table.records[0]
        centre = (collider["centre"] - record["origin"]) / record["cell_size"]
        extent = collider["extent"] / record["cell_size"] - INSET
        (left, top), (right, bottom) = np.floor(centre - extent), np.ceil(centre + extent)
        return slice(max(int(top), 0), max(int(bottom), 0)), slice(max(int(left), 0), max(int(right), 0))

    def _cast_roles(self, pushes: bool) -> None:
        bodies, record = dict(enumerate(self.scene.templates)), self.table.records
        player = next((slot for slot, body in bodies.items() if takes_inputs(body.controller)), None)
        if player is None:
            raise InvalidLevel(
                "it has no player; place one with P or a player marker, or give player.position "
                "(a string is a level's text: give a file as a Path)"
            )
        kinds = np.array([_kind_of(body, "button" if pushes else "goal") for body in bodies.values()], np.int8)
        kinds[player] = state.EMPTY
        targets = np.flatnonzero(kinds == state.GOAL)
        balls = [slot for slot, body in bodies.items() if pushes and "ball" in names_in(body.layer)]
        if pushes and not (balls and len(targets)):
            raise InvalidLevel('Push-v0 needs bodies on the layers "ball" and "button": b and x in a character grid')
        if not len(targets):
            self.warnings.append('The level has no goal: place one with G, or put a trigger on the layer "goal".')
        for name, values in (("kinds", kinds), ("targets", targets), ("balls", balls)):
            self.table.bind(name, np.array([values], self.table.item_type(name)))
        control = self.scene["controls"][player]
        record["player"], record["full_boosts"] = player, max(control["boosts"], 1)
        record["full_speed"] = max(control["speed"], control["jump_speed"] if not pushes else 0) or 1

    def _frame(self, bounds: Array, cell_size: Array, limits: Limits) -> None:
        """Lays out cells that line up with the level's top left, and cover its bodies and their paths too."""
        record, colliders = self.table.records, self.scene["colliders"].take(self.scene.order)
        corners = [bounds[:2], bounds[:2] + bounds[2:], *(path["centre"] for path in self.scene.paths.values())]
        points = np.vstack([*corners, *(colliders["centre"] + side * colliders["extent"] for side in (-1, 1))])
        low, high = points.min(axis=0), points.max(axis=0)
        before = np.ceil((bounds[:2] - low) / cell_size) + BORDER
        columns, rows = before + np.ceil((high - bounds[:2]) / cell_size) + BORDER
        limits.check("max_cells", columns * rows, "cells to observe (a larger cell_size makes fewer)")
        record["origin"], record["cell_size"] = bounds[:2] - before * cell_size, cell_size
        record["columns"], record["rows"] = columns, rows
        self.table.reserve("cells", int(columns * rows))
        # Under gravity, only a fall is beyond recall.
        gravity, margin = np.array(self.scene.settings.gravity), colliders["extent"][record["player"][0]]
        record["low"] = np.where((gravity < 0) | ~gravity.any(), low - margin, -np.inf)
        record["high"] = np.where((gravity > 0) | ~gravity.any(), high + margin, np.inf)

    def _chart_bodies(self, limits: Limits) -> None:
        colliders, kinds, cells = self.scene["colliders"].take(self.scene.order), self.table["kinds"][0], self.cells
        coins: list[tuple[int, int, int]] = []
        for slot in np.flatnonzero(kinds).tolist():
            if colliders[slot]["moves"] or not colliders[slot]["active"]:
                continue
            rows, columns = self.cells_of(colliders[slot])
            if colliders[slot]["once"]:
                limits.check("max_bodies", len(coins) + cells[rows, columns].size, "cells of `once` bodies")
                coins += [
                    (slot, x, y) for x in range(columns.start, columns.stop) for y in range(rows.start, rows.stop)
                ]
            else:
                cells[rows, columns] = kinds[slot]
        self.table.pack("coins", [sorted(coins, key=lambda coin: coin[1])])
        firsts = np.searchsorted(self.table["coins"]["column"], np.arange(cells.shape[1] + 1))
        self.table.bind("first_coins", firsts.astype(np.int32)[None])
