"""Keeps worlds in a store, and brings them back.

The same calls give the same bits, so a change is stored as the call that made it. A new snapshot takes the place of
the journal once replaying that would take much longer than writing the snapshot.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter

from sweptbox import World
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.steps import Step
from sweptbox_client.codec import JSON, decode, encode
from sweptbox_server.hosting.scheduler import Scheduler, Weight
from sweptbox_server.hosting.views import describe_state
from sweptbox_server.hosting.world_entry import Hosted, Retry
from sweptbox_server.storage.database import Saved, Store

T = TypeVar("T")
REPLAY_PER_SNAPSHOT = 20  # Seconds of changes for each second that a snapshot takes
NO_LIMITS = Limits(**dict.fromkeys(Limits.model_fields, 2**53))


class Change(NamedTuple):
    """A call of one of `World`'s methods."""

    method: Literal["step", "reset", "add", "update", "remove"]
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = {}

    def apply(self, world: World) -> Any:
        return getattr(world, self.method)(*self.arguments, **self.keywords)


CHANGE, RETRY = TypeAdapter(Change), TypeAdapter[Retry | None](Retry | None)


def reopen(snapshot: bytes, limits: Limits) -> World:
    """A world that a host once accepted. No limit keeps it out, and `limits` hold from now on."""
    world = World.from_snapshot(snapshot, NO_LIMITS)
    world.limits = limits
    return world


class Keeper:
    def __init__(self, folder: Path, limits: Limits, scheduler: Scheduler) -> None:
        self._store, self._limits, self._scheduler = Store(folder), limits, scheduler
        self._thread = ThreadPoolExecutor(1, "store")
        self._credit: dict[str, float] = {}  # Seconds of changes that a world's journal may still take
        self.journaled: set[str] = set()

    async def ids(self) -> list[str]:
        return await self._use(self._store.ids)

    async def load(self, id: str) -> Hosted:
        saved, changes = await self._use(self._store.load, id)
        if changes or Limits.model_validate_json(saved.limits) != self._limits:
            self.journaled.add(id)
        self._credit[id] = 0  # So the next change writes a snapshot, with the limits that now hold.
        return await self._scheduler.run(Weight.BULKY, self._rebuild, id, saved, changes)

    async def save(self, id: str, world: World, retry: Retry | None = None) -> None:
        saved, seconds = await self._scheduler.run(Weight.ORDINARY, _timed, self._pack, world, retry)
        _, more = await self._use(_timed, self._store.save, id, saved)
        self._credit[id] = (seconds + more) * REPLAY_PER_SNAPSHOT
        self.journaled.discard(id)

    async def record(self, id: str, world: World, retry: Retry | None, change: Change, seconds: float) -> None:
        """`world` and `retry` are as the change left them, and it took `seconds`."""
        if seconds >= self._credit.get(id, 0):
            await self.save(id, world, retry)
            return
        await self._use(self._store.append, id, encode(tuple(change), JSON))
        self._credit[id] -= seconds
        self.journaled.add(id)

    async def delete(self, id: str) -> None:
        await self._use(self._store.delete, id)
        self._credit.pop(id, None)
        self.journaled.discard(id)

    async def close(self) -> None:
        await self._use(self._store.close)
        self._thread.shutdown()

    async def _use(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    def _pack(self, world: World, retry: Retry | None) -> Saved:
        return Saved(self._limits.model_dump_json().encode(), encode(retry and tuple(retry), JSON), world.snapshot())

    def _rebuild(self, id: str, saved: Saved, changes: list[bytes]) -> Hosted:
        """The replay has the limits of its time, since one can end a step."""
        world = reopen(saved.snapshot, Limits.model_validate_json(saved.limits))
        retry = RETRY.validate_json(saved.retry)
        for entry in changes:
            change = CHANGE.validate_python(decode(entry, JSON))
            result, retry = change.apply(world), None
            if change.keywords.get("expect_tick") is not None:
                retry = Retry(Step(**change.keywords), describe_state(id, result))
        world.limits = self._limits
        return Hosted(id, world, retry)


def _timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    began = perf_counter()
    return function(*arguments), perf_counter() - began
