"""Makes a level's bodies: defaults, the player's overrides, ids in reading order, and depth in 3D."""

import itertools
import re
from collections.abc import Iterator, Mapping
from functools import cache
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
from sweptbox.levels.description import Actor, Description, Floats, Integers, Point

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
ORDER = {PLAYER: -1, "water": 1}  # water comes last, since the oldest zone wins and a ladder may stand in it
VALID_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
LONGEST_STEM = 54  # leaves room for a number


class Model(NamedTuple):
    """A checked body, which is copied to each place where its actor appears."""

    actor: Actor
    body: Body
    pinned: bool  # whether the player's overrides give its position
    in_cell: bool = False  # whether its position is from the top left of a cell


# Models; and for each body its model, and the top left of its cell or else where its actor is.
Placed = tuple[list[Model], Integers, Floats]


def kind_fields(kind: str, tile: Point) -> dict[str, Any]:
    """The fields, but for its shape, of the body that a kind of the legend stands for. Other kinds have none."""
    if kind in ZONES:
        return {"trigger": True, "layer": kind, "mask": PLAYER, "zone": ZONES[kind]}
    if kind == ENEMY:
        controller = {"speed": min(ENEMY_SPEED * tile[0], LARGEST), "patrol": {"move": (-1, 0)}}
        return {"layer": "hazard", "mask": ("level", "default", PLAYER), "events": True, "controller": controller}
    return dict(TRIGGERS.get(kind, {}))


def push_fields(tile: float) -> dict[str, dict[str, Any]]:
    """The fields of the player, a ball and a button, in a level about pushing that has tiles of this size."""
    return {
        PLAYER: {"size": (0.625 * tile, 0.625 * tile), "controller": {"speed": 6 * tile}},
        "ball": {"radius": 0.375 * tile, "layer": "ball", "movability": "lightweight"},
        "button": {"size": (tile / 2, tile / 2), "layer": "button", "trigger": True, "mask": "ball"},
    }


def make_bodies(level: Description, source: LevelSource, dimensions: int, limits: Limits) -> Crowd:
    """The players, the level's other bodies, and then those of `source.bodies`."""
    count = sum(grid.total([len(stamp.actors) for stamp in grid.stamps]) for grid in level.grids)
    limits.check("max_bodies", count + len(level.actors) + len(source.bodies), "bodies in the level")
    models, kinds, corners = _in_reading_order(*_place(level, source.player, dimensions))
    ids = _name(models, kinds, {body.id for body in source.bodies if body.id})
    bodies = [it.body if it.body.position else it.body.model_copy(update={"position": it.actor.at}) for it in models]
    places = np.array([(body.position or ())[:2] for body in bodies], float).reshape(-1, 2)[kinds]
    follows = np.array([model.in_cell and not model.pinned for model in models], bool)[kinds]
    np.add(corners, places, out=places, where=follows[:, None])
    if len(far := np.flatnonzero((np.abs(places) > LARGEST).any(axis=1))):
        raise InvalidLevel(f"the body {ids[far[0]]} is beyond 1e9; move it nearer to the origin")
    return Crowd(bodies, kinds, ids, places, [_deepen(body) if dimensions == 3 else body for body in source.bodies])


def _place(level: Description, player: Mapping[str, Any], dimensions: int) -> Placed:
    models = [_model(actor, player, dimensions) for actor in level.actors]
    kinds = [np.arange(len(models))]
    corners = [np.array([actor.at for actor in level.actors], float).reshape(-1, 2)]
    for grid in level.grids:
        counts = np.array([len(stamp.actors) for stamp in grid.stamps], int)
        stamps, cells = grid.find(counts.tolist())
        firsts = np.zeros(len(counts), int)  # the place of each stamp's first model
        for stamp in np.flatnonzero(np.bincount(stamps)).tolist():
            firsts[stamp] = len(models)
            models += [_model(actor, player, dimensions)._replace(in_cell=True) for actor in grid.stamps[stamp].actors]
        each = counts[stamps]
        kinds.append(np.repeat(firsts[stamps] - (np.cumsum(each) - each), each) + np.arange(each.sum()))
        corners.append(np.repeat(cells, each, axis=0))
    lacks_player = player and not any(model.actor.stem == PLAYER for model in models)
    if lacks_player and (model := _model(Actor(PLAYER, {}, (0, 0)), player, dimensions)).pinned:
        kinds.append(np.array([len(models)]))
        corners.append(np.zeros((1, 2)))
        models.append(model)
    return models, np.concatenate(kinds), np.concatenate(corners)


