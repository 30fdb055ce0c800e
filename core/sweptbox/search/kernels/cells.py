"""The cells in which states are merged, and the table of those that have been visited."""

import numpy as np

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.collision.impacts import level_part
from sweptbox.kernels.data.state import Control, Motion, World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import greater, lesser
from sweptbox.search.kernels.state import SearchState, VisitedCell

MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio
IMPROVEMENT = 1e-3  # the least by which a score counts as beaten
ROUNDING = 1 + 1e-9
FARTHEST_CELL = 2.0**60


@inlined
def hash_combine(key: int, number: int) -> int:
    """Folds a number into a hash, or into another small number."""
    bits = (np.uint64(key) + np.uint64(1)) * MIXER + np.uint64(number)
    bits = (bits ^ bits >> np.uint64(32)) * MIXER
    bits = (bits ^ bits >> np.uint64(32)) * MIXER
    return int(np.int64(bits ^ bits >> np.uint64(29)))


@inlined
def rounded(number: float) -> int:
    return int(np.floor(min(max(number, -FARTHEST_CELL), FARTHEST_CELL) + 0.5))


@inlined
def hash_vector(key: int, vector: Vector) -> int:
    """Folds the whole numbers nearest to a vector into a hash."""
    for axis in range(len(vector)):
        key = hash_combine(key, rounded(vector[axis]))
    return key


@inlined
def grid_position(search: SearchState, centre: Vector) -> Vector:
    """A position in cells. Beyond everything, all places along an axis are one."""
    return (lesser(greater(centre, search.low), search.high) - search.low) * search.scale


@inlined
def offset_from_bounds(search: SearchState, centre: Vector) -> Vector:
    """From the box round everything to a position."""
    return centre - lesser(greater(centre, search.low), search.high)


@inlined
def falls(world: World, slot: int) -> bool:
    return world.gravity * world.dynamics[slot].gravity_scale != 0


@inlined
def steered_part(world: World, slot: int, velocity: Vector) -> Vector:
    """The part of a velocity that `move` acts on."""
    return level_part(world, velocity) if falls(world, slot) else velocity


@inlined
def is_flung(world: World, slot: int, motion: Motion, control: Control) -> bool:
    """Whether a body goes faster than it can steer itself."""
    return length(steered_part(world, slot, motion.velocity)) > control.speed * ROUNDING


@inlined
def has_inertia(world: World, slot: int, motion: Motion, control: Control, in_zone: bool) -> bool:
    """Whether a body's steered velocity outlasts its next `move`."""
    return control.acceleration >= 0 or control.kicked or in_zone or is_flung(world, slot, motion, control)


@inlined
def _find(visited: Span[VisitedCell], key: int) -> VisitedCell:
    """The place of a key, or the empty one where it belongs."""
    place = ((key >> 32 & 0x7FFFFFFF) * len(visited)) >> 31
    while visited[place].key != key and visited[place].key != 0:
        place = place + 1 if place + 1 < len(visited) else 0
    return visited[place]


@kernel
def visit_cell(search: SearchState, key: int, first: float, second: float) -> bool:
    """Visits a cell. Gives True, and counts a state, if that is new or either score beats those of earlier visits."""
    entry = _find(search.visited, key | 1)
    if entry.key != 0 and first < entry.first + IMPROVEMENT and second < entry.second + IMPROVEMENT:
        return False
    if search.state_count == search.max_states:
        search.full = True
        return False
    if entry.key != 0:
        first = max(first, entry.first)
        second = max(second, entry.second)
    entry.key = key | 1
    entry.first = first
    entry.second = second
    search.state_count += 1
    return True


@Entry
def rehash(old: Span[VisitedCell], new: Span[VisitedCell]) -> int:
    """Copies the visited cells into a larger, empty table."""
    for item in range(len(old)):
        if old[item].key != 0:
            entry = _find(new, old[item].key)
            entry.key = old[item].key
            entry.first = old[item].first
            entry.second = old[item].second
    return len(new)
