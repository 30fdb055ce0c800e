"""Lays out annotated classes as numpy records, which kernels receive as one pointer each.

numba passes an array as seven or more arguments, which makes calls slow to compile and to run. A `Span` field holds an
array's address and length instead, so a kernel reaches every array of a world through the world's record.
"""

import operator
from functools import cache
from typing import Annotated, Any, Protocol, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)

from sweptbox.runtime.vectors import Vector, VectorType

Item = TypeVar("Item")
Int32 = Annotated[int, np.int32]
Int8 = Annotated[int, np.int8]
SPAN = np.dtype([("address", np.uint64), ("length", np.int64)], align=True)
WORD = ir.IntType(64)
CACHE_LINE = 64  # bytes


class Record:
    """Its subclasses are never instantiated: their annotations are the layout."""


class Span(Protocol[Item]):
    def __getitem__(self, index: int) -> Item: ...
    def __setitem__(self, index: int, value: Item) -> None: ...
    def __len__(self) -> int: ...


class Axes(Span[Vector], Protocol):
    """A vector for each dimension, stored in the record itself."""


@cache
def fields(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


@cache
def layout(kind: Any, dimensions: int) -> np.dtype[Any]:
    """The numpy type of an annotation."""
    if get_origin(kind) is Annotated:
        return layout(get_args(kind)[1], dimensions)
    if get_origin(kind) is Span:
        return SPAN
    if kind in (Vector, Axes):
        return np.dtype((np.float64, (dimensions,) * (1 if kind is Vector else 2)))
    if issubclass(kind, Record):
        return np.dtype([(name, layout(field, dimensions)) for name, field in fields(kind).items()], align=True)
    return np.dtype(np.int64 if kind is int else kind)


@cache
def compiled_type(kind: Any, dimensions: int) -> Any:
    """The numba type of an annotation."""
    if get_origin(kind) is Span or kind is Axes:
        item = Vector if kind is Axes else get_args(kind)[0]
        return SpanType(compiled_type(item, dimensions), layout(item, dimensions).itemsize)
    if kind is Vector:
        return VectorType(dimensions)
    return RecordType(kind, dimensions) if layout(kind, dimensions).names else from_dtype(layout(kind, dimensions))


class RecordType(types.Type):  # type: ignore[misc]
    mutable = True

    def __init__(self, kind: Any, dimensions: int) -> None:
        self.kind, self.dimensions = kind, dimensions
        super().__init__(f"{kind.__module__}.{kind.__name__}{dimensions}")


class SpanType(types.Type):  # type: ignore[misc]
    mutable = True

    def __init__(self, item: Any, item_size: int) -> None:
        self.item, self.item_size = item, item_size
        super().__init__(f"Span({item})")


@register_model(RecordType)
class RecordModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: RecordType) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


@register_model(SpanType)
class SpanModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: SpanType) -> None:
        super().__init__(manager, kind, [("address", types.voidptr), ("length", types.int64)])


@infer_getattr
class RecordFields(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        kind = fields(record.kind).get(name)
        return kind and compiled_type(kind, record.dimensions)


def _load(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    if isinstance(kind, RecordType):
        return address
    return context.unpack_value(builder, kind, builder.bitcast(address, context.get_data_type(kind).as_pointer()), 1)


def _store(context: Any, builder: Any, kind: Any, address: Any, value: Any, value_type: Any) -> None:
    value = context.cast(builder, value, value_type, kind)
    if isinstance(kind, RecordType):
        cgutils.raw_memmove(builder, address, value, WORD(layout(kind.kind, kind.dimensions).itemsize), 1)
    else:
        context.pack_value(builder, kind, value, builder.bitcast(address, context.get_data_type(kind).as_pointer()), 1)


def _field(builder: Any, record: RecordType, address: Any, name: str) -> tuple[Any, Any]:
    offset = layout(record.kind, record.dimensions).fields[name][1]  # type: ignore[index]
    return compiled_type(fields(record.kind)[name], record.dimensions), builder.gep(address, [WORD(offset)], True)


def item_address(context: Any, builder: Any, kind: SpanType, span: Any, index: Any) -> Any:
    if context.enable_boundscheck:
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, builder.extract_value(span, 1))):
            context.call_conv.return_user_exc(builder, IndexError, (f"out of bounds in a {kind}",))
    return builder.gep(builder.extract_value(span, 0), [builder.mul(index, WORD(kind.item_size))], True)


def _item(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    kind, index = signature.args[0], context.cast(builder, values[1], signature.args[1], types.int64)
    return kind.item, item_address(context, builder, kind, values[0], index)


def _read_field(context: Any, builder: Any, record: RecordType, value: Any, name: str) -> Any:
    kind, address = _field(builder, record, value, name)
    if fields(record.kind)[name] is Axes:
        return cgutils.make_anonymous_struct(builder, [address, WORD(record.dimensions)])
    return _load(context, builder, kind, address)


def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, address = _field(builder, signature.args[0], values[0], name)
    _store(context, builder, kind, address, values[1], signature.args[1])


def _read_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _load(context, builder, *_item(context, builder, signature, values))


def _write_item(context: Any, builder: Any, signature: Any, values: Any) -> None:
    kind, address = _item(context, builder, signature, values)
    _store(context, builder, kind, address, values[2], signature.args[2])


def _from_array(kind: SpanType, array: Any, boxing: Any) -> Any:
    """An entry point's span is a contiguous array, of one or two axes, whose first axis counts the items."""
    context, builder = boxing.context, boxing.builder
    view = cgutils.create_struct_proxy(types.Array(types.uint8, 2, "C"))(context, builder)
    failed = boxing.pyapi.numba_array_adaptor(array, builder.bitcast(view._getpointer(), cgutils.voidptr_t))
    span = cgutils.make_anonymous_struct(builder, [view.data, builder.extract_value(view.shape, 0)])
    return NativeValue(span, is_error=cgutils.is_not_null(builder, failed))


def _if_span(span: Any, result: Any = None) -> Any:
    return (result or span.item) if isinstance(span, SpanType) else None


lower_getattr_generic(RecordType)(_read_field)
lower_setattr_generic(RecordType)(_write_field)
type_callable(operator.getitem)(lambda context: lambda span, index: _if_span(span))
lower_builtin(operator.getitem, SpanType, types.Integer)(_read_item)
type_callable(operator.setitem)(lambda context: lambda span, index, value: _if_span(span, types.none))
lower_builtin(operator.setitem, SpanType, types.Integer, types.Any)(_write_item)
type_callable(len)(lambda context: lambda span: _if_span(span, types.int64))
lower_builtin(len, SpanType)(lambda context, builder, signature, values: builder.extract_value(values[0], 1))
unbox(SpanType)(_from_array)
