"""The levels that come with Sweptbox."""

from importlib.resources import files


def builtin_levels() -> dict[str, str]:
    """Each level's name and its character grid, which loads with no options."""
    grids = sorted((files("sweptbox.levels") / "grids").iterdir(), key=lambda grid: grid.name)
    return {grid.name.removesuffix(".txt"): grid.read_text("utf-8") for grid in grids if grid.name.endswith(".txt")}
