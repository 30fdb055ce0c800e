"""What the agent can do: its actions, estimates of its range, and the passages that it barely fits.

The estimates only set the sizes of cells and margins. Whether a move works is always decided by the real tick.
"""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely

from sweptbox.definitions.effects import Effect
from sweptbox.levels.boxes import are_rotated
from sweptbox.runtime.tables import Array
from sweptbox.search.body_columns import BodyColumns
from sweptbox.search.classification import BodyGroups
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
)
from sweptbox.simulation.scene import Scene

BUTTON_INPUTS = {JUMP: ("jump",), BOOST: ("boost",), CUT: ("cut_jump",), HOP: ("jump", "cut_jump"), DROP: ("drop",)}
MAX_RETURN_BOOSTS = 3  # the most with which the agent is expected to come back from outside the level
MAX_PASSAGE_SLACK = 0.25  # of the agent's least side: a gap with more room to spare needs no lining up
SECONDS_WITHOUT_JUMP = 0.25  # stands in for the length of a jump, for an agent that has none
VELOCITY_CELLS = 2.5  # from rest to the agent's top speed, at a resolution of its own size
Headings = list[tuple[tuple[float, ...], int]]  # the `move` and the `kind` of each `Heading`


def list_headings(dimensions: int, vertical_axis: int) -> Headings:
    """Returns standing still, each axis and diagonal, on 3D ground the directions between those, and letting go."""
    moves = sorted(product((0.0, 1.0, -1.0), repeat=dimensions), key=np.count_nonzero)
    headings = [(move, CLIMBING if move[vertical_axis] else FLAT) for move in moves]
    for move in product((0.0, 1.0, -1.0, 0.5, -0.5), repeat=dimensions):
        if not move[vertical_axis] and {0.5, 1.0} <= set(map(abs, move)):
            headings.append((move, AIMED))
    headings.append((moves[0], RELEASED))
    return headings


