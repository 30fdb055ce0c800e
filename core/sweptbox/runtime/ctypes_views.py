"""Quick access from Python to single records. numpy takes ten times as long for one field of one record."""

import ctypes
import math
import struct
from collections.abc import Callable, Iterator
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


class Unpacker:
    """Reads two or more fields of records in a buffer, in the order of `names`. A vector comes as a tuple."""

    def __init__(self, dtype: np.dtype[Any], names: tuple[str, ...]) -> None:
        stored: Any = dtype.fields
        codes = "="
        places: dict[str, int | slice] = {}
        offset = 0
        count = 0
        for name in sorted(names, key=lambda name: stored[name][1]):
            kind, start = stored[name]
            parts = math.prod(kind.shape)
            code = "q" if kind.base == np.int64 else kind.base.char
            codes += f"{start - offset}x{parts}{code}"  # x skips a byte
            places[name] = slice(count, count + parts) if kind.shape else count
            offset = start + kind.itemsize
            count += parts
        self.size = dtype.itemsize
        self._struct = struct.Struct(f"{codes}{self.size - offset}x")
        self._pick: Callable[[Any], Any] = itemgetter(*(places[name] for name in names))

    def one(self, buffer: Any, index: int) -> Any:
        """Returns the fields of one record."""
        return self._pick(self._struct.unpack_from(buffer, index * self.size))

    def each(self, buffer: Any) -> Iterator[Any]:
        """Yields the fields of every record."""
        return map(self._pick, self._struct.iter_unpack(buffer))


@cache
def unpacker(kind: Any, dimensions: int, names: tuple[str, ...]) -> Unpacker:
    """Returns the shared `Unpacker` for some fields of a `Record`."""
    return Unpacker(layout(kind, dimensions), names)
