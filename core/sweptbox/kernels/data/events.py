"""Events, and the links that remember which pairs overlap, touch or crush from one tick to the next."""

from sweptbox.kernels.data.scratch import Event, Scratch
from sweptbox.kernels.data.state import LEVEL, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.sorting import is_among
from sweptbox.runtime.vectors import zero

# Events at the same moment come in this order. A link has the kind of the event that began it.
ENTER, HIT, CRUSH, EXIT = range(4)
SLOT_BITS = 30
SLOT_MASK = (1 << SLOT_BITS) - 1
BEFORE_TICK, AFTER_MOVES = -1.0, 2.0  # times; a body's own move runs from 0 to 1


@inlined
def pack(kind: int, body: int, other: int) -> int:
    return (kind << SLOT_BITS | body) << SLOT_BITS | (other - LEVEL)


@inlined
def unpack(key: int) -> tuple[int, int, int]:
    return key >> 2 * SLOT_BITS, key >> SLOT_BITS & SLOT_MASK, (key & SLOT_MASK) + LEVEL


@inlined
def tells(body: Collider, other: Collider) -> bool:
    """Whether a body reports what happens between it and another."""
    return body.reports and body.mask & other.layer != 0


@kernel
def emit(scratch: Scratch, kind: int, body: int, other: int, time: float, normal: Vector) -> None:
    if scratch.log.event_count < len(scratch.log.events):
        event = scratch.log.events[scratch.log.event_count]
        event.key, event.time, event.normal, event.order = (
            pack(kind, body, other),
            time,
            normal,
            scratch.log.event_count,
        )
        event.began = time
    scratch.log.event_count += 1


@kernel
def emit_exit(scratch: Scratch, body: int, other: int, time: float, began: float) -> None:
    emit(scratch, EXIT, body, other, time, zero(scratch.move.start))
    if scratch.log.event_count <= len(scratch.log.events):
        scratch.log.events[scratch.log.event_count - 1].began = began


@kernel
def emit_hit(world: World, scratch: Scratch, body: Collider, slot: int, time: float, normal: Vector) -> None:
    """Tells a body that a solid stopped it, and tells the solid too."""
    if body.reports:
        emit(scratch, HIT, body.slot, slot, time, normal)
    if slot != LEVEL and tells(world.colliders[slot], body):
        emit(scratch, HIT, slot, body.slot, time, -normal)


@kernel
def link(scratch: Scratch, key: int, began: float) -> None:
    """Remembers a pair for the next tick."""
    if scratch.log.link_count < len(scratch.log.links):
        entry = scratch.log.links[scratch.log.link_count]
        entry.key, entry.time, entry.began, entry.order = key, 0.0, began, scratch.log.link_count
    scratch.log.link_count += 1


@kernel
def is_linked(world: World, key: int) -> bool:
    return is_among(world.links, world.link_count, key)


@inlined
def _precedes(one: Event, other: Event) -> bool:
    if one.time != other.time:
        return one.time < other.time
    return one.key < other.key or (one.key == other.key and one.order < other.order)


@kernel
def _sort(events: Span[Event], first: int, end: int) -> None:
    """A Shell sort. It uses `events[end]` as room."""
    gap = 1
    while gap < (end - first) // 3:
        gap = 3 * gap + 1
    while gap > 0:
        for item in range(first + gap, end):
            events[end] = events[item]
            place = item
            while place - gap >= first and _precedes(events[end], events[place - gap]):
                events[place] = events[place - gap]
                place -= gap
            events[place] = events[end]
        gap //= 3


@inlined
def has_room(world: World, scratch: Scratch) -> bool:
    links_fit = scratch.log.link_count < len(scratch.log.links) and scratch.log.link_count <= len(world.links)
    return (
        links_fit
        and scratch.log.event_count < len(scratch.log.events)
        and scratch.log.waypoint_count <= len(scratch.log.waypoints)
    )


@kernel
def _is_silenced(world: World, scratch: Scratch, event: Event) -> bool:
    """Nothing begins with a `once` body after its first event, though it is only removed with the end of the tick."""
    kind, body, other = unpack(event.key)
    if kind == CRUSH or event.began == BEFORE_TICK:
        return False
    if not world.colliders[body].alive and (kind == HIT or scratch.work[body].partner != other):
        return True
    return other != LEVEL and not world.colliders[other].alive and event.began > scratch.work[other].spent


@inlined
def publish(world: World, scratch: Scratch, number: int, first: int) -> None:
    """Orders the tick's events from `first` on, removes the `once` bodies that are spent, and keeps the new links."""
    _sort(scratch.log.events, first, scratch.log.event_count)
    kept, last_key = first, -1
    for item in range(first, scratch.log.event_count):
        event = scratch.log.events[item]
        kind, slot, other = unpack(event.key)
        repeated, last_key = (
            event.time == AFTER_MOVES and event.key == last_key,
            event.key * (event.time == AFTER_MOVES),
        )
        if repeated or _is_silenced(world, scratch, event):
            continue
        body = world.colliders[slot]
        if body.once and kind <= HIT:
            body.alive = body.active = False
            scratch.work[slot].partner, scratch.work[slot].spent = other, event.time
            world.stale, world.removals = True, world.removals + 1
        world.stopped |= kind != EXIT and body.layer & world.until != 0
        event.tick, event.world = world.tick, number
        scratch.log.events[kept] = event
        kept += 1
    scratch.log.event_count = kept

    _sort(scratch.log.links, 0, scratch.log.link_count)
    kept = 0
    for item in range(scratch.log.link_count):
        key = scratch.log.links[item].key
        if (kept == 0 or key != scratch.log.links[kept - 1].key) and not _is_silenced(
            world, scratch, scratch.log.links[item]
        ):
            scratch.log.links[kept].key = key
            kept += 1
    for item in range(kept):
        world.links[item] = scratch.log.links[item].key
    world.link_count = kept
