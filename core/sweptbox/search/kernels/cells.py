"""Discretises states into cells, and keeps the hash table of the cells that have been visited."""

from typing import Any

import numpy as np

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.collision.impacts import horizontal
from sweptbox.kernels.data.state import Control, Motion, World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import greater, largest, lesser
from sweptbox.search.kernels.state import NONE, SavedBody, SearchNode, SearchState, VisitedCell

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio
MIN_IMPROVEMENT = 1e-3  # by which a score counts as beaten
SPEED_TOLERANCE = 1 + 1e-9  # a factor, for rounding errors
MAX_CELL_INDEX = 2.0**60
MAX_BOOSTS = 1000  # any more count as this many
COARSE_SCALE = 0.5  # of a pass's scale, for the cells that are paired with others


@inlined
def hash_combine(key: int, number: int) -> int:
    """Folds a number into a hash. `key` may also be a second small number."""
    bits = (np.uint64(key) + np.uint64(1)) * HASH_MULTIPLIER + np.uint64(number)
    bits = (bits ^ bits >> np.uint64(32)) * HASH_MULTIPLIER
    bits = (bits ^ bits >> np.uint64(32)) * HASH_MULTIPLIER
    return int(np.int64(bits ^ bits >> np.uint64(29)))


@inlined
def cell_index(coordinate: float) -> int:
    """Rounds a coordinate that is measured in cells to the nearest whole number."""
    return int(np.floor(min(max(coordinate, -MAX_CELL_INDEX), MAX_CELL_INDEX) + 0.5))


@inlined
def hash_vector(key: int, vector: Vector) -> int:
    """Rounds a vector that is measured in cells, and folds it into a hash."""
    for axis in range(len(vector)):
        key = hash_combine(key, cell_index(vector[axis]))
    return key


@inlined
def grid_position(search: SearchState, centre: Vector, scale: float) -> Vector:
    """Returns a position measured in cells. It is clamped to the search's bounds, so the cells are finite in number."""
    position = lesser(greater(centre, search.low), search.high) - search.low
    for index in range(len(search.voids)):
        void = search.voids[index]
        position = position - lesser(greater(centre - void.start, 0.0), void.length)
    return position * scale


@inlined
def offset_from_bounds(search: SearchState, centre: Vector) -> Vector:
    """Returns how far a position is outside the search's bounds, which is zero if it is inside."""
    return centre - lesser(greater(centre, search.low), search.high)


@inlined
def has_gravity(world: World, slot: int) -> bool:
    return world.settings.gravity * world.dynamics[slot].gravity_scale != 0


@inlined
def steered_part(world: World, slot: int, velocity: Vector) -> Vector:
    """Returns the part of a velocity that `move` acts on."""
    return horizontal(world, velocity) if has_gravity(world, slot) else velocity


@inlined
def exceeds_own_speed(world: World, slot: int, motion: Motion, control: Control) -> bool:
    """Returns whether a body goes faster than it can steer itself, as after a knockback."""
    return length(steered_part(world, slot, motion.velocity)) > control.speed * SPEED_TOLERANCE


@inlined
def has_inertia(world: World, slot: int, motion: Motion, control: Control, in_zone: bool) -> bool:
    """Returns whether a body's steered velocity outlasts its next `move`, and so is part of its state."""
    return control.acceleration >= 0 or control.kicked or in_zone or exceeds_own_speed(world, slot, motion, control)


@inlined
def has_moved(world: World, slot: int, saved: SavedBody) -> bool:
    """Returns whether a body's position or velocity differs from what was saved."""
    shift = world.colliders[slot].centre - saved.placement.centre
    velocity_change = world.motions[slot].velocity - saved.motion.velocity
    return largest(greater(abs(shift), abs(velocity_change))) > 0


@inlined
def is_in_play(search: SearchState, world: World, slot: int) -> bool:
    """Returns False for a body that is gone, or has left the level."""
    body = world.colliders[slot]
    return body.active and largest(abs(offset_from_bounds(search, body.centre)) - body.extent) <= 0


@inlined
def lasting_velocity(world: World, slot: int, inertial: bool) -> Vector:
    """Returns a body's velocity without the part that its next `move` replaces, which tells no states apart."""
    velocity = world.motions[slot].velocity
    return velocity if inertial else velocity - steered_part(world, slot, velocity)


@inlined
def agent_flags(world: World, slot: int, node: SearchNode) -> int:
    """Returns bits for what the agent touches and what it can do."""
    motion = world.motions[slot]
    control = world.controls[slot]
    flags = motion.on_ground + 2 * node.can_jump + 4 * motion.on_wall + 8 * node.in_zone
    return flags + 16 * control.grabbing + 32 * control.kicked + 64 * control.let_go


@inlined
def _home_index(key: int, length: int) -> int:
    """Returns where the search for a key begins in a hash table."""
    return ((key >> 32 & 0x7FFFFFFF) * length) >> 31


@inlined
def find_bucket(buckets: Span[Int32], items: Span[Any], key: int) -> int:
    """Returns the bucket that has the index of the item with a key, or else the empty one where that belongs."""
    index = _home_index(key, len(buckets))
    while buckets[index] != NONE and items[buckets[index]].key != key:
        index = index + 1 if index + 1 < len(buckets) else 0
    return index


@inlined
def fill_buckets(buckets: Span[Int32], items: Span[Any], count: int) -> None:
    """Enters the first `count` items into an empty hash table."""
    for index in range(count):
        buckets[find_bucket(buckets, items, items[index].key)] = index


@inlined
def _find_entry(visited: Span[VisitedCell], key: int) -> VisitedCell:
    """Returns the entry of a key, or else the empty one where it belongs, by linear probing."""
    index = _home_index(key, len(visited))
    while visited[index].key != key and visited[index].key != 0:
        index = index + 1 if index + 1 < len(visited) else 0
    return visited[index]


@inlined
def count_state(search: SearchState) -> bool:
    """Counts one more state, and returns True, unless the pass has used all that it may."""
    if search.state_count == search.max_states:
        search.out_of_states = True
        return False
    search.state_count += 1
    return True


@kernel
def visit_cell(search: SearchState, key: int, first_score: float, second_score: float) -> bool:
    """Records a visit to a cell. Returns True, and counts a state, if it is the first or beats either best score."""
    stored_key = key | 1  # never zero, which marks an empty entry
    entry = _find_entry(search.visited, stored_key)
    was_visited = entry.key != 0
    if (
        was_visited
        and first_score < entry.first_score + MIN_IMPROVEMENT
        and second_score < entry.second_score + MIN_IMPROVEMENT
    ):
        return False
    if not count_state(search):
        return False
    if was_visited:
        first_score = max(first_score, entry.first_score)
        second_score = max(second_score, entry.second_score)
    entry.key = stored_key
    entry.first_score = first_score
    entry.second_score = second_score
    return True


@Entry
def rehash(old: Span[VisitedCell], new: Span[VisitedCell]) -> int:
    """Copies the visited cells into a larger, empty table."""
    for index in range(len(old)):
        if old[index].key != 0:
            entry = _find_entry(new, old[index].key)
            entry.key = old[index].key
            entry.first_score = old[index].first_score
            entry.second_score = old[index].second_score
    return len(new)
