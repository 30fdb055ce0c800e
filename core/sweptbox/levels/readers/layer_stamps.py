"""Turns each tile and object of a Tiled or LDtk level into a solid, a trigger, a body, the player or nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sweptbox.definitions.bodies import merge_fields, takes_inputs
from sweptbox.definitions.levels import LevelSource, Tile
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import MIN_SIZE
from sweptbox.levels.description import (
    LevelDescription,
    Point,
    Rect,
    Shape,
    Spawn,
    Stamp,
    TileGrid,
    bounding_rect,
    join_names,
    quote,
)
from sweptbox.levels.paths import path_points, place_path, place_point
from sweptbox.levels.readers.fields import EditorFields
from sweptbox.levels.readers.layer_review import LayerReview
from sweptbox.levels.readers.layers import Layer, LayerElement, SolidChoice, layer_labels
from sweptbox.levels.readers.legend import body_stem, shapes_from_solids, stamp_for_kind
from sweptbox.levels.readers.legend_fields import BodyFiller, fields_used
from sweptbox.levels.readers.legend_keys import LegendEntry, LegendMatches, has_solids
from sweptbox.levels.readers.markers import find_players
from sweptbox.levels.readers.meanings import Meaning, classify_all
from sweptbox.levels.readers.vocabulary import body_fields, says_one_way
from sweptbox.levels.spawns import ENEMY, PLAYER, TRIGGERS, check_body, kind_fields

DECIDED_BY_KIND = ("trigger", "layer", "movability", "one_way")  # a property cannot change these of a legend's kind


class LegendParts(NamedTuple):
    """What an entry of the legend has beside its kind."""

    shapes: tuple[Shape, ...]  # measured from an element's top left
    fields_used: tuple[str, ...]  # the names of the element's fields that its body takes


def _legend_parts(key: str, tile: Tile, limits: Limits) -> LegendParts:
    """Checks an entry of the legend. A body that takes fields can be checked only once it has them."""
    label = f"legend[{quote(key)}]"
    used = tuple(dict.fromkeys(fields_used(tile.body, f"{label}.body")))
    if tile.body is not None and not used:
        check_body(merge_fields({"size": (1, 1)}, tile.body), f"{label}.body")
    return LegendParts(shapes_from_solids(tile.solids, f"{label}.solids", limits), used)


def add_layers(
    layers: Sequence[Layer],
    choice: SolidChoice,
    matches: LegendMatches,
    source: LevelSource,
    limits: Limits,
    level: LevelDescription,
) -> None:
    """Adds the layers' grids, shapes and bodies to a level, and warns of what was left out."""
    editor = EditorFields(layers, level)
    parts = {key: _legend_parts(key, tile, limits) for key, tile in source.legend.items()}
    players = find_players(layers, choice, matches, level)
    layer_of = {element: layer for layer in layers for element in layer.elements}
    fields = {
        element: body_fields({**layer.properties, **element.properties}, level)
        for element, layer in layer_of.items()
        if element not in players
    }
    stamps = {element: Stamp(spawns=(_spawn_player(element, editor),)) for element in layer_of if element in players}
    for element, entry in matches.elements.items():
        if element not in players:
            stamps[element] = _from_legend(element, layer_of[element], entry, parts[entry.key], fields[element], editor)
    unnamed = {element: layer for element, layer in layer_of.items() if element not in stamps}
    meanings = classify_all(unnamed, fields, choice, matches, _has_goal(stamps, source))
    for element, meaning in meanings.items():
        stamps[element] = _from_meaning(element, layer_of[element], meaning, fields[element], editor)
    for layer in layers:
        if layer.tiles:
            tiles = [Stamp(), *(stamps[tile] for tile in layer.tiles)]
            level.grids.append(TileGrid(layer.origin, layer.size, layer.chunks, tiles))
        level.shapes += [shape for element in layer.objects for shape in stamps[element].shapes]
        level.spawns += [spawn for element in layer.objects for spawn in stamps[element].spawns]
    level.cell = next((layer.size for layer in (*choice.layers, *layers)), None)
    _explain_solids(layers, choice, matches, stamps, level)
    has_player = bool(players or source.player.get("position")) or any(
        takes_inputs(body.controller) for body in source.bodies
    )
    lacking = [kind for kind, has in ((PLAYER, has_player), ("goal", _has_goal(stamps, source))) if not has]
    LayerReview(layer_of, meanings, stamps, matches, source, editor, lacking).report(layers, choice.explicit)


