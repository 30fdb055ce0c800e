"""Decides what each tile and object of a layer becomes: a solid, a trigger, a body, the player or nothing."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.values import SMALLEST_SIZE
from sweptbox.levels.actors import PLAYER, TRIGGERS
from sweptbox.levels.description import Actor, Description, Point, Shape, Stamp, TileGrid, extent, quoted
from sweptbox.levels.readers.layers import (
    SOLID_PROPERTIES,
    TRUTHS,
    Choice,
    Layer,
    Piece,
    labels,
    plain,
    role,
    says_solid,
)

MARKERS = ("player", "spawn", "start")
PLAIN_MARKER = re.compile(r"(?:player|spawn|start|point|position|\d)*+")
FIELDS = {
    plain(name): name
    for name in (
        *("one_way", "trigger", "layer", "mask", "movability"),
        *("once", "events", "active", "gravity_scale", "damping", "response", "restitution"),
    )
}


def arrange(layers: Sequence[Layer], choice: Choice, level: Description) -> None:
    """Fills in the level, and says what was left out."""
    chosen, others = set(choice.layers), []
    players = _players(layers, choice, level)
    for layer in layers:
        stamps = {}
        for is_object, pieces in (False, layer.tiles), (True, layer.objects):
            for piece in pieces:
                if piece in players:
                    stamps[piece] = Stamp(actors=(_player(piece, level),))
                else:
                    stamps[piece] = _become(piece, layer, layer in chosen, choice, is_object, level)
        if layer.tiles:
            tiles = [Stamp(), *(stamps[tile] for tile in layer.tiles)]
            level.grids.append(TileGrid(layer.origin, layer.size, layer.chunks, tiles))
        level.shapes += [shape for piece in layer.objects for shape in stamps[piece].shapes]
        level.actors += [actor for piece in layer.objects for actor in stamps[piece].actors]
        _report_unused(layer, {piece for piece, stamp in stamps.items() if stamp == Stamp()}, level)
        if layer not in chosen:
            solids = any(stamp.shapes for stamp in stamps.values())
            others += [] if solids else [layer]
            if solids:
                level.warn("Properties made some solids in other layers too: {}.", layer.label)
    level.guessed, level.advice = not choice.told, "name the layers that hold them in solid_layers"
    level.solid_from = f"{choice.reason}: {labels(choice.layers)}." + (
        f" Left out of the solids: {labels(others)}." if others else ""
    )


def _report_unused(layer: Layer, unused: set[Piece], level: Description) -> None:
    sentence = "These are neither solids, triggers nor the player, and were left out: {}."
    for what, pieces in ("tiles", layer.tiles), ("objects", layer.objects):
        if left := [piece for piece in pieces if piece in unused]:
            names = list(dict.fromkeys(quoted(name) for piece in left if (name := piece.name or piece.kind)))
            examples = f" ({', '.join(names[:5])}{', ...' * (len(names) > 5)})" if names else ""
            level.warn(sentence, f"{'some' if len(left) < len(pieces) else 'the'} {what} of {layer.label}{examples}")


def _become(piece: Piece, layer: Layer, chosen: bool, choice: Choice, is_object: bool, level: Description) -> Stamp:
    solid, said = chosen and choice.admits(piece), says_solid(piece.properties)
    fields = _fields({**layer.properties, **piece.properties}, level)
    called = None if solid and choice.told else (None if said else role(piece.kind, piece.name)) or role(layer.name)
    if fields.get("trigger", called in TRIGGERS):
        stem = called if called and called in TRIGGERS else "trigger"
        return _body(piece, layer, stem, TRIGGERS.get(stem, {}) | fields, level)
    if solid and "oneway" in plain(piece.name + piece.kind + ("" if choice.told else layer.name)):
        fields.setdefault("one_way", True)
    if not choice.told:
        solid = not called and (said if said is not None else solid or fields.get("one_way", False))
    elif solid and role(piece.kind, piece.name) in TRIGGERS:
        level.warn("These are named like triggers, but the options made them solid: {}.", piece.label)
    if "movability" in fields or ((solid or is_object) and fields.keys() & {"layer", "mask"}):
        level.warn("Their properties made these into bodies rather than part of the level: {}.", piece.label)
        return _body(piece, layer, "body", {"movability": "immovable"} | fields, level)
    if not solid:
        return Stamp()
    for caveat in piece.caveats:
        level.warn(caveat, piece.label)
    unknown = (name for name in piece.properties if plain(name) not in (*FIELDS, *SOLID_PROPERTIES))
    for name in unknown:
        level.warn(
            "These properties of solids were ignored, since no field of a body has their name: {}.", quoted(name)
        )
    shapes = (shape.moved(*piece.at, piece.degrees) for shape in piece.shapes)
    one_way = fields.get("one_way", False)
    return Stamp(tuple(Shape(shape.points, shape.one_way or one_way, shape.thin, piece.label) for shape in shapes))


def _fields(properties: Mapping[str, Any], level: Description) -> dict[str, Any]:
    """The properties that are a body's fields. A game may use such a name for something else, which is no error."""
    fields = {}
    for written, value in properties.items():
        if (name := FIELDS.get(plain(written))) and value is not None:
            for reading in _readings(name, value):
                with suppress(ValidationError):
                    fields[name] = getattr(Body.model_validate({"radius": 1, name: reading}), name)
                    break
            else:
                sentence = "These properties were ignored, since a body's field of that name takes no such value: {}."
                level.warn(sentence, f"{quoted(written)} = {quoted(value)}")
    return fields


