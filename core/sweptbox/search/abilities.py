"""The inputs that a body has, and rough measures of it. Those set the sizes of cells and margins, never an outcome."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely

from sweptbox.levels.boxes import are_turned
from sweptbox.runtime.tables import Array
from sweptbox.search.classification import BodyColumns, BodyGroups
from sweptbox.search.kernels.state import (
    AIMED,
    BOOST,
    BUTTON_COUNT,
    CLIMBING,
    CUT,
    DROP,
    FLAT,
    HOP,
    JUMP,
    RELEASED,
    TARGET,
)
from sweptbox.simulation.scene import Scene

BUTTONS = {JUMP: ("jump",), BOOST: ("boost",), CUT: ("cut_jump",), HOP: ("jump", "cut_jump"), DROP: ("drop",)}
BOOSTS_BACK = 3  # the most with which a body is expected to come back from outside the level
NARROW = 0.25  # of a body's least side: a passage with less room to spare is a gate
Heading = tuple[tuple[float, ...], int]  # a `move`, and its kind


def headings(dimensions: int, vertical: int) -> list[Heading]:
    """Standing still, each axis and diagonal, on 3D ground the directions between those too, and letting go."""
    moves = sorted(product((0.0, 1.0, -1.0), repeat=dimensions), key=np.count_nonzero)
    listed = [(move, CLIMBING if move[vertical] else FLAT) for move in moves]
    between = product((0.0, 1.0, -1.0, 0.5, -0.5), repeat=dimensions)
    listed += [(move, AIMED) for move in between if not move[vertical] and {0.5, 1.0} <= set(map(abs, move))]
    return [*listed, (moves[0], RELEASED)]


def input_of(headings: list[Heading], action: int, move_scale: float) -> dict[str, Any]:
    """An action as a step takes it."""
    move, kind = headings[action // BUTTON_COUNT]
    pressed = dict.fromkeys(BUTTONS.get(action % BUTTON_COUNT, ()), True)
    return {"move": None if kind == RELEASED else [part * move_scale for part in move], **pressed}


class Abilities(NamedTuple):
    side: float
    """The body's least side."""
    speeds: Array
    """Along each axis, the most that its inputs give it."""
    margin: Array
    """Along each axis, how far it can go beyond everything and still come back."""
    leap: Array
    """Along each axis, how far it gets between two chances to wait."""
    top_speed: float
    """The same as `speeds` for any axis, in any zone."""
    climbs: bool
    """Whether a zone can let it steer along gravity's axis."""


def estimate_abilities(scene: Scene, slot: int) -> Abilities:
    world = scene.table.record
    control = scene["controls"][slot]
    size = 2 * BodyColumns(scene).extent[slot]
    pull = abs(world.gravity * scene["dynamics"][slot]["gravity_scale"])
    upright = np.abs(world.up[:]) > 0
    speed = float(control["speed"])
    rise = float(max(control["jump_speed"], control["wall_jump_up"]))
    jumps = min(int(control["boosts"]), BOOSTS_BACK)
    height, flight = (rise * rise / (2 * pull), 2 * rise / pull) if pull else (0.0, 0.0)
    speeds = np.where(upright & (pull > 0), max(rise, math.sqrt(2 * pull * size.max())), speed or size.min())
    zones = [it.extras.zone for it in scene.templates if it and it.extras.zone]
    controls = [control, *(traits["control"][0] for traits in scene.shelves.runs["traits"].values())]
    top_speed = max(float(it[name]) for it in controls for name in ("speed", "jump_speed", "wall_jump_away"))
    margin = 2 * size + np.where(upright, height * jumps, speed * flight * jumps / 2)
    leap = 2 * size + np.where(upright & (pull > 0), height * (1 + jumps), speed * (flight or 0.25))
    climbs = any(zone.grab or zone.gravity_scale == 0 for zone in zones)
    return Abilities(float(size.min()), speeds, margin, leap, max(top_speed, rise), climbs)


