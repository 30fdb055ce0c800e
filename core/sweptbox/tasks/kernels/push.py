"""The pushing task: have a ball on every button."""

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.sensors.sensor import Byte, Sensor
from sweptbox.runtime.jit import Entry, kernel
from sweptbox.runtime.layouts import Float32, Span
from sweptbox.tasks.kernels.fused_step import run_fused_step
from sweptbox.tasks.kernels.rewards import describe_offset, offset_to_nearest, overlaps_any
from sweptbox.tasks.kernels.state import Progress, TaskRecord, Terms, TileMap


@kernel
def _measure(world: World, tile_map: TileMap, progress: Progress) -> None:
    """What remains is the way to a free ball, and from each free button to its nearest free ball."""
    player = world.colliders[tile_map.player].centre
    to_ball = offset_to_nearest(world, player, tile_map.balls, tile_map.targets)
    features = progress.features
    progress.to_target = offset_to_nearest(world, player, tile_map.targets, tile_map.balls)
    progress.remaining = length(to_ball)
    progress.pressed = 0
    features.first, features.second, features.third = describe_offset(tile_map, to_ball)
    for item in range(len(tile_map.targets)):
        button = world.colliders[tile_map.targets[item]]
        if overlaps_any(world, button, tile_map.balls):
            progress.pressed += 1
        else:
            progress.remaining += length(offset_to_nearest(world, button.centre, tile_map.balls, tile_map.targets))
    progress.solved = progress.pressed == len(tile_map.targets)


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
    return run_fused_step(_measure, tasks[0], actions, outputs, scratches[0], sensors[0], first, end)
