"""Saves and loads snapshots of a world, and hashes its state.

A snapshot is a `SavedWorld` in its envelope. Format 2 adds `resized`, and is written only when that is not empty.
It holds definitions and the values that ticks change, never the kernels' own layout.
"""

import hashlib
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
from sweptbox.runtime.tables import Array, as_bytes
from sweptbox.simulation.encoding import COMPONENTS
from sweptbox.simulation.layers import NAMED_BITS, LayerBits
from sweptbox.simulation.level_grid import Grid
from sweptbox.simulation.results import unpack_keys
from sweptbox.simulation.scene import Scene
from sweptbox.storage.envelope import Envelope, read_array, require

ENVELOPE = Envelope(b"SWEPTBOX", 2, "a Sweptbox snapshot")
FAR = 1e15  # no position, speed or path reaches this
# A slot's saved values, packed in this order: (component, field) -> type, least, greatest.
SAVED: dict[tuple[str, str], tuple[str, float, float]] = {
    ("colliders", "centre"): ("<f8", -FAR, FAR),
    ("dynamics", "placed"): ("<f8", -LARGEST, LARGEST),
    ("motions", "velocity"): ("<f8", -FAR, FAR),
    ("motions", "travelled"): ("<f8", 0, FAR),
    ("motions", "carrier"): ("<i4", state.NOBODY, LARGEST),
    ("controls", "move"): ("<f8", -LARGEST, LARGEST),
    ("controls", "since_ground"): ("<f8", 0, state.LONG_AGO),
    ("controls", "since_jump"): ("<f8", 0, state.LONG_AGO),
    ("controls", "boosts"): ("<i4", 0, LARGEST),
    **{("colliders", name): ("u1", 0, 1) for name in ("active", "moves")},
    **{("motions", name): ("u1", 0, 1) for name in ("on_ground", "on_wall", "on_ceiling", "supported", "unsettled")},
    **{("controls", name): ("u1", 0, 1) for name in ("steering", "jump", "boost", "cut_jump", "drop")},
}
RESIZED = np.dtype([("place", "<i4"), ("former_sole", "<f8")])  # a place in `slots`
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


def _values_type(scene: Scene) -> np.dtype[Any]:
    return np.dtype(
        [(field, kind, scene[component].dtype[field].shape) for (component, field), (kind, _, _) in SAVED.items()]
    )


def _save_scene(scene: Scene) -> SavedScene:
    bodies = [scene.definitions[slot] for slot in scene.slots.values()]
    distinct = {id(body): body for body in bodies}  # `add_many` shares one among many
    places = {key: place for place, key in enumerate(distinct)}
    values = np.zeros(len(bodies), _values_type(scene))
    for component, field in SAVED:
        values[field] = scene[component][field][scene.order]
    soles = scene["motions"]["former_sole"][scene.order]
    resized = np.array([(place, soles[place]) for place in np.flatnonzero(soles)], RESIZED)
    return SavedScene.model_construct(
        tick=scene.tick,
        shortfall=scene.shortfall,
        carry=scene.carry,
        generated=scene.generated,
        layers=scene.layers.positions,
        ids=scene.ids,
        definitions=list(distinct.values()),
        slots=scene.order.astype("<i4").tobytes(),
        kinds=np.array([places[id(body)] for body in bodies], "<i4").tobytes(),
        values=values.tobytes(),
        links=scene.links.astype("<i8").tobytes(),
        resized=resized.tobytes(),
    )


def save(present: Scene, start: Scene) -> bytes:
    grid = present.grid
    saved = SavedWorld.model_construct(
        settings=present.settings,
        report=grid.report,
        edges=grid.edges.astype("<f8").tobytes(),
        one_way=grid.one_way.tobytes(),
        present=_save_scene(present),
        start=_save_scene(start),
    )
    return ENVELOPE.wrap(saved.model_dump_json(), 2 if saved.present.resized or saved.start.resized else 1)


def check_links(links: Array, slot_count: Array | int) -> None:
    """Refuses links of no known kind, or to slots that do not exist. Only a crush can be with the level."""
    kinds, bodies, others = unpack_keys(links)
    require((kinds >= 0) & (kinds <= CRUSH) & (np.maximum(bodies, others) < slot_count), "links")
    require((others != state.LEVEL) | (kinds == CRUSH), "links")


