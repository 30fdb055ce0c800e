"""Turns each tile and object of a Tiled or LDtk level into a solid, a trigger, a body, the player or nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from sweptbox.definitions.bodies import merge_fields
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import SMALLEST_SIZE
from sweptbox.levels.actors import ENEMY, PLAYER, TRIGGERS, kind_fields
from sweptbox.levels.description import Actor, Description, Point, Rect, Shape, Stamp, TileGrid, extent, listed, quoted
from sweptbox.levels.readers.layers import Choice, Layer, Piece, labels
from sweptbox.levels.readers.leftovers import Review
from sweptbox.levels.readers.legend import ready_made, stamps_of
from sweptbox.levels.readers.markers import find_players
from sweptbox.levels.readers.meanings import Entry, Glossary, Meaning, decide, has_solids
from sweptbox.levels.readers.names import says_one_way
from sweptbox.levels.readers.properties import body_fields

DECIDED_BY_KIND = ("trigger", "layer", "movability", "one_way")  # a property cannot change these of a legend's kind


def arrange(
    layers: Sequence[Layer], choice: Choice, glossary: Glossary, source: LevelSource, limits: Limits, level: Description
) -> None:
    """Adds the layers' grids, shapes and bodies to a level, and warns of what was left out."""
    parts = stamps_of(
        {key: tile.model_copy(update={"kind": None}) for key, tile in source.legend.items()}, (1, 1), limits
    )
    players = find_players(layers, choice, glossary, level)
    chosen = set(choice.layers)
    stamps: dict[Piece, Stamp] = {}
    meanings: dict[Piece, Meaning] = {}
    for layer in layers:
        for piece in layer.pieces:
            if piece in players:
                stamps[piece] = Stamp(actors=(_player(piece, level),))
                continue
            fields = body_fields({**layer.properties, **piece.properties}, level)
            if entry := glossary.pieces.get(piece):
                stamps[piece] = _from_legend(piece, layer, entry, parts[entry.key], fields, level)
            else:
                meanings[piece] = decide(piece, layer, layer in chosen, choice, fields)
                stamps[piece] = _from_meaning(piece, layer, meanings[piece], fields, level)
        if layer.tiles:
            tiles = [Stamp(), *(stamps[tile] for tile in layer.tiles)]
            level.grids.append(TileGrid(layer.origin, layer.size, layer.chunks, tiles))
        level.shapes += [shape for piece in layer.objects for shape in stamps[piece].shapes]
        level.actors += [actor for piece in layer.objects for actor in stamps[piece].actors]
    level.cell = next((layer.size for layer in (*choice.layers, *layers)), None)
    _explain(layers, choice, glossary, stamps, level)
    review = Review(layers, meanings, source, level)
    review.properties()
    review.doubts([piece for piece in meanings if stamps[piece].shapes], choice.told)
    review.left_out([piece for piece in meanings if stamps[piece] == Stamp()], bool(players))


def _explain(
    layers: Sequence[Layer], choice: Choice, glossary: Glossary, stamps: Mapping[Piece, Stamp], level: Description
) -> None:
    """Writes the level's `solid_from`, and warns of solids outside the chosen layers and of unused legend keys."""
    chosen = set(choice.layers)
    others = []
    for layer in (layer for layer in layers if layer not in chosen):
        solids = [piece for piece in layer.pieces if stamps[piece].shapes]
        if not solids:
            others.append(layer)
        if any(piece not in glossary.pieces for piece in solids):
            level.warn("Properties or names made some solids in other layers too: {}.", layer.label)
    keys = dict.fromkeys(entry.key for entry in glossary.pieces.values() if has_solids(entry.tile))
    level.guessed = not choice.told
    level.advice = "name the layers that hold them in solid_layers"
    level.solid_from = f"{choice.reason}: {labels(choice.layers)}."
    if keys:
        level.solid_from += f" Solid by the legend: {listed(map(quoted, keys))}."
    if others:
        level.solid_from += f" Left out of the solids: {labels(others)}."
    for key in glossary.unused:
        level.warn("These keys of the legend name nothing in this level: {}.", quoted(key))


