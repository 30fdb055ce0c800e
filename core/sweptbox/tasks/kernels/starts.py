"""Starts an episode: draws its level, copies that, and varies it."""

import numpy as np

from sweptbox.definitions.environments import ANY_LEVEL
from sweptbox.kernels.collision.impacts import first_impact
from sweptbox.kernels.collision.level_index import gather_edges
from sweptbox.kernels.data.scratch import Nearby
from sweptbox.kernels.data.state import World
from sweptbox.kernels.rows.restarts import copy_world
from sweptbox.kernels.rows.writes import place, scale_gravity
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import with_part, zero
from sweptbox.tasks.kernels.state import Episode, Rules

# The constants of SplitMix64
STRIDE, FIRST_MIX, SECOND_MIX = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@inlined
def _draw_bits(episode: Episode) -> np.uint64:
    """Each environment has its own stream, so that its episodes do not depend on its batch."""
    bits = np.uint64(episode.random) + STRIDE
    episode.random = int(np.int64(bits))
    bits = (bits ^ bits >> np.uint64(30)) * FIRST_MIX
    bits = (bits ^ bits >> np.uint64(27)) * SECOND_MIX
    return bits ^ bits >> np.uint64(31)


@kernel
def _draw_between(episode: Episode, low: float, high: float) -> float:
    return low + (high - low) * (float(_draw_bits(episode) >> np.uint64(11)) / 2.0**53)


@inlined
def _draw_level(rules: Rules, episode: Episode) -> int:
    if len(rules.odds) == 0:
        return int(np.int64(_draw_bits(episode) % np.uint64(rules.level_count)))
    mark = _draw_between(episode, 0.0, rules.odds[len(rules.odds) - 1])
    low = 0
    high = len(rules.odds) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if mark < rules.odds[middle] else (middle + 1, high)
    return low


@kernel
def _vary(world: World, nearby: Nearby, rules: Rules, episode: Episode, player: int) -> None:
    gravity = _draw_between(episode, rules.gravities[0], rules.gravities[1])
    body = world.colliders[player]
    for slot in range(world.slot_count):
        scale_gravity(world, slot, world.dynamics[slot].gravity_scale * gravity)
    world.controls[player].speed *= _draw_between(episode, rules.speeds[0], rules.speeds[1])
    step: Vector = zero(body.centre)
    for axis in range(len(step)):
        if axis != world.vertical or world.gravity == 0:
            step = with_part(step, axis, _draw_between(episode, -rules.start_range, rules.start_range))
    gather_edges(world.level, body.centre, body.extent + abs(step), nearby)
    fraction = min(max(first_impact(world, nearby, body, body.centre, step)[1], 0.0), 1.0)
    place(world, player, body.centre - world.dynamics[player].offset + step * fraction)


@kernel
def restart(world: World, nearby: Nearby, rules: Rules, episode: Episode) -> None:
    """Copies what ticks change, and shares what they only read."""
    episode.level = _draw_level(rules, episode) if episode.chosen == ANY_LEVEL else episode.chosen
    course = rules.courses[episode.level]
    start = course.start
    world.fixtures = start.fixtures
    world.stops = start.stops
    world.ignored = start.ignored
    world.traits = start.traits
    if not rules.owns_dynamics:
        world.dynamics = start.dynamics
    copy_world(world, start, rules.owns_dynamics)
    if rules.varies:
        _vary(world, nearby, rules, episode, course.player)
    episode.steps = 0
    episode.over = False
    episode.stepping = False
    episode.last_event.tick = 0
