"""Arrays on the wire: nested lists in JSON, and `{dtype, shape, data}` with raw little-endian bytes in MessagePack."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweptbox_client.codec import MESSAGEPACK


def pack_array(array: NDArray[Any], encoding: str = MESSAGEPACK) -> Any:
    """The bytes are not copied until the message is encoded."""
    if encoding != MESSAGEPACK:
        return array
    raw = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return {"dtype": array.dtype.name, "shape": array.shape, "data": raw.ravel().view(np.uint8).data}


def unpack_array(dtype: str, shape: tuple[int, ...], data: bytes) -> NDArray[Any]:
    """A new, writable array."""
    return np.frombuffer(data, np.dtype(dtype).newbyteorder("<")).reshape(shape).astype(dtype)