def _from_meaning(piece: Piece, layer: Layer, meaning: Meaning, fields: dict[str, Any], level: Description) -> Stamp:
    """Returns the stamp of a piece that the legend does not name."""
    if meaning.trigger:
        return Stamp(actors=(_body(piece, layer, meaning.trigger, TRIGGERS.get(meaning.trigger, {}) | fields, level),))
    if "movability" in fields or ((meaning.solid or piece.is_object) and fields.keys() & {"layer", "mask"}):
        level.warn("Their properties made these into bodies rather than part of the level: {}.", piece.label)
        fields = {"movability": "immovable"} | ({"one_way": True} if meaning.one_way else {}) | fields
        return Stamp(actors=(_body(piece, layer, "body", fields, level),))
    if not meaning.solid:
        return Stamp()
    return Stamp(
        _solid(piece, [shape._replace(one_way=shape.one_way or meaning.one_way) for shape in piece.shapes], level)
    )


def _from_legend(
    piece: Piece, layer: Layer, entry: Entry, parts: Stamp, fields: dict[str, Any], level: Description
) -> Stamp:
    """Returns the stamp of a piece that the legend names.

    `parts` are the entry's own solids and body, which are measured from the piece's top left.
    """
    kind = entry.tile.kind
    left, top, width, height = _box(piece.frame, layer)
    shapes = [*parts.shapes]
    actors = []
    if kind in ("slope_up", "slope_down"):
        shapes += ready_made(kind, (width, height)).shapes
    shapes = [shape.moved(left, top) for shape in shapes]
    if kind in ("solid", "one_way"):
        # An entry for a whole layer leaves what is one-way in it so.
        kept = not entry.own and fields.get("one_way", says_one_way(piece.names))
        one_way = kind == "one_way" or kept
        shapes += [part._replace(one_way=one_way or (part.one_way and not entry.own)) for part in piece.shapes]
    if kind and (defaults := kind_fields(kind, layer.size)):
        tuned = {name: value for name, value in fields.items() if name not in DECIDED_BY_KIND}
        actors.append(_body(piece, layer, kind, defaults | tuned, level))
    for actor in parts.actors:
        body = merge_fields(fields, entry.tile.body or {})
        if position := body.get("position"):
            body["position"] = (*_placed(piece, (left + position[0], top + position[1])), *position[2:])
        actors.append(_body(piece, layer, actor.stem, body, level))
    return Stamp(_solid(piece, shapes, level) if has_solids(entry.tile) else (), tuple(actors))


def _solid(piece: Piece, shapes: Sequence[Shape], level: Description) -> tuple[Shape, ...]:
    """Returns shapes moved to where a piece is, and gives the warnings that hold since it is solid."""
    for caveat in piece.caveats:
        level.warn(caveat, piece.label)
    return tuple(shape.moved(*piece.at, piece.degrees)._replace(label=piece.label) for shape in shapes)


def _box(rect: Rect, layer: Layer) -> Rect:
    """Returns a rect that has some size. A point gets that of a tile."""
    left, top, width, height = rect
    across, down = (max(width, SMALLEST_SIZE), max(height, SMALLEST_SIZE)) if width or height else layer.size
    return left + (width - across) / 2, top + (height - down) / 2, across, down


def _body(piece: Piece, layer: Layer, stem: str, fields: Mapping[str, Any], level: Description) -> Actor:
    """Returns a body for a piece. A body is a box or a circle, so it takes the box around the piece's shapes."""
    points = [point for shape in piece.shapes for point in shape.points]
    rect = extent(points) if points else piece.frame
    left, top, width, height = rect
    centre = _placed(piece, (left + width / 2, top + height / 2))
    size = _box(rect, layer)[2:]
    shape: dict[str, Any] = {"radius": size[0] / 2} if piece.round else {"size": size}
    is_box = len({x for x, _ in points}) + len({y for _, y in points}) <= min(len(set(points)), 4)
    if not piece.round and not is_box:
        level.warn("A body is a box or a circle, so these became the box around their shape: {}.", piece.label)
    if piece.degrees and not piece.round:
        shape["rotation"] = piece.degrees
    name = "" if piece.name.lower() == stem else piece.name
    standing = stem == ENEMY and not (width or height)
    return Actor(stem, merge_fields(shape, fields), centre, standing, name, piece.label)


def _placed(piece: Piece, point: Point) -> Point:
    """Returns where a point of a piece is in the level."""
    return Shape((point,)).moved(*piece.at, piece.degrees).points[0]


def _player(piece: Piece, level: Description) -> Actor:
    """Returns a player that stands on the bottom of a marker, whose size it notes in the level."""
    left, top, width, height = piece.rect
    level.marker = (width, height) if width and height else level.marker
    fields = body_fields(piece.properties, level)
    return Actor(PLAYER, fields, (left + width / 2, top + height), standing=True, label=piece.label)
