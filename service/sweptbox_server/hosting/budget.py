"""The one memory budget of a host."""

from collections.abc import Iterator
from contextlib import contextmanager

from sweptbox_client.errors import QuotaExceeded


class Budget:
    """Counts bytes. Use it from the event loop only."""

    def __init__(self, most: int) -> None:
        self.most, self.used = most, 0

    @property
    def room(self) -> int:
        return max(self.most - self.used, 0)

    def check(self, size: int, what: str) -> None:
        if size > self.room:
            raise QuotaExceeded(
                f"{what} needs {size:,} bytes, but {self.room:,} are left of the limit max_memory_bytes of "
                f"{self.most:,}; delete worlds or environments, ask for less, or raise the limit"
            )

    @contextmanager
    def reserve(self, size: int, what: str) -> Iterator[None]:
        """Reserves bytes for the length of the block, so that other requests cannot take them."""
        self.check(size, what)
        self.used += max(size, 0)
        try:
            yield
        finally:
            self.used -= max(size, 0)
