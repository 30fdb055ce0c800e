"""Runs kernels side by side. numba's own threads abort on concurrent calls, or in a forked child."""

import os
import threading
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numba import types

from sweptbox.errors import InvalidInput
from sweptbox.runtime.jit import Entry
from sweptbox.runtime.layouts import Span

MAX_THREADS = 256
BEGUN, DONE = range(2)  # a helper's counts of calls
POLLS = 500  # about a third of a millisecond
GRACE = 6  # polls that let the caller reach its own kernel, and so release the GIL
_yield_processor = types.ExternalFunction("sched_yield", types.intc())


@Entry
def _poll(counts: Span[int], own: int, value: int, wanted: int, grace: int) -> int:
    """Sets one of the two counts, and waits a short while for the other to be `wanted`, without the GIL."""
    counts[own] = value
    for _ in range(POLLS):
        if counts[1 - own] == wanted:
            break
        _yield_processor()
    for _ in range(grace):
        _yield_processor()
    return 0


class _Helper:
    """A thread that runs one call at a time.

    Two locks hand a call over and back. Waking a sleeping thread takes as long as a small step, so each side polls
    briefly before it takes its lock. The polling changes only the speed.
    """

    def __init__(self) -> None:
        self._start_lock = threading.Lock()
        self._done_lock = threading.Lock()
        self._start_lock.acquire()
        self._done_lock.acquire()
        self._call: tuple[Callable[..., int], Sequence[Any]] | None = None
        self._counts = np.zeros(2, np.int64)
        self._count = 0
        self._poll: Callable[..., int] = _poll[2] if hasattr(os, "sched_yield") else lambda *arguments: 0
        self.outcome: int | BaseException = 0
        threading.Thread(target=self._serve, name="sweptbox", daemon=True).start()

    def begin(self, function: Callable[..., int], arguments: Sequence[Any]) -> None:
        """Hands the thread a call, and returns at once."""
        self._count += 1
        self._call = (function, arguments)
        self._start_lock.release()
        self._counts[BEGUN] = self._count

    def wait(self) -> None:
        """Returns once it is idle. It can be called again after an interruption."""
        while self._call:
            self._poll(self._counts, BEGUN, self._count, self._count, 0)
            self._done_lock.acquire()

    def _serve(self) -> None:
        while self._start_lock.acquire():
            self._run()
            served = self._count
            self._call = None  # which lets go of the caller's arrays
            if self._done_lock.locked():  # the last caller may not have had to wait
                self._done_lock.release()
            self._poll(self._counts, DONE, served, served + 1, GRACE)

    def _run(self) -> None:
        try:
            if self._call:
                function, arguments = self._call
                self.outcome = function(*arguments)
        except BaseException as error:
            self.outcome = error


_idle: list[_Helper] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # a forked child inherits no threads


def split(count: int, threads: int) -> list[range]:
    """Splits a count into even ranges, one for each thread; at least one."""
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise InvalidInput(f"threads must be a whole number from 1 to {MAX_THREADS}")
    parts = max(min(threads, count), 1)
    bounds = [count * part // parts for part in range(parts + 1)]
    return [range(start, end) for start, end in pairwise(bounds)]


def run_in_parallel(function: Callable[..., int], calls: Sequence[Sequence[Any]]) -> list[int]:
    """Calls a function with each list of arguments at once, the first on this thread.

    No call is still running when this returns or raises.
    """
    if len(calls) == 1:
        return [function(*calls[0])]
    helpers: list[_Helper] = []
    try:
        for arguments in calls[1:]:
            try:
                helper = _idle.pop()
            except IndexError:
                helper = _Helper()
            helpers.append(helper)
            helper.begin(function, arguments)
        results = [function(*calls[0])]
    finally:
        outcomes = _finish(helpers)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


def _finish(helpers: list[_Helper]) -> list[int | BaseException]:
    """Waits for the helpers, even through Ctrl-C, since they write to the caller's memory."""
    outcomes: list[int | BaseException] = []
    for helper in helpers:
        while True:
            try:
                helper.wait()
                break
            except BaseException as error:
                outcomes.append(error)
        outcomes.append(helper.outcome)
        _idle.append(helper)
    return outcomes
