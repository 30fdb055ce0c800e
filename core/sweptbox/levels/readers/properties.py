"""What the custom properties of a layer, a tile or an object say."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from sweptbox.definitions.bodies import Body
from sweptbox.levels.description import LevelDescription, quoted
from sweptbox.levels.readers.names import Names, normalise

SOLID_PROPERTIES = ("solid", "collides", "collidable", "collision")
BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "off", "0", "0.0"), False),
}
# The fields of a body that a property can set, by their spelling in `normalise`.
BODY_FIELDS = {
    normalise(name): name
    for name in (
        *("one_way", "trigger", "layer", "mask", "movability"),
        *("once", "events", "active", "gravity_scale", "damping", "response", "restitution"),
    )
}


def parse_bool(value: Any) -> bool | None:
    """Returns what a property's value says, or None if it is neither true nor false."""
    return BOOLEANS.get(str(value).strip().lower())


def says_solid(properties: Mapping[str, Any]) -> bool | None:
    """Returns what properties such as `collides` say, or None if none is true or false. True wins."""
    said = {parse_bool(value) for name, value in properties.items() if normalise(name) in SOLID_PROPERTIES}
    said.discard(None)
    return any(said) if said else None


def collision_words(properties: Mapping[str, Any]) -> dict[str, str]:
    """Returns the properties such as `collision` that hold something other than true or false."""
    return {
        name: str(value)
        for name, value in properties.items()
        if normalise(name) in SOLID_PROPERTIES and value not in (None, "") and parse_bool(value) is None
    }


def true_properties(properties: Mapping[str, Any]) -> Names:
    """Returns the names of the properties that are true."""
    return tuple(name for name, value in properties.items() if str(value).lower() == "true")


def body_fields(properties: Mapping[str, Any], level: LevelDescription) -> dict[str, Any]:
    """Returns the properties that are a body's fields. A game may use such a name otherwise, which is no error."""
    fields = {}
    for written, value in properties.items():
        name = BODY_FIELDS.get(normalise(written))
        if name and value is not None:
            for reading in _possible_values(name, value):
                with suppress(ValidationError):
                    fields[name] = getattr(Body.model_validate({"radius": 1, name: reading}), name)
                    break
            else:
                sentence = "These properties were ignored, since a body's field of that name takes no such value: {}."
                level.warn(sentence, f"{quoted(written)} = {quoted(value)}")
    return fields


def _possible_values(name: str, value: Any) -> list[Any]:
    """Returns the values that a property may mean, the likeliest first. Editors often hold only text."""
    readings = [value]
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            readings.insert(0, json.loads(value))
        if name in ("layer", "mask") and "," in value:
            readings.insert(-1, [part.strip() for part in value.split(",")])
        readings.append(value.strip().lower())
    return [*readings, BOOLEANS.get(str(value).lower(), value)]
