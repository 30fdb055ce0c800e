"""Refuses a request for a search whose answer would mislead."""

from itertools import product

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.queries import Filter
from sweptbox.definitions.reach import ReachRequest
from sweptbox.errors import InvalidInput
from sweptbox.kernels.data.state import IMMOVABLE
from sweptbox.runtime.tables import Array
from sweptbox.simulation.layers import check_layers
from sweptbox.simulation.rays import cast_rays
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.world_simulation import Simulation

INSTANT = 1e-9  # of a tick: enough to free a body, and too little to move it
SAMPLES = 17  # along each axis of the body
INSET = 0.999  # keeps the outermost samples off a floor that the body only touches


def check_request(scene: Scene, request: ReachRequest, limits: Limits) -> None:
    """Refuses a request that is over the limit, names an unknown layer, or has an agent that cannot be searched."""
    limits.check("max_states", request.max_states or 0, "max_states")
    _check_steerable(scene, request.body)
    check_layers("targets", request.targets, scene.layers.positions)
    check_layers("avoid", request.avoid, scene.layers.positions)
    _check_fit(scene, request.body)


def _check_steerable(scene: Scene, id: str) -> None:
    """Refuses a body that inputs cannot move."""
    scene.check_ids("body", [id])
    controller = scene.templates[scene.slots[id]].controller
    if controller is None:
        raise InvalidInput(f"body: {id!r} has no controller; give it one, {{}} for the defaults")
    if controller.patrol:
        raise InvalidInput(f"body: {id!r} patrols by itself; set its controller's patrol to null first")
    if not scene["colliders"]["active"][scene.slots[id]]:
        raise InvalidInput(f"body: {id!r} is inactive, so it cannot move; set active to true first")


def _sample_points(scene: Scene, slot: int) -> Array:
    """Returns points that are spread evenly through a body. The middle one is its centre."""
    colliders = scene["colliders"]
    unit_offsets = np.array(list(product(np.linspace(-INSET, INSET, SAMPLES), repeat=scene.dimensions)))
    radius = colliders["radius"][slot]
    if radius:
        offsets = radius * unit_offsets[(unit_offsets * unit_offsets).sum(axis=1) < 1]
    else:
        offsets = unit_offsets * colliders["half"][slot]
        if colliders["rotated"][slot]:
            offsets = offsets @ colliders["axes"][slot]
    return np.asarray(colliders["centre"][slot] + offsets)


def _isolate_with_solids(scene: Scene, slot: int) -> Simulation:
    """Returns a simulation of one body alone with the immovable solids, which it cannot be inside."""
    copy = scene.copy()
    colliders = copy["colliders"]
    is_kept = (colliders["weight"] == IMMOVABLE) & ~colliders["trigger"] & ~colliders["one_way"]
    is_kept[slot] = True
    colliders["active"] &= is_kept
    colliders["once"] = False
    copy.table.record.cache.stale = True
    return Simulation(copy)


def _any_in_narrow_gap(simulation: Simulation, solids: Filter, points: Array, size: Array) -> bool:
    """Returns whether any of some points is in a gap that is narrower than `size` along an axis."""
    for step in np.diag(size):
        ahead = cast_rays(simulation, points, points + step, solids, 1).fraction
        behind = cast_rays(simulation, points, points - step, solids, 1).fraction
        if (ahead + behind < INSET).any():
            return True
    return False


def _is_misplaced(scene: Scene, slot: int, simulation: Simulation, shift: Array) -> bool:
    """Returns whether the shift that frees a body from its solids takes it out of the room that it was put in."""
    body = scene.templates[slot]
    points = _sample_points(scene, slot)
    ignored = [id for id in body.extras.ignore if id in scene.slots]
    solids = Filter(mask=body.mask, exclude=(scene.ids[slot], *ignored))
    hits = cast_rays(simulation, points, points + shift, solids, 1)
    is_stopped = hits.fraction < 1
    taken_through = points[is_stopped & ~hits.inside]
    if not len(taken_through):
        return bool(hits.inside.all())
    if is_stopped[len(points) // 2]:  # its centre
        return True
    # The rest may only have poked through a thin floor, unless the body was meant for the gap that this is in.
    return _any_in_narrow_gap(simulation, solids, taken_through, 2 * scene["colliders"]["extent"][slot])


def _format_numbers(values: Array | tuple[float, ...], separator: str) -> str:
    return separator.join(f"{value:g}" for value in values)


def _check_fit(scene: Scene, id: str) -> None:
    """Refuses a body that is wholly inside solids, or that the first tick would crush or take out of its room.

    The first tick moves a body whose centre is in a solid out by the shortest way. That may lead through the ceiling
    or a wall, and a route from there says nothing of the level.
    """
    slot = scene.slots[id]
    if not scene["motions"]["unsettled"][slot]:  # only an edit can put a body inside its solids
        return
    simulation = _isolate_with_solids(scene, slot)
    world = simulation.scene.table.record
    world.run.ticks_left = 1
    world.run.stopped = False
    simulation.run_ticks(INSTANT)
    shift = simulation.scene["colliders"]["origin"][slot] - scene["colliders"]["centre"][slot]
    was_resized = scene["motions"]["outgrown"][slot] or scene["motions"]["former_sole"][slot] != 0
    position = scene["colliders"]["centre"][slot] - scene["dynamics"]["offset"][slot]
    if simulation.scene["motions"]["outgrown"][slot] and not was_resized:
        outcome = "crush it"
    elif shift.any() and _is_misplaced(scene, slot, simulation, shift):
        outcome = f"take it through solids to {_format_numbers(position + shift, ', ')}"
    else:
        return
    body = scene.templates[slot]
    size = f"size {_format_numbers(body.size, ' by ')}" if body.size else f"radius {body.radius:g}"
    raise InvalidInput(
        f"body: {id!r}, of {size}, does not fit at {_format_numbers(position, ', ')}, and the first tick would "
        f"{outcome}; make it smaller, or give it more room"
    )
