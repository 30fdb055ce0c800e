"""Takes back a body's impact on a solid, if a mover was in the way. So a crate shields what is behind it."""

from sweptbox.kernels.collision.clearance import invalidate_clearance
from sweptbox.kernels.collision.impacts import surface_kind
from sweptbox.kernels.collision.nearby import gather_solids
from sweptbox.kernels.contacts.bodies import list_planes, load_fall, need_details
from sweptbox.kernels.contacts.sides import sweep_pair
from sweptbox.kernels.data.events import cancel_events
from sweptbox.kernels.data.scratch import Scratch, Waypoint
from sweptbox.kernels.data.solver import END, Solver, next_pair, notices_other, other_entry, place_body
from sweptbox.kernels.data.state import NOBODY, World
from sweptbox.kernels.motion.contact_flags import update_contacts
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest

IN_BETWEEN = 0.5  # a cosine: a mover that is met at a wider angle to the solid is only brushed


@inlined
def _meets_mover(world: World, solver: Solver, entry: int, start: Vector, began: float, impact: Waypoint) -> bool:
    """Returns whether a body meets a mover on its way from `start` to an impact, with the solid behind that mover."""
    body = solver.bodies[entry]
    number = body.first_pair
    while number != END:
        pair = solver.pairs[number]
        other = solver.bodies[other_entry(pair, entry)]
        way = other.position - other.start
        offset = start - (other.start + way * began)
        step = impact.centre - (other.start + way * impact.time) - offset
        if notices_other(pair, entry):
            fraction, normal = sweep_pair(world, body, other, offset, step)
            is_alike = surface_kind(world, solver.up, normal) == surface_kind(world, solver.up, impact.normal)
            if 0 <= fraction < 1 and is_alike and dot(normal, impact.normal) > IN_BETWEEN:
                return True
        number = next_pair(pair, entry)
    return False


@inlined
def _rewind(world: World, scratch: Scratch, entry: int, impact: Waypoint) -> None:
    """Puts a body back to just before an impact. Of the rest of its move it keeps what goes along the solid."""
    body = scratch.solver.bodies[entry]
    shape = world.colliders[body.slot]
    cancel_events(scratch.log, impact.first_event, scratch.tracks[body.slot].end_event)
    rest = shape.centre - impact.position
    shape.centre = scratch.solver.bounds[entry].arrival = impact.position
    world.motions[body.slot].velocity = impact.velocity
    invalidate_clearance(world, body.slot)
    gather_solids(world, scratch.nearby, shape, shape.centre, shape.extent, NOBODY)
    update_contacts(world, scratch.nearby, scratch.move.contacts, shape, False)
    need_details(world, scratch, entry)
    list_planes(world, scratch, entry)
    body.on_solid = False  # it has yet to be seen whether it gets that far
    load_fall(world, scratch, entry, True)
    place_body(scratch.solver, entry, shape.centre + rest - impact.normal * dot(rest, impact.normal))


@kernel
def take_back_shielded_impacts(world: World, scratch: Scratch, entry: int) -> None:
    """Rewinds a body's own move to the first impact that a mover would have kept it from, if there is one."""
    body = scratch.solver.bodies[entry]
    track = scratch.tracks[body.slot]
    start = body.start
    began = 0.0
    for number in range(track.firm_waypoints):
        impact = scratch.log.waypoints[track.first_waypoint + number]
        if largest(abs(impact.normal)) == 0:
            continue
        if _meets_mover(world, scratch.solver, entry, start, began, impact):
            _rewind(world, scratch, entry, impact)
            body.start = start
            track.firm_waypoints = track.waypoint_count = number if began > 0 else 0
            return
        start = impact.centre
        began = impact.time
