"""Finds the movers that edited bodies stand on, so that one placed on a crate can jump and ride at once."""

from sweptbox.kernels.collision.broad_phase import build_index, search_around, stage_body
from sweptbox.kernels.collision.geometry import penetration, tolerance_between
from sweptbox.kernels.contacts.pairs import is_blocked_by
from sweptbox.kernels.data.filtering import meets_movers
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.solver import MAX_NEIGHBOURS
from sweptbox.kernels.data.state import Collider, World
from sweptbox.kernels.motion.contact_flags import update_supports
from sweptbox.runtime.jit import inlined, kernel


@inlined
def _keep_touching(world: World, scratch: Scratch, body: Collider, found: int) -> int:
    """Keeps those of the first `found` neighbours that a body touches and is not inside. Returns how many."""
    count = 0
    for item in range(found):
        other = world.colliders[scratch.neighbours[item]]
        depth, _ = penetration(body, body.centre, other, world.settings.up)
        if abs(depth) <= tolerance_between(body, other) and is_blocked_by(world, body, other):
            scratch.neighbours[count] = other.slot
            count += 1
    return count


@kernel
def find_supports_of_edited(world: World, scratch: Scratch) -> None:
    """Updates the ground of each unsettled body that touches other movers."""
    count = 0
    edited = 0
    for item in range(world.cache.mover_count):
        body = world.colliders[world.cache.moving_slots[item]]
        if meets_movers(world, body):
            count = stage_body(scratch.staging, count, body, body.centre, body.extent, body.radius)
            edited += world.motions[body.slot].unsettled
    if edited == 0:
        return
    index = scratch.moving_index
    build_index(index, scratch.staging, count, edited)
    for item in range(count):
        staged = scratch.staging.bounds[item]
        body = world.colliders[staged.slot]
        if world.motions[body.slot].unsettled:
            slack = 2 * tolerance_between(body, body)
            found = search_around(index, staged.place, 0, slack, MAX_NEIGHBOURS, scratch.neighbours)
            touching = _keep_touching(world, scratch, body, found)
            if touching:
                update_supports(world, scratch.nearby, scratch.move.contacts, body, scratch.neighbours, touching)
