"""Reads only the positions or the velocities of some bodies, which tasks do many times in a step."""

from sweptbox.kernels.data.state import Collider, Dynamics, World
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import choose, zero


@inlined
def position_of(body: Collider, dynamics: Dynamics) -> Vector:
    """Adding an offset and taking it away again rounds, so a body that has not moved gives what it was given."""
    moved = abs(dynamics.placed + dynamics.offset - body.centre)
    return choose(moved, dynamics.placed, body.centre - dynamics.offset) + 0.0  # adding zero clears the sign of -0.0


@Entry
def read_vectors(worlds: Span[World], origins: Span[int], slots: Span[int], moving: int, out: Span[Vector]) -> int:
    """Reads the positions, or with `moving` the velocities, of each world's row of `slots`. Padding reads as zeros."""
    width = len(out) // len(worlds)
    for number in range(len(worlds)):
        world = worlds[number]
        first = origins[number] * width
        for column in range(width):
            slot = slots[first + column]
            vector = zero(world.settings.up)
            if slot >= 0 and moving:
                vector = world.motions[slot].velocity + 0.0
            elif slot >= 0:
                vector = position_of(world.colliders[slot], world.dynamics[slot])
            out[number * width + column] = vector
    return len(worlds)
