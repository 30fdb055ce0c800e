"""What Tiled and LDtk have in common: named layers of tiles and objects, and what their names suggest."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sweptbox.levels.description import Chunk, Integers, Point, Rect, Shape, listed, quoted
from sweptbox.levels.readers.documents import Document

ROLES = {
    "coin": re.compile("coin"),
    "hazard": re.compile("hazard|lava|spike"),
    "goal": re.compile("goal"),
    "scenery": re.compile("ladder|water|background|foreground|(?<![a-z])no[nt]?[ _-]?(?:colli|solid)"),
}
SOLID_PROPERTIES = ("solid", "collides", "collidable", "collision")
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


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
    number: int = 0  # of an IntGrid value
    round: bool = False
    is_tile: bool = False  # whether it shows a tile, as an object may
    own_shapes: bool = False  # whether it is a tile with collision shapes
    caveats: tuple[str, ...] = ()  # warnings that hold if it is solid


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

    @property
    def pieces(self) -> list[Piece]:
        return [*self.tiles, *self.objects]

    @property
    def label(self) -> str:
        return quoted("/".join([*self.groups, self.name]))


class Choice(NamedTuple):
    """What is solid, and why."""

    reason: str
    layers: Sequence[Layer]
    admits: Callable[[Piece], bool] = lambda piece: True
    told: bool = False  # whether the options said so


def role(*names: str) -> str | None:
    """What a name like this usually is, if not a solid."""
    return next((found for name in names for found, words in ROLES.items() if words.search(name.lower())), None)


def plain(name: str) -> str:
    """One spelling for `one_way`, `oneWay` and `One way`."""
    return re.sub(r"[\s_-]", "", name.lower())


def says_solid(properties: Mapping[str, Any]) -> bool | None:
    said = {TRUTHS.get(str(value).lower()) for name, value in properties.items() if plain(name) in SOLID_PROPERTIES}
    return True if True in said else False if False in said else None


def named_layers(layers: Sequence[Layer], names: Sequence[str], document: Document) -> list[Layer]:
    """A layer answers to its name, to `group/name` and to its groups. Letter case counts only to tell two apart."""
    tables: list[dict[str, list[Layer]]] = [{}, {}, {}]
    for layer in layers:
        whole = "/".join([*layer.groups, layer.name])
        for table, keys in zip(
            tables, ([layer.name, whole], layer.groups, [layer.name, whole, *layer.groups]), strict=True
        ):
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
