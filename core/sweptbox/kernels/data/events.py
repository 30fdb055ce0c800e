"""Events, and the links that remember which pairs overlap, touch or crush from one tick to the next."""

from sweptbox.kernels.data.edit_log import note_edit
from sweptbox.kernels.data.filtering import notices
from sweptbox.kernels.data.scratch import BodyTrack, Event, EventLog
from sweptbox.kernels.data.state import LEVEL, Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.sorting import is_among
from sweptbox.runtime.vectors import zero

# Events at the same moment come in this order. A link has the kind of the event that began it.
ENTER, HIT, CRUSH, EXIT = range(4)
ZONE = 3  # the link of a body with a zone that it is in; no link is an `exit`
SLOT_BITS = 30
SLOT_MASK = (1 << SLOT_BITS) - 1
BEFORE_TICK, AFTER_MOVES = -1.0, 2.0  # times; a body's own move runs from 0 to 1


@inlined
def pack_key(kind: int, body: int, other: int) -> int:
    return (kind << SLOT_BITS | body) << SLOT_BITS | (other - LEVEL)


@inlined
def unpack(key: int) -> tuple[int, int, int]:
    return key >> 2 * SLOT_BITS, key >> SLOT_BITS & SLOT_MASK, (key & SLOT_MASK) + LEVEL


@inlined
def reports_on(world: World, body: Collider, other: Collider) -> bool:
    """Whether a body reports what happens between it and another."""
    return body.reports and notices(world, body, other)


@kernel
def emit_event(log: EventLog, kind: int, body: int, other: int, time: float, normal: Vector) -> None:
    if log.event_count < len(log.events):
        event = log.events[log.event_count]
        event.key = pack_key(kind, body, other)
        event.normal = normal
        event.order = log.event_count
        event.time = event.began = time
    log.event_count += 1


@kernel
def emit_exit(log: EventLog, body: int, other: int, time: float, began: float) -> None:
    emit_event(log, EXIT, body, other, time, zero(log.events[0].normal))
    if log.event_count <= len(log.events):
        log.events[log.event_count - 1].began = began


@kernel
def emit_one_hit(log: EventLog, body: int, other: int, time: float, normal: Vector, point: Vector) -> None:
    """Tells one body of a hit."""
    emit_event(log, HIT, body, other, time, normal)
    if log.event_count <= len(log.events):
        log.events[log.event_count - 1].point = point


@kernel
def emit_hit(
    world: World, log: EventLog, body: Collider, slot: int, time: float, normal: Vector, point: Vector
) -> None:
    """Tells a body that a solid stopped it, and tells the solid too."""
    if body.reports:
        emit_one_hit(log, body.slot, slot, time, normal, point)
    if slot != LEVEL and reports_on(world, world.colliders[slot], body):
        emit_one_hit(log, slot, body.slot, time, -normal, point)


@kernel
def add_link(log: EventLog, key: int, began: float) -> None:
    """Remembers a pair for the next tick."""
    if log.link_count < len(log.links):
        entry = log.links[log.link_count]
        entry.key = key
        entry.time = 0.0
        entry.began = began
        entry.order = log.link_count
    log.link_count += 1


@kernel
def is_linked(world: World, key: int) -> bool:
    return is_among(world.links, world.link_count, key)


@inlined
def _precedes(one: Event, other: Event) -> bool:
    if one.time != other.time:
        return one.time < other.time
    return one.key < other.key or (one.key == other.key and one.order < other.order)


@kernel
def _sort_events(events: Span[Event], first: int, end: int) -> None:
    """Sorts events by time, with a Shell sort. It uses `events[end]` as room."""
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
def log_fits(world: World, log: EventLog) -> bool:
    links_fit = log.link_count < len(log.links) and log.link_count <= len(world.links)
    return links_fit and log.event_count < len(log.events) and log.waypoint_count <= len(log.waypoints)


@kernel
def _is_silenced(world: World, tracks: Span[BodyTrack], event: Event) -> bool:
    """Whether an event or a link begins with a `once` body that is spent. An `exit` goes with its `enter`."""
    kind, body, other = unpack(event.key)
    if event.began == BEFORE_TICK:
        return False
    began_with = pack_key(ENTER if kind == EXIT else kind, body, other)
    if not world.colliders[body].alive and (kind == HIT or tracks[body].spent_key != began_with):
        return True
    return kind != CRUSH and other != LEVEL and not world.colliders[other].alive and event.began > tracks[other].spent


@inlined
def publish_events(world: World, log: EventLog, tracks: Span[BodyTrack], number: int, first: int) -> None:
    """Orders the tick's events from `first` on, removes the `once` bodies that are spent, and keeps the new links."""
    _sort_events(log.events, first, log.event_count)
    kept = first
    last_key = -1
    for item in range(first, log.event_count):
        event = log.events[item]
        kind, slot, _ = unpack(event.key)
        repeated = event.time == AFTER_MOVES and event.key == last_key
        last_key = event.key * (event.time == AFTER_MOVES)
        if repeated or _is_silenced(world, tracks, event):
            continue
        body = world.colliders[slot]
        if body.once and kind <= HIT:
            body.alive = body.active = False
            tracks[slot].spent_key = event.key
            tracks[slot].spent = event.time
            if (
                body.moves or not body.trigger
            ):  # searches skip a trigger at rest that is gone, and nothing else counts it
                note_edit(world, slot)
        world.stopped |= kind != EXIT and body.layer & world.until != 0
        event.tick = world.tick
        event.world = number
        log.events[kept] = event
        kept += 1
    log.event_count = kept

    _sort_events(log.links, 0, log.link_count)
    kept = 0
    for item in range(log.link_count):
        key = log.links[item].key
        if (kept == 0 or key != log.links[kept - 1].key) and not _is_silenced(world, tracks, log.links[item]):
            log.links[kept].key = key
            kept += 1
    for item in range(kept):
        world.links[item] = log.links[item].key
    world.link_count = kept
