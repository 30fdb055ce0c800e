"""Times workloads side by side, refuses the figure of one that ended badly, and formats the figures."""

import os
import platform
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any


class InvalidScene(Exception):
    """A scene did not end as it should, so its timing means nothing."""


def require(condition: object, fault: str) -> None:
    """Raises `InvalidScene` with the message `fault` unless a condition holds."""
    if not condition:
        raise InvalidScene(fault)


class Workload(ABC):
    """A fixed amount of work that can be done again and again. Only `run` is timed."""

    unit: str
    """What `run` counts."""
    one_core = True
    """Work on one core is timed in CPU seconds, which other programs disturb less than they do the wall clock."""

    def prepare(self) -> None:  # noqa: B027
        """Goes back to the start."""

    @abstractmethod
    def run(self) -> int:
        """Does the work, and returns how many units it was."""

    @abstractmethod
    def check(self) -> None:
        """Raises `InvalidScene` unless the last run ended well."""

    def close(self) -> None:  # noqa: B027
        """Frees what lives outside this process."""

    def clock(self) -> float:
        """Returns the seconds on the clock that times the work."""
        return time.process_time() if self.one_core else time.perf_counter()

    def rate(self) -> float:
        """Runs and checks the work once, and returns the units per second."""
        self.prepare()
        started = self.clock()
        count = self.run()
        seconds = self.clock() - started
        self.check()
        return count / max(seconds, 1e-9)


def measure_interleaved(workloads: Sequence[Workload], rounds: int) -> list[list[float]]:
    """Returns each workload's rate in each round. They alternate, so a slow spell of the machine falls on all."""
    rates = [[workload.rate() for workload in workloads] for _ in range(1 + rounds)]
    return [list(column) for column in zip(*rates[1:], strict=True)]  # The first round only warms up.


def median_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Returns the median of the ratios of each round, since neighbouring runs share the machine's load."""
    return statistics.median(one / other for one, other in zip(ours, theirs, strict=True))


def format_number(number: float) -> str:
    """Formats a number to three figures: 12.3 M."""
    if number >= 999_500_000:
        return f"{number / 1e9:.3g} G"
    if number >= 999_500:
        return f"{number / 1e6:.3g} M"
    if number >= 999.5:
        return f"{number / 1e3:.3g} k"
    return f"{number:.3g}"


def format_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Formats rows as a Markdown table that also lines up in a terminal."""
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    lines = [heading, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def describe_machine(*packages: str) -> dict[str, Any]:
    """Describes the machine that the figures were measured on."""
    versions = {"python": platform.python_version()}
    for package in ("sweptbox", "numba", "numpy", *packages):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {"processor": _processor(), "cores": os.cpu_count(), "system": platform.system(), "versions": versions}


def _processor() -> str:
    with suppress(OSError, IndexError):
        return Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip(" \t:")
    return platform.processor() or platform.machine()
