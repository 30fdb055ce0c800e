"""Builds the trees that hold a level's boxes, and searches them for edits."""

from sweptbox.kernels.collision.box_tree import list_boxes
from sweptbox.kernels.data.state import Level, TreeNode
from sweptbox.runtime.jit import Entry, inlined
from sweptbox.runtime.layouts import Int32, Span, Vector
from sweptbox.runtime.vectors import greater, largest, lesser

HASH_MULTIPLIER = 2654435761  # 2**32 over the golden ratio: picks pivots that no regular terrain defeats


@inlined
def _partition(corners: Span[Vector], order: Span[int], first: int, middle: int, end: int, key: int) -> None:
    """Reorders a range of bounds so that those before `middle` are no greater in one of their six coordinates.

    `key` is twice the axis, plus 1 for the high corner.
    """
    side = key & 1
    axis = key >> 1
    last = end - 1
    while first < last:
        pivot = corners[2 * (first + (first + last) * HASH_MULTIPLIER % (last - first + 1)) + side][axis]
        left = first
        right = last
        while left <= right:
            while corners[2 * left + side][axis] < pivot:
                left += 1
            while corners[2 * right + side][axis] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                for part in range(2):
                    one = 2 * left + part
                    other = 2 * right + part
                    corners[one], corners[other] = corners[other], corners[one]
                left += 1
                right -= 1
        first = left if middle > right else first
        last = right if middle < left else last


@inlined
def _measure(corners: Span[Vector], first: int, end: int, node: TreeNode) -> int:
    """Gives a node the bounds of a range, and returns the key of the coordinate that varies most.

    Looking at both corners, rather than at centres, also sets large boxes apart from small ones.
    """
    low = corners[2 * first]
    high = corners[2 * first + 1]
    last_low = low
    first_high = high
    for item in range(first + 1, end):
        low = lesser(low, corners[2 * item])
        last_low = greater(last_low, corners[2 * item])
        first_high = lesser(first_high, corners[2 * item + 1])
        high = greater(high, corners[2 * item + 1])
    node.low = low
    node.high = high
    spread = greater(last_low - low, high - first_high)
    for axis in range(len(low)):
        if spread[axis] == largest(spread):
            node.axis = axis
    return 2 * node.axis + (spread[node.axis] > (last_low - low)[node.axis])


@Entry
def build_tree(corners: Span[Vector], order: Span[int], nodes: Span[TreeNode]) -> int:
    """Fills a tree's nodes from each box's low and high corner, and reorders `order` as the leaves need the boxes."""
    count = len(order)
    width = 1
    while width < len(nodes):
        for place in range(width):
            first = place * count // width
            end = (place + 1) * count // width
            key = _measure(corners, first, end, nodes[width + place])
            if 2 * width < len(nodes):
                _partition(corners, order, first, (2 * place + 1) * count // (2 * width), end, key)
        width *= 2
    return count


@Entry
def find_boxes(levels: Span[Level], corners: Span[Vector], met: Span[Int32]) -> int:
    """Lists the boxes whose bounds meet the box between two corners, and returns how many."""
    centre = (corners[0] + corners[1]) * 0.5
    extent = (corners[1] - corners[0]) * 0.5
    return list_boxes(levels[0], centre, extent, met, 0)
