"""The zone stage: zones override the properties of the bodies in them, for the length of a tick."""

import math

from sweptbox.kernels.collision.clearance import invalidate_clearance
from sweptbox.kernels.collision.geometry import overlaps
from sweptbox.kernels.collision.impacts import up_of
from sweptbox.kernels.data.events import SLOT_BITS, SLOT_MASK, ZONE, unpack_key
from sweptbox.kernels.data.filtering import notices
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import IMMOVABLE, ZONE_FIELDS, Collider, Control, Traits, World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Span
from sweptbox.runtime.spans import sort
from sweptbox.runtime.vectors import dot, largest

# The bits of `Traits.given`
GRAVITY, DAMPING, ACCELERATION, SPEED, THRUST, BRAKING, JUMP, WALL_JUMP, COYOTE, BUFFER, CORNER, STEP = (
    1 << place for place in range(len(ZONE_FIELDS))
)
EVERY_FIELD = -1


@kernel
def is_in_zone(world: World, body: Collider, zone: Collider) -> bool:
    """Returns whether a mover overlaps a zone that notices it."""
    affected = body.active and body.weight != IMMOVABLE and zone.active and world.dynamics[zone.slot].is_zone
    return affected and notices(world, zone, body) and overlaps(zone, zone.centre, body)


@kernel
def _copy_controller_fields(control: Control, source: Control, given: int) -> None:
    """Copies the settings of a controller that have a bit in `given`."""
    control.speed = source.speed if given & SPEED else control.speed
    control.acceleration = source.acceleration if given & THRUST else control.acceleration
    control.deceleration = source.deceleration if given & BRAKING else control.deceleration
    control.coyote_time = source.coyote_time if given & COYOTE else control.coyote_time
    control.jump_buffer = source.jump_buffer if given & BUFFER else control.jump_buffer
    control.corner_correction = source.corner_correction if given & CORNER else control.corner_correction
    control.step_up = source.step_up if given & STEP else control.step_up
    if given & JUMP:
        control.jump_speed, control.jump_height = source.jump_speed, source.jump_height
    if given & WALL_JUMP:
        control.wall_jump_away, control.wall_jump_up = source.wall_jump_away, source.wall_jump_up


@inlined
def _traits_of(world: World, item: int) -> Traits:
    """Returns the traits of the zone whose slot is in the low bits of `item`."""
    return world.traits[world.dynamics[item & SLOT_MASK].traits_start]


@inlined
def _update_grab(world: World, body: Collider, within_reach: bool) -> bool:
    """Lets a controlled body take hold of a zone or jump off it. Returns whether it holds on."""
    control = world.controls[body.slot]
    control.let_go &= dot(world.motions[body.slot].velocity, up_of(world, body)) > 0
    reaches = control.steering and dot(control.move, world.settings.up) != 0 and not control.let_go
    control.holding = within_reach and (control.grabbing or reaches)
    jumps = control.holding and (control.jump or (control.boost and control.boosts > 0))
    control.grabbing, control.let_go = control.holding and not jumps, control.let_go or jumps
    return control.grabbing


@inlined
def _apply_zones(world: World, body: Collider, zones: Span[int], count: int) -> None:
    """Overrides a body's properties by those of its zones, from the newest on, so that the oldest wins."""
    dynamics, within_reach = world.dynamics[body.slot], False
    for item in range(count):
        within_reach |= _traits_of(world, zones[item]).grab
    has_hold = dynamics.controlled and _update_grab(world, body, within_reach)
    for item in range(count - 1, -1, -1):
        zone = _traits_of(world, zones[item])
        given = zone.given if has_hold or not zone.grab else 0
        dynamics.gravity_scale = zone.gravity_scale if given & GRAVITY else dynamics.gravity_scale
        dynamics.acceleration = zone.acceleration if given & ACCELERATION else dynamics.acceleration
        dynamics.decay = zone.decay if given & DAMPING else dynamics.decay
        if dynamics.controlled:
            _copy_controller_fields(world.controls[body.slot], zone.control, given)
    dynamics.damped, body.flipped = largest(-dynamics.decay) > 0, dynamics.gravity_scale < 0
    if dynamics.controlled and world.controls[body.slot].jump_height >= 0:
        control = world.controls[body.slot]
        control.jump_speed = math.sqrt(2 * abs(world.settings.gravity * dynamics.gravity_scale) * control.jump_height)
    invalidate_clearance(world, body.slot)


@kernel
def enter_zones(world: World, scratch: Scratch) -> None:
    """Applies the zones to each body that the last tick left in one, and saves its properties for `leave_zones`."""
    zones, item, scratch.zoned_count = scratch.pairs.order, world.link_count - 1, 0
    while item >= 0 and unpack_key(world.links[item])[0] == ZONE:  # these links come last, and a body's are together
        slot, count = unpack_key(world.links[item])[1], 0
        body = world.colliders[slot]
        while item >= 0 and unpack_key(world.links[item])[:2] == (ZONE, slot):
            zone, item = world.colliders[unpack_key(world.links[item])[2]], item - 1
            if is_in_zone(world, body, zone):
                zones[count], count = _traits_of(world, zone.slot).age << SLOT_BITS | zone.slot, count + 1
        if count:
            own, scratch.zoned_count = scratch.zoned[scratch.zoned_count], scratch.zoned_count + 1
            own.slot, own.dynamics = slot, world.dynamics[slot]
            if own.dynamics.controlled:
                own.control = world.controls[slot]
            sort(zones, 0, count)
            _apply_zones(world, body, zones, count)


@kernel
def leave_zones(world: World, scratch: Scratch) -> None:
    """Restores the bodies' own properties."""
    for item in range(scratch.zoned_count):
        own = scratch.zoned[item]
        world.dynamics[own.slot], world.colliders[own.slot].flipped = own.dynamics, own.dynamics.gravity_scale < 0
        if own.dynamics.controlled:
            _copy_controller_fields(world.controls[own.slot], own.control, EVERY_FIELD)
        invalidate_clearance(world, own.slot)
