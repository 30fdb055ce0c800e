"""The list of the slots that have changed since a world was last organised."""

from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined


@inlined
def note_edit(world: World, slot: int) -> None:
    """Logs that a slot's body has changed, come or gone. When the log is full, the next tick derives all anew."""
    if world.cache.edit_count < len(world.cache.edited_slots):
        world.cache.edited_slots[world.cache.edit_count] = slot
        world.cache.edit_count += 1
    else:
        world.cache.stale = True
