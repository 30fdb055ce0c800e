"""Copies what effects, parents and lifetimes can change of a body, besides its motion, out of a world and into one."""

from sweptbox.kernels.data.state import LOOP, World, note_edit
from sweptbox.kernels.writes import start_path
from sweptbox.runtime.jit import kernel
from sweptbox.runtime.vectors import largest
from sweptbox.search.kernels.state import Placement


@kernel
def read_placement(world: World, slot: int, placement: Placement) -> None:
    body = world.colliders[slot]
    dynamics = world.dynamics[slot]
    placement.centre = body.centre
    placement.placed = dynamics.placed
    placement.alive = body.alive
    placement.active = body.active
    placement.moves = body.moves
    placement.suspended = False
    if dynamics.path_length:
        placement.path_start = world.stops[dynamics.path_start].centre
    if dynamics.has_behaviour:
        placement.lifetime = world.behaviours[slot].lifetime
        placement.suspended = world.behaviours[slot].suspended


@kernel
def write_placement(world: World, slot: int, placement: Placement) -> None:
    """Gives a body a placement, and logs an edit if the world's cache depends on what that changes."""
    body = world.colliders[slot]
    dynamics = world.dynamics[slot]
    is_shifted = not body.moves and largest(abs(body.centre - placement.centre)) > 0
    if is_shifted or body.alive != placement.alive or body.active != placement.active or body.moves != placement.moves:
        note_edit(world, slot)
    body.centre = placement.centre
    dynamics.placed = placement.placed
    body.alive = placement.alive
    body.active = placement.active
    body.moves = placement.moves
    if dynamics.path_length and largest(abs(world.stops[dynamics.path_start].centre - placement.path_start)) > 0:
        loops = dynamics.path_mode == LOOP
        start_path(world.stops, dynamics.path_start, dynamics.path_length, loops, placement.path_start)
    if dynamics.has_behaviour:
        world.behaviours[slot].lifetime = placement.lifetime
        world.behaviours[slot].suspended = placement.suspended
