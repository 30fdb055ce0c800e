"""Saves and loads snapshots of a world, and hashes its state.

A snapshot holds definitions and the values that ticks change, never the kernels' own layout. In the envelope, format 1
has a `FirstWorld` as JSON. Format 2 has a `Head` as a line of JSON, and then the arrays that this lists.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import ConfigDict, Field

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import Report
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import LARGEST, LEVEL_LAYER, Definition, Id, LayerName, Tick
from sweptbox.errors import InvalidInput, InvalidSnapshot, validating
from sweptbox.kernels.data import state
from sweptbox.kernels.data.events import CRUSH, ZONE
from sweptbox.runtime.garbage import without_collection
from sweptbox.runtime.tables import Array
from sweptbox.simulation.checkpoints import COMPONENTS, RARE, SAVED, Checkpoint, packing
from sweptbox.simulation.encoding import check_body, encode_traits
from sweptbox.simulation.layers import NAMED_BITS, LayerBits
from sweptbox.simulation.level_boxes import open_boxes, with_boxes
from sweptbox.simulation.level_grid import Grid
from sweptbox.simulation.results import unpack_keys
from sweptbox.simulation.scene import RECORDS_AT_ONCE, Scene
from sweptbox.simulation.shelves import STARTS
from sweptbox.simulation.templates import Template, template_of
from sweptbox.storage.columns import Columns, columns_of, count_rows, pack_rows, read_definitions, unpack_rows
from sweptbox.storage.envelope import Envelope, read_array, require, version_of

ENVELOPE = Envelope(b"SWEPTBOX", 2, "a Sweptbox snapshot")
UNREAD = {"placed", "name", *STARTS.values(), *state.TRANSIENT}  # derived, or written by a tick before it is read
TIMES = ("tick", "shortfall", "carry", "generated")
IDS = re.compile(rb"(?:[A-Za-z0-9_-]{1,64} )*+")
ArrayName = Literal[
    "ids",  # by slot, dead ones too, each with a space after it
    "slots",  # int32: the live bodies' slots, oldest first
    "kinds",  # int32: each live body's place among the definitions
    "values",  # packed rows: each live body's `SAVED` values
    "links",  # int64: kind << 60 | slot << 30 | other slot + 1
    "rare_places",  # int32: the places in `slots` of the bodies whose `RARE` values are not all zero
    "rare_values",
    "edges",  # packed rows of float64: x0, y0, x1, y1
    "one_way",  # a byte for each edge
    "boxes",  # for each, float64 of its low and high corners and its rotation, and a byte for one-way
]
LEVEL_ARRAYS = {"edges", "one_way", "boxes"}
Arrays = Mapping[str, bytes | memoryview]
Seconds = Annotated[float, Field(ge=0, le=1e18)]


class Saved(Definition):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Clock(Saved):
    """What a scene has besides its arrays."""

    tick: Tick
    shortfall: Seconds
    carry: Seconds
    generated: Tick
    layers: dict[LayerName, Annotated[int, Field(ge=0, lt=NAMED_BITS)]]


class FirstScene(Clock):
    ids: list[Id]
    definitions: list[Body]
    slots: bytes
    kinds: bytes
    values: bytes
    links: bytes


class FirstWorld(Saved):
    report: Report | None
    edges: bytes
    one_way: bytes
    settings: Settings
    present: FirstScene
    start: FirstScene


class Moment(Clock):
    report: Report | None
    sizes: dict[ArrayName, Tick]
    """The bytes of each array that follows. The present leaves out empty ones, and the start those that it shares."""


class Head(Saved):
    settings: Settings
    definition_count: Tick
    definitions: Columns
    present: Moment
    start: Moment


def _scene_arrays(frozen: Checkpoint, places: Mapping[int, int]) -> dict[str, bytes]:
    """`places` has the place of each template, by its identity, among the definitions."""
    return {
        "ids": " ".join([*frozen.ids, ""]).encode(),
        "kinds": np.array([places[id(template)] for template in frozen.templates], "<i4")[frozen.kinds].tobytes(),
        "values": pack_rows(frozen.values),
        **{name: getattr(frozen, name).tobytes() for name in ("slots", "links", "rare_places", "rare_values")},
    }


def _level_arrays(grid: Grid) -> dict[str, bytes]:
    edges = pack_rows(grid.edges.astype("<f8", copy=False))
    return {"edges": edges, "one_way": grid.one_way.tobytes(), "boxes": grid.boxes.tobytes()}


def _moment(frozen: Checkpoint, arrays: Mapping[Any, bytes]) -> Moment:
    return Moment.model_construct(
        **{name: getattr(frozen, name) for name in TIMES},
        layers=frozen.layers.positions,
        report=frozen.grid.report,
        sizes={name: len(array) for name, array in arrays.items()},
    )


def save(present: Checkpoint, start: Checkpoint) -> bytes:
    templates = {id(template): template for template in (*present.templates, *start.templates)}
    places = {key: place for place, key in enumerate(templates)}
    now = _scene_arrays(present, places) | _level_arrays(present.grid)
    then = _scene_arrays(start, places) | ({} if start.grid is present.grid else _level_arrays(start.grid))
    then = {name: array for name, array in then.items() if array != now[name]}
    now = {name: array for name, array in now.items() if array}
    head = Head.model_construct(
        settings=present.settings,
        definition_count=len(templates),
        definitions=columns_of(list(templates.values())),
        present=_moment(present, now),
        start=_moment(start, then),
    )
    return ENVELOPE.wrap(b"".join((head.model_dump_json().encode(), b"\n", *now.values(), *then.values())), 2)


def check_links(links: Array, slot_count: Array | int) -> None:
    """Refuses links of no known kind, or to slots that do not exist. Only a crush can be with the level."""
    kinds, bodies, others = unpack_keys(links)
    require((kinds >= 0) & (kinds <= ZONE) & (np.maximum(bodies, others) < slot_count), "links")
    require((others != state.LEVEL) | (kinds == CRUSH), "links")


@cache
def _bounds(dimensions: int, rare: bool) -> tuple[np.dtype[Any], list[str], Array, Array]:
    """Saved values as a row of floats, with the field, the least and the greatest of each."""
    saved = RARE if rare else SAVED
    packed = packing(dimensions, rare).packed
    wide = np.dtype([(field, np.float64, packed[field].shape) for _, field in saved])
    parts = [(field, *limits[1:]) for (_, field), limits in saved.items() for _ in range(wide[field].itemsize // 8)]
    fields, least, greatest = zip(*parts, strict=True)
    return wide, list(fields), np.array(least), np.array(greatest)


def _check_values(values: Array, dimensions: int, *, rare: bool) -> None:
    wide, fields, least, greatest = _bounds(dimensions, rare)
    for first in range(0, len(values), RECORDS_AT_ONCE):
        numbers = values[first : first + RECORDS_AT_ONCE].astype(wide).view(np.float64).reshape(-1, len(fields))
        possible = ((numbers >= least) & (numbers <= greatest)).all(axis=0)
        require(possible, f"values of {fields[possible.argmin()]}")


def _check_counts(bodies: int, slots: int, limits: Limits) -> None:
    limits.check("max_bodies", bodies, "bodies in the snapshot")
    limits.check("max_bodies", slots // 2, "half the slots in the snapshot")


def _templates(definitions: Iterable[Body], dimensions: int) -> list[Template]:
    """Alike definitions, of which the first release wrote one for each body, share a template."""
    templates = []
    shared = dict[Template, Template]()
    for body in definitions:
        check_body(body, dimensions)
        template = template_of(body)
        templates.append(template if template.large_bytes else shared.setdefault(template, template))
    return templates


def _load_scene(
    clock: Clock, ids: list[str], templates: Sequence[Template], values: Array, arrays: Arrays, **world: Any
) -> Checkpoint:
    """Checks one moment of a world. `world` has its settings and its grid."""
    dimensions = world["settings"].dimensions
    require(clock.layers.get(LEVEL_LAYER) == 0 and len(set(clock.layers.values())) == len(clock.layers), "layers")
    require(clock.carry <= world["settings"].dt, "time")
    slots = read_array(arrays["slots"], "<i4", "slots", len(values)).copy()
    kinds = read_array(arrays["kinds"], "<i4", "bodies", len(slots))
    require((slots >= 0) & (slots < len(ids)) & (kinds >= 0) & (kinds < len(templates)), "slots")
    require(len(set(map(ids.__getitem__, slots.tolist()))) == len(slots), "ids")
    _check_values(values, dimensions, rare=False)
    require(values["carrier"] < len(ids), "carriers")
    rare_places = read_array(arrays.get("rare_places", b""), "<i4", "rare values").copy()
    rare_kind = packing(dimensions, True).packed
    rare_values = read_array(arrays.get("rare_values", b""), rare_kind, "rare values", len(rare_places)).copy()
    if len(rare_places):
        _check_values(rare_values, dimensions, rare=True)
        require((rare_places >= 0) & (rare_places < len(slots)) & (rare_values["ground"] <= len(ids)), "rare values")

    is_used = np.bincount(kinds, minlength=len(templates)) > 0
    used = list(compress(templates, is_used.tolist()))
    kinds = (np.cumsum(is_used, dtype="<i4") - 1)[kinds]
    layers = LayerBits(clock.layers)
    if missing := layers.missing([use for template in used for use in (template.layer, template.mask)]):
        layers = layers.adding(missing)
    immovable = np.array([template.movability == "immovable" for template in used], bool)
    require(values["moves"] | immovable[kinds], "bodies")
    links = read_array(arrays["links"], "<i8", "links").copy()
    if len(links):
        check_links(links, len(ids))
        require(links[1:] > links[:-1], "links")
    times = {name: getattr(clock, name) for name in TIMES}
    return Checkpoint(
        **world,
        **times,
        rare_places=rare_places,
        rare_values=rare_values,
        layers=layers,
        ids=ids,
        templates=used,
        slots=slots,
        kinds=kinds,
        values=values,
        links=links,
    )


def _load_grid(
    report: Report | None, edges: Array, arrays: Arrays, settings: Settings, limits: Limits, known: Grid | None
) -> Grid:
    boxes = open_boxes(arrays.get("boxes", b""), settings, limits)
    one_way = read_array(arrays["one_way"], "u1", "edges", len(edges))
    is_alike = known and (known.table.dimensions, known.report) == (settings.dimensions, report)
    is_alike = known and is_alike and known.up in (None, settings.up) and known.boxes.tobytes() == boxes.tobytes()
    if known and is_alike and (known.edges.tobytes(), known.one_way.tobytes()) == (edges.tobytes(), one_way.tobytes()):
        return known
    require(np.abs(edges) <= LARGEST, "edges")
    require(np.abs(edges[:, :2] - edges[:, 2:]).sum(axis=1) > 1e-100, "edges")
    return with_boxes(
        Grid(edges.astype(np.float64), one_way.astype(bool), report, settings.dimensions), boxes, settings
    )


def _load_format_1(content: bytes, limits: Limits, known: Grid | None) -> Iterator[Checkpoint]:
    saved = FirstWorld.model_validate_json(content)
    settings = saved.settings
    edges = read_array(saved.edges, ("<f8", 4), "edges")
    limits.check("max_edges", len(edges), "edges in the snapshot")
    grid = _load_grid(saved.report, edges, vars(saved), settings, limits, known)
    for scene in saved.present, saved.start:
        _check_counts(len(scene.slots) // 4, len(scene.ids), limits)
        values = read_array(scene.values, packing(settings.dimensions).packed, "bodies")
        templates = _templates(scene.definitions, settings.dimensions)
        yield _load_scene(scene, scene.ids, templates, values, vars(scene), settings=settings, grid=grid)


def _load_format_2(content: bytes, limits: Limits, known: Grid | None) -> Iterator[Checkpoint]:
    end = content.find(b"\n") + 1
    head = Head.model_validate_json(content[:end])
    require(end + sum(head.present.sizes.values()) + sum(head.start.sizes.values()) == len(content), "sizes")
    limits.check("max_bodies", head.definition_count // 2, "half the definitions in the snapshot")
    settings = head.settings
    arrays = dict.fromkeys(get_args(ArrayName), memoryview(b""))
    templates = _templates(read_definitions(head.definitions, head.definition_count), settings.dimensions)
    ids: list[str] = []
    for moment in head.present, head.start:
        for name, size in moment.sizes.items():
            arrays[name] = memoryview(content)[end : end + size]
            end = end + size
        if "ids" in moment.sizes:
            _check_counts(0, (text := arrays["ids"].tobytes()).count(b" "), limits)
            require(IDS.fullmatch(text) is not None, "ids")
            ids = text.decode().split()
        if moment is head.present or moment.sizes.keys() & LEVEL_ARRAYS or moment.report != head.present.report:
            limits.check("max_edges", count_rows(arrays["edges"]), "edges in the snapshot")
            grid = _load_grid(
                moment.report, unpack_rows(arrays["edges"], ("<f8", 4), "edges"), arrays, settings, limits, known
            )
        _check_counts(count_rows(arrays["values"]), 0, limits)
        values = unpack_rows(arrays["values"], packing(settings.dimensions).packed, "bodies")
        yield _load_scene(moment, ids, templates, values, arrays, settings=settings, grid=grid)


def load(data: bytes, limits: Limits, known: Grid | None = None) -> tuple[Checkpoint, Checkpoint]:
    """Opens a snapshot as the present and the reset point. Every value is checked before a kernel can see it.

    If its level is the `known` one, that is not indexed again.
    """
    content = ENVELOPE.unwrap(data, limits)
    try:
        with validating(), without_collection():
            present, start = (_load_format_1 if version_of(data) == 1 else _load_format_2)(content, limits, known)
    except InvalidInput as error:
        raise InvalidSnapshot(str(error)) from None
    return present, start


def fingerprint(scene: Scene) -> str:
    """Hashes all that a tick can read."""
    digest = hashlib.sha256(scene.grid.digest + scene.settings.model_dump_json().encode())
    digest.update(repr((scene.tick, scene.shortfall, scene.carry, list(scene.slots))).encode())
    records = scene.read(scene.order)
    for component in COMPONENTS.values():
        rows = records[component]
        for field in sorted(set(rows.dtype.names or ()) - UNREAD):
            digest.update((rows[field] + rows[field].dtype.type(0)).tobytes())  # -0.0 becomes 0.0
    for _, stops in sorted(scene.paths.items()):
        digest.update(stops["centre"].tobytes())
    for _, names in sorted(scene.shelves.runs["ignored"].items()):
        digest.update(names.tobytes())
    for slot in sorted(scene.shelves.runs["traits"]):  # without their ages, which follow from the order of the ids
        digest.update(encode_traits(scene.templates[slot], scene.dimensions, 0).tobytes())
    digest.update(scene.links.tobytes())
    return digest.hexdigest()[:32]
