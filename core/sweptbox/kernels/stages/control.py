"""The stage that turns inputs into velocity."""

from sweptbox.kernels.collision.clearance import void_clearance
from sweptbox.kernels.collision.geometry import length
from sweptbox.kernels.collision.impacts import level_part, up_of
from sweptbox.kernels.data.state import LONG_AGO, Control, Motion, World
from sweptbox.kernels.motion.integrate import own_acceleration
from sweptbox.runtime.jit import inlined
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, zero

MOMENT = 1e-9  # seconds: sums of `dt` are not exact


@inlined
def _steer(world: World, control: Control, motion: Motion, falls: bool, dt: float) -> None:
    control.thrust = zero(control.thrust)
    if not control.steering:
        return
    direction = level_part(world, control.move) if falls else control.move
    if dot(direction, direction) > 1:
        direction = direction / length(direction)
    steered = level_part(world, motion.velocity) if falls else motion.velocity
    if control.acceleration < 0:
        motion.velocity = motion.velocity - steered + direction * control.speed
        return
    wanted, limit = steered + direction * (control.acceleration * dt), max(control.speed, length(steered))
    if length(wanted) > limit:
        wanted = wanted * (limit / length(wanted))
    control.thrust = (wanted - steered) / dt


@inlined
def _jump(world: World, control: Control, motion: Motion, up: Vector, dt: float) -> None:
    rising = dot(motion.velocity, up)
    if motion.on_ground:
        control.since_ground = 0.0
    else:  # only walking off earns coyote time
        control.since_ground = LONG_AGO if rising > 0 else control.since_ground + dt
    control.since_jump = 0.0 if control.jump else control.since_jump + dt
    jumps = control.since_jump <= control.jump_buffer + MOMENT and control.since_ground <= control.coyote_time + MOMENT
    if control.boost and control.boosts > 0:
        control.boosts -= 1
        jumps = True
    control.leaping = jumps
    if jumps:
        rising, control.since_jump, control.since_ground = control.jump_speed, LONG_AGO, LONG_AGO
    if control.cut_jump and rising > 0:
        rising /= 2
    motion.velocity = level_part(world, motion.velocity) + up * rising


@inlined
def apply_controls(world: World, dt: float) -> None:
    for item in range(world.roster_count):
        slot = world.roster[item]
        if world.dynamics[slot].controlled:
            control, motion = world.controls[slot], world.motions[slot]
            _steer(world, control, motion, world.gravity * world.dynamics[slot].gravity_scale != 0, dt)
            _jump(world, control, motion, up_of(world, world.colliders[slot]), dt)
            control.dropping, world.clearances[slot].acceleration = control.drop, own_acceleration(world, slot)
            if control.dropping:
                void_clearance(world, slot)
            control.jump = control.boost = control.cut_jump = control.drop = False
