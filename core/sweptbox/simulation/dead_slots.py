"""The slots of a scene whose bodies are gone, and which new bodies can take."""

import heapq
from collections.abc import Iterable
from typing import Self

from sweptbox.kernels.data.events import SLOT_BITS, SLOT_MASK
from sweptbox.kernels.data.state import LEVEL


class DeadSlots(list[int]):
    """A heap of slots."""

    def copy(self) -> Self:
        return type(self)(self)

    def add(self, slot: int) -> None:
        heapq.heappush(self, slot)

    def take(self, count: int, links: Iterable[int]) -> list[int]:
        """Returns up to `count` of the lowest, except those in a world's links, whose bodies still owe an `exit`."""
        linked = set()
        for key in links:
            linked.add(key >> SLOT_BITS & SLOT_MASK)
            linked.add((key & SLOT_MASK) + LEVEL)
        free: list[int] = []
        owing: list[int] = []
        while self and len(free) < count:
            slot = heapq.heappop(self)
            if slot in linked:
                owing.append(slot)
            else:
                free.append(slot)
        for slot in owing:
            self.add(slot)
        return free
