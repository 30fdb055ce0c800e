"""Reads an LDtk project or level, and chooses which of its layers and values are solid."""

import re
from collections.abc import Sequence

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.levels.description import LevelDescription, join_names, quote
from sweptbox.levels.readers.closeness import nearest
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.layer_stamps import add_layers
from sweptbox.levels.readers.layers import (
    Layer,
    SolidChoice,
    named_layers,
    no_solids_error,
)
from sweptbox.levels.readers.ldtk import schema
from sweptbox.levels.readers.ldtk.elements import LayerFactory, Values
from sweptbox.levels.readers.legend_keys import LegendMatches
from sweptbox.levels.readers.meanings import choose_by_elements
from sweptbox.levels.readers.vocabulary import SOLID, Names, role_of, rules_out_solid

SOLID_NAME = re.compile("colli|wall|solid", re.IGNORECASE)
GUESS = "No layer is named as solid, so one was guessed: see solid_from, and set solid_layers if it is wrong."


def read(document: Document, source: LevelSource, limits: Limits) -> LevelDescription:
    """Reads the level that the option `level` chooses."""
    level = LevelDescription("ldtk")
    project = document.check(schema.Project, document.json)
    record, document = _find_level(project, source, document, level)
    entries = record.layers or ()
    cells = sum(entry.columns * entry.rows for entry in entries if entry.type != "Entities")
    limits.check("max_cells", cells, f"cells in all the layers of {document.name}")
    definitions = project.defs or schema.Definitions()
    factory = LayerFactory(definitions, source, document)
    layers = [factory.layer(entry) for entry in entries]
    grids = {
        layer: factory.value_names(entry)
        for layer, entry in zip(layers, entries, strict=True)
        if entry.type == "IntGrid"
    }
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
    if not eligible and not others:
        eligible = [layer for layer in open_layers if layer in grids and layer.is_foreground]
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
        said = {element: nearest([element.namings], in_solid=True) for element in names}
        spared = {element for element, naming in said.items() if naming and rules_out_solid(naming.role)}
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
