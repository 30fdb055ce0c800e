"""Decides whether a state is new.

A state has several cells: the hero's own, and the hero's paired with that of each other body that matters there. It is
new if any of them is, so the states number the sum of what the other bodies do and not the product.
"""

import math

from sweptbox.kernels.collision.impacts import up_of
from sweptbox.kernels.data.state import LEVEL, World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import choose, dot, greater, largest, lesser, zero
from sweptbox.search.kernels.cells import (
    claim,
    falls,
    has_inertia,
    mix,
    mix_vector,
    outside,
    place_of,
    rounded,
    steered_part,
)
from sweptbox.search.kernels.state import (
    FIRST_PAIR,
    FOOTHOLD,
    LASTING,
    LAYOUT,
    NONE,
    OWN_CELL,
    PAIRS,
    TOGETHER,
    Explorer,
    Front,
    Line,
    Pose,
    Prop,
    Sighting,
)

FINE = 16.0  # of the scale: a walker that is a fraction of a unit off misses a gap of just its size
WIDE, VAGUE = 0.5, 0.125  # of the scale, for the cells that are paired
CLOSE = 2.0  # half sizes of the hero
STILL = 1e-6  # units per second
MOST_BOOSTS = 1000  # any more count as this many
PAIR_BITS = 60


@inlined
def _has_moved(world: World, slot: int, pose: Pose) -> bool:
    shift = world.colliders[slot].centre - pose.centre
    push = world.motions[slot].velocity - pose.motion.velocity
    return largest(greater(abs(shift), abs(push))) > 0


@kernel
def _visit(explorer: Explorer, line: Line, before: int, bit: int, key: int, old_key: int, boosts: float) -> None:
    """Keeps a line's claim on a cell that it stays in, or tries for the one that it has come to."""
    if key == old_key:
        line.claims |= before & bit
    elif claim(explorer, key, boosts, 0.0):
        line.claims, line.fresh = line.claims | bit, line.fresh | bit


@inlined
def _pair_bit(slot: int) -> int:
    return 1 << (FIRST_PAIR + slot % PAIR_BITS)


@kernel
def _sight(explorer: Explorer, world: World, slot: int, sighting: Sighting) -> None:
    """Notes the cells of a body other than the hero, with the way that it is going."""
    body = world.colliders[slot]
    motion = world.motions[slot]
    still = zero(world.up)
    way = choose(motion.velocity - STILL, choose(motion.velocity + STILL, still - 1.0, still), still + 1.0)
    key = mix_vector(mix(slot, body.active), way)
    place = place_of(explorer, body.centre)
    travelled = motion.travelled * explorer.scale
    sighting.centre = body.centre
    sighting.wide = mix(mix_vector(key, place * WIDE), rounded(travelled * WIDE))
    sighting.vague = mix(mix_vector(key, place * VAGUE), rounded(travelled * VAGUE))


@inlined
def _gap(explorer: Explorer, world: World, centre: Vector, slot: int, sighting: Sighting) -> Vector:
    return abs(centre - sighting.centre) - world.colliders[slot].extent - world.colliders[explorer.hero].extent


@kernel
def _pair_key(explorer: Explorer, world: World, line: Line, gap: Vector, matters: bool, sighting: Sighting) -> int:
    """The cell of the hero together with another body. Most states are in the air, and few of those are close to it."""
    if not matters or (line.aloft and largest(gap - world.colliders[explorer.hero].extent * CLOSE) > 0):
        return mix(line.keys.vague, sighting.vague)
    return mix(line.keys.wide, sighting.wide)


@inlined
def _is_in_play(explorer: Explorer, world: World, slot: int) -> bool:
    """False for a body that is gone, or has left the level."""
    body = world.colliders[slot]
    return body.active and largest(abs(outside(explorer, body.centre)) - body.extent) <= 0


