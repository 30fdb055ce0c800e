"""The last stage of a tick: ends lifetimes, brings attached bodies up to date, and applies the effects of its events.

It runs once the tick can no longer be undone. Each change is a write by the rules of `writes.py`, and so gives the bits
of an edit between two ticks.
"""

from sweptbox.kernels.data.behaviours import KEEP, NO_REFERENCE, OTHER, SELF, EffectRecord
from sweptbox.kernels.data.events import unpack_key
from sweptbox.kernels.data.families import is_attached, root_of
from sweptbox.kernels.data.scratch import Scratch
from sweptbox.kernels.data.state import ALL_LAYERS, IMMOVABLE, NOBODY, World
from sweptbox.kernels.stages.indexes import note_mover_write
from sweptbox.kernels.writes import (
    can_carry,
    finish_write,
    follow_parent,
    forget_removed_ground,
    index_riders,
    is_solid,
    log_once,
    position_within_limits,
    remove_in_tick,
    set_active,
    set_position,
    stage_riders,
    unsettle_if_affected,
    unsettle_riders,
)
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import choose

LIFETIME_TOLERANCE = 1e-4  # of `dt`: what rounding may leave of a lifetime that has run out


@kernel
def _disturb(world: World, scratch: Scratch, slot: int) -> None:
    """Marks the movers that may stand on a body which is about to change. For a solid, that is left to the end."""
    body = world.colliders[slot]
    writes = scratch.writes
    if is_solid(body, body.active):
        writes.solid = slot
    if writes.solid != NOBODY or not (world.cache.has_pairs and can_carry(world, body)):
        return
    if not writes.has_riders:
        count = stage_riders(world, scratch.staging, world.cache.moving_slots, 0, world.cache.mover_count, 0)
        index_riders(scratch, count, writes.expected)
        writes.has_riders = True
    unsettle_riders(world, scratch, body)


@inlined
def _count_down(world: World, scratch: Scratch, slot: int, dt: float) -> bool:
    """Takes a tick off a body's lifetime, and removes the body if none is left. Returns whether it did."""
    behaviour = world.behaviours[slot]
    if not (behaviour.expires and world.colliders[slot].active):
        return False
    behaviour.lifetime = max(behaviour.lifetime - dt, 0.0)
    has_run_out = behaviour.lifetime <= LIFETIME_TOLERANCE * world.settings.dt
    if has_run_out:
        _disturb(world, scratch, slot)
        remove_in_tick(world, slot)
    return has_run_out


@inlined
def _find_body(world: World, reference: int, reporter: int, other: int) -> int:
    """Returns the slot of the live body that a reference means in an event between two, or NOBODY."""
    slot = NOBODY
    if reference == SELF:
        slot = reporter
    elif reference == OTHER:
        slot = other
    elif reference != NO_REFERENCE:
        slot = world.names[reference - 1].slot
    return slot if slot >= 0 and world.colliders[slot].alive else NOBODY


@kernel
def _write(world: World, scratch: Scratch, slot: int, effect: EffectRecord, destination: int) -> None:
    """Applies an effect to one body. `destination` is the slot of the body whose position it takes, or NOBODY."""
    body = world.colliders[slot]
    motion = world.motions[slot]
    dynamics = world.dynamics[slot]
    was_active = body.active
    _disturb(world, scratch, slot)
    if effect.active != KEEP:
        set_active(world, slot, effect.active != 0)
    if effect.sets_position:
        set_position(world, slot, effect.position)
    if destination != NOBODY:
        set_position(world, slot, position_within_limits(world, root_of(world, destination)))
    motion.velocity = choose(effect.velocity_axes, motion.velocity, effect.velocity)
    if effect.boosts != KEEP and dynamics.controlled:
        world.controls[slot].boosts = effect.boosts
    finish_write(body, motion, dynamics, is_attached(world, slot))

    if is_solid(body, body.active):
        scratch.writes.solid = slot
    if body.weight != IMMOVABLE and body.active and was_active:
        note_mover_write(world, slot)
    else:
        log_once(world, slot)


@kernel
def _list_members(world: World, scratch: Scratch, layers: int) -> None:
    """Lists the live bodies that are on some layers by name, so that many events need not each look at all bodies."""
    count = 0
    for slot in range(world.slot_count):
        body = world.colliders[slot]
        if body.layer & layers and body.layer != ALL_LAYERS and body.alive:
            scratch.stack[count] = slot
            count += 1
    scratch.writes.listed_layers = layers
    scratch.writes.listed_count = count


@inlined
def _apply(world: World, scratch: Scratch, effect: EffectRecord, reporter: int, other: int) -> None:
    """Applies an effect of one event to each body that its target stands for."""
    destination = _find_body(world, effect.destination, reporter, other)
    target = _find_body(world, effect.target, reporter, other)
    if target != NOBODY:
        _write(world, scratch, target, effect, destination)
    layer = world.names[effect.target - 1].layer if effect.target > 0 else 0
    if not layer:
        return
    if not layer & scratch.writes.listed_layers:
        _list_members(world, scratch, layer | scratch.writes.listed_layers)
    for item in range(scratch.writes.listed_count):
        slot = scratch.stack[item]
        if world.colliders[slot].layer & layer and slot != target:
            _write(world, scratch, slot, effect, destination)


@inlined
def _apply_effects(world: World, scratch: Scratch, key: int) -> None:
    """Applies the effects of one event, in the order in which they were given."""
    kind, reporter, other = unpack_key(key)
    if not world.dynamics[reporter].has_behaviour:
        return
    behaviour = world.behaviours[reporter]
    for item in range(behaviour.effects_start, behaviour.effects_start + behaviour.effect_count):
        if world.effects[item].event == kind:
            _apply(world, scratch, world.effects[item], reporter, other)


@kernel
def _follow_parents(world: World) -> None:
    for item in range(world.cache.upkeep_count):
        follow_parent(world, world.cache.upkeep_slots[item], True)


@kernel
def run_behaviours(world: World, scratch: Scratch, first_event: int, dt: float) -> None:
    """Runs the stage, for a tick whose events are those of the log from `first_event` on."""
    cache = world.cache
    log = scratch.log
    writes = scratch.writes
    writes.solid = NOBODY
    writes.has_riders = False
    writes.listed_layers = 0
    writes.expected = log.event_count - first_event + cache.upkeep_count

    has_lost_ground = False
    for item in range(cache.upkeep_count):
        slot = cache.upkeep_slots[item]
        has_lost_ground |= _count_down(world, scratch, slot, dt) and not world.colliders[slot].trigger
    if has_lost_ground:
        forget_removed_ground(world)
    _follow_parents(world)  # so that no effect finds a body whose parent has gone
    for item in range(first_event, log.event_count):
        _apply_effects(world, scratch, log.events[item].key)
    if log.event_count > first_event:
        _follow_parents(world)
    if writes.solid != NOBODY:
        for item in range(cache.mover_count):
            unsettle_if_affected(world, cache.moving_slots[item], world.colliders[writes.solid], True)
