"""Which layers and tiles of a Tiled map are solid."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sweptbox.definitions.levels import LevelSource
from sweptbox.levels.description import Description
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.layers import Choice, Layer, Piece, named_layers, no_choice, plain, role, says_solid

SOLID_NAME = re.compile("colli|solid", re.IGNORECASE)
USUAL_NAMES = ("platforms", "walls", "terrain", "main", "blocks")
NEARLY_FULL = 0.8
GUESS = "The map does not mark its solids, so they were guessed: see solid_from, and set solid_layers if it is wrong."


def choose(layers: Sequence[Layer], source: LevelSource, document: Document, level: Description) -> Choice:
    """What the options say, or else the first rule that finds a layer."""
    if source.solid_layers is not None:
        return Choice("Named in solid_layers", named_layers(layers, source.solid_layers, document), told=True)
    eligible = [layer for layer in layers if not role(layer.name)]
    for choice in _marked(eligible):
        if choice.layers:
            return choice
    for choice in _guessed(eligible):
        if choice.layers:
            level.warn(GUESS)
            _doubt_ground(choice.layers, level)
            return choice
    raise no_choice(layers, document)


def _marked(layers: Sequence[Layer]) -> Iterator[Choice]:
    whole = {piece for layer in layers if says_solid(layer.properties) for piece in layer.pieces}
    tiles = {piece for layer in layers for piece in layer.pieces if piece.is_tile and says_solid(piece.properties)}
    found = [layer for layer in layers if says_solid(layer.properties) or tiles.intersection(layer.pieces)]
    reason = "The layers or tiles with a true solid, collides, collidable or collision property"
    yield Choice(reason, found, (whole | tiles).__contains__)
    named = (
        layer for layer in layers if any(SOLID_NAME.search(n) and not role(n) for n in (layer.name, *layer.groups))
    )
    yield Choice("The layers named like collision or solid", _not_denied(list(named)))


def _guessed(layers: Sequence[Layer]) -> Iterator[Choice]:
    layers = _not_denied(layers)
    for names in USUAL_NAMES, ("ground",):
        yield Choice("The layers with a name that solids often have", [la for la in layers if plain(la.name) in names])
    layers = [layer for layer in layers if not role(*layer.groups)]
    yield _holding("The tiles that have collision shapes, in", layers, lambda piece: piece.own_shapes)
    tiled = [layer for layer in layers if layer.tiles]
    yield Choice("The only tile layer that could be solid", tiled if len(tiled) == 1 else [])
    yield _holding(
        "The objects with a true solid property, in", layers, lambda piece: bool(says_solid(piece.properties))
    )


def _not_denied(layers: Sequence[Layer]) -> list[Layer]:
    return [layer for layer in layers if says_solid(layer.properties) is not False]


def _holding(reason: str, layers: Sequence[Layer], admits: Callable[[Piece], bool]) -> Choice:
    return Choice(reason, [layer for layer in layers if any(map(admits, layer.pieces))], admits)


def _doubt_ground(layers: Sequence[Layer], level: Description) -> None:
    for layer in layers:
        filled = sum(np.count_nonzero(chunk.cells) for chunk in layer.chunks)
        if plain(layer.name) == "ground" and filled > NEARLY_FULL * sum(chunk.cells.size for chunk in layer.chunks):
            level.warn("The layer {} is nearly full, so it may be a floor seen from above, not a solid.", layer.label)
