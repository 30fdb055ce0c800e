"""Saves and loads snapshots of the environments of a written task. A snapshot names its task, and holds no code."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from sweptbox.definitions.environments import ANY_LEVEL, EnvironmentOptions
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import Count
from sweptbox.errors import InvalidInput, InvalidSnapshot, validating
from sweptbox.runtime.tables import Array
from sweptbox.simulation.rows import Rows
from sweptbox.storage.batches import SavedRows, save_rows
from sweptbox.storage.envelope import Envelope, read_array, require
from sweptbox.storage.snapshots import Saved

ENVELOPE = Envelope(b"SWEPTTSK", 1, "a snapshot of a task's environments")
EPISODE = np.dtype([*((name, "<i8") for name in ("level", "chosen", "random", "steps")), ("over", "?")], align=True)
KEPT = np.ndarray | np.number | np.bool_ | int | float


class SavedArray(Saved):
    kind: Literal["array", "number"]
    dtype: Annotated[str, Field(pattern=r"^(\|[biu]1|<[iuf][248])$")]
    shape: Annotated[tuple[Count, ...], Field(max_length=8)]
    data: bytes


class SavedTask(Saved):
    options: EnvironmentOptions
    rows: SavedRows
    episodes: bytes
    """An `EPISODE` for each world."""
    attributes: dict[Annotated[str, Field(pattern=r"^_?[^\W_]\w*$")], SavedArray]


def save(options: EnvironmentOptions, rows: Rows, episodes: Array, task: Any) -> bytes:
    for name, value in vars(task).items():
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if any(isinstance(item, np.ndarray) for item in items):
            raise InvalidInput(
                f"{options.task}.{name} holds arrays, which a snapshot would lose; make each an attribute"
            )
    attributes = {
        name: SavedArray(
            kind="array" if isinstance(value, np.ndarray) else "number",
            dtype=array.dtype.str,
            shape=array.shape,
            data=array.tobytes(),
        )
        for name, value in vars(task).items()
        if isinstance(value, KEPT) and (array := np.asarray(value)).dtype.kind in "biuf"
    }
    saved = SavedTask(options=options, rows=save_rows(rows), episodes=episodes.tobytes(), attributes=attributes)
    return ENVELOPE.wrap(saved.model_dump_json(exclude_unset=True))


def unwrap(data: bytes, limits: Limits) -> SavedTask:
    with validating(InvalidSnapshot):
        return SavedTask.model_validate_json(ENVELOPE.unwrap(data, limits))


def load(saved: SavedTask, rows: Rows, like: Rows, task: Any) -> Array:
    """Gives a new task its saved attributes, and gives the episodes. The saved rows must be `like` its options' own."""
    require(len(rows) == len(like) and len(rows.listed) == len(like.listed), "worlds")
    episodes = read_array(saved.episodes, EPISODE, "episodes", len(like))
    require(rows.dimensions == like.dimensions, "dimensions")
    require(
        [(episodes[name] >= ANY_LEVEL) & (episodes[name] < len(like.listed)) for name in ("level", "chosen")], "levels"
    )
    require((episodes["steps"] >= 0) & (episodes["steps"] < 2**53), "counts")
    for name, each in saved.attributes.items():
        require(isinstance(getattr(task, name, None), KEPT | None), f"values of {name}")
        array = read_array(each.data, each.dtype, f"values of {name}", math.prod(each.shape)).reshape(each.shape)
        require(each.kind == "array" or not each.shape, f"values of {name}")
        setattr(task, name, array.copy() if each.kind == "array" else array.item())
    return episodes.copy()
