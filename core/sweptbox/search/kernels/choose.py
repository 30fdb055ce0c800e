"""Chooses the inputs that each line tries next, and deals them out to the rows."""

from sweptbox.kernels.collision.impacts import level_part, up_of
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.vectors import dot, greater, lesser
from sweptbox.search.kernels.cells import claim, falls, has_inertia, is_flung, mix, mix_vector, place_of, rounded
from sweptbox.search.kernels.rows import put_line
from sweptbox.search.kernels.state import (
    AIMED,
    BOOST,
    BUTTON_COUNT,
    CLIMBING,
    CUT,
    DROP,
    FLAT,
    FOOTHOLD,
    HOP,
    JUMP,
    NONE,
    NUDGE,
    PLAIN,
    RELEASED,
    Attempt,
    Explorer,
    Front,
    Heading,
    Line,
    Pose,
)

LAUNCH = 0.25  # of the scale, for the cells that keep the records of take-offs
MOST_LAUNCH_BOOSTS = 3  # take-offs with more boosts in hand share their records
GATE_MARKS = 1024.0  # for each cell: gates nearer to each other than one count as the same
COASTING = 0.25  # seconds: how much of a velocity that lasts is counted as distance gained


@inlined
def add_leg(explorer: Explorer, line: Line, pose: Pose) -> int:
    """Records a line's present action as a leg that ends now."""
    leg = explorer.legs[explorer.leg_count]
    leg.previous = line.trail
    leg.action = line.action
    leg.began = line.began
    leg.centre = pose.centre
    leg.on_ground = pose.motion.on_ground
    leg.share = line.share
    explorer.leg_count += 1
    return explorer.leg_count - 1


@kernel
def _attempt(explorer: Explorer, action: int, changed: bool, flying: bool) -> None:
    attempt = explorer.attempts[explorer.attempt_count]
    attempt.line = explorer.next_line
    attempt.action = action
    attempt.changed = changed
    attempt.flying = flying
    attempt.share = 1.0
    explorer.attempt_count = explorer.attempt_count + 1


@kernel
def _is_best_launch(explorer: Explorer, world: World, line: Line, pose: Pose, heading: int, button: int) -> bool:
    """Whether a take-off is the farthest on or the highest of those nearby. Merging would lose the longest jumps."""
    hero = explorer.hero
    motion = pose.motion
    control = pose.control
    cell = place_of(explorer, pose.centre) * LAUNCH
    key = mix(mix_vector(mix(heading, button), cell), min(control.boosts, MOST_LAUNCH_BOOSTS))
    key = mix(key, motion.on_ground + 2 * motion.on_wall)
    place = lesser(greater(pose.centre, explorer.low - explorer.margin), explorer.high + explorer.margin)
    if has_inertia(world, hero, motion, control, line.zoned):
        place += level_part(world, motion.velocity) * COASTING
    place = (place - explorer.low) * explorer.scale  # small enough for 32 bits
    ahead = dot(place, explorer.headings[heading].move)
    height = dot(place, up_of(world, world.colliders[hero]))
    return claim(explorer, key, ahead, height)


