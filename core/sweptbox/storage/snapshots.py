"""Saves and loads snapshots of a world, and hashes its state.

A snapshot is a `SavedWorld` in its envelope. Format 2 adds the rare values, a level of its own for the reset point,
and the later fields of bodies; it is written only when there are some of these.
It holds definitions and the values that ticks change, never the kernels' own layout.
"""

import hashlib
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import Report
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import LARGEST, LEVEL_LAYER, OMIT_NONE, Definition, Id, LayerName, Tick, omitted_if
from sweptbox.errors import InvalidInput, InvalidSnapshot, validating
from sweptbox.kernels.data import state
from sweptbox.kernels.data.events import CRUSH, ZONE
from sweptbox.runtime.tables import Array
from sweptbox.simulation.checkpoints import COMPONENTS, RARE, SAVED, Checkpoint, packing
from sweptbox.simulation.encoding import check_body, encode_traits
from sweptbox.simulation.layers import NAMED_BITS, LayerBits
from sweptbox.simulation.level_grid import Grid
from sweptbox.simulation.results import unpack_keys
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.shelves import STARTS
from sweptbox.simulation.templates import template_of
from sweptbox.storage.envelope import Envelope, read_array, require

ENVELOPE = Envelope(b"SWEPTBOX", 2, "a Sweptbox snapshot")
UNREAD = {"placed", "name", *STARTS.values(), *state.TRANSIENT}  # derived, or written by a tick before it is read
Seconds = Annotated[float, Field(ge=0, le=1e18)]


class Saved(Definition):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class SavedScene(Saved):
    tick: Tick
    shortfall: Seconds
    carry: Seconds
    generated: Tick
    layers: dict[LayerName, Annotated[int, Field(ge=0, lt=NAMED_BITS)]]
    ids: list[Id]
    """By slot, dead ones too."""
    definitions: list[Body]
    slots: bytes
    """int32: the live bodies' slots, oldest first."""
    kinds: bytes
    """int32: each live body's place in `definitions`."""
    values: bytes
    """Each live body's `SAVED` values."""
    links: bytes
    """int64: kind << 60 | slot << 30 | other slot + 1."""
    rare_places: Annotated[bytes, omitted_if(b"")] = b""
    """int32: the places in `slots` of the bodies whose `RARE` values are not all zero."""
    rare_values: Annotated[bytes, omitted_if(b"")] = b""


class SavedLevel(Saved):
    report: Report | None
    edges: bytes
    """float64: x0, y0, x1, y1."""
    one_way: bytes


class SavedWorld(SavedLevel):
    settings: Settings
    present: SavedScene
    start: SavedScene
    start_level: Annotated[SavedLevel | None, OMIT_NONE] = None
    """That of the reset point, if the level has been edited since."""


def _save_scene(frozen: Checkpoint) -> SavedScene:
    return SavedScene.model_construct(
        tick=frozen.tick,
        shortfall=frozen.shortfall,
        carry=frozen.carry,
        generated=frozen.generated,
        layers=frozen.layers.positions,
        ids=frozen.ids,
        definitions=[template.to_body({}) for template in frozen.templates],
        **{
            name: getattr(frozen, name).tobytes()
            for name in ("slots", "kinds", "values", "links", "rare_places", "rare_values")
        },
    )


def _level_fields(grid: Grid) -> dict[str, Any]:
    return {"report": grid.report, "edges": grid.edges.astype("<f8").tobytes(), "one_way": grid.one_way.tobytes()}


def _needs_format_2(frozen: Checkpoint) -> bool:
    zoned = len(frozen.links) > 0 and unpack_keys(frozen.links[-1])[0] == ZONE
    return zoned or len(frozen.rare_places) > 0 or any(template.is_extended for template in frozen.templates)


def save(present: Checkpoint, start: Checkpoint) -> bytes:
    edited = present.grid is not start.grid
    saved = SavedWorld.model_construct(
        settings=present.settings,
        present=_save_scene(present),
        start=_save_scene(start),
        start_level=SavedLevel.model_construct(**_level_fields(start.grid)) if edited else None,
        **_level_fields(present.grid),
    )
    return ENVELOPE.wrap(
        saved.model_dump_json(), 2 if edited or _needs_format_2(present) or _needs_format_2(start) else 1
    )


def check_links(links: Array, slot_count: Array | int) -> None:
    """Refuses links of no known kind, or to slots that do not exist. Only a crush can be with the level."""
    kinds, bodies, others = unpack_keys(links)
    require((kinds >= 0) & (kinds <= ZONE) & (np.maximum(bodies, others) < slot_count), "links")
    require((others != state.LEVEL) | (kinds == CRUSH), "links")


