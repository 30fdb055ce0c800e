"""The list of the slots that have changed since a world was last organised."""

from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined


@inlined
def note_edit(world: World, slot: int) -> None:
    """Notes that a slot has another body, or none. With too many of these, all is derived anew."""
    if world.edit_count < len(world.edited):
        world.edited[world.edit_count] = slot
        world.edit_count += 1
    else:
        world.stale = True
