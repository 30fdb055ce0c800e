"""Running calls side by side."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sweptbox.runtime.threads import run_in_parallel


def test_every_call_runs_at_once_and_results_keep_their_order():
    barrier = threading.Barrier(4, timeout=60)
    assert run_in_parallel(lambda number: barrier.wait() * 0 + number, [(0,), (1,), (2,), (3,)]) == [0, 1, 2, 3]


def test_callers_on_many_threads_get_their_own_results():
    def calls(start):
        return all(run_in_parallel(abs, [(-n,), (n + 1,), (-2 - n,)]) == [n, n + 1, n + 2] for n in start)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(calls, [range(first, first + 300) for first in range(0, 4000, 1000)]))


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_is_raised_once_every_call_has_ended(failing):
    ended = []

    def call(number):
        if number == failing:
            raise ZeroDivisionError
        time.sleep(0.02)
        ended.append(number)

    with pytest.raises(ZeroDivisionError):
        run_in_parallel(call, [(0,), (1,), (2,)])
    assert len(ended) == 2 and run_in_parallel(abs, [(-1,), (-2,)]) == [1, 2]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs signals to a thread")
def test_ctrl_c_is_raised_once_every_call_has_ended():
    ended = []

    def call(number):
        if number:
            time.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            time.sleep(0.05)
            ended.append(number)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_in_parallel(call, [(0,), (1,)])
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert ended == [1] and run_in_parallel(abs, [(-1,), (-2,)]) == [1, 2]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_starts_its_own_threads():
    script = """
import os, signal
from sweptbox.runtime.threads import run_in_parallel
run_in_parallel(abs, [(1,), (2,)])
if child := os.fork():
    raise SystemExit(os.waitpid(child, 0)[1] != 0)
signal.alarm(60)
os._exit(run_in_parallel(abs, [(-1,), (-2,)]) != [1, 2])
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True, timeout=120)
