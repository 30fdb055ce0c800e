"""Reads a map from Tiled, as TMX, JSON or Lua, and chooses which of its layers and tiles are solid."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import TooLarge
from sweptbox.levels.description import Chunk, LevelDescription, Point, bounding_rect, quote
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.layer_stamps import add_layers
from sweptbox.levels.readers.layers import (
    Layer,
    LayerElement,
    SolidChoice,
    distinct_values,
    named_layers,
    no_solids_error,
    renumber,
)
from sweptbox.levels.readers.legend_keys import LegendMatches
from sweptbox.levels.readers.meanings import choose_by_elements
from sweptbox.levels.readers.tiled import schema
from sweptbox.levels.readers.tiled.elements import ID_BITS, ElementFactory, Palette, class_defaults
from sweptbox.levels.readers.tiled.parsing import decode_chunk, parse
from sweptbox.levels.readers.tiled.properties import Classes, with_defaults
from sweptbox.levels.readers.vocabulary import (
    SOLID,
    USUAL_SOLID,
    normalise,
    role_of,
    rules_out_solid,
    says_one_way,
    says_solid,
    with_members,
)


def read(document: Document, source: LevelSource, limits: Limits) -> LevelDescription:
    """Reads an orthogonal map."""
    record = parse(document, schema.Map)
    if record.orientation.lower() != "orthogonal":
        raise document.error(f"its orientation is {quote(record.orientation)}; only orthogonal maps are supported")
    cell = (record.tilewidth, record.tileheight)
    level = LevelDescription("tiled")
    classes = class_defaults(document, source, level)
    flat = list(_flatten(record.layers, Layer("", cell), classes))
    _check_size([chunk for _, entry in flat for chunk in _chunks(entry, record)], document, limits)
    factory = ElementFactory(cell, source, classes)
    palette = factory.palette(record.tilesets, document)
    layers = []
    for layer, entry in flat:
        chunks, tiles = _tiles(
            [decode_chunk(chunk, entry, document) for chunk in _chunks(entry, record)], factory, palette
        )
        objects = [factory.placed(part, palette, layer.origin) for part in entry.objects]
        layers.append(replace(layer, chunks=chunks, tiles=tiles, objects=objects))
    matches = LegendMatches(source.legend, layers)
    add_layers(layers, choose_solid_layers(layers, matches, source, document, level), matches, source, limits, level)
    if record.infinite:
        corners = [corner for layer in layers for corner in _corners(layer)]
        corners += [point for shape in level.shapes for point in shape.points]
        level.frame = bounding_rect(corners) if corners else None
    elif record.width and record.height:
        level.frame = (0, 0, record.width * cell[0], record.height * cell[1])
    return level


def _flatten(entries: Sequence[schema.Layer], group: Layer, classes: Classes) -> Iterator[tuple[Layer, schema.Layer]]:
    """Yields each tile or object layer, with the offsets, names and properties of the groups around it."""
    for entry in entries:
        origin = (group.origin[0] + entry.offsetx, group.origin[1] + entry.offsety)
        properties = {**group.properties, **with_members(with_defaults(entry.properties, entry.kind, classes))}
        layer = replace(group, name=entry.name, kind=entry.kind, origin=origin, properties=properties)
        if entry.type == "group":
            inner = replace(layer, groups=(*group.groups, entry.name), group_kinds=(*group.group_kinds, entry.kind))
            yield from _flatten(entry.layers, inner, classes)
        elif entry.type != "imagelayer":
            yield layer, entry


def _chunks(entry: schema.Layer, record: schema.Map) -> Sequence[schema.Chunk]:
    """Returns the chunks of a layer's tile data. An empty layer of an infinite map has a size but no data."""
    if entry.type != "tilelayer" or entry.chunks is not None:
        return entry.chunks or []
    if not entry.model_fields_set & {"width", "height"}:
        entry.width = record.width
        entry.height = record.height
    empty = not (entry.data.strip() if isinstance(entry.data, str) else entry.data)
    return [] if record.infinite and empty else [entry]


def _check_size(chunks: Sequence[schema.Chunk], document: Document, limits: Limits) -> None:
    cells = sum(chunk.width * chunk.height for chunk in chunks)
    limits.check("max_cells", cells, f"cells in all the layers of {document.name}")
    limits.check("max_inflated_bytes", 4 * cells, f"bytes of tile data in {document.name}", TooLarge)


def _tiles(
    chunks: Sequence[Chunk], factory: ElementFactory, palette: Palette
) -> tuple[list[Chunk], list[LayerElement]]:
    """Numbers a layer's kinds of tile, and returns its cells and those kinds.

    The tiles that their tileset says nothing about are all one kind.
    """
    if not chunks:
        return [], []
    gids = distinct_values(chunks)
    ids = gids & ID_BITS
    owners = np.searchsorted(palette.firsts, ids, side="right")
    kinds = np.where(ids == 0, 0, np.where(np.isin(ids, palette.described), gids, -1 - owners))
    _, examples, numbers = np.unique(kinds[kinds != 0], return_index=True, return_inverse=True)
    samples = gids[kinds != 0][examples]
    kinds[kinds != 0] = numbers + 1
    return renumber(chunks, gids, kinds), [factory.in_cell(gid, palette) for gid in samples.tolist()]


