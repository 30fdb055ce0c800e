"""Prefetches memory. Large crowds and batches do not fit the processor's cache."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sweptbox.runtime.layouts import CACHE_LINE, WORD_BYTES, Span
from sweptbox.runtime.records import WORD, item_place


def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> None:
    number, words = ir.IntType(32), max(signature.args[0].item_size // WORD_BYTES, 1)
    place = item_place(context, builder, signature.args[0], values[0], values[1], checked=False)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for word in sorted({*range(0, words, 1 if place.stride else CACHE_LINE // WORD_BYTES), words - 1}):
        builder.call(hint, [place.word(WORD(word)), number(0), number(3), number(1)])  # read, keep, data


prefetch: Callable[[Span[Any], int], None] = intrinsic(
    lambda _, span, index: (types.none(span, types.int64), _prefetch)
)
"""Starts to bring an item into the cache. An index past the end is harmless."""
