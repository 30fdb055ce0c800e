"""Refuses a large request before its models are made, since those take up to 300 times the bytes that describe them."""

from collections.abc import Iterable
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidInput, describe, describe_place

Place = tuple[str | int, ...]
FEW = 32  # Each of more items than this is taken to be a small part of the request, and is validated whole.
# The limit on the length of a field, wherever it stands.
COUNTED = {
    **dict.fromkeys(("bodies", "inputs"), "max_bodies"),
    **dict.fromkeys(("remove", "add", "update", "erase", "fill"), "max_edits"),
    "queries": "max_queries",
    "plans": "max_plans",
    "polygon": "max_polygon_points",
}


def prevalidate(model: type[BaseModel], content: Any, limits: Limits) -> None:
    """Checks the lengths of a request's lists, and validates it a part at a time, keeping nothing."""
    if isinstance(content, list) and len(model.model_fields) == 1:  # A list may stand for an object's only field.
        content = dict.fromkeys(model.model_fields, content)
    if isinstance(content, dict) and isinstance(plans := content.get("plans"), list):
        limits.check("max_ticks", sum(len(plan) for plan in plans if isinstance(plan, list)), "plans (in moves)")
    _validate(model, _abridge(model, content, (), limits), ())


def _abridge(kind: Any, content: Any, place: Place, limits: Limits) -> Any:
    """Validates the items of every list or map of models in some content, and gives it with one item left in each."""
    for member in _members(kind):
        origin = get_origin(member)
        arguments = get_args(member)
        if isinstance(content, list) and origin is tuple and arguments[-1] is ... and _holds_models(member):
            return list(_abridge_items(arguments[0], enumerate(content), len(content), place, limits).values())
        if isinstance(content, dict) and origin is dict and _holds_models(member):
            return _abridge_items(arguments[1], content.items(), len(content), place, limits)
        if isinstance(content, dict) and _is_model(member):
            return content | _abridge_fields(member, content, place, limits)
    return content


def _abridge_fields(model: type[BaseModel], content: dict[str, Any], place: Place, limits: Limits) -> dict[str, Any]:
    abridged = {}
    for name, field in model.model_fields.items():
        if isinstance(value := content.get(name), list | dict):
            if name in COUNTED:
                limits.check(COUNTED[name], len(value), describe_place((*place, name)))
            abridged[name] = _abridge(field.annotation, value, (*place, name), limits)
    return abridged


def _abridge_items(
    kind: Any, items: Iterable[tuple[Any, Any]], count: int, place: Place, limits: Limits
) -> dict[Any, Any]:
    last = {}
    for key, item in items:
        last = {key: _abridge(kind, item, (*place, key), limits) if count <= FEW else item}
        _validate(kind, last[key], (*place, key))
    return last


def _validate(kind: Any, content: Any, place: Place) -> None:
    try:
        _adapter(kind).validate_python(content)
    except ValidationError as error:
        raise InvalidInput(describe(error, place)) from None


def _members(kind: Any) -> list[Any]:
    """The members of a union, or the type itself, without their annotations."""
    if get_origin(kind) is Annotated:
        return _members(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [found for member in get_args(kind) for found in _members(member)]
    return [kind]


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


@cache
def _holds_models(kind: Any) -> bool:
    return any(_is_model(member) or any(map(_holds_models, get_args(member))) for member in _members(kind))


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(Annotated[kind, Field(fail_fast=True)] if get_origin(kind) is tuple else kind)
