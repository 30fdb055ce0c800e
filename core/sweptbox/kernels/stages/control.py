"""The control stage: turns the inputs of controllers into velocity."""

from sweptbox.kernels.collision.clearance import invalidate_clearance, wake
from sweptbox.kernels.collision.geometry import length, unit
from sweptbox.kernels.collision.impacts import horizontal, up_of
from sweptbox.kernels.data.state import LONG_AGO, Control, Motion, World
from sweptbox.kernels.motion.integration import own_acceleration
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, zero

TIME_TOLERANCE = 1e-9  # seconds: sums of `dt` are not exact


@inlined
def _brake(velocity: Vector, target: Vector, most: float) -> Vector:
    """Takes up to `most` off the part of a velocity that is beyond a target, across it or against it."""
    share = min(max(dot(velocity, target) / dot(target, target), 0.0), 1.0) if dot(target, target) > 0 else 0.0
    excess = velocity - target * share
    return target * share if length(excess) <= most else velocity - excess * (most / length(excess))


@inlined
def _steer(world: World, control: Control, motion: Motion, falls: bool, dt: float) -> None:
    """Applies the `move` input: sets the velocity at once, or with `acceleration` sets this tick's thrust."""
    control.thrust = zero(control.thrust)
    if not control.steering or control.kicked:
        return
    direction = horizontal(world, control.move) if falls else control.move
    if dot(direction, direction) > 1:
        direction = direction / length(direction)
    steered = horizontal(world, motion.velocity) if falls else motion.velocity
    if control.acceleration < 0:
        motion.velocity = motion.velocity - steered + direction * control.speed
        return
    braked, top_speed = steered, control.speed
    if control.deceleration > 0:
        braked, top_speed = (
            _brake(steered, direction * top_speed, control.deceleration * dt),
            length(direction) * top_speed,
        )
    wanted, limit = braked + direction * (control.acceleration * dt), max(top_speed, length(braked))
    if length(wanted) > limit:
        wanted = wanted * (limit / length(wanted))
    control.thrust = (wanted - steered) / dt


@inlined
def time_off_ground(control: Control, motion: Motion, up: Vector, holding: bool, dt: float) -> float:
    """Returns a body's `since_ground` in its next tick. Only walking off earns coyote time."""
    if motion.on_ground or holding:
        return 0.0
    return LONG_AGO if dot(motion.velocity, up) > 0 else control.since_ground + dt


@inlined
def can_wall_jump(control: Control) -> bool:
    """Returns whether a body touches a wall and has a wall jump."""
    return control.wall_jump_away >= 0 and largest(abs(control.wall_normal)) > 0


@inlined
def _jump(world: World, control: Control, motion: Motion, up: Vector, dt: float) -> None:
    """Advances the jump timers, and applies a jump, a wall jump, a boost or `cut_jump`."""
    rising, level = dot(motion.velocity, up), horizontal(world, motion.velocity)
    control.since_ground = time_off_ground(control, motion, up, control.holding, dt)
    control.since_jump = 0.0 if control.jump else control.since_jump + dt
    # Inputs are as good as random, so they are combined without branches.
    pressed = control.since_jump <= control.jump_buffer + TIME_TOLERANCE
    jumps = pressed & (control.since_ground <= control.coyote_time + TIME_TOLERANCE)
    kicks = can_wall_jump(control) and pressed and not jumps
    if control.boost & (control.boosts > 0):
        control.boosts -= 1
        jumps, kicks = True, False
    control.leaping = jumps
    if jumps or kicks:
        rising, control.since_jump, control.since_ground = control.jump_speed, LONG_AGO, LONG_AGO
    if kicks:
        away, control.kicked, control.thrust = unit(horizontal(world, control.wall_normal)), True, zero(up)
        rising, level = control.wall_jump_up, level + away * (control.wall_jump_away - dot(level, away))
    if control.cut_jump & (rising > 0):
        rising /= 2
    motion.velocity = level + up * rising


@inlined
def apply_controls(world: World, dt: float) -> None:
    """Applies the inputs of every controlled body, and clears those that last one tick."""
    for item in range(world.cache.moving_count):
        slot = world.cache.moving_slots[item]
        if world.dynamics[slot].controlled:
            control, motion = world.controls[slot], world.motions[slot]
            falls, up = (
                world.settings.gravity * world.dynamics[slot].gravity_scale != 0,
                up_of(world, world.colliders[slot]),
            )
            if control.kicked | control.grabbing | control.let_go:
                rises = dot(motion.velocity, up) > 0
                control.kicked &= falls & rises
                control.grabbing &= control.holding
                control.let_go &= rises | control.holding
            _steer(world, control, motion, falls, dt)
            _jump(world, control, motion, up, dt)
            control.dropping, world.cache.clearances[slot].acceleration = control.drop, own_acceleration(world, slot)
            if control.dropping & motion.on_ground:
                invalidate_clearance(world, slot)
                wake(world, slot)
            control.jump = control.boost = control.cut_jump = control.drop = control.holding = False
