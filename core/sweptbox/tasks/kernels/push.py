"""The pushing task: have a ball on every button."""

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.sensors.sensor import Byte, Sensor
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Float32, Span
from sweptbox.tasks.kernels.fused_step import run_fused_step
from sweptbox.tasks.kernels.rewards import bounds_overlap, describe_offset, offset_to_nearest, overlaps_any
from sweptbox.tasks.kernels.state import Progress, TaskRecord, Terms, TileMap


@kernel
def _measure(world: World, tile_map: TileMap, progress: Progress) -> None:
    """What remains is the way to a free ball, and from each free button to its nearest free ball."""
    balls = tile_map.balls
    buttons = tile_map.targets
    may_overlap = False
    for item in range(len(buttons)):
        for other in range(len(balls)):
            may_overlap |= bounds_overlap(world.colliders[buttons[item]], world.colliders[balls[other]])
    player = world.colliders[tile_map.player].centre
    progress.to_ball = offset_to_nearest(world, player, balls, buttons, may_overlap)
    progress.to_target = offset_to_nearest(world, player, buttons, balls, may_overlap)
    progress.remaining = length(progress.to_ball)
    progress.pressed = 0
    for item in range(len(buttons)):
        button = world.colliders[buttons[item]]
        if may_overlap and overlaps_any(world, button, balls):
            progress.pressed += 1
        else:
            progress.remaining += length(offset_to_nearest(world, button.centre, balls, buttons, may_overlap))
    progress.solved = progress.pressed == len(buttons)


@inlined
def _describe(world: World, tile_map: TileMap, progress: Progress) -> tuple[float, float, float]:
    """The player observes the way to the nearest free ball."""
    return describe_offset(tile_map, progress.to_ball)


@Entry
def run_push(
    tasks: Span[TaskRecord],
    actions: Span[int],
    observations: Span[Float32],
    pixels: Span[Byte],
    rewards: Span[float],
    terminated: Span[bool],
    truncated: Span[bool],
    terms: Span[Terms],
    levels: Span[int],
    scratches: Span[Scratch],
    sensors: Span[Sensor],
    first: int,
    end: int,
) -> int:
    """The fused kernel of this task. `run_fused_step` explains its arguments."""
    outputs = observations, pixels, rewards, terminated, truncated, terms, levels
    return run_fused_step(_measure, _describe, tasks[0], actions, outputs, scratches[0], sensors[0], first, end)
