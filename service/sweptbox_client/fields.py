"""Converts between Python's values and the fields of a message."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from sweptbox.definitions.values import Id
from sweptbox.errors import validating

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read(kind: type[T], reply: Any) -> T:
    return cast(T, _adapter(kind).validate_python(reply))


def checked(id: str) -> str:
    """Validates an id. It goes into paths and logs, where a slash or a line break would mean something else."""
    with validating():
        return read(dict[str, Id], {"id": id})["id"]


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
