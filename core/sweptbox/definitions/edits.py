"""Changes to a running world."""

from typing import Any

from pydantic import Field

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import Many, Rect, Solid
from sweptbox.definitions.values import Definition, Id


class LevelEdit(Definition):
    """Changes to a level. It is erased first, and then filled."""

    erase: Many[Rect] = ()
    """Rects [left, top, width, height] to cut out of the level."""
    fill: Many[Solid] = ()
    """Solids to join to the level."""


class Edits(LevelEdit):
    """Changes that happen together or not at all, in the order remove, add, update, erase, fill."""

    remove: Many[Id] = ()
    """Ids of bodies to remove."""
    add: Many[Body] = ()
    """Bodies to add."""
    update: dict[Id, dict[str, Any]] = Field(default_factory=dict)
    """For each id, the fields to change."""

    @property
    def edit_count(self) -> int:
        return len(self.remove) + len(self.add) + len(self.update) + len(self.erase) + len(self.fill)
