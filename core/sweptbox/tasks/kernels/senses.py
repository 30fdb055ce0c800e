"""What a player observes."""

import math

from sweptbox.definitions.environments import PATCH_COLUMNS, PATCH_ROWS, STATE_SIZE
from sweptbox.kernels.collision.broad_phase import search
from sweptbox.kernels.collision.geometry import length, overlaps, sweep
from sweptbox.kernels.collision.level_index import contains, gather_edges
from sweptbox.kernels.collision.rays import trace
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import Collider, World
from sweptbox.kernels.stages.organise import catch_up, organise
from sweptbox.runtime.jit import Entry, inlined, kernel
from sweptbox.runtime.lanes import scaled_copier
from sweptbox.runtime.layouts import Float32, Span, Vector
from sweptbox.runtime.vectors import greater, largest, lesser, with_part, zero
from sweptbox.tasks.kernels.state import EMPTY, PARTIAL, SHADE, SOLID, Course, Episode, Rules

SIGHT = 8.0  # cells: the length of a ray, and the distance that an observation shows as a half
INSET = 1e-6  # cells: a body that only touches a cell is not in it
shade_row = scaled_copier(PATCH_COLUMNS, SHADE)


@inlined
def _pair(like: Vector, x: float, y: float) -> Vector:
    return with_part(with_part(like, 0, x), 1, y)


@inlined
def _see_tiles(world: World, course: Course, left: int, top: int, out: Span[Float32], at: int) -> None:
    cells, columns = course.cells, course.columns
    for row in range(PATCH_ROWS):
        shade_row(cells, (top + row) * columns + left, out, at + row * PATCH_COLUMNS)
    for item in range(course.first_coins[left], course.first_coins[left + PATCH_COLUMNS]):
        coin = course.coins[item]
        if 0 <= coin.row - top < PATCH_ROWS and world.colliders[coin.slot].active:
            out[at + (coin.row - top) * PATCH_COLUMNS + coin.column - left] = course.kinds[coin.slot] * SHADE
    for item in range(world.roster_count):
        slot = world.roster[item]
        if slot != course.player and course.kinds[slot] != EMPTY:
            _see_mover(course, world.colliders[slot], left, top, out, at)


@kernel
def _see_mover(course: Course, body: Collider, left: int, top: int, out: Span[Float32], at: int) -> None:
    centre = (body.centre - course.origin) / course.cell_size - _pair(body.centre, float(left), float(top))
    extent, size = body.extent / course.cell_size - INSET, _pair(centre, float(PATCH_COLUMNS), float(PATCH_ROWS))
    low, high = lesser(greater(centre - extent, 0.0), size), lesser(greater(centre + extent, 0.0), size)
    for row in range(int(low[1]), math.ceil(high[1])):
        for column in range(int(low[0]), math.ceil(high[0])):
            out[at + row * PATCH_COLUMNS + column] = course.kinds[body.slot] * SHADE


@kernel
def _see_rays(world: World, scratch: Scratch, rules: Rules, course: Course, out: Span[Float32], at: int) -> None:
    """For each ray the share of it that is clear, and then for each what it meets."""
    start, reach, near = world.colliders[course.player].centre, course.cell_size * SIGHT, scratch.neighbours
    count = search(world.fixtures, start, reach, 0, -1, near)
    for item in range(world.roster_count):
        body = world.colliders[world.roster[item]]
        near[count] = body.slot
        count += largest(abs(body.centre - start) - body.extent - reach) <= 0
    for ray in range(len(rules.rays)):
        scratch.bundle.rays[ray].start, scratch.bundle.rays[ray].step = start, rules.rays[ray] * reach
    trace(world.level, scratch.bundle, scratch.nearby.edges.items, len(rules.rays))
    for ray in range(len(rules.rays)):
        step, nearest, kind = scratch.bundle.rays[ray].step, scratch.bundle.rays[ray].fraction, EMPTY
        if nearest <= 1:
            kind = PARTIAL if nearest >= 0 and world.level.edges[scratch.bundle.rays[ray].edge].one_way else SOLID
        for item in range(count):
            if course.kinds[near[item]] != EMPTY and world.colliders[near[item]].active:
                fraction = sweep(rules.point, start, step, world.colliders[near[item]], world.up)[0]
                if fraction < nearest:
                    nearest, kind = fraction, course.kinds[near[item]]
        out[at + ray], out[at + len(rules.rays) + ray] = min(max(nearest, 0.0), 1.0), kind * SHADE


