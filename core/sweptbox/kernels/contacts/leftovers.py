"""Finds what the passes over the constraints have left undone, and whose contacts are to be read."""

from sweptbox.kernels.collision.impacts import GROUND_COSINE
from sweptbox.kernels.contacts.sides import (
    has_changed_side,
    is_still_apart,
    measure_pair,
    measure_quickly,
    record_measure,
    slop_between,
)
from sweptbox.kernels.data.solver import (
    END,
    Pair,
    Solver,
    SolverBody,
    activate_if,
    enqueue,
    is_stale,
    noise_at,
    touching_gap,
)
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import dot, zero


@inlined
def _measure_again(world: World, solver: Solver, pair: Pair, body: SolverBody, other: SolverBody) -> bool:
    """Measures a stale pair. Returns False, and leaves it stale, if its push turns out to be on the wrong side."""
    depth, normal, is_sure = measure_quickly(world, pair, body, other)
    if not is_sure:
        depth, normal = measure_pair(world, solver, pair)
        if has_changed_side(pair, depth, normal):
            return False
    record_measure(pair, body, other, depth, normal)
    pair.measured_at = solver.clock
    return True


@kernel
def queue_leftovers(world: World, solver: Solver) -> None:
    """Has the solver visit the bodies that still overlap, or that have lost or gained a mover to stand on."""
    bodies = solver.bodies
    pairs = solver.pairs
    up = solver.up if solver.has_gravity else zero(solver.up)
    for number in range(solver.pair_count):
        pair = pairs[number]
        body = bodies[pair.first]
        other = bodies[pair.second]
        if is_still_apart(pair, body, other):
            continue
        is_pushed = pair.push > 0
        has_moved = is_stale(pair, body, other)
        is_measured = not has_moved or _measure_again(world, solver, pair, body, other)
        if (pair.stopped != END) & has_moved:  # its fall may go on from where it is now
            enqueue(solver, pair.stopped)
        touches = (pair.depth >= -touching_gap(body.position)) | is_pushed
        rise = dot(pair.normal, up) * touches
        body.stands |= pair.first_notices & (rise * (1 - 2 * body.flipped) >= GROUND_COSINE)
        other.stands |= pair.second_notices & (rise * (2 * other.flipped - 1) >= GROUND_COSINE)
        if body.responds | other.responds:
            activate_if(solver, pair.first, touches & body.responds)
            activate_if(solver, pair.second, touches & other.responds)
        allowed = noise_at(body.position) + slop_between(body, other) * (pair.shared & is_pushed)
        if (pair.depth > allowed) | (not is_measured):
            pair.measured_at = END
            enqueue(solver, pair.first if rise >= 0 else pair.second)
    for entry in range(solver.body_count if solver.has_gravity else 0):
        if bodies[entry].stands != bodies[entry].supported:
            enqueue(solver, entry)