@inlined
def _first_gate(explorer: Explorer, low: int, high: int, place: float) -> int:
    """The first of a range of gates that is not before a place."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if explorer.gates[middle].middle < place else (low, middle)
    return low


@kernel
def _try_gates(explorer: Explorer, world: World, line: Line, pose: Pose, number: int) -> None:
    """Lines the hero up with a gate that is less than a stride ahead, if a heading is along an axis."""
    move = explorer.headings[number].move
    stride = pose.control.speed * world.dt
    if dot(move, move) != 1:
        return
    axis = 0 if move[0] != 0 else 1 if move[1] != 0 else 2
    starts = (0, explorer.first_y_gate, explorer.first_z_gate, len(explorer.gates))
    along = int(axis == 0)
    first = starts[axis]
    end = starts[axis + 1]
    place = pose.centre[axis]
    across = pose.centre[along]
    reach = explorer.notice[along]
    for item in range(_first_gate(explorer, first, end, place - stride), end):
        gate = explorer.gates[item]
        if gate.middle > place + stride:
            return
        share = (gate.middle - place) * move[axis] / stride
        is_near = gate.low - reach <= across <= gate.high + reach
        key = mix(mix(line.keys.own, axis), rounded(gate.middle * explorer.scale * GATE_MARKS))
        if share > 0 and is_near and claim(explorer, key, 0.0, 0.0):
            _attempt(explorer, number * BUTTON_COUNT + NUDGE, True, False)
            explorer.attempts[explorer.attempt_count - 1].share = share
            return


@inlined
def _can_take(explorer: Explorer, world: World, line: Line, pose: Pose, heading: Heading) -> bool:
    if heading.kind == CLIMBING:
        return not falls(world, explorer.hero) or (line.zoned and explorer.climbs)
    if heading.kind == RELEASED:
        return is_flung(world, explorer.hero, pose.motion, pose.control)
    return heading.kind == FLAT


@inlined
def _choose(explorer: Explorer, world: World, line: Line, pose: Pose) -> None:
    """A line goes on as it is, and where it is the first in its cell it tries every other input too."""
    first = explorer.attempt_count
    goes_on = line.action != NONE and line.action % BUTTON_COUNT != NUDGE
    held = line.action // BUTTON_COUNT if goes_on else NONE
    motion = pose.motion
    control = pose.control
    airborne = falls(world, explorer.hero)
    jumps = line.can_jump or (line.zoned and line.fresh != 0)  # a zone can change what allows a jump
    boosts = control.boosts > 0 and not motion.on_ground
    branches = line.fresh & ~FOOTHOLD != 0
    stands = motion.on_ground or control.grabbing
    if held != NONE:
        _attempt(explorer, held * BUTTON_COUNT, False, line.flying)
    launches = explorer.precise and airborne and (line.flying or stands) and (jumps or boosts)
    nudges = explorer.precise and len(explorer.gates) > 0 and not line.aloft and control.acceleration < 0
    if not (line.fresh or launches or nudges):
        return
    for number in range(len(explorer.headings)):
        heading = explorer.headings[number]
        action = number * BUTTON_COUNT
        takes = _can_take(explorer, world, line, pose, heading)
        aims = launches and heading.kind <= AIMED
        if takes and line.fresh and number != held:
            _attempt(explorer, action + PLAIN, True, held == NONE)
        if takes and nudges and (line.fresh or number == held) and heading.kind != RELEASED:
            _try_gates(explorer, world, line, pose, number)
        takes = takes and branches
        best = aims and jumps and _is_best_launch(explorer, world, line, pose, number, JUMP)
        if best or (takes and jumps):
            _attempt(explorer, action + JUMP, True, best or stands)
        best = aims and boosts and _is_best_launch(explorer, world, line, pose, number, BOOST)
        if best or (takes and boosts):
            _attempt(explorer, action + BOOST, True, best)
        if takes and line.can_jump:
            _attempt(explorer, action + HOP, True, False)
        takes = takes and held in (number, NONE)  # it can turn a tick later
        if takes and airborne and dot(motion.velocity, up_of(world, world.colliders[explorer.hero])) > 0:
            _attempt(explorer, action + CUT, True, False)
        if takes and explorer.drops and (motion.on_ground or control.grabbing or not airborne):
            _attempt(explorer, action + DROP, True, True)
    if explorer.attempt_count > first + goes_on:
        trail = add_leg(explorer, line, pose)
        for item in range(first, explorer.attempt_count):
            explorer.attempts[item].trail = trail


@inlined
def add_last_chance(explorer: Explorer, front: Front, number: int) -> None:
    """Lets a line that was about to lose its footing, or its life, jump instead."""
    line = front.lines[number]
    attempt = explorer.attempts[explorer.attempt_count]
    attempt.line = number
    attempt.action = line.action // BUTTON_COUNT * BUTTON_COUNT + JUMP
    attempt.trail = add_leg(explorer, line, front.poses[number * len(explorer.cast)])
    attempt.changed = True
    attempt.flying = True
    attempt.share = 1.0
    explorer.attempt_count += 1


@inlined
def _press(explorer: Explorer, world: World, attempt: Attempt) -> None:
    control = world.controls[explorer.hero]
    button = attempt.action % BUTTON_COUNT
    heading = explorer.headings[attempt.action // BUTTON_COUNT]
    control.move = heading.move * attempt.share
    control.steering = heading.kind != RELEASED
    control.jump |= button in (JUMP, HOP)
    control.cut_jump |= button in (CUT, HOP)
    control.boost |= button == BOOST
    control.drop |= button == DROP


@Entry
def deal(explorers: Span[Explorer], fronts: Span[Front], worlds: Span[World], sceneries: Span[World]) -> int:
    """Sets rows up for one tick each, and gives how many: none once every line of the front has had its turn."""
    explorer = explorers[0]
    front = fronts[0]
    while explorer.attempt_count < len(worlds) and explorer.next_line < front.count:
        pose = front.poses[explorer.next_line * len(explorer.cast)]
        _choose(explorer, worlds[0], front.lines[explorer.next_line], pose)
        explorer.next_line += 1
    count = min(explorer.attempt_count, len(worlds))
    for row in range(count):
        attempt = explorer.attempts[row]
        world = worlds[row]
        put_line(explorer, front, attempt.line, world, row, sceneries[0])
        _press(explorer, world, attempt)
        world.ticks_left = 1
    return count
