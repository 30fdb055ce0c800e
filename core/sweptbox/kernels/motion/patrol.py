"""Turns a patrolling body round at walls and ledges."""

from sweptbox.kernels.collision.geometry import contact_distance, unit
from sweptbox.kernels.collision.impacts import (
    GROUND,
    GROUND_TANGENT,
    UPRIGHT,
    WALL,
    level_part,
    move_until_impact,
    surface_kind,
)
from sweptbox.kernels.collision.nearby import gather_solids
from sweptbox.kernels.data.scratch import MoveState, Nearby
from sweptbox.kernels.data.state import NOBODY, Collider, World
from sweptbox.kernels.motion.assists import probe_distance
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot


@inlined
def _faces_wall(world: World, move: MoveState, way: Vector) -> bool:
    faces = False
    for item in range(move.contacts.count):
        normal = move.contacts.planes[item].normal
        faces |= surface_kind(world, move.up, normal) == WALL and dot(normal, way) < -UPRIGHT
    return faces and not move.stepped


@inlined
def _faces_ledge(world: World, nearby: Nearby, move: MoveState, body: Collider, way: Vector) -> bool:
    """Whether there would be no ground under a body that stood just in front of this one after its next step."""
    control, up, on_slope = world.controls[body.slot], move.up, False
    for item in range(move.contacts.count):
        on_slope |= UPRIGHT < dot(move.contacts.planes[item].normal, up) < 1 - UPRIGHT
    ahead = contact_distance(body, body, way) - body.radius + control.speed * world.dt  # a ball stands on its middle
    step, slope = control.step_up + probe_distance(body), ahead * GROUND_TANGENT
    gather_solids(world, nearby, body, body.centre, body.extent + (ahead + step + slope), NOBODY)
    beyond, blocker = move_until_impact(world, nearby, body, body.centre, way * ahead)
    if dot(blocker, blocker) > 0:
        return False
    landed, below = move_until_impact(world, nearby, body, beyond, up * -(step + slope))
    sloping = on_slope or dot(below, up) < 1 - UPRIGHT
    return surface_kind(world, up, below) != GROUND or (dot(beyond - landed, up) > step and not sloping)


@inlined
def is_patrolling(world: World, slot: int) -> bool:
    return world.dynamics[slot].controlled and world.controls[slot].patrols


@inlined
def _reverse_direction(world: World, slot: int, way: Vector) -> None:
    control, motion = world.controls[slot], world.motions[slot]
    control.move = -control.move + 0.0
    if control.acceleration >= 0:  # or it would skid on
        motion.velocity -= way * max(dot(motion.velocity, way), 0.0)


@kernel
def turn_at_body(world: World, body: Collider, normal: Vector) -> None:
    """Turns a patrolling body round at a mover that is as good as a wall: another patrol, or one that is pinned."""
    if is_patrolling(world, body.slot) and world.controls[body.slot].turns_at_walls:
        move = world.controls[body.slot].move
        if surface_kind(world, world.up, normal) == WALL and dot(normal, move) < 0:
            _reverse_direction(world, body.slot, unit(move))


@kernel
def update_patrol(world: World, nearby: Nearby, move: MoveState, body: Collider) -> None:
    """Reverses a body's held `move` if it must not go on. `move` must hold its contacts."""
    control, motion = world.controls[body.slot], world.motions[body.slot]
    way = unit(level_part(world, control.move) if move.falls else control.move)
    stands = move.falls and motion.on_ground and not motion.supported and dot(way, way) > 0
    turns = control.turns_at_walls and _faces_wall(world, move, way)
    if turns or (control.turns_at_ledges and stands and _faces_ledge(world, nearby, move, body, way)):
        _reverse_direction(world, body.slot, way)
