"""Owns the memory that kernels see."""

from collections.abc import Sequence
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from sweptbox.kernels.collision.broad_phase import CELLS_PER_BODY, FEW
from sweptbox.kernels.data.scratch import SIZE_CLASSES
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.records import CACHE_LINE, fields, layout

Array = NDArray[Any]


def as_bytes(array: Array) -> Array:
    """numpy copies records field by field; as plain bytes they copy many times faster."""
    return array.view(np.dtype((np.void, array.itemsize))) if array.dtype.names else array


def _zeros(shape: tuple[int, int], kind: np.dtype[Any]) -> Array:
    """Starts on a cache line, so that a 64-byte record takes one line and not two."""
    size = shape[0] * shape[1] * kind.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, kind, memory, -memory.ctypes.data % CACHE_LINE)


class Table:
    """Some records of one kind, and for each of their spans one array of shape (records, length).

    Whatever writes an address also keeps the array, so no span outlives its memory.
    """

    def __init__(self, kind: type, dimensions: int, count: int = 1) -> None:
        self.kind, self.dimensions = kind, dimensions
        self.records: Array = np.zeros(count, layout(kind, dimensions))
        self.arrays: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a table holds addresses, and cannot be pickled")

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + sum(array.nbytes for array in self.arrays.values())

    def item_type(self, name: str) -> np.dtype[Any]:
        """`name` is a span of the record, or a dotted path to one."""
        kind: Any = self.kind
        for part in name.split("."):
            kind = fields(kind)[part]
        return layout(get_args(kind)[0], self.dimensions)

    def bind(self, name: str, array: Array) -> None:
        if array.dtype != self.item_type(name) or len(array) != len(self.records) or not array.flags.c_contiguous:
            raise TypeError(f"{name} needs a contiguous array of its own type, with a row for each record")
        self._point(name, array, array.shape[1] * np.arange(len(array)), array.shape[1])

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
        if old is None or old.shape[1] < length:
            new = _zeros((len(self.records), length), self.item_type(name))
            if old is not None:
                as_bytes(new)[:, : old.shape[1]] = as_bytes(old)
            self.bind(name, new)

    def reserve_index(self, name: str, capacity: int) -> None:
        for column, count in ("slots", 1), ("layers", 1), ("masks", 1), ("shapes", 1 + 2 * self.dimensions):
            self.reserve(f"{name}.{column}", count * capacity + LANES)
        self.reserve(f"{name}.starts", 2 if capacity <= FEW else CELLS_PER_BODY * capacity + 1)
        self.reserve(f"{name}.groups", 1 if capacity <= FEW else min(capacity, SIZE_CLASSES))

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
            self.reserve(name, array.shape[1])
            as_bytes(self[name])[rows, : array.shape[1]] = as_bytes(array)[source_rows]
        as_bytes(self.records)[rows] = as_bytes(source.records)[source_rows]
        for name, array in self.arrays.items():
            self.bind(name, array)
