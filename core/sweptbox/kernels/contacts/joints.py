"""Hides the joints between flush boxes from a sphere that presses on them.

A sphere's own move takes it into the wall, where it would meet the next box at a corner, and be lifted or slowed by that.
So each box that is flush with a face which the sphere has met is parted from it across that face too.
"""

from sweptbox.kernels.collision.geometry import MISS
from sweptbox.kernels.contacts.sides import overlap_at, reach_along, record_measure, slop_between, sweep_pair
from sweptbox.kernels.data.solver import END, Pair, Solver, SolverBody, next_pair, normal_at, other_entry
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.layouts import Vector
from sweptbox.runtime.vectors import dot, largest, zero


@inlined
def _is_plain_box(body: SolverBody) -> bool:
    return (body.radius == 0) & (not body.rotated)


@inlined
def _met_wall(world: World, solver: Solver, entry: int, pair: Pair) -> Vector:
    """Returns the normal of the face at which a sphere has met the other body of a pair; zero unless that is a wall."""
    sphere = solver.bodies[entry]
    box = solver.bodies[other_entry(pair, entry)]
    if pair.is_fixed:
        return normal_at(pair, entry)
    start = sphere.start - box.start
    if pair.buried or not _is_plain_box(box):
        return zero(start)
    depth, normal = overlap_at(world, sphere, box, start)
    start += normal * max(depth, 0.0)
    fraction, normal = sweep_pair(world, sphere, box, start, sphere.position - box.position - start)
    is_wall = largest(abs(normal)) == 1 and not (solver.has_gravity and dot(normal, solver.up) != 0)
    return normal if is_wall and fraction != MISS else zero(start)


@inlined
def _are_flush(box: SolverBody, other: SolverBody, normal: Vector) -> bool:
    """Returns whether two boxes began the tick touching, with their faces on one side in a plane."""
    offset = box.start - other.start
    setback = dot(offset, normal) + dot(box.half - other.half, abs(normal))
    return max(abs(setback), largest(abs(offset) - box.half - other.half)) <= slop_between(box, other)


@kernel
def _fix_side(world: World, solver: Solver, pair: Pair, entry: int, normal: Vector) -> bool:
    """Gives a pair that overlaps a normal, which points at `entry`, for the whole tick. Returns whether that is new."""
    body = solver.bodies[pair.first]
    other = solver.bodies[pair.second]
    if pair.is_fixed or pair.buried or pair.depth <= body.noise:
        return False
    normal = normal if pair.first == entry else -normal
    depth = reach_along(world, body, other, normal) - dot(body.position - other.position, normal)
    record_measure(pair, body, other, depth, normal)
    pair.is_fixed = True
    return True


@inlined
def _extend_wall(world: World, solver: Solver, entry: int, wall: Pair) -> bool:
    """Fixes a sphere's side of each box that is flush with the other body of a pair. Returns whether any is new."""
    normal = _met_wall(world, solver, entry, wall)
    has_grown = False
    number = solver.bodies[entry].first_pair if dot(normal, normal) > 0 else END
    while number != END:
        pair = solver.pairs[number]
        box = solver.bodies[other_entry(pair, entry)]
        met = solver.bodies[other_entry(wall, entry)]
        if box.slot != met.slot and _is_plain_box(box) and _are_flush(box, met, normal):
            has_grown |= _fix_side(world, solver, pair, entry, normal)
            has_grown |= _fix_side(world, solver, wall, entry, normal)
        number = next_pair(pair, entry)
    return has_grown


@inlined
def _may_meet_joint(solver: Solver, entry: int) -> bool:
    """Returns whether a sphere is near two boxes, and overlaps one."""
    boxes = 0
    overlaps = False
    number = solver.bodies[entry].first_pair
    while number != END:
        pair = solver.pairs[number]
        is_box = _is_plain_box(solver.bodies[other_entry(pair, entry)])
        boxes += is_box
        overlaps |= is_box & (pair.depth > solver.bodies[pair.first].noise)
        number = next_pair(pair, entry)
    return overlaps and boxes > 1


@kernel
def hide_joints(world: World, solver: Solver) -> None:
    """Extends the walls that each sphere has met, as far as they are flush."""
    for entry in range(solver.body_count):
        has_grown = solver.bodies[entry].radius > 0 and _may_meet_joint(solver, entry)
        while has_grown:
            has_grown = False
            number = solver.bodies[entry].first_pair
            while number != END:
                has_grown |= _extend_wall(world, solver, entry, solver.pairs[number])
                number = next_pair(solver.pairs[number], entry)
