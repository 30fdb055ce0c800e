"""The whole step of a compiled task in one call: actions, ticks, rewards, resets and observations."""

from sweptbox.kernels.chunks import CHUNK, is_running, prefetch_dynamics, prefetch_world, tick_chunk
from sweptbox.kernels.collision.impacts import first_impact
from sweptbox.kernels.collision.level_index import gather_level_solids
from sweptbox.kernels.data.scratch import NearbySolids, Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.restarts import BatchRecord
from sweptbox.kernels.sensors.sensor import Byte, Sensor
from sweptbox.kernels.writes import apply_gravity_scale, set_position
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Float32, Span, Vector
from sweptbox.runtime.scalars import lowest_bit
from sweptbox.runtime.spans import prefetch, prefetcher
from sweptbox.runtime.vectors import with_part, zero
from sweptbox.tasks.kernels.episodes import Episode, begin_episode, count_step, draw_between
from sweptbox.tasks.kernels.observations import Describe, observe
from sweptbox.tasks.kernels.rewards import Measure, judge_events, judge_positions, weigh_terms
from sweptbox.tasks.kernels.state import OBSERVE, RESUME, SET_UP, Progress, TaskRecord, Terms, TileMap

Outputs = tuple[Span[Float32], Span[Byte], Span[float], Span[bool], Span[bool], Span[Terms], Span[int]]
"""Observations, the same memory as pixels, rewards, terminated, truncated, terms and levels."""
ROWS_AHEAD = 8  # how far prefetching leads the row that is given its action
_prefetch_centre = prefetcher("centre")
_prefetch_tile_map = prefetcher("origin", "player", "coins", "balls")


@kernel
def _randomise(world: World, nearby: NearbySolids, task: TaskRecord, episode: Episode, player: int) -> None:
    """Draws what the option `vary` asks for: the gravity, the player's speed, and where it starts."""
    gravity_factor = draw_between(episode, task.gravity_factors[0], task.gravity_factors[1])
    for slot in range(world.slot_count):
        apply_gravity_scale(world, slot, world.dynamics[slot].gravity_scale * gravity_factor)
    world.controls[player].speed *= draw_between(episode, task.speed_factors[0], task.speed_factors[1])

    body = world.colliders[player]
    shift: Vector = zero(body.centre)
    for axis in range(len(shift)):
        if axis != world.settings.vertical or world.settings.gravity == 0:
            shift = with_part(shift, axis, draw_between(episode, -task.start_range, task.start_range))
    gather_level_solids(world.level, body.centre, body.extent + abs(shift), nearby)
    fraction = min(max(first_impact(world, nearby, body, body.centre, shift)[1], 0.0), 1.0)
    set_position(world, player, body.centre - world.dynamics[player].offset + shift * fraction)


@inlined
def _measure_start(measure: Measure, world: World, tile_map: TileMap, progress: Progress) -> None:
    measure(world, tile_map, progress)
    progress.per_distance = 1 / max(progress.remaining, tile_map.cell_size[0])
    progress.stepping = False


@inlined
def _set_up(measure: Measure, task: TaskRecord, batch: BatchRecord, scratch: Scratch, row: int) -> None:
    """The task's part of a reset, after the world has restarted."""
    world = batch.worlds[row]
    tile_map = task.tile_maps[batch.start_of_world[row]]
    if task.varies:
        _randomise(world, scratch.nearby, task, task.table[0].episodes[row], tile_map.player)
    _measure_start(measure, world, tile_map, task.progress[row])


@inlined
def _act(world: World, task: TaskRecord, player: int, action: int, terms: Terms) -> None:
    """Gives the player the inputs of an action, and the world its ticks."""
    control = world.controls[player]
    inputs = task.actions[action]
    control.move = inputs.move
    control.jump = inputs.jump
    control.boost = inputs.boost
    control.drop = inputs.drop
    terms.boost = inputs.boost & (control.boosts > 0)
    world.run.ticks_left = task.ticks_per_step
    world.run.stopped = False


@inlined
def _prefetch_step(task: TaskRecord, batch: BatchRecord, row: int) -> None:
    """Prefetches the records of later rows, and what this row's point to. Columns come in order by themselves."""
    last = len(batch.worlds) - 1
    world = batch.worlds[row]
    tile_map = task.tile_maps[batch.start_of_world[row]]
    prefetch_dynamics(world.dynamics, tile_map.player)
    if len(tile_map.targets):
        _prefetch_centre(world.colliders, tile_map.targets[0])
    ahead = min(row + ROWS_AHEAD, last)
    prefetch(batch.worlds[ahead].controls, tile_map.player)
    prefetch(task.tile_maps[batch.start_of_world[ahead]].targets, 0)
    _prefetch_tile_map(task.tile_maps, batch.start_of_world[min(row + 2 * ROWS_AHEAD, last)])
    prefetch_world(batch.worlds, row + 2 * ROWS_AHEAD)