def action_to_input(headings: Headings, action: int, move_scale: float) -> dict[str, Any]:
    """Returns an action as the input that `World.step` takes."""
    move, kind = headings[action // BUTTON_COUNT]
    buttons = dict.fromkeys(BUTTON_INPUTS.get(action % BUTTON_COUNT, ()), True)
    return {"move": None if kind == RELEASED else [part * move_scale for part in move], **buttons}


class Abilities(NamedTuple):
    """Rough measures of the agent."""

    least_side: float
    speeds: Array
    """Along each axis, the most that its inputs give it."""
    throw_range: Array
    """Along each axis, how far a spring can take it."""
    margin: Array
    """Along each axis, how far it can go beyond everything and still come back."""
    jump_range: Array
    """Along each axis, how far it gets between two chances to wait."""
    top_speed: float
    """The most that its inputs give it along any axis, in any zone."""
    climbs: bool
    """Whether a zone can let it steer along gravity's axis."""


def _throw_range(scene: Scene, slot: int, effects: list[Effect], gravity: float) -> Array:
    """Returns how far, along each axis, the strongest spring can take a body before it falls back or can turn round."""
    settings = scene.table.record.settings
    control = scene["controls"][slot]
    velocities = [[part or 0.0 for part in effect.velocity] for effect in effects if effect.velocity]
    speeds = np.abs(np.reshape(velocities, (-1, scene.dimensions))).max(axis=0, initial=0.0)
    braking = float(control["acceleration"] + control["deceleration"]) if control["acceleration"] > 0 else np.inf
    distances = speeds * settings.dt + speeds * speeds / (2 * braking)
    if gravity:
        rise = speeds[settings.vertical]
        distances += control["speed"] * 2 * rise / gravity
        distances[settings.vertical] = rise * rise / (2 * gravity)
    return np.asarray(distances)


def estimate_abilities(scene: Scene, groups: BodyGroups) -> Abilities:
    """Estimates the agent's speed and range from its controller and the effects on it. A jump is a parabola."""
    slot = groups.agent
    effects = [rule.effect for rule in groups.rules if slot in rule.targets]
    world = scene.table.record
    control = scene["controls"][slot]
    size = 2 * BodyColumns(scene).extent[slot]
    gravity = abs(world.settings.gravity * scene["dynamics"][slot]["gravity_scale"])
    is_vertical = np.abs(world.settings.up[:]) > 0
    falls_along = is_vertical & (gravity > 0)
    speed = float(control["speed"])
    jump_speed = float(max(control["jump_speed"], control["wall_jump_up"]))
    boosts = min(max([int(control["boosts"]), *(effect.boosts or 0 for effect in effects)]), MAX_RETURN_BOOSTS)
    jump_height = jump_speed * jump_speed / (2 * gravity) if gravity else 0.0
    jump_seconds = 2 * jump_speed / gravity if gravity else 0.0
    vertical_speed = max(jump_speed, math.sqrt(2 * gravity * size.max()))
    jump_length = speed * (jump_seconds or SECONDS_WITHOUT_JUMP)

    throw = _throw_range(scene, slot, effects, gravity)

    zones = [template.extras.zone for template in scene.templates if template and template.extras.zone]
    controls = [control, *(traits["control"][0] for traits in scene.ragged.lists(scene.table, "traits").values())]
    top_speed = max(float(fields[name]) for fields in controls for name in ("speed", "jump_speed", "wall_jump_away"))
    return Abilities(
        least_side=float(size.min()),
        speeds=np.where(falls_along, vertical_speed, speed or size.min()),
        throw_range=throw,
        margin=2 * size + np.where(is_vertical, jump_height * boosts, speed * jump_seconds * boosts / 2),
        jump_range=2 * size + throw + np.where(falls_along, jump_height * (1 + boosts), jump_length),
        top_speed=max(top_speed, jump_speed),
        climbs=any(zone.grab or zone.gravity_scale == 0 for zone in zones),
    )


def velocity_scale(abilities: Abilities, resolution: float) -> Array:
    """Returns how many cells there are for each unit of velocity along each axis, at a resolution."""
    return VELOCITY_CELLS * abilities.least_side / (resolution * abilities.speeds)


def _edge_faces(scene: Scene, axis: int) -> list[Array]:
    """Returns the (n, 2, 3) bounds of the level's edges that face along an axis, and of those that face against it."""
    if axis == 2:  # edges have no end along z
        return [np.empty((0, 2, 3))] * 2
    edges = scene.level_index.edges[~scene.level_index.one_way].reshape(-1, 2, 2)
    edges = edges[edges[:, 0, axis] == edges[:, 1, axis]]
    faces_along = (edges[:, 1, 1 - axis] > edges[:, 0, 1 - axis]) == (axis == 0)
    corners = np.empty((len(edges), 2, 3))
    corners[..., :2] = np.sort(edges, axis=1)
    corners[..., 2] = (-np.inf, np.inf)
    return [corners[faces_along], corners[~faces_along]]


def _box_faces(scene: Scene, axis: int) -> list[Array]:
    """Like `_edge_faces`, for boxes. The faces in one plane count as one, since a terrain has far more than planes."""
    boxes = scene.level_index.boxes
    boxes = boxes[~boxes["one_way"] & ~are_rotated(boxes)]
    faces = []
    for side in "high", "low":
        planes, plane_of_box = np.unique(boxes[side][:, axis], return_inverse=True)
        corners = np.tile([[np.inf], [-np.inf]], (len(planes), 1, 3))
        np.minimum.at(corners[:, 0], plane_of_box, boxes["low"])
        np.maximum.at(corners[:, 1], plane_of_box, boxes["high"])
        corners[..., axis] = planes[:, None]
        faces.append(corners)
    return faces


def find_passages(scene: Scene, slot: int, axis: int) -> Array:
    """Returns the gaps in the level that a body barely fits across an axis, as (n, 3) sorted fields of `Passage`."""
    size = 2 * BodyColumns(scene).extent[slot]
    along = 1 if axis == 0 else 0
    plane = [axis, along]
    third_axis = 3 - axis - along
    near_walls, far_walls = map(np.concatenate, zip(_edge_faces(scene, axis), _box_faces(scene, axis), strict=True))

    # For each near wall, the box in which a far wall would make a passage with it
    low = near_walls[:, 0] - np.resize(size, 3)
    high = near_walls[:, 1] + np.resize(size, 3)
    low[:, axis] = near_walls[:, 0, axis] + size[axis] * (1 - 1e-12)
    high[:, axis] += MAX_PASSAGE_SLACK * size.min()
    tree = shapely.STRtree(shapely.box(*far_walls[:, 0, plane].T, *far_walls[:, 1, plane].T))
    near, far = tree.query(shapely.box(*low[:, plane].T, *high[:, plane].T))
    overlap = far_walls[far, 0, third_axis] <= high[near, third_axis]
    overlap &= far_walls[far, 1, third_axis] >= low[near, third_axis]
    near_walls = near_walls[near[overlap]]
    far_walls = far_walls[far[overlap]]

    middles = (near_walls[:, 0, axis] + far_walls[:, 0, axis]) / 2
    starts = np.maximum(near_walls, far_walls)[:, 0, along]
    ends = np.minimum(near_walls, far_walls)[:, 1, along]
    return np.unique(np.column_stack([middles, *np.sort([starts, ends], axis=0)]), axis=0)


def find_ledges(scene: Scene, slot: int) -> Array:
    """Returns the sorted heights that a body's centre has when it is on top of a one-way solid."""
    bodies = BodyColumns(scene)
    up = np.array(scene.table.record.settings.up[:])
    index = scene.level_index
    one_way = bodies.one_way & ~bodies.moves
    heights = [
        index.edges[index.one_way].reshape(-1, 2) @ up[:2],
        index.boxes["high"][index.boxes["one_way"], : len(up)] @ up,
        bodies.centre[one_way] @ up + bodies.extent[one_way] @ np.abs(up),
    ]
    return np.unique(np.concatenate(heights) + bodies.extent[slot] @ np.abs(up))
