"""Finds the objects of a Tiled or LDtk level that place the player."""

import re
from collections.abc import Sequence

from sweptbox.levels.actors import PLAYER, TRIGGERS
from sweptbox.levels.description import Description
from sweptbox.levels.readers.layers import Choice, Layer, Piece
from sweptbox.levels.readers.meanings import Glossary, called
from sweptbox.levels.readers.names import hint, not_solid, plain
from sweptbox.levels.readers.properties import says_solid

MARKERS = ("player", "spawn", "start")
PLAIN_MARKER = re.compile(r"(?:player|spawn|start|point|position|location|\d)*+s?")

Rank = tuple[bool, int, bool, int]  # the lowest is the best


def find_players(layers: Sequence[Layer], choice: Choice, glossary: Glossary, level: Description) -> set[Piece]:
    """What the legend calls player. Or else the best marker, or all that are simply called player."""
    if named := {piece for piece, entry in glossary.pieces.items() if entry.tile.kind == PLAYER}:
        return named
    told = set(choice.layers) if choice.told else set()
    ranks = {
        piece: rank
        for layer in layers
        for piece in layer.pieces
        if (rank := _rank(piece, layer))
        and not (piece.shapes and (layer in told or says_solid(piece.properties)))
        # Only its own entry, and not its layer's, makes something else of an object that is simply called player.
        and not ((entry := glossary.pieces.get(piece)) and (entry.own or any(rank[:3])))
        and (piece.is_object or (not rank[2] and layer.count(piece) == 1))
    }
    if not ranks:
        return set()
    best = min(ranks, key=ranks.__getitem__)
    players = [piece for piece, rank in ranks.items() if not any(rank[:3])] or [best]
    if ranks[best][2] or len(players) < sum(rank[0] == ranks[best][0] for rank in ranks.values()):
        level.warn("The player's place is a guess: it stands at {}.", *(piece.label for piece in players))
    return set(players)


def _rank(piece: Piece, layer: Layer) -> Rank | None:
    """Whether only its layer names it, the marker's word, whether anything says more than that, and its length."""
    by_layer = piece.is_object and not piece.names
    names = [plain(name) for name in (layer.names[0] if by_layer else piece.names)]
    ranks = [
        (index, not PLAIN_MARKER.fullmatch(name), len(name.rstrip("0123456789")))
        for name in names
        for index, word in enumerate(MARKERS)
        if word in name
    ]
    if not ranks:
        return None
    word, unusual, length = min(ranks)
    if word:  # anything may spawn or start, so its other names and its layer's have a say
        others = [name for name in names if not PLAIN_MARKER.fullmatch(name)]
        others += [name for names in layer.names for name in names if hint(name) not in (None, PLAYER, "solid")]
        unusual = unusual or bool(others)
    if unusual and (by_layer or called(piece, layer) in TRIGGERS):
        return None
    return None if by_layer and not_solid(layer.role) else (by_layer, word, unusual, length)
