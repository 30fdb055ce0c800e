"""Hides the internal faces between a level's flush boxes from a body that has outgrown its room.

No other body can snag on those faces, since it stays outside the boxes.
"""

from sweptbox.kernels.collision.geometry import is_level_box, overlaps, tolerance_between
from sweptbox.kernels.data.scratch import NearbySolids
from sweptbox.kernels.data.state import FARTHEST, Collider
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, with_part, zero


@inlined
def _is_plain_box(solid: Collider) -> bool:
    return is_level_box(solid) and not (solid.rotated or solid.one_way)


@inlined
def _facing_normal(solid: Collider, point: Vector) -> Vector:
    """Returns the normal of the face that a point is straight in front of, or zero if there is none."""
    gaps = abs(point - solid.centre) - solid.half
    normal = zero(point)
    count = 0
    for axis in range(len(point)):
        if gaps[axis] > 0:
            normal = with_part(normal, axis, 1.0 if point[axis] > solid.centre[axis] else -1.0)
            count += 1
    return normal if count == 1 else zero(point)


@inlined
def _plane_offset(solid: Collider, normal: Vector) -> float:
    return dot(solid.centre, normal) + dot(solid.half, abs(normal))


@kernel
def hide_internal_faces(nearby: NearbySolids, body: Collider) -> None:
    """Where a body has grown through a box's face, stretches the boxes flush with that face into endless slabs."""
    for index in range(nearby.count):
        entered = nearby.solids[index]
        normal = _facing_normal(entered, body.centre)
        if not (_is_plain_box(entered) and largest(abs(normal)) > 0 and overlaps(body, body.centre, entered)):
            continue
        if largest(entered.half) >= FARTHEST:  # it has been stretched already
            continue
        along = abs(normal)
        across = -abs(normal) + 1.0
        plane = _plane_offset(entered, normal)
        for other in range(nearby.count):
            solid = nearby.solids[other]
            if _is_plain_box(solid) and abs(_plane_offset(solid, normal) - plane) <= tolerance_between(body, solid):
                solid.centre = solid.centre * along + body.centre * across
                solid.half = solid.half * along + across * FARTHEST
                solid.extent = solid.half
