"""Many worlds stepped together, with arrays in and out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.arrays import numbers, read_only
from sweptbox.definitions.steps import Step
from sweptbox.definitions.values import Layers
from sweptbox.errors import InvalidInput, validating
from sweptbox.kernels.data import state
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.encoding import positions_of
from sweptbox.simulation.results import EVENT_TYPES, unpack_keys
from sweptbox.simulation.scene import Scene
from sweptbox.world import World


@dataclass(frozen=True)
class BatchStep:
    """The events of a step, by world and then in order. `body` and `other` index the bodies axis; the level is -1."""

    world: Array
    tick: Array
    type: Array
    """"enter", "exit", "hit" or "crush"."""
    body: Array
    other: Array
    normal: Array
    """(events, dimensions) Zero except for a hit."""
    stopped: Array
    """(worlds,) Which worlds `until` stopped early."""


def _stack(scenes: Sequence[Scene]) -> Table:
    """Makes one table with a row for each scene. Whoever keeps it must keep the scenes' grids too."""
    table = Table(state.World, scenes[0].settings.dimensions, len(scenes))
    for name in scenes[0].table.arrays:
        table.reserve(name, max(scene.table.length(name) for scene in scenes))
    for row, scene in enumerate(scenes):
        table.put([row], scene.table, [0])
    table.records["stale"] = True  # an index is laid out for the room that it has
    return table


def _padded(rows: Sequence[Sequence[int]]) -> Array:
    """Stacks rows of different lengths, padding them with -1."""
    array = np.full((len(rows), max(map(len, rows))), -1)
    for row, values in zip(array, rows, strict=True):
        row[: len(values)] = values
    return array


