"""The platformer: reach a goal."""

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.sensors.sensor import Byte, Sensor
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Float32, Span
from sweptbox.tasks.kernels.fused_step import run_fused_step
from sweptbox.tasks.kernels.rewards import offset_to_nearest
from sweptbox.tasks.kernels.state import Progress, TaskRecord, Terms, TileMap


@inlined
def _measure(world: World, tile_map: TileMap, progress: Progress) -> None:
    """What remains is the way to the nearest goal."""
    player = tile_map.player
    progress.to_target = offset_to_nearest(world, world.colliders[player].centre, tile_map.targets, tile_map.balls)
    progress.remaining = length(progress.to_target)
    progress.features.first = world.motions[player].on_ground
    progress.features.second = world.motions[player].on_ceiling
    progress.features.third = min(world.controls[player].boosts / tile_map.full_boosts, 1.0)


@Entry
def run_platformer(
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