@cache
def _bounds(dimensions: int, rare: bool) -> tuple[np.dtype[Any], list[str], Array, Array]:
    """Saved values as a row of floats, with the field, the least and the greatest of each."""
    saved, packed = RARE if rare else SAVED, packing(dimensions, rare).packed
    wide = np.dtype([(field, np.float64, packed[field].shape) for _, field in saved])
    parts = [(field, *limits[1:]) for (_, field), limits in saved.items() for _ in range(wide[field].itemsize // 8)]
    fields, least, greatest = zip(*parts, strict=True)
    return wide, list(fields), np.array(least), np.array(greatest)


def _check_values(values: Array, dimensions: int, *, rare: bool) -> None:
    wide, fields, least, greatest = _bounds(dimensions, rare)
    numbers = values.astype(wide).view(np.float64).reshape(-1, len(fields))
    possible = ((numbers >= least) & (numbers <= greatest)).all(axis=0)
    require(possible, f"values of {fields[possible.argmin()]}")


def _load_scene(saved: SavedScene, settings: Settings, grid: Grid, limits: Limits) -> Checkpoint:
    limits.check("max_bodies", len(saved.slots) // 4, "bodies in the snapshot")
    limits.check("max_bodies", len(saved.ids) // 2, "half the slots in the snapshot")
    require(saved.layers.get(LEVEL_LAYER) == 0 and len(set(saved.layers.values())) == len(saved.layers), "layers")
    require(saved.carry <= settings.dt, "time")
    slots = read_array(saved.slots, "<i4", "slots")
    kinds = read_array(saved.kinds, "<i4", "bodies", len(slots))
    values = read_array(saved.values, packing(settings.dimensions).packed, "bodies", len(slots))
    require((slots >= 0) & (slots < len(saved.ids)) & (kinds >= 0) & (kinds < len(saved.definitions)), "slots")
    require(len({saved.ids[slot] for slot in slots.tolist()}) == len(slots), "ids")
    _check_values(values, settings.dimensions, rare=False)
    require(values["carrier"] < len(saved.ids), "carriers")
    rare_places = read_array(saved.rare_places, "<i4", "rare values")
    rare_values = read_array(
        saved.rare_values, packing(settings.dimensions, True).packed, "rare values", len(rare_places)
    )
    if len(rare_places):
        _check_values(rare_values, settings.dimensions, rare=True)
        require(
            (rare_places >= 0) & (rare_places < len(slots)) & (rare_values["ground"] <= len(saved.ids)), "rare values"
        )

    for body in saved.definitions:
        check_body(body, settings.dimensions)
    layers = LayerBits(saved.layers)
    if missing := layers.missing([use for body in saved.definitions for use in (body.layer, body.mask)]):
        layers = layers.adding(missing)
    immovable = np.array([body.movability == "immovable" for body in saved.definitions], bool)
    require(values["moves"] | immovable[kinds], "bodies")
    links = read_array(saved.links, "<i8", "links")
    if len(links):
        check_links(links, len(saved.ids))
        require(links[1:] > links[:-1], "links")
    return Checkpoint(
        settings=settings,
        grid=grid,
        layers=layers,
        **{name: getattr(saved, name) for name in ("tick", "shortfall", "carry", "generated", "ids")},
        templates=list(map(template_of, saved.definitions)),
        slots=slots,
        kinds=kinds,
        values=values,
        rare_places=rare_places,
        rare_values=rare_values,
        links=links,
    )


def _load_grid(saved: SavedLevel, dimensions: int, limits: Limits, known: Grid | None) -> Grid:
    edges = read_array(saved.edges, ("<f8", 4), "edges")
    one_way = read_array(saved.one_way, "u1", "edges", len(edges))
    limits.check("max_edges", len(edges), "edges in the snapshot")
    level = dimensions, saved.report, saved.edges, saved.one_way
    if known and level == (known.table.dimensions, known.report, known.edges.tobytes(), known.one_way.tobytes()):
        return known
    require(np.abs(edges) <= LARGEST, "edges")
    require(np.abs(edges[:, :2] - edges[:, 2:]).sum(axis=1) > 1e-100, "edges")
    return Grid(edges.astype(np.float64), one_way.astype(bool), saved.report, dimensions)


def load(data: bytes, limits: Limits, known: Grid | None = None) -> tuple[Checkpoint, Checkpoint]:
    """Opens a snapshot as the present and the reset point. Every value is checked before a kernel can see it.

    If its level is the `known` one, that is not indexed again.
    """
    with validating(InvalidSnapshot):
        saved = SavedWorld.model_validate_json(ENVELOPE.unwrap(data, limits))
    settings = saved.settings
    grid = first_grid = _load_grid(saved, settings.dimensions, limits, known)
    if saved.start_level:
        first_grid = _load_grid(saved.start_level, settings.dimensions, limits, known)
    try:
        return _load_scene(saved.present, settings, grid, limits), _load_scene(
            saved.start, settings, first_grid, limits
        )
    except InvalidInput as error:
        raise InvalidSnapshot(str(error)) from None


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
