"""Lets a crate shield what is behind it, from the own move of a body and from its hits."""

from sweptbox.kernels.collision.clearance import invalidate_clearance
from sweptbox.kernels.collision.geometry import MISS
from sweptbox.kernels.collision.impacts import GROUND, move_until_impact, surface_kind, up_of
from sweptbox.kernels.collision.nearby import gather_solids
from sweptbox.kernels.contacts.bodies import list_planes, load_fall, need_details
from sweptbox.kernels.contacts.sides import SAME_SIDE, is_fast, slop_between, sweep_pair
from sweptbox.kernels.data.contacts import clip_to_plane
from sweptbox.kernels.data.events import cancel_events
from sweptbox.kernels.data.scratch import Scratch, Waypoint, carried_centre
from sweptbox.kernels.data.solver import (
    END,
    Pair,
    Solver,
    next_pair,
    normal_at,
    notices_other,
    other_entry,
    place_body,
    touching_gap,
)
from sweptbox.kernels.data.state import NOBODY, STOP, World
from sweptbox.kernels.motion.contact_flags import update_contacts
from sweptbox.kernels.motion.integration import integrate_velocity, own_acceleration
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, zero

IN_BETWEEN = 0.5  # a cosine: a mover that is met at a wider angle to the solid is only brushed
PROBE_SHARE = 1e-3  # of what an impact leaves of a move


@kernel
def _mover_in_way(
    world: World, solver: Solver, entry: int, start: Vector, end: Vector, began: float, ended: float, behind: Vector
) -> int:
    """Returns a pair whose other body is in the way of one leg of a move, or END.

    It counts if the solid with the normal `behind` is behind it, or if the straight line of the whole move misses it.
    """
    body = solver.bodies[entry]
    is_new_surface = abs(dot(body.start - end, behind)) > touching_gap(body)  # substeps hop down one slope
    number = body.first_pair
    while number != END:
        pair = solver.pairs[number]
        other = solver.bodies[other_entry(pair, entry)]
        way = other.position - other.start
        offset = start - (other.start + way * began)
        step = end - (other.start + way * ended) - offset
        fraction, normal = sweep_pair(world, body, other, offset, step)
        if 0 <= fraction < 1 and notices_other(pair, entry):
            is_alike = surface_kind(world, solver.up, normal) == surface_kind(world, solver.up, behind)
            is_missed = began > 0 and pair.depth < -slop_between(body, other) and is_fast(body, other, step)
            if is_missed or (is_new_surface and is_alike and dot(normal, behind) > IN_BETWEEN):
                return number
        number = next_pair(pair, entry)
    return END


@kernel
def _rewind(world: World, scratch: Scratch, entry: int, centre: Vector, velocity: Vector, first_event: int) -> None:
    """Puts a body back to an earlier point of its own move, and cancels its events from `first_event` on."""
    solver = scratch.solver
    body = solver.bodies[entry]
    shape = world.colliders[body.slot]
    cancel_events(scratch.log, first_event, scratch.tracks[body.slot].end_event)
    shape.centre = solver.bounds[entry].arrival = centre
    world.motions[body.slot].velocity = velocity
    invalidate_clearance(world, body.slot)
    gather_solids(world, scratch.nearby, shape, centre, shape.extent, NOBODY)
    update_contacts(world, scratch.nearby, scratch.move.contacts, shape, False)
    need_details(world, scratch, entry)
    list_planes(world, scratch, entry)
    load_fall(world, scratch, entry, False)
    place_body(solver, entry, centre)


@inlined
def _velocity_without(world: World, slot: int, impact: Waypoint) -> Vector:
    """Returns a body's velocity without an impact: as it was then, with what later substeps added along the solid."""
    if world.settings.substeps == 0 or world.dynamics[slot].response == STOP:
        return impact.velocity
    up = up_of(world, world.colliders[slot])
    blocked = up if surface_kind(world, up, impact.normal) == GROUND else impact.normal
    gained = world.motions[slot].velocity - impact.velocity
    return impact.velocity + (gained - blocked * dot(gained, blocked))


@inlined
def _undo_impact(world: World, scratch: Scratch, entry: int, impact: Waypoint) -> None:
    """Puts a body back to just before an impact. Of the rest of its move it keeps what goes along the solid."""
    body = scratch.solver.bodies[entry]
    rest = body.position - impact.position
    _rewind(world, scratch, entry, impact.position, _velocity_without(world, body.slot, impact), impact.first_event)
    body.position += rest - impact.normal * dot(rest, impact.normal)
    body.on_solid = False  # it has yet to be seen whether it gets that far
    load_fall(world, scratch, entry, True)


@inlined
def _first_mover_met(world: World, solver: Solver, entry: int, impact: Waypoint) -> tuple[float, Vector]:
    """Returns the fraction of the way to its first impact at which a body meets a mover, or MISS, and the normal."""
    body = solver.bodies[entry]
    soonest = MISS
    met = zero(impact.normal)
    number = body.first_pair
    while number != END:
        pair = solver.pairs[number]
        other = solver.bodies[other_entry(pair, entry)]
        step = impact.centre - body.start - (other.position - other.start) * impact.time
        # At an exact corner the impact comes before any way is made, so the sweep goes a little farther.
        fraction, normal = sweep_pair(world, body, other, body.start - other.start, step + impact.rest * PROBE_SHARE)
        if 0 <= fraction < min(soonest, 1.0) and notices_other(pair, entry):
            soonest = fraction
            met = normal
        number = next_pair(pair, entry)
    return soonest, met


