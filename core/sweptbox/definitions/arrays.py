"""Checks the arrays that users pass in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sweptbox.definitions.values import MAX_MAGNITUDE, Array
from sweptbox.errors import InvalidInput


def check_array(name: str, value: ArrayLike, shape: tuple[int | None, ...], dtype: Any = np.float64) -> Array:
    """Returns a contiguous array of finite numbers within the limit, or refuses. None in `shape` is any length."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise InvalidInput(f"{name} must be an array of numbers: its rows differ in length") from None
    if array.dtype.kind not in "biuf":
        raise InvalidInput(f"{name} must be an array of numbers: it holds {array.dtype.name}")
    if array.shape == (0,) and len(shape) == 2 and shape[0] in (None, 0):  # an empty list has no rows to show a shape
        array = array.reshape(0, shape[1] or 0)
    fits = array.ndim == len(shape) and all(
        size in (None, actual) for size, actual in zip(shape, array.shape, strict=True)
    )
    if not fits:
        wanted = ", ".join("n" if size is None else str(size) for size in shape)
        raise InvalidInput(f"{name} has the shape {array.shape}, and needs ({wanted})")
    if array.size and not -MAX_MAGNITUDE <= float(array.min()) <= float(array.max()) <= MAX_MAGNITUDE:
        raise InvalidInput(f"{name} must be finite, and at most {MAX_MAGNITUDE:g} in size")
    return np.ascontiguousarray(array, dtype)


def read_only(array: Array) -> Array:
    """Makes an array read-only, and returns it."""
    array.flags.writeable = False
    return array
