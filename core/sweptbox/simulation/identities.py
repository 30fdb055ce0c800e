"""Finds ids and slots for new bodies."""

import heapq
from collections.abc import Container, Sequence

from sweptbox.errors import Conflict
from sweptbox.kernels.data.events import SLOT_BITS, SLOT_MASK
from sweptbox.kernels.data.state import LEVEL
from sweptbox.runtime.tables import Array


class Roll:
    """A map from ids to rows that never changes."""

    __slots__ = ("__weakref__", "rows")

    def __init__(self, rows: dict[str, int]) -> None:
        self.rows = rows


def new_ids(
    wanted: Sequence[str | None], live: Container[str], leaving: Container[str], generated: int
) -> tuple[list[str], int]:
    """The wanted ids, with one generated for each None, and the number of the last that was generated."""
    taken: set[str] = set()
    for given in filter(None, wanted):
        if (given in live and given not in leaving) or given in taken:
            raise Conflict(f"id: there is already a body {given!r}; choose another id, or leave it out")
        taken.add(given)
    ids = []
    for id in wanted:
        while id is None:
            generated += 1
            name = f"body_{generated}"
            id = None if (name in live and name not in leaving) or name in taken else name
        ids.append(id)
    return ids, generated


def take_dead_slots(dead: list[int], links: Array, count: int) -> list[int]:
    """Takes up to `count` of the lowest slots from a heap, except those whose bodies still owe an `exit`."""
    linked = {slot for key in links.tolist() for slot in (key >> SLOT_BITS & SLOT_MASK, (key & SLOT_MASK) + LEVEL)}
    slots: list[int] = []
    owing: list[int] = []
    while dead and len(slots) < count:
        slot = heapq.heappop(dead)
        (owing if slot in linked else slots).append(slot)
    for slot in owing:
        heapq.heappush(dead, slot)
    return slots