def _in_reading_order(models: list[Model], kinds: Integers, corners: Floats) -> Placed:
    """Sorts the bodies, and then the models by their first bodies."""
    ranks = np.array([ORDER.get(model.actor.stem, 0) for model in models], int)
    order = np.lexsort((corners[:, 0], corners[:, 1], ranks[kinds]))
    appearing = np.argsort(np.unique(kinds[order], return_index=True)[1])
    return [models[kind] for kind in appearing.tolist()], np.argsort(appearing)[kinds[order]], corners[order]


def check_body(fields: Mapping[str, Any], label: str) -> Body:
    try:
        return Body.model_validate(fields)
    except ValidationError as error:
        raise InvalidLevel(f"{label}: {describe(error)}") from None


def _model(actor: Actor, player: Mapping[str, Any], dimensions: int) -> Model:
    fields = {"position": actor.at} | actor.fields
    label = actor.label
    if actor.stem == PLAYER:
        fields = merge_fields(PLAYER_FIELDS, fields)
        check_body(fields, label)
        fields = merge_fields(fields, player)
        label = PLAYER
    body = check_body(fields, label)
    pinned = actor.stem == PLAYER and player.get("position") is not None
    if actor.standing and not pinned:
        x, y = actor.at
        offset = body.offset or (0, 0)
        half_height = body.size[1] / 2 if body.size else body.radius or 0
        body = body.model_copy(update={"position": (x - offset[0], y - half_height - offset[1])})
    return Model(actor, _deepen(body) if dimensions == 3 else body, pinned)


def _name(models: list[Model], kinds: Integers, taken: set[str]) -> list[str]:
    """Players choose first, then bodies with names of their own, and the rest are numbered."""

    @cache
    def numbered(stem: str) -> Iterator[str]:
        for number in itertools.count(1 if VALID_ID.fullmatch(stem) else 2):
            if (name := stem if number == 1 else f"{stem[:LONGEST_STEM]}_{number}") not in taken:
                taken.add(name)
                yield name

    names = [""] * len(kinds)
    listed = kinds.tolist()
    own = [model.body.id or model.actor.name for model in models]
    series = [numbered(model.body.id or model.actor.stem) for model in models]
    chooses = [model.actor.stem == PLAYER or bool(name) for model, name in zip(models, own, strict=True)]
    for place in np.flatnonzero(np.array(chooses, bool)[kinds]).tolist():
        if (name := own[listed[place]]) not in taken and VALID_ID.fullmatch(name):
            taken.add(name)
            names[place] = name
        elif models[listed[place]].actor.stem == PLAYER:
            names[place] = next(series[listed[place]])
    return [name or next(series[kind]) for name, kind in zip(names, listed, strict=True)]


def _deepen(body: Body) -> Body:
    """A flat body becomes as deep as it is wide, centred on z = 0. Whatever is 3D already stays."""

    def lift(vector: Any, depth: float | None = None) -> Any:
        flat = isinstance(vector, tuple) and len(vector) == 2
        return (*vector, vector[0] if depth is None else depth) if flat else vector

    vectors = ("position", "offset", "velocity", "acceleration", "surface_velocity")
    changes = {name: lift(getattr(body, name), 0.0) for name in vectors}
    changes |= {"size": lift(body.size), "damping": lift(body.damping)}
    if isinstance(body.rotation, int | float):
        changes["rotation"] = (0.0, 0.0, *sine_cosine(body.rotation / 2))
    if body.path:
        changes["path"] = body.path.model_copy(update={"points": tuple(lift(at, 0.0) for at in body.path.points)})
    if body.controller and (walk := body.controller.patrol):
        changes["controller"] = body.controller.model_copy(
            update={"patrol": walk.model_copy(update={"move": lift(walk.move, 0.0)})}
        )
    if body.zone:
        lifted = {"acceleration": lift(body.zone.acceleration, 0.0), "damping": lift(body.zone.damping)}
        changes["zone"] = body.zone.model_copy(update=lifted)
    return body.model_copy(update=changes)
