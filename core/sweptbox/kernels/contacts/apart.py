"""Tells whether the movers of a small world are so far apart that the contact and trigger stages would find nothing."""

from sweptbox.kernels.contacts.bodies import is_still
from sweptbox.kernels.contacts.strips import MARGIN_SHARE
from sweptbox.kernels.data.scratch import MoverPath
from sweptbox.kernels.data.state import AWAKE, World
from sweptbox.kernels.motion.riding import coasting_reach
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import greater, largest, lesser


@inlined
def _is_asleep(world: World, slot: int) -> bool:
    is_in_island = world.cache.may_sleep & (world.cache.clearances[slot].island != AWAKE)
    return is_in_island and is_still(world.colliders[slot], world.motions[slot])


@kernel
def _may_meet(world: World, item: int, other_item: int) -> bool:
    """Returns whether two movers that are near each other notice each other, and one of them is awake."""
    body = world.colliders[world.cache.moving_slots[item]]
    other = world.colliders[world.cache.moving_slots[other_item]]
    layers_match = (body.mask & other.layer) | (body.layer & other.mask) != 0
    if body.trigger | other.trigger:
        return layers_match
    has_moved = world.run.unmoved >> item & 1 | world.run.unmoved >> other_item & 1
    return layers_match and (has_moved != 0 or not (_is_asleep(world, body.slot) and _is_asleep(world, other.slot)))


@inlined
def are_movers_apart(world: World, paths: Span[MoverPath]) -> bool:
    """Returns whether no two movers can meet in this tick, in which each has coasted or is about to move.

    It wakes those that move. A body that has yet to move counts as being anywhere that it could coast to.
    """
    for item in range(world.cache.mover_count):
        slot = world.cache.moving_slots[item]
        body = world.colliders[slot]
        motion = world.motions[slot]
        clearance = world.cache.clearances[slot]
        padding = body.extent * (1 + MARGIN_SHARE)  # at least what the contact stage takes
        is_unmoved = world.run.unmoved >> item & 1 != 0
        if is_unmoved:
            padding += coasting_reach(clearance, motion, world.settings.dt) * (1 + MARGIN_SHARE)
        is_asleep = not is_unmoved and _is_asleep(world, slot)
        if not is_asleep:
            clearance.island = AWAKE
            if motion.supported:
                return False
        low = lesser(body.origin, body.centre) - padding
        high = greater(body.origin, body.centre) + padding
        for earlier in range(item):
            is_near = largest(greater(low - paths[earlier].high, paths[earlier].low - high)) <= 0
            if is_near and _may_meet(world, item, earlier):
                return False
        paths[item].low = low
        paths[item].high = high
    return True
