"""Checks the arrays that users pass in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.values import MAX_MAGNITUDE, Array
from sweptbox.errors import InvalidInput


def as_numbers(name: str, value: ArrayLike) -> Array:
    """Returns a value as an array of numbers or booleans, or refuses."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise InvalidInput(f"{name} must be an array of numbers: its rows differ in length") from None
    if array.dtype.kind not in "biuf":
        raise InvalidInput(f"{name} must be an array of numbers: it holds {array.dtype.name}")
    return array


def is_within(array: Array, least: float, greatest: float) -> bool:
    """Returns whether all numbers of an array that is not empty are in a range. NaN is in none."""
    # Finding the places of the extremes is several times quicker than `min` and `max`, for a small array.
    return bool(least <= array.item(array.argmin()) and array.item(array.argmax()) <= greatest)


def check_magnitude(name: str, array: Array) -> None:
    """Refuses numbers that are not finite, or beyond the limit."""
    if array.size and array.dtype != bool and not is_within(array, -MAX_MAGNITUDE, MAX_MAGNITUDE):
        raise InvalidInput(f"{name} must be finite, and at most {MAX_MAGNITUDE:g} in size")


def check_mask(name: str, value: ArrayLike) -> Array:
    """Returns a mask as booleans. One number, or any besides 0 and 1, is refused, since it is meant as an index."""
    array = as_numbers(name, value)
    if array.dtype != bool and not (array.ndim and np.isin(array, (0, 1)).all()):
        raise InvalidInput(f"{name} needs booleans, and takes no indices")
    return array.astype(bool, copy=False)


def check_array(name: str, value: ArrayLike, shape: tuple[int | None, ...], dtype: Any = np.float64) -> Array:
    """Returns a contiguous array of finite numbers within the limit, or refuses. None in `shape` is any length."""
    array = as_numbers(name, value)
    if array.shape == (0,) and len(shape) == 2 and shape[0] in (None, 0):  # an empty list has no rows to show a shape
        array = array.reshape(0, shape[1] or 0)
    fits = array.shape == shape or (
        array.ndim == len(shape)
        and all(size in (None, actual) for size, actual in zip(shape, array.shape, strict=True))
    )
    if not fits:
        wanted = ", ".join("n" if size is None else str(size) for size in shape)
        raise InvalidInput(f"{name} has the shape {array.shape}, and needs ({wanted})")
    check_magnitude(name, array)
    return np.ascontiguousarray(array, dtype)


def fit_axes(name: str, array: Array, axes: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    """Returns values of some shape as one for all, as (worlds, ...) or as (worlds, ids, ...), or refuses them.

    `axes` has the number of worlds, and perhaps that of ids. Only the number of an array's axes says which form it has,
    so no size of a batch makes it ambiguous. In the last form, an axis of length 1 stands for all.
    """
    count = array.ndim - len(shape)
    leading = array.shape[:count]
    if count >= 0 and array.shape[count:] == shape:
        if leading == axes[:count]:
            return array
        if count == 2 == len(axes) and leading in ((1, 1), (1, axes[1]), (axes[0], 1)):
            return np.broadcast_to(array, (*axes, *shape))
    options = f"{(axes[0], *shape)} for each world"
    if len(axes) == 2:
        options += f", {(*axes, *shape)} for each world and id, {(1, axes[1], *shape)} for each id"
    raise InvalidInput(f"{name} has the shape {array.shape}, and needs {options}, or {shape} for all")


def read_only(array: Array) -> Array:
    """Makes an array read-only, and returns it."""
    array.flags.writeable = False
    return array
