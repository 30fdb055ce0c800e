"""Bounces, which happen in the frame of what is hit."""

import math

from sweptbox.kernels.collision.impacts import is_platform
from sweptbox.kernels.data.scratch import MoveState
from sweptbox.kernels.data.state import Collider, World
from sweptbox.kernels.motion.integrate import integrate_velocity
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot


@inlined
def _speed_toward(world: World, slot: int, solid: Collider, normal: Vector) -> float:
    """A solid's speed along a normal. A rider's velocity is in its carrier's frame already."""
    moves = is_platform(solid) and world.motions[slot].carrier != solid.slot
    return dot(world.motions[solid.slot].velocity, normal) if moves else 0.0


@kernel
def bounce(
    world: World, move: MoveState, slot: int, solid: Collider, travelled: Vector, normal: Vector
) -> tuple[bool, float]:
    """Mirrors the velocity, unless the bounce is too weak. Says whether it did, and how far the body then goes.

    Along the normal the motion is an exact parabola, before and after; across it the motion goes on undisturbed.
    """
    dynamics = world.dynamics[slot]
    before, after, distance = dot(move.before, normal), dot(move.after, normal), dot(travelled, normal)
    gain = (after - before) / move.duration if move.duration > 0 else 0.0
    speed = math.sqrt(max(before * before + 2 * gain * distance, 0.0))
    surface = _speed_toward(world, slot, solid, normal)
    rebound = (speed + surface) * dynamics.restitution
    pull = dot(world.up * (world.gravity * dynamics.gravity_scale) - move.acceleration, normal)
    if min(before, after) >= 0 or rebound <= max(pull * world.dt, 0.0):
        return False, 0.0
    rebound, move.struck = rebound + surface, move.struck or surface != 0
    spent = min(max(2 * distance / (before - speed), 0.0), move.duration) if before < speed else 0.0
    at_impact = move.before + (move.after - move.before) * (spent / move.duration if spent > 0 else 0.0)
    move.before = at_impact + normal * (rebound - dot(at_impact, normal))
    move.duration -= spent
    leaving = dot(integrate_velocity(world, dynamics, move.before, move.acceleration, move.duration), normal)
    move.after = move.after - normal * after + normal * leaving
    move.pending -= normal * dot(move.pending, normal)
    away = (rebound + leaving) / 2 * move.duration
    return True, max(away, 0.0) if surface < 0 else away  # a solid that recedes has done so for this tick


@inlined
def bounce_off_platform(world: World, body: Collider, platform: Collider, normal: Vector) -> None:
    """Bounces a body off a platform that has run into it."""
    motion, dynamics = world.motions[body.slot], world.dynamics[body.slot]
    closing = dot(world.motions[platform.slot].velocity - motion.velocity, normal)
    rebound, pull = closing * dynamics.restitution, world.gravity * dynamics.gravity_scale * dot(normal, world.up)
    if closing > 0 and (pull <= 0 or rebound > pull * world.dt):
        motion.velocity += normal * (closing + rebound)


@inlined
def limit_energy(world: World, move: MoveState, body: Collider, start: Vector) -> None:
    """Takes away the speed that inexact bounces added: several in a tick, or one between the legs of a move."""
    before = world.motions[body.slot].velocity
    pull = move.acceleration - world.up * (world.gravity * world.dynamics[body.slot].gravity_scale)
    most = max(dot(before, before) + 2 * dot(pull, body.centre - start), 0.0)
    if dot(move.after, move.after) > most * (1 + 1e-9):
        move.after *= math.sqrt(most / dot(move.after, move.after))
