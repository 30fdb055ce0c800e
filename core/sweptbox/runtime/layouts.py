"""Memory layouts, written as annotated classes.

numba passes an array as seven or more arguments, which makes calls slow to compile and to run. A `Span` or `Columns`
field holds an array's address and length instead, so a kernel reaches every array of a world through its record.
"""

from functools import cache
from typing import Annotated, Any, Protocol, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Item = TypeVar("Item")
Int32 = Annotated[int, np.int32]
Int8 = Annotated[int, np.int8]
Float32 = Annotated[float, np.float32]
SPAN = np.dtype([("address", np.uint64), ("length", np.int64)], align=True)
COLUMNS = np.dtype([*SPAN.descr, ("step", np.int64)], align=True)  # bytes from one item of a column to the next
WORD_BYTES = 8
CACHE_LINE = 64
SLOTS_PER_LINE = CACHE_LINE // WORD_BYTES  # of a column


class Vector(Protocol):
    """A float64 for each axis. Operators work part by part, and a number stands for a vector of that number."""

    def __add__(self, other: "Vector | float") -> "Vector": ...
    def __sub__(self, other: "Vector | float") -> "Vector": ...
    def __mul__(self, other: "Vector | float") -> "Vector": ...
    def __truediv__(self, other: "Vector | float") -> "Vector": ...
    def __neg__(self) -> "Vector": ...
    def __abs__(self) -> "Vector": ...
    def __getitem__(self, axis: int) -> float: ...
    def __len__(self) -> int: ...


class Record:
    """The base of a layout. Its subclasses are never instantiated: their annotations are the fields."""


class Row(Record):
    """A record that can be stored in `Columns` as well as in a `Span`. Kernels are compiled once for both."""


class Span(Protocol[Item]):
    """An array of whole items, one after another."""

    def __getitem__(self, index: int) -> Item: ...
    def __setitem__(self, index: int, value: Item) -> None: ...
    def __len__(self) -> int: ...


class Columns(Span[Item], Protocol):
    """A struct of arrays: an array for each field and axis of a `Row`. Flags share an array of 8-byte words."""


class Axes(Span[Vector], Protocol):
    """A vector for each dimension, stored in the row itself."""


@cache
def fields(kind: Any) -> dict[str, Any]:
    """Returns the annotation of each field of a `Record`."""
    return get_type_hints(kind, include_extras=True)


@cache
def layout(kind: Any, dimensions: int) -> np.dtype[Any]:
    """Returns the numpy type of an annotation."""
    if get_origin(kind) is Annotated:
        return layout(get_args(kind)[1], dimensions)
    if get_origin(kind) is Span:
        return SPAN
    if get_origin(kind) is Columns:
        return COLUMNS
    if kind is Vector:
        return np.dtype((np.float64, (dimensions,)))
    if kind is Axes:
        return np.dtype((np.float64, (dimensions, dimensions)))
    if issubclass(kind, Record):
        return np.dtype([(name, layout(field, dimensions)) for name, field in fields(kind).items()], align=True)
    return np.dtype(np.int64 if kind is int else kind)
