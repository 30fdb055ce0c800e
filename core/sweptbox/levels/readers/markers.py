"""Finds the objects of a Tiled or LDtk level that place the player."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sweptbox.levels.actors import PLAYER, TRIGGERS
from sweptbox.levels.description import Description
from sweptbox.levels.readers.layers import Choice, Layer, Piece
from sweptbox.levels.readers.meanings import Glossary, called
from sweptbox.levels.readers.names import hint, not_solid, plain
from sweptbox.levels.readers.properties import says_solid

MARKERS = ("player", "spawn", "start")
PLAIN_MARKER = re.compile(r"(?:player|spawn|start|point|position|location|\d)*+s?")


class Rank(NamedTuple):
    """How surely a piece is the player's marker. The lowest is the best."""

    by_layer: bool  # whether only its layer's name says so
    word: int  # the index in `MARKERS` of the word that names it
    unusual: bool  # whether its names say more than that word
    length: int  # of the name

    @property
    def is_certain(self) -> bool:
        """Whether the piece itself is simply called player."""
        return not (self.by_layer or self.word or self.unusual)


def find_players(layers: Sequence[Layer], choice: Choice, glossary: Glossary, level: Description) -> set[Piece]:
    """Returns what the legend calls player, or else all that are simply called so, or else the likeliest marker."""
    if named := {piece for piece, entry in glossary.pieces.items() if entry.tile.kind == PLAYER}:
        return named
    told = set(choice.layers) if choice.told else set()
    ranks = {}
    for layer in layers:
        for piece in layer.pieces:
            rank = _rank(piece, layer)
            if not rank:
                continue
            is_solid = piece.shapes and (layer in told or says_solid(piece.properties))
            entry = glossary.pieces.get(piece)
            # Only its own entry, and not its layer's, makes something else of an object that is simply called player.
            is_something_else = entry and (entry.own or not rank.is_certain)
            if is_solid or is_something_else:
                continue
            if piece.is_object or (not rank.unusual and layer.count(piece) == 1):
                ranks[piece] = rank
    if not ranks:
        return set()
    best = min(ranks, key=ranks.__getitem__)
    players = [piece for piece, rank in ranks.items() if rank.is_certain] or [best]
    rivals = [rank for rank in ranks.values() if rank.by_layer == ranks[best].by_layer]
    if ranks[best].unusual or len(players) < len(rivals):
        level.warn("The player's place is a guess: it stands at {}.", *(piece.label for piece in players))
    return set(players)


def _rank(piece: Piece, layer: Layer) -> Rank | None:
    """Returns how surely a piece is the player's marker, or None if it is not one."""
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
    return None if by_layer and not_solid(layer.role) else Rank(by_layer, word, unusual, length)
