"""Asks for memory before it is needed. Large crowds and batches do not fit the processor's cache."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sweptbox.kernels.data.state import REMEMBERED, World
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.records import CACHE_LINE, WORD, Span


def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> None:
    number, size = ir.IntType(32), signature.args[0].item_size
    first = builder.gep(builder.extract_value(values[0], 0), [builder.mul(values[1], WORD(size))])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in (*range(0, size, CACHE_LINE), size - 1) if size > 8 else (0,):
        builder.call(hint, [builder.gep(first, [WORD(offset)]), number(0), number(3), number(1)])  # read, keep, data


prefetch: Callable[[Span[Any], int], None] = intrinsic(
    lambda _, span, index: (types.none(span, types.int64), _prefetch)
)
"""Starts to bring an item into the cache. An index past the end is harmless."""


@inlined
def prefetch_body(world: World, slot: int) -> None:
    """All that moving it reads."""
    prefetch(world.colliders, slot)
    prefetch(world.motions, slot)
    prefetch(world.dynamics, slot)
    prefetch(world.surroundings, slot)
    prefetch(world.remembered, slot * REMEMBERED)
