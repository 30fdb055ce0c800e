"""Where the agent can go: the bounds of everything that it can touch, and the voids within those."""

import numpy as np

from sweptbox.runtime.tables import Array
from sweptbox.search.abilities import Abilities
from sweptbox.search.body_columns import BodyColumns
from sweptbox.search.classification import BodyGroups
from sweptbox.search.kernels.state import TARGET
from sweptbox.simulation.scene import Scene

MAX_VOIDS = 8  # on each axis
VOID_RANGES = 4.0  # of the agent's jump, by which a void keeps clear of what is on either side


def _occupied_boxes(scene: Scene, groups: BodyGroups) -> Array:
    """Returns the (n, 2, dimensions) corners of all that the agent can touch, wherever paths and effects take it."""
    bodies = BodyColumns(scene)
    influence = groups.influence
    gravity_scales = scene["dynamics"]["gravity_scale"][: len(scene.ids)]
    falling = bodies.movable & (gravity_scales * scene.table.record.settings.gravity != 0)
    is_target = groups.roles[1:] & TARGET != 0
    counted = (influence.present & (is_target | bodies.zone | ~(bodies.trigger | falling))) | influence.acting
    counted[groups.agent] = True
    boxes = [np.stack([bodies.centre - bodies.extent, bodies.centre + bodies.extent], axis=1)[counted]]
    for slot, stops in scene.paths.items():
        boxes.append([[stops["centre"].min(0) - bodies.extent[slot], stops["centre"].max(0) + bodies.extent[slot]]])
    for rule in groups.rules:
        if rule.effect.position is not None:
            reach = (np.abs(bodies.offset) + bodies.extent)[rule.targets].max(axis=0)
            named = (bodies.centre - bodies.offset)[rule.destinations]
            points = named if isinstance(rule.effect.position, str) else np.array([rule.effect.position])
            boxes.append(np.stack([points - reach, points + reach], axis=1))
    report = scene.level_index.report
    if report and report.box_bounds:
        boxes.append([np.cumsum(np.reshape(report.box_bounds, (2, 3)), axis=0)])

    edges = np.sort(scene.level_index.edges.reshape(-1, 2, 2), axis=1)
    edge_boxes = np.tile(bodies.centre[groups.agent], (len(edges), 2, 1))  # in 3D they have no end along z
    edge_boxes[..., :2] = edges
    return np.concatenate([*boxes, edge_boxes])


def _find_voids(boxes: Array, clearance: Array) -> list[tuple[Array, Array]]:
    """Returns the start and the length, as vectors along one axis, of each long stretch that no box reaches into."""
    voids = []
    for axis, unit in enumerate(np.eye(len(clearance))):
        lows, highs = boxes[np.argsort(boxes[:, 0, axis]), :, axis].T
        starts = np.maximum.accumulate(highs)[:-1] + clearance[axis]
        lengths = lows[1:] - clearance[axis] - starts
        longest = np.argsort(-lengths, kind="stable")[:MAX_VOIDS]
        voids += [(unit * starts[index], unit * lengths[index]) for index in longest if lengths[index] > 0]
    return voids


def search_bounds(
    scene: Scene, groups: BodyGroups, abilities: Abilities
) -> tuple[Array, Array, list[tuple[Array, Array]]]:
    """Returns the low and high corner of the places that the agent can have a use for, and the fields of each `Void`.

    Only a level in which effects move things has voids, since only there are far places a part of the way.
    """
    boxes = _occupied_boxes(scene, groups)
    reach = scene["colliders"]["extent"][groups.agent] + abilities.throw_range
    has_far_places = any(rule.effect.position is not None for rule in groups.rules)
    voids = _find_voids(boxes, VOID_RANGES * abilities.jump_range) if has_far_places else []
    return boxes[:, 0].min(axis=0) - reach, boxes[:, 1].max(axis=0) + reach, voids
