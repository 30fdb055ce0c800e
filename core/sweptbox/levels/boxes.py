"""The boxes of a level with height, as arrays of `BOX`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sweptbox.definitions.levels import Report, Solid
from sweptbox.definitions.values import MAX_MAGNITUDE
from sweptbox.errors import SweptboxError
from sweptbox.levels.description import Flags, Floats

# The corners are those before the box is rotated about its centre. The rotation is a unit quaternion.
BOX = np.dtype([("low", "<f8", 3), ("high", "<f8", 3), ("rotation", "<f8", 4), ("one_way", "?")])
Boxes = NDArray[np.void]
NO_BOXES: Boxes = np.frombuffer(b"", BOX)
NO_ROTATION = (0.0, 0.0, 0.0, 1.0)
RIGHT_ANGLE = 1e-12  # a cosine that is less comes from rounding


def boxes_between(low: ArrayLike, high: ArrayLike, one_way: ArrayLike = False) -> Boxes:
    """Returns unrotated boxes with these (n, 3) corners."""
    boxes = np.empty(np.shape(low)[0], BOX)
    boxes["low"] = low
    boxes["high"] = high
    boxes["rotation"] = NO_ROTATION
    boxes["one_way"] = one_way
    return boxes


def are_rotated(boxes: Boxes) -> Flags:
    """Returns which boxes are rotated."""
    return np.asarray(boxes["rotation"][:, :3].any(axis=1))


def axes_of(boxes: Boxes) -> Floats:
    """Returns the (n, 3, 3) directions of each box's own axes."""
    turn = boxes["rotation"][:, None, :3]
    turn_w = boxes["rotation"][:, None, 3:]
    across = 2 * np.cross(turn, np.eye(3))
    return np.asarray(np.eye(3) + across * turn_w + np.cross(turn, across))


def corners_of(boxes: Boxes) -> Floats:
    """Returns the (n, 2, 3) low and high corners of each box's bounds."""
    corners = np.stack([boxes["low"], boxes["high"]], axis=1)
    rotated = np.flatnonzero(are_rotated(boxes))
    if len(rotated):
        low = corners[rotated, 0]
        high = corners[rotated, 1]
        extent = (np.abs(axes_of(boxes[rotated])) * (high - low)[:, :, None] / 2).sum(axis=1)
        corners[rotated, 0] = (low + high) / 2 - extent
        corners[rotated, 1] = (low + high) / 2 + extent
    return corners


def boxes_from_solids(solids: Sequence[Solid], field: str, up: Sequence[float], error: type[SweptboxError]) -> Boxes:
    """Returns the solids that are boxes. One rotated by right angles becomes unrotated, and a one-way one its top."""
    places = [place for place, solid in enumerate(solids) if solid.box]
    if not places:
        return NO_BOXES
    if len(up) != 3:
        raise error(f"{field}[{places[0]}].box needs a world with dimensions=3; in 2D, give a rect")
    chosen = [solids[place] for place in places]
    numbers = np.array([solid.box for solid in chosen])
    boxes = boxes_between(numbers[:, :3], numbers[:, :3] + numbers[:, 3:], [solid.one_way for solid in chosen])
    if rotated := [place for place, solid in enumerate(chosen) if solid.rotation]:
        boxes[rotated] = _rotate(boxes[rotated], np.array([chosen[place].rotation for place in rotated]))
    if boxes["one_way"].any():
        boxes[boxes["one_way"]] = tops_of(boxes[boxes["one_way"]], up)
    beyond = np.flatnonzero(np.abs(corners_of(boxes)).max(axis=(1, 2)) > MAX_MAGNITUDE)
    if len(beyond):
        raise error(f"{field}[{places[beyond[0]]}].box reaches beyond 1e9; move it nearer to the origin")
    return boxes


def _rotate(boxes: Boxes, rotations: Floats) -> Boxes:
    """Gives boxes their quaternions, normalised, and swaps the sides of those that turn by right angles instead."""
    x, y, z, w = rotations.T
    # A quaternion and its negative are one rotation, so the first of w, x, y and z that is not 0 is made positive.
    sign = np.sign(np.where(w != 0, w, np.where(x != 0, x, np.where(y != 0, y, z))))
    boxes["rotation"] = rotations / (sign * np.sqrt(x * x + y * y + z * z + w * w))[:, None] + 0.0
    axes = np.abs(axes_of(boxes))
    square = (axes > RIGHT_ANGLE).sum(axis=(1, 2)) == 3
    low = boxes["low"][square]
    high = boxes["high"][square]
    growth = (np.take_along_axis(high - low, axes[square].argmax(axis=1), axis=1) - (high - low)) / 2
    boxes[square] = boxes_between(low - growth, high + growth, boxes["one_way"][square])
    return boxes


def tops_of(boxes: Boxes, up: Sequence[float]) -> Boxes:
    """Returns the upper face of each box that is nearest to horizontal, as a box with no thickness."""
    axes = axes_of(boxes)
    tops = boxes.copy()
    every = np.arange(len(boxes))
    rises = (axes * up).sum(axis=2)
    axis = np.abs(rises).argmax(axis=1)
    low = boxes["low"][every, axis]
    high = boxes["high"][every, axis]
    plane = np.where(rises[every, axis] > 0, high, low)
    tops["low"][every, axis] = tops["high"][every, axis] = plane
    # The top turns about its own centre, which the turn of the box has moved.
    shift = (axes[every, axis] - np.eye(3)[axis]) * (plane - (low + high) / 2)[:, None]
    tops["low"] += shift
    tops["high"] += shift
    return tops


def sorted_boxes(boxes: Boxes) -> Boxes:
    """Returns the same boxes in an order that follows from their geometry alone, as a read-only array."""
    keys = np.column_stack([boxes[name] for name in ("low", "high", "rotation", "one_way")])
    ordered = boxes[np.lexsort(keys.T[::-1])]
    ordered.flags.writeable = False
    return ordered


def as_solids(boxes: Boxes) -> list[dict[str, Any]]:
    """Returns boxes as a level lists them, except that a one-way one has no thickness."""
    solids = [{"box": box} for box in np.hstack([boxes["low"], boxes["high"] - boxes["low"]]).tolist()]
    for place in np.flatnonzero(are_rotated(boxes)).tolist():
        solids[place]["rotation"] = boxes["rotation"][place].tolist()
    for place in np.flatnonzero(boxes["one_way"]).tolist():
        solids[place]["one_way"] = True
    return solids


def report_with_boxes(report: Report, boxes: Boxes) -> Report:
    """Returns a report that counts some boxes as the level's, and whose `box_bounds` take them in."""
    if not len(boxes):
        return report
    points = corners_of(boxes).reshape(-1, 3)
    if report.box_bounds:
        points = np.concatenate([points, np.cumsum(np.reshape(report.box_bounds, (2, 3)), axis=0)])
    low = points.min(axis=0)
    high = points.max(axis=0)
    return dataclasses.replace(report, box_count=len(boxes), box_bounds=(*low.tolist(), *(high - low).tolist()))
