"""Decides whether a state is new.

A state has several cells: the hero's own, and the hero's paired with that of each other body that matters there. It is
new if any of them is, so the states number the sum of what the other bodies do and not the product.
"""

from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import choose, greater, largest, lesser, zero
from sweptbox.search.kernels.cells import (
    WIDE,
    claim,
    falls,
    has_inertia,
    mix,
    mix_vector,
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
    Line,
    Pose,
    Prop,
)

FINE = 16.0  # of the scale: a walker that is a fraction of a unit off misses a gap of just its size
MOST_BOOSTS = 1000  # any more count as this many
PAIR_BITS = 60


@inlined
def _has_moved(world: World, slot: int, pose: Pose) -> bool:
    shift, push = world.colliders[slot].centre - pose.centre, world.motions[slot].velocity - pose.motion.velocity
    return largest(greater(abs(shift), abs(push))) > 0


@kernel
def _visit(explorer: Explorer, line: Line, before: int, bit: int, key: int, stays: bool, boosts: float) -> None:
    """Keeps a line's claim on a cell that it stays in, or tries for the one that it has come to."""
    if stays:
        line.claims |= before & bit
    elif claim(explorer, key, boosts, 0.0):
        line.claims, line.fresh = line.claims | bit, line.fresh | bit


@inlined
def _pair_bit(slot: int) -> int:
    return 1 << (FIRST_PAIR + slot % PAIR_BITS)


@inlined
def _body_cell(explorer: Explorer, world: World, slot: int) -> int:
    """The cell of a body other than the hero, with the way that it is going."""
    body, motion = world.colliders[slot], world.motions[slot]
    if not body.active:
        return mix(slot, NONE)
    still = zero(motion.velocity)
    way = choose(motion.velocity - 1e-6, choose(motion.velocity + 1e-6, still - 1.0, still), still + 1.0)
    key = mix_vector(mix_vector(slot, place_of(explorer, body.centre) * WIDE), way)
    return mix(key, rounded(motion.travelled * explorer.scale * WIDE))


@inlined
def _is_near(explorer: Explorer, world: World, prop: Prop) -> bool:
    """Whether the hero could soon be at one of a prop's places. From above, it can fall any distance."""
    centre = world.colliders[explorer.hero].centre
    gap = centre - lesser(greater(centre, prop.low), prop.high)
    if falls(world, explorer.hero):
        gap = choose(gap * world.up * world.dynamics[explorer.hero].gravity_scale, gap, zero(gap))
    return explorer.stages_all or largest(abs(gap) - explorer.notice) <= 0


@inlined
def _visit_pairs(
    explorer: Explorer, world: World, scenery: World, line: Line, parent: Line, before: int, moved: bool, boosts: float
) -> None:
    """Visits the cells of the hero with each prop near it, and with each lasting body that it has spent."""
    wide, stays, loss = line.keys.wide, line.keys.wide == parent.keys.wide, line.losses
    for item in range(len(explorer.props)):
        prop = explorer.props[item]
        if _is_near(explorer, world, prop):
            moves = scenery.colliders[prop.slot].active and largest(abs(scenery.motions[prop.slot].velocity)) > 0
            kept, bit = before if moved or moves else 0, _pair_bit(prop.slot)
            _visit(explorer, line, kept, bit, mix(wide, prop.cell), stays and not prop.changed, boosts)
    while loss != NONE:
        slot, loss = explorer.losses[loss].slot, explorer.losses[loss].previous
        if explorer.roles[slot + 1] & LASTING:
            same = stays and line.losses == parent.losses
            _visit(explorer, line, before if moved else 0, _pair_bit(slot), mix(wide, mix(slot, NONE)), same, boosts)


@inlined
def visit_cells(
    explorer: Explorer,
    world: World,
    scenery: World,
    line: Line,
    poses: Span[Pose],
    first: int,
    parent: Line,
    old_poses: Span[Pose],
    old_first: int,
    before: int,
) -> None:
    """Gives a line its keys and claims, from the state of a row. `before` has the claims that it inherits.

    A claim lapses once nothing in its cell moves, since the line would then never leave it.
    """
    hero, keys, old = explorer.hero, line.keys, parent.keys
    motion, control, place = world.motions[hero], world.controls[hero], place_of(explorer, world.colliders[hero].centre)
    velocity, inertial = motion.velocity, has_inertia(world, hero, motion, control, line.zoned)
    if not inertial:
        velocity -= steered_part(world, hero, velocity)
    mode = motion.on_ground + 2 * line.can_jump + 4 * motion.on_wall + 8 * line.zoned
    mode += 16 * control.grabbing + 32 * control.kicked + 64 * control.let_go
    keys.own = mix_vector(mix_vector(mode, place), velocity * explorer.pace)
    keys.foothold = keys.wide = keys.layout = line.claims = line.fresh = 0
    moved, boosts = _has_moved(world, hero, old_poses[old_first]), float(min(control.boosts, MOST_BOOSTS))
    own = before if moved else 0
    _visit(explorer, line, own, OWN_CELL, keys.own, keys.own == old.own, boosts)
    if len(place) == 2 and motion.on_ground and not inertial:
        keys.foothold = mix_vector(NONE, place * FINE)
        _visit(explorer, line, own, FOOTHOLD, keys.foothold, keys.foothold == old.foothold, boosts)
    if explorer.attention < PAIRS:
        return
    keys.wide = mix_vector(mix_vector(mode, place * WIDE), velocity * explorer.pace * WIDE)
    _visit_pairs(explorer, world, scenery, line, parent, before, moved, boosts)
    layout, any_moved = mix(keys.own, explorer.losses[line.losses].key if line.losses != NONE else 0), moved
    for member in range(1, len(explorer.cast)):
        slot, pose, old_pose = explorer.cast[member], poses[first + member], old_poses[old_first + member]
        pose.cell, moves = _body_cell(explorer, world, slot), _has_moved(world, slot, old_pose)
        stays, kept = keys.wide == old.wide and pose.cell == old_pose.cell, before if moved or moves else 0
        _visit(explorer, line, kept, _pair_bit(slot), mix(keys.wide, pose.cell), stays, boosts)
        layout, any_moved = mix(layout, pose.cell), any_moved or moves
    if explorer.attention == TOGETHER:
        keys.layout = layout
        _visit(explorer, line, before if any_moved else 0, LAYOUT, layout, layout == old.layout, boosts)


@Entry
def watch_props(explorers: Span[Explorer], sceneries: Span[World]) -> int:
    """Notes where the props are now."""
    explorer, scenery = explorers[0], sceneries[0]
    for item in range(len(explorer.props)):
        prop = explorer.props[item]
        body, cell = scenery.colliders[prop.slot], _body_cell(explorer, scenery, prop.slot)
        prop.low, prop.high = lesser(prop.low, body.centre - body.extent), greater(prop.high, body.centre + body.extent)
        prop.cell, prop.changed = cell, cell != prop.cell
    return len(explorer.props)
