"""The cells in which states are merged, and the table of those that have been visited."""

import numpy as np

from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.collision.impacts import level_part
from sweptbox.kernels.data.state import Control, Motion, World
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.layouts import Span, Vector
from sweptbox.runtime.vectors import greater, lesser
from sweptbox.search.kernels.state import Explorer, Mark

MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio
IMPROVEMENT = 1e-3  # the least by which a score counts as beaten
ROUNDING = 1 + 1e-9
FARTHEST_CELL = 2.0**60


@inlined
def mix(key: int, number: int) -> int:
    """Folds a number into a hash, or into another small number."""
    bits = (np.uint64(key) + np.uint64(1)) * MIXER + np.uint64(number)
    bits = (bits ^ bits >> np.uint64(32)) * MIXER
    bits = (bits ^ bits >> np.uint64(32)) * MIXER
    return int(np.int64(bits ^ bits >> np.uint64(29)))


@inlined
def rounded(number: float) -> int:
    return int(np.floor(min(max(number, -FARTHEST_CELL), FARTHEST_CELL) + 0.5))


@inlined
def mix_vector(key: int, vector: Vector) -> int:
    """Folds the whole numbers nearest to a vector into a hash."""
    for axis in range(len(vector)):
        key = mix(key, rounded(vector[axis]))
    return key


@inlined
def place_of(explorer: Explorer, centre: Vector) -> Vector:
    """A position in cells. Beyond everything, all places along an axis are one."""
    return (lesser(greater(centre, explorer.low), explorer.high) - explorer.low) * explorer.scale


@inlined
def outside(explorer: Explorer, centre: Vector) -> Vector:
    """From the box round everything to a position."""
    return centre - lesser(greater(centre, explorer.low), explorer.high)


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
def has_inertia(world: World, slot: int, motion: Motion, control: Control, zoned: bool) -> bool:
    """Whether a body's steered velocity outlasts its next `move`."""
    return control.acceleration >= 0 or control.kicked or zoned or is_flung(world, slot, motion, control)


@inlined
def _find(marks: Span[Mark], key: int) -> Mark:
    """The place of a key, or the empty one where it belongs."""
    place = ((key >> 32 & 0x7FFFFFFF) * len(marks)) >> 31
    while marks[place].key != key and marks[place].key != 0:
        place = place + 1 if place + 1 < len(marks) else 0
    return marks[place]


@kernel
def claim(explorer: Explorer, key: int, first: float, second: float) -> bool:
    """Visits a cell. Gives True, and counts a state, if that is new or either score beats those of earlier visits."""
    mark = _find(explorer.marks, key | 1)
    if mark.key != 0 and first < mark.first + IMPROVEMENT and second < mark.second + IMPROVEMENT:
        return False
    if explorer.mark_count == explorer.most_marks:
        explorer.full = True
        return False
    if mark.key != 0:
        first = max(first, mark.first)
        second = max(second, mark.second)
    mark.key = key | 1
    mark.first = first
    mark.second = second
    explorer.mark_count += 1
    return True


@Entry
def move_marks(old: Span[Mark], new: Span[Mark]) -> int:
    """Copies the visited cells into a larger, empty table."""
    for item in range(len(old)):
        if old[item].key != 0:
            mark = _find(new, old[item].key)
            mark.key = old[item].key
            mark.first = old[item].first
            mark.second = old[item].second
    return len(new)