def _load_bodies(scene: Scene, saved: SavedScene) -> None:
    slots = read_array(saved.slots, "<i4", "slots")
    kinds = read_array(saved.kinds, "<i4", "bodies", len(slots))
    values = read_array(saved.values, _values_type(scene), "bodies", len(slots))
    require((slots >= 0) & (slots < len(saved.ids)) & (kinds >= 0) & (kinds < len(saved.definitions)), "slots")
    ids = [saved.ids[slot] for slot in slots.tolist()]
    require(len(set(ids)) == len(ids), "ids")
    require(values["carrier"] < len(saved.ids), "carriers")
    for (_, field), (_, least, greatest) in SAVED.items():
        require((values[field] >= least) & (values[field] <= greatest), f"values of {field}")
    resized = read_array(saved.resized, RESIZED, "resizes")
    places, soles = resized["place"], resized["former_sole"]
    require(
        (places >= 0) & (places < len(slots)) & ((soles == state.MOVED_TOO) | (soles > 0) & (soles <= FAR)), "resizes"
    )
    scene.open_slots(saved.ids)
    if ids:
        rows = {name: as_bytes(row)[kinds].view(row.dtype) for name, row in scene.encode(saved.definitions).items()}
        for component, field in SAVED:
            rows[component][field] = values[field]
        rows["motions"]["former_sole"][places] = soles
        require(rows["colliders"]["moves"] | (rows["colliders"]["weight"] == state.IMMOVABLE), "bodies")
        scene.store(slots.tolist(), ids, [saved.definitions[kind] for kind in kinds.tolist()], rows)


def _load_scene(saved: SavedScene, settings: Settings, grid: Grid, limits: Limits) -> Scene:
    limits.check("max_bodies", len(saved.slots) // 4, "bodies in the snapshot")
    limits.check("max_bodies", len(saved.ids) // 2, "half the slots in the snapshot")
    require(saved.layers.get(LEVEL_LAYER) == 0 and len(set(saved.layers.values())) == len(saved.layers), "layers")
    require(saved.carry <= settings.dt, "time")
    scene = Scene(settings, grid)
    scene.layers, scene.generated = LayerBits(saved.layers), saved.generated
    scene.shortfall, scene.carry = saved.shortfall, saved.carry
    _load_bodies(scene, saved)
    links = read_array(saved.links, "<i8", "links")
    check_links(links, len(saved.ids))
    require(links[1:] > links[:-1], "links")
    scene.table.reserve("links", len(links))
    scene["links"][:] = links
    scene.table.records["link_count"], scene.table.records["tick"] = len(links), saved.tick
    return scene


def load(data: bytes, limits: Limits) -> tuple[Scene, Scene]:
    """Opens a snapshot as the present and the reset point. Every value is checked before a kernel can see it."""
    with validating(InvalidSnapshot):
        saved = SavedWorld.model_validate_json(ENVELOPE.unwrap(data, limits))
    edges = read_array(saved.edges, ("<f8", 4), "edges")
    one_way = read_array(saved.one_way, "u1", "edges", len(edges))
    limits.check("max_edges", len(edges), "edges in the snapshot")
    require(np.abs(edges) <= LARGEST, "edges")
    require(np.abs(edges[:, :2] - edges[:, 2:]).sum(axis=1) > 1e-100, "edges")
    grid = Grid(edges.astype(np.float64), one_way.astype(bool), saved.report, saved.settings.dimensions)
    try:
        present, start = (_load_scene(it, saved.settings, grid, limits) for it in (saved.present, saved.start))
        return present, start
    except InvalidInput as error:
        raise InvalidSnapshot(str(error)) from None


def fingerprint(scene: Scene) -> str:
    """Hashes all that a tick can read."""
    digest = hashlib.sha256(scene.grid.digest + scene.settings.model_dump_json().encode())
    digest.update(repr((scene.tick, scene.shortfall, scene.carry, list(scene.slots))).encode())
    for component in COMPONENTS:
        rows = scene[component].take(scene.order)
        for field in sorted(set(rows.dtype.names or ()) - UNREAD):
            digest.update((rows[field] + rows[field].dtype.type(0)).tobytes())  # -0.0 becomes 0.0
    for _, stops in sorted(scene.paths.items()):
        digest.update(stops["centre"].tobytes())
    digest.update(scene.links.tobytes())
    return digest.hexdigest()[:32]
