"""What a player observes."""

import math

from sweptbox.definitions.environments import PATCH_COLUMNS, PATCH_ROWS, STATE_SIZE
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import LEVEL, NOBODY, Collider, World
from sweptbox.kernels.sensors.painting import INSET
from sweptbox.kernels.sensors.pixels import draw
from sweptbox.kernels.sensors.rays import aim, cast, slot_met
from sweptbox.kernels.sensors.state import Byte, Sensor, list_near
from sweptbox.kernels.stages.organise import catch_up
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.lanes import scaled_copier
from sweptbox.runtime.layouts import Float32, Span, Vector
from sweptbox.runtime.vectors import greater, largest, lesser, with_part
from sweptbox.tasks.kernels.goals import SIGHT, point_to
from sweptbox.tasks.kernels.state import EMPTY, PARTIAL, PIXELS, RAYS, SHADE, SOLID, Course, Episode, Rules

VIEW = 16.0  # cells across a picture
shade_row = scaled_copier(PATCH_COLUMNS, SHADE)


@inlined
def _pair(like: Vector, x: float, y: float) -> Vector:
    return with_part(with_part(like, 0, x), 1, y)


@inlined
def _see_tiles(world: World, course: Course, left: int, top: int, out: Span[Float32], at: int) -> None:
    cells = course.cells
    columns = course.columns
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
    extent = body.extent / course.cell_size - INSET
    size = _pair(centre, float(PATCH_COLUMNS), float(PATCH_ROWS))
    low = lesser(greater(centre - extent, 0.0), size)
    high = lesser(greater(centre + extent, 0.0), size)
    for row in range(int(low[1]), math.ceil(high[1])):
        for column in range(int(low[0]), math.ceil(high[0])):
            out[at + row * PATCH_COLUMNS + column] = course.kinds[body.slot] * SHADE


@kernel
def _see_rays(
    world: World, scratch: Scratch, sensor: Sensor, rules: Rules, course: Course, out: Span[Float32], at: int
) -> None:
    """For each ray the share of it that is clear, and then for each what it meets."""
    reach = course.cell_size * SIGHT
    near = scratch.nearby.found
    count = 0
    sensor.point.centre = world.colliders[course.player].centre
    sensor.point.mask = -1
    sensor.own[0] = course.player
    for item in range(list_near(world, sensor.point.centre, reach, -1, near)):
        near[count] = near[item]
        count += course.kinds[near[item]] != EMPTY
    for number in range(len(rules.rays)):
        aim(scratch, sensor, number, rules.rays[number] * reach)
    cast(world, scratch, sensor, len(rules.rays), count)
    for number in range(len(rules.rays)):
        ray = scratch.bundle.rays[number]
        if slot_met(ray) == LEVEL:
            kind = PARTIAL if ray.fraction >= 0 and world.level.edges[ray.edge].one_way else SOLID
        else:
            kind = EMPTY if slot_met(ray) == NOBODY else course.kinds[slot_met(ray)]
        out[at + number] = min(max(ray.fraction, 0.0), 1.0)
        out[at + len(rules.rays) + number] = kind * SHADE


@kernel
def observe(
    world: World,
    scratch: Scratch,
    sensor: Sensor,
    rules: Rules,
    episode: Episode,
    out: Span[Float32],
    pixels: Span[Byte],
    at: int,
) -> None:
    """Writes an observation to `out` or to `pixels`, which are the same memory."""
    catch_up(world, scratch.staging)
    course = rules.courses[episode.level]
    if rules.observation == PIXELS:
        sensor.cell = largest(course.cell_size) * VIEW / sensor.columns
        draw(world, scratch, sensor, course.player, course.inks, 0, pixels, at)
        return
    centre = world.colliders[course.player].centre
    motion = world.motions[course.player]
    # Far from the level, the patch stays in the empty border.
    place = (centre - course.origin) / course.cell_size - _pair(centre, PATCH_COLUMNS // 2 * 1.0, PATCH_ROWS // 2 * 1.0)
    last = _pair(centre, float(course.columns - PATCH_COLUMNS), float(course.rows - PATCH_ROWS))
    place = lesser(greater(place, 0.0), last)
    left = int(place[0])
    top = int(place[1])

    velocity = lesser(greater(motion.velocity / course.full_speed, -1.0), 1.0)
    out[at], out[at + 1] = velocity[0], velocity[1]
    out[at + 2], out[at + 3] = 2 * (place[0] - left) - 1, 2 * (place[1] - top) - 1
    out[at + 4] = motion.on_wall
    out[at + 5], out[at + 6], out[at + 7] = point_to(course, episode.to_target)
    out[at + 8] = episode.own.first
    out[at + 9] = episode.own.second
    out[at + 10] = episode.own.third
    if rules.observation == RAYS:
        _see_rays(world, scratch, sensor, rules, course, out, at + STATE_SIZE)
    else:
        _see_tiles(world, course, left, top, out, at + STATE_SIZE)
