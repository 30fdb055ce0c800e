"""The one compiled call of a step: actions, ticks, rewards, resets and observations."""

from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.sensors.state import Byte, Sensor
from sweptbox.kernels.tick import tick
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Float32, Span
from sweptbox.runtime.prefetch import prefetch, prefetcher
from sweptbox.tasks.kernels.goals import Survey, judge, read_events, reward
from sweptbox.tasks.kernels.senses import observe
from sweptbox.tasks.kernels.starts import restart
from sweptbox.tasks.kernels.state import LOOK, RESTART, SAME_STEP, Call, Episode, Rules, Terms

CHUNK = 16  # environments that take each stage together, so that their waits overlap
Outputs = tuple[Span[Float32], Span[Byte], Span[float], Span[bool], Span[bool], Span[Terms], Span[int]]
_prefetch_course = prefetcher("origin", "player", "coins", "balls")


@inlined
def _start(survey: Survey, world: World, scratch: Scratch, rules: Rules, episode: Episode) -> None:
    restart(world, scratch.nearby, rules, episode)
    course = rules.courses[episode.level]
    survey(world, course, episode)
    episode.per_distance = 1 / max(episode.remaining, course.cell_size[0])


@inlined
def _level_shown(rules: Rules, episode: Episode) -> int:
    return episode.level if episode.level < rules.level_count else -1


@inlined
def _press(world: World, rules: Rules, episode: Episode, action: int, terms: Terms) -> None:
    control = world.controls[rules.courses[episode.level].player]
    pressed = rules.actions[action]
    control.move = pressed.move
    control.jump = pressed.jump
    control.boost = pressed.boost
    control.drop = pressed.drop
    terms.boost = pressed.boost & (control.boosts > 0)
    world.ticks_left = rules.ticks_per_step
    world.stopped = False
    episode.stepping = True


@inlined
def _look_ahead(worlds: Span[World], episodes: Span[Episode], rules: Rules, number: int) -> None:
    """Prefetches the records two on, and what the next ones point to. The columns come in order by themselves."""
    prefetch(worlds, number + 2)
    _prefetch_course(rules.courses, episodes[number + 2].level)
    world = worlds[number + 1]
    course = rules.courses[episodes[number + 1].level]
    prefetch(world.controls, course.player)
    prefetch(world.dynamics, course.player)
    prefetch(world.surroundings, course.player)
    prefetch(world.roster, 0)
    prefetch(course.targets, 0)
    prefetch(course.first_coins, 0)


@inlined
def _play(
    survey: Survey,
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
            world = worlds[number]
            episode = episodes[number]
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
                world.ticks_left = world.ticks_left - 1
                ticked = ticked | 1 << (number - first)
                read_events(scratch.log, rules, rules.courses[episode.level], episode, terms[number])
        for number in range(first, end):
            if ticked >> (number - first) & 1:
                judge(survey, worlds[number], rules.courses[episodes[number].level], episodes[number], terms[number])
        if not ticked:
            break
    return end


@inlined
def run_steps(
    survey: Survey,
    call: Call,
    actions: Span[int],
    outputs: Outputs,
    scratch: Scratch,
    sensor: Sensor,
    first: int,
    end: int,
) -> int:
    """Rewards, ends and terms must start as zeros. Gives `end`, or the environment at which the buffers ran out."""
    worlds = call.worlds
    episodes = call.episodes
    rules = call.rules
    observations, pixels, rewards, terminated, truncated, terms, levels = outputs
    while first < end:
        wanted = min(first + CHUNK, end)
        reached = _play(survey, worlds, episodes, rules, actions, terms, scratch, first, wanted)
        for number in range(first, reached):
            world = worlds[number]
            episode = episodes[number]
            at = number * rules.observation_size
            if actions[number] == LOOK:
                survey(world, rules.courses[episode.level], episode)
            elif actions[number] == RESTART or episode.over:
                _start(survey, world, scratch, rules, episode)
            else:
                episode.steps = episode.steps + 1
                episode.stepping = False
                rewards[number] = reward(terms[number], rules.weights)
                terminated[number] = world.stopped
                truncated[number] = episode.steps >= rules.max_steps
                episode.over = terminated[number] or truncated[number]
                if episode.over and rules.autoreset == SAME_STEP:
                    observe(world, scratch, sensor, rules, episode, call.final_observations, call.final_pixels, at)
                    call.final_levels[number] = _level_shown(rules, episode)
                    _start(survey, world, scratch, rules, episode)
            observe(world, scratch, sensor, rules, episode, observations, pixels, at)
            levels[number] = _level_shown(rules, episode)
        if reached < wanted:
            return reached
        first = reached
    return end
