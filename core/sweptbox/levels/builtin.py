"""The levels that come with Sweptbox."""

from importlib.resources import files
from typing import Any

SETTINGS_3D: dict[str, Any] = {"dimensions": 3, "gravity": (0.0, -2400.0, 0.0)}  # for a level with height: y is up


def builtin_levels() -> dict[str, str]:
    """Returns each level's character grid by its name. They load with no options."""
    return _texts(".txt")


def builtin_levels_3d() -> dict[str, str]:
    """Returns each 3D level's native text by its name. They load in a world with `SETTINGS_3D`."""
    return _texts(".json")


def _texts(suffix: str) -> dict[str, str]:
    grids = sorted((files("sweptbox.levels") / "grids").iterdir(), key=lambda grid: grid.name)
    return {grid.name.removesuffix(suffix): grid.read_text("utf-8") for grid in grids if grid.name.endswith(suffix)}
