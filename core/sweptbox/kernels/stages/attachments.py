"""The attachment stage: gives each body that has a parent the path that the root of its family took in the tick."""

from sweptbox.kernels.data.families import is_attached, root_of
from sweptbox.kernels.data.scratch import BodyTrack, EventLog, waypoint_count
from sweptbox.kernels.data.state import Collider, World
from sweptbox.kernels.writes import position_of
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import zero


@inlined
def _copy_waypoints(log: EventLog, tracks: Span[BodyTrack], body: Collider, root: Collider) -> None:
    """Appends the corners of a root's path to the log as a body's own, or only counts them if the log is full."""
    track = tracks[body.slot]
    track.first_waypoint = log.waypoint_count
    track.waypoint_count = waypoint_count(tracks, root)
    log.waypoint_count += track.waypoint_count
    for number in range(track.waypoint_count if log.waypoint_count <= len(log.waypoints) else 0):
        original = log.waypoints[tracks[root.slot].first_waypoint + number]
        copy = log.waypoints[track.first_waypoint + number]
        copy.centre = original.centre + (body.centre - root.centre)
        copy.time = original.time


@kernel
def move_attached(world: World, log: EventLog, tracks: Span[BodyTrack]) -> None:
    """Takes each active attached body along the way that its root has come so far in this tick."""
    for item in range(world.cache.mover_count, world.cache.moving_count):
        body = world.colliders[world.cache.moving_slots[item]]
        if not is_attached(world, body.slot):
            continue
        root = world.colliders[root_of(world, body.slot)]
        body.centre = position_of(root, world.dynamics[root.slot]) + world.dynamics[body.slot].offset
        body.origin = body.centre + (root.origin - root.centre) if root.moves else body.centre
        tracks[body.slot].start = body.centre
        world.motions[body.slot].velocity = zero(body.centre)
        _copy_waypoints(log, tracks, body, root)
