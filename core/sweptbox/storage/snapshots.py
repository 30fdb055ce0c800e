"""Saves and loads snapshots of a world.

A snapshot holds definitions and the values that ticks change, never the kernels' own layout. Its content is a `Head` as
a line of JSON, then the arrays that this lists, and last the world's recording if it has one.
"""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Annotated, Any, Literal, NamedTuple, get_args

import numpy as np
from pydantic import Field

from sweptbox.collector import pause_gc
from sweptbox.definitions.effects import Effects
from sweptbox.definitions.levels import Report
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import LEVEL_LAYER, MAX_MAGNITUDE, LayerName, Tick
from sweptbox.errors import InvalidInput, InvalidSnapshot, validating
from sweptbox.kernels.data import state
from sweptbox.kernels.data.events import CRUSH, HIT
from sweptbox.levels.box_index import read_boxes, with_boxes
from sweptbox.levels.index import LevelIndex
from sweptbox.runtime.tables import Array
from sweptbox.simulation.behaviours import check_ancestors
from sweptbox.simulation.checkpoints import MAX_SAVED, PUSH, RARE, SAVED, Checkpoint, packing
from sweptbox.simulation.encoding import check_body, check_effects
from sweptbox.simulation.layers import MAX_LAYERS, LayerBits
from sweptbox.simulation.results import unpack_keys
from sweptbox.simulation.scene import RECORDS_AT_ONCE
from sweptbox.simulation.templates import Template, template_of
from sweptbox.storage import migrations
from sweptbox.storage.columns import Columns, columns_of, count_rows, pack_rows, read_definitions, unpack_rows
from sweptbox.storage.envelope import WORLD, Saved, read_array, require

TIMES = ("tick", "shortfall", "carry", "generated")
IDS = re.compile(rb"(?:[A-Za-z0-9_-]{1,64} )*+")
ArrayName = Literal[
    "ids",  # by slot, dead ones too, each with a space after it
    "slots",  # int32: the live bodies' slots, oldest first
    "kinds",  # int32: each live body's place among the definitions
    "values",  # packed rows: each live body's `SAVED` values
    "links",  # int64: kind << 60 | slot << 30 | other slot + 1
    "pushes",  # for each, int32 of its two slots and float64 of its distance
    "rare_places",  # int32: the places in `slots` of the bodies whose `RARE` values are not all zero
    "rare_values",
    "edges",  # packed rows of float64: x0, y0, x1, y1
    "one_way",  # a byte for each edge
    "boxes",  # for each, float64 of its low and high corners and its rotation, and a byte for one-way
]
LEVEL_ARRAYS = {"edges", "one_way", "boxes"}
Arrays = Mapping[str, bytes | memoryview]
Seconds = Annotated[float, Field(ge=0, le=1e18)]


class Moment(Saved):
    """The present of a world, or its reset point, without the arrays."""

    tick: Tick
    shortfall: Seconds
    carry: Seconds
    generated: Tick
    layers: dict[LayerName, Annotated[int, Field(ge=0, lt=MAX_LAYERS)]]
    report: Report | None
    owed_exits: dict[Annotated[int, Field(ge=0)], Effects] = Field(default_factory=dict)
    """By slot: the `on_exit` of the removed bodies that have yet to report an `exit`."""
    sizes: dict[ArrayName, Tick]
    """The bytes of each array that follows. The present leaves out empty ones, and the start those that it shares."""


class Head(Saved):
    """The first line of a snapshot's content."""

    settings: Settings
    definition_count: Tick
    definitions: Columns
    present: Moment
    start: Moment
    recording_size: Tick = 0


def _body_arrays(checkpoint: Checkpoint, places: Mapping[int, int]) -> dict[str, bytes]:
    """Returns the arrays of the bodies. `places` has the place of each template, by identity, among the definitions."""
    template_places = np.array([places[id(template)] for template in checkpoint.templates], "<i4")
    return {
        "ids": " ".join([*checkpoint.ids, ""]).encode(),
        "kinds": template_places[checkpoint.kinds].tobytes(),
        "values": pack_rows(checkpoint.values),
        "slots": checkpoint.slots.tobytes(),
        "links": checkpoint.links.tobytes(),
        "pushes": checkpoint.pushes.tobytes(),
        "rare_places": checkpoint.rare_places.tobytes(),
        "rare_values": checkpoint.rare_values.tobytes(),
    }


