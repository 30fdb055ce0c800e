"""Checks a large request piece by piece, so that a faulty one is refused before its models are made.

Those take up to 300 times the bytes that describe them, and pydantic would make them all before it reported a fault.
"""

from collections.abc import Iterable
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidInput, describe_error, describe_place

Place = tuple[str | int, ...]  # Where something is in a request, such as ("bodies", 3, "radius")
# In a list or map of more items, each is taken to be a small part of the request, and is validated in one go.
FEW_ITEMS = 32
# The limit on the length of each field, wherever in a request it stands.
LENGTH_LIMITS = {
    "bodies": "max_bodies",
    "inputs": "max_bodies",
    "remove": "max_edits",
    "add": "max_edits",
    "update": "max_edits",
    "erase": "max_edits",
    "fill": "max_edits",
    "queries": "max_queries",
    "starts": "max_queries",
    "ends": "max_queries",
    "positions": "max_bodies",
    "velocities": "max_bodies",
    "plans": "max_plans",
    "polygon": "max_polygon_points",
}


def prevalidate(model: type[BaseModel], content: Any, limits: Limits) -> None:
    """Raises if a request is invalid, or has a list that is over its limit. It keeps none of the models."""
    if isinstance(content, list) and len(model.model_fields) == 1:  # A list may stand for an object's only field.
        content = dict.fromkeys(model.model_fields, content)
    plans = content.get("plans") if isinstance(content, dict) else None
    if isinstance(plans, list):
        moves = sum(len(plan) for plan in plans if isinstance(plan, list))
        limits.check("max_ticks", moves, "plans (in moves)")
    shortened = _check_and_shorten(model, content, (), limits)
    _validate(model, shortened, ())


def _check_and_shorten(annotation: Any, content: Any, place: Place, limits: Limits) -> Any:
    """Validates each item of every list or map of models in `content`.

    Returns the content with one item left in each of those, which is cheap to validate as a whole.
    """
    for member in _union_members(annotation):
        origin = get_origin(member)
        arguments = get_args(member)
        if isinstance(content, list) and origin is tuple and arguments[-1] is ... and _holds_models(member):
            last = _check_and_shorten_items(arguments[0], enumerate(content), len(content), place, limits)
            return list(last.values())
        if isinstance(content, dict) and origin is dict and _holds_models(member):
            return _check_and_shorten_items(arguments[1], content.items(), len(content), place, limits)
        if isinstance(content, dict) and _is_model(member):
            return content | _check_and_shorten_fields(member, content, place, limits)
    return content


def _check_and_shorten_fields(
    model: type[BaseModel], content: dict[str, Any], place: Place, limits: Limits
) -> dict[str, Any]:
    """Checks the length and the items of each list or map among a model's fields. Returns those fields, shortened."""
    shortened = {}
    for name, field in model.model_fields.items():
        value = content.get(name)
        if isinstance(value, list | dict):
            if name in LENGTH_LIMITS:
                limits.check(LENGTH_LIMITS[name], len(value), describe_place((*place, name)))
            shortened[name] = _check_and_shorten(field.annotation, value, (*place, name), limits)
    return shortened


def _check_and_shorten_items(
    annotation: Any, items: Iterable[tuple[Any, Any]], count: int, place: Place, limits: Limits
) -> dict[Any, Any]:
    """Validates the `count` items of a list or map one at a time. Returns only the last, by its index or key."""
    last = {}
    for key, item in items:
        if count <= FEW_ITEMS:
            item = _check_and_shorten(annotation, item, (*place, key), limits)
        _validate(annotation, item, (*place, key))
        last = {key: item}
    return last


def _validate(annotation: Any, content: Any, place: Place) -> None:
    try:
        _adapter(annotation).validate_python(content)
    except ValidationError as error:
        raise InvalidInput(describe_error(error, place)) from None


def _union_members(annotation: Any) -> list[Any]:
    """Returns the members of a union, or the type itself, without their annotations."""
    if get_origin(annotation) is Annotated:
        return _union_members(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [inner for member in get_args(annotation) for inner in _union_members(member)]
    return [annotation]


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


@cache
def _holds_models(annotation: Any) -> bool:
    """Returns whether a type is a pydantic model, or has one anywhere inside."""
    return any(_is_model(member) or any(map(_holds_models, get_args(member))) for member in _union_members(annotation))


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(Annotated[annotation, Field(fail_fast=True)] if get_origin(annotation) is tuple else annotation)
