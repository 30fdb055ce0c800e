"""The host, which holds one process's worlds and environments and runs handlers on them, and that process's set-up."""

import asyncio
import ctypes
import gc
import logging
import platform
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from sweptbox_client.wire.codec import encode_reply, has_chunks
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.environments import EnvironmentHost
from sweptbox_server.hosting.scheduler import Cost, Scheduler, cost_of_size
from sweptbox_server.hosting.worlds import HostedWorlds
from sweptbox_server.options import ServerOptions

# A handler takes a `Context` and validated arguments. It returns its reply's model, or plain data of that shape, or
# None, or bytes: a file, or a reply that it has encoded itself.
Handler = Callable[..., Awaitable[Any]]
POLL_SECONDS = 0.02

SWITCH_SECONDS = 0.0005  # How long the event loop waits for a thread that is running Python; the default is 5 ms.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # Of glibc's `mallopt`
MAPPED_FROM_BYTES = 4 * 2**20  # asyncio allocates 256 kB for each read, and mapping that takes longer than a step.
YOUNG_OBJECTS = 20_000  # Between two collections. At the default of 700, they would scan each large request many times.
TRIM_SECONDS = 1
log = logging.getLogger("sweptbox")


class Context(NamedTuple):
    """What a handler gets besides its arguments: the parts of its host, and two facts about the request."""

    worlds: HostedWorlds
    environments: EnvironmentHost
    scheduler: Scheduler
    size: int  # Bytes in the request
    accept: str  # The encoding of the reply

    @property
    def cost(self) -> Cost:
        """The cost of work that grows with the request."""
        return cost_of_size(self.size)


class Runner(Protocol):
    """Runs handlers where their worlds live: a `Host` in this process, or a `Dispatcher` to hosts in Ray actors."""

    scheduler: Scheduler

    async def start(self) -> None:
        """Gets ready. Handlers wait until it has finished."""

    async def run(self, handler: Handler, arguments: dict[str, Any], size: int, accept: str) -> bytes:
        """Runs a handler for a request of `size` bytes. Returns its file, or its reply in the encoding `accept`."""

    async def status(self) -> dict[str, float]:
        """Returns the figures for the health check and the metrics."""

    async def compact_journals(self) -> None:
        """Replaces each stored world's journal by a snapshot, ahead of a stop."""

    async def cancel_running(self) -> None:
        """Ends every step, query, rollout and search early."""

    async def stop(self) -> None:
        """Closes the state folder and ends the threads, once the running handlers have finished."""


class Host:
    """The `Runner` that holds worlds and environments itself, on one event loop."""

    def __init__(self, options: ServerOptions) -> None:
        self.budget = Budget(options.max_memory_bytes)
        self.scheduler = Scheduler()
        self.worlds = HostedWorlds(options, self.budget, self.scheduler)
        self.environments = EnvironmentHost(options, self.budget, self.scheduler)
        self._ready = asyncio.Event()
        self._running = 0  # Handlers that have begun and not ended

    async def start(self) -> None:
        """Loads or compiles the 2D kernels, and brings back the stored worlds."""
        await self.scheduler.load_kernels(2)
        await self.worlds.recover()
        self._ready.set()

    async def compact_journals(self) -> None:
        await self.worlds.compact_journals()

    async def cancel_running(self) -> None:
        self.worlds.cancel()
        self.environments.cancel()

    async def stop(self) -> None:
        await self.cancel_running()
        await self.compact_journals()
        while self._running:
            await self.cancel_running()
            await asyncio.sleep(POLL_SECONDS)
        await self.worlds.close()
        self.scheduler.close()

    async def status(self) -> dict[str, float]:
        return {
            "ready": self._ready.is_set(),
            "calls_running": self._running,
            "memory_used_bytes": self.budget.used,
            "memory_budget_bytes": self.budget.limit,
            **self.worlds.status(),
            **self.environments.status(),
        }

    async def run(self, handler: Handler, arguments: dict[str, Any], size: int, accept: str) -> bytes:
        if not self._ready.is_set():
            log.info("a request is waiting until the kernels and the stored worlds are ready")
            await self._ready.wait()
        self._running += 1
        try:
            context = Context(self.worlds, self.environments, self.scheduler, size, accept)
            reply = await handler(context, **arguments)
            if isinstance(reply, bytes):
                return reply
            if has_chunks(reply):
                return await self.scheduler.run(Cost.ORDINARY, encode_reply, reply, accept)
            return encode_reply(reply, accept)
        finally:
            self._running -= 1


def prepare_process(options: ServerOptions) -> None:
    """Sets up logging, threads, memory and the import path in a process that serves requests."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("sweptbox").setLevel(options.log_level.upper())
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(YOUNG_OBJECTS)
    if platform.libc_ver()[0] == "glibc":  # It keeps what each thread has freed, which no budget counts.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 1)
        libc.mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, 2 * MAPPED_FROM_BYTES)
        threading.Thread(target=_return_freed_memory, args=(libc,), name="trimmer", daemon=True).start()
    if options.task:  # As `python -m` would, so that a task's module may lie in the current folder.
        sys.path.insert(0, str(Path.cwd()))


def _return_freed_memory(libc: ctypes.CDLL) -> None:
    """Keeps handing freed memory back to the system."""
    while True:
        time.sleep(TRIM_SECONDS)
        libc.malloc_trim(ctypes.c_size_t(0))
