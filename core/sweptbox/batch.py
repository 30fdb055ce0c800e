"""Many worlds stepped together, with arrays in and out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.arrays import numbers, read_only
from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.steps import Step
from sweptbox.definitions.values import Layers
from sweptbox.errors import InvalidInput, validating
from sweptbox.kernels.data import state
from sweptbox.kernels.data.events import HIT
from sweptbox.kernels.data.scratch import Event
from sweptbox.kernels.exchange import begin_steps
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.results import EVENT_TYPES, read_field, unpack_keys
from sweptbox.simulation.scene import Scene
from sweptbox.world import World

TYPES = np.array(EVENT_TYPES)
NOT_GIVEN = np.empty(0)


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
    point: Array = field(default_factory=lambda: np.empty((0, 0)))
    """(events, dimensions) Where a hit's two bodies touch; zero for any other event."""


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

    The bodies axis of an array follows `ids(index)`, and the players axis those of them that take inputs. Both are as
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
        slots = _padded([list(scene.slots.values()) for scene in scenes])
        players = _padded(
            [[slot for slot in it.slots.values() if takes_inputs(it.templates[slot].controller)] for it in scenes]
        )
        # For each source and slot, its place on the bodies axis. The last column is the level's.
        self._places = np.full((len(scenes), self._first.length("colliders") + 1), -1)
        rows, columns = np.nonzero(slots >= 0)
        self._places[rows, slots[rows, columns]] = columns
        self._source = np.array([places[id(world)] for world in worlds])  # which of `_sources` each world began as
        self._slots, self._players = slots[self._source], players[self._source]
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

    @property
    def positions(self) -> Array:
        """(worlds, bodies, dimensions) A read-only copy of the positions."""
        return read_field(self._table, self._slots, "position")

    @property
    def velocities(self) -> Array:
        """(worlds, bodies, dimensions) A read-only copy of the velocities."""
        return read_field(self._table, self._slots, "velocity")

    @property
    def on_ground(self) -> Array:
        """(worlds, bodies) Which bodies stand on something."""
        return read_field(self._table, self._slots, "on_ground")

    @property
    def alive(self) -> Array:
        """(worlds, bodies) False for a spent `once` body, and for padding."""
        return read_field(self._table, self._slots, "alive")

    @property
    def ticks(self) -> Array:
        """(worlds,) The tick that each world is at."""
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
        players, dimensions = self._players, self._table.dimensions
        buttons = [
            NOT_GIVEN if given is None else numbers(name, given, players.shape, bool).ravel()
            for name, given in (("jump", jump), ("boost", boost), ("cut_jump", cut_jump), ("drop", drop))
        ]
        moves = (
            NOT_GIVEN if move is None else numbers("move", move, (*players.shape, dimensions)).reshape(-1, dimensions)
        )
        untils = np.array([scene.layers.bits(step.until) for scene in self.simulation.scenes], np.int64)[self._source]
        begin_steps[dimensions](self._table.records, int(ticks), untils, players.ravel(), moves, *buttons)
        self.simulation.run_ticks()

        events = np.frombuffer(bytearray(self.simulation.take_events()), layout(Event, dimensions))
        (kinds, bodies, others), source = unpack_keys(events["key"]), self._source[events["world"]]
        normals, points = (np.where((kinds == HIT)[:, None], events[name], 0.0) for name in ("normal", "point"))
        bodies, others, stopped = (
            self._places[source, bodies],
            self._places[source, others],
            self._table.records["stopped"],
        )
        return BatchStep(events["world"], events["tick"], TYPES[kinds], bodies, others, normals, stopped.copy(), points)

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
        by_world = {name: vars(self)[name][rows] for name in ("_source", "_slots", "_players")}
        vars(batch).update(vars(self), simulation=simulation, **by_world)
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
