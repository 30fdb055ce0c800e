"""Effects: what happens to some bodies when one reports an event."""

from typing import Annotated

from pydantic import AfterValidator, Field

from sweptbox.definitions.values import (
    EVERY_LAYER,
    OMIT_NONE,
    Count,
    Definition,
    Flag,
    LayerName,
    Number,
    Vector,
    single_error,
)

EFFECT_FIELDS = ("on_enter", "on_exit", "on_hit")  # of a body
SELF = "$self"
OTHER = "$other"
MAX_TARGETS = 64  # of one kind of event


def _check_target(target: str) -> str:
    if target == EVERY_LAYER or (target.startswith("$") and target not in (SELF, OTHER)):
        raise ValueError(f'{target!r} is no target: give an id, a layer, "{OTHER}" or "{SELF}"')
    return target


Destination = Annotated[
    Vector | Annotated[str, Field(strict=True, pattern=r"^([A-Za-z0-9_-]{1,64}|\$self|\$other)$")],
    single_error(f'give a vector, the id of a body, "{OTHER}" or "{SELF}"'),
]
PartialVector = Annotated[tuple[Number | None, ...], Field(min_length=2, max_length=3)]


class Effect(Definition):
    """Changes to a body, as an update would make them. What is left out stays as it is."""

    active: Annotated[Flag | None, OMIT_NONE] = None
    boosts: Annotated[Count | None, OMIT_NONE] = None
    """How many its controller then has."""
    velocity: Annotated[PartialVector | None, OMIT_NONE] = None
    """A null part keeps the velocity along that axis."""
    position: Annotated[Destination | None, OMIT_NONE] = None
    """A vector, or the body whose position to take."""


Effects = Annotated[dict[Annotated[LayerName, AfterValidator(_check_target)], Effect], Field(max_length=MAX_TARGETS)]
"""The effects of one kind of event, by target."""
