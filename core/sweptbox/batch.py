"""Many worlds stepped together, with arrays in and out."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.arrays import as_numbers, check_mask, read_only
from sweptbox.definitions.batches import (
    BatchRays,
    BatchStep,
    Colour,
    GridRequest,
    PixelRequest,
    RayRequest,
    SightRequest,
    validated,
)
from sweptbox.definitions.limits import LOCAL_LIMITS, Limits
from sweptbox.definitions.values import EVERY_LAYER, LEVEL_LAYER, Layers
from sweptbox.errors import InvalidInput
from sweptbox.kernels.step_io import FLAG_FIELDS, NUMBER_FIELDS
from sweptbox.runtime.tables import Array
from sweptbox.simulation import batch_writes, sensors
from sweptbox.simulation.batch_simulation import BatchSimulation, Sharing
from sweptbox.simulation.properties import PROPERTY_FIELDS, field_of
from sweptbox.simulation.start_states import SingleStart, StartState, StartStates, WorldParts
from sweptbox.storage import migrations
from sweptbox.storage.batches import load_batch, save_batch
from sweptbox.world import World

READABLE = ("position", "velocity", *FLAG_FIELDS, *NUMBER_FIELDS, *PROPERTY_FIELDS)


def start_state_of(world: World) -> SingleStart:
    """Returns a copy of a world as it is now, for the worlds of a batch to start from."""
    return SingleStart(WorldParts(world.simulation.scene.copy(), world.start, world.limits))


class Batch:
    """Copies of worlds, which may differ in all but their dimensions.

    The first axis of every array is the worlds. A bodies axis lists a world's bodies in the order of `ids(index)`, and
    a players axis only those that take inputs. Both are as long as the largest world needs. `threads` changes the speed
    and nothing else.
    """

    def __init__(self, worlds: Sequence[World], threads: int = 1) -> None:
        worlds = list(worlds) if np.iterable(worlds) else []
        if not worlds or any(not isinstance(world, World) for world in worlds):
            raise InvalidInput("a batch needs a list of one or more worlds, such as [world] * 64")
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
        """Wraps a simulation in a batch, without copying it."""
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

    def _check_index(self, index: int) -> None:
        if not (isinstance(index, Integral) and -len(self) <= index < len(self)):
            raise InvalidInput(f"index is {index!r:.80}, and the batch has {len(self)} worlds")

    def ids(self, index: int = 0) -> list[str]:
        """Returns the ids of one world's bodies, as they were when it began."""
        self._check_index(index)
        start = self.simulation.starts[self.simulation.start_of_world[index]]
        return list(start.slots)

    def index(self, id: str) -> Array:
        """Returns (worlds,) places of a body on the bodies axis, with -1 for a world that lacks it."""
        starts = self.simulation.starts
        start_of_world = self.simulation.start_of_world
        slots = starts.slots_of("id", [id])[start_of_world, 0]
        places: Array = starts.places[start_of_world, slots]
        return places

    def get(self, ids: str | Sequence[str], field: str = "position") -> Array:
        """Returns a field of one body as (worlds, ...), or of several as (worlds, ids, ...); zeros if it is missing."""
        if field not in READABLE:
            raise InvalidInput(f"field: {field!r} is not known; give one of {', '.join(READABLE)}")
        simulation = self.simulation
        names = (ids,) if isinstance(ids, str) else ids
        slots = simulation.starts.slots_of("ids", names)
        if field in PROPERTY_FIELDS:
            properties = simulation.current_properties().read(simulation.starts, simulation.start_of_world, names)
            values = field_of(properties, field, simulation.dimensions)
        else:
            values = simulation.read(slots, field)
        return values[:, 0] if isinstance(ids, str) else values

    def set(self, id: str | Sequence[str], /, where: ArrayLike | None = None, **fields: Any) -> None:
        """Changes fields of one body or several, as `World.update` would. It skips a world where the body is gone.

        It sets `active`, `position`, `velocity`, `gravity_scale`, `size`, `radius`, `rotation`, `damping`,
        `movability`, `speed`, `jump_speed` and `boosts`. A value, and the mask `where`, is one for all, (worlds, ...)
        or (worlds, ids, ...). One for each id is (1, ids, ...).
        """
        batch_writes.write(self.simulation, id, where, fields, spawns=False)

    def spawn(self, id: str | Sequence[str], /, where: ArrayLike | None = None, **fields: Any) -> None:
        """Makes bodies as if they had just been added from their start state, active, and with the fields of `set`.

        It revives a spent `once` body. The body forgets what it overlapped and touched, with no `exit`.
        """
        batch_writes.write(self.simulation, id, where, fields, spawns=True)

    def world(self, index: int) -> World:
        """Returns a copy of one world as it is now."""
        self._check_index(index)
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
        """Advances every world by some ticks, and returns the events.

        `move` is (worlds, players, dimensions), and stays in force until another is given. The other inputs are
        (worlds, players) flags. A world stops early at an event with something on the layers `until`.
        """
        self.simulation.begin_step(ticks, move=move, jump=jump, boost=boost, cut_jump=cut_jump, drop=drop, until=until)
        self.simulation.run_ticks()
        return self.simulation.describe_step(self.simulation.take_events())

    def touched(self, events: BatchStep, name: str | Sequence[str], other: str | None = None) -> Array:
        """Returns (worlds,) flags of where one thing touched another, or anything, in the last step.

        Each thing is a body's id or a layer, and either may be the one that reports. An `exit` does not count.
        A list of ids in place of the first gives (worlds, ids).
        """
        starts = self.simulation.starts
        if not isinstance(other, str | None):
            raise InvalidInput(f"other: give one id or layer, not {other!r:.200}")
        partners = None if other is None else starts.named(other)
        if isinstance(name, str):
            return self.simulation.find_touches(events, starts.named(name), 1, partners)[:, 0]
        return self.simulation.find_touches(events, starts.listed("name", name), len(name), partners)

    def cast_rays(
        self,
        ids: Sequence[str],
        directions: ArrayLike,
        length: float,
        *,
        mask: Layers | Sequence[str] = EVERY_LAYER,
        triggers: bool = False,
        angle: ArrayLike | None = None,
    ) -> BatchRays:
        """Casts rays from each body's centre, and returns their nearest hits. None hits the body that casts it.

        `directions` is (rays, dimensions), or (worlds, ids, rays, dimensions). `angle` turns them by (worlds, ids)
        degrees: from +x toward +y in 2D, and about up by the right-hand rule in 3D.
        """
        request = validated(RayRequest, length=length, mask=mask, triggers=triggers)
        return sensors.cast_rays(self.simulation, ids, directions, angle, request)

    def sees(
        self,
        ids: Sequence[str],
        targets: Sequence[str],
        mask: Layers | Sequence[str] = EVERY_LAYER,
        *,
        triggers: bool = False,
    ) -> Array:
        """Returns (worlds, ids, targets) flags of where nothing else on `mask` lies between two bodies' centres."""
        request = validated(SightRequest, mask=mask, triggers=triggers)
        return sensors.find_lines_of_sight(self.simulation, ids, targets, request)

    def grid(
        self,
        ids: Sequence[str],
        shape: Sequence[int] = (9, 11),
        cell: float = 16,
        layers: Sequence[Layers | Sequence[str]] = (LEVEL_LAYER,),
        *,
        snap: bool = False,
    ) -> Array:
        """Returns an occupancy grid centred on each body, as uint8 (worlds, ids, layers, rows, columns).

        With `snap` the cells line up with multiples of `cell`, and the body's centre is in (rows // 2, columns // 2).
        """
        request = validated(GridRequest, shape=shape, cell=cell, layers=layers, snap=snap)
        return sensors.fill_grids(self.simulation, ids, request)

    def pixels(
        self,
        ids: Sequence[str],
        shape: Sequence[int] = (64, 64),
        scale: float = 4,
        colours: Mapping[str, Colour] | None = None,
    ) -> Array:
        """Returns a picture centred on each body, as uint8 (worlds, ids, rows, columns, 3). A pixel is `scale` wide."""
        request = validated(PixelRequest, shape=shape, scale=scale, colours=colours or {})
        return sensors.draw_pixels(self.simulation, ids, request)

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
        """Restarts all worlds, or those of a (worlds,) mask, each as a new copy of its source.

        A source is an index into the list that the batch was made from. `source` gives those worlds other ones: one for
        all, or one for every world.
        """
        if self.simulation.sharing is not Sharing.NOTHING:
            raise InvalidInput("a compiled task restarts its own worlds; reset its environments")
        where = None if mask is None else check_mask("mask", mask)
        selection = batch_writes.Selection(len(self), None, where, "mask")
        rows = selection.rows
        if source is not None:
            chosen = selection.values("source", as_numbers("source", source), batch_writes.ANY_NUMBER)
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
