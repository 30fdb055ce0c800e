"""Writes worlds to the database, and recovers them from it.

The same calls give the same bits, so a change is stored as the call that made it. A new snapshot takes the place of
the journal once replaying that would take much longer than writing the snapshot.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

from sweptbox import World
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.steps import Step
from sweptbox_server.hosting.retries import Retry
from sweptbox_server.hosting.scheduler import Scheduler, Weight
from sweptbox_server.hosting.views import describe_state
from sweptbox_server.hosting.world_entry import HostedWorld
from sweptbox_server.storage.database import Database, StoredWorld
from sweptbox_server.storage.journal import Change, read_change, reopen, write_change

T = TypeVar("T")
REPLAY_PER_SNAPSHOT = 20  # Seconds of changes for each second that a snapshot takes
NO_RETRY = b"null"


class Keeper:
    def __init__(self, folder: Path, limits: Limits, scheduler: Scheduler) -> None:
        self._database, self._limits, self._scheduler = Database(folder), limits, scheduler
        self._thread = ThreadPoolExecutor(1, "store")
        self._credit: dict[str, float] = {}  # Seconds of changes that a world's journal may still take
        self.journaled: set[str] = set()

    async def ids(self) -> list[str]:
        return await self._use(self._database.ids)

    async def load(self, id: str) -> HostedWorld:
        saved, changes = await self._use(self._database.load, id)
        if changes or Limits.model_validate_json(saved.limits) != self._limits:
            self.journaled.add(id)
        self._credit[id] = 0  # So the next change writes a snapshot, with the limits that now hold.
        return await self._scheduler.run(Weight.BULKY, self._rebuild, id, saved, changes)

    async def save(self, id: str, world: World, retry: Retry | None = None) -> None:
        saved, seconds = await self._scheduler.run(Weight.ORDINARY, _timed, self._pack, world, retry)
        _, more = await self._use(_timed, self._database.save, id, saved)
        self._credit[id] = (seconds + more) * REPLAY_PER_SNAPSHOT
        self.journaled.discard(id)

    async def record(self, id: str, world: World, retry: Retry | None, change: Change | None, seconds: float) -> None:
        """Stores a change that took `seconds`, or one that no call repeats. `world` and `retry` are as it left them."""
        if change is None or seconds >= self._credit.get(id, 0):
            await self.save(id, world, retry)
            return
        await self._use(self._database.append, id, write_change(change))
        self._credit[id] -= seconds
        self.journaled.add(id)

    async def delete(self, id: str) -> None:
        await self._use(self._database.delete, id)
        self._credit.pop(id, None)
        self.journaled.discard(id)

    async def close(self) -> None:
        await self._use(self._database.close)
        self._thread.shutdown()

    async def _use(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    def _pack(self, world: World, retry: Retry | None) -> StoredWorld:
        return StoredWorld(
            self._limits.model_dump_json().encode(), retry.to_json() if retry else NO_RETRY, world.snapshot()
        )

    def _rebuild(self, id: str, saved: StoredWorld, changes: list[bytes]) -> HostedWorld:
        """Replays a journal under the limits of its time, since a limit can end a step."""
        world = reopen(saved.snapshot, Limits.model_validate_json(saved.limits))
        retry = None if saved.retry == NO_RETRY else Retry.from_json(saved.retry)
        for entry in changes:
            change = read_change(entry)
            result, retry = change.apply(world), None
            if change.keywords.get("expect_tick") is not None:
                retry = Retry.of(Step(**change.keywords), describe_state(id, result))
        world.limits = self._limits
        return HostedWorld(id, world, retry)


def _timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    began = perf_counter()
    return function(*arguments), perf_counter() - began
