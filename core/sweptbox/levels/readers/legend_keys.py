"""Finds the entry of the legend that applies to each layer, tile and object of a Tiled or LDtk level."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sweptbox.definitions.levels import Tile
from sweptbox.levels.readers.fields import find_routes
from sweptbox.levels.readers.layers import Layer, LayerElement
from sweptbox.levels.readers.vocabulary import true_properties

TILE_KEY = re.compile(r"(.*)#([0-9]{1,9})", re.DOTALL)


class LegendEntry(NamedTuple):
    """The entry of the legend that applies to an element."""

    key: str
    tile: Tile
    own: bool  # whether it names the element itself, rather than its layer or a group


def own_keys(element: LayerElement, layer: Layer) -> list[str]:
    """Returns the legend's keys that would mean the element itself, the most particular first."""
    number = [str(element.number)] if element.number else []
    if element.is_caption:
        return [f"{layer.name}/{key}" for key in number]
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
        self.routes = find_routes(layers)
        if not legend:
            return
        for layer in layers:
            if whole := list(self._entries(layer_keys(layer), own=False)):
                self.layers[layer] = whole[0]
            for element in layer.elements:
                outer = [entry for entry in whole if entry.tile.kind == "empty" or not self.is_drawing(element)]
                if found := [*self._entries(own_keys(element, layer), own=True), *outer]:
                    self.elements[element] = found[0]

    def is_drawing(self, element: LayerElement) -> bool:
        """Returns whether an element is a caption or another object's route, which its layer makes nothing of."""
        return element.is_caption or element in self.routes

    @property
    def gives_solids(self) -> bool:
        """Whether the legend makes anything in the level solid."""
        return any(has_solids(entry.tile) for entry in self.elements.values())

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
        return bool(self.elements) and (not undecided or self.gives_solids)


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
