"""Checks that a search's body fits where it starts.

The first tick moves a body out of its solids by the shortest way. For one that is too large for its room, that way
leads through the ceiling or a wall, and a route from there says nothing of the level.
"""

from itertools import product

import numpy as np

from sweptbox.definitions.queries import Filter
from sweptbox.errors import InvalidInput
from sweptbox.kernels.data.state import IMMOVABLE
from sweptbox.runtime.tables import Array
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.queries import cast_rays
from sweptbox.simulation.scene import Scene

INSTANT = 1e-9  # of a tick: enough to free a body, and too little to move it
SAMPLES = 17  # along each axis of the body
INSET = 0.999  # keeps the outermost samples off a floor that the body only touches


def _points_of(scene: Scene, slot: int) -> Array:
    """Points that are spread evenly through a body. The middle one is its centre."""
    colliders = scene["colliders"]
    shares = np.array(list(product(np.linspace(-INSET, INSET, SAMPLES), repeat=scene.dimensions)))
    if radius := colliders["radius"][slot]:
        offsets = radius * shares[(shares * shares).sum(axis=1) < 1]
    else:
        offsets = shares * colliders["half"][slot]
        offsets = offsets @ colliders["axes"][slot] if colliders["rotated"][slot] else offsets
    return np.asarray(colliders["centre"][slot] + offsets)


def _among_solids(scene: Scene, slot: int) -> Simulation:
    """A copy of a scene with only one body and the solids that it cannot be inside."""
    copy = scene.copy()
    colliders = copy["colliders"]
    is_kept = (colliders["weight"] == IMMOVABLE) & ~colliders["trigger"] & ~colliders["one_way"]
    is_kept[slot] = True
    colliders["active"] &= is_kept
    colliders["once"] = False
    copy.table.record.stale = True
    return Simulation([copy])


def _are_cramped(simulation: Simulation, solids: Filter, points: Array, size: Array) -> bool:
    """Whether any of some points is in a gap that is narrower, along an axis, than a size."""
    for step in np.diag(size):
        ahead = cast_rays(simulation, points, points + step, solids, 1).fraction
        behind = cast_rays(simulation, points, points - step, solids, 1).fraction
        if (ahead + behind < INSET).any():
            return True
    return False


def _is_misplaced(scene: Scene, slot: int, simulation: Simulation, way: Array) -> bool:
    """Whether moving a body some way, among the solids of a simulation, would take it out of where it was put."""
    body = scene.templates[slot]
    points = _points_of(scene, slot)
    ignored = [id for id in body.extras.ignore if id in scene.slots]
    solids = Filter(mask=body.mask, exclude=(scene.ids[slot], *ignored))
    hits = cast_rays(simulation, points, points + way, solids, 1)
    is_stopped = hits.fraction < 1
    taken_through = points[is_stopped & ~hits.inside]
    if not len(taken_through):
        return bool(hits.inside.all())
    if is_stopped[len(points) // 2]:  # its centre
        return True
    # The rest may only have poked through a thin floor, unless the body was meant for the gap that this is in.
    return _are_cramped(simulation, solids, taken_through, 2 * scene["colliders"]["extent"][slot])


def _numbers(values: Array | tuple[float, ...], between: str) -> str:
    return between.join(f"{value:g}" for value in values)


def check_fit(scene: Scene, id: str) -> None:
    """Refuses a body that is wholly inside solids, or that the first tick would take out of its room through them."""
    slot = scene.slots[id]
    if not scene["motions"]["unsettled"][slot]:  # only an edit can put a body inside its solids
        return
    simulation = _among_solids(scene, slot)
    world = simulation.scene.table.record
    world.ticks_left = 1
    world.stopped = False
    simulation.run_ticks(INSTANT)
    way = simulation.scene["colliders"]["origin"][slot] - scene["colliders"]["centre"][slot]
    if way.any() and _is_misplaced(scene, slot, simulation, way):
        body = scene.templates[slot]
        size = f"size {_numbers(body.size, ' by ')}" if body.size else f"radius {body.radius:g}"
        position = scene["colliders"]["centre"][slot] - scene["dynamics"]["offset"][slot]
        raise InvalidInput(
            f"body: {id!r}, of {size}, does not fit at {_numbers(position, ', ')}, and the first tick would take it "
            f"through solids to {_numbers(position + way, ', ')}; make it smaller, or give it more room"
        )
