"""Coasting: a dense pass that moves the bodies which stay inside their clearances, and so need no sweep."""

from sweptbox.kernels.collision.clearance import overshoot
from sweptbox.kernels.data.state import FARTHEST, Clearance, Collider, Motion, World
from sweptbox.kernels.motion.integrate import apply_acceleration, damping_factor, gravity_on, own_acceleration
from sweptbox.runtime.blocks import BLOCK, block_at, has_blocks, over_axes, positive_rows
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Int32, Span
from sweptbox.runtime.vectors import choose, greater, zero


@inlined
def prepare_to_coast(world: World, slot: int) -> None:
    """Copies what accelerates a body to where the dense pass reads it."""
    clearance, dynamics = world.clearances[slot], world.dynamics[slot]
    clearance.down, clearance.pull = gravity_on(world, dynamics)
    clearance.acceleration = own_acceleration(world, slot)
    clearance.kept = damping_factor(dynamics, world.dt / max(world.substeps, 1))


@inlined
def _coast_rows(
    world: World, bodies: Collider, motions: Motion, clearances: Clearance, dt: float, forbidden: bool
) -> int:
    """Moves one body, or those of a block, if their clearances allow all their steps of `dt`.

    Gives a bit for each that it did not move.
    """
    centre, velocity = bodies.centre, motions.velocity
    beyond = zero(centre) + (1.0 if forbidden else 0.0)
    for _ in range(max(world.substeps, 1)):
        after = apply_acceleration(world, velocity, clearances.acceleration, clearances.down, clearances.pull, dt)
        after *= clearances.kept
        step = (velocity + after) * (dt / 2)
        taken = greater(abs(velocity), -step * clearances.down + clearances.sink)  # by the ground, where not above zero
        step, velocity = choose(taken, zero(step), step), choose(taken, zero(step), after)
        beyond = greater(overshoot(clearances, centre, step), beyond)
        centre += step
    beyond = over_axes(greater(abs(velocity) - FARTHEST, beyond))
    if not world.eventful:  # otherwise it is set before platforms move the bodies
        bodies.origin = bodies.centre
    bodies.centre = choose(beyond, centre + 0.0, bodies.centre)
    motions.velocity = choose(beyond, velocity + 0.0, motions.velocity)
    return positive_rows(beyond)


@inlined
def coast(world: World, item: int, dt: float, swept: Span[Int32]) -> tuple[int, int]:
    """Moves the bodies that can coast, from an item of the roster on, and lists the others until `swept` is full.

    Gives the item that it reached, and how many it listed.
    """
    # Clearances are for whole ticks. And between substeps a path has corners, which triggers that move need to know.
    forbidden = dt != world.dt or (world.substeps > 0 and world.moving_trigger_count + world.platform_trigger_count > 0)
    roster, end, count, dt = world.roster, world.mover_count, 0, dt / world.substeps if world.substeps else dt
    colliders, motions, clearances = world.colliders, world.motions, world.clearances
    while item < end and count + BLOCK <= len(swept):
        first, after = roster[item] & -BLOCK, (roster[item] & -BLOCK) + BLOCK
        if item + 1 < end and roster[item + 1] < after and has_blocks(colliders):
            blocks = block_at(colliders, first), block_at(motions, first), block_at(clearances, first)
            failed = _coast_rows(world, blocks[0], blocks[1], blocks[2], dt, forbidden)
        else:  # wide loads of what has just been written to one row would stall
            first, after = roster[item], roster[item] + 1
            failed = _coast_rows(world, colliders[first], motions[first], clearances[first], dt, forbidden)
        while item < end and roster[item] < after:
            swept[count] = roster[item]
            count, item = count + (failed >> (roster[item] - first) & 1), item + 1
    return item, count
