"""`sweptbox compile`: fills the kernel cache."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

import sweptbox
from sweptbox.runtime.jit import Entry

# Kernels elsewhere, such as those of the compiled tasks, run in 2D only.
PACKAGES_IN_2D_AND_3D = ("sweptbox.kernels.", "sweptbox.levels.", "sweptbox.search.", "sweptbox.tasks.kernels.episodes")


def entry_points() -> Iterator[tuple[Entry, int]]:
    """Yields every entry point of the core, once for each number of dimensions that it runs in."""
    for module in pkgutil.walk_packages(sweptbox.__path__, "sweptbox."):
        all_dimensions = (2, 3) if module.name.startswith(PACKAGES_IN_2D_AND_3D) else (2,)
        for entry in vars(import_module(module.name)).values():
            if isinstance(entry, Entry) and entry.function.__module__ == module.name:
                for dimensions in all_dimensions:
                    yield entry, dimensions


def compile_all() -> None:
    for entry, dimensions in entry_points():
        entry[dimensions]  # looking it up compiles it, or loads it from the cache
