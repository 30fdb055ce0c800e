"""The one compiled call of a step: actions, ticks, rewards, resets and observations."""

import numpy as np

from sweptbox.definitions.environments import ANY_LEVEL
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.tick import tick
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Float32, Span
from sweptbox.runtime.prefetch import prefetch, prefetcher
from sweptbox.tasks.kernels.goals import judge, read_events, reward, survey
from sweptbox.tasks.kernels.senses import observe
from sweptbox.tasks.kernels.state import LOOK, RESTART, SAME_STEP, Episode, Rules, Terms

CHUNK = 16  # environments that take each stage together, so that their waits overlap
_prefetch_course = prefetcher("origin", "player", "coins", "balls")
# The constants of SplitMix64
STRIDE, FIRST_MIX, SECOND_MIX = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@inlined
def _draw(episode: Episode, count: int) -> int:
    """Each environment has its own stream, so that its episodes do not depend on its batch."""
    bits = np.uint64(episode.random) + STRIDE
    episode.random = int(np.int64(bits))
    bits = (bits ^ bits >> np.uint64(30)) * FIRST_MIX
    bits = (bits ^ bits >> np.uint64(27)) * SECOND_MIX
    return int(np.int64((bits ^ bits >> np.uint64(31)) % np.uint64(count)))


@kernel
def _restart(world: World, rules: Rules, episode: Episode) -> None:
    """Copies what ticks change, shares what they only read, and leaves the rest for `organise` to derive."""
    episode.level = _draw(episode, len(rules.courses)) if episode.chosen == ANY_LEVEL else episode.chosen
    course = rules.courses[episode.level]
    start = course.start
    world.level, world.fixtures = start.level, start.fixtures
    world.stops, world.ignored, world.traits = start.stops, start.ignored, start.traits
    if not rules.has_zones:
        world.dynamics = start.dynamics
    world.slot_count, world.tick, world.link_count, world.stale = start.slot_count, 0, 0, True
    for slot in range(start.slot_count):
        world.colliders[slot], world.motions[slot] = start.colliders[slot], start.motions[slot]
        if rules.has_zones:
            world.dynamics[slot] = start.dynamics[slot]
        if start.dynamics[slot].controlled:
            world.controls[slot] = start.controls[slot]
    survey(world, rules, course, episode)
    episode.steps, episode.over, episode.stepping, episode.last_event.tick = 0, False, False, 0
    episode.per_distance = 1 / max(episode.remaining, course.cell_size[0])


@inlined
def _press(world: World, rules: Rules, episode: Episode, action: int, terms: Terms) -> None:
    control, pressed = world.controls[rules.courses[episode.level].player], rules.actions[action]
    control.move, control.jump, control.boost, control.drop = pressed.move, pressed.jump, pressed.boost, pressed.drop
    terms.boost = pressed.boost & (control.boosts > 0)
    world.ticks_left, world.stopped, episode.stepping = rules.ticks_per_step, False, True


@inlined
def _look_ahead(worlds: Span[World], episodes: Span[Episode], rules: Rules, number: int) -> None:
    """Prefetches the records two on, and what the next ones point to. The columns come in order by themselves."""
    prefetch(worlds, number + 2)
    _prefetch_course(rules.courses, episodes[number + 2].level)
    world, course = worlds[number + 1], rules.courses[episodes[number + 1].level]
    prefetch(world.controls, course.player)
    prefetch(world.dynamics, course.player)
    prefetch(world.surroundings, course.player)
    prefetch(world.roster, 0)
    prefetch(course.targets, 0)
    prefetch(course.first_coins, 0)


@inlined
def _play(
    worlds: Span[World],
    episodes: Span[Episode],
    rules: Rules,
    actions: Span[int],
    terms: Span[Terms],
    scratch: Scratch,
    first: int,
    end: int,
) -> int:
    """Runs the ticks of some environments' steps, or those that are left of them.

    Gives `end`, or the first environment whose step is unfinished because a buffer is too small.
    """
    for _ in range(rules.ticks_per_step):
        ticked = 0
        for number in range(first, end):
            world, episode = worlds[number], episodes[number]
            if number + 2 < len(worlds):
                _look_ahead(worlds, episodes, rules, number)
            if actions[number] < 0 or episode.over:
                continue
            if not episode.stepping:
                _press(world, rules, episode, actions[number], terms[number])
            if world.ticks_left > 0 and not world.stopped:
                if not tick(world, scratch, 0, world.dt):
                    end = number
                    break
                world.ticks_left, ticked = world.ticks_left - 1, ticked | 1 << (number - first)
                read_events(scratch.log, rules, rules.courses[episode.level], episode, terms[number])
        for number in range(first, end):
            if ticked >> (number - first) & 1:
                judge(worlds[number], rules, rules.courses[episodes[number].level], episodes[number], terms[number])
        if not ticked:
            break
    return end


@Entry
def run_steps(
    worlds: Span[World],
    episodes: Span[Episode],
    all_rules: Span[Rules],
    actions: Span[int],
    observations: Span[Float32],
    rewards: Span[float],
    terminated: Span[bool],
    truncated: Span[bool],
    terms: Span[Terms],
    levels: Span[int],
    final_observations: Span[Float32],
    final_levels: Span[int],
    scratches: Span[Scratch],
    first: int,
    end: int,
) -> int:
    """Rewards, ends and terms must start as zeros. Gives `end`, or the environment at which the buffers ran out."""
    rules, scratch = all_rules[0], scratches[0]
    while first < end:
        wanted = min(first + CHUNK, end)
        reached = _play(worlds, episodes, rules, actions, terms, scratch, first, wanted)
        for number in range(first, reached):
            world, episode, at = worlds[number], episodes[number], number * rules.observation_size
            if actions[number] == LOOK:
                survey(world, rules, rules.courses[episode.level], episode)
            elif actions[number] == RESTART or episode.over:
                _restart(world, rules, episode)
            else:
                episode.steps, episode.stepping = episode.steps + 1, False
                rewards[number] = reward(terms[number], rules.weights)
                terminated[number], truncated[number] = world.stopped, episode.steps >= rules.max_steps
                episode.over = terminated[number] or truncated[number]
                if episode.over and rules.autoreset == SAME_STEP:
                    observe(world, scratch, rules, episode, final_observations, at)
                    final_levels[number] = episode.level
                    _restart(world, rules, episode)
            observe(world, scratch, rules, episode, observations, at)
            levels[number] = episode.level
        if reached < wanted:
            return reached
        first = reached
    return end
