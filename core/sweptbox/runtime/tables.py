"""Tables: the numpy arrays that own the memory which kernels see."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from sweptbox.runtime.ctypes_views import address_of, array_ctype, record_ctype
from sweptbox.runtime.layouts import CACHE_LINE, SLOTS_PER_LINE, WORD_BYTES, Columns, fields, layout

Array = NDArray[Any]
ALIASING_WORDS = 128  # columns whose length is a multiple of this compete for the same few lines of the cache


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


def as_bytes(array: Array) -> Array:
    """Views records as plain bytes, which numpy copies many times faster."""
    return array.view(np.dtype((np.void, array.itemsize))) if array.dtype.names else array


def _zeros(size: int) -> tuple[memoryview, int]:
    """Returns zeroed bytes and their address. They start on a cache line, so a 64-byte record takes only one."""
    memory = np.zeros(size + CACHE_LINE, np.uint8).data
    address = address_of(memory)
    start = -address % CACHE_LINE
    return memory[start : start + size], address + start


def _padded(length: int) -> int:
    """Returns a length for columns, which is a cache line longer if they would compete for the cache."""
    return length + SLOTS_PER_LINE if length % ALIASING_WORDS == 0 else length


class _SpanField(NamedTuple):
    """Describes one span field of a record."""

    item: np.dtype[Any]
    is_columns: bool
    word: int  # where its address is in the record; its length is in the next
    structure: Any  # the ctypes class of an item


@cache
def _span(kind: Any, dimensions: int, name: str) -> _SpanField:
    offset = 0
    for part in name.split("."):
        offset += layout(kind, dimensions).fields[part][1]  # type: ignore[index]
        kind = fields(kind)[part]
    item = get_args(kind)[0]
    is_columns = get_origin(kind) is Columns
    return _SpanField(layout(item, dimensions), is_columns, offset // WORD_BYTES, record_ctype(item, dimensions))


class Table:
    """Some records of one kind, and an array for each of their spans.

    A `Span` has the shape (records, length), and `Columns` (records, words, length). A span is named by its field, or
    by a dotted path. Whatever writes an address also keeps the array, so no span outlives its memory.
    """

    def __init__(self, kind: type, dimensions: int, count: int = 1) -> None:
        self.kind = kind
        self.dimensions = dimensions
        dtype = layout(kind, dimensions)
        self._width = dtype.itemsize // WORD_BYTES
        self._words = np.zeros(count * self._width, np.int64)
        self.records: Array = np.ndarray(count, dtype, self._words)
        self.record: Any = record_ctype(kind, dimensions).from_buffer(self._words) if count else None
        """The first record, with its fields as attributes."""
        self.arrays: dict[str, Array] = {}
        self._bound: dict[str, tuple[_SpanField, memoryview | bytearray]] = {}  # with each array's memory as flat bytes
        self._views: dict[tuple[str, bool] | str, Any] = {}
        self.generation = 0
        """Grows whenever a span gets other memory."""
        self._nbytes = 0
        self._counted_generation = -1

    def __getitem__(self, name: str) -> Any:
        """Returns a span's array, or its `ColumnArrays`. Either gives a field as (records, length, ...)."""
        return self._view(name, False)

    def first(self, name: str) -> Any:
        """Returns a span of the first record alone, so a field is (length, ...)."""
        return self._view(name, True)

    def _view(self, name: str, first: bool) -> Any:
        view = self._views.get((name, first))
        if view is None:
            span = _span(self.kind, self.dimensions, name)
            view = self.arrays[name][0] if first else self.arrays[name]
            if span.is_columns:
                view = ColumnArrays(view, span.item, self._bound[name][1])
            self._views[name, first] = view
        return view

    def items(self, name: str) -> Any:
        """Returns the items of a `Span` as ctypes records, whose fields are attributes. Writes go to the table."""
        items = self._views.get(name)
        if items is None:
            span, memory = self._bound[name]
            count = len(memory) // span.item.itemsize
            items = self._views[name] = array_ctype(span.structure, count).from_buffer(memory)
        return items

    def memory(self, name: str, count: int) -> memoryview:
        """Returns the bytes of the first `count` items of a `Span`."""
        span, memory = self._bound[name]
        return memoryview(memory)[: count * span.item.itemsize]

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a table holds addresses, and cannot be pickled")

    @property
    def nbytes(self) -> int:
        if self._counted_generation != self.generation:
            self._nbytes = self.records.nbytes + sum([array.nbytes for array in self.arrays.values()])
            self._counted_generation = self.generation
        return self._nbytes

    def item_type(self, name: str) -> np.dtype[Any]:
        return _span(self.kind, self.dimensions, name).item

    def length(self, name: str) -> int:
        """Returns how many items a span has in each record."""
        return self.arrays[name].shape[-1] if name in self.arrays else 0

    def bind(self, name: str, array: Array) -> None:
        """Points a span at an array."""
        span = _span(self.kind, self.dimensions, name)
        fits = array.dtype == (np.uint64 if span.is_columns else span.item) and len(array) == len(self.records)
        if not (fits and array.flags.c_contiguous):
            raise TypeError(f"{name} needs a contiguous array of its own type, with a row for each record")
        self._adopt(name, span, array, array.reshape(-1).view(np.uint8).data, array.ctypes.data)

    def _adopt(self, name: str, span: _SpanField, array: Array, memory: memoryview, address: int) -> None:
        """Keeps an array, and points each record's span at its row of it."""
        self.arrays[name] = array
        self._bound[name] = (span, memory)
        count = len(array)
        addresses = address + np.arange(count) * (len(memory) // count) if count > 1 else address
        self._point(span, addresses, array.shape[-1])

    def _point(self, span: _SpanField, addresses: Array | int, lengths: Array | int, step: int = WORD_BYTES) -> None:
        """Writes a span's address and length into every record."""
        self._views.clear()
        self.generation += 1
        self._words[span.word :: self._width] = addresses
        self._words[span.word + 1 :: self._width] = lengths
        if span.is_columns:
            self._words[span.word + 2 :: self._width] = step

    def pack(self, name: str, rows: Sequence[Sequence[Any]]) -> None:
        """Gives each record a span of its own length. A table with such a span cannot be copied."""
        span = _span(self.kind, self.dimensions, name)
        lengths = np.array([len(row) for row in rows], np.int64)
        items = self.arrays[name] = np.array([item for row in rows for item in row], span.item.base)
        self._point(span, items.ctypes.data + span.item.itemsize * (np.cumsum(lengths) - lengths), lengths)

    def reserve(self, name: str, length: int) -> None:
        """Makes a span at least this long, keeping what it holds."""
        old = self.arrays.get(name)
        if old is not None and old.shape[-1] >= length:
            return
        span = _span(self.kind, self.dimensions, name)
        count = len(self.records)
        if span.is_columns:
            length = _padded(length)
        memory, address = _zeros(count * length * span.item.itemsize)
        if span.is_columns:
            new: Array = np.ndarray((count, span.item.itemsize // WORD_BYTES, length), np.uint64, memory)
        else:
            new = np.ndarray((count, length), span.item, memory)
        if old is not None and old.size:
            as_bytes(new)[..., : old.shape[-1]] = as_bytes(old)
        self._adopt(name, span, new, memory, address)

    def release(self, name: str, length: int) -> None:
        """Gives a span new, zeroed memory of this length, which may be shorter."""
        del self.arrays[name]
        self.reserve(name, length)

    def interleave(self) -> None:
        """Lays all columns out with the records last. The table cannot be copied or grow its columns after that.

        Where each record has few items, and only one or two are busy, neighbouring records then share cache lines.
        """
        count = len(self.records)
        padded = _padded(count)
        for name, old in self.arrays.items():
            span, _ = self._bound[name]
            if span.is_columns:
                memory, address = _zeros(padded * old[0].nbytes)
                new = np.ndarray((*old.shape[1:], padded), np.uint64, memory).transpose(2, 0, 1)[:count]
                new[...] = old
                self.arrays[name] = new
                self._bound[name] = (span, memory)
                self._point(span, address + WORD_BYTES * np.arange(count), old.shape[-1], WORD_BYTES * padded)

    def copy(self) -> Self:
        """Returns a copy of a table of one record."""
        twin: Self = type(self)(self.kind, self.dimensions)
        twin._words[:] = self._words
        words = twin._words.data
        arrays = twin.arrays
        bound = twin._bound
        for name, array in self.arrays.items():
            span, source = self._bound[name]
            memory = bytearray(source)  # several times quicker than numpy for a small one
            arrays[name] = np.ndarray(array.shape, array.dtype, memory)
            bound[name] = (span, memory)
            words[span.word] = address_of(memory)
        return twin

    def take(self, rows: Array | list[int]) -> Self:
        """Returns a new table of copies of these rows."""
        twin = type(self)(self.kind, self.dimensions, len(rows))
        as_bytes(twin.records)[:] = as_bytes(self.records)[rows]
        for name, array in self.arrays.items():
            twin.bind(name, as_bytes(array)[rows].view(array.dtype))
        return twin

    def put(self, rows: Array | list[int], source: Self, source_rows: Array | list[int]) -> None:
        """Overwrites rows with another table's, making room as needed."""
        for name, array in source.arrays.items():
            self.reserve(name, array.shape[-1])
            as_bytes(self.arrays[name])[rows, ..., : array.shape[-1]] = as_bytes(array)[source_rows]
        as_bytes(self.records)[rows] = as_bytes(source.records)[source_rows]
        for name, array in self.arrays.items():
            self.bind(name, array)


def point_at(spans: Array, items: Array, counts: Array) -> Array:
    """Points spans at consecutive runs of items, and returns the items, which the caller must keep alive."""
    items = np.ascontiguousarray(items)
    spans["address"] = items.ctypes.data + items.strides[0] * (np.cumsum(counts) - counts)
    spans["length"] = counts
    return items
