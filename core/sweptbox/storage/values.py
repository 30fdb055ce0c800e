"""Saves the values of a task's attributes as JSON, from which they come back with their types. It runs no code.

None, booleans, numbers, text and lists are written as JSON has them. Any other value is an object with one key, which
names its type. A mutable value that is in several places is written once, and is one value again when it comes back.
"""

import base64
import json
import random
import re
from collections import Counter, deque
from collections.abc import Collection, Mapping
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweptbox.errors import InvalidSnapshot

PLAIN_TYPES = (type(None), bool, int, float, str)
COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
MUTABLE_TYPES = (list, dict, set, deque, np.ndarray, np.random.Generator, np.random.RandomState, random.Random)
MAX_ENTROPY_POOL = 64  # words of a generator's seed sequence
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
PLAIN_DTYPE = re.compile(r"[<>|][biufcSU]\d{1,9}")


class Unsavable(Exception):
    """A value is, or holds, something that a snapshot cannot keep. The message says what."""


class _Encoder:
    """Turns values into what JSON can hold."""

    def __init__(self, shared: Collection[int] = ()) -> None:
        """`shared` has the identities of the mutable values that are in several places."""
        self._shared = shared
        self._numbers: dict[int, int] = {}
        self.met: list[Any] = []
        """Every mutable value, each time that it is met."""

    def encode(self, value: Any) -> Any:
        if type(value) not in MUTABLE_TYPES:
            return self._encode_content(value)
        self.met.append(value)
        if id(value) not in self._shared:
            return self._encode_content(value)
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)]}
        content = self._encode_content(value)
        self._numbers[id(value)] = len(self._numbers)
        return {"shared": content}

    def _encode_content(self, value: Any) -> Any:
        kind = type(value)  # a subclass would come back as its base class, so none is let through
        if kind in PLAIN_TYPES:
            return value
        if kind is list:
            return [self.encode(item) for item in value]
        if kind in COLLECTIONS.values():
            return {kind.__name__: [self.encode(item) for item in value]}
        if kind is deque:
            return {"deque": [[self.encode(item) for item in value], value.maxlen]}
        if kind is dict:
            return {"dict": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if kind is bytes:
            return {"bytes": base64.b64encode(value).decode()}
        if kind is np.ndarray and PLAIN_DTYPE.fullmatch(value.dtype.str):
            return {"array": [value.dtype.str, value.shape, self.encode(value.tobytes())]}
        if isinstance(value, np.generic):
            return {"scalar": self._encode_content(np.asarray(value))}
        if kind is np.random.Generator and type(value.bit_generator).__name__ in BIT_GENERATORS:
            seeds = getattr(value.bit_generator.seed_seq, "state", {})  # which `spawn` goes on from
            return {"Generator": _Encoder().encode([value.bit_generator.state, seeds])}
        if kind is np.random.RandomState and value.get_state(legacy=False)["bit_generator"] == "MT19937":
            return {"RandomState": _Encoder().encode(value.get_state(legacy=False))}
        if kind is random.Random:
            return {"Random": self.encode(value.getstate())}
        raise Unsavable(f"an array of {value.dtype}" if kind is np.ndarray else f"a value of the type {kind.__name__}")


def check_savable(value: Any) -> None:
    """Raises `Unsavable` if a value cannot be encoded."""
    try:
        _Encoder().encode(value)
    except RecursionError:
        raise Unsavable("a value that holds itself") from None


def encode_values(values: Mapping[str, Any]) -> dict[str, str]:
    """Returns the JSON text of each of some savable values. It raises `Unsavable` if one is a view of another."""
    survey = _Encoder()
    survey.encode(list(values.values()))
    arrays = {id(value): value for value in survey.met if type(value) is np.ndarray}
    _check_no_views(arrays.values())
    encoder = _Encoder({key for key, count in Counter(map(id, survey.met)).items() if count > 1})
    return {name: json.dumps(encoder.encode(value), separators=(",", ":")) for name, value in values.items()}


def _check_no_views(arrays: Collection[NDArray[Any]]) -> None:
    """Refuses arrays that overlap in memory, since they would come back apart."""
    by_owner: dict[int, list[NDArray[Any]]] = {}
    for array in arrays:
        by_owner.setdefault(id(array if array.base is None else array.base), []).append(array)
    for relatives in by_owner.values():
        if any(np.shares_memory(one, other) for one, other in combinations(relatives, 2)):
            raise Unsavable("two arrays of which one is a view of the other")


def decode_values(texts: Mapping[str, str]) -> dict[str, Any]:
    """Returns the values that `encode_values` was given."""
    shared: list[Any] = []
    values = {}
    for name, text in texts.items():
        try:
            values[name] = json.loads(text, object_hook=partial(_from_json, shared))
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
            raise InvalidSnapshot(f"the snapshot holds impossible values of {name}; take a new one") from None
    return values


def _from_json(shared: list[Any], tagged: dict[str, Any]) -> Any:
    """Turns an object back into its value. Its content has been turned back already."""
    ((kind, content),) = tagged.items()
    match kind:
        case "shared" if type(content) in MUTABLE_TYPES:
            shared.append(content)
            return content
        case "same":
            return shared[content]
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
        case "Generator":
            return _load_generator(*content)
        case "RandomState":
            legacy = np.random.RandomState()
            legacy.set_state(_checked_state(content))
            return legacy
        case "Random":
            generator = random.Random()
            generator.setstate(content)
            return generator
    return COLLECTIONS[kind](content)


def _load_generator(state: Any, seeds: dict[str, Any]) -> np.random.Generator:
    if state["bit_generator"] not in BIT_GENERATORS or seeds.get("pool_size", 0) > MAX_ENTROPY_POOL:
        raise ValueError("this is no generator of numpy's")
    bit_generator = getattr(np.random, state["bit_generator"])(np.random.SeedSequence(**seeds))
    bit_generator.state = _checked_state(state)
    return np.random.Generator(bit_generator)


def _checked_state(state: Any) -> Any:
    """Refuses a generator's state whose position is outside its buffer. numpy would read from there unchecked."""
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("the position is out of range")
    return state
