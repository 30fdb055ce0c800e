"""`sweptbox compile`: fills the kernel cache."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

import sweptbox
from sweptbox.runtime.jit import Entry

ANY_DIMENSIONS = "sweptbox.kernels.", "sweptbox.search."  # Those elsewhere, such as the environments', are 2D.


def entry_points() -> Iterator[tuple[Entry, int]]:
    """Every entry point of the core, once for each number of dimensions that it runs in."""
    for module in pkgutil.walk_packages(sweptbox.__path__, "sweptbox."):
        for entry in vars(import_module(module.name)).values():
            if isinstance(entry, Entry) and entry.function.__module__ == module.name:
                for dimensions in (2, 3) if module.name.startswith(ANY_DIMENSIONS) else (2,):
                    yield entry, dimensions


def compile_all() -> None:
    for entry, dimensions in entry_points():
        entry[dimensions]
