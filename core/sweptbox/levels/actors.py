"""Makes a level's bodies: defaults, the player's overrides, ids in reading order, and depth in 3D."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from sweptbox.definitions.bodies import Body, merge_fields
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.series import sine_cosine
from sweptbox.definitions.values import LARGEST
from sweptbox.errors import InvalidLevel, describe
from sweptbox.levels.description import Actor, Description, Point

PLAYER, ENEMY = "player", "enemy"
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


def make_bodies(level: Description, source: LevelSource, dimensions: int, limits: Limits) -> list[Body]:
    """The players, the level's other bodies, and then those of `source.bodies`."""
    count = sum(grid.total([len(stamp.actors) for stamp in grid.stamps]) for grid in level.grids)
    limits.check("max_bodies", count + len(level.actors) + len(source.bodies), "bodies in the level")
    placed = list(_place(level, source.player, dimensions))
    if source.player and not any(model.actor.stem == PLAYER for model, _ in placed):
        model = _model(Actor(PLAYER, {}, (0, 0)), source.player, dimensions)
        placed += [(model, None)] if model.pinned else []
    placed.sort(key=lambda pair: (ORDER.get(pair[0].actor.stem, 0), (pair[1] or pair[0].actor.at)[::-1]))
    names = _name([model for model, _ in placed], {body.id for body in source.bodies if body.id})
    bodies = [_copy(model, corner, name) for (model, corner), name in zip(placed, names, strict=True)]
    return bodies + [_deepen(body) if dimensions == 3 else body for body in source.bodies]


def _place(level: Description, player: Mapping[str, Any], dimensions: int) -> Iterator[tuple[Model, Point | None]]:
    """Each body's model, and the top left of its cell if it has one."""
    yield from ((_model(actor, player, dimensions), None) for actor in level.actors)
    for grid in level.grids:
        kinds, corners = grid.find([len(stamp.actors) for stamp in grid.stamps])
        models = {
            kind: [_model(actor, player, dimensions) for actor in grid.stamps[kind].actors]
            for kind in sorted(set(kinds.tolist()))
        }
        for kind, (x, y) in zip(kinds.tolist(), corners.tolist(), strict=True):
            yield from ((model, (x, y)) for model in models[kind])


def check_body(fields: Mapping[str, Any], label: str) -> Body:
    try:
        return Body.model_validate(fields)
    except ValidationError as error:
        raise InvalidLevel(f"{label}: {describe(error)}") from None


def _model(actor: Actor, player: Mapping[str, Any], dimensions: int) -> Model:
    fields, label = {"position": actor.at} | actor.fields, actor.label
    if actor.stem == PLAYER:
        fields = merge_fields(PLAYER_FIELDS, fields)
        check_body(fields, label)
        fields, label = merge_fields(fields, player), PLAYER
    body = check_body(fields, label)
    pinned = actor.stem == PLAYER and player.get("position") is not None
    if actor.standing and not pinned:
        (x, y), offset = actor.at, body.offset or (0, 0)
        half_height = body.size[1] / 2 if body.size else body.radius or 0
        body = body.model_copy(update={"position": (x - offset[0], y - half_height - offset[1])})
    return Model(actor, _deepen(body) if dimensions == 3 else body, pinned)


def _copy(model: Model, corner: Point | None, name: str) -> Body:
    position = model.body.position or model.actor.at
    if corner and not model.pinned:
        position = (corner[0] + position[0], corner[1] + position[1], *position[2:])
    if max(map(abs, position)) > LARGEST:
        raise InvalidLevel(f"the body {name} is beyond 1e9; move it nearer to the origin")
    return model.body.model_copy(update={"id": name, "position": position})


def _name(models: list[Model], taken: set[str]) -> list[str]:
    """Players choose first, then bodies with names of their own, and the rest are numbered."""
    numbers: Counter[str] = Counter()

    def claim(model: Model, numbered: bool) -> str:
        name, stem = model.body.id or model.actor.name, model.body.id or model.actor.stem
        while name in taken or not VALID_ID.fullmatch(name):
            if not numbered:
                return ""
            numbers[stem] += 1
            name = stem if numbers[stem] == 1 else f"{stem[:LONGEST_STEM]}_{numbers[stem]}"
        taken.add(name)
        return name

    names = [claim(model, model.actor.stem == PLAYER) for model in models]
    return [name or claim(model, True) for name, model in zip(names, models, strict=True)]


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
