"""Works on runs of bytes eight at a time. A plain loop would not be vectorised, as its two runs might overlap."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import WORD_BYTES, Span
from sweptbox.runtime.records import WORD, item_place


def _word_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    span, first = values[:2]
    item_place(context, builder, kind, span, builder.add(first, WORD(WORD_BYTES - 1)))  # for its bounds check
    return builder.bitcast(item_place(context, builder, kind, span, first).address, WORD.as_pointer())


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_word_pointer(context, builder, signature, values), align=1)


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    builder.store(values[2], _word_pointer(context, builder, signature, values), align=1)


_load_word: Callable[[Span[Any], int], int] = intrinsic(
    lambda _, span, at: (types.int64(span, types.int64), _emit_load)
)
_store_word: Callable[[Span[Any], int, int], None] = intrinsic(
    lambda _, span, at, word: (types.none(span, types.int64, types.int64), _emit_store)
)


@inlined
def are_equal(span: Span[Any], one: int, other: int, count: int) -> bool:
    """Returns whether two runs of `count` bytes in a span are equal."""
    difference = 0
    whole = count & -WORD_BYTES
    for item in range(0, whole, WORD_BYTES):
        difference |= _load_word(span, one + item) ^ _load_word(span, other + item)
    for item in range(whole, count):
        difference |= span[one + item] ^ span[other + item]
    return difference == 0


@inlined
def copy_run(span: Span[Any], target: int, source: int, count: int, toggles: bool) -> None:
    """Copies a run of bytes onto one that it does not overlap. With `toggles`, it XORs it into that one instead."""
    whole = count & -WORD_BYTES
    for item in range(0, whole, WORD_BYTES):
        _store_word(
            span, target + item, _load_word(span, source + item) ^ (_load_word(span, target + item) if toggles else 0)
        )
    for item in range(whole, count):
        span[target + item] = span[source + item] ^ (span[target + item] if toggles else 0)
