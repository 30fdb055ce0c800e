"""Compiles a level with height to merged boxes, and places the bodies of its tiles."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sweptbox.definitions.bodies import merge_fields
from sweptbox.definitions.effects import EFFECT_FIELDS
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.values import MAX_MAGNITUDE
from sweptbox.errors import InvalidLevel
from sweptbox.levels.box_merging import merge_boxes
from sweptbox.levels.boxes import Boxes, boxes_between, boxes_from_solids, corners_of
from sweptbox.levels.description import (
    Floats,
    Integers,
    LevelDescription,
    Shape,
    Spawn,
    VoxelGrid,
    bounding_rect,
    quote,
)
from sweptbox.levels.paths import path_points, place_path
from sweptbox.levels.spawns import PLAYER, PLAYER_SIZE, check_body

# The fields of a body that hold a vector, by how it gains a third part, and those that hold more fields.
SIZES = ("size", "damping")
DIRECTIONS = ("offset", "velocity", "acceleration", "surface_velocity", "move")
NESTED = ("controller", "patrol", "zone")


class VoxelAxes:
    """Maps the columns, rows and storeys of a level to the axes of a world."""

    def __init__(self, up: tuple[float, ...], width: float = 1, height: float = 1) -> None:
        self.up = up
        self.vertical = int(np.abs(up).argmax())
        self.sign = up[self.vertical]
        self.width = width
        self.height = height
        self._order = [0, 2, 1] if self.vertical == 1 else [0, 1, 2]

    def place(self, across: Any, along: Any, height: Any) -> Floats:
        """Returns the world's coordinates of points, with their axes last."""
        return np.stack(np.broadcast_arrays(across, along, self.sign * height + 0.0), axis=-1)[..., self._order]

    def corner(self, cells: Integers) -> Floats:
        """Returns the bottom corner of each of (n, 3) columns, rows and storeys."""
        return self.place(cells[:, 0] * self.width, cells[:, 1] * self.width, cells[:, 2] * self.height)

    def to_3d(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Returns a body's fields with its 2D vectors in 3D, taking them as seen from the side."""
        changes: dict[str, Any] = {}
        for name, value in fields.items():
            if name in NESTED and isinstance(value, Mapping):
                changes[name] = self.to_3d(value)
            elif name in EFFECT_FIELDS and isinstance(value, Mapping):
                changes[name] = {target: self._effect_to_3d(effect) for target, effect in value.items()}
            elif name in SIZES + DIRECTIONS and _is_flat(value):
                across, down = value
                vector = self.place(across, across, self.sign * down) if name in SIZES else self.place(across, 0, -down)
                changes[name] = tuple(vector.tolist())
        return {**fields, **changes}

    def _effect_to_3d(self, effect: Any) -> Any:
        """Returns an effect with its 2D velocity in 3D. It keeps the velocity along the rows, as along a null axis."""
        velocity = effect.get("velocity") if isinstance(effect, Mapping) else None
        parts = [np.nan if part is None else part for part in velocity] if isinstance(velocity, list | tuple) else None
        if not parts or not _is_flat(parts):
            return effect
        vector = self.place(parts[0], np.nan, -parts[1]).tolist()
        return {**effect, "velocity": tuple(None if np.isnan(part) else part for part in vector)}


def _is_flat(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and all(type(part) in (int, float) for part in value)


def _between(one: Floats, other: Floats, one_way: bool = False) -> Boxes:
    """Returns the boxes between pairs of opposite corners."""
    return boxes_between(np.minimum(one, other), np.maximum(one, other), one_way)


def compile_boxes(
    level: LevelDescription, source: LevelSource, settings: Settings, limits: Limits
) -> tuple[Boxes, LevelSource]:
    """Returns a level's merged boxes, and its options with the player upright. Adds its tiles' bodies to `level`."""
    limits.check("max_boxes", sum(solid.box is not None for solid in source.solids), "boxes in solids")
    boxes = boxes_from_solids(source.solids, "solids", settings.up, InvalidLevel)
    _check_options(level, source, settings)
    if not (len(boxes) or level.voxels):
        return boxes, source
    if settings.up[0] == 0 and (level.voxels or level.format == "native"):
        player = merge_fields({"size": PLAYER_SIZE}, source.player)
        source = source.model_copy(update={"player": VoxelAxes(settings.up).to_3d(player)})
    corners = [corners_of(boxes).reshape(-1, 3)]
    if level.voxels:
        axes = VoxelAxes(settings.up, *level.voxels.size)
        corners.append(axes.corner(np.array([(0, 0, 0), level.voxels.counts])))
        boxes = np.concatenate([boxes, *_boxes_of_tiles(level.voxels, source, axes, limits, len(boxes))])
        if max(np.abs(corners[-1]).max(), np.abs(corners_of(boxes)).max(initial=0)) > MAX_MAGNITUDE:
            raise InvalidLevel("tile_size: the level would reach beyond 1e9; use a smaller one")
        level.spawns += _spawns_of_tiles(level.voxels, level, source, axes, limits)
    points = np.concatenate(corners)[:, :2]
    flat = [Shape.box(*level.frame)] if level.frame else level.shapes
    level.frame = bounding_rect(
        [points.min(axis=0), points.max(axis=0), *(point for shape in flat for point in shape.points)]
    )
    boxes = merge_boxes(boxes, settings.up, limits)
    limits.check("max_boxes", len(boxes), "boxes in the level")
    return boxes, source


def _check_options(level: LevelDescription, source: LevelSource, settings: Settings) -> None:
    """Raises if a level's height does not suit its options or its world."""
    if source.storeys and level.format != "storeys":
        raise InvalidLevel("storeys: give these or a level's file, not both")
    if level.voxels and settings.dimensions != 3:
        raise InvalidLevel(f"a level of the {level.format} format has height, so it needs a world with dimensions=3")
    if level.voxels and settings.up[0]:
        raise InvalidLevel(f"the columns of the {level.format} format run along x, so gravity must be along y or z")
    for key, tile in source.legend.items():
        if not level.voxels and any(solid.box for solid in tile.solids):
            raise InvalidLevel(f"legend[{quote(key)}].solids: only the tiles of storeys and vox files take a box")


def _cells_with(voxels: VoxelGrid, wanted: list[bool]) -> Iterator[tuple[int, Integers]]:
    """Yields each wanted stamp that is in use, with the (n, 3) columns, rows and storeys of its cells."""
    if not any(wanted):
        return
    found = [np.empty((0, 4), int)]
    for corner, cells in voxels.chunks:
        places = np.argwhere(np.array(wanted)[cells])
        found.append(np.column_stack([cells[tuple(places.T)], places + corner]))
    table = np.concatenate(found)
    if len(table):
        table = table[table[:, 0].argsort()]
        for group in np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1):
            yield int(group[0, 0]), group[:, 1:]


def _boxes_of_tiles(
    voxels: VoxelGrid, source: LevelSource, axes: VoxelAxes, limits: Limits, count: int
) -> Iterator[Boxes]:
    """Yields a box for each upright run of whole tiles, and the other tiles' boxes. There are `count` already."""
    cell = Shape.box(0, 0, *voxels.size)
    is_whole = [any(shape[:3] == cell[:3] for shape in stamp.shapes) for stamp in voxels.stamps]
    parts = [_parts_of_tile(voxels, number, source, axes, cell) for number in range(len(voxels.stamps))]
    count += voxels.total(list(map(len, parts)))
    for corner, cells in voxels.chunks:
        turns = np.diff(np.array(is_whole)[cells], prepend=False, append=False)
        count += int(np.count_nonzero(turns)) // 2
        limits.check("max_boxes", count, "boxes in the level, before they are merged")
        ends = np.argwhere(turns) + corner
        yield _between(axes.corner(ends[::2]), axes.corner(ends[1::2] + np.array((1, 1, 0))))
    for number, cells in _cells_with(voxels, [len(boxes) > 0 for boxes in parts]):
        boxes = np.tile(parts[number], len(cells))
        corners = axes.corner(cells).repeat(len(parts[number]), axis=0)
        boxes["low"] += corners
        boxes["high"] += corners
        yield boxes


def _parts_of_tile(voxels: VoxelGrid, number: int, source: LevelSource, axes: VoxelAxes, cell: Shape) -> Boxes:
    """Returns a tile's boxes other than the whole cell, measured from its bottom corner."""
    name = voxels.names[number]
    solids = source.legend[name].solids if name in source.legend else ()
    boxes = boxes_from_solids(solids, f"legend[{quote(name)}].solids", axes.up, InvalidLevel).copy()
    least = np.minimum(axes.place(0, 0, axes.height), 0)
    boxes["low"] += least
    boxes["high"] += least
    parts = [boxes]
    for shape in voxels.stamps[number].shapes:
        across, down = np.array(shape.points).T
        if len(shape.points) != 4 or len(set(across)) != 2 or len(set(down)) != 2:
            raise InvalidLevel(
                f"{quote(name)} is a slope or a polygon, which a level with height cannot have; "
                "use steps, or list a box with a rotation in solids"
            )
        top = axes.height - down.min()
        bottom = axes.height - (down.min() if shape.one_way else down.max())
        if shape[:3] != cell[:3]:
            low = axes.place(across.min(), 0, bottom)
            high = axes.place(across.max(), axes.width, top)
            parts.append(_between(low[None], high[None], shape.one_way))
    return np.concatenate(parts)


def _spawns_of_tiles(
    voxels: VoxelGrid, level: LevelDescription, source: LevelSource, axes: VoxelAxes, limits: Limits
) -> Iterator[Spawn]:
    """Yields the tiles' bodies, with fields in 3D. Their `at` only puts them in order: by storey, row and column."""
    counts = [len(stamp.spawns) for stamp in voxels.stamps]
    limits.check("max_bodies", voxels.total(counts), "bodies in the level")
    for number, cells in _cells_with(voxels, list(map(bool, counts))):
        for spawn in voxels.stamps[number].spawns:
            fields = axes.to_3d(spawn.fields)
            positions = axes.corner(cells) + _place_in_tile(spawn, fields, source, axes)
            least_corners = axes.corner(cells) + np.minimum(axes.place(0, 0, axes.height), 0)
            level.count_path_points(len(cells) * len(path_points(fields)))
            for (column, row, storey), position, least in zip(
                cells.tolist(), positions.tolist(), least_corners, strict=True
            ):
                at = column, storey * voxels.counts[1] + row
                placed = place_path(fields, least.__add__) | {"position": position}
                yield spawn._replace(fields=placed, at=at, standing=False, body=None)


def _place_in_tile(spawn: Spawn, fields: dict[str, Any], source: LevelSource, axes: VoxelAxes) -> Floats:
    """Returns a body's position, measured from its tile's bottom corner."""
    is_player = spawn.stem == PLAYER
    body = check_body(merge_fields(fields, source.player), PLAYER) if is_player else check_body(fields, spawn.label)
    if isinstance(body.rotation, float | int) or (body.path and len(body.path.points[0]) == 2):
        raise InvalidLevel(f"{spawn.label}: in a level with height, give a rotation or a path in three dimensions")
    position = spawn.at if is_player else body.position or spawn.at
    if len(position) == 3:
        return np.asarray(np.minimum(axes.place(0, 0, axes.height), 0) + position)
    place = axes.place(position[0], axes.width / 2, axes.height - position[1])
    if spawn.standing:
        half_height = body.size[axes.vertical] / 2 if body.size else body.radius or 0
        place = place + axes.place(0, 0, half_height) - np.array(body.offset or 0.0)
    return place
