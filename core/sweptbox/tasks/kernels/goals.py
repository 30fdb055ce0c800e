"""How far a player is from its goal, and what a tick has earned it."""

import math
from collections.abc import Callable

from sweptbox.kernels.collision.geometry import length, overlaps
from sweptbox.kernels.data.events import CRUSH, EXIT, unpack
from sweptbox.kernels.data.scratch import EventLog
from sweptbox.kernels.data.state import Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import dot, greater, largest, zero
from sweptbox.tasks.kernels.state import COIN, HAZARD, Course, Episode, Rules, Terms

SIGHT = 8.0  # cells: the length of a ray, and the distance that an observation shows as a half
# A task's own kernel, which derives an episode's progress and features from its world
Survey = Callable[[World, Course, Episode], None]


@inlined
def meets_any(world: World, body: Collider, slots: Span[Int32]) -> bool:
    for item in range(len(slots)):
        other = world.colliders[slots[item]]
        if largest(abs(other.centre - body.centre) - other.extent - body.extent) < 0 and _meets(body, other):
            return True
    return False


@kernel
def _meets(body: Collider, other: Collider) -> bool:
    return body.active and other.active and overlaps(body, body.centre, other)


@inlined
def to_nearest(world: World, start: Vector, slots: Span[Int32], partners: Span[Int32]) -> Vector:
    """The offset to the nearest of some bodies that overlaps none of their partners; zero if there is none."""
    nearest = zero(start)
    least = math.inf
    for item in range(len(slots)):
        body = world.colliders[slots[item]]
        offset = body.centre - start
        if dot(offset, offset) < least and not meets_any(world, body, partners):
            nearest = offset
            least = dot(offset, offset)
    return nearest


@inlined
def point_to(course: Course, offset: Vector) -> tuple[float, float, float]:
    """A direction, and a distance that goes from 0 toward 1."""
    distance = length(offset)
    direction = offset / max(distance, 1e-100)
    return direction[0], direction[1], distance / (distance + SIGHT * course.cell_size[0])


@inlined
def read_events(log: EventLog, rules: Rules, course: Course, episode: Episode, terms: Terms) -> None:
    """Empties the log of a tick's events. Of a goal and a death, the first counts."""
    won = lost = False
    for item in range(log.event_count):
        kind, body, other = unpack(log.events[item].key)
        if kind == CRUSH:
            lost |= body == course.player and not won
        elif kind != EXIT and other == course.player:
            terms.coin += course.kinds[body] == COIN
            won |= course.kinds[body] == rules.winning_kind and not lost
            lost |= course.kinds[body] == HAZARD and not won
    if log.event_count:
        episode.last_event = log.events[log.event_count - 1]
        episode.event_count = episode.event_count + log.event_count
        log.event_count = 0
    terms.goal = won
    terms.death = lost


@inlined
def judge(survey: Survey, world: World, course: Course, episode: Episode, terms: Terms) -> None:
    """Reads where a tick left the bodies, after its events."""
    won = terms.goal > 0
    lost = terms.death > 0
    remaining = episode.remaining
    pressed = episode.pressed
    player = world.colliders[course.player]
    survey(world, course, episode)
    won |= episode.solved and not lost
    outside = largest(greater(course.low - player.centre, player.centre - course.high)) > 0
    lost |= (outside or not player.active) and not won
    terms.progress += (remaining - episode.remaining) * episode.per_distance
    terms.button += episode.pressed - pressed
    terms.time += world.dt
    terms.goal = won
    terms.death = lost
    world.stopped = won or lost


@inlined
def reward(terms: Terms, weights: Terms) -> float:
    ends = terms.goal * weights.goal + terms.death * weights.death
    gains = terms.progress * weights.progress + terms.coin * weights.coin + terms.button * weights.button
    return ends + gains + terms.boost * weights.boost + terms.time * weights.time
