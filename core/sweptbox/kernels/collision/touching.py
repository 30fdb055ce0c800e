"""Where two shapes touch."""

import math

from sweptbox.kernels.collision.geometry import closest_point, to_local, to_world
from sweptbox.kernels.data.state import Collider
from sweptbox.runtime.jit import kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import greater, lesser, with_part, zero

FLAT = 1e-9  # an axis whose cosine with a direction is less lies across it
PROJECTIONS = 16


@kernel
def support_feature(shape: Collider, centre: Vector, direction: Vector) -> tuple[Vector, Vector]:
    """The part of a shape that is farthest in a direction: its middle, and the half size of its bounds."""
    local = to_local(shape, direction)
    middle = centre + direction * shape.radius
    extent = zero(centre)
    for axis in range(len(centre)):
        side = to_world(shape, with_part(zero(centre), axis, shape.half[axis]))
        if abs(local[axis]) < FLAT:
            extent += abs(side)
        else:
            middle += side * math.copysign(1.0, local[axis])
    return middle, extent


@kernel
def contact_point(body: Collider, centre: Vector, other: Collider, normal: Vector) -> Vector:
    """The middle of where a body at `centre` touches another, across a normal that points at the body."""
    own, own_extent = support_feature(body, centre, -normal)
    theirs, their_extent = support_feature(other, other.centre, normal)
    if body.radius + other.radius > 0:
        return own if body.radius > 0 else theirs
    point = (greater(own - own_extent, theirs - their_extent) + lesser(own + own_extent, theirs + their_extent)) * 0.5
    # Turned faces in 3D share less than their bounds do.
    for _ in range(PROJECTIONS if len(point) == 3 and (body.rotated or other.rotated) else 0):
        point = closest_point(other, closest_point(body, point + (body.centre - centre)) - (body.centre - centre))
    return point
