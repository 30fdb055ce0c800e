"""What compiled and written tasks check alike."""

import secrets
from collections.abc import Sequence

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.errors import Conflict, InvalidInput
from sweptbox.runtime.tables import Array


def random_seeds(count: int) -> Array:
    return (np.frombuffer(secrets.token_bytes(8 * count), np.uint64) >> np.uint64(1)).astype(np.int64)


def check_index(index: int, count: int) -> int:
    if not 0 <= index < count:
        raise InvalidInput(f"index is {index}, and must be from 0 to {count - 1}")
    return index


def check_none_over(over: Array, agents: int) -> None:
    """Refuses a step while a world's episode is over, where none restarts by itself."""
    if over.any():
        raise Conflict(f"the episode of environment {over.argmax() * agents} is over; reset it before the next step")


def check_work(count: int, starts: Array, ticks: int, limits: Limits) -> int:
    """Refuses too long a step of this many worlds, given their possible starts. Gives the most body-ticks of one."""
    body_ticks = ticks * int((starts["slot_count"] * np.maximum(starts["substeps"], 1)).max())
    limits.check("max_ticks", count * ticks, "num_envs times ticks_per_step")
    limits.check("max_body_ticks", count * body_ticks, "body-ticks in one step of all environments")
    return body_ticks


def odds_of(weights: Sequence[float] | None, level_count: int) -> Array:
    """The running sums of the levels' weights; empty if there are none."""
    if weights and len(weights) != level_count:
        raise InvalidInput(f"level_weights has {len(weights)} numbers, and there are {level_count} levels")
    return np.cumsum(weights or (), dtype=np.float64)
