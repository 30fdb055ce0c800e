"""The last resort: takes the bodies that nothing else has parted back along their way, until they are apart.

They were apart where they began the tick, and no body goes forward again, so this ends with all of them apart and on
their own sides. It is for pile-ups at high speed, in which pushes lead to more overlaps than they take away.
"""

from sweptbox.kernels.collision.impacts import tick_displacement
from sweptbox.kernels.contacts.bodies import carried_start, need_details
from sweptbox.kernels.contacts.sides import measure_pair, record_measure, slop_between
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.solver import (
    END,
    Pair,
    append_if,
    is_stale,
    next_pair,
    other_entry,
    own_up,
    place_body,
)
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest

PARTIAL_HALTS = 6  # after these, a body goes all the way back


@kernel
def note_stuck(world: World, scratch: Scratch, entry: int) -> None:
    """Lists a body for `halt_bodies`."""
    need_details(world, scratch, entry)
    details = scratch.solver.details[entry]
    append_if(scratch.solver.stuck, entry, not details.stuck)
    details.stuck = True


@inlined
def _last_resort(world: World, scratch: Scratch, entry: int) -> Vector:
    """Returns how far back a body can be taken. It must stay with a platform, but can slip on a belt."""
    body = scratch.solver.bodies[entry]
    carrier = world.motions[body.slot].carrier
    if carrier >= 0 and world.dynamics[carrier].is_belt:
        return body.start + tick_displacement(world.colliders[carrier])
    return carried_start(world, scratch, entry)


@kernel
def _go_back(world: World, scratch: Scratch, entry: int, way: Vector, share: float, normal: Vector) -> None:
    """Takes a share off the way that a body has come toward another. If that one is below it, its fall is over."""
    body = scratch.solver.bodies[entry]
    details = scratch.solver.details[entry]
    if largest(abs(way)) > body.noise:
        if dot(normal, own_up(scratch.solver, body)) > 0:
            details.fall_speed = min(details.fall_speed, 0.0)
        details.halts = min(details.halts + 1, PARTIAL_HALTS + 1)
        place_body(scratch.solver, entry, body.position - way * (share if details.halts <= PARTIAL_HALTS else 1.0))


@inlined
def _halt_pair(world: World, scratch: Scratch, pair: Pair) -> None:
    """Measures a pair anew. If it overlaps, each of its bodies that has come toward the other goes back."""
    solver = scratch.solver
    body = solver.bodies[pair.first]
    other = solver.bodies[pair.second]
    push = pair.push
    pair.push = 0.0  # so that it is measured along the bodies' whole ways
    depth, normal = measure_pair(world, solver, pair)
    record_measure(pair, body, other, depth, normal)
    pair.push = push
    pair.measured_at = solver.clock
    if pair.depth <= slop_between(body, other) or pair.buried or pair.first_notices != pair.second_notices:
        return
    need_details(world, scratch, pair.first)
    need_details(world, scratch, pair.second)
    if solver.details[pair.first].spreads or solver.details[pair.second].spreads:
        return
    way = body.position - _last_resort(world, scratch, pair.first)
    other_way = other.position - _last_resort(world, scratch, pair.second)
    advance = max(-dot(way, pair.normal), 0.0)
    other_advance = max(dot(other_way, pair.normal), 0.0)
    is_enough = advance + other_advance >= pair.depth  # it is not, if they have come round each other
    share = pair.depth / (advance + other_advance) if is_enough else 0.5
    if advance > 0 or not is_enough:
        _go_back(world, scratch, pair.first, way, share, pair.normal)
    if other_advance > 0 or not is_enough:
        _go_back(world, scratch, pair.second, other_way, share, -pair.normal)


@kernel
def halt_bodies(world: World, scratch: Scratch) -> None:
    """Halts the bodies in the queue where they overlap others, and those that this backs them into."""
    solver = scratch.solver
    while solver.queue.count:
        solver.queue.count -= 1
        entry = solver.queue.entries[solver.queue.count]
        body = solver.bodies[entry]
        body.queued = False
        number = body.first_pair
        while number != END:
            pair = solver.pairs[number]
            if pair.depth > 0 or pair.push > 0 or is_stale(pair, body, solver.bodies[other_entry(pair, entry)]):
                _halt_pair(world, scratch, pair)
            number = next_pair(pair, entry)
