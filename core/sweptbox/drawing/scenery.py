"""The parts of a 3D world that stand still, as shapes, and the cut that takes away those that hide the player."""

import numpy as np

from sweptbox.drawing.palette import ONE_WAY, SOLID_3D
from sweptbox.drawing.shapes import Shapes, arms_of
from sweptbox.levels.description import Flags, Floats
from sweptbox.world import World


def level_boxes(world: World, thickness: float) -> Shapes:
    """The level's boxes. A one-way box is only its top, and gets `thickness` so that it shows from the side."""
    boxes = world.boxes
    sizes = boxes["high"] - boxes["low"]
    arms = arms_of(np.where(sizes > 0, sizes, thickness), boxes["rotation"])
    return _solids((boxes["low"] + boxes["high"]) / 2, arms, boxes["one_way"])


def level_walls(world: World, ends: Floats, thickness: float) -> Shapes:
    """A wall between two `ends` along z on each of the level's edges. Only one-way ones have a thickness."""
    starts, stops = np.split(world.edges, 2, axis=1)
    low, high = ends
    arms = np.zeros((len(starts), 3, 3))
    arms[:, 0, :2] = (stops - starts) / 2
    arms[:, 2, 2] = (high - low) / 2
    normals = arms[:, 0, 1::-1] * (1, -1) / np.linalg.norm(arms[:, 0], axis=1, keepdims=True)
    arms[:, 1, :2] = normals * world.one_way[:, None] * thickness / 2
    centres = np.column_stack([(starts + stops) / 2, np.full(len(starts), (low + high) / 2)])
    return _solids(centres, arms, world.one_way)


def _solids(centres: Floats, arms: Floats, one_way: Flags) -> Shapes:
    colours = np.where(one_way[:, None], ONE_WAY, SOLID_3D).astype(float)
    return Shapes(centres, arms, np.zeros(len(centres), bool), colours)


def cut_away(shapes: Shapes, point: Floats, toward: Floats) -> Shapes:
    """Cuts off all that lies from the first shape over `point` on, along the axis `toward`.

    A sphere or a rotated box is kept or dropped whole.
    """
    halves = shapes.halves
    axis = toward != 0
    middles = shapes.centres @ toward
    reach = halves[:, axis].ravel()
    starts = middles - reach
    ends = middles + reach
    covers = (np.abs(shapes.centres - point) <= halves)[:, ~axis].all(axis=1) & (starts > point @ toward)
    cut = starts[covers].min(initial=np.inf)
    is_upright = ~shapes.is_sphere & ((shapes.arms != 0).sum(axis=2) <= 1).all(axis=1)
    lost = np.where(is_upright & (starts < cut), np.maximum(ends - cut, 0) / 2, 0)
    kept = 1 - np.divide(lost, reach, out=np.zeros_like(lost), where=lost > 0)
    arms = shapes.arms * np.where(axis, kept[:, None, None], 1)
    return shapes._replace(centres=shapes.centres - np.outer(lost, toward), arms=arms).take(starts < cut)
