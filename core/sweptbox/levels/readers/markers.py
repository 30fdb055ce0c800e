"""Finds the objects of a Tiled or LDtk level that place the player."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sweptbox.levels.actors import PLAYER, TRIGGERS
from sweptbox.levels.description import LevelDescription
from sweptbox.levels.readers.layers import Layer, LayerElement, SolidChoice
from sweptbox.levels.readers.meanings import LegendMatches, combined_role
from sweptbox.levels.readers.names import guess_kind, normalise, rules_out_solid
from sweptbox.levels.readers.properties import says_solid

MARKER_WORDS = ("player", "spawn", "start")
PLAIN_MARKER = re.compile(r"(?:player|spawn|start|point|position|location|\d)*+s?")


class MarkerRank(NamedTuple):
    """How surely an element is the player's marker. The lowest is the best."""

    by_layer: bool  # whether only its layer's name says so
    word: int  # the index in `MARKER_WORDS` of the word that names it
    unusual: bool  # whether its names say more than that word
    length: int  # of the name

    @property
    def is_certain(self) -> bool:
        """Whether the element itself is simply called player."""
        return not (self.by_layer or self.word or self.unusual)


def find_players(
    layers: Sequence[Layer], choice: SolidChoice, matches: LegendMatches, level: LevelDescription
) -> set[LayerElement]:
    """Returns what the legend calls player, or else all that are simply called so, or else the likeliest marker."""
    if named := {element for element, entry in matches.elements.items() if entry.tile.kind == PLAYER}:
        return named
    explicit = set(choice.layers) if choice.explicit else set()
    ranks = {}
    for layer in layers:
        for element in layer.elements:
            rank = _rank_marker(element, layer)
            if not rank:
                continue
            is_solid = element.shapes and (layer in explicit or says_solid(element.properties))
            entry = matches.elements.get(element)
            # Only its own entry, and not its layer's, makes something else of an object that is simply called player.
            is_something_else = entry and (entry.own or not rank.is_certain)
            if is_solid or is_something_else:
                continue
            if element.is_object or (not rank.unusual and layer.count(element) == 1):
                ranks[element] = rank
    if not ranks:
        return set()
    best = min(ranks, key=ranks.__getitem__)
    players = [element for element, rank in ranks.items() if rank.is_certain] or [best]
    rivals = [rank for rank in ranks.values() if rank.by_layer == ranks[best].by_layer]
    if ranks[best].unusual or len(players) < len(rivals):
        level.warn("The player's place is a guess: it stands at {}.", *(element.label for element in players))
    return set(players)


def _rank_marker(element: LayerElement, layer: Layer) -> MarkerRank | None:
    """Returns how surely an element is the player's marker, or None if it is not one."""
    by_layer = element.is_object and not element.names
    names = [normalise(name) for name in (layer.names[0] if by_layer else element.names)]
    ranks = [
        (index, not PLAIN_MARKER.fullmatch(name), len(name.rstrip("0123456789")))
        for name in names
        for index, word in enumerate(MARKER_WORDS)
        if word in name
    ]
    if not ranks:
        return None
    word, unusual, length = min(ranks)
    if word:  # anything may spawn or start, so its other names and its layer's have a say
        others = [name for name in names if not PLAIN_MARKER.fullmatch(name)]
        others += [name for names in layer.names for name in names if guess_kind(name) not in (None, PLAYER, "solid")]
        unusual = unusual or bool(others)
    if unusual and (by_layer or combined_role(element, layer) in TRIGGERS):
        return None
    return None if by_layer and rules_out_solid(layer.role) else MarkerRank(by_layer, word, unusual, length)
