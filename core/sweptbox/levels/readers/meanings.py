"""Decides what each tile or object of a Tiled or LDtk level is, and which of them place the player.

The legend decides first, then the options, then properties, and only then names.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sweptbox.definitions.levels import Tile
from sweptbox.levels.description import LevelDescription
from sweptbox.levels.readers.layers import Layer, LayerElement, SolidChoice
from sweptbox.levels.readers.vocabulary import (
    OBSTACLE,
    SOLID,
    collision_words,
    guess_kind,
    nearest_role,
    normalise,
    parse_bool,
    role_of,
    rules_out_solid,
    says_one_way,
    says_solid,
    true_properties,
)
from sweptbox.levels.spawns import PLAYER, TRIGGERS

TILE_KEY = re.compile(r"(.*)#([0-9]{1,9})", re.DOTALL)


class LegendEntry(NamedTuple):
    """The entry of the legend that applies to an element."""

    key: str
    tile: Tile
    own: bool  # whether it names the element itself, rather than its layer or a group


class Meaning(NamedTuple):
    """What an element is when the legend does not name it."""

    solid: bool = False
    one_way: bool = False
    trigger: str | None = None  # "coin", "hazard", "goal" or just "trigger"
    overruled: str | None = None  # the kind of trigger that it is named like, if it is solid all the same
    spared: bool = False  # whether its tileset calls it solid, and its layer says otherwise


def own_keys(element: LayerElement, layer: Layer) -> list[str]:
    """Returns the legend's keys that would mean the element itself, the most particular first."""
    number = [str(element.number)] if element.number else []
    names = [
        name for name in dict.fromkeys([element.name, *element.names, *true_properties(element.properties)]) if name
    ]
    # An object's own name is more particular than the tile that it shows, and a tile's id more than its class.
    place = 1 if element.name else 0
    names[place:place] = element.tile_ids
    within = [f"{layer.name}/{name}" for name in (*number, *names)]
    return [*within, *names] if element.is_object else [*within, *names, *number]


def layer_keys(layer: Layer) -> list[str]:
    """Returns the legend's keys that would mean all that a layer holds, the nearest first."""
    paths = ["/".join(layer.groups[:depth]) for depth in range(len(layer.groups), 0, -1)]
    return [key for path, names in zip([layer.path, *paths], layer.names, strict=True) for key in (path, *names) if key]


class LegendMatches:
    """The legend's entry for each layer and element that it names. Letter case counts only to tell two keys apart."""

    def __init__(self, legend: Mapping[str, Tile], layers: Sequence[Layer]) -> None:
        self._legend = legend
        self._folded = {key.casefold(): key for key in legend}
        self._used: set[str] = set()
        self.layers: dict[Layer, LegendEntry] = {}
        self.elements: dict[LayerElement, LegendEntry] = {}
        if not legend:
            return
        for layer in layers:
            if whole := list(self._entries(layer_keys(layer), own=False)):
                self.layers[layer] = whole[0]
            for element in layer.elements:
                if found := [*self._entries(own_keys(element, layer), own=True), *whole]:
                    self.elements[element] = found[0]

    def _entries(self, names: Sequence[str], own: bool) -> Iterator[LegendEntry]:
        for name in names:
            key = name if name in self._legend else self._folded.get(name.casefold())
            if key is not None:
                self._used.add(key)
                yield LegendEntry(key, self._legend[key], own)

    @property
    def unused(self) -> list[str]:
        """The keys that name nothing in the level."""
        return [key for key in self._legend if key not in self._used]

    def open_layers(self, layers: Sequence[Layer]) -> list[Layer]:
        """Returns the layers that may be chosen as solid: those that the legend does not make something else."""
        return [layer for layer in layers if layer not in self.layers or has_solids(self.layers[layer].tile)]

    def suffices(self, layers: Sequence[Layer]) -> bool:
        """Returns whether no layer need be chosen, since the legend gives solids or leaves nothing to choose."""
        undecided = [layer for layer in layers if layer.elements and layer not in self.layers and not layer.role]
        return bool(self.elements) and (
            not undecided or any(has_solids(entry.tile) for entry in self.elements.values())
        )