def _has_goal(stamps: Mapping[LayerElement, Stamp], source: LevelSource) -> bool:
    """Returns whether a body of these stamps or of the options is a goal."""
    layers = [spawn.fields.get("layer") for stamp in stamps.values() for spawn in stamp.spawns]
    layers += [body.layer for body in source.bodies]
    return any("goal" in (layer if isinstance(layer, list | tuple) else [layer]) for layer in layers)


def _explain_solids(
    layers: Sequence[Layer],
    choice: SolidChoice,
    matches: LegendMatches,
    stamps: Mapping[LayerElement, Stamp],
    level: LevelDescription,
) -> None:
    """Writes the level's `solid_from`, and warns of solids outside the chosen layers and of unused legend keys."""
    chosen = set(choice.layers)
    others = []
    for layer in (layer for layer in layers if layer not in chosen):
        solids = [element for element in layer.elements if stamps[element].shapes]
        if not solids:
            others.append(layer)
        if any(element not in matches.elements for element in solids):
            level.warn("Properties or names made some solids in other layers too: {}.", layer.label)
    keys = dict.fromkeys(entry.key for entry in matches.elements.values() if has_solids(entry.tile))
    level.guessed = not choice.explicit
    level.advice = "name the layers that hold them in solid_layers"
    level.solid_from = f"{choice.reason}: {layer_labels(choice.layers)}."
    if keys:
        level.solid_from += f" Solid by the legend: {join_names(map(quote, keys))}."
    if others:
        level.solid_from += f" Left out of the solids: {layer_labels(others)}."
    level.warn_of_unused_keys(matches.unused)


def _from_meaning(
    element: LayerElement, layer: Layer, meaning: Meaning, fields: dict[str, Any], editor: EditorFields
) -> Stamp:
    """Returns the stamp of an element that the legend does not name."""
    level = editor.level
    if meaning.trigger:
        fields = TRIGGERS.get(meaning.trigger, {}) | fields
        return Stamp(spawns=(_with_data(_spawn_body(element, layer, meaning.trigger, fields, level), element, editor),))
    if "movability" in fields or ((meaning.solid or element.is_object) and fields.keys() & {"layer", "mask"}):
        level.warn("Their properties made these into bodies rather than part of the level: {}.", element.label)
        fields = {"movability": "immovable"} | ({"one_way": True} if meaning.one_way else {}) | fields
        return Stamp(spawns=(_with_data(_spawn_body(element, layer, "body", fields, level), element, editor),))
    if not meaning.solid:
        return Stamp()
    return Stamp(
        _place_shapes(
            element, [shape._replace(one_way=shape.one_way or meaning.one_way) for shape in element.shapes], level
        )
    )


def _from_legend(
    element: LayerElement,
    layer: Layer,
    entry: LegendEntry,
    parts: LegendParts,
    fields: dict[str, Any],
    editor: EditorFields,
) -> Stamp:
    """Returns the stamp of an element that the legend names."""
    level = editor.level
    kind = entry.tile.kind
    left, top, width, height = _with_size(element.frame, layer)
    shapes = [*parts.shapes]
    spawns = []
    if kind in ("slope_up", "slope_down"):
        shapes += stamp_for_kind(kind, (width, height)).shapes
    shapes = [shape.moved(left, top) for shape in shapes]
    if kind in ("solid", "one_way"):
        # An entry for a whole layer leaves what is one-way in it so.
        kept = not entry.own and fields.get("one_way", says_one_way(element.names))
        one_way = kind == "one_way" or kept
        shapes += [part._replace(one_way=one_way or (part.one_way and not entry.own)) for part in element.shapes]
    if kind and (defaults := kind_fields(kind, layer.size)):
        tuned = {name: value for name, value in fields.items() if name not in DECIDED_BY_KIND}
        spawns.append(_with_data(_spawn_body(element, layer, kind, defaults | tuned, level), element, editor))
    if entry.tile.body is not None:
        spawns.append(_spawn_legend_body(element, layer, entry, parts, fields, editor))
    return Stamp(_place_shapes(element, shapes, level) if has_solids(entry.tile) else (), tuple(spawns))


