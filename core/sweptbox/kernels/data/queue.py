"""A queue of bodies, in which each stands at most once."""

from sweptbox.kernels.data.scratch import SeparationWork, SlotQueue
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Columns


@inlined
def _wrapped(queue: SlotQueue, place: int) -> int:
    return place - len(queue.slots) * (place >= len(queue.slots))


@inlined
def enqueue(queue: SlotQueue, work: Columns[SeparationWork], slot: int) -> None:
    if not work[slot].queued:
        work[slot].queued = True
        queue.slots[_wrapped(queue, queue.start + queue.length)] = slot
        queue.length += 1


@inlined
def dequeue(queue: SlotQueue, work: Columns[SeparationWork]) -> int:
    slot = queue.slots[queue.start]
    queue.start, queue.length = _wrapped(queue, queue.start + 1), queue.length - 1
    work[slot].queued = False
    return slot