def named_tiles(legend: Mapping[str, Tile]) -> dict[str, set[int]]:
    """Returns the tiles that keys such as `tileset#12` name, by their tileset's name in lower case."""
    tiles: dict[str, set[int]] = {}
    for key in legend:
        if found := TILE_KEY.fullmatch(key):
            for name in found[1], found[1].partition("/")[2]:  # it may follow a layer's name
                tiles.setdefault(name.casefold(), set()).add(int(found[2]))
    return tiles


def has_solids(tile: Tile) -> bool:
    """Returns whether an entry of the legend adds to the level's solids."""
    return bool(tile.solids) or tile.kind in ("solid", "one_way", "slope_up", "slope_down")


def _own_role(element: LayerElement) -> str | None:
    """Returns the role that an element's own names give it. A tileset's word for solid leaves that to the layer."""
    own = role_of(*element.names)
    if element.is_object and not own and any(OBSTACLE.fullmatch(normalise(name)) for name in element.names):
        own = SOLID
    return None if own == SOLID and element.shared else own


def combined_role(element: LayerElement, layer: Layer) -> str | None:
    """Returns the role that its own names and its layer's give an element."""
    return nearest_role([_own_role(element), layer.role])


def _solid_anywhere(element: LayerElement, layer: Layer) -> bool:
    """Returns whether its names make an element solid in any layer: it is an object called so, or is one-way."""
    one_way = any(map(says_one_way, layer.names)) or (not element.shared and says_one_way(element.names))
    return one_way or _own_role(element) == SOLID


def choose_by_elements(layers: Sequence[Layer]) -> SolidChoice:
    """Returns the last resort of a level in which no layer is solid: the elements that are so by themselves."""
    choice = SolidChoice("The objects that their own properties or names make solid, in", [], lambda element: False)
    found = [
        layer
        for layer in layers
        if any(classify(element, layer, False, choice, {}).solid for element in layer.elements)
    ]
    return choice._replace(layers=found)


def classify(
    element: LayerElement, layer: Layer, chosen: bool, choice: SolidChoice, fields: Mapping[str, Any]
) -> Meaning:
    """Returns what an element is, if the legend does not name it.

    `chosen` says whether its layer is in `choice`. `fields` are the body's fields among its and its layer's properties.
    """
    admitted = chosen and choice.includes(element)
    found = combined_role(element, layer)
    if fields.get("trigger"):
        return Meaning(trigger=found if found in TRIGGERS and not (admitted and choice.explicit) else "trigger")
    if found in TRIGGERS and "trigger" in fields:
        found = None
    own = _solid_by_properties(element.properties)
    whole = _solid_by_properties(layer.properties)
    spared = bool(own) and element.shared and (whole is False or (not whole and rules_out_solid(layer.role)))
    stated = whole if own is None or spared else own
    if choice.explicit:
        solid = admitted
    elif stated is not None:
        solid = stated
    else:
        solid = not rules_out_solid(found) and (admitted or _solid_anywhere(element, layer))
    if not solid:
        return Meaning(trigger=found if found in TRIGGERS else None, spared=spared and not choice.explicit)
    names = [*element.names, *(name for names in layer.names for name in names if not choice.explicit)]
    named = role_of(*element.names) if choice.explicit else found
    return Meaning(True, fields.get("one_way", says_one_way(names)), overruled=named if named in TRIGGERS else None)


def _solid_by_properties(properties: Mapping[str, Any]) -> bool | None:
    """Returns whether properties make a thing solid, or None if they do not say. To be one-way is to be solid."""
    if (said := says_solid(properties)) is not None:
        return said
    one_way = any(parse_bool(value) for name, value in properties.items() if normalise(name) == "oneway")
    words = list(collision_words(properties).values())
    return True if one_way or says_one_way(words) or role_of(*words) == SOLID else None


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