def _spawn_legend_body(
    element: LayerElement,
    layer: Layer,
    entry: LegendEntry,
    parts: LegendParts,
    fields: dict[str, Any],
    editor: EditorFields,
) -> Spawn:
    """Returns the `body` of an entry of the legend for an element. Its position and path are from the top left."""
    body = entry.tile.body or {}
    filler = BodyFiller(element, layer, editor, entry.key)
    naming = filler.fill({name: body[name] for name in ("id", "layer") if name in body})
    spawn = _spawn_body(element, layer, body_stem(naming), fields | naming, editor.level)
    left, top, _, _ = _with_size(element.frame, layer)

    def to_world(point: Sequence[float]) -> Point:
        return element.in_level((left + point[0], top + point[1]))

    def late_fields() -> dict[str, Any]:
        filled = merge_fields(spawn.fields, filler.fill(body) if parts.fields_used else body)
        if element.fields and "data" not in filled:
            filled["data"] = editor.data(element)
        position = place_point(filled.get("position"), to_world, spawn.at)
        if position is not None:
            filled["position"] = position
        editor.level.count_path_points(len(path_points(filled)))
        return place_path(filled, to_world, position if isinstance(position, tuple) else spawn.at)

    label = f"legend[{quote(entry.key)}].body for {element.located}"
    if parts.fields_used:
        label += f", which takes {join_names(map(quote, parts.fields_used))} from it"
    early_fields = spawn.fields | ({"path": body["path"]} if "path" in body else {})
    return spawn._replace(fields=early_fields, label=label, late_fields=late_fields)


def _with_data(spawn: Spawn, element: LayerElement, editor: EditorFields) -> Spawn:
    """Returns a spawn whose body will have an element's fields as its data."""
    if not element.fields:
        return spawn
    return spawn._replace(late_fields=lambda: spawn.fields | {"data": editor.data(element)})


def _place_shapes(element: LayerElement, shapes: Sequence[Shape], level: LevelDescription) -> tuple[Shape, ...]:
    """Returns shapes moved to where an element is, and gives the warnings that hold since it is solid."""
    for warning in element.warnings:
        level.warn(warning, element.label)
    return tuple(shape.moved(*element.at, element.degrees)._replace(label=element.label) for shape in shapes)


def _with_size(rect: Rect, layer: Layer) -> Rect:
    """Returns a rect that has some size. A point gets that of a tile."""
    left, top, width, height = rect
    across, down = (max(width, MIN_SIZE), max(height, MIN_SIZE)) if width or height else layer.size
    return left + (width - across) / 2, top + (height - down) / 2, across, down


def _spawn_body(
    element: LayerElement, layer: Layer, stem: str, fields: Mapping[str, Any], level: LevelDescription
) -> Spawn:
    """Returns a body for an element. A body is a box or a circle, so it takes the box around the element's shapes."""
    points = [point for shape in element.shapes for point in shape.points]
    rect = bounding_rect(points) if points else element.frame
    left, top, width, height = rect
    centre = element.in_level((left + width / 2, top + height / 2))
    size = _with_size(rect, layer)[2:]
    shape: dict[str, Any] = {"radius": size[0] / 2} if element.round else {"size": size}
    is_box = len({x for x, _ in points}) + len({y for _, y in points}) <= min(len(set(points)), 4)
    if not element.round and not is_box:
        level.warn("A body is a box or a circle, so these became the box around their shape: {}.", element.label)
    if element.degrees and not element.round:
        shape["rotation"] = element.degrees
    name = "" if element.name.lower() == stem else element.name
    standing = stem == ENEMY and not (width or height)
    return Spawn(
        stem,
        merge_fields(shape, fields),
        centre,
        standing,
        name,
        element.label,
        origin=element if element.is_object else None,
    )


def _spawn_player(element: LayerElement, editor: EditorFields) -> Spawn:
    """Returns a player that stands on the bottom of a marker, whose size it notes in the level."""
    level = editor.level
    left, top, width, height = element.rect
    level.marker = (width, height) if width and height else level.marker
    fields = body_fields(element.properties, level)
    spawn = Spawn(PLAYER, fields, (left + width / 2, top + height), standing=True, label=element.label, origin=element)
    return _with_data(spawn, element, editor)
