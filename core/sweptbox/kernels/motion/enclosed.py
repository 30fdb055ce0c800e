"""Moves a player up to the faces of its enclosure, along them and off them, with no search and no sweep.

Like coasting, this is a filter in front of `move_and_slide`. It does the same arithmetic, so it gives the same bits,
and it declines any move in which rounding could decide what is hit.
"""

from sweptbox.kernels.collision.clearance import stays_within
from sweptbox.kernels.collision.enclosure import TOO_NEAR, derive_clearance, touched_sides
from sweptbox.kernels.collision.geometry import MISS, half_thickness, tolerance
from sweptbox.kernels.collision.impacts import up_of
from sweptbox.kernels.data.state import FARTHEST, Collider, Enclosure, World
from sweptbox.kernels.motion.contact_flags import count_walls, set_flags_from_sides, side_of
from sweptbox.kernels.motion.integration import apply_acceleration
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import choose, dot, greater, largest, zero

UNCLEAR = -1.0  # in place of the fraction of a step at which it meets a face
LONGEST_STEP = 4.0  # half thicknesses of the body; the rounding of a longer one could exceed the enclosure's margin
SLIGHT = 1e-6  # of a vector's largest part; a slide may drop a part that is far smaller


@inlined
def _fractions_to_faces(enclosure: Enclosure, body: Collider, centre: Vector, step: Vector) -> tuple[Vector, Vector]:
    """Returns for each axis the fraction at which a step meets a face (or MISS, or UNCLEAR), and where it stops."""
    faces = choose(step, enclosure.low_faces, enclosure.high_faces)
    stops = faces + choose(step, body.half, -body.half)
    closing = abs(step)
    gaps = abs(centre - faces) - body.half
    spare = gaps - closing
    none = zero(step)
    fractions = choose(spare + enclosure.margin, gaps / closing, none + UNCLEAR)
    fractions = choose(abs(spare) - tolerance(0.0) / 2, none + 1.0, fractions)  # it arrives just at the end
    fractions = choose(gaps - enclosure.margin, none + UNCLEAR, fractions)
    fractions = choose(abs(centre - stops), none, fractions)  # it is on the face already
    fractions = choose(closing - enclosure.margin, none + UNCLEAR, fractions)
    fractions = choose(spare - enclosure.margin, fractions, none + MISS)
    return choose(closing, none + MISS, fractions), stops


@inlined
def _has_slight_part(vector: Vector) -> bool:
    size = abs(vector)
    return largest(choose(size, size, -size + SLIGHT * largest(size))) > 0


@inlined
def _slide(enclosure: Enclosure, body: Collider, step: Vector, velocity: Vector) -> tuple[Vector, Vector, bool]:
    """Returns the centre and the velocity after a step among the faces, and whether those are sure."""
    centre = body.centre
    is_sure = True
    for _ in range(len(step)):  # each impact ends the move along one axis at least
        fractions, stops = _fractions_to_faces(enclosure, body, centre, step)
        first = -largest(-fractions)
        if first == MISS:
            break
        # Faces that it is on already stop it in any order. Which of any other two comes first must be plain.
        lags = (fractions - first) * largest(abs(step))
        first_count = dot(choose(lags, zero(step) + 1.0, zero(step)), zero(step) + 1.0)
        is_close = largest(choose(lags, lags, -lags + enclosure.margin)) > 0
        is_sure &= (first >= 0) & (not is_close) & ((first == 0) | (first_count == 1))
        is_sure &= not (_has_slight_part(step) | _has_slight_part(velocity))
        into_face = choose(-velocity * step, zero(step), velocity)
        velocity = choose(lags, into_face, velocity)
        centre = choose(lags, stops, centre + step * first)
        step = choose(lags, zero(step), step * (1 - first))
    return centre + step, velocity, is_sure


@inlined
def _can_take_contacts(world: World, body: Collider, sides: int, velocity: Vector) -> bool:
    """Returns whether the sides that a body has come to touch say all about its contacts, given its new velocity."""
    motion = world.motions[body.slot]
    up = up_of(world, body)
    has_left_ground = motion.on_ground & (sides >> side_of(up) & 1 == 0)
    may_snap_back = has_left_ground & (dot(velocity, up) <= 0) & (dot(motion.velocity, up) <= 0)
    is_in_corner = count_walls(world, sides) > 1  # which gives the `wall_normal` follows from the level's order
    return not (may_snap_back | is_in_corner)


@kernel
def _move_player(world: World, body: Collider) -> bool:
    slot = body.slot
    enclosure = world.cache.enclosures[slot]
    clearance = world.cache.clearances[slot]
    motion = world.motions[slot]
    if not stays_within(clearance, body.centre, zero(body.centre)):
        return False
    if enclosure.has_one_way_face and world.controls[slot].dropping:
        return False
    dt = world.settings.dt
    after = apply_acceleration(
        world.settings, motion.velocity, clearance.acceleration, clearance.down, clearance.pull, dt
    )
    after *= clearance.kept
    step = (motion.velocity + after) * (dt / 2)
    centre, velocity, is_sure = _slide(enclosure, body, step, after)

    sides = touched_sides(enclosure, body, centre)
    is_inside = largest(greater(enclosure.low - centre, centre - enclosure.high)) <= 0
    is_slow = (largest(abs(step)) <= LONGEST_STEP * half_thickness(body)) & (largest(abs(velocity)) <= FARTHEST)
    if not (is_sure & is_inside & is_slow & (sides != TOO_NEAR)):
        return False
    has_new_contacts = sides != motion.blocked
    if has_new_contacts and not _can_take_contacts(world, body, sides, velocity):
        return False

    body.centre = centre + 0.0  # adding zero turns -0 into 0, as in `coast`
    motion.velocity = velocity + 0.0
    if has_new_contacts:
        set_flags_from_sides(world, body, sides)
        derive_clearance(world, body)
    return True


@inlined
def move_in_enclosure(world: World, slot: int) -> bool:
    """Moves a body for a whole tick, if it meets nothing but the faces of an enclosure. Returns whether it did.

    It leaves no waypoints, so nothing else may meet the body in this tick.
    """
    is_enclosed = world.dynamics[slot].controlled and world.cache.enclosures[slot].is_known
    return is_enclosed and _move_player(world, world.colliders[slot])