@inlined
def _unhindered(world: World, solver: Solver, entry: int, impact: Waypoint) -> tuple[Vector, Vector]:
    """Returns the centre and the velocity with which a body would have ended its own move, but for an impact."""
    body = solver.bodies[entry]
    centre = impact.position + impact.rest
    velocity = impact.velocity
    step = solver.dt / max(world.settings.substeps, 1)
    for _ in range(impact.substeps_left):
        before = velocity
        velocity = integrate_velocity(
            world, world.dynamics[body.slot], before, own_acceleration(world, body.slot), step
        )
        centre += (before + velocity) * (step / 2)
    normal = impact.normal
    own_velocity = world.motions[body.slot].velocity
    return (
        body.position + normal * dot(centre - body.position, normal),
        own_velocity + normal * dot(velocity - own_velocity, normal),
    )


@kernel
def _slide_past_joint(world: World, scratch: Scratch, entry: int, impact: Waypoint) -> bool:
    """Undoes a body's first impact if it has come only from going into a mover. Returns whether it did.

    So a body that slides along crates does not catch on a solid that is flush with them.
    """
    solver = scratch.solver
    fraction, normal = _first_mover_met(world, solver, entry, impact)
    if fraction == MISS or abs(dot(normal, impact.normal)) > IN_BETWEEN:
        return False
    body = solver.bodies[entry]
    shape = world.colliders[body.slot]
    start = carried_centre(scratch, shape)
    end, velocity = _unhindered(world, solver, entry, impact)
    approach = (impact.position - start + impact.rest * PROBE_SHARE) * fraction
    slide = clip_to_plane(end - start - approach, normal)
    gather_solids(world, scratch.nearby, shape, start, shape.extent + abs(approach) + abs(slide), NOBODY)
    centre = move_until_impact(world, scratch.nearby, shape, start, approach)[0]
    centre = move_until_impact(world, scratch.nearby, shape, centre, slide)[0]
    if dot(centre - impact.position, impact.normal) >= -touching_gap(body):
        invalidate_clearance(world, body.slot)  # its surroundings may be new
        return False
    _rewind(world, scratch, entry, centre, velocity, impact.first_event)
    motion = world.motions[body.slot]
    if motion.on_solid:
        motion.velocity = clip_to_plane(velocity, up_of(world, shape))
    load_fall(world, scratch, entry, not motion.on_solid)
    return True


@kernel
def take_back_shielded_moves(world: World, scratch: Scratch, entry: int) -> None:
    """Rewinds a body's own move to the first leg in which it meets a mover, unless the straight line does as well.

    The solver sees only the straight line from where a body began to where it is. So a body that meets a mover after an
    impact, off that line, waits at the impact for the next tick.
    """
    solver = scratch.solver
    body = solver.bodies[entry]
    track = scratch.tracks[body.slot]
    corner = body.start
    resume_at = body.start
    began = 0.0
    kept = 0  # waypoints, up to `corner`
    for number in range(track.firm_waypoints):
        impact = scratch.log.waypoints[track.first_waypoint + number]
        if largest(abs(impact.normal)) == 0:
            continue
        blocker = _mover_in_way(world, solver, entry, corner, impact.centre, began, impact.time, impact.normal)
        if blocker != END:
            if kept:
                _rewind(world, scratch, entry, resume_at, impact.velocity, impact.first_event)
            else:
                _undo_impact(world, scratch, entry, impact)
            track.firm_waypoints = track.waypoint_count = kept
            return
        if kept == 0 and _slide_past_joint(world, scratch, entry, impact):
            track.firm_waypoints = track.waypoint_count = 0
            return
        corner = impact.centre
        resume_at = impact.position
        began = impact.time
        kept = number + 1
    if _mover_in_way(world, solver, entry, corner, body.position, began, 1.0, zero(corner)) != END:
        _rewind(world, scratch, entry, resume_at, world.motions[body.slot].velocity, track.end_event)
        track.waypoint_count = kept


@kernel
def is_shielded(solver: Solver, entry: int, pair: Pair) -> bool:
    """Returns whether the gap of a pair has room for a third body that is nearer to one of the two, on that side.

    A fast body overlaps all of a row at first, so the passes may leave it a push on one that it has never reached.
    """
    body = solver.bodies[entry]
    normal = normal_at(pair, entry)
    number = body.first_pair
    while number != END:
        nearer = solver.pairs[number]
        shield = solver.bodies[other_entry(nearer, entry)]
        fits = 2 * (shield.thickness - 2 * slop_between(body, shield)) <= -pair.depth
        if fits and nearer.depth > pair.depth and dot(normal_at(nearer, entry), normal) > SAME_SIDE:
            return True
        number = next_pair(nearer, entry)
    return False
