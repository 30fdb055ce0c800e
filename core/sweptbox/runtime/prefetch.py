"""Prefetches memory. Large crowds and batches do not fit the processor's cache."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sweptbox.runtime.layouts import CACHE_LINE, WORD_BYTES, Columns, Span, layout
from sweptbox.runtime.records import WORD, item_place


def prefetcher(*names: str) -> Callable[[Span[Any], int], None]:
    """Makes `prefetch(span, index)`, which starts to bring these fields of an item into the cache, or else all of it.

    An index past the end is harmless.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        span = signature.args[0]
        int32 = ir.IntType(32)
        place = item_place(context, builder, span, values[0], values[1], checked=False)
        parts = [(0, span.item_size)]
        if names:
            stored: Any = layout(span.item.kind, span.item.dimensions).fields
            parts = [(stored[name][1], stored[name][0].itemsize) for name in names]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        stride = WORD_BYTES if span.origin is Columns else CACHE_LINE
        words: set[int] = set()
        for start, size in parts:
            offsets = (*range(start, start + size, stride), start + size - 1)
            words.update(offset // WORD_BYTES for offset in offsets)
        for word in sorted(words):
            builder.call(hint, [place.word(WORD(word)), int32(0), int32(3), int32(1)])  # read, keep, data

    return intrinsic(lambda _, span, index: (types.none(span, types.int64), emit))  # type: ignore[no-any-return]


prefetch = prefetcher()
"""Starts to bring a whole item of a span into the cache."""
