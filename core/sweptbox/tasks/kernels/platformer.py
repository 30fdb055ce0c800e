"""The platformer: reach a goal."""

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.sensors.state import Byte, Sensor
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Float32, Span
from sweptbox.tasks.kernels.episodes import run_steps
from sweptbox.tasks.kernels.goals import to_nearest
from sweptbox.tasks.kernels.state import Call, Course, Episode, Terms


@inlined
def _survey(world: World, course: Course, episode: Episode) -> None:
    episode.to_target = to_nearest(world, world.colliders[course.player].centre, course.targets, course.balls)
    episode.remaining, motion, own = length(episode.to_target), world.motions[course.player], episode.own
    own.first = motion.on_ground
    own.second = motion.on_ceiling
    own.third = min(world.controls[course.player].boosts / course.full_boosts, 1.0)


@Entry
def run_platformer(
    calls: Span[Call],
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
    outputs = observations, pixels, rewards, terminated, truncated, terms, levels
    return run_steps(_survey, calls[0], actions, outputs, scratches[0], sensors[0], first, end)
