"""The entries of a world's journal, in a state folder or a replay. Each is a call that changed the world.

The same calls give the same bits, so a change is brought back by making its call again.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, Self

import orjson
from pydantic import Base64Bytes, TypeAdapter

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import Many
from sweptbox.definitions.plain_data import as_plain_data
from sweptbox.definitions.steps import LevelEdit, LevelEditStep, Step
from sweptbox.definitions.values import Id, Vector
from sweptbox.errors import InvalidInput
from sweptbox.runtime.caching import PACKAGE, sources_digest

Method = Literal[
    "step",
    "edit_level",
    "reset",
    "checkpoint",
    "add",
    "add_many",
    "update",
    "remove",
    "restore",
    "record",
    "stop_recording",
]
_validate_entry = TypeAdapter(tuple[Method, list[Any], dict[str, Any]]).validator.validate_python
_NO_ARGUMENTS: TypeAdapter[Any] = TypeAdapter(tuple[()])
_ARGUMENTS: dict[Method, TypeAdapter[Any]] = {
    "add": TypeAdapter(Many[Body]),
    "add_many": TypeAdapter(tuple[Body, Many[Vector], Many[Vector] | None]),
    "update": TypeAdapter(tuple[Id]),
    "remove": TypeAdapter(tuple[Id]),
    "restore": TypeAdapter(tuple[Base64Bytes]),
}
_dump_step = TypeAdapter(Step).serializer.to_python
_dump_body = TypeAdapter(Body).serializer.to_python


@cache
def physics_digest() -> str:
    """Returns a hash of the code that plays a journal.

    It covers the whole core, so it does not matter in which folder a rule of physics lives. Two builds with different
    digests may still give the same bits.
    """
    return sources_digest(PACKAGE)


class WorldChange(NamedTuple):
    """A call of one of the methods of `World` that change it."""

    method: Method
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = {}

    @classmethod
    def of_step(cls, step: Step) -> Self:
        return cls("edit_level" if type(step) is LevelEditStep else "step", (), step_fields(step))

    def apply(self, world: Any) -> Any:
        """Makes the call on a `World`, and returns its result."""
        return getattr(world, self.method)(*self.arguments, **self.keywords)


def step_fields(step: Step) -> dict[str, Any]:
    """Returns the fields that a step was given."""
    fields: dict[str, Any] = _dump_step(step, exclude_unset=True, by_alias=True)
    for query, query_fields in zip(step.queries, fields.get("queries", ()), strict=True):
        query_fields["type"] = query.type  # a model has it by default
    return fields


def _plain_argument(value: Any) -> Any:
    if isinstance(value, Body):  # without the fields of a subclass, which no world reads
        return _dump_body(value, exclude_unset=True)
    if isinstance(value, Iterator):  # checking it has used it up
        raise TypeError
    return as_plain_data(value)


def encode_change(change: WorldChange) -> bytes:
    """Returns a change as one line of JSON: `[method, arguments, keywords]`."""
    try:
        return orjson.dumps(tuple(change), default=_plain_argument)
    except TypeError as error:
        raise InvalidInput(f"this {change.method} cannot be recorded ({error}); give lists, numbers and text") from None


def read_change(entry: Any) -> WorldChange:
    """Returns the change that a decoded entry stands for, or raises a `ValueError`. A world checks its keywords."""
    method, arguments, keywords = _validate_entry(entry)
    if method == "edit_level":
        LevelEdit.model_validate(keywords)
    elif keywords and method not in ("step", "update"):
        raise ValueError(f"{method} takes no keywords")
    return WorldChange(method, _ARGUMENTS.get(method, _NO_ARGUMENTS).validate_python(arguments), keywords)
