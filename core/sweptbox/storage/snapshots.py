"""Saves and loads snapshots of a world, and hashes its state.

A snapshot is a `SavedWorld` in its envelope. Format 2 adds `resized`, and is written only when that is not empty.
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
from sweptbox.definitions.values import LARGEST, LEVEL_LAYER, Definition, Id, LayerName, Tick
from sweptbox.errors import InvalidInput, InvalidSnapshot, validating
from sweptbox.kernels.data import state
from sweptbox.kernels.data.events import CRUSH
from sweptbox.runtime.tables import Array
from sweptbox.simulation.checkpoints import COMPONENTS, FAR, RESIZED, SAVED, Checkpoint, values_type
from sweptbox.simulation.encoding import check_body
from sweptbox.simulation.layers import NAMED_BITS, LayerBits
from sweptbox.simulation.level_grid import Grid
from sweptbox.simulation.results import unpack_keys
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.templates import template_of
from sweptbox.storage.envelope import Envelope, read_array, require

ENVELOPE = Envelope(b"SWEPTBOX", 2, "a Sweptbox snapshot")
UNREAD = {"placed", "path_start", *state.TRANSIENT}  # by a tick, or written by it first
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
    resized: Annotated[bytes, Field(exclude_if=lambda data: not data)] = b""
    """A `RESIZED` for each body that has had no tick since its size changed."""


class SavedWorld(Saved):
    settings: Settings
    report: Report | None
    edges: bytes
    """float64: x0, y0, x1, y1."""
    one_way: bytes
    present: SavedScene
    start: SavedScene


def _save_scene(frozen: Checkpoint) -> SavedScene:
    return SavedScene.model_construct(
        tick=frozen.tick,
        shortfall=frozen.shortfall,
        carry=frozen.carry,
        generated=frozen.generated,
        layers=frozen.layers.positions,
        ids=frozen.ids,
        definitions=[template.to_body({}) for template in frozen.templates],
        **{name: getattr(frozen, name).tobytes() for name in ("slots", "kinds", "values", "links", "resized")},
    )


def save(present: Checkpoint, start: Checkpoint) -> bytes:
    grid = present.grid
    saved = SavedWorld.model_construct(
        settings=present.settings,
        report=grid.report,
        edges=grid.edges.astype("<f8").tobytes(),
        one_way=grid.one_way.tobytes(),
        present=_save_scene(present),
        start=_save_scene(start),
    )
    return ENVELOPE.wrap(saved.model_dump_json(), 2 if len(present.resized) or len(start.resized) else 1)


def check_links(links: Array, slot_count: Array | int) -> None:
    """Refuses links of no known kind, or to slots that do not exist. Only a crush can be with the level."""
    kinds, bodies, others = unpack_keys(links)
    require((kinds >= 0) & (kinds <= CRUSH) & (np.maximum(bodies, others) < slot_count), "links")
    require((others != state.LEVEL) | (kinds == CRUSH), "links")


@cache
def _bounds(dimensions: int) -> tuple[np.dtype[Any], list[str], Array, Array]:
    """The saved values as a row of floats, with the field, the least and the greatest of each."""
    packed = values_type(dimensions)
    wide = np.dtype([(field, np.float64, packed[field].shape) for _, field in SAVED])
    parts = [(field, *limits[1:]) for (_, field), limits in SAVED.items() for _ in range(wide[field].itemsize // 8)]
    fields, least, greatest = zip(*parts, strict=True)
    return wide, list(fields), np.array(least), np.array(greatest)


def _check_values(values: Array, slot_count: int, dimensions: int) -> None:
    require(values["carrier"] < slot_count, "carriers")
    wide, fields, least, greatest = _bounds(dimensions)
    numbers = values.astype(wide).view(np.float64).reshape(-1, len(fields))
    possible = ((numbers >= least) & (numbers <= greatest)).all(axis=0)
    require(possible, f"values of {fields[possible.argmin()]}")


def _read_resized(data: bytes, count: int) -> Array:
    resized = read_array(data, RESIZED, "resizes")
    if len(resized):
        places, soles = resized["place"], resized["former_sole"]
        require((places >= 0) & (places < count), "resizes")
        require((soles == state.MOVED_TOO) | (soles > 0) & (soles <= FAR), "resizes")
    return resized


def _load_scene(saved: SavedScene, settings: Settings, grid: Grid, limits: Limits) -> Checkpoint:
    limits.check("max_bodies", len(saved.slots) // 4, "bodies in the snapshot")
    limits.check("max_bodies", len(saved.ids) // 2, "half the slots in the snapshot")
    require(saved.layers.get(LEVEL_LAYER) == 0 and len(set(saved.layers.values())) == len(saved.layers), "layers")
    require(saved.carry <= settings.dt, "time")
    slots = read_array(saved.slots, "<i4", "slots")
    kinds = read_array(saved.kinds, "<i4", "bodies", len(slots))
    values = read_array(saved.values, values_type(settings.dimensions), "bodies", len(slots))
    require((slots >= 0) & (slots < len(saved.ids)) & (kinds >= 0) & (kinds < len(saved.definitions)), "slots")
    require(len({saved.ids[slot] for slot in slots.tolist()}) == len(slots), "ids")
    _check_values(values, len(saved.ids), settings.dimensions)
    resized = _read_resized(saved.resized, len(slots))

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
        resized=resized,
        links=links,
    )


def _load_grid(saved: SavedWorld, limits: Limits, known: Grid | None) -> Grid:
    edges = read_array(saved.edges, ("<f8", 4), "edges")
    one_way = read_array(saved.one_way, "u1", "edges", len(edges))
    limits.check("max_edges", len(edges), "edges in the snapshot")
    dimensions = saved.settings.dimensions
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
    grid = _load_grid(saved, limits, known)
    try:
        present, start = (_load_scene(it, saved.settings, grid, limits) for it in (saved.present, saved.start))
        return present, start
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
    digest.update(scene.links.tobytes())
    return digest.hexdigest()[:32]
