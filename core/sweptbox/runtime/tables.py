"""Tables: the numpy arrays that own the memory which kernels see."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, Self, get_args, get_origin

import numpy as np

from sweptbox.runtime.columns import Array as Array
from sweptbox.runtime.columns import ColumnArrays
from sweptbox.runtime.layouts import CACHE_LINE, WORD_BYTES, Columns, fields, layout

ALIASING_WORDS = 128  # columns whose length is a multiple of this compete for the same few lines of the cache


def as_bytes(array: Array) -> Array:
    """Views records as plain bytes, which numpy copies many times faster."""
    return array.view(np.dtype((np.void, array.itemsize))) if array.dtype.names else array


def _zeros(shape: tuple[int, ...], kind: np.dtype[Any]) -> Array:
    """Allocates zeros that start on a cache line, so that a 64-byte record takes one line and not two."""
    memory = np.zeros(math.prod(shape) * kind.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, kind, memory, -memory.ctypes.data % CACHE_LINE)


@cache
def _span(kind: Any, dimensions: int, name: str) -> tuple[np.dtype[Any], bool]:
    """The item type of a span, and whether it is a struct of arrays."""
    for part in name.split("."):
        kind = fields(kind)[part]
    return layout(get_args(kind)[0], dimensions), get_origin(kind) is Columns


class Table:
    """Some records of one kind, and an array for each of their spans.

    A `Span` has the shape (records, length), and `Columns` (records, words, length). A span is named by its field, or
    by a dotted path. Whatever writes an address also keeps the array, so no span outlives its memory.
    """

    def __init__(self, kind: type, dimensions: int, count: int = 1) -> None:
        self.kind, self.dimensions = kind, dimensions
        self.records: Array = np.zeros(count, layout(kind, dimensions))
        self.arrays: dict[str, Array] = {}
        self._columns: dict[str, ColumnArrays] = {}

    def __getitem__(self, name: str) -> Any:
        """A span's array, or its `ColumnArrays`. Either gives a field as (records, length, ...)."""
        return self._columns.get(name) or self.arrays[name]

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a table holds addresses, and cannot be pickled")

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + sum(array.nbytes for array in self.arrays.values())

    def item_type(self, name: str) -> np.dtype[Any]:
        return _span(self.kind, self.dimensions, name)[0]

    def length(self, name: str) -> int:
        return int(self.arrays[name].shape[-1]) if name in self.arrays else 0

    def bind(self, name: str, array: Array) -> None:
        """Points a span at an array."""
        item, is_columns = _span(self.kind, self.dimensions, name)
        fits = array.dtype == (np.uint64 if is_columns else item) and len(array) == len(self.records)
        if not (fits and array.flags.c_contiguous):
            raise TypeError(f"{name} needs a contiguous array of its own type, with a row for each record")
        if is_columns:
            self._columns[name] = ColumnArrays(array, item)
        self._point(name, array, math.prod(array.shape[1:]) * np.arange(len(array)), array.shape[-1])

    def pack(self, name: str, rows: Sequence[Sequence[Any]]) -> None:
        """Gives each record a span of its own length. A table with such a span cannot be copied."""
        lengths = np.array([len(row) for row in rows], np.int64)
        items = np.array([item for row in rows for item in row], self.item_type(name))
        self._point(name, items, np.cumsum(lengths) - lengths, lengths)

    def _point(self, name: str, array: Array, starts: Array, lengths: Array | int) -> None:
        self.arrays[name], span = array, self.records
        for part in name.split("."):
            span = span[part]
        span["address"], span["length"] = array.ctypes.data + array.itemsize * starts, lengths

    def reserve(self, name: str, length: int) -> None:
        """Makes a span at least this long, keeping what it holds."""
        old = self.arrays.get(name)
        if old is not None and old.shape[-1] >= length:
            return
        item, is_columns = _span(self.kind, self.dimensions, name)
        if is_columns:
            length += CACHE_LINE // WORD_BYTES * (length % ALIASING_WORDS == 0)
            new = _zeros((len(self.records), item.itemsize // WORD_BYTES, length), np.dtype(np.uint64))
        else:
            new = _zeros((len(self.records), length), item)
        if old is not None:
            as_bytes(new)[..., : old.shape[-1]] = as_bytes(old)
        self.bind(name, new)

    def take(self, rows: Array | list[int]) -> Self:
        """A new table of copies of these rows."""
        copy = type(self)(self.kind, self.dimensions, 0)
        copy.records = as_bytes(self.records)[rows].view(self.records.dtype)
        for name, array in self.arrays.items():
            copy.bind(name, as_bytes(array)[rows].view(array.dtype))
        return copy

    def put(self, rows: Array | list[int], source: Self, source_rows: Array | list[int]) -> None:
        """Overwrites rows with another table's, making room as needed."""
        for name, array in source.arrays.items():
            self.reserve(name, array.shape[-1])
            as_bytes(self.arrays[name])[rows, ..., : array.shape[-1]] = as_bytes(array)[source_rows]
        as_bytes(self.records)[rows] = as_bytes(source.records)[source_rows]
        for name, array in self.arrays.items():
            self.bind(name, array)
