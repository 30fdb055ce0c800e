"""The contact stage: keeps the movers that notice each other apart, after each has made its own move.

It gathers bodies and pairs into lists, warm starts them, solves on the lists, and reads the result once. Only when a
body's new position takes it to a solid or a neighbour that the lists lack does it add those and solve again.
"""

from sweptbox.kernels.collision.impacts import GROUND_COSINE
from sweptbox.kernels.contacts.bodies import load_bodies, need_details
from sweptbox.kernels.contacts.constraints import hold_lighter_bodies, list_constraints, solve_constraints
from sweptbox.kernels.contacts.holds import spread_planes
from sweptbox.kernels.contacts.pairs import list_pairs, pair_strays
from sweptbox.kernels.contacts.pushing import apply_positions
from sweptbox.kernels.contacts.results import read_results
from sweptbox.kernels.contacts.shielding import take_back_shielded_impacts
from sweptbox.kernels.contacts.sides import measure_stale_pairs, slop_between
from sweptbox.kernels.contacts.sleep import fall_asleep, wake_islands_near, wake_moved
from sweptbox.kernels.contacts.visits import visit_bodies
from sweptbox.kernels.contacts.warm_start import choose_pushes, recall_pushes, warm_start
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.solver import END, Solver, activate_if, enqueue, fits_lists, noise_at, own_up, touching_gap
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import dot

MAX_ROUNDS = 64  # of visits; each finds at least one more solid or neighbour


@inlined
def _reset_solver(world: World, solver: Solver, dt: float) -> None:
    solver.up = world.settings.up
    solver.has_gravity = world.settings.gravity != 0
    solver.dt = dt
    solver.iterations = world.settings.iterations
    solver.clock = solver.constraint_count = 0
    solver.active.count = solver.strays.count = solver.queue.count = 0


@inlined
def _correct_own_moves(world: World, scratch: Scratch) -> bool:
    """Takes back the impacts and the falls that movers were in the way of. Returns whether any pair overlapped."""
    solver = scratch.solver
    for item in range(solver.struck.count):
        if solver.bodies[solver.struck.entries[item]].first_pair != END:
            take_back_shielded_impacts(world, scratch, solver.struck.entries[item])
    has_overlap = measure_stale_pairs(world, solver)
    for number in range(solver.pair_count if solver.has_gravity and has_overlap else 0):
        pair = solver.pairs[number]
        rise = dot(pair.normal, own_up(solver, solver.bodies[pair.first]))
        upper = pair.first if rise > 0 else pair.second
        body = solver.bodies[upper]
        has_fallen = dot(body.start - body.position, own_up(solver, body)) != 0
        if (pair.depth > noise_at(body.position)) & (rise != 0) & has_fallen & (not body.on_solid):
            enqueue(solver, upper)
    visit_bodies(world, scratch, False)
    return has_overlap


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
    measure_stale_pairs(world, solver)


@inlined
def _queue_unfinished(solver: Solver) -> None:
    """Has the solver visit the bodies that still overlap, or that have lost or gained a mover to stand on."""
    bodies = solver.bodies
    for number in range(solver.pair_count):
        pair = solver.pairs[number]
        body = bodies[pair.first]
        other = bodies[pair.second]
        touches = (pair.depth >= -touching_gap(body.position)) | (pair.push > 0)
        if solver.has_gravity:
            body.stands |= touches & pair.first_notices & (dot(pair.normal, own_up(solver, body)) >= GROUND_COSINE)
            other.stands |= touches & pair.second_notices & (dot(pair.normal, own_up(solver, other)) <= -GROUND_COSINE)
        if body.responds | other.responds:
            activate_if(solver, pair.first, touches & body.responds)
            activate_if(solver, pair.second, touches & other.responds)
        allowed = noise_at(body.position) + slop_between(body, other) * (pair.shared & (pair.push > 0))
        if (pair.depth > allowed) | (pair.measured_at == END):
            pair.measured_at = END
            enqueue(solver, pair.first)
            enqueue(solver, pair.second)
    for entry in range(solver.body_count if solver.has_gravity else 0):
        if bodies[entry].stands != bodies[entry].supported:
            enqueue(solver, entry)


@inlined
def _solve(world: World, scratch: Scratch) -> None:
    """Parts the listed pairs, and moves the bodies in the world."""
    solver = scratch.solver
    for item in range(solver.walled.count):
        if (
            solver.bodies[solver.walled.entries[item]].irregular
            or solver.bodies[solver.walled.entries[item]].first_pair != END
        ):
            need_details(world, scratch, solver.walled.entries[item])
    if _correct_own_moves(world, scratch) and fits_lists(solver):
        _part_in_shares(world, scratch)
    _queue_unfinished(solver)
    applied_at = 0
    for _ in range(MAX_ROUNDS):
        visit_bodies(world, scratch, True)
        since = applied_at
        applied_at = solver.clock
        if applied_at > since and apply_positions(world, scratch, since):
            pair_strays(world, scratch)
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
    solver.missed_sleeper = (
        asleep > 0 and solver.strays.count > 0 and wake_islands_near(world, scratch, _farthest_stray(solver))
    )
    if solver.missed_sleeper or not fits_lists(solver):
        return
    read_results(world, scratch)
    choose_pushes(solver)
    if is_whole_tick and not world.settings.sweeps_all:
        fall_asleep(world, solver)
