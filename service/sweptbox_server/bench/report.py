"""Figures as text."""

import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any


def short(number: float) -> str:
    """Formats a number to three figures: 12.3 M."""
    if number >= 999_500:
        return f"{number / 1e6:.3g} M"
    if number >= 999.5:
        return f"{number / 1e3:.3g} k"
    return f"{number:.3g}"


def table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Formats rows as a Markdown table that also lines up in a terminal."""
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    lines = [heading, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def machine(*packages: str) -> dict[str, Any]:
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
