"""A struct of arrays, as Python sees it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class ColumnArrays:
    """Gives each field of a (..., words, slots) block as a view of shape (..., slots) or (..., slots, dimensions)."""

    def __init__(self, words: Array, dtype: np.dtype[Any], memory: memoryview | bytearray) -> None:
        """`memory` holds the words, from the first on."""
        self.words = words
        self.dtype = dtype
        self._memory = memory
        self._views: dict[str, Array] = {}

    def __getitem__(self, field: str) -> Array:
        if field not in self._views:
            kind, offset = self.dtype.fields[field][:2]  # type: ignore[index]
            *outer, column, step = self.words.strides
            word = self.words.itemsize
            axes = [column * stride // word for stride in np.empty(kind.shape).strides]
            shape = (*self.shape, *kind.shape)
            start = offset // word * column + offset % word
            self._views[field] = np.ndarray(shape, kind.base, self._memory, start, (*outer, step, *axes))
        return self._views[field]

    def __setitem__(self, field: str, values: Any) -> None:
        self[field][...] = values

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.words.shape[:-2], self.words.shape[-1]

    def take(self, slots: Any) -> Array:
        """Copies some slots of one world out, as records."""
        return np.ascontiguousarray(self.words.T[slots]).view(self.dtype)[:, 0]
