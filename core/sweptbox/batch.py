"""Many worlds stepped together, with arrays in and out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.arrays import numbers, read_only
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.sensors import BatchRays, Colour, GridRequest, PixelRequest, RayRequest
from sweptbox.definitions.steps import Step
from sweptbox.definitions.values import EVERY_LAYER, LEVEL_LAYER, Layers
from sweptbox.errors import InvalidInput, validating
from sweptbox.kernels.data.events import HIT
from sweptbox.kernels.data.scratch import Event
from sweptbox.kernels.exchange import begin_steps
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array
from sweptbox.simulation import sensing
from sweptbox.simulation.origins import Origin
from sweptbox.simulation.results import EVENT_TYPES, unpack_keys
from sweptbox.simulation.rows import Rows
from sweptbox.simulation.writes import NOT_GIVEN, OF_CONTROLLER, check_fields, for_rows
from sweptbox.storage.batches import SavedRows, load_rows, save_rows
from sweptbox.world import World

TYPES = np.array(EVENT_TYPES)
READABLE = ("position", "velocity", "active", "alive", "on_ground", "on_wall", "on_ceiling", "can_jump", "boosts")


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


def _origin_of(world: World) -> Origin:
    return Origin.of(world.simulation.scene.copy(), world.start, world.limits)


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
        listed = np.array([places[id(world)] for world in worlds])
        origins = list(map(_origin_of, distinct.values()))
        self.rows = Rows.start(origins, listed, np.arange(len(worlds)), listed.copy(), threads)

    @classmethod
    def from_rows(cls, rows: Rows) -> Self:
        batch = cls.__new__(cls)
        batch.rows = rows
        return batch

    def __len__(self) -> int:
        return len(self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (save_rows(self.rows).model_dump_json(), self.rows.origins.all[0].limits, self.threads)

    def __deepcopy__(self, memo: Any) -> Self:
        return self.take(np.arange(len(self)))

    @property
    def threads(self) -> int:
        return self.rows.threads

    @threads.setter
    def threads(self, threads: int) -> None:
        self.rows.use_threads(threads)

    def _read(self, field: str) -> Array:
        return read_only(self.rows.read(self.rows.origins.slots, field))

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
        return read_only(self.rows.worlds.records["tick"].copy())

    @property
    def sources(self) -> Array:
        """(worlds,) Each world's place in the list that the batch was made from."""
        return read_only(self.rows.source.copy())

    def _origin(self, index: int) -> Origin:
        if not -len(self) <= index < len(self):
            raise InvalidInput(f"index is {index}, and the batch has {len(self)} worlds")
        return self.rows.origins.all[int(self.rows.origin[index])]

    def _slots(self, name: str, ids: Sequence[str]) -> Array:
        return self.rows.each(self.rows.origins.slots_of(name, ids))

    def _chosen(self, name: str, mask: ArrayLike | None) -> Array:
        """The rows of a mask, or all."""
        if mask is None:
            return np.arange(len(self))
        is_plain = type(mask) is np.ndarray and mask.dtype == bool and mask.shape == (len(self),)
        return (np.asarray(mask) if is_plain else numbers(name, mask, (len(self),), bool)).nonzero()[0]

    def ids(self, index: int = 0) -> list[str]:
        """The bodies of one world, as they were when it began."""
        return list(self._origin(index).slots)

    def index(self, id: str) -> Array:
        """(worlds,) A body's place on the bodies axis, or -1 in a world that lacks it."""
        places: Array = self.rows.origins.places[self.rows.origin, self._slots("id", [id])[:, 0]]
        return places

    def get(self, ids: str | Sequence[str], field: str = "position") -> Array:
        """A field of one body as (worlds, ...), or of several as (worlds, ids, ...). Zeros where a world lacks one."""
        if field not in READABLE:
            raise InvalidInput(f"field: {field!r} is not known; give one of {', '.join(READABLE)}")
        values = self.rows.read(self.rows.origins.slots_of("ids", [ids] if isinstance(ids, str) else ids), field)
        return values[:, 0] if isinstance(ids, str) else values

    def set(self, id: str, /, where: ArrayLike | None = None, **fields: Any) -> None:
        """Does what `World.update` would, in the worlds of a (worlds,) mask that have that body and have not spent it.

        It sets `active`, `position`, `velocity`, `gravity_scale`, `speed`, `jump_speed` and `boosts`. A value is one
        for all, or has a row for every world.
        """
        if isinstance(fields.get("controller"), Mapping):
            fields |= fields.pop("controller")
        rows = self._chosen("where", where)
        slots = self.rows.origins.slots_of("id", [id])[self.rows.origin[rows], 0]
        values = check_fields(fields, rows, len(self), self.rows.dimensions)
        if needs := [name for name in fields if name in OF_CONTROLLER]:
            controlled = self.rows.origins.controlled[self.rows.origin[rows], slots]
            if ((controlled == 0) & (slots >= 0)).any():
                raise InvalidInput(f"{needs[0]}: the body {id!r} has no controller")
        self.rows.write(rows, slots, values)

    def world(self, index: int) -> World:
        """A copy of one world as it is now."""
        origin = self._origin(index)
        return World.from_scene(self.rows.scene_of(index), origin.start, origin.limits)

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
        rows = self.rows
        dimensions = self.rows.dimensions
        players = rows.each(rows.origins.players)
        untils = rows.each(rows.origins.bits((step.until,)))
        buttons = [
            NOT_GIVEN if given is None else numbers(name, given, players.shape, bool).ravel()
            for name, given in (("jump", jump), ("boost", boost), ("cut_jump", cut_jump), ("drop", drop))
        ]
        moves = (
            NOT_GIVEN if move is None else numbers("move", move, (*players.shape, dimensions)).reshape(-1, dimensions)
        )
        begin_steps[dimensions](rows.worlds.records, int(ticks), untils.ravel(), players.ravel(), moves, *buttons)
        rows.simulation.run_ticks()

        events = np.frombuffer(bytearray(rows.simulation.take_events()), layout(Event, dimensions))
        kinds, *slots = unpack_keys(events["key"])
        origin = rows.origin[events["world"]]
        normals, points = (np.where((kinds == HIT)[:, None], events[name], 0.0) for name in ("normal", "point"))
        bodies, others = rows.origins.places[origin, slots]
        stopped = rows.worlds.records["stopped"].copy()
        return BatchStep(events["world"], events["tick"], TYPES[kinds], bodies, others, normals, stopped, points)

    def touched(self, events: BatchStep, name: str, other: str | None = None) -> Array:
        """(worlds,) Where the last step had an event, but no `exit`, of one thing with another or with any.

        Each is a body's id or a layer, and either may be the one that reports.
        """
        origin = self.rows.origin[events.world]
        places = np.array([events.body, events.other])

        def is_named(name: str) -> Array:
            return np.where(places < 0, name == LEVEL_LAYER, self.rows.origins.named(name)[origin, places] == 1)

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
        """The nearest hit along (rays, dimensions) directions from each body's centre, leaving that body out."""
        with validating():
            request = RayRequest.model_validate({"length": length, "mask": mask, "triggers": triggers})
        fan = numbers("directions", directions, (None, self.rows.dimensions))
        return sensing.cast_rays(self.rows, self._slots("ids", ids), fan, request)

    def grid(
        self,
        ids: Sequence[str],
        shape: Sequence[int] = (9, 11),
        cell: float = 16,
        layers: Sequence[Layers | Sequence[str]] = (LEVEL_LAYER,),
    ) -> Array:
        """uint8 (worlds, ids, layers, rows, columns), centred on each body: 1 where any of a layer is in the cell."""
        with validating():
            request = GridRequest.model_validate({"shape": shape, "cell": cell, "layers": layers})
        return sensing.fill_grids(self.rows, self._slots("ids", ids), request)

    def pixels(
        self,
        ids: Sequence[str],
        shape: Sequence[int] = (64, 64),
        scale: float = 4,
        colours: Mapping[str, Colour] | None = None,
    ) -> Array:
        """uint8 (worlds, ids, rows, columns, 3), centred on each body, at `scale` units to a pixel."""
        with validating():
            request = PixelRequest.model_validate({"shape": shape, "scale": scale, "colours": colours or {}})
        return sensing.draw_pixels(self.rows, self._slots("ids", ids), request)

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
        batch = self.from_rows(self.rows.take(rows))
        vars(batch).update(vars(self) | vars(batch))  # a subclass may have more
        return batch

    def reset(self, mask: ArrayLike | None = None, source: ArrayLike | None = None) -> None:
        """Starts all worlds again, or those of a (worlds,) mask, each as its source.

        `source` chooses others among the worlds that the batch was made from: one for all, or one for every world.
        """
        rows = self._chosen("mask", mask)
        if source is not None:
            chosen = for_rows("source", source, rows, len(self), (), np.float64)
            count = len(self.rows.listed)
            if len(wrong := chosen[(chosen < 0) | (chosen >= count) | (chosen % 1 != 0)]):
                raise InvalidInput(f"source holds {wrong[0]:g}, and must be whole numbers from 0 to {count - 1}")
            self.rows.source[rows] = chosen
        self.rows.restart(rows)

    def replace_source(self, index: int, world: World) -> None:
        """Replaces one of the worlds that the batch was made from, for later resets. Its running copies go on."""
        if not (isinstance(index, Integral) and 0 <= index < len(self.rows.listed)):
            raise InvalidInput(f"index is {index!r}, and must be from 0 to {len(self.rows.listed) - 1}")
        if not isinstance(world, World) or world.settings.dimensions != self.rows.dimensions:
            raise InvalidInput(f"world: give a World with the batch's {self.rows.dimensions} dimensions")
        self.rows.replace(index, _origin_of(world))


def _load(saved: str, limits: Limits, threads: int) -> Batch:
    """Unpickles a batch. Pickles hold this name."""
    return Batch.from_rows(load_rows(SavedRows.model_validate_json(saved), limits, threads))


def _rebuild(sources: list[World], worlds: list[World], threads: int) -> Batch:
    """Unpickles a batch of the first release, from its worlds as they began and as they are."""
    rows = Batch(sources, threads).rows
    running = [
        rows.origins.all[place]._replace(scene=world.simulation.scene)
        for place, world in zip(rows.origin, worlds, strict=True)
    ]
    own = len(rows.origins.all) + np.arange(len(worlds))
    return Batch.from_rows(Rows.start(rows.origins.all + running, rows.listed, rows.source, own, threads))
