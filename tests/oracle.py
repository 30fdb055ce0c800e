"""A slow, plain twin of the geometry. It shares no code or method with the kernels: shapes are lists of corners."""

import itertools
import math
from typing import NamedTuple

DEEP = 1e4  # how far a level's solids reach along z


class Shape(NamedTuple):
    """The convex hull of `corners`, grown by `radius`. A polygon's corners are in order; a sphere has one."""

    corners: list
    radius: float = 0.0
    faces: tuple = ()
    edges: tuple = ()  # directions

    def moved(self, by, share=1.0):
        return self._replace(corners=[add(corner, by, share) for corner in self.corners])


def add(one, other, share=1.0):
    return tuple(a + b * share for a, b in zip(one, other, strict=True))


def dot(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


def cross(a, b):
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def rotate(vector, rotation):
    if rotation is None:
        return vector
    if len(vector) == 2:
        turned = complex(*vector) * complex(math.cos(math.radians(rotation)), math.sin(math.radians(rotation)))
        return turned.real, turned.imag
    *axis, w = (part / math.hypot(*rotation) for part in rotation)
    return add(vector, cross(axis, add(cross(axis, vector), vector, w)), 2)


def polygon(points, dimensions=2):
    sides = [add(b, a, -1) for a, b in zip(points, points[1:] + points[:1], strict=True)]
    if dimensions == 2:
        return Shape(list(map(tuple, points)), 0.0, tuple((y, -x) for x, y in sides), tuple(sides))
    corners = [(x, y, z) for x, y in points for z in (-DEEP, DEEP)]
    faces = [(y, -x, 0) for x, y in sides]
    edges = [(x, y, 0) for x, y in sides]
    return Shape(corners, 0.0, (*faces, (0, 0, 1)), (*edges, (0, 0, 1)))


def solid(fields, dimensions=2):
    if "polygon" in fields:
        return polygon(list(fields["polygon"]), dimensions)
    left, top, width, height = fields["rect"]
    return polygon([(left, top), (left + width, top), (left + width, top + height), (left, top + height)], dimensions)


def body(fields, position=None):
    centre = tuple(fields["position"] if position is None else position)
    if fields.get("offset"):
        centre = add(centre, fields["offset"])
    if not fields.get("size"):
        return Shape([centre], fields.get("radius") or 0.0)
    rotation = fields.get("rotation")
    units = range(len(centre))
    axes = tuple(rotate(tuple(float(one == other) for other in units), rotation) for one in units)
    halves = itertools.product(*((-side / 2, side / 2) for side in fields["size"]))
    return Shape([add(centre, rotate(half, rotation)) for half in halves], 0.0, axes, axes)


def _toward(point, shape):
    """Directions from each corner, and from each line through two corners, to a point."""
    for corner in shape.corners:
        offset = add(point, corner, -1)
        yield offset
        for edge in shape.edges if len(point) == 3 else ():
            yield add(offset, edge, -dot(offset, edge) / dot(edge, edge))


def depth(one, other):
    """The length of the shortest move that parts two shapes; negative if they are apart."""
    axes = [*one.faces, *other.faces, (1, 0, 0)[: len(one.corners[0])]]
    if len(one.corners[0]) == 3:
        axes += [cross(a, b) for a in one.edges for b in other.edges]
    for round_one, rest in ((one, other), (other, one)):
        if len(round_one.corners) == 1:
            axes += _toward(round_one.corners[0], rest)
    least = math.inf
    for axis in axes:
        if (size := math.hypot(*axis)) > 1e-12:
            a, b = ([dot(corner, axis) / size for corner in shape.corners] for shape in (one, other))
            least = min(least, max(a) - min(b), max(b) - min(a))
    return least + one.radius + other.radius


def deepest(one, step, other):
    """The fraction of a move at which it is deepest in another shape, and that depth."""
    low = 0.0
    high = 1.0
    for _ in range(70):  # the depth has one peak
        a = low + (high - low) / 3
        b = high - (high - low) / 3
        low, high = (a, high) if depth(one.moved(step, a), other) < depth(one.moved(step, b), other) else (low, b)
    return low, depth(one.moved(step, low), other)


def impact(one, step, other):
    """The fraction of a move at which it first overlaps another shape, or infinity."""
    low = 0.0
    high, most = deepest(one, step, other)
    if most <= 1e-7:
        return math.inf
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if depth(one.moved(step, middle), other) > 0 else (middle, high)
    return high
