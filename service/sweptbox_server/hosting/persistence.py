"""Writes worlds to the database, and recovers them from it.

The same calls give the same bits, so a change is stored as the call that made it. A new snapshot takes the place of
the journal once replaying that would take much longer than writing the snapshot.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

from sweptbox import World
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.steps import Step
from sweptbox.errors import SweptboxError
from sweptbox.runtime.caching import PACKAGE, sources_digest
from sweptbox_server.hosting.hosted_world import CachedStep, HostedWorld
from sweptbox_server.hosting.scheduler import Scheduler, Weight
from sweptbox_server.hosting.views import describe_state
from sweptbox_server.storage.database import Database
from sweptbox_server.storage.journal import WorldChange, decode_change, encode_change, open_trusted_snapshot
from sweptbox_server.storage.schema import StoredWorld

T = TypeVar("T")
REPLAY_PER_SNAPSHOT = 20  # Seconds of changes for each second that a snapshot takes
REPLAY_ERRORS = SweptboxError, ValueError
NO_RETRY = b"null"
log = logging.getLogger("sweptbox")


@cache
def engine_digest() -> bytes:
    """Names the code that gives a journal its meaning."""
    return sources_digest(*(PACKAGE / name for name in ("kernels", "simulation", "levels", "definitions"))).encode()


class Persistence:
    def __init__(self, folder: Path, limits: Limits, scheduler: Scheduler, *, salvage: bool) -> None:
        self._database = Database(folder, salvage=salvage)
        self._limits = limits
        self._scheduler = scheduler
        self._physics = engine_digest()
        self._thread = ThreadPoolExecutor(1, "store")
        self._credit: dict[str, float] = {}  # Seconds of changes that a world's journal may still take
        self.journaled: set[str] = set()

    async def ids(self) -> list[str]:
        return await self._use(self._database.ids)

    async def load(self, id: str, *, salvage: bool = False) -> HostedWorld:
        """Brings a world back. A salvage ends its journal at a change that cannot be replayed."""
        saved, changes = await self._use(self._database.load, id)
        if changes and saved.physics != self._physics:
            log.warning(
                "the world %s is replayed from a journal of %d changes that other physics wrote, so it may differ from "
                "what clients saw; stop a server cleanly before an upgrade",
                id,
                len(changes),
            )
        if changes or Limits.model_validate_json(saved.limits) != self._limits:
            self.journaled.add(id)
        self._credit[id] = 0  # So the next change writes a snapshot, with the limits that now hold.
        hosted, lost = await self._scheduler.run(Weight.BULKY, self._rebuild, id, saved, changes, salvage)
        if lost:
            log.warning("salvaged the world %s without its last %d changes, which cannot be replayed", id, lost)
            await self.keep_copy()
        return hosted

    async def keep_copy(self) -> None:
        await self._use(self._database.keep_copy)

    async def save(self, id: str, world: World, retry: CachedStep | None = None) -> None:
        saved, seconds = await self._scheduler.run(Weight.ORDINARY, _timed, self._pack, world, retry)
        _, more = await self._use(_timed, self._database.save, id, saved)
        self._credit[id] = (seconds + more) * REPLAY_PER_SNAPSHOT
        self.journaled.discard(id)

    async def record(
        self, id: str, world: World, retry: CachedStep | None, change: WorldChange | None, seconds: float
    ) -> None:
        """Stores a change that took `seconds`, or one that no call repeats. `world` and `retry` are as it left them."""
        if change is None or seconds >= self._credit.get(id, 0):
            await self.save(id, world, retry)
            return
        await self._use(self._database.append, id, encode_change(change))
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

    def _pack(self, world: World, retry: CachedStep | None) -> StoredWorld:
        limits = self._limits.model_dump_json().encode()
        return StoredWorld(limits, retry.to_json() if retry else NO_RETRY, world.snapshot(), self._physics)

    def _rebuild(self, id: str, saved: StoredWorld, changes: list[bytes], salvage: bool) -> tuple[HostedWorld, int]:
        """Replays a journal under the limits of its time, since a limit can end a step, and counts what is left."""
        world = open_trusted_snapshot(saved.snapshot, Limits.model_validate_json(saved.limits))
        retry = None if saved.retry == NO_RETRY else CachedStep.from_json(saved.retry)
        left = len(changes)
        with suppress(*(REPLAY_ERRORS if salvage else ())):
            for entry in changes:
                change = decode_change(entry)
                result = change.apply(world)
                retry = None
                left = left - 1
                if not left and change.keywords.get("expect_tick") is not None:
                    retry = CachedStep.of(Step(**change.keywords), describe_state(id, result))
        world.limits = self._limits
        return HostedWorld(id, world, retry), left


def _timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    began = perf_counter()
    return function(*arguments), perf_counter() - began
