"""Keeps Python's garbage collector out of the way of bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_gc() -> Iterator[None]:
    """Pauses the collector for work that makes many objects, all of which it would scan again and again."""
    if not gc.isenabled():  # whoever has paused it, perhaps in another thread, also starts it again
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