@inlined
def _is_near(explorer: Explorer, world: World, low: Vector, high: Vector, prop: Prop) -> bool:
    """Whether the hero could get from a box to one of a prop's places, with no chance to wait on the way."""
    hero = explorer.hero
    notice = explorer.notice
    gap = greater(low - prop.high, 0.0) - greater(prop.low - high, 0.0)
    if falls(world, hero):  # the farther it falls, the farther it drifts
        up = up_of(world, world.colliders[hero])
        pull = abs(world.gravity * world.dynamics[hero].gravity_scale)
        drop = max(dot(gap, up), 0.0)
        time = max(math.sqrt(2 * drop / pull), drop / max(world.max_fall_speed, STILL))
        gap = gap - up * drop
        notice = notice + (-abs(up) + 1.0) * (world.controls[hero].speed * time)
    return explorer.stages_all or largest(abs(gap) - notice) <= 0


@inlined
def _ride_of(explorer: Explorer, world: World) -> int:
    """Which of the props carries the hero, or NONE."""
    carrier = world.motions[explorer.hero].carrier
    ride = NONE
    for item in range(len(explorer.props) if carrier >= 0 else 0):
        ride = item if explorer.props[item].slot == carrier else ride
    return ride


@inlined
def _visit_props(
    explorer: Explorer, world: World, scenery: World, line: Line, parent: Line, origin: Pose, before: int, boosts: float
) -> None:
    """Pairs the hero with each prop near it. A rider is near all that its ride goes near, and has its ride's phase."""
    centre = world.colliders[explorer.hero].centre
    moved = _has_moved(world, explorer.hero, origin)
    low = centre
    high = centre
    ride = _ride_of(explorer, world)
    if ride != NONE:
        low = explorer.props[ride].low
        high = explorer.props[ride].high
        line.keys.wide = mix(line.keys.wide, explorer.props[ride].now.wide)
    for item in range(len(explorer.props)):
        prop = explorer.props[item]
        if (explorer.threatened or not prop.threat) and _is_near(explorer, world, low, high, prop):
            moves = _is_in_play(explorer, scenery, prop.slot) and largest(abs(scenery.motions[prop.slot].velocity)) > 0
            gap = _gap(explorer, world, centre, prop.slot, prop.now)
            old_gap = _gap(explorer, world, origin.centre, prop.slot, prop.before)
            key = _pair_key(explorer, world, line, gap, True, prop.now)
            old_key = _pair_key(explorer, world, parent, old_gap, True, prop.before)
            _visit(explorer, line, before if moved or moves else 0, _pair_bit(prop.slot), key, old_key, boosts)


@inlined
def _visit_losses(explorer: Explorer, line: Line, parent: Line, before: int, boosts: float) -> None:
    """Pairs the hero with each lasting body that it has spent."""
    loss = line.losses
    old_cell = parent.keys.wide if line.losses == parent.losses else 0
    while loss != NONE:
        slot = explorer.losses[loss].slot
        loss = explorer.losses[loss].previous
        if explorer.roles[slot - LEVEL] & LASTING:
            _visit(explorer, line, before, _pair_bit(slot), mix(line.keys.wide, slot), mix(old_cell, slot), boosts)


