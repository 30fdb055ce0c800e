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
    """Returns a random id."""
    return secrets.token_hex(8)


@dataclass
class _SharedLock:
    """The lock of one id. It is kept only while a request holds it or waits for it."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0


class Registry(Generic[T]):
    """Items by id. Use it from the event loop only, and `put` or `remove` an id only while holding its lock.

    `noun` is what messages call an item. With `idle_seconds`, one that nobody has used for that long is freed.
    """

    def __init__(self, noun: str, budget: Budget, idle_seconds: float | None = None) -> None:
        self._noun = noun
        self._budget = budget
        self._idle_seconds = idle_seconds
        self._items: dict[str, T] = {}
        self._sizes: dict[str, int] = {}
        self._locks: dict[str, _SharedLock] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._items))

    def __contains__(self, id: str) -> bool:
        return id in self._items

    @asynccontextmanager
    async def lock(self, id: str, *, keep_alive: bool = True) -> AsyncIterator[None]:
        """Holds the lock of an id, which need not exist. Requests get it in order of arrival.

        Unless `keep_alive` is false, as for a viewer, the item's idle time starts again afterwards.
        """
        if id not in self._locks:
            self._locks[id] = _SharedLock()
        shared = self._locks[id]
        shared.users += 1
        try:
            async with shared.lock:
                yield
        finally:
            shared.users -= 1
            if not shared.users:
                del self._locks[id]
            if self._idle_seconds and id in self._items and (keep_alive or id not in self._timers):
                self._expire_after(id, self._idle_seconds)

    def get(self, id: str) -> T:
        """Returns an item, or raises `NotFound`."""
        if id not in self._items:
            freed = f"; one is freed after {self._idle_seconds:g} idle seconds" if self._idle_seconds else ""
            raise NotFound(f"there is no {self._noun} {id[:80]!r}: check the id, or create it{freed}")
        return self._items[id]

    def check_free(self, id: str) -> None:
        """Raises `Conflict` if the id is taken."""
        if id in self._items:
            raise Conflict(f"id: the {self._noun} {id!r} exists; delete it, or choose another id")

    def size(self, id: str) -> int:
        """Returns the bytes that are charged for an id, or 0 if there is no such item."""
        return self._sizes.get(id, 0)

    def put(self, id: str, item: T, size: int) -> None:
        """Stores an item, and charges the budget unchecked: check it before work that cannot be undone."""
        self._budget.charge(size - self.size(id))
        self._items[id] = item
        self._sizes[id] = size

    def remove(self, id: str) -> None:
        """Removes an item, and gives its bytes back to the budget."""
        del self._items[id]
        self._budget.charge(-self._sizes.pop(id))
        if timer := self._timers.pop(id, None):
            timer.cancel()

    def _expire_after(self, id: str, seconds: float) -> None:
        if timer := self._timers.get(id):
            timer.cancel()
        self._timers[id] = asyncio.get_running_loop().call_later(seconds, self._expire, id)

    def _expire(self, id: str) -> None:
        """Frees an idle item. One that is in use stays, and gets a new timer when its lock is released."""
        del self._timers[id]
        if id not in self._locks:
            self.remove(id)
            log.info("freed the idle %s %s", self._noun, id)
