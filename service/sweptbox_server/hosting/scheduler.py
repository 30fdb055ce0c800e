"""Runs work on the event loop, in a thread or in time slices, so that long work starves nobody."""

import asyncio
import gc
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from enum import IntEnum
from time import perf_counter
from typing import Any, Protocol, TypeVar

from sweptbox.simulation.warm_up import warm_up

T = TypeVar("T")

LIGHT_BYTES = 2048
BULKY_BYTES = 256 * 1024
HEAD_START_SECONDS = 0.001
BRIEF_SECONDS = 0.002
SLICE_SECONDS = 0.01
SLICE_GROWTH = 8
SLOW_SECONDS = 0.05  # Slices that take longer, as single ticks can, have a queue of their own.
MOST_THREADS = 1024  # A world uses one at a time, and they are started only when all others are busy.
MOST_TICKS = 4096  # Bounds a slice in which a scene suddenly gets dear.
MOST_FIRST_TICKS = 32  # The same in a head start, which may be on the event loop and is not cancelled.


class Weight(IntEnum):
    LIGHT = 0  # On the event loop: handing it to a thread would cost as much as the work.
    BRIEF = 1  # In a thread, for which the loop waits a moment: that is quicker than being woken, if the work is short.
    ORDINARY = 2  # In a thread.
    BULKY = 3  # In one of two threads, which bounds the memory that such work takes at once.


def weigh(size: int) -> Weight:
    """The weight of work on a request of `size` bytes."""
    return Weight.LIGHT if size <= LIGHT_BYTES else Weight.ORDINARY if size <= BULKY_BYTES else Weight.BULKY


class Resumable(Protocol):
    def advance(self, most_ticks: int, /) -> bool:
        """Runs at most that many ticks, or answers that many queries, and says whether it has finished."""


class Cancellable(Resumable, Protocol):
    def cancel(self) -> None:
        """Makes the work finish after the current tick, or a moment more of queries. Any thread may call it."""


def _slice(work: Resumable, ticks: int, seconds: float = SLICE_SECONDS) -> int:
    """Runs some ticks, and says how many more would take `seconds`: none when the work is done."""
    began = perf_counter()
    if work.advance(ticks):
        return 0
    fitting = int(ticks * seconds / (perf_counter() - began + 1e-9))
    return max(1, min(fitting, ticks * SLICE_GROWTH, MOST_TICKS))


def _timed_slice(work: Resumable, ticks: int) -> tuple[int, float]:
    began = perf_counter()
    return _slice(work, ticks), perf_counter() - began


def _head_start(work: Resumable) -> int:
    """Runs growing slices for about a millisecond, and gives the size of the next."""
    ticks = 1
    deadline = perf_counter() + HEAD_START_SECONDS
    while (ticks := _slice(work, min(ticks, MOST_FIRST_TICKS), HEAD_START_SECONDS)) and perf_counter() < deadline:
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


async def _run_in(
    pools: Mapping[Weight, ThreadPoolExecutor], weight: Weight, function: Callable[..., T], *arguments: Any
) -> T:
    """Runs work that is not light in the pool for its weight."""
    future = pools[max(weight, Weight.ORDINARY)].submit(function, *arguments)
    if weight is Weight.BRIEF:
        with suppress(TimeoutError):
            return future.result(BRIEF_SECONDS)
    return await asyncio.wrap_future(future)


class Scheduler:
    def __init__(self) -> None:
        self._pools = {
            Weight.ORDINARY: ThreadPoolExecutor(MOST_THREADS, "ordinary"),
            Weight.BULKY: ThreadPoolExecutor(2, "bulky"),
        }
        self._builders = {
            Weight.ORDINARY: ThreadPoolExecutor(16, "builder"),
            Weight.BULKY: ThreadPoolExecutor(2, "bulky-builder"),
        }
        self._slices, self._slow_slices = (
            ThreadPoolExecutor(max(os.cpu_count() or 1, 2), name) for name in ("slices", "slow-slices")
        )
        self._compilations: dict[int, asyncio.Future[None]] = {}

    async def run(self, weight: Weight, function: Callable[..., T], *arguments: Any) -> T:
        if weight is Weight.LIGHT:
            return function(*arguments)
        return await _run_in(self._pools, weight, function, *arguments)

    async def build(self, weight: Weight, function: Callable[..., T], *arguments: Any) -> T:
        """Runs work that reads a request or makes a world, in threads that no busy world can take."""
        if weight is Weight.LIGHT:
            return function(*arguments)
        return await _run_in(self._builders, weight, function, *arguments)

    async def finish(self, weight: Weight, work: Resumable) -> None:
        """Runs work in slices: the first at once, so that short work never waits for long, and the rest queued."""
        ticks = await self._begin(weight, work)
        seconds = 0.0
        while ticks:
            ticks, seconds = await asyncio.wrap_future(self._queue(work, ticks, seconds))

    async def finish_unless(self, signal: asyncio.Future[None], weight: Weight, work: Cancellable) -> bool:
        """Runs work as `finish` does, but cancels it if the signal comes after its first tick, and says if it did."""
        ticks = await self._begin(weight, work)
        seconds = 0.0
        is_cancelled = bool(ticks) and signal.done()
        while ticks and not is_cancelled:
            queued = self._queue(work, ticks, seconds)
            outcome = asyncio.wrap_future(queued)
            await asyncio.wait((outcome, signal), return_when=asyncio.FIRST_COMPLETED)
            if is_cancelled := signal.done() and not queued.done():
                work.cancel()
                if queued.cancel():
                    break
            ticks, seconds = await outcome
            is_cancelled |= bool(ticks) and signal.done()
        while ticks:  # What is left is its reply, which need not queue behind other worlds' ticks.
            work.cancel()
            ticks = await self.run(Weight.ORDINARY, _slice, work, ticks)
        return is_cancelled

    async def _begin(self, weight: Weight, work: Resumable) -> int:
        return await self.run(min(weight, Weight.ORDINARY), _head_start, work)

    def _queue(self, work: Resumable, ticks: int, last_seconds: float) -> Future[tuple[int, float]]:
        return (self._slow_slices if last_seconds > SLOW_SECONDS else self._slices).submit(_timed_slice, work, ticks)

    async def warm(self, dimensions: int) -> None:
        """Waits for the kernels. They compile in a daemon thread, which does not hold up an exit."""
        if dimensions not in self._compilations:
            outcome: Future[None] = Future()
            threading.Thread(target=_compile, args=(dimensions, outcome), name="compiler", daemon=True).start()
            self._compilations[dimensions] = asyncio.wrap_future(outcome)
        await asyncio.shield(self._compilations[dimensions])

    def close(self) -> None:
        for pool in (*self._pools.values(), *self._builders.values(), self._slices, self._slow_slices):
            pool.shutdown()
