"""The only reader of older formats. Each function turns what users stored into the newest format.

Nothing here is trusted: the reader of the newest format checks what comes out.
It reads version 1 of a world's snapshot, versions 1 and 2 of a compiled task's, version 1 of a written task's, and the
pickles of batches and of written tasks from before those had versions. A committed fixture stands for each.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pydantic_core
from pydantic import Field, JsonValue

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.environments import EnvironmentOptions
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import Count, Id
from sweptbox.runtime.tables import Array
from sweptbox.simulation.batch_simulation import BatchSimulation
from sweptbox.simulation.checkpoints import packing
from sweptbox.simulation.start_states import SingleStart, StartState, StartStates
from sweptbox.simulation.templates import template_of
from sweptbox.storage.columns import columns_of, pack_rows
from sweptbox.storage.envelope import ENVIRONMENTS, WORLD, Envelope, Saved, read_array, require
from sweptbox.storage.values import encode_values

Json = dict[str, JsonValue]
Numbers = Annotated[list[Count], Field(fail_fast=True)]


def _to_json(content: Any) -> bytes:
    return pydantic_core.to_json(content, bytes_mode="base64")


def _pack_numbers(numbers: Any) -> bytes:
    return pack_rows(np.asarray(numbers, "<i8"))


# Worlds


class WorldMoment1(Saved):
    """The present or the reset point of a `World1`."""

    tick: JsonValue
    shortfall: JsonValue
    carry: JsonValue
    generated: JsonValue
    layers: Json
    ids: Annotated[list[Id], Field(fail_fast=True)]
    definitions: Annotated[list[Body], Field(fail_fast=True)]
    slots: bytes
    kinds: bytes
    values: bytes
    links: bytes


class World1(Saved):
    """Version 1 of a world: all of it JSON, with a definition for each body, and plain arrays."""

    report: Json | None
    edges: bytes
    one_way: bytes
    settings: Json
    present: WorldMoment1
    start: WorldMoment1


def unwrap_world(data: bytes, limits: Limits) -> bytes:
    """Returns the content of a world's snapshot, in the newest format."""
    version, content = WORLD.unwrap(data, limits)
    return _upgrade_world_1(World1.model_validate_json(content)) if version == 1 else content


def _upgrade_world_1(world: World1) -> bytes:
    definitions = world.present.definitions + world.start.definitions
    values_type = packing(3 if world.settings.get("dimensions") == 3 else 2).packed
    head: dict[str, Any] = {
        "settings": world.settings,
        "definition_count": len(definitions),
        "definitions": columns_of([template_of(body) for body in definitions]),
    }
    all_arrays: list[bytes] = []
    for name, first_definition in ("present", 0), ("start", len(world.present.definitions)):
        moment: WorldMoment1 = getattr(world, name)
        arrays = {
            "ids": " ".join([*moment.ids, ""]).encode(),
            "slots": moment.slots,
            "kinds": (read_array(moment.kinds, "<i4", "bodies") + first_definition).astype("<i4").tobytes(),
            "values": pack_rows(read_array(moment.values, values_type, "bodies")),
            "links": moment.links,
        }
        if name == "present":
            arrays["edges"] = pack_rows(read_array(world.edges, ("<f8", 4), "edges"))
            arrays["one_way"] = world.one_way
        head[name] = moment.model_dump(include={"tick", "shortfall", "carry", "generated", "layers"})
        head[name]["report"] = world.report
        head[name]["sizes"] = {array: len(data) for array, data in arrays.items()}
        all_arrays += arrays.values()
    return b"".join((_to_json(head), b"\n", *all_arrays))


# Batches


class BatchWorld0(Saved):
    """One world of a `Batch0`."""

    world: bytes
    slots: Numbers
    players: Numbers
    remains: bytes


class Batch0(Saved):
    """A batch before its first version: a whole snapshot for each start state and for each running world."""

    origins: Annotated[list[BatchWorld0], Field(min_length=1, fail_fast=True)]
    listed: Numbers
    rows: Annotated[list[BatchWorld0], Field(min_length=1, fail_fast=True)]
    sources: Numbers