class Batch:
    """Copies of worlds, which may differ in all but their dimensions.

    The bodies axis of an array follows `ids(index)`, and the players axis the controlled ones among them. Both are as
    long as the largest world needs. `threads` changes the speed and nothing else.
    """

    def __init__(self, worlds: Sequence[World], threads: int = 1) -> None:
        if not worlds or any(not isinstance(world, World) for world in worlds):
            raise InvalidInput("a batch needs a list of one or more worlds")
        if len({world.settings.dimensions for world in worlds}) > 1:
            raise InvalidInput("the worlds of a batch must have the same dimensions")
        distinct = {id(world): world for world in worlds}
        places = {key: place for place, key in enumerate(distinct)}
        self.threads, self._sources = threads, [world.clone() for world in distinct.values()]
        scenes = [world.simulation.scene for world in self._sources]
        self._first = _stack(scenes)
        self._slots = _padded([list(scene.slots.values()) for scene in scenes])
        self._players = _padded(
            [[slot for slot in scene.slots.values() if scene.definitions[slot].controller] for scene in scenes]
        )
        self._source = np.array([places[id(world)] for world in worlds])  # which of `_sources` each world began as
        self.simulation = Simulation(scenes, self._first.take(self._source), threads)

    @property
    def _table(self) -> Table:
        return self.simulation.worlds

    def __len__(self) -> int:
        return len(self._source)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (
            [self._sources[source] for source in self._source],
            list(map(self.world, range(len(self)))),
            self.threads,
        )

    def __deepcopy__(self, memo: Any) -> Self:
        return self.take(np.arange(len(self)))

    def _read(self, component: str, field: str) -> Array:
        slots = self._slots[self._source]
        values = self._table[component][field][np.arange(len(self))[:, None], slots]
        values[slots < 0] = 0
        return read_only(values)

    @property
    def positions(self) -> Array:
        """(worlds, bodies, dimensions)"""
        placement = {field: self._read("dynamics", field) for field in ("placed", "offset")}
        return read_only(positions_of(self._read("colliders", "centre"), placement))

    @property
    def velocities(self) -> Array:
        """(worlds, bodies, dimensions)"""
        return self._read("motions", "velocity")

    @property
    def on_ground(self) -> Array:
        """(worlds, bodies)"""
        return self._read("motions", "on_ground")

    @property
    def alive(self) -> Array:
        """(worlds, bodies) False for a spent `once` body, and for padding."""
        return self._read("colliders", "alive")

    @property
    def ticks(self) -> Array:
        """(worlds,)"""
        return read_only(self._table.records["tick"].copy())

    def _source_of(self, index: int) -> World:
        if not -len(self) <= index < len(self):
            raise InvalidInput(f"index is {index}, and the batch has {len(self)} worlds")
        return self._sources[int(self._source[index])]

    def ids(self, index: int = 0) -> list[str]:
        """The bodies of one world, as they were when the batch was made."""
        return self._source_of(index).ids

    def world(self, index: int) -> World:
        """A copy of one world as it is now."""
        source = self._source_of(index)
        return World.from_scene(self.simulation.scene_of(index, source.simulation.scene), source.start, source.limits)

    def step(
        self,
        ticks: int = 1,
        *,
        move: ArrayLike | None = None,
        jump: ArrayLike | None = None,
        boost: ArrayLike | None = None,
        cut_jump: ArrayLike | None = None,
        drop: ArrayLike | None = None,
        until: Layers | Sequence[str] = (),
    ) -> BatchStep:
        """Runs every world. `move`, which holds, is (worlds, players, dimensions); a button is (worlds, players)."""
        with validating():
            step = Step.model_validate({"ticks": ticks, "until": until})
        buttons = {"jump": jump, "boost": boost, "cut_jump": cut_jump, "drop": drop}
        self._press(move, {name: given for name, given in buttons.items() if given is not None})
        records = self._table.records
        records["until"] = np.array([scene.layers.bits(step.until) for scene in self.simulation.scenes])[self._source]
        records["ticks_left"], records["stopped"] = ticks, False
        self.simulation.run_ticks()

        events = self.simulation.take_events()
        kinds, bodies, others = unpack_keys(events["key"])
        places = np.full(
            (len(self._slots), self._table["colliders"].shape[1] + 1), -1
        )  # by slot; the last is the level's
        rows, columns = np.nonzero(self._slots >= 0)
        places[rows, self._slots[rows, columns]] = columns
        source, types = self._source[events["world"]], np.array(EVENT_TYPES)[kinds]
        normals = np.where((types == "hit")[:, None], events["normal"], 0.0)
        bodies, others = places[source, bodies], places[source, others]
        return BatchStep(events["world"], events["tick"], types, bodies, others, normals, records["stopped"].copy())

    def _press(self, move: ArrayLike | None, buttons: dict[str, ArrayLike]) -> None:
        players = self._players[self._source]
        pressed = {name: numbers(name, given, players.shape, bool) for name, given in buttons.items()}
        moves = None if move is None else numbers("move", move, (*players.shape, self._table.dimensions))
        real, controls = players >= 0, self._table["controls"]
        where = np.nonzero(real)[0], players[real]
        if moves is not None:
            controls["move"][where], controls["steering"][where] = moves[real], True
        for name, values in pressed.items():
            controls[name][where] |= values[real] & self._table["colliders"]["active"][where]

    def take(self, indices: ArrayLike) -> Self:
        """A new batch of copies of these worlds. An index may repeat, to branch."""
        rows = np.asarray(indices)
        if (
            rows.ndim != 1
            or rows.dtype.kind not in "iu"
            or not rows.size
            or not 0 <= rows.min() <= rows.max() < len(self)
        ):
            raise InvalidInput(f"indices must be a list of one or more whole numbers from 0 to {len(self) - 1}")
        batch = type(self).__new__(type(self))
        simulation = Simulation(self.simulation.scenes, self._table.take(rows), self.threads)
        vars(batch).update(vars(self), simulation=simulation, _source=self._source[rows])
        return batch

    def reset(self, mask: ArrayLike | None = None) -> None:
        """Puts all worlds, or those of a (worlds,) mask, back as they were when the batch was made."""
        rows = np.arange(len(self)) if mask is None else np.flatnonzero(numbers("mask", mask, (len(self),), bool))
        self._table.put(rows, self._first, self._source[rows])


def _rebuild(sources: list[World], worlds: list[World], threads: int) -> Batch:
    """Unpickles a batch from its worlds as they began and as they are. Pickles hold this name."""
    batch = Batch(sources, threads)
    for row, (source, world) in enumerate(zip(sources, worlds, strict=True)):
        batch.simulation.put_scene(row, source.simulation.scene, world.simulation.scene)
    return batch