@inlined
def _visit_loose(
    explorer: Explorer, world: World, old_front: Front, number: int, front: Front, before: int, boosts: float
) -> None:
    """Pairs the hero with each loose body, and in the last passes also with all those near it together."""
    size = len(explorer.cast)
    line = front.lines[front.count]
    parent = old_front.lines[number]
    origin = old_front.poses[number * size]
    centre = world.colliders[explorer.hero].centre
    layout = explorer.losses[line.losses].key if line.losses != NONE else 0
    moved = _has_moved(world, explorer.hero, origin)
    parts = 2 * (layout != 0)
    any_moved = moved
    for member in range(1, size):
        slot = explorer.cast[member]
        old_pose = old_front.poses[number * size + member]
        sighting = front.poses[front.count * size + member].sighting
        _sight(explorer, world, slot, sighting)
        gap = _gap(explorer, world, centre, slot, sighting)
        old_gap = _gap(explorer, world, origin.centre, slot, old_pose.sighting)
        near = largest(gap - explorer.notice) <= 0
        was_near = largest(old_gap - explorer.notice) <= 0
        key = _pair_key(explorer, world, line, gap, near, sighting)
        old_key = _pair_key(explorer, world, parent, old_gap, was_near, old_pose.sighting)
        moves = _has_moved(world, slot, old_pose) and _is_in_play(explorer, world, slot)
        _visit(explorer, line, before if moved or moves else 0, _pair_bit(slot), key, old_key, boosts)
        if near:
            layout = mix(layout, sighting.wide)
            parts = parts + 1
            any_moved = any_moved or moves
    if explorer.attention == TOGETHER and parts > 1:
        line.keys.layout = mix(line.keys.wide, layout)
        _visit(explorer, line, before if any_moved else 0, LAYOUT, line.keys.layout, parent.keys.layout, boosts)


@inlined
def visit_cells(
    explorer: Explorer, world: World, scenery: World, old_front: Front, number: int, front: Front, before: int
) -> None:
    """Gives the line at the end of a front its keys and claims, from the state of a row.

    It goes on from the old front's line of that number, with the claims `before`. A claim lapses once nothing in its
    cell moves, since the line would then never leave it.
    """
    hero = explorer.hero
    size = len(explorer.cast)
    line = front.lines[front.count]
    parent = old_front.lines[number]
    keys = line.keys
    old = parent.keys
    origin = old_front.poses[number * size]
    centre = world.colliders[hero].centre
    motion = world.motions[hero]
    control = world.controls[hero]
    place = place_of(explorer, centre)
    inertial = has_inertia(world, hero, motion, control, line.zoned)
    pace = (
        motion.velocity if inertial else motion.velocity - steered_part(world, hero, motion.velocity)
    ) * explorer.pace
    mode = motion.on_ground + 2 * line.can_jump + 4 * motion.on_wall + 8 * line.zoned
    mode += 16 * control.grabbing + 32 * control.kicked + 64 * control.let_go
    keys.own = mix_vector(mix_vector(mode, place), pace)
    keys.foothold = keys.layout = line.claims = line.fresh = 0
    moved = _has_moved(world, hero, origin)
    boosts = float(min(control.boosts, MOST_BOOSTS))
    own = before if moved else 0
    _visit(explorer, line, own, OWN_CELL, keys.own, old.own, boosts)
    if explorer.precise and len(place) == 2 and motion.on_ground and not inertial:
        keys.foothold = mix_vector(NONE, place * FINE)
        _visit(explorer, line, own, FOOTHOLD, keys.foothold, old.foothold, boosts)
    if explorer.attention < PAIRS:
        return
    keys.wide = mix_vector(mix_vector(mode, place * WIDE), pace * WIDE)
    keys.vague = mix_vector(mix_vector(mode, place * VAGUE), pace * VAGUE)
    _visit_props(explorer, world, scenery, line, parent, origin, before, boosts)
    _visit_losses(explorer, line, parent, own, boosts)
    _visit_loose(explorer, world, old_front, number, front, before, boosts)


@Entry
def watch_props(explorers: Span[Explorer], sceneries: Span[World]) -> int:
    """Notes where the props are now."""
    explorer = explorers[0]
    scenery = sceneries[0]
    for item in range(len(explorer.props)):
        prop = explorer.props[item]
        body = scenery.colliders[prop.slot]
        prop.before = prop.now
        if _is_in_play(explorer, scenery, prop.slot):
            prop.low = lesser(prop.low, body.centre - body.extent)
            prop.high = greater(prop.high, body.centre + body.extent)
        _sight(explorer, scenery, prop.slot, prop.now)
    return len(explorer.props)
