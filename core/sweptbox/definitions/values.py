"""The kinds of value that definitions are made of."""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

MAX_MAGNITUDE = 1e9  # no number in a request is larger in size
MIN_SIZE = 1e-6
EVERY_LAYER = "*"
LEVEL_LAYER = "level"
MAX_FIELDS = 100  # more than any model has


def _plain_integer(value: Any) -> Any:
    """Lets numpy's integers through, but not booleans."""
    return value if isinstance(value, int) or not isinstance(value, Integral) else int(value)


def _flag_schema(source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    """Takes Python's booleans, which needs no call back into Python, and numpy's."""
    plain = core_schema.bool_schema(strict=True)
    of_numpy = core_schema.no_info_after_validator_function(bool, core_schema.is_instance_schema(np.bool_))
    either = core_schema.union_schema([plain, of_numpy], mode="left_to_right", custom_error_type="bool_type")
    return core_schema.json_or_python_schema(plain, either, serialization=core_schema.simple_ser_schema("bool"))


def single_error(message: str) -> GetPydanticSchema:
    """Makes a union fail with one message, rather than one for each of its members."""
    return GetPydanticSchema(
        lambda source, handler: {**handler(source), "custom_error_type": "invalid", "custom_error_message": message}
    )


Array = NDArray[Any]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
NonNegative = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=0, le=MAX_MAGNITUDE)]
Length = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=MIN_SIZE, le=MAX_MAGNITUDE)]
Fraction = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=0, le=1)]
Count = Annotated[int, Field(strict=True, ge=0, le=int(MAX_MAGNITUDE)), BeforeValidator(_plain_integer)]
Tick = Annotated[int, Field(strict=True, ge=0, lt=2**53), BeforeValidator(_plain_integer)]
RepeatCount = Annotated[int, Field(strict=True, ge=1, le=64), BeforeValidator(_plain_integer)]
Flag = Annotated[bool, GetPydanticSchema(_flag_schema)]
Vector = Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)]
Size = Annotated[tuple[Length, ...], Field(min_length=2, max_length=3)]
Id = Annotated[str, Field(strict=True, pattern=r"^[A-Za-z0-9_-]{1,64}$")]
LayerName = Annotated[str, Field(strict=True, min_length=1, max_length=64)]
Layers = Annotated[
    LayerName | tuple[LayerName, ...], single_error("give a layer's name of 1 to 64 characters, or a list of them")
]


def _fail_fast(schema: Any) -> None:
    """Makes every list and map in a pydantic schema stop at its first faulty item."""
    if isinstance(schema, dict):
        is_open_tuple = schema.get("type") == "tuple" and "variadic_item_index" in schema
        if is_open_tuple or schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        schema = [part for key, part in schema.items() if key not in ("default", "metadata", "serialization")]
    if isinstance(schema, list | tuple):
        for part in schema:
            _fail_fast(part)


class Definition(BaseModel):
    """An immutable model that refuses fields that it does not know. Its defaults are not validated.

    It finds only a few faults in any input, since pydantic takes a kilobyte to describe each.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
    )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> CoreSchema:
        schema = handler(source)
        _fail_fast(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _refuse_many_fields(cls, fields: Any) -> Any:
        if type(fields) is dict and len(fields) > MAX_FIELDS and cls.model_config["extra"] == "forbid":
            known = {*cls.model_fields, *(field.alias for field in cls.model_fields.values())}
            unknown = next(str(name)[:80] for name in fields if name not in known)
            raise ValueError(f"{unknown}: unknown field, in an object of {len(fields):,}; check what was sent")
        return fields

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Opens a pickle. Fields that have been added since it was made get their defaults."""
        fields = type(self).model_fields
        stored = state["__dict__"]
        if len(stored) < len(fields):
            defaults = {name: field.get_default(call_default_factory=True) for name, field in fields.items()}
            state = state | {"__dict__": defaults | stored}
        super().__setstate__(state)


OMIT_NONE: Any = Field(exclude_if=lambda value: value is None)
"""Marks a field that only some kinds of a thing have, such as the normal of an event. Dumps of the others lack it."""


class Shaped(Definition):
    """A box or a sphere."""

    size: Size | None = None
    """The full extent of a box along each axis. Give this or `radius`."""
    radius: Length | None = None
    """The radius of a sphere (a circle in 2D). Give this or `size`."""

    def model_post_init(self, context: Any) -> None:
        if (self.size is None) == (self.radius is None):
            raise ValueError("give exactly one of size (a box) and radius (a sphere)")


class Chunks:  # no dataclass, which an encoder would take for plain data
    """A map or a list of plain data that is too large to be made at once. An encoder asks for it a part at a time.

    A part with only one item may have more `Chunks` in that: as the item itself, or as a field of it.
    """

    def __init__(self, count: int, parts: Callable[[], Iterator[Any]], is_list: bool = False) -> None:
        self.count = count
        self.parts = parts
        self.is_list = is_list
