"""Coasting: a dense pass that moves the bodies which stay inside their clearances, and so need no sweep."""

from sweptbox.kernels.collision.clearance import excess
from sweptbox.kernels.data.state import FARTHEST, World
from sweptbox.kernels.motion.integrate import gravity_on, kept_share, own_acceleration, speed_up
from sweptbox.runtime.blocks import BLOCK, block_at, over_axes, positive_rows
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Int32, Span
from sweptbox.runtime.vectors import choose, greater, zero


@inlined
def prepare_to_coast(world: World, slot: int) -> None:
    """Copies what accelerates a body to where the dense pass reads it."""
    clearance, dynamics = world.clearances[slot], world.dynamics[slot]
    clearance.down, clearance.pull = gravity_on(world, dynamics)
    clearance.acceleration = own_acceleration(world, slot)
    clearance.kept = kept_share(dynamics, world.dt / max(world.substeps, 1))


@inlined
def _coast_block(world: World, first: int, steps: int, dt: float, forbidden: bool) -> int:
    """Moves those of a block whose clearances allow all their steps of `dt`. Gives a bit for each of the others."""
    bodies, motions = block_at(world.colliders, first), block_at(world.motions, first)
    clearances, centre, velocity = block_at(world.clearances, first), bodies.centre, motions.velocity
    beyond = zero(centre) + (1.0 if forbidden else 0.0)
    for _ in range(steps):
        after = speed_up(world, velocity, clearances.acceleration, clearances.down, clearances.pull, dt)
        after *= clearances.kept
        step = (velocity + after) * (dt / 2)
        taken = greater(abs(velocity), -step * clearances.down + clearances.sink)  # by the ground, where not above zero
        step, velocity = choose(taken, zero(step), step), choose(taken, zero(step), after)
        beyond = greater(excess(clearances, centre, step), beyond)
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
    roster, end, steps, count = world.roster, world.mover_count, max(world.substeps, 1), 0
    dt /= steps
    while item < end and count + BLOCK <= len(swept):
        first = roster[item] & -BLOCK
        failed = _coast_block(world, first, steps, dt, forbidden)
        while item < end and roster[item] < first + BLOCK:
            swept[count] = roster[item]
            count, item = count + (failed >> (roster[item] - first) & 1), item + 1
    return item, count
