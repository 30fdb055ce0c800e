"""Makes a level's bodies from its actors: default fields, the player's overrides, ids in reading order, and depth."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from sweptbox.definitions.bodies import Body, merge_fields
from sweptbox.definitions.crowds import Crowd
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.series import sine_cosine
from sweptbox.definitions.values import LARGEST
from sweptbox.errors import InvalidLevel, describe
from sweptbox.levels.description import Actor, Description, Floats, Point

PLAYER = "player"
ENEMY = "enemy"
PLAYER_SIZE = (16, 38)
PLAYER_FIELDS = {"size": PLAYER_SIZE, "layer": PLAYER, "controller": {}}
TRIGGERS = {
    kind: {"trigger": True, "layer": kind, "mask": PLAYER, "once": kind == "coin"}
    for kind in ("coin", "hazard", "goal")
}
ZONES = {"ladder": {"gravity_scale": 0, "grab": True}, "water": {"gravity_scale": 0.3, "damping": 0.1}}
ENEMY_SPEED = 2.5  # tiles a second
# Players come first. Water comes last, since the oldest zone wins and a ladder may stand in it.
ORDER = {PLAYER: -1, "water": 1}
VALID_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
LONGEST_STEM = 54  # leaves room for a number


class Model(NamedTuple):
    """A checked body, which is copied to each place where its actor appears."""

    actor: Actor
    body: Body
    pinned: bool  # whether the player's overrides give its position
    in_cell: bool  # whether its position is measured from the top left of a cell


class Placed(NamedTuple):
    """The bodies of a level, as copies of a few models."""

    models: list[Model]
    kinds: list[int]  # for each body, the index of its model
    corners: Floats  # for each body, the top left of its cell, or else where its actor is


def kind_fields(kind: str, tile: Point) -> dict[str, Any]:
    """Returns the fields, but for its shape, of the body that a kind of the legend stands for, or {} if none."""
    if kind in ZONES:
        return {"trigger": True, "layer": kind, "mask": PLAYER, "zone": ZONES[kind]}
    if kind == ENEMY:
        controller = {"speed": min(ENEMY_SPEED * tile[0], LARGEST), "patrol": {"move": (-1, 0)}}
        return {"layer": "hazard", "mask": ("level", "default", PLAYER), "events": True, "controller": controller}
    return dict(TRIGGERS.get(kind, {}))


def push_fields(tile: float) -> dict[str, dict[str, Any]]:
    """Returns the fields of the player, a ball and a button, for a pushing puzzle with tiles of this size."""
    return {
        PLAYER: {"size": (0.625 * tile, 0.625 * tile), "controller": {"speed": 6 * tile}},
        "ball": {"radius": 0.375 * tile, "layer": "ball", "movability": "lightweight"},
        "button": {"size": (tile / 2, tile / 2), "layer": "button", "trigger": True, "mask": "ball"},
    }


def check_body(fields: Mapping[str, Any], label: str) -> Body:
    """Returns the body with these fields, or raises `InvalidLevel` with the label."""
    try:
        return Body.model_validate(fields)
    except ValidationError as error:
        raise InvalidLevel(f"{label}: {describe(error)}") from None


def make_bodies(level: Description, source: LevelSource, dimensions: int, limits: Limits) -> Crowd:
    """Returns the players, the level's other bodies, and then those of `source.bodies`."""
    count = sum(grid.total([len(stamp.actors) for stamp in grid.stamps]) for grid in level.grids)
    limits.check("max_bodies", count + len(level.actors) + len(source.bodies), "bodies in the level")
    models, kinds, corners = _in_reading_order(_place(level, source.player, dimensions))
    ids = _assign_ids(models, kinds, {body.id for body in source.bodies if body.id})
    bodies = [model.body for model in models]
    kind_array = np.array(kinds, np.int64)
    places = np.array([(body.position or ())[:2] for body in bodies], float).reshape(-1, 2)[kind_array]
    follows_cell = np.array([model.in_cell and not model.pinned for model in models], bool)[kind_array]
    np.add(corners, places, out=places, where=follows_cell[:, None])
    if np.abs(places).max(initial=0) > LARGEST:
        far = np.flatnonzero((np.abs(places) > LARGEST).any(axis=1))
        raise InvalidLevel(f"the body {ids[far[0]]} is beyond 1e9; move it nearer to the origin")
    others = [_deepen(body) if dimensions == 3 else body for body in source.bodies]
    return Crowd(bodies, kind_array, ids, places, others)


def _place(level: Description, player: Mapping[str, Any], dimensions: int) -> Placed:
    """Lists the level's own actors, those of its tiles, and a player if only the overrides place one."""
    models = [_make_model(actor, player, dimensions) for actor in level.actors]
    kinds = list(range(len(models)))
    corners = [np.array([actor.at for actor in level.actors], float).reshape(-1, 2)]
    for grid in level.grids:
        counts = [len(stamp.actors) for stamp in grid.stamps]
        stamps, cells = grid.find(counts)
        cell_stamps = stamps.tolist()
        kinds_by_stamp = {}
        for stamp in sorted(set(cell_stamps)):
            kinds_by_stamp[stamp] = range(len(models), len(models) + counts[stamp])
            models += [_make_model(actor, player, dimensions, in_cell=True) for actor in grid.stamps[stamp].actors]
        kinds += [kind for stamp in cell_stamps for kind in kinds_by_stamp[stamp]]
        corners.append(cells.repeat(np.array(counts)[stamps], axis=0))
    if player and not any(model.actor.stem == PLAYER for model in models):
        model = _make_model(Actor(PLAYER, {}, (0, 0)), player, dimensions)
        if model.pinned:
            kinds.append(len(models))
            corners.append(np.zeros((1, 2)))
            models.append(model)
    return Placed(models, kinds, np.concatenate(corners))


