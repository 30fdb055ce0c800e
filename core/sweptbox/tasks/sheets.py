"""Opens many plain character grids at once, with the result that loading each of them has, in a twentieth of the time.

A grid is plain if each of its characters is empty, a full solid, a one-way top or one simple body. What a character is
comes from loading a level of that character alone.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sweptbox.definitions.bodies import Body, takes_inputs
from sweptbox.definitions.levels import LevelSource
from sweptbox.errors import SweptboxError
from sweptbox.kernels.data.state import Level, World
from sweptbox.levels.readers.ascii import DEFAULT_LEGEND
from sweptbox.runtime.lanes import LANES
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.simulation.bodies import whole_bodies
from sweptbox.simulation.level_grid import SHARES, spread, store_edges, store_ruler
from sweptbox.simulation.memory import reserve_bodies, reserve_controls, reserve_fixtures
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.templates import NO_EXTRAS
from sweptbox.tasks.openings import Openings, point_at

BLANK, SOLID, TOP, PLAYER, BODY = range(5)
OPTIONS = {"source", "tile_size", "legend", "player"}  # that a plain grid may have
SPAN = 8  # tiles along a side of a cell of the index
EXACT = 2.0**-8  # with tiles that are multiples of this, no corner is rounded
LARGEST_SIDE = 512  # tiles


class Alphabet(NamedTuple):
    """What the plain characters stand for."""

    pattern: re.Pattern[str]
    """Matches a plain grid."""
    tiles: Array
    """By character code."""
    kinds: Array
    """By character code: its body's slot in `scene`."""
    scene: Scene
    """A body for each, placed as in the top left tile."""
    size: Array


def _tile_of(scene: Scene, width: float, height: float) -> int | None:
    edges = scene.grid.edges.tolist()
    one_way = scene.grid.one_way.tolist()
    box = [[0, 0, width, 0], [width, height, 0, height], [0, height, 0, 0], [width, 0, width, height]]
    if not scene.templates:
        return (
            BLANK
            if not edges
            else SOLID
            if (edges, one_way) == (box, [False] * 4)
            else TOP
            if edges == box[:1]
            else None
        )
    body, *others = scene.templates
    simple = not (edges or others or body.path) and body.extras is NO_EXTRAS
    return None if not simple or (body.controller and scene.ids != ["player"]) else PLAYER if body.controller else BODY


def alphabet_of(options: LevelSource, load: Callable[[LevelSource], Scene]) -> Alphabet | None:
    """Reads each character under some options. Gives None if those allow no plain grid."""
    if options.model_fields_set - OPTIONS or "position" in options.player or options.legend.keys() & set(" ."):
        return None
    size = np.broadcast_to(options.tile_size, 2)
    tiles = np.zeros(128, np.int8)
    kinds = np.zeros(128, np.int64)
    if (size % EXACT).any():
        return None
    plain = ""
    bodies = list[Body]()
    try:
        for key in dict.fromkeys([*DEFAULT_LEGEND, *filter(re.compile("[A-Za-z]").fullmatch, options.legend)]):
            scene = load(options.model_copy(update={"source": key, "format": "ascii"}))
            if (tile := _tile_of(scene, *size)) is not None:
                plain = plain + key
                tiles[ord(key)] = tile
                kinds[ord(key)] = len(bodies)
                bodies += whole_bodies(scene, list(scene.slots.values()))
    except SweptboxError:  # the usual way names the level
        return None
    every = Scene(scene.settings, scene.grid)
    every.add([body.model_copy(update={"id": None}) for body in bodies])
    if not any(takes_inputs(body.controller) for body in bodies):
        return None
    return Alphabet(re.compile(rf"(?! *\n)[{re.escape(plain)}\n]+"), tiles, kinds, every, size)


def _runs(steps: Array) -> tuple[Array, Array, Array, Array]:
    """The level, line, start and end of each run of one sign in (levels, lines, places). Negative ones go back."""
    steps = np.pad(steps, ((0, 0), (0, 0), (1, 1)))
    levels, lines, places = np.nonzero(np.diff(steps))
    signs = steps[levels, lines, places + 1]
    opening = np.flatnonzero(signs)
    low = places[opening]
    high = places[opening + 1]
    forward = signs[opening] > 0
    return levels[opening], lines[opening], np.where(forward, low, high), np.where(forward, high, low)


def _outline(tiles: Array) -> tuple[Array, Array, Array]:
    """The level of each edge, its ends in tiles, and whether it is one-way; by level, and then in a level's order."""
    solid = np.pad(tiles == SOLID, ((0, 0), (1, 1), (1, 1))).astype(np.int8)
    flat, y, x0, x1 = _runs(np.diff(solid, axis=1)[:, :, 1:-1])
    upright, x, y1, y0 = _runs(np.diff(solid, axis=2)[:, 1:-1].swapaxes(1, 2))
    topping, top, left, right = _runs((tiles == TOP).astype(np.int8))
    levels = np.concatenate([flat, upright, topping])
    ends = np.hstack([(x0, y, x1, y), (x, y0, x, y1), (left, top, right, top)]).T
    order = levels.argsort(kind="stable")
    return levels[order], ends[order], order >= len(flat) + len(upright)


