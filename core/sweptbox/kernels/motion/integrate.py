"""Integrates velocity: gravity, acceleration and damping."""

from sweptbox.kernels.data.state import FARTHEST, Collider, Dynamics, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, greater, largest, zero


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
def accelerate(world: World, dynamics: Dynamics, velocity: Vector, acceleration: Vector, dt: float) -> Vector:
    """The velocity after `dt`. `acceleration` is all but gravity."""
    velocity += acceleration * dt
    pull = world.gravity * dynamics.gravity_scale * dt
    down = -world.up if pull > 0 else world.up
    falling = dot(velocity, down)
    if falling < world.max_fall_speed:
        velocity = velocity - down * falling + down * min(falling + abs(pull), world.max_fall_speed)
    return velocity * _exponential(dynamics.decay * dt) if dynamics.damped else velocity


@inlined
def own_acceleration(world: World, slot: int) -> Vector:
    dynamics = world.dynamics[slot]
    return dynamics.acceleration + world.controls[slot].thrust if dynamics.controlled else dynamics.acceleration


@inlined
def has_escaped(world: World, body: Collider) -> bool:
    position = body.centre - world.dynamics[body.slot].offset
    return largest(greater(abs(position), abs(world.motions[body.slot].velocity))) > FARTHEST
