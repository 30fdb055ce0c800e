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
    player = world.colliders[tile_map.player].centre
    progress.to_target = offset_to_nearest(world, player, tile_map.targets, tile_map.balls, False)
    progress.remaining = length(progress.to_target)


@inlined
def _describe(world: World, tile_map: TileMap, progress: Progress) -> tuple[float, float, float]:
    """The player observes whether it is on the ground and at a ceiling, and its share of boosts."""
    motion = world.motions[tile_map.player]
    boosts = min(world.controls[tile_map.player].boosts / tile_map.full_boosts, 1.0)
    return 1.0 * motion.on_ground, 1.0 * motion.on_ceiling, boosts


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
    return run_fused_step(_measure, _describe, tasks[0], actions, outputs, scratches[0], sensors[0], first, end)
