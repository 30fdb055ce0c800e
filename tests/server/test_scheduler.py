"""Long work takes turns. These tests look at order, never at the clock."""

import asyncio
import threading
import time

import pytest

from sweptbox_server.hosting.scheduler import Cost, Scheduler


class Work:
    def __init__(self, ticks, seconds_per_tick):
        self.left = ticks
        self.seconds_per_tick = seconds_per_tick
        self.slices = []

    def advance(self, max_ticks):
        ticks = min(max_ticks, self.left)
        time.sleep(ticks * self.seconds_per_tick)
        self.slices.append((ticks, threading.current_thread() is threading.main_thread()))
        self.left -= ticks
        return not self.left


def finish(*jobs):
    """Gives the work in the order in which it ended."""
    scheduler = Scheduler()
    ended = []

    async def one(cost, work):
        await scheduler.run_job(asyncio.Future(), cost, work)
        ended.append(work)

    async def every():
        await asyncio.gather(*(one(*job) for job in jobs))

    asyncio.run(every())
    scheduler.close()
    return ended


def test_light_work_that_turns_out_long_leaves_the_loop_in_short_slices():
    (work,) = finish((Cost.LIGHT, Work(40, 0.002)))
    assert sum(ticks for ticks, on_loop in work.slices if on_loop) <= 1
    assert max(ticks for ticks, _ in work.slices) <= 5
    assert sum(ticks for ticks, _ in work.slices) == 40


@pytest.mark.parametrize("cost", [Cost.BRIEF, Cost.ORDINARY])
def test_other_work_never_runs_on_the_loop(cost):
    (work,) = finish((cost, Work(1, 0)))
    assert work.slices == [(1, False)]


def test_short_work_passes_more_long_work_than_there_are_threads(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    short = Work(2, 0)
    assert finish(*[(Cost.ORDINARY, Work(10, 0.01)) for _ in range(4)], (Cost.ORDINARY, short))[0] is short


class Stuck:
    """Work whose every tick lasts until it is released."""

    def __init__(self):
        self.released = threading.Event()

    def advance(self, max_ticks):
        return self.released.wait(120)


def test_busy_worlds_keep_no_other_from_being_made_or_stepped():
    async def scenario():
        scheduler = Scheduler()
        stuck = Stuck()
        busy = [asyncio.create_task(scheduler.run_job(asyncio.Future(), cost, stuck)) for cost in [*Cost][1:] * 20]
        await asyncio.sleep(0)
        for cost in Cost:
            assert await scheduler.run_setup(cost, str, 1) == await scheduler.run(cost, str, 1) == "1"
            await scheduler.run_job(asyncio.Future(), cost, Work(100, 0.0001))
        assert not any(task.done() for task in busy)
        stuck.released.set()
        await asyncio.gather(*busy)
        scheduler.close()

    asyncio.run(scenario())
