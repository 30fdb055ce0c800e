"""Operations on single numbers that keep a kernel from branching on what is as good as random."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _emit_pick(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    picked = builder.select(*values)
    picked.set_metadata("unpredictable", builder.module.add_metadata([]))  # or LLVM may make a branch of it again
    return picked


def _emit_lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.cttz(values[0], cgutils.false_bit)


def _emit_count_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.ctpop(values[0])


pick: Callable[[bool, float, float], float] = intrinsic(
    lambda _, condition, one, other: (types.float64(types.boolean, types.float64, types.float64), _emit_pick)
)
"""Returns `one` if the condition holds, and otherwise `other`."""

pick_integer: Callable[[bool, int, int], int] = intrinsic(
    lambda _, condition, one, other: (types.int64(types.boolean, types.int64, types.int64), _emit_pick)
)
"""The same for integers."""

lowest_bit: Callable[[int], int] = intrinsic(lambda _, bits: (types.int64(types.int64), _emit_lowest_bit))
"""Returns the place of the lowest bit that is set, or 64 if none is."""

count_bits: Callable[[int], int] = intrinsic(lambda _, bits: (types.int64(types.int64), _emit_count_bits))
"""Returns how many bits are set."""
