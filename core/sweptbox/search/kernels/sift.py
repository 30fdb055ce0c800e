"""Reads what came of each attempt, and keeps those that lead somewhere new."""

from sweptbox.kernels.collision.impacts import up_of
from sweptbox.kernels.data.events import EXIT, HIT, ZONE, unpack
from sweptbox.kernels.data.scratch import EventLog, Scratch
from sweptbox.kernels.data.state import LEVEL, NOBODY, World
from sweptbox.kernels.stages.control import MOMENT, can_kick, time_off_ground
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import choose, dot, largest, zero
from sweptbox.search.kernels.cells import falls, mix, outside
from sweptbox.search.kernels.choose import add_last_chance, add_leg
from sweptbox.search.kernels.novelty import visit_cells
from sweptbox.search.kernels.rows import take_line
from sweptbox.search.kernels.state import (
    BUTTON_COUNT,
    DROP,
    FATAL,
    FRAGILE,
    HOP,
    JUMP,
    LASTING,
    NONE,
    NUDGE,
    OWN_CELL,
    TARGET,
    WANTED,
    Attempt,
    Explorer,
    Front,
    Line,
    Pose,
)


@kernel
def _touched(explorer: Explorer, world: World, log: EventLog, item: int, end: int) -> int:
    """The slot of what the hero touched in an event, or NOBODY. The one after the last stands for its ground."""
    if item == end:
        ground = world.controls[explorer.hero].ground
        return ground - 1 if ground > 0 else NOBODY
    kind, body, other = unpack(log.events[item].key)
    return NOBODY if kind == EXIT else other if body == explorer.hero else body if other == explorer.hero else NOBODY


@inlined
def _role(explorer: Explorer, slot: int) -> int:
    return 0 if slot == NOBODY else int(explorer.roles[slot - LEVEL])


@inlined
def _note_losses(explorer: Explorer, world: World, log: EventLog, first: int, end: int, chain: int) -> int:
    """Adds the fragile bodies that a row's tick has spent to a chain of losses."""
    for item in range(first, end):
        kind, slot, _ = unpack(log.events[item].key)
        if kind <= HIT and _role(explorer, slot) & FRAGILE and not world.colliders[slot].alive:
            loss = explorer.losses[explorer.loss_count]
            key = explorer.losses[chain].key if chain != NONE else 0
            loss.key = key ^ mix(slot, NONE) if _role(explorer, slot) & LASTING else key
            loss.slot = slot
            loss.previous = chain
            chain = explorer.loss_count
            explorer.loss_count += 1
    return chain


@inlined
def _judge(explorer: Explorer, world: World, log: EventLog, first: int, end: int, line: Line, pose: Pose) -> bool:
    """Lists the targets that the hero has touched, and says whether it has kept clear of what it must avoid."""
    roles = 0
    spoilt = False
    for item in range(first, end + 1):
        role = _role(explorer, _touched(explorer, world, log, item, end))
        roles = roles | role
        spoilt = spoilt or role & (FATAL | TARGET) == FATAL
    if roles & WANTED and not spoilt:
        pose.centre = world.colliders[explorer.hero].centre
        pose.motion = world.motions[explorer.hero]
        leg = add_leg(explorer, line, pose)
        for item in range(first, end + 1):
            slot = _touched(explorer, world, log, item, end)
            if _role(explorer, slot) & WANTED:
                find = explorer.finds[explorer.find_count]
                explorer.find_count = explorer.find_count + 1
                find.slot = slot
                find.leg = leg
                explorer.roles[slot - LEVEL] &= ~WANTED
    return not roles & FATAL


@inlined
def _is_lost(explorer: Explorer, world: World) -> bool:
    """Whether the hero has left the level for good. What goes up comes back."""
    body = world.colliders[explorer.hero]
    gap = outside(explorer, body.centre)
    if falls(world, explorer.hero):
        gap = choose(gap * up_of(world, body), gap, zero(gap))
    return not body.active or largest(abs(gap) - explorer.margin) > 0


@inlined
def _was_futile(explorer: Explorer, world: World, attempt: Attempt, before: Pose) -> bool:
    """Whether a button did nothing, so that the attempt is a twin of one without it."""
    button = attempt.action % BUTTON_COUNT
    body = world.colliders[explorer.hero]
    if button == DROP:
        stayed = world.motions[explorer.hero].on_ground and before.motion.on_ground
        return stayed and dot(body.centre - before.centre, world.up) == 0
    return button in (JUMP, HOP) and world.controls[explorer.hero].since_jump == 0


