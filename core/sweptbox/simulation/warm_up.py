"""Compiles the kernels ahead of their first use."""

from sweptbox.kernels.queries import answer, cast_rays, find_buried
from sweptbox.kernels.tick import run_ticks

ENTRIES = (run_ticks, answer, cast_rays, find_buried)


def warm_up(dimensions: int) -> None:
    """Loads the kernels from the cache, or compiles them, saying so on standard error."""
    for entry in ENTRIES:
        entry[dimensions]
