"""Reads an LDtk project or level."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.levels.description import Chunk, Integers, LevelDescription, Point, Shape, join_names, quote
from sweptbox.levels.readers.documents import Document, whole_numbers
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
from sweptbox.levels.readers.ldtk import schema
from sweptbox.levels.readers.meanings import LegendMatches, choose_by_elements
from sweptbox.levels.readers.vocabulary import SOLID, Names, role_of, rules_out_solid

SOLID_NAME = re.compile("colli|wall|solid", re.IGNORECASE)
GUESS = "No layer is named as solid, so one was guessed: see solid_from, and set solid_layers if it is wrong."
MAX_VALUES = 10_000  # far more than anyone defines in the editor

Values = dict[int, Names]  # for each of an IntGrid's values, its name and its group's
Tags = dict[int | None, Names]  # for each tile of a tileset


def read(document: Document, source: LevelSource, limits: Limits) -> LevelDescription:
    """Reads the level that the option `level` chooses."""
    level = LevelDescription("ldtk")
    project = document.check(schema.Project, document.json)
    record, document = _find_level(project, source, document, level)
    entries = record.layers or ()
    cells = sum(entry.columns * entry.rows for entry in entries if entry.type != "Entities")
    limits.check("max_cells", cells, f"cells in all the layers of {document.name}")
    definitions = project.defs or schema.Definitions()
    names = {key: _value_names(layer) for layer in definitions.layers for key in (layer.uid, layer.identifier)}
    entities = {entity.uid: entity for entity in definitions.entities}
    tags = {tileset.uid: _tile_tags(tileset) for tileset in definitions.tilesets}
    layers = []
    grids = {}
    for entry in entries:
        values = names.get(entry.identifier if entry.definition is None else entry.definition, {})
        layers.append(_layer(entry, values, tags.get(entry.tileset, {}), entities, document))
        if entry.type == "IntGrid":
            grids[layers[-1]] = values
    matches = LegendMatches(source.legend, layers)
    choice = _choose_solid_layers(layers, grids, matches, source, document, level)
    add_layers(layers, _choose_solid_values(choice, grids, source, document), matches, source, limits, level)
    level.frame = (0, 0, record.width, record.height) if record.width and record.height else None
    return level


def _find_level(
    project: schema.Project, source: LevelSource, document: Document, level: LevelDescription
) -> tuple[schema.Level, Document]:
    """Returns the level that was asked for, and the file that holds it."""
    entries = [entry for world in (project, *(project.worlds or ())) for entry in world.levels]
    if "layerInstances" in document.json:
        entries = [document.json]
        level.warn("This is a level without its project, so its IntGrid values have no names: load the .ldtk file.")
    names = [str(entry.get("identifier", "")) for entry in entries]
    index = document.choose_level(names, source, level)
    record = document.check(schema.Level, entries[index])
    if record.layers is None and record.external:
        document = document.companion(record.external, source)
        record = document.check(schema.Level, document.json)
    if record.layers is None:
        raise document.error(f"the level {quote(names[index])} has no layerInstances; save it again from LDtk")
    return record, document


def _value_names(layer: schema.LayerDefinition) -> Values:
    """Returns the name of each value of an IntGrid, with that of its group."""
    groups = {group.uid: group.identifier for group in layer.groups}
    return {
        value.value or number: (value.identifier or "", groups.get(value.group) or "")
        for number, value in enumerate(layer.values, 1)
    }


def _tile_tags(tileset: schema.TilesetDefinition) -> Tags:
    """Returns the enum tags of each tile of a tileset."""
    tags: Tags = {}
    for tag in tileset.tags:
        for tile in tag.tiles:
            tags[tile] = (*tags.get(tile, ()), tag.name)
    return tags


def _layer(
    entry: schema.Layer,
    names: Values,
    tags: Tags,
    entities: dict[int | None, schema.EntityDefinition],
    document: Document,
) -> Layer:
    """Converts a layer of LDtk's to the form that is shared with Tiled."""
    size = (entry.size, entry.size)
    origin = (
        entry.own_x if entry.total_x is None else entry.total_x,
        entry.own_y if entry.total_y is None else entry.total_y,
    )
    if entry.type == "Entities":
        objects = [_entity(entity, entities.get(entity.definition), origin) for entity in entry.entities]
        return Layer(entry.identifier, size, origin, objects=objects)
    is_grid = entry.type == "IntGrid"
    try:
        cells, names = (_int_grid_cells(entry), names) if is_grid else _tile_cells(entry, tags, document)
        chunks = [Chunk(0, 0, cells.reshape(entry.rows, entry.columns))]
        values = distinct_values(chunks)
        if len(values) > MAX_VALUES:
            raise ValueError(f"it has over {MAX_VALUES:,} different values")
    except ValueError as error:
        raise document.error(f"layer {quote(entry.identifier)}: {error}; save it again from LDtk") from None
    cell = (Shape.box(0, 0, *size),)
    label = quote(entry.identifier)
    tiles = []
    for value in values.tolist():
        name, *others = names.get(value) or ("",)
        tile_label = f"value {value} of {label}" if is_grid else f"tiles of {label}"
        number = value if is_grid else 0
        tiles.append(
            LayerElement(tile_label, (0, 0, *size), cell, kind=name, tags=tuple(others), number=number, shared=True)
        )
    return Layer(entry.identifier, size, origin, renumber(chunks, values, np.arange(len(values)) + 1), tiles)


