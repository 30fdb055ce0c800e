"""What controlled bodies are told, and the packed form in which a request's inputs go to the kernels."""

import math
from array import array
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pydantic import GetCoreSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from sweptbox.definitions.values import MAX_MAGNITUDE, Definition, Flag, Id, Vector

MOVE, JUMP, BOOST, CUT_JUMP, DROP, LET_GO = (1 << bit for bit in range(6))  # as `kernels/step_io.py` reads them
BUTTONS = {"jump": JUMP, "boost": BOOST, "cut_jump": CUT_JUMP, "drop": DROP}
FIELDS = ("move", *BUTTONS)
PLAIN_VECTORS = frozenset((tuple, list))
PLAIN_NUMBERS = frozenset((int, float, np.float64, np.float32, np.int64))


class Input(Definition):
    """What a controlled body is told. `move` holds until it is sent again; the others act once, on the first tick."""

    move: Vector | None = None
    """A direction, clamped to length 1. Null lets go, for knockback and dashes; left out, the last one holds."""
    jump: Flag = False
    """Jump, from the ground."""
    boost: Flag = False
    """Jump from anywhere, spending one of the body's boosts."""
    cut_jump: Flag = False
    """Halve upward speed: the button let go early."""
    drop: Flag = False
    """Fall through the one-way solid underfoot."""


class PackedInputs:
    """The checked inputs of a request. As a field of a model it stands for `dict[Id, Input]`.

    Their ids are left to the world to check, which has to look them up anyway.
    """

    __slots__ = ("actions", "given", "move_count", "moves")

    given: dict[str, dict[str, Any]]
    """The fields that were given, by id."""
    actions: bytearray
    """For each input, a bit for each thing that it does."""
    moves: "array[float]"
    """The numbers of all their moves."""
    move_count: int

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PackedInputs) and self._effects() == other._effects()

    def _effects(self) -> dict[str, tuple[int, list[float]]]:
        pairs = zip(self.given.items(), self.actions, strict=True)
        return {id: (action, list(fields.get("move") or ())) for (id, fields), action in pairs}

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        as_given = core_schema.plain_serializer_function_ser_schema(lambda inputs: inputs.given)
        shown = handler.generate_schema(dict[Id, Input])
        return core_schema.no_info_plain_validator_function(
            pack_inputs, json_schema_input_schema=shown, serialization=as_given
        )


validate_inputs: Callable[[Any], dict[str, Input]] = TypeAdapter(dict[Id, Input]).validator.validate_python


def pack_inputs(inputs: Any) -> PackedInputs:
    """Checks and packs the inputs of a request, or raises pydantic's `ValidationError`.

    `Input` has the rules. Making a model takes ten times as long as packing, so plain data is packed as it is.
    """
    packed = _pack(inputs, is_checked=False) if type(inputs) is dict else None
    if packed is None:
        if isinstance(inputs, PackedInputs):
            return inputs
        if not isinstance(inputs, Mapping):
            validate_inputs(inputs)
        converted = {}
        for id, fields in inputs.items():  # one at a time, so that a fault among a million costs no more than they do
            if type(fields) is not dict or _pack({id: fields}, is_checked=False) is None:
                (checked,) = validate_inputs({id: fields}).values()
                converted[id] = {name: getattr(checked, name) for name in FIELDS if name in checked.model_fields_set}
        packed = _pack({**inputs, **converted}, is_checked=True)
        assert packed is not None
    return packed


def _pack(inputs: dict[str, Any], is_checked: bool) -> PackedInputs | None:
    """Packs inputs that are plain data and surely valid. Returns None for any others."""
    actions = bytearray()
    numbers: list[float] = []
    move_count = 0
    for fields in inputs.values():
        if type(fields) is not dict:
            return None
        action = 0
        for name in fields:
            value = fields[name]
            if name == "move":
                if type(value) in PLAIN_VECTORS and 2 <= len(value) <= 3:
                    for number in value:
                        if type(number) not in PLAIN_NUMBERS:
                            return None
                    action += MOVE
                    numbers += value
                    move_count += 1
                elif value is None:
                    action += LET_GO
                else:
                    return None
            elif name not in BUTTONS:
                return None
            elif value is True:
                action += BUTTONS[name]
            elif value is not False:
                return None
        actions.append(action)
    try:
        if not (is_checked or math.hypot(*numbers) <= MAX_MAGNITUDE):  # one call bounds them all, and finds NaN
            return None
    except OverflowError:  # a huge integer
        return None
    packed = PackedInputs()
    packed.given = inputs
    packed.actions = actions
    packed.moves = array("d", numbers)
    packed.move_count = move_count
    return packed


_NO_INPUTS = pack_inputs({})


def no_inputs() -> PackedInputs:
    """Returns the inputs of a request that gives none."""
    return _NO_INPUTS
