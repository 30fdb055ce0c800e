"""Pushes: moves that another body imposes, which leave the velocity as it is."""

from sweptbox.kernels.collision.clearance import is_near_platform, stays_within
from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.collision.impacts import GROUND_TANGENT, level_part
from sweptbox.kernels.collision.nearby import gather_solids
from sweptbox.kernels.data.scratch import EventLog, MoveState, Nearby
from sweptbox.kernels.data.state import NOBODY, Collider, World
from sweptbox.kernels.motion.assists import snap_to_ground
from sweptbox.kernels.motion.contact_flags import set_ground, update_contacts
from sweptbox.kernels.motion.slide import begin_move, move_and_slide
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, greater, lesser, zero


@inlined
def manhattan_length(vector: Vector) -> float:
    """An upper bound on a vector's length that needs no square root."""
    return dot(abs(vector), zero(vector) + 1.0)


@inlined
def push_margin(displacement: Vector) -> float:
    """The farthest that a push can take a body, since a slope adds height to it."""
    return manhattan_length(displacement) * (1 + GROUND_TANGENT)


@kernel
def push(
    world: World, nearby: Nearby, move: MoveState, log: EventLog, body: Collider, displacement: Vector, pusher: int
) -> None:
    """Slides a body through its solids, other than the pusher."""
    gather_solids(world, nearby, body, body.centre, body.extent + push_margin(displacement), pusher)
    begin_move(world, move, body, False)
    if nearby.count == 0:
        body.centre += displacement
    else:
        move_and_slide(world, nearby, move, log, body, displacement)


@kernel
def _push_among_solids(
    world: World, nearby: Nearby, move: MoveState, log: EventLog, body: Collider, displacement: Vector
) -> None:
    motion = world.motions[body.slot]
    stood, carrier = motion.on_ground, motion.carrier
    ground = world.controls[body.slot].ground - 1 if world.dynamics[body.slot].controlled else NOBODY
    push(world, nearby, move, log, body, displacement, NOBODY)
    update_contacts(world, nearby, move.contacts, body)
    if stood and not motion.on_ground:
        if motion.supported:
            motion.on_ground, motion.carrier = True, carrier
            set_ground(world, body.slot, ground)
        elif move.falls and dot(displacement, move.up) <= 0:
            slope = length(level_part(world, body.centre - move.start)) * GROUND_TANGENT
            if snap_to_ground(world, nearby, move, body, slope):
                update_contacts(world, nearby, move.contacts, body)


@inlined
def push_keeping_ground(
    world: World, nearby: Nearby, move: MoveState, log: EventLog, body: Collider, displacement: Vector
) -> None:
    """Pushes a body after its own move, keeping it on its ground and its contacts up to date."""
    start, end = body.centre, body.centre + displacement
    clear = stays_within(world.clearances[body.slot], start, displacement)
    if not clear or (
        nearby.platforms.count and is_near_platform(nearby, body, lesser(start, end), greater(start, end))
    ):
        _push_among_solids(world, nearby, move, log, body, displacement)
        end = body.centre
    body.centre = end + 0.0