def _level_arrays(level_index: LevelIndex) -> dict[str, bytes]:
    edges = pack_rows(level_index.edges.astype("<f8", copy=False))
    return {"edges": edges, "one_way": level_index.one_way.tobytes(), "boxes": level_index.boxes.tobytes()}


def _describe_moment(checkpoint: Checkpoint, arrays: Mapping[Any, bytes]) -> Moment:
    return Moment.model_construct(
        **{name: getattr(checkpoint, name) for name in TIMES},
        layers=checkpoint.layers.positions,
        report=checkpoint.level_index.report,
        owed_exits=checkpoint.owed_exits,
        sizes={name: len(array) for name, array in arrays.items()},
    )


def save(present: Checkpoint, start: Checkpoint, recording: bytes = b"") -> bytes:
    """Returns the snapshot of a world, given its present, its reset point and the bytes of any recording."""
    templates = {id(template): template for template in (*present.templates, *start.templates)}
    places = {key: place for place, key in enumerate(templates)}
    present_arrays = _body_arrays(present, places) | _level_arrays(present.level_index)
    start_arrays = _body_arrays(start, places)
    if start.level_index is not present.level_index:
        start_arrays |= _level_arrays(start.level_index)
    start_arrays = {name: array for name, array in start_arrays.items() if array != present_arrays[name]}
    present_arrays = {name: array for name, array in present_arrays.items() if array}
    head = Head.model_construct(
        settings=present.settings,
        definition_count=len(templates),
        definitions=columns_of(list(templates.values())),
        present=_describe_moment(present, present_arrays),
        start=_describe_moment(start, start_arrays),
        recording_size=len(recording),
    )
    parts = (head.model_dump_json().encode(), b"\n", *present_arrays.values(), *start_arrays.values(), recording)
    return WORLD.wrap(b"".join(parts))


def check_links(links: Array, slot_count: Array | int) -> None:
    """Refuses links of no known kind, or to slots that do not exist. Only a hit or a crush can be with the level."""
    kinds, bodies, others = unpack_keys(links)
    require((kinds >= 0) & (kinds <= CRUSH) & (np.maximum(bodies, others) < slot_count), "links")
    require((others != state.LEVEL) | (kinds == HIT) | (kinds == CRUSH), "links")


def check_pushes(pushes: Array, slot_count: Array | int) -> None:
    """Refuses pushes that are not between two slots that exist, or whose distance is not finite and positive."""
    for slots in pushes["body"], pushes["other"]:
        require((slots >= 0) & (slots < slot_count), "pushes")
    require(pushes["body"] != pushes["other"], "pushes")
    require((pushes["distance"] > 0) & (pushes["distance"] <= MAX_SAVED), "pushes")


class SavedWorld(NamedTuple):
    """What a snapshot holds."""

    present: Checkpoint
    start: Checkpoint
    recording: bytes
    """Empty if the world was not recording."""


class Bounds(NamedTuple):
    """The range of each number among a body's saved values."""

    as_floats: np.dtype[Any]
    """The type of those values, with every number widened to a float."""
    fields: list[str]
    least: Array
    greatest: Array


@cache
def _bounds(dimensions: int, rare: bool) -> Bounds:
    saved = RARE if rare else SAVED
    packed = packing(dimensions, rare).packed
    as_floats = np.dtype([(field, np.float64, packed[field].shape) for _, field in saved])
    numbers = []
    for (_, field), (_, least, greatest) in saved.items():
        numbers += [(field, least, greatest)] * math.prod(packed[field].shape)
    fields, lows, highs = zip(*numbers, strict=True)
    return Bounds(as_floats, list(fields), np.array(lows), np.array(highs))


