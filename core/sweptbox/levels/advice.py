"""Warns of a missing or ill-sized player, and words the options that warnings offer so that they can be pasted."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from sweptbox.definitions.bodies import ALTERNATIVES, Body, Controller, merge_fields, takes_inputs
from sweptbox.definitions.levels import LevelSource, Tile
from sweptbox.definitions.values import MAX_MAGNITUDE
from sweptbox.levels.body_copies import BodyCopies
from sweptbox.levels.boxes import Boxes, corners_of
from sweptbox.levels.description import Floats, LevelDescription, Point, Rect
from sweptbox.levels.spawns import PLAYER, PLAYER_SIZE, check_body

# What places the player in each format.
PLAYER_MARKERS = {
    "ascii": 'a P or a legend entry "player"',
    "csv": 'a legend entry "player"',
    "lua": "an entity with Collision and Movement",
    "native": "a body with a controller",
    "sokoban": "an @",
    "movingai": "a body with a controller",
    "storeys": 'a P or a legend entry "player"',
    "vox": 'a legend entry "player" for a colour',
}
TOP_DOWN_FORMATS = ("sokoban", "movingai")
MUCH_SMALLER = 2 / 3  # a marker's size, as a share of the default player's
MUCH_LARGER = 2
LARGE_TILE = 48  # the default jump, of 88, does not clear two of these
SMALL_TILE = 10  # and it clears more than eight of these
EDITORS = ("tiled", "ldtk")
DEFAULT_SPEED = Controller().speed
FLOORS_TRIED = 200
OPTION = re.compile(r" (legend|player) (?=\{)")


def legend_option(source: LevelSource, entries: Mapping[str, str]) -> str:
    """Returns `legend {...}` with new entries and those that were given already, since pasting it replaces them."""
    existing = {
        key: tile.kind if tile.kind and tile == Tile(kind=tile.kind) else tile.model_dump(exclude_defaults=True)
        for key, tile in source.legend.items()
    }
    return format_option("legend", existing | dict(entries))


def format_option(name: str, value: Any) -> str:
    """Returns an option's name and its value as printable JSON."""
    plain = to_jsonable_python(value, fallback=lambda array: np.asarray(array).tolist())
    text = json.dumps(plain, ensure_ascii=False)
    return f"{name} " + "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)


def split_option(warning: str) -> tuple[str, str, Any] | None:
    """Returns the words of a warning, and the name and value of the option that it ends with, or None if none."""
    for found in OPTION.finditer(warning):
        with suppress(ValueError):
            return warning[: found.start()], found[1], json.loads(warning[found.end() :])
    return None


def advise_on_player(
    level: LevelDescription, source: LevelSource, bodies: BodyCopies, edges: Floats, bounds: Rect
) -> None:
    """Warns if there is no player, or if the default one does not suit the level."""
    reason, changes = _suit_player(level, source)
    if _has_player(bodies):
        if changes and any(body.id == PLAYER for body in bodies):
            option = format_option("player", merge_fields(source.player, changes))
            level.warn(f"{reason}; to suit it, give {option}")
        return
    if PLAYER in level.suggested.values():
        option = legend_option(source, level.suggested)
    else:
        option = format_option(
            "player", merge_fields(source.player, _place_player(level, source, changes, bodies, edges, bounds))
        )
    _ask_for_player(level, option)


def advise_on_player_in_3d(
    level: LevelDescription, source: LevelSource, bodies: BodyCopies, boxes: Boxes, up: tuple[float, ...]
) -> None:
    """Warns if a level with boxes has no player, and offers a place on its highest, where there is always room."""
    if not _has_player(bodies):
        corners = corners_of(boxes)
        size = _player_size(source)
        low, high = corners[(corners @ up).max(axis=1).argmax()]
        place = (low + high + (high - low + size) * up) / 2
        _ask_for_player(
            level, format_option("player", merge_fields(source.player, {"position": _tidy_numbers(*place.tolist())}))
        )


def _has_player(bodies: BodyCopies) -> bool:
    return any(takes_inputs(body.controller) for body in (*bodies.models, *bodies.others))


def _ask_for_player(level: LevelDescription, option: str) -> None:
    marker = PLAYER_MARKERS.get(level.format, "an object or entity named player")
    level.warn(f"The level has no player: add {marker}, or give player.position, or paste {option}")


def _suit_player(level: LevelDescription, source: LevelSource) -> tuple[str, dict[str, Any]]:
    """Returns why the default player does not suit the level and the fields that would, or nothing if it does."""
    width, height = level.cell or (0, 0)
    has_small_tiles = level.format in EDITORS and 0 < height <= SMALL_TILE
    if _has_shape(source):
        tall = _player_size(source)[1]
        if has_small_tiles and tall < MUCH_SMALLER * PLAYER_SIZE[1] and "controller" not in source.player:
            return "The player's default jump is high for its size and the tiles", _pace(tall, source)
        return "", {}
    marker = level.marker or PLAYER_SIZE
    if level.format in TOP_DOWN_FORMATS:
        reason = "its paths are one tile wide" if level.format != "sokoban" else ""
        size = (0.625 * width, 0.625 * height)
    elif height >= LARGE_TILE and "controller" not in source.player:
        reason = "the tiles are large for it and its jump"
        size = (0.5 * width, 0.875 * height)
    elif marker[1] >= MUCH_LARGER * PLAYER_SIZE[1] and "controller" not in source.player:
        reason = "its marker is {:g} by {:g}".format(*marker)
        size = (marker[0] / 2, 0.875 * marker[1])
    elif any(side < MUCH_SMALLER * usual for side, usual in zip(marker, PLAYER_SIZE, strict=True)):
        reason = "its marker is only {:g} by {:g}".format(*marker)
        size = (min(marker[0], PLAYER_SIZE[0]), min(marker[1], PLAYER_SIZE[1]))
    else:
        reason = "the tiles are small for it and its jump" if has_small_tiles and not level.marker else ""
        size = _size_in_tile((width, height))
    if not reason:
        return "", {}
    return "The player is {} by {}, but {}".format(*PLAYER_SIZE, reason), _sized_player(size, source)


