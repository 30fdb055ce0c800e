"""Tells whether the movers of a small world are so far apart that the contact and trigger stages would find nothing.

As in those stages, each goes in a straight line from where it began the tick. Its `slack` covers any corners.
"""

from sweptbox.kernels.collision.clearance import MARGIN
from sweptbox.kernels.collision.geometry import tolerance
from sweptbox.kernels.contacts.bodies import is_still
from sweptbox.kernels.data.scratch import MoverPath, Scratch
from sweptbox.kernels.data.state import AWAKE, World
from sweptbox.kernels.motion.riding import coasting_reach
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import dot, greater, largest, lesser, zero

GAP_SHARE = 0.05  # of a body's half size: how far from another it must stay to be surely clear of it


@kernel
def _may_meet(world: World, path: MoverPath, other_path: MoverPath) -> bool:
    """Returns whether two movers whose paths have overlapping bounds come close, and would do anything about it."""
    body = world.colliders[path.slot]
    other = world.colliders[other_path.slot]
    layers_match = (body.mask & other.layer) | (body.layer & other.mask) != 0
    is_awake = body.trigger | other.trigger | (not (path.is_asleep & other_path.is_asleep))
    start = body.origin - other.origin
    end = body.centre - other.centre
    radius = body.radius + other.radius
    straight_half = body.extent + other.extent - radius + path.slack + other_path.slack
    outside = greater(greater(lesser(start, end), -greater(start, end)) - straight_half, 0.0)
    return layers_match & is_awake & (dot(outside, outside) <= radius * radius)


@inlined
def _are_paths_apart(world: World, paths: Span[MoverPath]) -> bool:
    """Returns whether no two movers can meet, given the `slack` of each. It wakes those that move."""
    for item in range(world.cache.mover_count):
        path = paths[item]
        slot = path.slot = world.cache.moving_slots[item]
        body = world.colliders[slot]
        motion = world.motions[slot]
        clearance = world.cache.clearances[slot]
        may_sleep = world.cache.may_sleep & (clearance.island != AWAKE)
        path.is_asleep = may_sleep and largest(path.slack) == 0 and is_still(body, motion)
        if not path.is_asleep:
            clearance.island = AWAKE
            if motion.supported:
                return False
        path.slack += body.extent * GAP_SHARE + MARGIN * tolerance(largest(abs(body.centre)))
        low = path.low = lesser(body.origin, body.centre) - body.extent - path.slack
        high = path.high = greater(body.origin, body.centre) + body.extent + path.slack
        for earlier in range(item):
            is_near = largest(greater(low - paths[earlier].high, paths[earlier].low - high)) <= 0
            if is_near and _may_meet(world, path, paths[earlier]):
                return False
    return True


@inlined
def will_stay_apart(world: World, paths: Span[MoverPath]) -> bool:
    """Returns whether no two movers meet in this tick, if those that have yet to move go no farther than coasting."""
    for item in range(world.cache.mover_count):
        slot = world.cache.moving_slots[item]
        paths[item].slack = zero(world.settings.up)
        if world.run.unmoved >> item & 1:
            paths[item].slack = coasting_reach(world.cache.clearances[slot], world.motions[slot], world.settings.dt)
    return _are_paths_apart(world, paths)


@kernel
def have_stayed_apart(world: World, scratch: Scratch) -> bool:
    """Returns whether no two movers have met in this tick, now that all have moved."""
    for item in range(world.cache.mover_count):
        body = world.colliders[world.cache.moving_slots[item]]
        track = scratch.tracks[body.slot]
        slack = zero(body.centre)
        for number in range(track.first_waypoint, track.first_waypoint + track.waypoint_count):
            slack = greater(slack, abs(scratch.log.waypoints[number].centre - body.centre))
        if track.waypoint_count:
            slack = greater(slack, abs(body.origin - body.centre))
        scratch.mover_paths[item].slack = slack
    return _are_paths_apart(world, scratch.mover_paths)
