"""Turns the values of requests and replies into the plain data that JSON and MessagePack can carry."""

import base64
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from sweptbox.definitions.values import Chunks


def as_plain_data(value: Any) -> Any:
    """Returns what stands for a value that an encoding has no type for. A model gives only the fields that were set."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if hasattr(value, "__dataclass_fields__") and hasattr(value, "__dict__"):
        return vars(value)  # As orjson does by itself
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Chunks):
        if value.is_list:
            return [item for part in value.parts() for item in part]
        return {key: item for part in value.parts() for key, item in part.items()}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    return to_jsonable_python(value)
