"""Which layers and tiles of a Tiled map are solid."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.levels.description import Description
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.layers import Choice, Layer, Piece, named_layers, no_choice
from sweptbox.levels.readers.meanings import Glossary, by_themselves
from sweptbox.levels.readers.names import SOLID, USUAL_SOLID, not_solid, plain, role, says_one_way
from sweptbox.levels.readers.properties import says_solid

NEARLY_FULL = 0.8
GUESS = "The map does not mark its solids, so they were guessed: see solid_from, and set solid_layers if it is wrong."


def choose(
    layers: Sequence[Layer], glossary: Glossary, source: LevelSource, document: Document, level: Description
) -> Choice:
    """Returns the layers that the options name as solid, or else those of the first rule that finds any."""
    if source.solid_layers is not None:
        return Choice("Named in solid_layers", named_layers(layers, source.solid_layers, document), told=True)
    stated = {layer: says_solid(layer.properties) for layer in glossary.open_layers(layers)}
    eligible = [layer for layer, said in stated.items() if said or (said is None and not not_solid(layer.role))]
    for choice in _marked(eligible):
        if choice.layers:
            return choice
    for choice in _guessed(eligible):
        if choice.layers:
            if doubtful := [layer for layer in choice.layers if layer not in glossary.layers]:
                level.warn(GUESS)
                _doubt_ground(doubtful, level)
            return choice
    if glossary.suffices(layers):
        return Choice("Layers that are solid beside the legend", [])
    choice = by_themselves(layers)
    if choice.layers:
        level.warn(GUESS)
        return choice
    raise no_choice(layers, document)


def _marked(layers: Sequence[Layer]) -> Iterator[Choice]:
    """Yields the choice of each rule by which a map marks its solids."""
    whole = {piece for layer in layers if says_solid(layer.properties) for piece in layer.pieces}
    tiles = {piece for layer in layers for piece in layer.pieces if piece.is_tile and says_solid(piece.properties)}
    found = [layer for layer in layers if says_solid(layer.properties) or tiles.intersection(layer.pieces)]
    reason = "The layers or tiles with a true solid, collides, collidable or collision property"
    yield Choice(reason, found, (whole | tiles).__contains__)
    yield Choice("The layers named like collision or solid", [layer for layer in layers if layer.role == SOLID])


def _guessed(layers: Sequence[Layer]) -> Iterator[Choice]:
    """Yields the choice of each rule that is only a guess, the best first."""
    for fits in USUAL_SOLID.fullmatch, "ground".__eq__:
        named = [layer for layer in layers if any(fits(plain(name)) for names in layer.names for name in names)]
        yield Choice("The layers with a name that solids often have", named)
    yield _holding("The tiles that have collision shapes, in", layers, lambda piece: piece.own_shapes)
    yield _holding(
        "The tiles of a class like solid, in", layers, lambda piece: piece.is_tile and role(*piece.names) == SOLID
    )
    tiled = [layer for layer in layers if layer.tiles and not says_one_way(layer.names[0])]
    yield Choice("The only tile layer that could be solid", tiled if len(tiled) == 1 else [])


def _holding(reason: str, layers: Sequence[Layer], admits: Callable[[Piece], bool]) -> Choice:
    """Returns the choice of the pieces that pass a test, in whichever layers have any."""
    return Choice(reason, [layer for layer in layers if any(map(admits, layer.pieces))], admits)


def _doubt_ground(layers: Sequence[Layer], level: Description) -> None:
    """Warns of a layer called ground that is nearly full."""
    for layer in layers:
        filled = sum(np.count_nonzero(chunk.cells) for chunk in layer.chunks)
        if plain(layer.name) == "ground" and filled > NEARLY_FULL * sum(chunk.cells.size for chunk in layer.chunks):
            level.warn("The layer {} is nearly full, so it may be a floor seen from above, not a solid.", layer.label)