def _int_grid_cells(entry: schema.Layer) -> Integers:
    """Returns an IntGrid's cells, row after row."""
    count = entry.columns * entry.rows
    size = f"its size of {entry.columns} by {entry.rows}"
    if entry.dense or entry.sparse is None:
        cells = whole_numbers(entry.dense or [])
        if len(cells) != count:
            raise ValueError(f"it has {'more' if len(cells) > count else 'fewer'} cells than {size}")
        return cells
    cells = np.zeros(count, np.uint32)
    for cell in entry.sparse or ():
        if cell.place >= count:
            raise ValueError(f"cell {cell.place} is outside {size}")
        cells[cell.place] = cell.v + 1  # the old, sparse form counts from 0
    return cells


def _tile_cells(entry: schema.Layer, tags: Tags, document: Document) -> tuple[Integers, Values]:
    """Returns the cells of a layer of tiles, numbered by the tags of all that are stacked in each, and those tags."""
    found: dict[int, Names] = {}
    for tile in document.check(schema.Tiles, {"tiles": entry.tiles + entry.auto_tiles}).tiles:
        column, row = (int(place // entry.size) for place in tile.px)
        if 0 <= column < entry.columns and 0 <= row < entry.rows:
            place = row * entry.columns + column
            found[place] = tuple(dict.fromkeys(found.get(place, ()) + tags.get(tile.id, ())))
    numbers = {names: number for number, names in enumerate(dict.fromkeys(found.values()), 1)}
    cells = np.zeros(entry.columns * entry.rows, np.uint32)
    cells[list(found)] = [numbers[names] for names in found.values()]
    return cells, {number: names for names, number in numbers.items()}


def _entity(entity: schema.Entity, definition: schema.EntityDefinition | None, origin: Point) -> LayerElement:
    """Returns the element of an entity, whose `px` is where its pivot is."""
    definition = definition or schema.EntityDefinition.model_validate({})
    width = entity.width or definition.width
    height = entity.height or definition.height
    across, down = entity.pivot or (definition.pivot_x, definition.pivot_y)
    frame = (-across * width, -down * height, width, height)
    properties: dict[str, Any] = {field.identifier: field.value for field in entity.fields}
    name = next((value for key, value in properties.items() if key.lower() == "name" and isinstance(value, str)), "")
    return LayerElement(
        f"the entity {quote(entity.identifier)}",
        frame,
        (Shape.box(*frame),),
        name,
        entity.identifier,
        properties,
        (entity.px[0] + origin[0], entity.px[1] + origin[1]),
        tags=definition.tags if entity.tags is None else entity.tags,
        is_object=True,
    )


def _choose_solid_layers(
    layers: Sequence[Layer],
    grids: dict[Layer, Values],
    matches: LegendMatches,
    source: LevelSource,
    document: Document,
    level: LevelDescription,
) -> SolidChoice:
    """Returns the layers that the options name as solid, or else those of the first rule that finds any."""
    if source.solid_layers is not None:
        return SolidChoice("Named in solid_layers", named_layers(layers, source.solid_layers, document), explicit=True)
    open_layers = matches.open_layers(layers)
    eligible = [layer for layer in open_layers if layer in grids and not rules_out_solid(layer.role)]
    eligible = eligible or (list(grids) if source.solid_values else [])
    others = [layer for layer in open_layers if layer not in grids and layer.role == SOLID]
    named = [layer for layer in eligible if SOLID_NAME.search(layer.name)]
    if named:
        choice = SolidChoice("The IntGrid named like collisions, walls or solid", named)
    elif valued := [layer for layer in eligible if any(map(_named_solid, grids[layer].values()))]:
        choice = SolidChoice("The IntGrid with a value named like collisions, walls or solid", valued)
    elif len(eligible) == 1:
        choice = SolidChoice("The only IntGrid", eligible)
    elif others:
        return SolidChoice("The layers named like collision or solid", others)
    elif matches.suffices(layers):
        return SolidChoice("Layers that are solid beside the legend", [])
    else:
        choice = choose_by_elements(layers)
        if not choice.layers:
            raise no_solids_error(layers, document)
    if not named and any(layer not in matches.layers for layer in choice.layers):
        level.warn(GUESS)
    # Beside an IntGrid, a layer of tiles that is called so is only its picture.
    if entities := [layer for layer in others if layer.objects]:
        return SolidChoice(f"{choice.reason}, and the entity layers named like solid", [*choice.layers, *entities])
    return choice


def _named_solid(names: Names) -> bool:
    return any(map(SOLID_NAME.search, names)) and not rules_out_solid(role_of(*names))


def _choose_solid_values(
    choice: SolidChoice, grids: dict[Layer, Values], source: LevelSource, document: Document
) -> SolidChoice:
    """Returns a choice with only the values that are solid within its IntGrids."""
    names = {element: element.kind for layer in choice.layers if layer in grids for element in layer.tiles}
    if source.solid_values is None:
        spared = {element for element in names if rules_out_solid(role_of(*element.names))}
        but = (
            f" (every value but {join_names(sorted({quote(element.names[0]) for element in spared}))})"
            if spared
            else ""
        )
        return choice._replace(
            reason=choice.reason + but, includes=lambda element: choice.includes(element) and element not in spared
        )
    known = {(number, name) for layer in choice.layers for number, (name, _) in grids.get(layer, {}).items()}
    known |= {(element.number, name) for element, name in names.items()}
    spellings = {spelling for number, name in known for spelling in (str(number), name.casefold()) if spelling}
    wanted = {str(value).casefold(): value for value in source.solid_values}
    unknown = [quote(value) for key, value in wanted.items() if key not in spellings]
    if names and unknown:
        values = join_names(f"{number} {quote(name) if name else ''}".strip() for number, name in sorted(known))
        raise document.error(
            f"solid_values names {join_names(unknown)}, but the values of the solid layers are {values}"
        )
    spared = {element for element, name in names.items() if not wanted.keys() & {str(element.number), name.casefold()}}
    reason = f"{choice.reason} (the values {join_names(map(quote, wanted.values())) or 'none'})"
    return SolidChoice(reason, choice.layers, lambda element: element not in spared, explicit=True)
