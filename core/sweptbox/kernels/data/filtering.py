"""Which bodies notice which."""

from sweptbox.kernels.data.state import Collider, World
from sweptbox.runtime.jit import inlined, kernel


@kernel
def _is_on_ignore_list(world: World, slot: int, other_slot: int) -> bool:
    dynamics = world.dynamics[slot]
    named = False
    for item in range(dynamics.ignored_start, dynamics.ignored_start + dynamics.ignored_count):
        named |= world.ignored[item] == world.dynamics[other_slot].name
    return named


@inlined
def ignores(world: World, body: Collider, other: Collider) -> bool:
    """Whether a body's `ignore` names another."""
    return body.ignores and _is_on_ignore_list(world, body.slot, other.slot)


@inlined
def notices(world: World, body: Collider, other: Collider) -> bool:
    return body.mask & other.layer != 0 and not ignores(world, body, other)


@inlined
def ignore_each_other(world: World, body: Collider, other: Collider) -> bool:
    """Whether `ignore` leaves neither noticing the other, of two that an index has paired by their layers."""
    return (body.ignores | other.ignores) and not (notices(world, body, other) or notices(world, other, body))
