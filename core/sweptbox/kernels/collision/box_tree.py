"""Searches of a level's boxes, which are kept in balanced trees of bounds.

Node 1 is a tree's root, and the children of node n are 2n and 2n + 1, so a search needs no stack.
"""

from sweptbox.kernels.data.state import IMMOVABLE, LEVEL, Collider, Level, LevelBox, Tree
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.sorting import is_among
from sweptbox.runtime.vectors import cross, dot, greater, largest, with_part, zero

FIRST_BOX = 1 << 28  # in a list of solids, a level's boxes are numbered from here and its edges from 0


@inlined
def has_boxes(level: Level, like: Vector) -> bool:
    """Whether a level has boxes. In 2D this is a constant, so the code that it guards vanishes."""
    return len(like) == 3 and len(level.trees) > 0


@inlined
def box_at(level: Level, number: int) -> LevelBox:
    place = 0
    while number >= level.trees[place].first + len(level.trees[place].boxes):
        place += 1
    return level.trees[place].boxes[number - level.trees[place].first]


@inlined
def is_rotated(box: LevelBox) -> bool:
    return dot(box.turn, box.turn) > 0


@kernel
def rotate(turn: Vector, turn_w: float, vector: Vector) -> Vector:
    """Turns a vector by a unit quaternion."""
    across = cross(turn, vector) * 2.0
    return vector + across * turn_w + cross(turn, across)


@inlined
def unrotate_point(box: LevelBox, point: Vector) -> Vector:
    """Where a point would be if it and a box were turned back together."""
    if not is_rotated(box):
        return point
    centre = (box.low + box.high) * 0.5
    return centre + rotate(-box.turn, box.turn_w, point - centre)


@inlined
def gaps_to_box(box: LevelBox, point: Vector) -> Vector:
    """How far an `unrotate_point` point is outside a box along each axis; negative between its faces."""
    return greater(box.low - point, point - box.high)


@kernel
def _rotated_extent(box: LevelBox) -> Vector:
    half = (box.high - box.low) * 0.5
    extent = zero(box.low)
    for axis in range(len(half)):
        extent += abs(rotate(box.turn, box.turn_w, with_part(zero(half), axis, half[axis])))
    return extent


@inlined
def box_bounds(box: LevelBox) -> tuple[Vector, Vector]:
    """The centre and the half size of a box's bounds."""
    return (box.low + box.high) * 0.5, _rotated_extent(box) if is_rotated(box) else (box.high - box.low) * 0.5


@kernel
def load_box(box: LevelBox, centre: Vector, extent: Vector, solid: Collider) -> bool:
    """Says whether a level's box meets another, and if so writes it as a solid."""
    middle, reach = box_bounds(box)
    if largest(abs(middle - centre) - reach - extent) > 0:
        return False
    solid.centre, solid.extent, solid.half, solid.rotated = middle, reach, (box.high - box.low) * 0.5, is_rotated(box)
    solid.radius = 0.0
    solid.slot = LEVEL
    solid.weight = IMMOVABLE
    solid.one_way = box.one_way
    solid.moves = False
    for axis in range(len(middle) if solid.rotated else 0):
        solid.axes[axis] = rotate(box.turn, box.turn_w, with_part(zero(middle), axis, 1.0))
    return True


@inlined
def boxes_of_leaf(tree: Tree, node: int) -> tuple[int, int]:
    """The range of a leaf's boxes. The leaves are the second half of the nodes, and share the boxes evenly."""
    leaves = len(tree.nodes) >> 1
    return (node - leaves) * len(tree.boxes) // leaves, (node - leaves + 1) * len(tree.boxes) // leaves


@inlined
def is_box_removed(tree: Tree, place: int) -> bool:
    """Whether an edit has taken away one of a tree's boxes."""
    return is_among(tree.removed, len(tree.removed), place)


@kernel
def list_boxes(level: Level, centre: Vector, extent: Vector, met: Span[Int32], count: int) -> int:
    """Adds the level's boxes whose bounds meet a box, in any order, and gives the new count."""
    low = centre - extent
    high = centre + extent
    for item in range(len(level.trees)):
        tree = level.trees[item]
        node = 1
        while node:
            if largest(greater(tree.nodes[node].low - high, low - tree.nodes[node].high)) <= 0:
                if 2 * node < len(tree.nodes):
                    node *= 2
                    continue
                first, end = boxes_of_leaf(tree, node)
                for place in range(first, end):
                    middle, reach = box_bounds(tree.boxes[place])
                    if largest(abs(middle - centre) - reach - extent) <= 0 and not is_box_removed(tree, place):
                        met[count] = tree.first + place
                        count = count + 1
            while node & 1:
                node >>= 1
            node += node > 0
    return count


@kernel
def any_box_contains(level: Level, met: Span[Int32], first: int, end: int, point: Vector, rounding: float) -> bool:
    """Whether a point is in or on any of a range of listed boxes, other than one-way ones."""
    for item in range(first, end):
        box = box_at(level, met[item])
        if not box.one_way and largest(gaps_to_box(box, unrotate_point(box, point))) <= rounding:
            return True
    return False


@kernel
def box_precedes(one: LevelBox, other: LevelBox) -> bool:
    """Orders boxes by their geometry alone. That settles ties, so an edited level gives the bits of a loaded one."""
    for difference in (one.low - other.low, one.high - other.high, one.turn - other.turn):
        for axis in range(len(difference)):
            if difference[axis] != 0:
                return difference[axis] < 0
    return one.one_way < other.one_way


@kernel
def list_boxes_in_order(level: Level, centre: Vector, extent: Vector, met: Span[Int32], first: int) -> int:
    """The same as `list_boxes`, in the order of `box_precedes`."""
    end = list_boxes(level, centre, extent, met, first)
    gap = 1
    while gap < (end - first) // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for item in range(first + gap, end):
            number = met[item]
            place = item
            while place - gap >= first and box_precedes(box_at(level, number), box_at(level, met[place - gap])):
                met[place] = met[place - gap]
                place = place - gap
            met[place] = number
        gap //= 3
    return end
