"""Levels: one reader for each format, one plain description, and one compiler from that to edges and bodies."""

from sweptbox.levels.loading import LoadedLevel, load

__all__ = ["LoadedLevel", "load"]
