"""Works on a block of neighbouring rows of `Columns` at once, so that SIMD runs across bodies or worlds.

A field of a block is one wide `Vector`: the first axis of each row, then the second, and so on. A number is repeated
for each axis. So arithmetic that treats each axis alike is written once, for a row and for a block.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, lower_setattr_generic, register_model

from sweptbox.runtime.layouts import WORD_BYTES, Columns, Item, Vector, fields, layout
from sweptbox.runtime.numba_types import WORD, PairModel, Place, RowType, item_place
from sweptbox.runtime.vectors import VectorType

BLOCK = 4  # rows; a column's length must be a multiple of it
RUN = ir.VectorType(ir.DoubleType(), BLOCK)


class BlockType(types.Type):  # type: ignore[misc]
    """numba's type for a block of rows."""

    mutable = True

    def __init__(self, row: RowType) -> None:
        self.row = row
        super().__init__(f"Block({row})")


register_model(BlockType)(PairModel)


@infer_getattr
class BlockFields(AttributeTemplate):  # type: ignore[misc]
    """Tells numba which fields a block has."""

    key = BlockType

    def generic_resolve(self, block: BlockType, name: str) -> Any:
        if fields(block.row.kind).get(name) in (Vector, float):
            return VectorType(BLOCK * block.row.dimensions)
        return None


def _pick(builder: Any, one: Any, other: Any, lanes: Any) -> Any:
    """Emits a vector of these lanes, which count through `one` and then `other`."""
    return builder.shuffle_vector(one, other, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _runs(context: Any, builder: Any, block: BlockType, value: Any, name: str) -> list[Any]:
    """Returns a pointer to a field's numbers for each axis."""
    place = Place.of(context, builder, block.row, value).field(name)
    dimensions = block.row.dimensions
    if isinstance(place.kind, VectorType):
        return place.pointers(dimensions, RUN)
    return place.pointers(1, RUN) * dimensions


def _read_field(context: Any, builder: Any, block: BlockType, value: Any, name: str) -> Any:
    x, y, *z = (builder.load(run, align=1) for run in _runs(context, builder, block, value, name))
    flat = _pick(builder, x, y, range(2 * BLOCK))
    if not z:
        return flat
    padded = _pick(builder, z[0], z[0], range(2 * BLOCK))  # both operands of a shuffle must have one length
    return _pick(builder, flat, padded, range(3 * BLOCK))


def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    for axis, run in enumerate(_runs(context, builder, signature.args[0], values[0], name)):
        builder.store(_pick(builder, values[1], values[1], range(axis * BLOCK, (axis + 1) * BLOCK)), run, align=1)


def _block_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    item_place(context, builder, signature.args[0], values[0], builder.add(values[1], WORD(BLOCK - 1)))  # checks bounds
    return item_place(context, builder, signature.args[0], *values).load()


def _block_across(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return item_place(context, builder, signature.args[0], *values).load()


def _copy_rows(context: Any, builder: Any, signature: Any, values: Any) -> None:
    kind = signature.args[0]
    row = kind.row if isinstance(kind, BlockType) else kind
    run = RUN if isinstance(kind, BlockType) else RUN.element
    count = layout(row.kind, row.dimensions).itemsize // WORD_BYTES
    targets, sources = (Place.of(context, builder, row, value).pointers(count, run) for value in values)
    for target, source in zip(targets, sources, strict=True):
        builder.store(builder.load(source, align=1), target, align=1)


def _has_blocks(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.icmp_signed("==", builder.extract_value(values[0], 2), WORD(WORD_BYTES))


def _row_count(vector: Any) -> int:
    """Returns how many rows a vector holds: those of a block, or one."""
    return 1 if vector.type.count < BLOCK else BLOCK


def _over_axes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    most = wide = values[0]
    for shift in range(_row_count(wide), wide.type.count, _row_count(wide)):
        other = _pick(builder, wide, wide, [(lane + shift) % wide.type.count for lane in range(wide.type.count)])
        most = builder.select(builder.fcmp_ordered(">", most, other), most, other)
    return most


def _positive_rows(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    firsts = _pick(builder, values[0], values[0], range(_row_count(values[0])))
    positive = builder.fcmp_unordered(">", firsts, firsts.type(None))
    return builder.zext(builder.bitcast(positive, ir.IntType(firsts.type.count)), WORD)


def _marked_rows(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    like, bits = values
    count = _row_count(like)
    marks = builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))
    repeated = _pick(builder, marks, marks, [lane % count for lane in range(like.type.count)])
    return builder.uitofp(repeated, like.type)


lower_getattr_generic(BlockType)(_read_field)
lower_setattr_generic(BlockType)(_write_field)

has_blocks: Callable[[Columns[Any]], bool] = intrinsic(lambda _, columns: (types.boolean(columns), _has_blocks))
"""Whether neighbouring rows are neighbours in memory. They are not where the worlds of a table are interleaved."""

block_at: Callable[[Columns[Item], int], Item] = intrinsic(
    lambda _, columns, first: (BlockType(columns.item)(columns, types.int64), _block_at)
)
"""The rows from `first` on. It has their fields of type `Vector` and `float`."""

block_across: Callable[[Columns[Item], int], Item] = intrinsic(
    lambda _, columns, row: (BlockType(columns.item)(columns, types.int64), _block_across)
)
"""One row of interleaved columns, and the same row of the next worlds of their table, which must have that many."""

copy_rows: Callable[[Item, Item], None] = intrinsic(lambda _, target, source: (types.none(target, target), _copy_rows))
"""Copies every field of the second row, or block, to the first."""

over_axes: Callable[[Vector], Vector] = intrinsic(lambda _, wide: (wide(wide), _over_axes))
"""Each row's largest part, repeated for each axis."""

positive_rows: Callable[[Vector], int] = intrinsic(lambda _, wide: (types.int64(wide), _positive_rows))
"""A bit for each row whose first part is above zero."""

marked_rows: Callable[[Vector, int], Vector] = intrinsic(lambda _, like, bits: (like(like, types.int64), _marked_rows))
"""A vector of the type of `like`, with ones in the rows whose bits are set, and zeros in the others."""
