"""Many worlds stepped together, with arrays in and out."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.arrays import check_array, read_only
from sweptbox.definitions.batches import BatchRays, BatchStep, Colour, GridRequest, PixelRequest, RayRequest
from sweptbox.definitions.limits import LOCAL_LIMITS, Limits
from sweptbox.definitions.values import EVERY_LAYER, LEVEL_LAYER, Layers
from sweptbox.errors import InvalidInput, validating
from sweptbox.runtime.tables import Array
from sweptbox.simulation import sensors
from sweptbox.simulation.batch_simulation import BatchSimulation, Sharing
from sweptbox.simulation.bodies import CONTROLLER_FIELDS, check_writes, values_for_rows
from sweptbox.simulation.start_states import SingleStart, StartState, StartStates, WorldParts
from sweptbox.storage import migrations
from sweptbox.storage.batches import load_batch, save_batch
from sweptbox.world import World

READABLE = ("position", "velocity", "active", "alive", "on_ground", "on_wall", "on_ceiling", "can_jump", "boosts")


def start_state_of(world: World) -> SingleStart:
    """Returns a copy of a world as it is now, for the worlds of a batch to start from."""
    return SingleStart(WorldParts(world.simulation.scene.copy(), world.start, world.limits))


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
        starts = StartStates(StartState(start_state_of(world)) for world in distinct.values())
        start_of_source = np.array([places[id(world)] for world in worlds])
        sources = np.arange(len(worlds))
        self.simulation = BatchSimulation(starts, start_of_source, sources, start_of_source.copy(), threads)

    @classmethod
    def from_simulation(cls, simulation: BatchSimulation) -> Self:
        """Returns a batch that takes over some running worlds."""
        batch = cls.__new__(cls)
        batch.simulation = simulation
        return batch

    def __len__(self) -> int:
        return len(self.simulation)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (save_batch(self.simulation), self.simulation.starts[0].parts.limits, self.threads)

    def __deepcopy__(self, memo: Any) -> Self:
        return self.take(np.arange(len(self)))

    @property
    def threads(self) -> int:
        return self.simulation.threads

    @threads.setter
    def threads(self, threads: int) -> None:
        self.simulation.use_threads(threads)

    def _read(self, field: str) -> Array:
        return read_only(self.simulation.read(self.simulation.starts.slots, field))

    @property
    def positions(self) -> Array:
        """(worlds, bodies, dimensions) A read-only copy of the positions."""
        return self._read("position")

    @property
    def velocities(self) -> Array:
        """(worlds, bodies, dimensions) A read-only copy of the velocities."""
        return self._read("velocity")

    @property
    def on_ground(self) -> Array:
        """(worlds, bodies) Which bodies stand on something."""
        return self._read("on_ground")

    @property
    def alive(self) -> Array:
        """(worlds, bodies) False for a spent `once` body, and for padding."""
        return self._read("alive")

    @property
    def ticks(self) -> Array:
        """(worlds,) The tick that each world is at."""
        return read_only(self.simulation.worlds.records["tick"].copy())

    @property
    def sources(self) -> Array:
        """(worlds,) Each world's place in the list that the batch was made from."""
        return read_only(self.simulation.source_of_world.copy())

    def _start_of(self, index: int) -> StartState:
        if not -len(self) <= index < len(self):
            raise InvalidInput(f"index is {index}, and the batch has {len(self)} worlds")
        return self.simulation.starts[self.simulation.start_of_world[index]]

    def _slots(self, name: str, ids: Sequence[str]) -> Array:
        return self.simulation.for_each_world(self.simulation.starts.slots_of(name, ids))

    def _rows_of(self, name: str, mask: ArrayLike | None) -> Array:
        """Returns the rows that a mask chooses, or all rows."""
        if mask is None:
            return np.arange(len(self))
        if type(mask) is np.ndarray and mask.dtype == bool and mask.shape == (len(self),):  # spares the checks
            return mask.nonzero()[0]
        return check_array(name, mask, (len(self),), bool).nonzero()[0]

    def ids(self, index: int = 0) -> list[str]:
        """Returns the ids of one world's bodies, as they were when it began."""
        return list(self._start_of(index).slots)

    def index(self, id: str) -> Array:
        """Returns (worlds,) places of a body on the bodies axis, with -1 for a world that lacks it."""
        places: Array = self.simulation.starts.places[self.simulation.start_of_world, self._slots("id", [id])[:, 0]]
        return places

    def get(self, ids: str | Sequence[str], field: str = "position") -> Array:
        """Returns a field of one body as (worlds, ...), or of several as (worlds, ids, ...); zeros if it is missing."""
        if field not in READABLE:
            raise InvalidInput(f"field: {field!r} is not known; give one of {', '.join(READABLE)}")
        slots = self.simulation.starts.slots_of("ids", [ids] if isinstance(ids, str) else ids)
        values = self.simulation.read(slots, field)
        return values[:, 0] if isinstance(ids, str) else values

    def set(self, id: str, /, where: ArrayLike | None = None, **fields: Any) -> None:
        """Does what `World.update` would, in the worlds of a (worlds,) mask that have that body and have not spent it.

        It sets `active`, `position`, `velocity`, `gravity_scale`, `speed`, `jump_speed` and `boosts`. A value is one
        for all, or has a row for every world.
        """
        if isinstance(fields.get("controller"), Mapping):
            fields |= fields.pop("controller")
        simulation = self.simulation
        library = simulation.starts
        rows = self._rows_of("where", where)
        starts = simulation.start_of_world[rows]
        slots = library.slots_of("id", [id])[starts, 0]
        values = check_writes(fields, rows, len(self), simulation.dimensions)

        controller_fields = [name for name in fields if name in CONTROLLER_FIELDS]
        if controller_fields and (library.controlled[starts, slots] == 0)[slots >= 0].any():
            raise InvalidInput(f"{controller_fields[0]}: the body {id!r} has no controller")
        if simulation.sharing is not Sharing.NOTHING and (library.immovable[starts, slots] == 1)[slots >= 0].any():
            raise InvalidInput(
                f"the body {id!r} is immovable, and a compiled task fixes those with its level; use set_levels"
            )
        simulation.write(rows, slots, values)

    def world(self, index: int) -> World:
        """Returns a copy of one world as it is now."""
        self._start_of(index)  # refuses a wrong index
        return World.from_scene(*self.simulation.copy_world(index))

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
        self.simulation.begin_step(ticks, move=move, jump=jump, boost=boost, cut_jump=cut_jump, drop=drop, until=until)
        self.simulation.run_ticks()
        return self.simulation.describe_step(self.simulation.take_events())

    def touched(self, events: BatchStep, name: str, other: str | None = None) -> Array:
        """Returns (worlds,) flags of where one thing touched another, or anything, in the last step.

        Each thing is a body's id or a layer, and either may be the one that reports. An `exit` does not count.
        """
        starts = self.simulation.start_of_world[events.world]
        places = np.array([events.body, events.other])

        def is_named(name: str) -> Array:
            return np.where(places < 0, name == LEVEL_LAYER, self.simulation.starts.named(name)[starts, places] == 1)

        found = is_named(name) if other is None else is_named(name) & is_named(other)[::-1]
        worlds = np.zeros(len(self), bool)
        worlds[events.world[found.any(axis=0) & (events.type != "exit")]] = True
        return worlds

    def cast_rays(
        self,
        ids: Sequence[str],
        directions: ArrayLike,
        length: float,
        *,
        mask: Layers | Sequence[str] = EVERY_LAYER,
        triggers: bool = False,
    ) -> BatchRays:
        """Casts rays in (rays, dimensions) directions from each body's centre, and returns their nearest hits.

        A ray never hits the body that casts it.
        """
        with validating():
            request = RayRequest.model_validate({"length": length, "mask": mask, "triggers": triggers})
        fan = check_array("directions", directions, (None, self.simulation.dimensions))
        return sensors.cast_rays(self.simulation, self._slots("ids", ids), fan, request)

    def grid(
        self,
        ids: Sequence[str],
        shape: Sequence[int] = (9, 11),
        cell: float = 16,
        layers: Sequence[Layers | Sequence[str]] = (LEVEL_LAYER,),
    ) -> Array:
        """Returns an occupancy grid centred on each body, as uint8 (worlds, ids, layers, rows, columns)."""
        with validating():
            request = GridRequest.model_validate({"shape": shape, "cell": cell, "layers": layers})
        return sensors.fill_grids(self.simulation, self._slots("ids", ids), request)

    def pixels(
        self,
        ids: Sequence[str],
        shape: Sequence[int] = (64, 64),
        scale: float = 4,
        colours: Mapping[str, Colour] | None = None,
    ) -> Array:
        """Returns a picture centred on each body, as uint8 (worlds, ids, rows, columns, 3). A pixel is `scale` wide."""
        with validating():
            request = PixelRequest.model_validate({"shape": shape, "scale": scale, "colours": colours or {}})
        return sensors.draw_pixels(self.simulation, self._slots("ids", ids), request)

    def take(self, indices: ArrayLike) -> Self:
        """Returns a new batch of copies of these worlds. An index may repeat, to branch."""
        rows = np.asarray(indices)
        is_list = rows.ndim == 1 and rows.dtype.kind in "iu" and rows.size > 0
        if not (is_list and 0 <= rows.min() <= rows.max() < len(self)):
            raise InvalidInput(f"indices must be a list of one or more whole numbers from 0 to {len(self) - 1}")
        batch = self.from_simulation(self.simulation.take(rows))
        batch.__dict__ = vars(self) | vars(batch)  # a subclass may have more attributes
        return batch

    def reset(self, mask: ArrayLike | None = None, source: ArrayLike | None = None) -> None:
        """Starts all worlds again, or those of a (worlds,) mask, each as its source.

        `source` chooses others among the worlds that the batch was made from: one for all, or one for every world.
        """
        if self.simulation.sharing is not Sharing.NOTHING:
            raise InvalidInput("a compiled task restarts its own worlds; reset its environments")
        rows = self._rows_of("mask", mask)
        if source is not None:
            chosen = values_for_rows("source", source, rows, len(self), (), np.float64)
            count = len(self.simulation.start_of_source)
            wrong = chosen[(chosen < 0) | (chosen >= count) | (chosen % 1 != 0)]
            if len(wrong):
                raise InvalidInput(f"source holds {wrong[0]:g}, and must be whole numbers from 0 to {count - 1}")
            self.simulation.source_of_world[rows] = chosen
        self.simulation.restart(rows)

    def replace_source(self, index: int, world: World) -> None:
        """Replaces one of the worlds that the batch was made from, for later resets. Its running copies go on."""
        if not (isinstance(index, Integral) and 0 <= index < len(self.simulation.start_of_source)):
            raise InvalidInput(f"index is {index!r}, and must be from 0 to {len(self.simulation.start_of_source) - 1}")
        if not isinstance(world, World) or world.settings.dimensions != self.simulation.dimensions:
            raise InvalidInput(f"world: give a World with the batch's {self.simulation.dimensions} dimensions")
        if self.simulation.sharing is not Sharing.NOTHING:
            raise InvalidInput("a compiled task prepares its own levels; change them with set_levels")
        self.simulation.replace_source(index, StartState(start_state_of(world)))


# Pickles name the three functions below.


def _unpickle(data: bytes, limits: Limits, threads: int) -> Batch:
    return Batch.from_simulation(load_batch(migrations.unwrap_batch(data, LOCAL_LIMITS), limits, threads))


def _load(content: str, limits: Limits, threads: int) -> Batch:
    return Batch.from_simulation(load_batch(migrations.upgrade_pickled_batch(content), limits, threads))


def _rebuild(sources: list[World], worlds: list[World], threads: int) -> Batch:
    starts = [start_state_of(world) for world in sources]
    running = [start_state_of(world) for world in worlds]
    return Batch.from_simulation(migrations.upgrade_pickled_worlds(starts, running, threads))