@inlined
def _read_footing(explorer: Explorer, world: World, line: Line) -> None:
    hero = explorer.hero
    line.zoned = False
    control = world.controls[hero]
    motion = world.motions[hero]
    up = up_of(world, world.colliders[hero])
    since_ground = time_off_ground(control, motion, up, control.grabbing, world.dt)
    line.can_jump = since_ground <= control.coyote_time + MOMENT or can_kick(control)
    line.aloft = falls(world, hero) and not (motion.on_ground or control.grabbing)
    for item in range(world.link_count):
        kind, slot, _ = unpack(world.links[item])
        line.zoned |= kind == ZONE and slot == hero


@inlined
def _sift_row(
    explorer: Explorer,
    world: World,
    scenery: World,
    log: EventLog,
    first: int,
    end: int,
    row: int,
    old: Front,
    new: Front,
) -> None:
    attempt = explorer.attempts[row]
    size = len(explorer.cast)
    hero = explorer.hero
    parent = old.lines[attempt.line]
    before = old.poses[attempt.line * size]
    line = new.lines[new.count]
    line.losses = explorer.row_losses[row] = _note_losses(explorer, world, log, first, end, parent.losses)
    line.share = attempt.share
    if attempt.changed:
        line.trail = attempt.trail
        line.action = attempt.action
        line.began = explorer.tick
    else:
        line.trail = parent.trail
        line.action = parent.action
        line.began = parent.began
    if _was_futile(explorer, world, attempt, before):
        return
    lives = _judge(explorer, world, log, first, end, line, new.poses[new.count * size])
    _read_footing(explorer, world, line)
    has_chance = parent.can_jump and (parent.claims != 0 or not can_kick(before.control))  # or kicks would never end
    if has_chance and not (attempt.changed or (lives and line.can_jump)):
        add_last_chance(explorer, old, attempt.line)
    if not lives or _is_lost(explorer, world):
        return
    inherited = parent.fresh if attempt.changed else parent.claims
    visit_cells(explorer, world, scenery, old, attempt.line, new, inherited)
    if attempt.action % BUTTON_COUNT == NUDGE:  # the gate was claimed in place of the cell
        line.claims, line.fresh = line.claims | OWN_CELL, line.fresh | OWN_CELL
    moving = largest(abs(world.colliders[hero].centre - before.centre)) > 0
    walked_off = before.motion.on_ground and attempt.action % BUTTON_COUNT != HOP
    line.flying = line.aloft and moving and (attempt.flying or walked_off)
    line.age = 0 if line.fresh else parent.age + 1
    if (line.claims or line.flying) and line.age < explorer.patience:
        take_line(explorer, world, new, line.losses != parent.losses)


@Entry
def sift(
    explorers: Span[Explorer],
    olds: Span[Front],
    news: Span[Front],
    worlds: Span[World],
    sceneries: Span[World],
    scratches: Span[Scratch],
) -> int:
    """Turns the rows that have had their tick into lines of the next front. Gives zero once the old front is done."""
    explorer = explorers[0]
    log = scratches[0].log
    end = 0
    count = min(explorer.attempt_count, len(worlds))
    for row in range(count):
        first = end
        while end < log.event_count and log.events[end].world == row:
            end += 1
        _sift_row(explorer, worlds[row], sceneries[0], log, first, end, row, olds[0], news[0])
    log.event_count = 0
    explorer.attempt_count = explorer.attempt_count - count
    for item in range(explorer.attempt_count):
        explorer.attempts[item] = explorer.attempts[count + item]
    return explorer.attempt_count + olds[0].count - explorer.next_line


@Entry
def begin(explorers: Span[Explorer], fronts: Span[Front], worlds: Span[World]) -> int:
    """Makes the first line, from a world that has had no tick."""
    explorer = explorers[0]
    front = fronts[0]
    world = worlds[0]
    line = front.lines[0]
    front.count = 0
    front.link_count = 0
    line.keys.own = line.keys.foothold = line.keys.wide = line.keys.vague = line.keys.layout = 0
    line.began = line.age = 0
    line.trail = line.action = line.losses = NONE
    line.claims = line.fresh = OWN_CELL
    _read_footing(explorer, world, line)
    line.flying, line.can_jump = True, True  # its first tick may find that it stands on something
    take_line(explorer, world, front, True)
    return front.count
