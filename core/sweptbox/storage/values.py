"""Saves the values of a task's attributes as JSON, from which they come back with their types. It runs no code.

None, booleans, numbers, text and lists are written as JSON has them. Any other value is an object with one key, which
names its type.
"""

import base64
import json
import random
import re
from collections import deque
from typing import Any

import numpy as np

from sweptbox.errors import InvalidSnapshot

PLAIN_TYPES = (type(None), bool, int, float, str)
COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
PLAIN_DTYPE = re.compile(r"[<>|][biufcSU]\d{1,9}")


class Unsavable(Exception):
    """A value is, or holds, something of a type that a snapshot cannot keep."""


def encode_value(value: Any) -> str:
    """Returns a value as JSON text, or raises `Unsavable`."""
    try:
        return json.dumps(_to_json(value), separators=(",", ":"))
    except RecursionError:
        raise Unsavable("value that holds itself") from None


def decode_value(name: str, text: str) -> Any:
    """Returns the value of the attribute `name`, from what `encode_value` gave."""
    try:
        return json.loads(text, object_hook=_from_json)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise InvalidSnapshot(f"the snapshot holds impossible values of {name}; take a new one") from None


def _to_json(value: Any) -> Any:
    kind = type(value)  # a subclass would come back as its base class, so none is let through
    if kind in PLAIN_TYPES:
        return value
    if kind is list:
        return [_to_json(item) for item in value]
    if kind in COLLECTIONS.values():
        return {kind.__name__: _to_json(list(value))}
    if kind is deque:
        return {"deque": [_to_json(list(value)), value.maxlen]}
    if kind is dict:
        return {"dict": [[_to_json(key), _to_json(item)] for key, item in value.items()]}
    if kind is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if kind is np.ndarray and PLAIN_DTYPE.fullmatch(value.dtype.str):
        return {"array": [value.dtype.str, value.shape, _to_json(value.tobytes())]}
    if isinstance(value, np.generic):
        return {"scalar": _to_json(np.asarray(value))}
    if kind is np.random.Generator and type(value.bit_generator).__name__ in BIT_GENERATORS:
        return {"Generator": _to_json(value.bit_generator.state)}
    if kind is np.random.RandomState and value.get_state(legacy=False)["bit_generator"] == "MT19937":
        return {"RandomState": _to_json(value.get_state(legacy=False))}
    if kind is random.Random:
        return {"Random": _to_json(value.getstate())}
    raise Unsavable(f"array of {value.dtype}" if kind is np.ndarray else kind.__name__)


def _from_json(tagged: dict[str, Any]) -> Any:
    """Turns an object back into its value. Its content has been turned back already."""
    ((kind, content),) = tagged.items()
    match kind:
        case "deque":
            return deque(*content)
        case "dict":
            return dict(content)
        case "bytes":
            return base64.b64decode(content)
        case "array" if PLAIN_DTYPE.fullmatch(content[0]):
            dtype, shape, data = content
            return np.frombuffer(data, dtype).reshape(shape).copy()
        case "scalar":
            return content[()]
        case "Generator" if content["bit_generator"] in BIT_GENERATORS:
            bit_generator = getattr(np.random, content["bit_generator"])()
            bit_generator.state = _checked_state(content)
            return np.random.Generator(bit_generator)
        case "RandomState":
            legacy = np.random.RandomState()
            legacy.set_state(_checked_state(content))
            return legacy
        case "Random":
            generator = random.Random()
            generator.setstate(content)
            return generator
    return COLLECTIONS[kind](content)


def _checked_state(state: Any) -> Any:
    """Refuses a generator's state whose position is outside its buffer. numpy would read from there unchecked."""
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("the position is out of range")
    return state
