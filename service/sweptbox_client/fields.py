"""Converts between Python's values and the fields of a message."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from sweptbox.definitions.values import Id
from sweptbox.errors import validating

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read(model: type[T], reply: Any) -> T:
    """Converts a decoded reply to its model. Fields that the model does not know are passed over, at every depth."""
    return cast(T, _adapter(model).validate_python(reply, extra="ignore"))


_ID_ADAPTER = TypeAdapter(dict[str, Id])  # In a dict, so that an error's message names the field


def checked(id: str) -> str:
    """Returns an id, or raises if it is invalid. In a path or a log, a slash or a line break would mean something."""
    with validating():
        _ID_ADAPTER.validate_python({"id": id})
    return id


def given(**fields: Any) -> dict[str, Any]:
    """Returns the fields that are not None, so that the server's defaults apply to the others."""
    return {name: value for name, value in fields.items() if value is not None}
