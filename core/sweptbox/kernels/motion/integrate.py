"""Integrates velocity: gravity, acceleration and damping."""

from sweptbox.kernels.data.state import FARTHEST, Collider, Dynamics, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import greater, largest, lesser, zero


@kernel
def _exponential(power: Vector) -> Vector:
    """The exponential of powers up to zero, by a series: the C library's differs between processors."""
    power, halvings = greater(power, -1024.0), 0
    while largest(-power) > 1 / 16:
        power, halvings = power * 0.5, halvings + 1
    result = zero(power) + 1.0
    for term in range(9, 0, -1):
        result = result * power * (1 / term) + 1.0
    for _ in range(halvings):
        result *= result
    return result


@inlined
def gravity_on(world: World, dynamics: Dynamics) -> tuple[Vector, float]:
    """The direction and the strength of a body's gravity."""
    pull = world.gravity * dynamics.gravity_scale
    return -world.up if pull > 0 else world.up, abs(pull)


@inlined
def damping_factor(dynamics: Dynamics, dt: float) -> Vector:
    """How much of a body's velocity its damping leaves after `dt`."""
    return _exponential(dynamics.decay * dt) if dynamics.damped else zero(dynamics.decay) + 1.0


@inlined
def apply_acceleration(
    world: World, velocity: Vector, acceleration: Vector, down: Vector, pull: float, dt: float
) -> Vector:
    """The velocity after `dt` without damping, of one body or of a block. `acceleration` is all but gravity."""
    velocity += acceleration * dt
    falling = velocity * down
    return velocity - down * falling + down * greater(falling, lesser(falling + pull * dt, world.max_fall_speed))


@inlined
def integrate_velocity(world: World, dynamics: Dynamics, velocity: Vector, acceleration: Vector, dt: float) -> Vector:
    """A body's velocity after `dt`. `acceleration` is all but gravity."""
    down, pull = gravity_on(world, dynamics)
    return apply_acceleration(world, velocity, acceleration, down, pull, dt) * damping_factor(dynamics, dt)


@inlined
def own_acceleration(world: World, slot: int) -> Vector:
    dynamics = world.dynamics[slot]
    return dynamics.acceleration + world.controls[slot].thrust if dynamics.controlled else dynamics.acceleration


@inlined
def surface_velocity(world: World, slot: int) -> Vector:
    dynamics = world.dynamics[slot]
    return world.traits[dynamics.traits_start].surface_velocity if dynamics.is_belt else zero(world.up)


@inlined
def exceeds_limits(world: World, body: Collider) -> bool:
    position = body.centre - world.dynamics[body.slot].offset
    return largest(greater(abs(position), abs(world.motions[body.slot].velocity))) > FARTHEST
