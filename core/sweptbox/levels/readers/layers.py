"""What Tiled and LDtk have in common: named layers of tiles and objects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sweptbox.levels.description import Chunk, Integers, Point, Rect, Shape, extent, listed, quoted
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.names import USUAL_SOLID, Names, plain, role, settle
from sweptbox.levels.readers.properties import collision_words


@dataclass(frozen=True, eq=False)
class Piece:
    """A kind of tile, an IntGrid value, an object or an entity. Its geometry is turned by `degrees` about `at`."""

    label: str
    frame: Rect
    shapes: tuple[Shape, ...]  # what it is as a solid
    name: str = ""
    kind: str = ""  # its class
    properties: Mapping[str, Any] = field(default_factory=dict)
    at: Point = (0, 0)
    degrees: float = 0
    tags: Names = ()  # an entity's or a tile's, a value's group, or the class of the tile that an object shows
    number: int = 0  # an IntGrid value, or an object's id
    round: bool = False
    is_object: bool = False
    is_tile: bool = False  # whether it shows a tile, as an object may
    shared: bool = False  # whether its names and properties are a tileset's, and so the same in every layer
    own_shapes: bool = False  # whether it is a tile with collision shapes
    caveats: tuple[str, ...] = ()  # warnings that hold if it is solid

    @cached_property
    def names(self) -> Names:
        """All that it is called, including by a property such as `collision = one_way`."""
        words = collision_words(self.properties).values()
        return tuple(dict.fromkeys(filter(None, (*words, self.kind, self.name, *self.tags))))

    @property
    def rect(self) -> Rect:
        """The box around it in the level."""
        return extent(Shape.box(*self.frame).moved(*self.at, self.degrees).points)


@dataclass(frozen=True, eq=False)
class Layer:
    """Cell value n in the chunks stands for `tiles[n - 1]`."""

    name: str
    size: Point
    origin: Point = (0, 0)
    chunks: Sequence[Chunk] = ()
    tiles: Sequence[Piece] = ()
    objects: Sequence[Piece] = ()
    groups: tuple[str, ...] = ()  # outermost first
    properties: Mapping[str, Any] = field(default_factory=dict)
    kind: str = ""  # its class
    group_kinds: tuple[str, ...] = ()

    @property
    def pieces(self) -> list[Piece]:
        return [*self.tiles, *self.objects]

    @property
    def path(self) -> str:
        return "/".join([*self.groups, self.name])

    @property
    def label(self) -> str:
        return quoted(self.path)

    @cached_property
    def names(self) -> list[Names]:
        """What it is called, and then each of its groups from the innermost."""
        own = (*collision_words(self.properties).values(), self.name, self.kind)
        groups = reversed(list(zip(self.groups, self.group_kinds, strict=True)))
        return [tuple(filter(None, names)) for names in (own, *groups)]

    @cached_property
    def role(self) -> str | None:
        """What its names and its groups' say. A group called foreground often holds the ground that is played on."""
        own, *groups = self.names
        if any(USUAL_SOLID.fullmatch(plain(name)) or plain(name) == "ground" for name in own):
            groups = [tuple(name for name in names if "foreground" not in name.lower()) for names in groups]
        return settle(role(*names) for names in (own, *groups))

    def count(self, tile: Piece) -> int:
        """How many cells hold one of its tiles."""
        number = self.tiles.index(tile) + 1
        return sum(int(np.count_nonzero(chunk.cells == number)) for chunk in self.chunks)


class Choice(NamedTuple):
    """What is solid, and why."""

    reason: str
    layers: Sequence[Layer]
    admits: Callable[[Piece], bool] = lambda piece: True
    told: bool = False  # whether the options said so


def named_layers(layers: Sequence[Layer], names: Sequence[str], document: Document) -> list[Layer]:
    """A layer answers to its name, to `group/name` and to its groups. Letter case counts only to tell two apart."""
    tables: list[dict[str, list[Layer]]] = [{}, {}, {}]
    for layer in layers:
        own = [layer.name, layer.path]
        for table, keys in zip(tables, (own, layer.groups, [*own, *layer.groups]), strict=True):
            for key in keys:
                table.setdefault(key.casefold() if table is tables[2] else key, []).append(layer)
    chosen: set[Layer] = set()
    for name in dict.fromkeys(names):
        if not (found := tables[0].get(name) or tables[1].get(name) or tables[2].get(name.casefold())):
            raise document.error(f"solid_layers names {quoted(name)}, but its layers are {labels(layers)}")
        chosen.update(found)
    return [layer for layer in layers if layer in chosen]


def labels(layers: Sequence[Layer]) -> str:
    return listed(layer.label for layer in layers) or "none"


def no_choice(layers: Sequence[Layer], document: Document) -> Exception:
    return document.error(
        f"nothing says which of its layers are solid ({labels(layers)}); name them in solid_layers, or give [] for none"
    )


def distinct_values(chunks: Sequence[Chunk]) -> Integers:
    """In order, and without zero."""
    values = np.unique(np.concatenate([np.zeros(1, np.int64), *(np.unique(chunk.cells) for chunk in chunks)]))
    return np.compress(values != 0, values)


def renumber(chunks: Sequence[Chunk], values: Integers, numbers: Integers) -> list[Chunk]:
    """Puts its number in place of each of the `distinct_values`."""
    keys = np.append(0, values).astype(np.uint32)
    table = np.append(0, numbers).astype(np.min_scalar_type(len(keys)))
    # Row by row, since searching widens each cell to eight bytes.
    return [
        chunk._replace(cells=np.concatenate([table[keys.searchsorted(rows)] for rows in _bands(chunk.cells)]))
        for chunk in chunks
    ]


def _bands(cells: Integers) -> list[Integers]:
    return np.array_split(cells, 1 + cells.size // 2**20)
