"""Changes to a running world."""

from collections.abc import Sized
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import Box, Many, Rect, Solid
from sweptbox.definitions.values import Definition, Id

RECT = TypeAdapter[Rect](Rect)
BOX = TypeAdapter[Box](Box)


def _rect_or_box(numbers: Any) -> Rect | Box:
    """Validates a rect or a box, chosen by length, so that a fault is reported once and with its place."""
    return (BOX if isinstance(numbers, Sized) and len(numbers) > 4 else RECT).validate_python(numbers)


Region = Annotated[Rect | Box, BeforeValidator(_rect_or_box)]


class LevelEdit(Definition):
    """Changes to a level. It is erased first, and then filled."""

    erase: Many[Region] = ()
    """Rects [left, top, width, height] to cut out of the level. In 3D, also boxes as a solid gives them."""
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
        """How many edits there are, as `max_edits` counts them."""
        return len(self.remove) + len(self.add) + len(self.update) + len(self.erase) + len(self.fill)
