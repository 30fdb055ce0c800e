"""Collision filtering: which bodies notice which, by their layers, masks and `ignore` lists."""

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
    """Returns whether a body's `ignore` names another."""
    return body.ignores and _is_on_ignore_list(world, body.slot, other.slot)


@inlined
def notices(world: World, body: Collider, other: Collider) -> bool:
    """Returns whether a body's mask has a layer of another, and its `ignore` does not name that one."""
    return body.mask & other.layer != 0 and not ignores(world, body, other)


@inlined
def ignore_each_other(world: World, body: Collider, other: Collider) -> bool:
    """Returns whether `ignore` leaves neither body noticing the other, given that their layers match."""
    return (body.ignores | other.ignores) and not (notices(world, body, other) or notices(world, other, body))
