"""A table of worlds or batches by id, with a lock, a share of the budget and an idle timer for each."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sweptbox.errors import Conflict, NotFound
from sweptbox_server.hosting.budget import Budget

T = TypeVar("T")
log = logging.getLogger("sweptbox")


def new_id() -> str:
    return secrets.token_hex(8)


@dataclass
class _Line:
    """The requests that hold or wait for one id, in order of arrival."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0


class Registry(Generic[T]):
    """Items by id. Use it from the event loop only, and `get`, `put` and `drop` an id only in its `turn`."""

    def __init__(self, noun: str, budget: Budget, idle_seconds: float | None = None) -> None:
        self._noun = noun
        self._budget = budget
        self._idle_seconds = idle_seconds
        self._items: dict[str, T] = {}
        self._sizes: dict[str, int] = {}
        self._lines: dict[str, _Line] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._items))

    def __contains__(self, id: str) -> bool:
        return id in self._items

    @asynccontextmanager
    async def turn(self, id: str, *, keep_alive: bool = True) -> AsyncIterator[None]:
        """Waits until nobody else uses the id, which need not exist. An onlooker does not `keep_alive`."""
        line = self._lines.get(id) or self._lines.setdefault(id, _Line())
        line.length += 1
        try:
            async with line.lock:
                yield
        finally:
            line.length -= 1
            if not line.length:
                del self._lines[id]
            if self._idle_seconds and id in self._items and (keep_alive or id not in self._timers):
                self._expire_after(id, self._idle_seconds)

    def get(self, id: str) -> T:
        if id not in self._items:
            freed = f"; one is freed after {self._idle_seconds:g} idle seconds" if self._idle_seconds else ""
            raise NotFound(f"there is no {self._noun} {id[:80]!r}: check the id, or create it{freed}")
        return self._items[id]

    def check_free(self, id: str) -> None:
        if id in self._items:
            raise Conflict(f"id: the {self._noun} {id!r} exists; delete it, or choose another id")

    def size(self, id: str) -> int:
        return self._sizes.get(id, 0)

    def put(self, id: str, item: T, size: int) -> None:
        """Stores an item, and charges the budget unchecked: check it before work that cannot be undone."""
        self._budget.charge(size - self.size(id))
        self._items[id] = item
        self._sizes[id] = size

    def drop(self, id: str) -> None:
        del self._items[id]
        self._budget.charge(-self._sizes.pop(id))
        if timer := self._timers.pop(id, None):
            timer.cancel()

    def _expire_after(self, id: str, seconds: float) -> None:
        if timer := self._timers.get(id):
            timer.cancel()
        self._timers[id] = asyncio.get_running_loop().call_later(seconds, self._expire, id)

    def _expire(self, id: str) -> None:
        """Frees an idle item. One that is in use stays, and gets a new timer when the turn ends."""
        del self._timers[id]
        if id not in self._lines:
            self.drop(id)
            log.info("freed the idle %s %s", self._noun, id)
