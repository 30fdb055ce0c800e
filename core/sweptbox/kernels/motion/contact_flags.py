"""Finds a body's contacts, and sets its ground, its carrier and its contact flags from them."""

import math

from sweptbox.kernels.collision.geometry import (
    are_axis_aligned,
    closest_point,
    is_level_box,
    length,
    penetration,
    tolerance,
    tolerance_between,
)
from sweptbox.kernels.collision.impacts import (
    CEILING,
    GROUND,
    GROUND_COSINE,
    UPRIGHT,
    WALL,
    horizontal,
    is_platform,
    surface_kind,
    sweep_solid,
    tick_displacement,
    up_of,
)
from sweptbox.kernels.data.contacts import MAX_CONTACTS, Contacts, add_contact, clip_to_planes
from sweptbox.kernels.data.scratch import NearbySolids
from sweptbox.kernels.data.state import IMMOVABLE, LEVEL, NOBODY, Collider, World
from sweptbox.kernels.motion.integration import surface_velocity
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, with_part, zero


@inlined
def direction_bit(world: World, normal: Vector) -> int:
    """Returns a bit for the axis direction that a normal is nearest to. Any ground counts as straight up."""
    axis = world.settings.vertical
    if surface_kind(world, world.settings.up, normal) == WALL:
        strongest = 0.0
        for other in range(len(normal)):
            if abs(normal[other]) > strongest and (other != world.settings.vertical or world.settings.gravity == 0):
                axis, strongest = other, abs(normal[other])
    return 1 << (2 * axis + (normal[axis] < 0))


@kernel
def _has_plane(nearby: NearbySolids, contacts: Contacts, normal: Vector) -> bool:
    """Returns whether a contact with the level has this normal already."""
    found = False
    for item in range(contacts.count):
        contact = contacts.planes[item]
        found |= nearby.solids[contact.solid].slot == LEVEL and largest(abs(contact.normal - normal)) == 0
    return found


@kernel
def _list_contact(world: World, nearby: NearbySolids, contacts: Contacts, body: Collider, index: int) -> None:
    """Adds a solid whose bounds touch a body's, if it would block a move straight at it. A bare corner would not."""
    solid = nearby.solids[index]
    offset, normal = body.centre - solid.centre, zero(body.centre)
    if are_axis_aligned(body, solid):
        gaps = abs(offset) - solid.extent - body.extent
        for axis in range(len(offset)):
            if gaps[axis] == largest(gaps):
                normal = with_part(zero(offset), axis, math.copysign(1.0, offset[axis]))
    else:
        normal = penetration(body, body.centre, solid, up_of(world, body))[1]
    fraction, normal, _ = sweep_solid(world, body, body.centre, normal * -largest(body.extent), solid)
    # One flat surface can be more of a level's boxes than the list would hold.
    repeats = is_level_box(solid) and contacts.count >= MAX_CONTACTS // 2 and _has_plane(nearby, contacts, normal)
    if fraction == 0 and not repeats:
        add_contact(contacts, normal, tick_displacement(solid), index)


@inlined
def _is_carried(world: World, support: Collider) -> bool:
    """Returns whether a support is a platform, or a mover that rides on one."""
    return is_platform(support) or (support.weight != IMMOVABLE and world.motions[support.slot].carrier >= 0)


@inlined
def set_ground(world: World, slot: int, support: int) -> None:
    """Records what a controlled body stands on: a slot, LEVEL or NOBODY."""
    if world.dynamics[slot].controlled:
        world.controls[slot].ground = max(support + 1, 0)


@kernel
def _choose_support(world: World, nearby: NearbySolids, contacts: Contacts, body: Collider, least_rise: float) -> None:
    """Chooses the support under a body's centre or nearest to it, which is its carrier if it moves.

    The slower wins a tie, and two as fast that move apart carry it nowhere.
    """
    up, rounding = up_of(world, body), 4 * tolerance(largest(abs(body.centre) + body.extent))
    foot, carrier, nearest, slowest = body.centre - up * body.extent, NOBODY, math.inf, zero(up)
    for item in range(contacts.count):
        contact = contacts.planes[item]
        support = nearby.solids[contact.solid]
        if dot(contact.normal, up) < least_rise:
            continue
        moves = _is_carried(world, support)
        shift = contact.shift + surface_velocity(world, support.slot) * world.settings.dt if moves else zero(up)
        distance = length(horizontal(world, closest_point(support, foot) - foot))
        lead = nearest - distance if abs(nearest - distance) > rounding else length(slowest) - length(shift)
        if lead > rounding:
            carrier, nearest, slowest = support.slot if moves else NOBODY, distance, shift
            set_ground(world, body.slot, support.slot)
        elif lead >= -rounding and (not moves or length(shift - slowest) > rounding):
            carrier = NOBODY
    world.motions[body.slot].carrier = carrier


@kernel
def _read_contacts(world: World, nearby: NearbySolids, contacts: Contacts, body: Collider) -> None:
    """Sets a body's flags, pusher and support from its list of contacts."""
    motion, up, controlled = world.motions[body.slot], up_of(world, body), world.dynamics[body.slot].controlled
    matters = False  # which of its supports it stands on
    for item in range(contacts.count):
        contact = contacts.planes[item]
        solid, surface = nearby.solids[contact.solid], surface_kind(world, up, contact.normal)
        motion.on_ground |= surface == GROUND
        matters |= solid.moves or (controlled and solid.slot != LEVEL)
        if solid.weight == IMMOVABLE:
            if controlled and surface == WALL and not motion.on_wall:
                world.controls[body.slot].wall_normal = contact.normal + 0.0
            motion.on_wall |= surface == WALL
            motion.on_ceiling |= surface == CEILING
            motion.blocked |= direction_bit(world, contact.normal)
            if solid.moves and dot(contact.shift, contact.normal) > tolerance_between(body, solid):
                motion.pusher = solid.slot
    wedged = (
        not motion.on_ground
        and world.settings.gravity != 0
        and contacts.count > 1
        and largest(abs(clip_to_planes(contacts, -up))) == 0
    )
    motion.on_ground |= wedged
    if motion.on_ground and matters:
        _choose_support(world, nearby, contacts, body, UPRIGHT if wedged else GROUND_COSINE)


@inlined
def update_contacts(world: World, nearby: NearbySolids, contacts: Contacts, body: Collider) -> None:
    """Lists a body's contacts among the nearby solids, and sets its flags, ground and carrier from them."""
    motion, contacts.count = world.motions[body.slot], 0
    motion.on_ground = motion.on_wall = motion.on_ceiling = False
    motion.carrier, motion.pusher, motion.blocked = NOBODY, NOBODY, 0
    if world.dynamics[body.slot].controlled:
        world.controls[body.slot].ground, world.controls[body.slot].wall_normal = 0, zero(body.centre)
    for index in range(nearby.count):
        solid = nearby.solids[index]
        if largest(abs(solid.centre - body.centre) - solid.extent - body.extent) <= tolerance_between(body, solid):
            _list_contact(world, nearby, contacts, body, index)
    if contacts.count:
        _read_contacts(world, nearby, contacts, body)
