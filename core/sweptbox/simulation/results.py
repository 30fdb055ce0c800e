"""Turns arrays into the `State` of a reply."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from sweptbox.definitions.steps import BodyState, Event, State
from sweptbox.kernels.data.events import HIT, SLOT_BITS, SLOT_MASK
from sweptbox.kernels.data.state import LEVEL
from sweptbox.runtime.tables import Array
from sweptbox.simulation.encoding import positions_of
from sweptbox.simulation.scene import Scene

EVENT_TYPES: tuple[Literal["enter", "hit", "crush", "exit"], ...] = ("enter", "hit", "crush", "exit")


class BodyStates(Mapping[str, BodyState]):
    """A copy of the bodies' rows. Objects are made only for the bodies that are looked at."""

    def __init__(self, scene: Scene, select: Sequence[str] | None) -> None:
        self._ids = list(scene.slots) if select is None else [id for id in dict.fromkeys(select) if id in scene.slots]
        slots = scene.order if select is None else np.array([scene.slots[id] for id in self._ids], np.int64)
        self._centres = scene["colliders"]["centre"][slots]
        self._motions, self._dynamics = scene["motions"].take(slots), scene["dynamics"].take(slots)
        self._boosts = scene["controls"]["boosts"][slots]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self._ids)}

    def _columns(self, rows: slice) -> Iterator[tuple[Any, ...]]:
        motions, dynamics = self._motions[rows], self._dynamics[rows]
        return zip(
            (positions_of(self._centres[rows], dynamics) + 0.0).tolist(),  # adding zero clears the sign of -0.0
            (motions["velocity"] + 0.0).tolist(),
            motions["on_ground"].tolist(),
            motions["on_wall"].tolist(),
            motions["on_ceiling"].tolist(),
            dynamics["controlled"].tolist(),
            self._boosts[rows].tolist(),
            strict=True,
        )

    def __getitem__(self, id: str) -> BodyState:
        row = self._rows[id]
        position, velocity, ground, wall, ceiling, controlled, boosts = next(self._columns(slice(row, row + 1)))
        return BodyState(tuple(position), tuple(velocity), ground, wall, ceiling, boosts if controlled else None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def __repr__(self) -> str:
        return repr(dict(self))

    def plain(self) -> dict[str, dict[str, Any]]:
        """All of them as JSON data, quickly."""
        bodies = {}
        for id, (position, velocity, ground, wall, ceiling, controlled, boosts) in zip(
            self._ids, self._columns(slice(None)), strict=True
        ):
            body = {
                "position": position,
                "velocity": velocity,
                "on_ground": ground,
                "on_wall": wall,
                "on_ceiling": ceiling,
            }
            bodies[id] = body | {"boosts": boosts} if controlled else body
        return bodies


def unpack_keys(keys: Array) -> tuple[Array, Array, Array]:
    """The kinds, bodies and others of events or links."""
    return keys >> 2 * SLOT_BITS, keys >> SLOT_BITS & SLOT_MASK, (keys & SLOT_MASK) + LEVEL


def name_events(scene: Scene, events: Array) -> list[Event]:
    columns = (*unpack_keys(events["key"]), events["tick"], events["normal"] + 0.0)
    ids = scene.ids
    return [
        Event(
            EVENT_TYPES[kind],
            tick,
            ids[body],
            None if other == LEVEL else ids[other],
            tuple(normal) if kind == HIT else None,
        )
        for kind, body, other, tick, normal in zip(*(column.tolist() for column in columns), strict=True)
    ]


def time_of(scene: Scene) -> float:
    return scene.tick * scene.settings.dt - scene.shortfall


def state_of(
    scene: Scene,
    select: Sequence[str] | None,
    events: Sequence[Event] = (),
    stopped: Literal["until", "events"] | None = None,
) -> State:
    alpha = scene.carry / scene.settings.dt
    return State(scene.tick, time_of(scene), alpha, stopped, BodyStates(scene, select), list(events))