def _upgrade_batch_0(batch: Batch0) -> dict[str, Any]:
    """Each running world becomes a start state of its own, which it leaves when it restarts."""
    count = len(batch.rows)
    return {
        "starts": {"states": batch.origins + batch.rows, "start_of_source": batch.listed},
        "worlds": {
            "count": count,
            "sources": _pack_numbers(batch.sources),
            "starts": _pack_numbers(len(batch.origins) + np.arange(count)),
            "clocks": None,
            "links": b"",
            "columns": {},
        },
    }


def upgrade_pickled_batch(content: str) -> bytes:
    """Turns the JSON in a pickle of `sweptbox.batch._load` into the content of a batch."""
    return _to_json(_upgrade_batch_0(Batch0.model_validate_json(content)))


def upgrade_pickled_worlds(
    sources: Sequence[SingleStart], running: Sequence[SingleStart], threads: int
) -> BatchSimulation:
    """Makes a batch of a pickle of `sweptbox.batch._rebuild`, which has each world as it began and as it is."""
    resumed = [
        SingleStart(world.parts(0), source.slots(0), source.players(0))
        for source, world in zip(sources, running, strict=True)
    ]
    numbers = np.arange(len(sources))
    return BatchSimulation(
        StartStates(map(StartState, [*sources, *resumed])), numbers, numbers.copy(), len(sources) + numbers, threads
    )


# Environments

TASK = Envelope(b"SWEPTTSK", 1, "a snapshot of a task's environments")
COMPILED_EPISODE = np.dtype(
    [(name, "<i8") for name in ("level", "chosen", "random", "steps", "over", "tick", "link_count")]
)
WRITTEN_EPISODE = np.dtype(
    [("level", "<i8"), ("chosen", "<i8"), ("random", "<i8"), ("steps", "<i8"), ("over", "?")], align=True
)
# The bytes of one body's value, for the fields of versions 1 and 2 that take more than one
VALUE_BYTES = {
    **dict.fromkeys(("centre", "placed", "velocity", "move", "wall_normal"), 16),
    **dict.fromkeys(("travelled", "since_ground", "since_jump", "former_sole"), 8),
    **dict.fromkeys(("gravity_scale", "speed", "jump_speed"), 8),
    **dict.fromkeys(("carrier", "boosts", "ground"), 4),
}
# These versions left out the options that held their defaults, which were as follows.
DEFAULTS: dict[str, Any] = {
    "task": "Platformer-v0",
    "num_envs": 1,
    "levels": {"difficulty": "easy", "split": "train", "count": 200, "seed": 0},
    "vary": {"gravity": [1, 1], "speed": [1, 1], "start": 0},
    "rewards": {"goal": 1, "progress": 1, "coin": 0.1, "button": 0.5, "death": -0.5, "boost": 0, "time": -0.01},
    "observation": "tiles",
    "ticks_per_step": 1,
    "max_episode_steps": 1000,
    "autoreset_mode": "next_step",
    "settings": {
        "dt": 1 / 60,
        "timestep": "fixed",
        "gravity": [0, 2400],
        "max_fall_speed": 1200,
        "solver": "swept",
        "substeps": 8,
        "iterations": 4,
    },
}


class Compiled2(Saved):
    """Versions 1 and 2 of a compiled task's environments. Version 1 has fewer options and values, and no `retired`."""

    options: Json
    episodes: bytes
    values: dict[str, bytes]
    links: bytes
    retired: list[JsonValue] = Field(default_factory=list)


class Attribute1(Saved):
    """An array or a number that was an attribute of a `Written1`'s task."""

    kind: Literal["array", "number"]
    dtype: Annotated[str, Field(pattern=r"^(\|[biu]1|<[iuf][248])$")]
    shape: Annotated[tuple[Count, ...], Field(max_length=8)]
    data: bytes


class Written1(Saved):
    """Version 1 of a written task's environments, which had an envelope of its own."""

    options: Json
    rows: Batch0
    episodes: bytes
    attributes: dict[str, Attribute1]