def _edge_faces(scene: Scene, axis: int) -> list[Array]:
    """(n, 2, 3) The corners of the edges that face along an axis, and of those that face against it."""
    if axis == 2:  # edges have no end along z
        return [np.empty((0, 2, 3))] * 2
    edges = scene.grid.edges[~scene.grid.one_way].reshape(-1, 2, 2)
    edges = edges[edges[:, 0, axis] == edges[:, 1, axis]]
    faces_on = (edges[:, 1, 1 - axis] > edges[:, 0, 1 - axis]) == (axis == 0)
    corners = np.empty((len(edges), 2, 3))
    corners[..., :2] = np.sort(edges, axis=1)
    corners[..., 2] = (-np.inf, np.inf)
    return [corners[faces_on], corners[~faces_on]]


def _box_faces(scene: Scene, axis: int) -> list[Array]:
    """The same for boxes. The faces in one plane count as one, since a terrain has far more faces than planes."""
    boxes = scene.grid.boxes
    sides = []
    boxes = boxes[~boxes["one_way"] & ~are_turned(boxes)]
    for side in "high", "low":
        places, planes = np.unique(boxes[side][:, axis], return_inverse=True)
        corners = np.tile([[np.inf], [-np.inf]], (len(places), 1, 3))
        np.minimum.at(corners[:, 0], planes, boxes["low"])
        np.maximum.at(corners[:, 1], planes, boxes["high"])
        corners[..., axis] = places[:, None]
        sides.append(corners)
    return sides


def passages(scene: Scene, slot: int, axis: int) -> Array:
    """(n, 3) The passages in the level that a body hardly fits, across an axis, as the fields of `Passage`."""
    size = 2 * BodyColumns(scene).extent[slot]
    along = int(axis == 0)
    plane = [axis, along]
    third = 3 - axis - along
    near, far = map(np.concatenate, zip(_edge_faces(scene, axis), _box_faces(scene, axis), strict=True))
    low, high = near[:, 0] - np.resize(size, 3), near[:, 1] + np.resize(size, 3)  # where the other side may be
    low[:, axis] = near[:, 0, axis] + size[axis] * (1 - 1e-12)
    high[:, axis] += NARROW * size.min()
    walls = shapely.STRtree(shapely.box(*far[:, 0, plane].T, *far[:, 1, plane].T))
    one, other = walls.query(shapely.box(*low[:, plane].T, *high[:, plane].T))
    meet = (far[other, 0, third] <= high[one, third]) & (far[other, 1, third] >= low[one, third])
    near = near[one[meet]]
    far = far[other[meet]]
    ends = np.sort([np.maximum(near, far)[:, 0, along], np.minimum(near, far)[:, 1, along]], axis=0)
    return np.unique(np.column_stack([(near[:, 0, axis] + far[:, 0, axis]) / 2, *ends]), axis=0)


def bounds(scene: Scene, groups: BodyGroups) -> tuple[Array, Array]:
    """The corners of a box round all places at which the hero can touch a target, a zone or something to stand on."""
    bodies = BodyColumns(scene)
    roles = groups.roles[1:]
    falling = bodies.yields & (scene["dynamics"]["gravity_scale"][: len(roles)] * scene.table.record.gravity != 0)
    counted = bodies.active & ((roles & TARGET != 0) | bodies.zone | ~(bodies.trigger | falling))
    counted[groups.agent] = True
    centres = bodies.centre[counted]
    extents = bodies.extent[counted]
    points = [centres - extents, centres + extents]
    points += [stops["centre"] + side * bodies.extent[it] for it, stops in scene.paths.items() for side in (-1, 1)]
    if scene.grid.report and (box := scene.grid.report.box_bounds):
        points.append(np.cumsum(np.reshape(box, (2, 3)), axis=0))
    low = np.vstack(points).min(axis=0)
    high = np.vstack(points).max(axis=0)
    corners = np.vstack([scene.grid.edges.reshape(-1, 2), low[:2], high[:2]])
    low[:2], high[:2] = corners.min(axis=0), corners.max(axis=0)
    return low - bodies.extent[groups.agent], high + bodies.extent[groups.agent]
