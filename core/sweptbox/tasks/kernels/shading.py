"""Writes a row of an observed patch at once. A loop would not be vectorised, as its spans might overlap."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sweptbox.definitions.environments import PATCH_COLUMNS
from sweptbox.runtime.records import Int8, Span, item_address
from sweptbox.tasks.kernels.state import SHADE, Float32


def _shade_row(context: Any, builder: Any, signature: Any, values: Any) -> None:
    kinds, floats = (ir.VectorType(item, PATCH_COLUMNS) for item in (ir.IntType(8), ir.FloatType()))
    source = builder.bitcast(
        item_address(context, builder, signature.args[0], values[0], values[1]), kinds.as_pointer()
    )
    target = builder.bitcast(
        item_address(context, builder, signature.args[2], values[2], values[3]), floats.as_pointer()
    )
    row = builder.sitofp(builder.load(source, align=1), floats)
    builder.store(builder.fmul(row, floats([SHADE] * PATCH_COLUMNS)), target, align=1)


shade_row: Callable[[Span[Int8], int, Span[Float32], int], None] = intrinsic(
    lambda _, cells, first, observations, at: (types.none(cells, types.int64, observations, types.int64), _shade_row)
)
