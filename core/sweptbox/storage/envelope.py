"""The envelope that every snapshot is wrapped in, and the checks on what comes out of it.

Eight bytes name the kind. Then come the format's version as a little-endian uint32, the SHA-256 of the rest, and
zlib-compressed content.
"""

import hashlib
import struct
import zlib
from typing import Any, NamedTuple

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidSnapshot, TooLarge
from sweptbox.runtime.tables import Array

HEADER = struct.Struct("<8sI32s")
BEST_RATIO = 256  # zlib at level 1 shrinks nothing by more, so what inflates further is no snapshot of ours


class Envelope(NamedTuple):
    magic: bytes
    newest: int  # format; every one from 1 up to it is read
    name: str

    def wrap(self, content: str | bytes, version: int = 1) -> bytes:
        payload = zlib.compress(content.encode() if isinstance(content, str) else content, 1)
        return HEADER.pack(self.magic, version, hashlib.sha256(payload).digest()) + payload

    def unwrap(self, data: bytes, limits: Limits) -> bytes:
        if len(data) < HEADER.size or not data.startswith(self.magic):
            raise InvalidSnapshot(f"this is not {self.name}; send the bytes that `snapshot` gave, unchanged")
        _, version, checksum = HEADER.unpack_from(data)
        if not 1 <= version <= self.newest:
            raise InvalidSnapshot(
                f"the snapshot is in format {version}, and this Sweptbox reads up to format {self.newest}; upgrade it"
            )
        payload = memoryview(data)[HEADER.size :]
        if hashlib.sha256(payload).digest() != checksum:
            raise InvalidSnapshot("the snapshot is damaged or cut short: its checksum does not match")
        most = max(limits.max_inflated_bytes, min(limits.max_snapshot_bytes or 0, BEST_RATIO * len(payload)))
        try:
            content = zlib.decompressobj().decompress(payload, most + 1)
        except zlib.error as error:
            raise InvalidSnapshot(f"the snapshot is damaged: {error}") from None
        if len(content) > most:
            limit = "max_snapshot_bytes" if most == limits.max_snapshot_bytes else "max_inflated_bytes"
            limits.check(limit, len(content), "bytes in the snapshot", TooLarge)
        return content


def version_of(data: bytes) -> int:
    """The format of a snapshot that has been unwrapped."""
    version: int = HEADER.unpack_from(data)[1]
    return version


def require(holds: Any, what: str) -> None:
    if not (holds is True or np.asarray(holds).all()):
        raise InvalidSnapshot(f"the snapshot holds impossible {what}; take a new one")


def read_array(data: bytes | memoryview, kind: Any, what: str, count: int | None = None) -> Array:
    size = np.dtype(kind).itemsize
    require(len(data) % size == 0 and count in (None, len(data) // size), what)
    return np.frombuffer(data, kind)
