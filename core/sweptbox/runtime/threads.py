"""Runs kernels side by side. numba's own threads abort on concurrent calls, or in a forked child."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import TypeVar

from sweptbox.errors import InvalidInput

Result = TypeVar("Result")
MOST_THREADS = 256


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="sweptbox")


def split(count: int, threads: int) -> list[range]:
    """Even ranges, one for each thread; at least one."""
    if not isinstance(threads, int) or not 1 <= threads <= MOST_THREADS:
        raise InvalidInput(f"threads must be a whole number from 1 to {MOST_THREADS}")
    parts = max(min(threads, count), 1)
    return [range(*ends) for ends in pairwise(count * part // parts for part in range(parts + 1))]


def run_together(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """The first job runs on the calling thread. None is still running when this returns or raises."""
    futures = [_pool(os.getpid()).submit(job) for job in jobs[1:]]
    try:
        first = jobs[0]()
    finally:
        if futures:
            wait(futures)
    return [first, *(future.result() for future in futures)]
