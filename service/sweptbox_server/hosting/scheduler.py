"""Runs work on the event loop, in a thread or in time slices, so that long work starves nobody."""

import asyncio
import gc
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from enum import IntEnum
from time import perf_counter
from typing import Any, Protocol, TypeVar

from sweptbox.simulation.warm_up import warm_up

T = TypeVar("T")

LIGHT_BYTES, BULKY_BYTES = 2048, 256 * 1024
HEAD_START_SECONDS = 0.001
SLICE_SECONDS = 0.01
SLICE_GROWTH = 8
MOST_TICKS = 4096  # Bounds a slice in which a scene suddenly gets dear.


class Weight(IntEnum):
    LIGHT = 0  # On the event loop: handing it to a thread would cost as much as the work.
    ORDINARY = 1  # In a thread.
    BULKY = 2  # In one of two threads, which bounds the memory that such work takes at once.


def weigh(size: int) -> Weight:
    """The weight of work on a request of `size` bytes."""
    return Weight.LIGHT if size <= LIGHT_BYTES else Weight.ORDINARY if size <= BULKY_BYTES else Weight.BULKY


class Resumable(Protocol):
    def advance(self, most_ticks: int, /) -> bool:
        """Runs at most that many ticks, and says whether it has finished."""


def _slice(work: Resumable, ticks: int, seconds: float = SLICE_SECONDS) -> int:
    """Runs some ticks, and says how many more would take `seconds`: none when the work is done."""
    began = perf_counter()
    if work.advance(ticks):
        return 0
    fitting = int(ticks * seconds / (perf_counter() - began + 1e-9))
    return max(1, min(fitting, ticks * SLICE_GROWTH, MOST_TICKS))


def _head_start(work: Resumable) -> int:
    """Runs growing slices for about a millisecond, and gives the size of the next."""
    ticks, deadline = 1, perf_counter() + HEAD_START_SECONDS
    while (ticks := _slice(work, ticks, HEAD_START_SECONDS)) and perf_counter() < deadline:
        pass
    return ticks


def _compile(dimensions: int, outcome: Future[None]) -> None:
    try:
        warm_up(dimensions)
        # The compiler leaves so many objects that each full collection would stall the server.
        gc.collect()
        gc.freeze()
        outcome.set_result(None)
    except Exception as error:
        outcome.set_exception(error)


class Scheduler:
    def __init__(self) -> None:
        self._pools = {
            Weight.ORDINARY: ThreadPoolExecutor(16, "ordinary"),
            Weight.BULKY: ThreadPoolExecutor(2, "bulky"),
        }
        self._slices = ThreadPoolExecutor(max(os.cpu_count() or 1, 2), "slices")
        self._compilations: dict[int, asyncio.Future[None]] = {}

    async def run(self, weight: Weight, function: Callable[..., T], *arguments: Any) -> T:
        if weight is Weight.LIGHT:
            return function(*arguments)
        return await asyncio.get_running_loop().run_in_executor(self._pools[weight], function, *arguments)

    async def finish(self, weight: Weight, work: Resumable) -> None:
        """Runs work in slices: the first at once, so that short work never waits for long, and the rest queued."""
        ticks = _head_start(work) if weight is Weight.LIGHT else await self.run(weight, _head_start, work)
        while ticks:
            ticks = await asyncio.get_running_loop().run_in_executor(self._slices, _slice, work, ticks)

    async def warm(self, dimensions: int) -> None:
        """Waits for the kernels. They compile in a daemon thread, which does not hold up an exit."""
        if dimensions not in self._compilations:
            outcome: Future[None] = Future()
            threading.Thread(target=_compile, args=(dimensions, outcome), name="compiler", daemon=True).start()
            self._compilations[dimensions] = asyncio.wrap_future(outcome)
        await asyncio.shield(self._compilations[dimensions])

    def close(self) -> None:
        for pool in (*self._pools.values(), self._slices):
            pool.shutdown()
