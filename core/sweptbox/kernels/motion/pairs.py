"""What happens between two bodies that are not solids."""

import math

from sweptbox.kernels.collision.broad_phase import build, place, search_around, stage
from sweptbox.kernels.collision.geometry import gap_along, penetration, slack_between, sweep, tolerance
from sweptbox.kernels.collision.impacts import GROUND, GROUND_COSINE, facing, origin_beside
from sweptbox.kernels.data.events import AFTER_MOVES, HIT, emit, is_linked, link, pack, tells
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import BOUNCE, NOBODY, Collider, World
from sweptbox.kernels.stages.move import push
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest

MOST_NEIGHBOURS = 64


@kernel
def index_movers(world: World, scratch: Scratch) -> None:
    """Indexes the bodies that notice another mover, or that one notices."""
    count, farthest = 0, 0.0
    for item in range(world.mover_count):
        body = world.colliders[world.roster[item]]
        if not body.trigger and (body.mask & world.mover_layers) | (body.layer & world.mover_masks):
            work = scratch.work[body.slot]
            work.indexed, work.held, work.queued = body.centre, 0, False
            count = stage(scratch, count, body, body.centre, body.extent, body.radius)
            farthest = max(farthest, largest(abs(body.centre) + body.extent))
    scratch.slack = 8 * tolerance(farthest)
    build(scratch.movers, scratch, count, count)
    for item in range(count):
        scratch.work[scratch.staged[item].slot].entry = scratch.staged[item].place


@inlined
def find_neighbours(scratch: Scratch, entry: int, first: int) -> int:
    return search_around(scratch.movers, entry, scratch.slack, first, MOST_NEIGHBOURS, scratch.neighbours)


@kernel
def _began_above(world: World, scratch: Scratch, body: Collider, other: Collider) -> bool:
    drops = other.one_way and world.dynamics[body.slot].controlled and world.controls[body.slot].dropping
    gap = gap_along(body, origin_beside(scratch, body, other), other, world.up)
    return not drops and gap >= -slack_between(body, other)


@kernel
def _must_wait(scratch: Scratch, body: Collider, other: Collider, normal: Vector) -> bool:
    """Whether two boxes met across their way apart. A third that is flush with one may yet push the other back out."""
    gaps = abs(origin_beside(scratch, body, other) - other.centre) - body.extent - other.extent
    waits = largest(gaps - abs(normal) * 1e300) >= -slack_between(body, other)
    scratch.some_wait |= waits
    return waits


@inlined
def contact(world: World, scratch: Scratch, body: Collider, other: Collider) -> tuple[float, Vector]:
    """How far, and which way, a body must go to be free of another. Negative if they need not part, or not yet."""
    depth, normal = penetration(body, body.centre, other, world.up)
    aligned = body.radius + other.radius == 0 and not (body.rotated or other.rotated)
    boxes = aligned and depth > slack_between(body, other)
    lands, either = boxes and world.gravity != 0, body.one_way or other.one_way
    if lands or either:
        above = (other.one_way or not either) and _began_above(world, scratch, body, other)
        below = not above and (body.one_way or not either) and _began_above(world, scratch, other, body)
        if lands and (above or below):
            normal = world.up if above else -world.up
            depth = -gap_along(body, body.centre, other, normal)
        elif either and not (above or below):
            return -math.inf, normal
    return -math.inf if boxes and scratch.may_wait and _must_wait(scratch, body, other, normal) else depth, normal


@inlined
def leans_on(world: World, body: Collider, other: Collider, normal: Vector) -> bool:
    """Whether two bodies that touch do so face to face, rather than at a corner."""
    return sweep(body, body.centre, normal * -largest(body.extent), other, world.up)[0] <= 0


@kernel
def give_way(world: World, scratch: Scratch, body: Collider, normal: Vector, distance: float) -> float:
    """Pushes a body along a normal, and gives how far it went."""
    before, work, dynamics = body.centre, scratch.work[body.slot], world.dynamics[body.slot]
    push(world, scratch, body, normal * distance, NOBODY)
    work.pushed = True
    place(scratch.movers, work.entry, body.centre)
    scratch.movers.drift = max(scratch.movers.drift, largest(abs(body.centre - work.indexed)))
    moved, motion = dot(body.centre - before, normal), world.motions[body.slot]
    if dynamics.response == BOUNCE and moved > 0:
        closing, pull = (
            -dot(motion.velocity, normal),
            max(world.gravity * dynamics.gravity_scale * dot(normal, world.up), 0.0),
        )
        rebound = math.sqrt(max(closing * closing - 2 * pull * moved, 0.0))  # it pays for the height that it was given
        rebound *= dynamics.restitution if closing > 0 else 1.0
        motion.velocity += normal * (closing + (rebound if rebound > pull * world.dt else 0.0))
    return moved


@inlined
def rest_on(world: World, body: Collider, support: Collider, normal: Vector) -> None:
    """A body that stands on another falls no faster than it, and rides on whatever it rides on."""
    if facing(world, normal) == GROUND and body.mask & support.layer:
        motion, below = world.motions[body.slot], world.motions[support.slot]
        motion.on_ground = motion.supported = True
        if motion.carrier < 0 and below.carrier >= 0:
            motion.carrier = support.slot
        excess = min(dot(below.velocity, world.up), 0.0) - dot(motion.velocity, world.up)
        if excess > 0 and world.dynamics[body.slot].gravity_scale > 0:
            motion.velocity += world.up * excess


@inlined
def rest_if_wedged(world: World, scratch: Scratch, body: Collider, dt: float) -> None:
    """Steep contacts can hold a body up. It rests if they undo as much of its fall as the steepest ground would."""
    work, motion = scratch.work[body.slot], world.motions[body.slot]
    tried, fell = dot(work.start - work.indexed, world.up), dot(work.start - body.centre, world.up)
    if (
        work.pushed
        and tried > 0
        and fell < tried * (1 - GROUND_COSINE**2)
        and world.dynamics[body.slot].gravity_scale > 0
    ):
        motion.on_ground = motion.supported = True
        motion.velocity += world.up * max(-dot(motion.velocity, world.up) - max(fell, 0.0) / dt, 0.0)


@kernel
def report_parting(world: World, scratch: Scratch, body: Collider, other: Collider, normal: Vector) -> None:
    """A hit, unless they were in contact after the last tick, or have been placed touching since."""
    if not tells(body, other):
        return
    key = pack(HIT, body.slot, other.slot)
    link(scratch, key, AFTER_MOVES)
    if world.motions[body.slot].unsettled or world.motions[other.slot].unsettled:
        depth, _ = penetration(body, origin_beside(scratch, body, other), other, world.up)
        if abs(depth) <= slack_between(body, other):
            return
    if not is_linked(world, key):
        emit(scratch, HIT, body.slot, other.slot, AFTER_MOVES, normal)
