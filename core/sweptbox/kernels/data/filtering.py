"""Collision filtering: which bodies notice which, by their layers, masks and `ignore` lists."""

from sweptbox.kernels.data.families import root_of
from sweptbox.kernels.data.state import Collider, World
from sweptbox.runtime.jit import inlined, kernel


@kernel
def _is_ignored(world: World, slot: int, other_slot: int) -> bool:
    dynamics = world.dynamics[slot]
    named = dynamics.has_behaviour and root_of(world, slot) == root_of(world, other_slot)
    for item in range(dynamics.ignored_start, dynamics.ignored_start + dynamics.ignored_count):
        named |= world.ignored[item] == world.dynamics[other_slot].name
    return named


@inlined
def ignores(world: World, body: Collider, other: Collider) -> bool:
    """Returns whether a body's `ignore` names another, or it is attached and the other is of its family."""
    return body.ignores and _is_ignored(world, body.slot, other.slot)


@inlined
def notices(world: World, body: Collider, other: Collider) -> bool:
    """Returns whether a body's mask has a layer of another, and it does not ignore that one."""
    return body.mask & other.layer != 0 and not ignores(world, body, other)


@inlined
def meets_movers(world: World, body: Collider) -> bool:
    """Returns whether a mover's layers and mask let it collide with any mover, or it has just stood on one."""
    matches = (body.mask & world.cache.mover_layers) | (body.layer & world.cache.mover_masks) != 0
    return (matches and not body.trigger) or world.motions[body.slot].supported
