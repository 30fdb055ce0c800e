"""The host: it holds one process's worlds and environments, and runs handlers on them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from sweptbox_client.codec import encode, encode_reply, has_blocks
from sweptbox_server.hosting.batches import Batches
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.scheduler import Scheduler, Weight, weigh
from sweptbox_server.hosting.worlds import HostedWorlds
from sweptbox_server.options import Options

# Takes a `Context` and validated arguments; gives plain data, None, or bytes: a file or an encoded reply.
Handler = Callable[..., Awaitable[Any]]
POLL_SECONDS = 0.02


class Context(NamedTuple):
    """What a handler gets besides its arguments."""

    worlds: HostedWorlds
    batches: Batches
    scheduler: Scheduler
    size: int  # Bytes in the request
    accept: str  # The encoding of the reply

    @property
    def weight(self) -> Weight:
        """The weight of work that grows with the request."""
        return weigh(self.size)


class Runner(Protocol):
    """Runs handlers where their worlds live: a `Host` in this process, or a cluster of them."""

    scheduler: Scheduler

    async def start(self) -> None: ...
    async def fold_journals(self) -> None: ...
    async def cancel_running(self) -> None: ...
    async def stop(self) -> None: ...
    async def status(self) -> dict[str, float]: ...
    async def run(self, handler: Handler, arguments: dict[str, Any], size: int, accept: str) -> bytes: ...


class Host:
    """Holds worlds and environments on one event loop. Handlers wait until `start` has finished."""

    def __init__(self, options: Options) -> None:
        self.budget = Budget(options.max_memory_bytes)
        self.scheduler = Scheduler()
        self.worlds = HostedWorlds(options, self.budget, self.scheduler)
        self.batches = Batches(options, self.budget, self.scheduler)
        self._ready = asyncio.Event()
        self._running = 0

    async def start(self) -> None:
        """Loads or compiles the 2D kernels, and brings back the stored worlds."""
        await self.scheduler.warm(2)
        await self.worlds.recover()
        self._ready.set()

    async def fold_journals(self) -> None:
        await self.worlds.fold_journals()

    async def cancel_running(self) -> None:
        """Ends every step, query, rollout and search early."""
        self.worlds.cancel()

    async def stop(self) -> None:
        """Closes the state folder, once the running handlers have finished."""
        await self.cancel_running()
        await self.fold_journals()
        while self._running:
            await self.cancel_running()
            await asyncio.sleep(POLL_SECONDS)
        await self.worlds.close()
        self.scheduler.close()

    async def status(self) -> dict[str, float]:
        """Figures for the health check and the metrics."""
        memory = {"memory_used_bytes": self.budget.used, "memory_budget_bytes": self.budget.most}
        hosted = self.worlds.status() | self.batches.status()
        return {"ready": self._ready.is_set(), "calls_running": self._running, **memory, **hosted}

    async def run(self, handler: Handler, arguments: dict[str, Any], size: int, accept: str) -> bytes:
        """Runs a handler, and gives its file, or its result in the encoding `accept`."""
        await self._ready.wait()
        self._running += 1
        try:
            result = await handler(Context(self.worlds, self.batches, self.scheduler, size, accept), **arguments)
            if has_blocks(result):
                return await self.scheduler.run(Weight.ORDINARY, encode_reply, result, accept)
            return result if isinstance(result, bytes) else encode(result, accept)
        finally:
            self._running -= 1