def _check_values(values: Array, dimensions: int, *, rare: bool) -> None:
    bounds = _bounds(dimensions, rare)
    for first in range(0, len(values), RECORDS_AT_ONCE):
        widened = values[first : first + RECORDS_AT_ONCE].astype(bounds.as_floats)
        numbers = widened.view(np.float64).reshape(-1, len(bounds.fields))
        possible = ((numbers >= bounds.least) & (numbers <= bounds.greatest)).all(axis=0)
        require(possible, f"values of {bounds.fields[possible.argmin()]}")


def _load_templates(head: Head) -> list[Template]:
    """Checks the definitions of the bodies. Equal ones come to share a template."""
    templates = []
    shared: dict[Template, Template] = {}
    for body in read_definitions(head.definitions, head.definition_count):
        check_body(body, head.settings.dimensions)
        template = template_of(body)
        templates.append(template if template.large_bytes else shared.setdefault(template, template))
    return templates


def _load_ids(data: memoryview, limits: Limits) -> list[str]:
    text = data.tobytes()
    limits.check("max_bodies", text.count(b" ") // 2, "half the slots in the snapshot")
    require(IDS.fullmatch(text) is not None, "ids")
    return text.decode().split()


def _load_values(arrays: Arrays, dimensions: int, slot_count: int, limits: Limits) -> tuple[Array, Array, Array]:
    """Checks and returns the live bodies' values, the places of those with rare values, and the rare values."""
    count = count_rows(arrays["values"])
    limits.check("max_bodies", count, "bodies in the snapshot")
    values = unpack_rows(arrays["values"], packing(dimensions).packed, "bodies", count)
    _check_values(values, dimensions, rare=False)
    require(values["carrier"] < slot_count, "carriers")

    rare_places = read_array(arrays["rare_places"], "<i4", "rare values").copy()
    rare_values = read_array(arrays["rare_values"], packing(dimensions, True).packed, "rare values", len(rare_places))
    if len(rare_places):
        _check_values(rare_values, dimensions, rare=True)
        require((rare_places >= 0) & (rare_places < count) & (rare_values["ground"] <= slot_count), "rare values")
    return values, rare_places, rare_values.copy()


def _load_layers(moment: Moment, templates: Sequence[Template]) -> LayerBits:
    positions = moment.layers
    require(positions.get(LEVEL_LAYER) == 0 and len(set(positions.values())) == len(positions), "layers")
    layers = LayerBits(positions)
    missing = layers.missing([names for template in templates for names in (template.layer, template.mask)])
    return layers.adding(missing) if missing else layers


def _check_behaviours(checkpoint: Checkpoint) -> None:
    """Refuses parents that are missing, and effects of a removed body in a slot that is not dead."""
    if any(template.extras.parent for template in checkpoint.templates):
        bodies = zip(checkpoint.slots.tolist(), checkpoint.kinds.tolist(), strict=True)
        parents = {checkpoint.ids[slot]: checkpoint.templates[kind].extras.parent for slot, kind in bodies}
        check_ancestors(parents, parents.__contains__, parents.__getitem__)
    if checkpoint.owed_exits:
        owing = list(checkpoint.owed_exits)
        require(max(owing) < len(checkpoint.ids) and not np.isin(owing, checkpoint.slots).any(), "slots")
        for effects in checkpoint.owed_exits.values():
            check_effects("on_exit", effects, checkpoint.settings.dimensions)


def _load_checkpoint(
    moment: Moment,
    arrays: Arrays,
    ids: list[str],
    templates: Sequence[Template],
    settings: Settings,
    level_index: LevelIndex,
    limits: Limits,
) -> Checkpoint:
    """Checks the bodies and the clock of one moment of a world."""
    require(moment.carry <= settings.dt, "time")
    values, rare_places, rare_values = _load_values(arrays, settings.dimensions, len(ids), limits)
    slots = read_array(arrays["slots"], "<i4", "slots", len(values)).copy()
    kinds = read_array(arrays["kinds"], "<i4", "bodies", len(slots))
    require((slots >= 0) & (slots < len(ids)) & (kinds >= 0) & (kinds < len(templates)), "slots")
    require(len(set(map(ids.__getitem__, slots.tolist()))) == len(slots), "ids")

    is_used = np.bincount(kinds, minlength=len(templates)) > 0
    used = list(compress(templates, is_used.tolist()))
    kinds = (np.cumsum(is_used, dtype="<i4") - 1)[kinds]
    is_immovable = np.array([template.movability == "immovable" for template in used], bool)
    require(values["moves"] | is_immovable[kinds], "bodies")

    links = read_array(arrays["links"], "<i8", "links").copy()
    if len(links):
        check_links(links, len(ids))
        require(links[1:] > links[:-1], "links")
    pushes = read_array(arrays["pushes"], PUSH, "pushes").copy()
    if len(pushes):
        check_pushes(pushes, len(ids))
    checkpoint = Checkpoint(
        settings=settings,
        level_index=level_index,
        **{name: getattr(moment, name) for name in TIMES},
        layers=_load_layers(moment, used),
        ids=ids,
        templates=used,
        slots=slots,
        kinds=kinds,
        values=values,
        rare_places=rare_places,
        rare_values=rare_values,
        links=links,
        pushes=pushes,
        owed_exits=moment.owed_exits,
    )
    _check_behaviours(checkpoint)
    return checkpoint


def _load_level(
    report: Report | None, arrays: Arrays, settings: Settings, limits: Limits, known: LevelIndex | None
) -> LevelIndex:
    """Checks a level and indexes it, unless it is the `known` one."""
    edge_count = count_rows(arrays["edges"])
    limits.check("max_edges", edge_count, "edges in the snapshot")
    edges = unpack_rows(arrays["edges"], ("<f8", 4), "edges", edge_count)
    one_way = read_array(arrays["one_way"], "u1", "edges", edge_count)
    boxes = read_boxes(arrays["boxes"], settings, limits)
    if (
        known is not None
        and known.table.dimensions == settings.dimensions
        and known.report == report
        and known.up in (None, settings.up)
        and known.boxes.tobytes() == boxes.tobytes()
        and known.edges.tobytes() == edges.tobytes()
        and known.one_way.tobytes() == one_way.tobytes()
    ):
        return known
    require(np.abs(edges) <= MAX_MAGNITUDE, "edges")
    require(np.abs(edges[:, :2] - edges[:, 2:]).sum(axis=1) > 1e-100, "edges")
    level_index = LevelIndex(edges.astype(np.float64), one_way.astype(bool), report, settings.dimensions)
    return with_boxes(level_index, boxes, settings)


def _load_content(content: bytes, limits: Limits, known: LevelIndex | None) -> SavedWorld:
    """Reads the present and then the reset point, which keeps whatever arrays it does not replace."""
    offset = content.find(b"\n") + 1
    head = Head.model_validate_json(content[:offset])
    array_bytes = sum(head.present.sizes.values()) + sum(head.start.sizes.values())
    require(offset + array_bytes + head.recording_size == len(content), "sizes")
    limits.check("max_bodies", head.definition_count // 2, "half the definitions in the snapshot")
    templates = _load_templates(head)
    arrays = dict.fromkeys(get_args(ArrayName), memoryview(b""))
    ids: list[str] = []
    checkpoints = []
    for moment in head.present, head.start:
        for name, size in moment.sizes.items():
            arrays[name] = memoryview(content)[offset : offset + size]
            offset += size
        if "ids" in moment.sizes:
            ids = _load_ids(arrays["ids"], limits)
        if moment is head.present or moment.sizes.keys() & LEVEL_ARRAYS or moment.report != head.present.report:
            level_index = _load_level(moment.report, arrays, head.settings, limits, known)
        checkpoints.append(_load_checkpoint(moment, arrays, ids, templates, head.settings, level_index, limits))
    present, start = checkpoints
    return SavedWorld(present, start, content[offset:])


def load(data: bytes, limits: Limits, known: LevelIndex | None = None) -> SavedWorld:
    """Opens a snapshot. Every value is checked before a kernel can see it.

    If its level is the `known` one, that is not indexed again.
    """
    try:
        with validating(), pause_gc():
            return _load_content(migrations.unwrap_world(data, limits), limits, known)
    except InvalidInput as error:
        raise InvalidSnapshot(str(error)) from None