def _index(records: Array, tiles: Array, size: Array) -> tuple[list[Array], int]:
    """Fills each `Level` record. Gives the arrays that they point to, and the most edges that one search can list."""
    count = len(tiles)
    levels, ends, one_way = _outline(tiles)
    shared = Table(Level, 2)
    edges = ends * np.tile(size, 2)
    counts = np.bincount(levels, minlength=count)
    numbers = np.arange(len(levels)) - (np.cumsum(counts) - counts)[levels]
    # Every line runs through the tiles just before a multiple of `SPAN`, so no edge lies on one.
    columns, rows = (side // SPAN + 1 for side in tiles.shape[:0:-1])
    for name, cells, share, side in zip(("columns", "rows"), (columns, rows), SHARES, size, strict=True):
        store_ruler(shared, name, (SPAN * np.arange(cells + 1) - share) * side)
    as_bytes(records)[:] = as_bytes(shared.records)
    store_edges(shared, "edges", edges, one_way, 2 * numbers + 1)
    np.maximum.at(records["reach"], levels, edges.max(axis=1))

    low = np.minimum(ends[:, :2], ends[:, 2:]) // SPAN
    high = np.maximum(ends[:, :2], ends[:, 2:]) // SPAN
    edge, row = spread(low[:, 1], high[:, 1])
    part, column = spread(low[edge, 0], high[edge, 0])
    places = (levels[edge[part]] * rows + row[part]) * columns + column
    members = edge[part][places.argsort(kind="stable")]
    cells = np.zeros((count, rows * columns + 1), shared.item_type("cells"))
    cells["first"][:, 1:] = np.bincount(places, minlength=count * rows * columns).reshape(count, -1).cumsum(axis=1)
    cells["inside"][:, :-1] = np.pad(tiles == SOLID, ((0, 0), (1, 0), (1, 0)))[:, ::SPAN, ::SPAN].reshape(count, -1)

    lengths = cells["first"][:, -1] + np.int64(LANES)
    owners = levels[members]
    firsts = np.cumsum(lengths) - lengths
    spots = np.arange(len(members)) + LANES * owners
    listed = np.zeros(lengths.sum(), np.int32)
    coordinates = np.zeros(4 * lengths.sum())
    listed[spots] = numbers[members]
    coordinates[(spots + 3 * firsts[owners])[:, None] + lengths[owners, None] * np.arange(4)] = edges[members]
    kept = [
        *shared.arrays.values(),
        point_at(records["cells"], cells.ravel(), np.full(count, cells.shape[1])),
        point_at(records["listed"]["members"], listed, lengths),
        point_at(records["listed"]["ends"], coordinates, 4 * lengths),
    ]
    point_at(records["edges"], shared["edges"][0], counts)
    return kept, int(lengths.max())


def _open_alike(alphabet: Alphabet, codes: Array, shapes: Array) -> Openings:
    """Opens grids that have the same number of bodies, from their padded (levels, rows, columns) characters."""
    count = len(codes)
    tiles = alphabet.tiles[codes]
    scene = alphabet.scene
    levels, rows, columns = np.nonzero(tiles >= PLAYER)
    order = np.lexsort((tiles[levels, rows, columns], levels))  # the player first, and the others in reading order
    kinds = alphabet.kinds[codes[levels, rows, columns]][order].reshape(count, -1)
    corners = (np.column_stack([columns, rows])[order] * alphabet.size).reshape(count, -1, 2)
    slots = kinds.shape[1]

    worlds = Table(World, 2, count)
    as_bytes(worlds.records)[:] = as_bytes(Scene(scene.settings, scene.grid).table.records)
    reserve_bodies(worlds, slots)
    reserve_controls(worlds, 1)
    reserve_fixtures(worlds, slots)
    for name in ("colliders", "motions"):
        worlds.arrays[name][:, :, :slots] = scene.table.arrays[name][0].T[kinds].swapaxes(1, 2)
    as_bytes(worlds["dynamics"])[:] = as_bytes(scene["dynamics"])[kinds]
    as_bytes(worlds["controls"])[:] = as_bytes(scene["controls"])[kinds[:, :1]]
    worlds["dynamics"]["placed"] += corners
    worlds["colliders"]["centre"][:, :slots] = worlds["dynamics"]["placed"] + worlds["dynamics"]["offset"]
    worlds["colliders"]["slot"][:, :slots] = np.arange(slots)
    worlds.records["slot_count"] = slots

    records = Table(Level, 2, count).records
    kept, most_found = _index(records, tiles, alphabet.size)
    worlds.records["level"] = records
    bounds = np.hstack([np.zeros((count, 2)), shapes[:, ::-1] * alphabet.size])
    size = tuple(alphabet.size)
    level_bytes = sum(array.nbytes for array in kept)
    return Openings(worlds, scene.templates, kinds, bounds, size, np.empty((0, 2)), most_found, level_bytes, kept)


def open_plain(alphabet: Alphabet, texts: Sequence[str]) -> Iterator[tuple[list[int], Openings]]:
    """Opens those of the texts that are plain, with one player and some solid. Gives each group with its numbers."""
    groups: dict[tuple[int, ...], list[tuple[int, list[str]]]] = defaultdict(list)
    letters = [list(map(chr, np.flatnonzero(alphabet.tiles == tile))) for tile in (SOLID, PLAYER, BODY)]
    for number, text in enumerate(texts):
        solids, players, bodies = (sum(map(text.count, keys)) for keys in letters)
        if solids and players == 1 and alphabet.pattern.fullmatch(text):
            rows = [row.rstrip(" ") for row in text.rstrip(" \n").split("\n")]
            height = len(rows)
            width = max(map(len, rows))
            if max(height, width) <= LARGEST_SIDE:
                groups[bodies, height.bit_length(), width.bit_length()].append((number, rows))
    for members in groups.values():
        shapes = np.array([(len(rows), max(map(len, rows))) for _, rows in members])
        height, width = shapes.max(axis=0).tolist()
        text = "".join(["".join([row.ljust(width) for row in rows]).ljust(height * width) for _, rows in members])
        codes = np.frombuffer(text.encode(), np.uint8).reshape(-1, height, width)
        yield [number for number, _ in members], _open_alike(alphabet, codes, shapes)