def _has_shape(source: LevelSource) -> bool:
    return not source.player.keys().isdisjoint(("size", "radius"))


def _sized_player(size: Point, source: LevelSource) -> dict[str, Any]:
    """Returns the fields of a player of some size, with a speed and a jump to match."""
    return {"size": _tidy_numbers(*size)} | _pace(size[1], source)


def _pace(height: float, source: LevelSource) -> dict[str, Any]:
    """Returns a controller that runs and jumps about as many of its heights as most games' do. What was given stays.

    A lower jump is over sooner, so a small player needs more of its heights a second to get as far.
    """
    given = source.player.get("controller", {})
    if not isinstance(given, Mapping):
        return {}
    speed = max(7 * height, DEFAULT_SPEED * math.sqrt(min(height / PLAYER_SIZE[1], 1)))
    pace = {"speed": speed, "jump_height": 3.5 * height}
    missing = [name for name in pace if name not in given and ALTERNATIVES.get(name) not in given]
    return {"controller": {name: round(min(max(pace[name], 1), MAX_MAGNITUDE)) for name in missing}}


def smaller_player(cell: Point | None, source: LevelSource, warnings: Sequence[str]) -> str:
    """Returns the option for a player that fits in one tile.

    It returns "" if there are no tiles, if the player was given a shape, or if a warning offers another player.
    """
    offered = [option[1] for option in map(split_option, warnings) if option]
    if not cell or _has_shape(source) or "player" in offered:
        return ""
    return format_option("player", merge_fields(source.player, _sized_player(_size_in_tile(cell), source)))


def _size_in_tile(cell: Point) -> Point:
    """Returns the size of a player that fits in one tile."""
    return min(0.75 * cell[0], PLAYER_SIZE[0]), min(0.75 * cell[1], PLAYER_SIZE[1])


def _place_player(
    level: LevelDescription,
    source: LevelSource,
    changes: dict[str, Any],
    bodies: BodyCopies,
    edges: Floats,
    bounds: Rect,
) -> dict[str, Any]:
    """Returns the changes with a position on a floor that has room, and with a smaller size if only that fits."""
    usual_size = _player_size(source)
    width, height, *_ = changes.get("size") or usual_size
    size = (width, height)
    hazards = [_bounds_of_body(body) for body in bodies.where(lambda body: body.layer == "hazard") if body.position]
    obstacles = np.concatenate([edges, np.reshape(hazards, (-1, 4))])
    choices = [(size, changes)]
    if level.cell and not _has_shape(source):
        small = _size_in_tile(level.cell)
        choices.append((small, _sized_player(small, source)))
    for top in bounds[1], -np.inf:  # on the level's roof only if there is no room under it
        for size, fields in choices:
            if place := _standing_place(edges, obstacles, size, top):
                return {"position": _tidy_numbers(*place)} | fields
    return {"position": _tidy_numbers(bounds[0] + bounds[2] / 2, bounds[1] + bounds[3] / 2)} | changes


def _player_size(source: LevelSource) -> tuple[float, ...]:
    """Returns the width, height and depth that the options give the player."""
    player = check_body(merge_fields({"size": PLAYER_SIZE}, source.player), PLAYER)
    return (*player.size, player.size[0])[:3] if player.size else (2 * (player.radius or 0),) * 3


def _bounds_of_body(body: Body) -> Floats:
    """Returns the left, top, right and bottom of a body that has a position, as if it were not rotated."""
    centre = np.array(body.position)[:2]
    half = np.divide(body.size[:2], 2) if body.size else body.radius or 0
    return np.concatenate([centre - half, centre + half])


def _standing_place(edges: Floats, obstacles: Floats, size: Point, top: float) -> Point | None:
    """Returns the centre of a box on the leftmost, and then lowest, horizontal floor that is clear of obstacles."""
    width, height = size
    floors = edges[(edges[:, 1] == edges[:, 3]) & (edges[:, 2] > edges[:, 0]) & (edges[:, 1] - height >= top)]
    floors = floors[np.lexsort((-floors[:, 1], floors[:, 0]))[:FLOORS_TRIED]]
    low = np.minimum(obstacles[:, :2], obstacles[:, 2:])
    high = np.maximum(obstacles[:, :2], obstacles[:, 2:])
    near = low[:, 0] < floors[:, 2].max(initial=-np.inf) + width
    low = low[near]
    high = high[near]
    for left, y, right, _ in floors.tolist():
        for x in min(left + width, (left + right) / 2), (left + right) / 2:
            if not ((low < (x + width / 2, y)) & (high > (x - width / 2, y - height))).all(axis=1).any():
                return x, y - height / 2
    return None


def _tidy_numbers(*numbers: float) -> list[float]:
    """Returns numbers as they read best in JSON: whole ones without `.0`, and the others rounded."""
    return [int(number) if number % 1 == 0 else round(number, 9) for number in numbers]