def unwrap_environments(data: bytes, limits: Limits) -> bytes:
    """Returns the content of a snapshot of environments, in the newest format."""
    if data.startswith(TASK.magic):
        return _to_json(_upgrade_written_1(Written1.model_validate_json(TASK.unwrap(data, limits)[1])))
    version, content = ENVIRONMENTS.unwrap(data, limits)
    return _to_json(_upgrade_compiled_2(Compiled2.model_validate_json(content))) if version < 3 else content


def _episode_columns(episodes: Array) -> dict[str, bytes]:
    return {name: _pack_numbers(episodes[name]) for name in WRITTEN_EPISODE.names or ()}


def _with_defaults(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Spells out the defaults of a compiled task's options. Those of Platformer-v1 were stored all along."""
    defaults = DEFAULTS.copy()
    if stored.get("task") == "Push-v0":
        defaults["settings"] = DEFAULTS["settings"] | {"gravity": [0, 0]}
    if "vary" not in stored:
        del defaults["vary"]
    options = defaults | dict(stored)
    for name, value in stored.items():
        if isinstance(value, dict) and isinstance(defaults.get(name), dict):
            options[name] = defaults[name] | value
    return options


def _upgrade_compiled_2(saved: Compiled2) -> dict[str, Any]:
    options = _with_defaults(saved.options)
    levels = EnvironmentOptions.model_validate_json(_to_json(options)).levels
    level_count = len(levels) if isinstance(levels, tuple) else levels.count
    episodes = read_array(saved.episodes, COMPILED_EPISODE, "episodes").copy()
    starts = episodes["level"].copy()
    episodes["level"][starts >= level_count] = -1

    values = dict(saved.values)
    attributes = {}
    if "per_distance" in values:
        attributes["per_distance"] = read_array(values.pop("per_distance"), "<f8", "distances")
    return {
        "options": options,
        "levels": {"retired": saved.retired},
        "worlds": {
            "count": len(episodes),
            "sources": _pack_numbers(episodes["level"].clip(0)),
            "starts": _pack_numbers(starts),
            "clocks": _pack_numbers(np.column_stack([episodes["tick"], episodes["link_count"]])),
            "links": pack_rows(read_array(saved.links, "<i8", "links")),
            "columns": {
                field: pack_rows(read_array(data, ("u1", (VALUE_BYTES.get(field, 1),)), field))
                for field, data in values.items()
            },
        },
        "episodes": _episode_columns(episodes),
        "attributes": encode_values(attributes),
    }


def _upgrade_attribute_1(name: str, saved: Attribute1) -> Any:
    array = read_array(saved.data, saved.dtype, f"values of {name}", math.prod(saved.shape)).reshape(saved.shape)
    require(saved.kind == "array" or not saved.shape, f"values of {name}")
    return array.copy() if saved.kind == "array" else array.item()


def _upgrade_written_1(saved: Written1) -> dict[str, Any]:
    batch = _upgrade_batch_0(saved.rows)
    attributes = {name: _upgrade_attribute_1(name, value) for name, value in saved.attributes.items()}
    return {
        "options": {"autoreset_mode": DEFAULTS["autoreset_mode"], **saved.options},  # the task's class has the others
        "levels": {"starts": batch["starts"]},
        "worlds": batch["worlds"],
        "episodes": _episode_columns(read_array(saved.episodes, WRITTEN_EPISODE, "episodes")),
        "attributes": encode_values(attributes),
    }


def upgrade_pickled_environments(state: dict[str, Any]) -> dict[str, Any]:
    """Returns the state of pickled `Environments`, which may be that of a `tasks.written.WrittenEnvironments`."""
    if "hooks" not in state:
        return state
    return {
        "task": state["hooks"].task,
        "set_up": None,
        "options": state["options"].model_dump_json(exclude_unset=True),
        "episodes": _episode_columns(state["episodes"]),
        **{name: state[name] for name in ("batch", "warnings", "limits")},
    }