def _readings(name: str, value: Any) -> list[Any]:
    """What a property may mean, the likeliest first: editors often hold only text."""
    readings = [value]
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            readings.insert(0, json.loads(value))
        if name in ("layer", "mask") and "," in value:
            readings.insert(-1, [part.strip() for part in value.split(",")])
        readings.append(value.strip().lower())
    return [*readings, TRUTHS.get(str(value).lower(), value)]


def _body(piece: Piece, layer: Layer, stem: str, fields: Mapping[str, Any], level: Description) -> Stamp:
    """A body is a box or a circle, so it takes the box around the piece's shapes; a point takes a tile's size."""
    points = [point for shape in piece.shapes for point in shape.points]
    left, top, width, height = extent(points) if points else piece.frame
    centre = _placed(piece, (left + width / 2, top + height / 2))
    size = (max(width, SMALLEST_SIZE), max(height, SMALLEST_SIZE)) if width or height else layer.size
    shape: dict[str, Any] = {"radius": size[0] / 2} if piece.round else {"size": size}
    if not piece.round and len({x for x, _ in points}) + len({y for _, y in points}) > min(len(set(points)), 4):
        level.warn("A body is a box or a circle, so these became the box around their shape: {}.", piece.label)
    if piece.degrees and not piece.round:
        shape["rotation"] = piece.degrees
    name = "" if piece.name.lower() == stem else piece.name
    return Stamp(actors=(Actor(stem, {**shape, **fields}, centre, name=name, label=piece.label),))


def _placed(piece: Piece, point: Point) -> Point:
    return Shape((point,)).moved(*piece.at, piece.degrees).points[0]


def _player(piece: Piece, level: Description) -> Actor:
    left, top, width, height = extent(Shape.box(*piece.frame).moved(*piece.at, piece.degrees).points)
    feet = (left + width / 2, top + height)
    return Actor(PLAYER, _fields(piece.properties, level), feet, standing=True, label=piece.label)


def _players(layers: Sequence[Layer], choice: Choice, level: Description) -> set[Piece]:
    """The best marker; or all of those that are simply called player, with or without a number."""
    told = set(choice.layers) if choice.told else set()
    ranks = {
        piece: rank
        for layer in layers
        for piece in layer.objects
        if (rank := _rank(piece)) and not (piece.shapes and (layer in told or says_solid(piece.properties)))
    }
    if not ranks:
        return set()
    best = min(ranks, key=ranks.__getitem__)
    word, unusual, _ = ranks[best]
    players = [piece for piece in ranks if ranks[piece][:2] == (0, False)] if (word, unusual) == (0, False) else [best]
    if unusual or len(players) < len(ranks):
        level.warn("The player's place is a guess: it stands at {}.", *(piece.label for piece in players))
    return set(players)


def _rank(piece: Piece) -> tuple[int, bool, int] | None:
    """The marker's word, whether its name says more than that, and its length: the lowest is the best."""
    names = [plain(name) for name in (piece.name, piece.kind)]
    ranks = [
        (index, not PLAIN_MARKER.fullmatch(name), len(name.rstrip("0123456789")))
        for name in names
        for index, word in enumerate(MARKERS)
        if word in name
    ]
    best = min(ranks, default=None)
    return None if best and best[1] and role(*names) in TRIGGERS else best