@inlined
def _run_ticks(
    measure: Measure, task: TaskRecord, actions: Span[int], terms: Span[Terms], scratch: Scratch, first: int, end: int
) -> bool:
    """Runs the ticks of a chunk's steps, or those that are left of them, and judges each tick.

    Returns False if a buffer is too small.
    """
    episodes = task.table[0].episodes
    worlds = task.table[0].batch[0].worlds
    starts = task.table[0].batch[0].start_of_world
    running = 0  # a bit for each row of the chunk
    for row in range(first, end):
        _prefetch_step(task, task.table[0].batch[0], row)
        if actions[row] >= 0 and not episodes[row].over:
            if not task.progress[row].stepping:
                task.progress[row].stepping = True
                _act(worlds[row], task, task.tile_maps[starts[row]].player, actions[row], terms[row])
            running |= is_running(worlds[row]) << (row - first)
    while running and not task.cancelled:
        unfinished = tick_chunk(worlds, scratch, first, end, running, task.has_like_settings)
        judge_events(scratch.log, task, terms)
        ticked = running & ~unfinished
        running = 0
        while ticked:
            row = first + lowest_bit(ticked)
            ticked &= ticked - 1
            judge_positions(measure, worlds[row], task.tile_maps[starts[row]], task.progress[row], terms[row])
            running |= is_running(worlds[row]) << (row - first)
        if unfinished:
            return False
    return True


@inlined
def _count_steps(task: TaskRecord, actions: Span[int], outputs: Outputs, first: int, end: int) -> tuple[int, int, int]:
    """Writes the rewards and the ends of a chunk's steps.

    Returns a bit for each world whose episode was over before, for each whose has just ended, and for each command.
    """
    table = task.table[0]
    _, _, rewards, terminated, truncated, terms, levels = outputs
    was_over = 0
    has_ended = 0
    commands = 0
    for row in range(first, end):
        episode = table.episodes[row]
        levels[row] = episode.level
        if actions[row] < 0:
            commands |= 1 << (row - first)
        elif episode.over:
            was_over |= 1 << (row - first)
        else:
            task.progress[row].stepping = False
            rewards[row] = weigh_terms(terms[row], task.weights)
            terminated[row] = table.batch[0].worlds[row].run.stopped
            truncated[row] = count_step(table, episode, terminated[row])
            has_ended |= episode.over << (row - first)
    return was_over, has_ended, commands


@inlined
def _obey(measure: Measure, task: TaskRecord, scratch: Scratch, row: int, command: int) -> None:
    """Carries out a command for one world, other than observing it."""
    batch = task.table[0].batch[0]
    start = batch.start_of_world[row]
    if command == SET_UP:
        _set_up(measure, task, batch, scratch, row)
    if command == RESUME:
        _measure_start(measure, batch.starts[start], task.tile_maps[start], task.progress[row])
    if command in (OBSERVE, RESUME):
        measure(batch.worlds[row], task.tile_maps[start], task.progress[row])


@inlined
def run_fused_step(
    measure: Measure,
    describe: Describe,
    task: TaskRecord,
    actions: Span[int],
    outputs: Outputs,
    scratch: Scratch,
    sensor: Sensor,
    first: int,
    end: int,
) -> int:
    """Steps some rows. Returns `end`, or the row from which to go on once the buffers are larger.

    Rewards, ends and terms must start as zeros. A negative action is one of the commands of `state.py`.
    """
    table = task.table[0]
    observations, pixels, _, _, _, terms, levels = outputs
    while first < end and not task.cancelled:
        chunk_end = min(first + CHUNK, end)
        if not _run_ticks(measure, task, actions, terms, scratch, first, chunk_end):
            return first
        restarting, has_ended, commands = _count_steps(task, actions, outputs, first, chunk_end)
        if has_ended and table.resets_in_same_step:
            observe(describe, task, first, has_ended, scratch, sensor, task.final_observations, task.final_pixels)
            restarting |= has_ended
        observed = (1 << (chunk_end - first)) - 1
        waiting = restarting | commands
        while waiting:
            number = lowest_bit(waiting)
            waiting &= waiting - 1
            row = first + number
            command = actions[row]
            if command >= 0:
                if has_ended >> number & 1:
                    task.final_levels[row] = levels[row]
                begin_episode(table, row)
                levels[row] = table.episodes[row].level
                command = SET_UP
            elif command != OBSERVE:
                observed ^= 1 << number
            _obey(measure, task, scratch, row, command)
        observe(describe, task, first, observed, scratch, sensor, observations, pixels)
        first = chunk_end
    return end
