"""The solids near one body.

A body remembers those at rest in a box somewhat larger than it needs, so most ticks search nothing.
The result depends only on the box that it is asked for, in content and in order, so the memory changes no result.
"""

from sweptbox.kernels.collision.box_tree import FIRST_BOX, box_at, has_boxes, list_boxes_in_order, load_box
from sweptbox.kernels.collision.broad_phase import search_index
from sweptbox.kernels.collision.geometry import tolerance
from sweptbox.kernels.collision.level_index import edge_at, edge_bounds_meet, list_edges_in_box, load_edge
from sweptbox.kernels.data.filtering import ignores
from sweptbox.kernels.data.scratch import Nearby
from sweptbox.kernels.data.state import LEVEL_BIT, REMEMBERED, Collider, Surroundings, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.prefetch import prefetch
from sweptbox.runtime.sorting import sort
from sweptbox.runtime.vectors import greater, largest, lesser, zero

LOOKAHEAD_TICKS = 20.0  # ticks
SEARCH_MARGIN = 2.0  # half sizes of the body
FIRST_SLOT = 1 << 30  # in a list of solids, the bodies are numbered from here, after the level's
SPARSE = 2
LARGEST_SCALE = 1024.0


@inlined
def forget_surroundings(world: World, slot: int) -> None:
    known = world.surroundings[slot]
    known.extent = zero(known.extent) - 1.0
    known.count = 0
    known.scale = 1.0


@inlined
def narrow_surroundings(world: World, slot: int) -> None:
    """Makes the next search round a body a smaller one."""
    known = world.surroundings[slot]
    known.scale = max(min(known.scale, 1.0) / 4, 1 / LARGEST_SCALE)


@inlined
def predict_travel(world: World, body: Collider, ticks: float) -> tuple[Vector, Vector]:
    """Roughly how far back and how far on along each axis a body will go, if it meets nothing."""
    motion = world.motions[body.slot]
    time = world.dt * ticks
    pull = 0.0 if motion.on_ground else world.gravity * world.dynamics[body.slot].gravity_scale
    drift = motion.velocity * time
    drop = world.up * (-pull * time * time / 2)
    halfway = drift * 0.5 + drop * 0.25
    whole = drift + drop
    whim = zero(drift)
    if world.dynamics[body.slot].controlled:  # it may turn at any time
        whim = (-abs(world.up) + 1.0) * (world.controls[body.slot].speed * time)
    return greater(-lesser(halfway, whole), whim), greater(greater(halfway, whole), whim)


@inlined
def covers_box(known: Surroundings, centre: Vector, extent: Vector) -> bool:
    return largest(abs(centre - known.centre) + extent - known.extent) <= 0


@kernel
def search_surroundings(world: World, nearby: Nearby, body: Collider, centre: Vector, extent: Vector) -> int:
    """Searches for the solids at rest round a box, and remembers them if they fit."""
    known = world.surroundings[body.slot]
    met = nearby.edges.items
    count = 0
    back, on = predict_travel(world, body, LOOKAHEAD_TICKS * min(known.scale, 1.0))
    centre = centre + (on - back) * 0.5
    extent = extent + (on + back) * 0.5 + body.extent * (SEARCH_MARGIN * known.scale)
    wider = extent + 8 * tolerance(largest(abs(centre) + extent) + world.level.reach)
    if body.mask & LEVEL_BIT:
        count = list_edges_in_box(world.level, centre, wider, nearby.edges)
        if has_boxes(world.level, centre):
            count = list_boxes_in_order(world.level, centre, wider, met, count)
    first = count
    for item in range(
        search_index(world.fixtures, centre, wider, 0, body.mask, nearby.found) if world.resting_solids else 0
    ):
        fixture = world.colliders[nearby.found[item]]
        met[count] = FIRST_SLOT + fixture.slot
        count += fixture.active and not (fixture.trigger or ignores(world, body, fixture))
    sort(met, first, count)
    known.centre = centre
    known.extent = extent if count <= REMEMBERED else -extent
    known.count = count
    if count > REMEMBERED:
        narrow_surroundings(world, body.slot)
    elif count <= SPARSE:
        known.scale = min(2 * known.scale, LARGEST_SCALE)
    for item in range(min(count, REMEMBERED)):
        world.remembered[body.slot * REMEMBERED + item] = met[item]
    return count


@inlined
def add_nearby_body(nearby: Nearby, solid: Collider, ignored: int) -> None:
    if not solid.trigger and solid.slot != ignored:
        nearby.solids[nearby.count] = solid
        nearby.count += 1


@kernel
def gather_solids(world: World, nearby: Nearby, body: Collider, centre: Vector, extent: Vector, ignored: int) -> None:
    """Lists a body's solids that are in or at a box."""
    known = world.surroundings[body.slot]
    nearby.count = 0
    items = world.remembered
    first = body.slot * REMEMBERED
    count = int(known.count)
    if not covers_box(known, centre, extent):
        items = nearby.edges.items
        first = 0
        count = search_surroundings(world, nearby, body, centre, extent)
    extent += 4 * tolerance(largest(abs(centre) + extent))
    for item in range(first, first + count):
        if len(centre) == 3 and FIRST_BOX <= items[item] < FIRST_SLOT:
            nearby.count += load_box(box_at(world.level, items[item]), centre, extent, nearby.solids[nearby.count])
        elif items[item] < FIRST_SLOT:
            edge = edge_at(world.level, items[item])
            if edge_bounds_meet(edge, centre, extent):
                nearby.count += load_edge(edge, centre, extent, nearby.solids[nearby.count])
        else:
            solid = world.colliders[items[item] - FIRST_SLOT]
            if largest(abs(solid.centre - centre) - solid.extent - extent) <= 0:
                add_nearby_body(nearby, solid, ignored)
    if nearby.platforms.count:
        for item in range(search_index(nearby.platforms, centre, extent, 0, body.mask, nearby.found)):
            platform = world.colliders[nearby.found[item]]
            if not (platform.due or ignores(world, body, platform)):
                add_nearby_body(nearby, platform, ignored)


@inlined
def prefetch_body(world: World, slot: int) -> None:
    """Prefetches the records that moving a body reads."""
    prefetch(world.colliders, slot)
    prefetch(world.motions, slot)
    prefetch(world.dynamics, slot)
    prefetch(world.surroundings, slot)
    prefetch(world.remembered, slot * REMEMBERED)
