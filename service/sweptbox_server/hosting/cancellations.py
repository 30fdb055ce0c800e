"""Keeps track of the long work that has been asked of each world, so that it can be ended early."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

Signal = asyncio.Future[None]  # Done once the work is to end.


def _give(signal: Signal) -> None:
    if not signal.done():
        signal.set_result(None)


class Cancellations:
    """A signal for each step, query, rollout or search that runs or waits. Use it from the event loop only."""

    def __init__(self, most_seconds: float | None) -> None:
        self._most_seconds = most_seconds
        self._ids: dict[Signal, str] = {}

    @contextmanager
    def signal(self, id: str) -> Iterator[Signal]:
        signal: Signal = asyncio.get_running_loop().create_future()
        self._ids[signal] = id
        try:
            yield signal
        finally:
            del self._ids[signal]

    @contextmanager
    def time_limit(self, signal: Signal) -> Iterator[None]:
        """Gives the signal if the block takes longer than any work may."""
        timer = self._most_seconds and asyncio.get_running_loop().call_later(self._most_seconds, _give, signal)
        try:
            yield
        finally:
            if timer:
                timer.cancel()

    def cancel(self, id: str | None = None) -> int:
        """Gives the signals of one world, or of all, and counts them."""
        signals = [signal for signal, owner in self._ids.items() if id in (None, owner)]
        for signal in signals:
            _give(signal)
        return len(signals)