@inlined
def _point_to(course: Course, offset: Vector, out: Span[Float32], at: int) -> None:
    """A direction, and a distance that goes from 0 toward 1."""
    distance = length(offset)
    direction = offset / max(distance, 1e-100)
    out[at], out[at + 1], out[at + 2] = direction[0], direction[1], distance / (distance + SIGHT * course.cell_size[0])


@kernel
def observe(world: World, scratch: Scratch, rules: Rules, episode: Episode, out: Span[Float32], at: int) -> None:
    catch_up(world, scratch.staging)
    course = rules.courses[episode.level]
    centre, motion = world.colliders[course.player].centre, world.motions[course.player]
    # Far from the level, the patch stays in the empty border.
    place = (centre - course.origin) / course.cell_size - _pair(centre, PATCH_COLUMNS // 2 * 1.0, PATCH_ROWS // 2 * 1.0)
    last = _pair(centre, float(course.columns - PATCH_COLUMNS), float(course.rows - PATCH_ROWS))
    place = lesser(greater(place, 0.0), last)
    left, top = int(place[0]), int(place[1])

    velocity = lesser(greater(motion.velocity / course.full_speed, -1.0), 1.0)
    out[at], out[at + 1] = velocity[0], velocity[1]
    out[at + 2], out[at + 3] = 2 * (place[0] - left) - 1, 2 * (place[1] - top) - 1
    out[at + 4] = motion.on_wall
    _point_to(course, episode.to_target, out, at + 5)
    if rules.pushes:
        _point_to(course, episode.to_ball, out, at + 8)
    else:
        out[at + 8], out[at + 9] = motion.on_ground, motion.on_ceiling
        out[at + 10] = min(world.controls[course.player].boosts / course.full_boosts, 1.0)
    if len(rules.rays):
        _see_rays(world, scratch, rules, course, out, at + STATE_SIZE)
    else:
        _see_tiles(world, course, left, top, out, at + STATE_SIZE)


@Entry
def chart_level(courses: Span[Course], scratches: Span[Scratch], shapes: Span[Collider]) -> int:
    """Fills a course's cells from its level: partial where an edge crosses one, or a one-way edge tops it."""
    course, scratch, cell = courses[0], scratches[0], shapes[0]
    organise(course.start, scratch.staging)  # for the index that its environments borrow
    level, nudge = course.start.level, course.start.up * course.cell_size * (2 * INSET)
    cell.half = cell.extent = course.cell_size * (0.5 - INSET)
    cell.axes[0], cell.axes[1] = with_part(zero(nudge), 0, 1.0), with_part(zero(nudge), 1, 1.0)
    for row in range(PATCH_ROWS, course.rows - PATCH_ROWS):
        for column in range(PATCH_COLUMNS, course.columns - PATCH_COLUMNS):
            centre = course.origin + _pair(nudge, column + 0.5, row + 0.5) * course.cell_size
            kind = SOLID if contains(level, centre, scratch.nearby.edges.items) else EMPTY
            gather_edges(level, centre, course.cell_size, scratch.nearby)
            for index in range(scratch.nearby.count):
                edge = scratch.nearby.solids[index]
                if overlaps(cell, centre + nudge if edge.one_way else centre, edge):
                    kind = max(kind, PARTIAL) if edge.one_way else PARTIAL
            course.cells[row * course.columns + column] = kind
    return 0
