"""Saves and loads the rows of a batch, as snapshots of worlds. A loaded row is its own origin until it restarts."""

from typing import Annotated

import numpy as np
from pydantic import Field

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.limits import Claim, Limits, unlimited
from sweptbox.definitions.values import Count
from sweptbox.runtime.tables import Array
from sweptbox.simulation.checkpoints import FAR, Checkpoint
from sweptbox.simulation.level_grid import Grid
from sweptbox.simulation.memory import reserve_controls
from sweptbox.simulation.origins import Origin
from sweptbox.simulation.results import read_field
from sweptbox.simulation.rows import Rows
from sweptbox.simulation.scene import Scene
from sweptbox.storage import snapshots
from sweptbox.storage.envelope import read_array, require
from sweptbox.storage.snapshots import Saved

Numbers = Annotated[list[Count], Field(fail_fast=True)]


class SavedOrigin(Saved):
    world: bytes
    slots: Numbers
    """The bodies axis."""
    players: Numbers
    remains: bytes
    """float64: the last position, velocity and `on_ground` of each of `slots` that ticks have removed."""


class SavedRows(Saved):
    origins: Annotated[list[SavedOrigin], Field(min_length=1, fail_fast=True)]
    listed: Annotated[Numbers, Field(min_length=1)]
    """Each source's place in `origins`."""
    rows: Annotated[list[SavedOrigin], Field(min_length=1, fail_fast=True)]
    sources: Numbers
    """For each row."""


def _save_origin(origin: Origin, scene: Scene) -> SavedOrigin:
    dead = np.array([slot for slot in origin.slots.values() if not scene.templates[slot]], np.int64)
    remains = [read_field(scene.table, dead, field) for field in ("position", "velocity", "on_ground")]
    return SavedOrigin(
        world=snapshots.save(Checkpoint.of(scene), origin.start),
        slots=list(origin.slots.values()),
        players=origin.players,
        remains=np.column_stack(remains).astype("<f8").tobytes(),
    )


def save_rows(rows: Rows) -> SavedRows:
    origins = rows.origins.all
    used, listed = np.unique(rows.listed, return_inverse=True)
    return SavedRows(
        origins=[_save_origin(origins[place], origins[place].scene) for place in used],
        listed=listed.tolist(),
        rows=[_save_origin(origins[place], rows.scene_of(row)) for row, place in enumerate(rows.origin)],
        sources=rows.source.tolist(),
    )


def _load_origin(saved: SavedOrigin, limits: Limits, known: Grid | None) -> Origin:
    present, start = snapshots.load(saved.world, limits, known)
    scene = present.thaw()
    dimensions = present.settings.dimensions
    require(all(slot < len(scene.ids) for slot in saved.slots) and set(saved.players) <= set(saved.slots), "slots")
    slots = {scene.ids[slot]: slot for slot in saved.slots}
    bodies = scene.templates
    require(len(slots) == len(saved.slots) and scene.slots.items() <= slots.items(), "slots")
    require(all(takes_inputs(bodies[slot].controller) for slot in saved.players if bodies[slot]), "players")
    reserve_controls(scene.table, max(saved.players, default=-1) + 1)
    dead = [slot for slot in saved.slots if not bodies[slot]]
    remains = read_array(saved.remains, ("<f8", 2 * dimensions + 1), "remains", len(dead))
    require(np.abs(remains) <= FAR, "remains")
    scene["colliders"]["centre"][dead] = scene["dynamics"]["placed"][dead] = remains[:, :dimensions]
    scene["motions"]["velocity"][dead], scene["motions"]["on_ground"][dead] = remains[:, dimensions:-1], remains[:, -1]
    return Origin(scene, start, limits, slots, saved.players)


def load_rows(saved: SavedRows, limits: Limits, threads: int, claim: Claim = unlimited) -> Rows:
    listed = np.array(saved.listed)
    sources = np.array(saved.sources, np.int64)
    size = 0
    require(listed < len(saved.origins), "sources")
    require(len(sources) == len(saved.rows) and sources.max() < len(listed), "sources")
    origins: list[Origin] = []
    homes = [None] * len(saved.origins) + listed[sources].tolist()  # whose level each most likely shares
    for each, home in zip([*saved.origins, *saved.rows], homes, strict=True):
        known = None if home is None else origins[home].scene.grid
        origins.append(_load_origin(each, limits, known))
        scene = origins[-1].scene
        size += scene.table.nbytes + scene.python_bytes + scene.grid.nbytes * (scene.grid is not known)
        claim(size)
    require(len({origin.scene.dimensions for origin in origins}) == 1, "dimensions")
    claim(size + len(sources) * max(origin.scene.table.nbytes for origin in origins))
    own: Array = len(saved.origins) + np.arange(len(sources))
    return Rows.start(origins, listed, sources, own, threads)
