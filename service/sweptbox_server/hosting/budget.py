"""The memory budget that all worlds and environments of a host share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sweptbox.definitions.limits import MemoryClaim
from sweptbox_client.wire.errors import QuotaExceeded


class Budget:
    """Counts the bytes in use against a limit. Any thread may use it."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self._lock = threading.RLock()

    @property
    def free_bytes(self) -> int:
        """The bytes that are left."""
        return max(self.limit - self.used, 0)

    def check(self, size: int, what: str, reserved: int = 0) -> None:
        """Raises `QuotaExceeded`, naming `what`, unless `size` bytes fit. Some may be `reserved` already."""
        available = self.free_bytes + reserved
        if size > available:
            raise QuotaExceeded(
                f"{what} needs at least {size:,} bytes, but {available:,} are left of the limit max_memory_bytes of "
                f"{self.limit:,}; delete worlds or environments, ask for less, or raise the limit"
            )

    def charge(self, size: int) -> None:
        """Counts bytes whether they fit or not. A negative size gives them back."""
        with self._lock:
            self.used += size

    @contextmanager
    def reserve(self, size: int, what: str) -> Iterator[MemoryClaim]:
        """Reserves bytes for the length of the block, so that other requests cannot take them.

        It gives a `MemoryClaim`: a function with which work that learns its size as it goes raises the reservation.
        """
        reserved = 0

        def claim(needed: int) -> None:
            nonlocal reserved
            with self._lock:
                if needed > reserved:
                    self.check(needed, what, reserved)
                    self.charge(needed - reserved)
                    reserved = needed

        claim(size)
        try:
            yield claim
        finally:
            self.charge(-reserved)
