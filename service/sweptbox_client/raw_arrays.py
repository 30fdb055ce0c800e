"""Arrays on the wire: nested lists in JSON, and `{dtype, shape, data}` with raw little-endian bytes in MessagePack."""

from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweptbox_client.codec import MESSAGEPACK

_name = cache(attrgetter("name"))  # numpy works a type's name out afresh, in Python


def pack_array(array: NDArray[Any], encoding: str = MESSAGEPACK) -> Any:
    """Puts an array in its form on the wire. The bytes are not copied until the message is encoded."""
    if encoding != MESSAGEPACK:
        return array
    raw = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return {"dtype": _name(array.dtype), "shape": array.shape, "data": raw.ravel().view(np.uint8).data}


def unpack_array(dtype: str, shape: tuple[int, ...], data: bytes) -> NDArray[Any]:
    """A new, writable array."""
    return np.frombuffer(data, np.dtype(dtype).newbyteorder("<")).reshape(shape).astype(dtype)
