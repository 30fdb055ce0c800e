"""Two things that the processor can do and numba cannot say."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sweptbox.definitions.environments import PATCH_COLUMNS
from sweptbox.kernels.records import WORD, Int8, Span
from sweptbox.tasks.kernels.state import SHADE, Float32

CACHE_LINE = 64  # bytes


def _address(builder: Any, kind: Any, span: Any, index: Any) -> Any:
    return builder.gep(builder.extract_value(span, 0), [builder.mul(index, WORD(kind.item_size))])


def _shade_row(context: Any, builder: Any, signature: Any, values: Any) -> None:
    kinds, floats = (ir.VectorType(item, PATCH_COLUMNS) for item in (ir.IntType(8), ir.FloatType()))
    source = builder.bitcast(_address(builder, signature.args[0], values[0], values[1]), kinds.as_pointer())
    target = builder.bitcast(_address(builder, signature.args[2], values[2], values[3]), floats.as_pointer())
    row = builder.sitofp(builder.load(source, align=1), floats)
    builder.store(builder.fmul(row, floats([SHADE] * PATCH_COLUMNS)), target, align=1)


def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> None:
    number, first = ir.IntType(32), _address(builder, signature.args[0], values[0], values[1])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    hint, size = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), signature.args[0].item_size
    for offset in (*range(0, size, CACHE_LINE), size - 1):
        builder.call(hint, [builder.gep(first, [WORD(offset)]), number(0), number(3), number(1)])  # read, keep, data


shade_row: Callable[[Span[Int8], int, Span[Float32], int], None] = intrinsic(
    lambda _, cells, first, observations, at: (types.none(cells, types.int64, observations, types.int64), _shade_row)
)
"""Writes a row of a patch at once. A loop would not be vectorised, as the spans might overlap."""

prefetch: Callable[[Span[Any], int], None] = intrinsic(
    lambda _, span, index: (types.none(span, types.int64), _prefetch)
)
"""Starts to bring an item into the cache. An index past the end is harmless."""
