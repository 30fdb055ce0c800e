"""The rewards of the compiled tasks, and the distances that they are made of."""

import math
from collections.abc import Callable

from sweptbox.kernels.collision.geometry import length, overlaps
from sweptbox.kernels.data.events import CRUSH, EXIT, unpack_key
from sweptbox.kernels.data.scratch import EventLog
from sweptbox.kernels.data.state import Collider, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import dot, greater, largest, zero
from sweptbox.tasks.kernels.episodes import note_event
from sweptbox.tasks.kernels.state import COIN, EMPTY, HAZARD, Progress, TaskRecord, Terms, TileMap

RAY_LENGTH = 8.0  # cells; also the distance that an observation shows as a half
Measure = Callable[[World, TileMap, Progress], None]
"""A task's own kernel, which works out its progress from a world."""


@inlined
def bounds_overlap(body: Collider, other: Collider) -> bool:
    return largest(abs(other.centre - body.centre) - other.extent - body.extent) < 0


@inlined
def overlaps_any(world: World, body: Collider, slots: Span[Int32]) -> bool:
    """Returns whether a body overlaps the body of any of some slots."""
    for item in range(len(slots)):
        other = world.colliders[slots[item]]
        if bounds_overlap(body, other) and _overlaps(body, other):
            return True
    return False


@kernel
def _overlaps(body: Collider, other: Collider) -> bool:
    return body.active and other.active and overlaps(body, body.centre, other)


@inlined
def offset_to_nearest(
    world: World, start: Vector, slots: Span[Int32], partners: Span[Int32], may_overlap: bool
) -> Vector:
    """Returns the offset to the nearest of some bodies that overlaps none of their partners; zero if there is none."""
    nearest = zero(start)
    least = math.inf
    for item in range(len(slots)):
        body = world.colliders[slots[item]]
        offset = body.centre - start
        if dot(offset, offset) < least and not (may_overlap and overlaps_any(world, body, partners)):
            nearest = offset
            least = dot(offset, offset)
    return nearest


@inlined
def describe_offset(tile_map: TileMap, offset: Vector) -> tuple[float, float, float]:
    """Returns an offset as an observation shows it: a direction, and a distance that goes from 0 toward 1."""
    distance = length(offset)
    direction = offset / max(distance, 1e-100)
    return direction[0], direction[1], distance / (distance + RAY_LENGTH * tile_map.cell_size[0])


@inlined
def judge_events(log: EventLog, task: TaskRecord, all_terms: Span[Terms]) -> None:
    """Scores the events of a chunk's tick, and empties the log. Of a goal and a death, the first counts."""
    table = task.table[0]
    for item in range(log.event_count):
        event = log.events[item]
        note_event(table.episodes[event.world], event)
        tile_map = task.tile_maps[table.batch[0].start_of_world[event.world]]
        terms = all_terms[event.world]
        event_type, body, other = unpack_key(event.key)
        is_touched = event_type != EXIT and event_type != CRUSH and other == tile_map.player
        kind = tile_map.kinds[body] if is_touched else EMPTY
        terms.coin += kind == COIN
        if terms.goal + terms.death == 0:
            terms.goal = kind == task.winning_kind
            terms.death = kind == HAZARD or (event_type == CRUSH and body == tile_map.player)
    log.wanted_events -= log.event_count
    log.event_count = 0


@inlined
def judge_positions(measure: Measure, world: World, tile_map: TileMap, progress: Progress, terms: Terms) -> None:
    """Scores where a tick left the bodies, after its events. It stops a world that is won or lost."""
    remaining_before = progress.remaining
    pressed_before = progress.pressed
    measure(world, tile_map, progress)
    terms.progress += (remaining_before - progress.remaining) * progress.per_distance
    terms.button += progress.pressed - pressed_before
    terms.time += world.settings.dt

    player = world.colliders[tile_map.player]
    is_outside = largest(greater(tile_map.low - player.centre, player.centre - tile_map.high)) > 0
    lost = terms.death > 0
    won = terms.goal > 0 or (progress.solved and not lost)
    lost |= (is_outside or not player.active) and not won
    terms.goal = won
    terms.death = lost
    world.run.stopped = won or lost


@inlined
def weigh_terms(terms: Terms, weights: Terms) -> float:
    """Returns the reward of a step."""
    ends = terms.goal * weights.goal + terms.death * weights.death
    gains = terms.progress * weights.progress + terms.coin * weights.coin + terms.button * weights.button
    return ends + gains + terms.boost * weights.boost + terms.time * weights.time