def _corners(layer: Layer) -> Iterator[Point]:
    """Yields two opposite corners of the filled part of each chunk."""
    for column, row, cells in layer.chunks:
        columns, rows = (np.flatnonzero(cells.any(axis=axis)).tolist() for axis in (0, 1))
        if not rows:
            continue
        for x, y in (columns[0], rows[0]), (columns[-1] + 1, rows[-1] + 1):
            yield layer.origin[0] + (column + x) * layer.size[0], layer.origin[1] + (row + y) * layer.size[1]


NEARLY_FULL = 0.8
GUESS = "The map does not mark its solids, so they were guessed: see solid_from, and set solid_layers if it is wrong."


def choose_solid_layers(
    layers: Sequence[Layer], matches: LegendMatches, source: LevelSource, document: Document, level: LevelDescription
) -> SolidChoice:
    """Returns the layers that the options name as solid, or else those of the first rule that finds any."""
    if source.solid_layers is not None:
        return SolidChoice("Named in solid_layers", named_layers(layers, source.solid_layers, document), explicit=True)
    stated = {layer: says_solid(layer.properties) for layer in matches.open_layers(layers)}
    eligible = [layer for layer, said in stated.items() if said or (said is None and not rules_out_solid(layer.role))]
    for choice in _marked_choices(eligible):
        if choice.layers:
            return choice
    for choice in _guessed_choices(eligible):
        if choice.layers:
            if doubtful := [layer for layer in choice.layers if layer not in matches.layers]:
                level.warn(GUESS)
                _warn_of_full_ground(doubtful, level)
            return choice
    choice = choose_by_elements(layers)
    foreground = [layer for layer, said in stated.items() if said is None and layer.tiles and layer.is_foreground]
    is_only_choice = len(foreground) == 1 and not any(layer.tiles for layer in eligible)
    if is_only_choice and not choice.layers and not matches.gives_solids:
        choice = SolidChoice("The only tile layer that could be solid", foreground)
    elif matches.suffices(layers):
        return SolidChoice("Layers that are solid beside the legend", [])
    if not choice.layers:
        raise no_solids_error(layers, document)
    level.warn(GUESS)
    return choice


def _marked_choices(layers: Sequence[Layer]) -> Iterator[SolidChoice]:
    """Yields the choice of each rule by which a map marks its solids."""
    whole = {element for layer in layers if says_solid(layer.properties) for element in layer.elements}
    tiles = {
        element for layer in layers for element in layer.elements if element.is_tile and says_solid(element.properties)
    }
    found = [layer for layer in layers if says_solid(layer.properties) or tiles.intersection(layer.elements)]
    reason = "The layers or tiles with a true solid, collides, collidable or collision property"
    yield SolidChoice(reason, found, (whole | tiles).__contains__)
    yield SolidChoice("The layers named like collision or solid", [layer for layer in layers if layer.role == SOLID])


def _guessed_choices(layers: Sequence[Layer]) -> Iterator[SolidChoice]:
    """Yields the choice of each rule that is only a guess, the best first."""
    for fits in USUAL_SOLID.fullmatch, "ground".__eq__:
        named = [layer for layer in layers if any(fits(normalise(name)) for names in layer.names for name in names)]
        yield SolidChoice("The layers with a name that solids often have", named)
    yield _choice_of("The tiles that have collision shapes, in", layers, lambda element: element.own_shapes)
    yield _choice_of(
        "The tiles of a class like solid, in",
        layers,
        lambda element: element.is_tile and role_of(*element.names) == SOLID,
    )
    tiled = [layer for layer in layers if layer.tiles and not says_one_way(layer.names[0])]
    yield SolidChoice("The only tile layer that could be solid", tiled if len(tiled) == 1 else [])


def _choice_of(reason: str, layers: Sequence[Layer], includes: Callable[[LayerElement], bool]) -> SolidChoice:
    """Returns the choice of the elements that pass a test, in whichever layers have any."""
    return SolidChoice(reason, [layer for layer in layers if any(map(includes, layer.elements))], includes)


def _warn_of_full_ground(layers: Sequence[Layer], level: LevelDescription) -> None:
    """Warns of a layer called ground that is nearly full."""
    for layer in layers:
        filled = sum(np.count_nonzero(chunk.cells) for chunk in layer.chunks)
        if normalise(layer.name) == "ground" and filled > NEARLY_FULL * sum(chunk.cells.size for chunk in layer.chunks):
            level.warn("The layer {} is nearly full, so it may be a floor seen from above, not a solid.", layer.label)
