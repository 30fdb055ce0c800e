"""Which bodies are attached to which. A family is a body with no parent, its root, and all that is attached to that."""

from sweptbox.kernels.data.behaviours import MAX_ANCESTORS, NO_REFERENCE
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined, kernel


@inlined
def is_attached(world: World, slot: int) -> bool:
    """Returns whether a body has a `parent`."""
    return world.dynamics[slot].has_behaviour and world.behaviours[slot].parent != NO_REFERENCE


@inlined
def parent_of(world: World, slot: int) -> int:
    """Returns the slot of an attached body's parent, or NOBODY."""
    return world.names[world.behaviours[slot].parent - 1].slot


@kernel
def root_of(world: World, slot: int) -> int:
    """Returns the slot of the root of a body's family, which is its own if it has no parent."""
    for _ in range(MAX_ANCESTORS):
        if not is_attached(world, slot) or parent_of(world, slot) < 0:
            break
        slot = parent_of(world, slot)
    return slot


@inlined
def is_switched_on(world: World, slot: int) -> bool:
    """Returns a body's own `active`, whatever that of its ancestors is."""
    return world.colliders[slot].active or (world.dynamics[slot].has_behaviour and world.behaviours[slot].suspended)
