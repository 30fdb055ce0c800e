"""A struct of arrays, as Python sees it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class ColumnArrays:
    """Python's view of `Columns`. It gives each field as an array of shape (..., slots) or (..., slots, dimensions)."""

    def __init__(self, words: Array, dtype: np.dtype[Any], memory: memoryview | bytearray) -> None:
        """`words` is (..., words of a row, slots), and `memory` is the same as flat bytes."""
        self.words = words
        self.dtype = dtype
        self._memory = memory
        self._views: dict[str, Array] = {}

    def __getitem__(self, field: str) -> Array:
        if field not in self._views:
            self._views[field] = self._view(field)
        return self._views[field]

    def _view(self, field: str) -> Array:
        dtype, offset = self.dtype.fields[field][:2]  # type: ignore[index]
        *outer_strides, column_stride, slot_stride = self.words.strides
        word_bytes = self.words.itemsize
        axis_strides = [column_stride * stride // word_bytes for stride in np.empty(dtype.shape).strides]
        start = offset // word_bytes * column_stride + offset % word_bytes
        strides = (*outer_strides, slot_stride, *axis_strides)
        return np.ndarray((*self.shape, *dtype.shape), dtype.base, self._memory, start, strides)

    def __setitem__(self, field: str, values: Any) -> None:
        self[field][...] = values

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.words.shape[:-2], self.words.shape[-1]

    def take(self, slots: Any) -> Array:
        """Copies some slots of one world out, as records."""
        return np.ascontiguousarray(self.words.T[slots]).view(self.dtype)[:, 0]
