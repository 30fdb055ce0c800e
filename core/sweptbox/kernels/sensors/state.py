"""What a sensor needs besides the world, and the bodies that it can sense."""

from typing import Annotated

import numpy as np

from sweptbox.kernels.collision.broad_phase import search_index
from sweptbox.kernels.collision.geometry import tolerance
from sweptbox.kernels.data.state import Collider, World
from sweptbox.runtime.jit import kernel
from sweptbox.runtime.layouts import Int32, Record, Span, Vector
from sweptbox.runtime.sorting import sort
from sweptbox.runtime.vectors import largest

Byte = Annotated[int, np.uint8]


class Sensor(Record):
    """One thread's sensor. Its caller gives it a size, and it is then put on one body after another."""

    point: Collider  # of no size, at the body's centre; its mask is the layers that rays meet
    own: Span[Int32]  # the body's slot
    two_sided: bool  # rays meet a one-way body from any side
    rows: int
    columns: int
    cell: float  # the side of a cell or a pixel
    palette: Span[Int32]  # for each ink: red, green and blue, from the lowest byte up
    # The axes that it lies along, and the one that it looks along in 3D
    across: int
    down: int
    vertical: int


@kernel
def list_near(world: World, centre: Vector, extent: Vector, mask: int, near: Span[Int32]) -> int:
    """Lists the slots of the active bodies on some layers that meet a box, in order."""
    count = 0
    extent = extent + 16 * tolerance(largest(abs(centre) + extent))
    for item in range(search_index(world.fixtures, centre, extent, 0, mask, near)):
        near[count] = near[item]
        count += world.colliders[near[item]].active
    for item in range(world.roster_count):
        body = world.colliders[world.roster[item]]
        near[count] = body.slot
        count += (largest(abs(body.centre - centre) - body.extent - extent) <= 0) & (body.layer & mask != 0)
    sort(near, 0, count)
    return count
