"""Moves the position and the path of a legend's body from its cell into the world."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

Mapper = Callable[[Sequence[float]], Sequence[float]]  # from a cell's coordinates to the world's


class InWorld(float):
    """A coordinate that is the world's already, since it came from an object's field."""


def is_number(value: Any) -> bool:
    """Returns whether a value is a number that can be added to a float. Its range is for a body's check."""
    is_numeric = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    return is_numeric and bool(abs(value) < 1e18)


def place_point(point: Any, to_world: Mapper, own: Sequence[float] = ()) -> Any:
    """Returns a point in the world. A null part is that of `own`. What is no point stays, for the check to refuse."""
    if not isinstance(point, list | tuple | np.ndarray) or len(point) not in (2, 3):
        return point
    parts = [own[axis] if part is None and axis < len(own) else part for axis, part in enumerate(point)]
    if not all(map(is_number, parts)):
        return point
    stays = [part is None or isinstance(part, InWorld) for part in point]
    moved = to_world([0.0 if stay else part for part, stay in zip(parts, stays, strict=True)])
    return tuple(part if stays[axis] or axis >= len(moved) else float(moved[axis]) for axis, part in enumerate(parts))


def path_points(fields: Mapping[str, Any]) -> Sequence[Any]:
    """Returns the points of the path among a body's unchecked fields, or none."""
    path = fields.get("path")
    points = dict(path).get("points") if isinstance(path, Mapping | BaseModel) else None
    return list(points) if isinstance(points, list | tuple | np.ndarray) else ()


def place_path(fields: Mapping[str, Any], to_world: Mapper, own: Sequence[float] = ()) -> dict[str, Any]:
    """Returns a body's fields with the points of its path, if it has one, in the world."""
    points = [place_point(point, to_world, own) for point in path_points(fields)]
    return {**fields, "path": dict(fields["path"]) | {"points": points}} if points else dict(fields)
