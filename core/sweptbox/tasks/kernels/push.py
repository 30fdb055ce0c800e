"""The pushing task: have a ball on every button."""

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import World
from sweptbox.kernels.sensors.state import Byte, Sensor
from sweptbox.runtime.jit import Entry, kernel
from sweptbox.runtime.layouts import Float32, Span
from sweptbox.tasks.kernels.episodes import run_steps
from sweptbox.tasks.kernels.goals import meets_any, point_to, to_nearest
from sweptbox.tasks.kernels.state import Call, Course, Episode, Terms


@kernel
def _survey(world: World, course: Course, episode: Episode) -> None:
    """What remains is the way to a free ball, and from each free button to its nearest free ball."""
    player = world.colliders[course.player].centre
    to_ball = to_nearest(world, player, course.balls, course.targets)
    own = episode.own
    episode.to_target = to_nearest(world, player, course.targets, course.balls)
    episode.remaining = length(to_ball)
    episode.pressed = 0
    own.first, own.second, own.third = point_to(course, to_ball)
    for item in range(len(course.targets)):
        button = world.colliders[course.targets[item]]
        if meets_any(world, button, course.balls):
            episode.pressed += 1
        else:
            episode.remaining += length(to_nearest(world, button.centre, course.balls, course.targets))
    episode.solved = episode.pressed == len(course.targets)


@Entry
def run_push(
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
