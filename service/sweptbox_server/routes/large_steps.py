"""Validates a large request for many worlds one step at a time, so that it holds up nobody."""

import asyncio
from time import perf_counter
from typing import Any

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.steps import Step
from sweptbox.errors import SweptboxError
from sweptbox_server.hosting.scheduler import HEAD_START_SECONDS, Cost, Scheduler
from sweptbox_server.messages.prevalidation import prevalidate
from sweptbox_server.messages.steps import step_or_refusal

SHORT_ITEMS = 128  # In each list or map of a step


async def validate_each_step(content: Any, cost: Cost, limits: Limits, scheduler: Scheduler) -> None:
    """Replaces each step of a large request by its model or its refusal. What else is wrong is left for `ManySteps`.

    Short steps are validated on the event loop, a millisecond at a time. That is where they will run, and what a thread
    has made on another core is slow to read.
    """
    worlds = content.get("worlds") if isinstance(content, dict) else None
    if not isinstance(worlds, dict):
        return
    limits.check("max_worlds", len(worlds), "worlds")
    turn_ends = perf_counter() + HEAD_START_SECONDS
    for id, fields in worlds.items():
        if _is_long(fields):
            worlds[id] = await scheduler.run_setup(cost, _validate_long, fields, cost, limits)
        else:
            worlds[id] = step_or_refusal(fields)
        if perf_counter() > turn_ends:
            await asyncio.sleep(0)
            turn_ends = perf_counter() + HEAD_START_SECONDS


def _is_long(fields: Any) -> bool:
    """Returns whether a step has a list or a map of many items."""
    if type(fields) is dict:
        for part in fields.values():
            if type(part) in (list, dict) and len(part) > SHORT_ITEMS:
                return True
    return False


def _validate_long(fields: Any, cost: Cost, limits: Limits) -> Step | SweptboxError:
    try:
        if cost is Cost.BULKY:
            prevalidate(Step, fields, limits)
    except SweptboxError as error:
        return error.with_traceback(None)
    return step_or_refusal(fields)
