"""The contact stage: keeps the movers that notice each other apart, after each has made its own move.

It gathers bodies and pairs into lists, warm starts them, solves on the lists, and reads the result once. Only when a
body's new position takes it to a solid or a neighbour that the lists lack does it add those and solve again.
"""

from sweptbox.kernels.collision.impacts import GROUND_COSINE
from sweptbox.kernels.contacts.bodies import load_bodies, need_details
from sweptbox.kernels.contacts.constraints import hold_lighter_bodies, list_constraints, solve_constraints
from sweptbox.kernels.contacts.halting import halt_bodies
from sweptbox.kernels.contacts.holds import spread_planes
from sweptbox.kernels.contacts.pairs import list_pairs, pair_strays
from sweptbox.kernels.contacts.pushing import apply_positions
from sweptbox.kernels.contacts.results import read_results
from sweptbox.kernels.contacts.shielding import take_back_shielded_moves
from sweptbox.kernels.contacts.sides import (
    has_changed_side,
    is_still_apart,
    measure_pair,
    measure_quickly,
    record_measure,
    slop_between,
)
from sweptbox.kernels.contacts.sleep import fall_asleep, wake_islands_near, wake_moved
from sweptbox.kernels.contacts.visits import visit_bodies
from sweptbox.kernels.contacts.warm_start import choose_pushes, recall_pushes, warm_start
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.solver import (
    END,
    Pair,
    Solver,
    SolverBody,
    activate_if,
    enqueue,
    fits_lists,
    is_stale,
    noise_at,
    touching_gap,
)
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import dot, zero

MAX_ROUNDS = 64  # of visits; each finds at least one more solid or neighbour


@inlined
def _reset_solver(world: World, solver: Solver, dt: float) -> None:
    solver.up = world.settings.up
    solver.has_gravity = world.settings.gravity != 0
    solver.dt = dt
    solver.iterations = world.settings.iterations
    solver.clock = solver.constraint_count = 0
    solver.active.count = solver.strays.count = solver.stuck.count = solver.queue.count = 0


@inlined
def _correct_own_moves(world: World, scratch: Scratch) -> None:
    """Takes back the impacts and the falls that movers were in the way of."""
    solver = scratch.solver
    for item in range(solver.struck.count):
        if solver.bodies[solver.struck.entries[item]].first_pair != END:
            take_back_shielded_moves(world, scratch, solver.struck.entries[item])
    solver.has_overlap |= solver.queue.count > 0
    visit_bodies(world, scratch, False)


@inlined
def _part_in_shares(world: World, scratch: Scratch) -> None:
    """Finds what pins which body, and solves the constraints from a warm start."""
    solver = scratch.solver
    for item in range(solver.walled.count):
        entry = solver.walled.entries[item]
        if solver.bodies[entry].first_pair != END:
            spread_planes(solver, entry)
    if world.cache.has_uneven_pairs:
        hold_lighter_bodies(solver)
    recall_pushes(world, solver)
    plane_count = list_constraints(solver)
    if world.push_count:
        warm_start(solver, plane_count)
    solve_constraints(solver, plane_count)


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
def _queue_unfinished(world: World, solver: Solver) -> None:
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


@inlined
def _solve(world: World, scratch: Scratch) -> None:
    """Parts the listed pairs, and moves the bodies in the world."""
    solver = scratch.solver
    for item in range(solver.walled.count):
        body = solver.bodies[solver.walled.entries[item]]
        if body.irregular or body.first_pair != END:
            need_details(world, scratch, solver.walled.entries[item])
    _correct_own_moves(world, scratch)
    if solver.has_overlap and fits_lists(solver):
        _part_in_shares(world, scratch)
    _queue_unfinished(world, solver)
    applied_at = 0
    is_halting = False
    for round in range(2 * MAX_ROUNDS):
        if is_halting:
            halt_bodies(world, scratch)
        else:
            visit_bodies(world, scratch, True)
        since = applied_at
        applied_at = solver.clock
        if applied_at > since and apply_positions(world, scratch, since):
            pair_strays(world, scratch)
        if not is_halting and (solver.queue.count == 0 or round == MAX_ROUNDS):
            is_halting = True
            for item in range(solver.stuck.count):
                enqueue(solver, solver.stuck.entries[item])
        if solver.queue.count == 0 or not fits_lists(solver):
            break


@inlined
def _farthest_stray(solver: Solver) -> float:
    farthest = 0.0
    for item in range(solver.strays.count):
        farthest = max(farthest, solver.details[solver.strays.entries[item]].excess)
    return farthest


@kernel
def resolve_contacts(world: World, scratch: Scratch, dt: float) -> None:
    """Parts the movers that overlap, and stops the falls of those that land on others.

    It gives up if a list is too short, or if a body is pushed up to a sleeping one. The tick must then be run again.
    """
    solver = scratch.solver
    is_whole_tick = dt == world.settings.dt
    awake, asleep = wake_moved(world, not (world.cache.may_sleep and is_whole_tick))
    world.cache.may_sleep = True
    world.cache.all_asleep = asleep == world.cache.mover_count
    if awake == 0:
        return
    if 0 < asleep < awake:  # it is quicker to solve them than to test them
        asleep = wake_moved(world, True)[1]
    _reset_solver(world, solver, dt)
    load_bodies(world, scratch)
    if asleep and fits_lists(solver) and wake_islands_near(world, scratch, 0.0):
        load_bodies(world, scratch)
    if fits_lists(solver):
        list_pairs(world, scratch)
    if not fits_lists(solver):
        return
    _solve(world, scratch)
    if asleep and solver.strays.count:
        solver.missed_sleeper = wake_islands_near(world, scratch, _farthest_stray(solver))
    if solver.missed_sleeper or not fits_lists(solver):
        return
    read_results(world, scratch)
    choose_pushes(solver)
    if is_whole_tick and not world.settings.sweeps_all:
        fall_asleep(world, solver)