def _in_reading_order(placed: Placed) -> Placed:
    """Sorts the bodies by `ORDER`, row and column, and then the models by their first bodies."""
    models, kinds, corners = placed
    kind_array = np.array(kinds, np.int64)
    ranks = np.array([ORDER.get(model.actor.stem, 0) for model in models], np.int64)
    order = np.lexsort((corners[:, 0], corners[:, 1], ranks[kind_array]))
    kinds = kind_array[order].tolist()
    renumbered = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
    return Placed([models[kind] for kind in renumbered], [renumbered[kind] for kind in kinds], corners[order])


def actor_body(actor: Actor, player: Mapping[str, Any]) -> Body:
    """Returns the checked body of an actor, which has a position. `player` overrides the fields of a player."""
    fields = {"position": actor.at} | actor.fields
    if actor.stem == PLAYER:
        fields = merge_fields(PLAYER_FIELDS, fields)
    body = check_body(fields, actor.label)
    if actor.stem == PLAYER and player:  # checked apart, so that an error names the option
        body = check_body(merge_fields(fields, player), PLAYER)
    if actor.standing and not _is_pinned(actor, player):
        x, y = actor.at
        offset = body.offset or (0, 0)
        half_height = body.size[1] / 2 if body.size else body.radius or 0
        return body.model_copy(update={"position": (x - offset[0], y - half_height - offset[1])})
    return body if body.position else body.model_copy(update={"position": actor.at})


def _is_pinned(actor: Actor, player: Mapping[str, Any]) -> bool:
    return actor.stem == PLAYER and player.get("position") is not None


def _make_model(actor: Actor, player: Mapping[str, Any], dimensions: int, in_cell: bool = False) -> Model:
    is_overridden = actor.stem == PLAYER and player
    body = actor.body if actor.body and not is_overridden else actor_body(actor, player)
    return Model(actor, _deepen(body) if dimensions == 3 else body, _is_pinned(actor, player), in_cell)


def _free_ids(stem: str, taken: set[str]) -> Iterator[str]:
    """Yields those of `stem`, `stem_2` and so on that are not taken, and takes them."""
    for number in itertools.count(1 if VALID_ID.fullmatch(stem) else 2):
        id = stem if number == 1 else f"{stem[:LONGEST_STEM]}_{number}"
        if id not in taken:
            taken.add(id)
            yield id


def _assign_ids(models: list[Model], kinds: list[int], taken: set[str]) -> list[str]:
    """Returns an id for each body. Players and bodies with names of their own choose first; the rest are numbered."""
    stems = [model.body.id or model.actor.stem for model in models]
    free_by_stem = {stem: _free_ids(stem, taken) for stem in stems}
    free = [free_by_stem[stem] for stem in stems]
    wanted = [model.body.id or model.actor.name for model in models]
    players = {kind for kind, model in enumerate(models) if model.actor.stem == PLAYER}
    ids = [""] * len(kinds)
    for index, kind in enumerate(kinds):
        if wanted[kind] and wanted[kind] not in taken and VALID_ID.fullmatch(wanted[kind]):
            taken.add(wanted[kind])
            ids[index] = wanted[kind]
        elif kind in players:
            ids[index] = next(free[kind])
    return [id or next(free[kind]) for id, kind in zip(ids, kinds, strict=True)]


def _with_depth(vector: Any, depth: float | None = None) -> Any:
    """Returns a 2D vector with a third part, which is its first by default. Any other value stays as it is."""
    if not (isinstance(vector, tuple) and len(vector) == 2):
        return vector
    return (*vector, vector[0] if depth is None else depth)


def _deepen(body: Body) -> Body:
    """Returns a flat body in 3D: as deep as it is wide, and centred on z = 0. Fields that are 3D already stay."""
    vectors = ("position", "offset", "velocity", "acceleration", "surface_velocity")
    changes = {name: _with_depth(getattr(body, name), 0.0) for name in vectors}
    changes["size"] = _with_depth(body.size)
    changes["damping"] = _with_depth(body.damping)
    if isinstance(body.rotation, int | float):
        changes["rotation"] = (0.0, 0.0, *sine_cosine(body.rotation / 2))
    if body.path:
        points = tuple(_with_depth(point, 0.0) for point in body.path.points)
        changes["path"] = body.path.model_copy(update={"points": points})
    if body.controller and body.controller.patrol:
        patrol = body.controller.patrol.model_copy(update={"move": _with_depth(body.controller.patrol.move, 0.0)})
        changes["controller"] = body.controller.model_copy(update={"patrol": patrol})
    if body.zone:
        zone = {"acceleration": _with_depth(body.zone.acceleration, 0.0), "damping": _with_depth(body.zone.damping)}
        changes["zone"] = body.zone.model_copy(update=zone)
    return body.model_copy(update=changes)
