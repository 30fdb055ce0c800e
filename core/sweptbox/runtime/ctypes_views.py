"""Quick access from Python to single records. numpy takes ten times as long for one field of one record."""

import ctypes
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

import numpy as np

from sweptbox.runtime.layouts import layout

_first_byte = ctypes.c_char.from_buffer


@cache
def record_ctype(kind: Any, dimensions: int) -> Any:
    """Returns the ctypes class of a record. A vector field takes a tuple, or more quickly `[:] =`."""
    return np.ctypeslib.as_ctypes_type(layout(kind, dimensions))


@lru_cache(64)
def array_ctype(item: Any, count: int) -> Any:
    """Returns the ctypes class of an array. ctypes forgets one that is not in use, and is slow to make it again."""
    return item * count


def address_of(memory: Any) -> int:
    """Returns the address of a writable buffer, or zero if it is empty."""
    return ctypes.addressof(_first_byte(memory)) if len(memory) else 0


def field_struct(dtype: np.dtype[Any], names: Sequence[str]) -> struct.Struct:
    """Returns a struct of the size of a record, with the numbers of some of its fields. Name those in their order."""
    codes = "="
    offset = 0
    for name in names:
        kind, start = _find_field(dtype, name)
        code = "q" if kind.base == np.int64 else "Q" if kind.base == np.uint64 else kind.base.char
        codes += f"{start - offset}x{math.prod(kind.shape)}{code}"  # x skips a byte
        offset = start + kind.itemsize
    return struct.Struct(f"{codes}{dtype.itemsize - offset}x")


def _find_field(dtype: Any, name: str) -> tuple[Any, int]:
    """Returns the type and the offset of a field, which may be named by a dotted path."""
    offset = 0
    for part in name.split("."):
        dtype, start = dtype.fields[part]
        offset += start
    return dtype, offset


class Unpacker:
    """Reads two or more fields of records in a buffer, in the order of `names`. A vector comes as a tuple."""

    def __init__(self, dtype: np.dtype[Any], names: tuple[str, ...]) -> None:
        in_order = sorted(names, key=lambda name: _find_field(dtype, name)[1])
        places: dict[str, int | slice] = {}
        count = 0
        for name in in_order:
            shape = dtype[name].shape
            places[name] = slice(count, count + math.prod(shape)) if shape else count
            count += math.prod(shape)
        self._struct = field_struct(dtype, in_order)
        self._pick: Callable[[Any], Any] = itemgetter(*(places[name] for name in names))

    def each(self, buffer: Any) -> Iterator[Any]:
        """Yields the fields of every record."""
        return map(self._pick, self._struct.iter_unpack(buffer))


@cache
def unpacker(kind: Any, dimensions: int, names: tuple[str, ...]) -> Unpacker:
    """Returns the shared `Unpacker` for some fields of a `Record`."""
    return Unpacker(layout(kind, dimensions), names)
