"""Coasting: the move of a body that stays inside its clearance, and so needs no sweep."""

from sweptbox.kernels.collision.clearance import allows, is_near_platform
from sweptbox.kernels.collision.impacts import level_part, up_of
from sweptbox.kernels.data.scratch import Nearby
from sweptbox.kernels.data.state import FARTHEST, World
from sweptbox.kernels.motion.integrate import accelerate, own_acceleration
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.vectors import dot, greater, largest, lesser


@inlined
def coast(world: World, nearby: Nearby, slot: int, steps: int, dt: float) -> bool:
    """Moves a body by some steps of `dt` if its clearance allows them all. Otherwise it changes nothing."""
    body, motion, dynamics = world.colliders[slot], world.motions[slot], world.dynamics[slot]
    clearance, acceleration, up = world.clearances[slot], own_acceleration(world, slot), up_of(world, body)
    centre = low = high = body.centre
    velocity, clear = motion.velocity, not (motion.supported or (dynamics.controlled and world.controls[slot].dropping))
    for _ in range(steps):
        after = accelerate(world, dynamics, velocity, acceleration, dt)
        step = (velocity + after) * (dt / 2)
        rests = (dot(step, up) <= -clearance.sink) & (dot(velocity, up) == 0)
        step, velocity = (level_part(world, step), level_part(world, after)) if rests else (step, after)
        clear &= allows(clearance, centre, step)
        centre += step
        low, high = lesser(low, centre), greater(high, centre)
    clear &= largest(abs(velocity)) <= FARTHEST
    if not clear or (nearby.platforms.count and is_near_platform(nearby, body, low, high)):
        return False
    body.centre, motion.velocity = centre + 0.0, velocity + 0.0
    return True
