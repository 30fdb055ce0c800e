"""Warm starting: a pair begins with the push that it needed in the last tick.

So pressure that lasts is passed through a row or a swarm of any size in few passes. The pushes of each island, a group
of bodies that they join, are scaled by the factor that suits this tick best. An island that is no longer pressed
therefore does not spring apart.
"""

from sweptbox.kernels.contacts.constraints import is_in_group, relax_constraint
from sweptbox.kernels.data.solver import END, Constraint, Pair, Solver, island_of, next_pair, other_entry
from sweptbox.kernels.data.state import World
from sweptbox.runtime.jit import inlined, kernel
from sweptbox.runtime.vectors import dot

MAX_SCALE = 1.5  # pushes that have yet to converge are too small, but have the right proportions


@kernel
def recall_pushes(world: World, solver: Solver) -> None:
    """Gives each pair the push that the world remembers for it."""
    for item in range(world.push_count):
        push = world.pushes[item]
        entry = solver.entry_of_slot[push.body]
        is_listed = entry < solver.body_count and solver.bodies[entry].slot == push.body
        number = solver.bodies[entry].first_pair if is_listed else END
        while number != END:
            pair = solver.pairs[number]
            if solver.bodies[other_entry(pair, entry)].slot == push.other:
                pair.push = push.distance
                break
            number = next_pair(pair, entry)


@inlined
def _depth(solver: Solver, constraint: Constraint) -> float:
    offset = solver.bodies[constraint.first].position - solver.bodies[constraint.second].position
    return constraint.distance - dot(offset, constraint.direction)


@inlined
def _apply_push(solver: Solver, constraint: Constraint, push: float) -> None:
    solver.bodies[constraint.first].position += constraint.direction * (push * constraint.share)
    solver.bodies[constraint.second].position += constraint.direction * (push * (constraint.share - 1))


@kernel
def warm_start(solver: Solver, plane_count: int) -> None:
    """Applies the pushes that the constraints begin with, each island's scaled to leave the least overlap."""
    constraints = solver.constraints
    islands = solver.islands
    warm = solver.chosen
    count = 0
    for number in range(plane_count, solver.constraint_count):
        warm[count] = number
        count += constraints[number].push > 0
    for item in range(count):
        constraint = constraints[warm[item]]
        for entry in (constraint.first, constraint.second):
            islands[entry].parent = entry
            islands[entry].size = 0
            islands[entry].overlap = islands[entry].needed = islands[entry].left = 0.0
    for item in range(count):
        constraint = constraints[warm[item]]
        islands[island_of(islands, constraint.second)].parent = island_of(islands, constraint.first)
    for item in range(count):
        constraint = constraints[warm[item]]
        constraint.island = island_of(islands, constraint.first)
        island = islands[constraint.island]
        island.size += 1
        island.overlap += max(_depth(solver, constraint), 0.0)
        island.needed += constraint.push * _depth(solver, constraint)
    for item in range(count):
        constraint = constraints[warm[item]]
        _apply_push(solver, constraint, constraint.push)
    for number in range(plane_count):
        relax_constraint(solver.bodies, constraints[number])
    for item in range(count):
        constraint = constraints[warm[item]]
        islands[constraint.island].left += constraint.push * _depth(solver, constraint)
    for item in range(count):
        constraint = constraints[warm[item]]
        island = islands[constraint.island]
        offered = island.needed - island.left
        scale = min(island.needed / offered, MAX_SCALE) if min(island.needed, offered) > 0 else 0.0
        # A row needs less than this. In a jam, pushes cancel each other, and would grow from tick to tick.
        push = min(constraint.push * scale, island.overlap * (island.size + 1))
        _apply_push(solver, constraint, push - constraint.push)
        constraint.push = push


@inlined
def _is_worth_keeping(solver: Solver, pair: Pair) -> bool:
    """Returns whether a pair has a push that may last, and takes many passes to find. A lone pair takes one."""
    body = solver.bodies[pair.first]
    other = solver.bodies[pair.second]
    return (pair.push > 0) & pair.shared & is_in_group(body, other) & (not (body.bounces & other.bounces))


@kernel
def choose_pushes(solver: Solver) -> None:
    """Lists the pairs whose pushes are to be remembered, in `solver.chosen`, and counts them."""
    count = 0
    for number in range(solver.constraint_count):
        pair = solver.constraints[number].pair
        solver.chosen[count] = pair
        count += pair != END and _is_worth_keeping(solver, solver.pairs[pair])
    solver.push_count = count


@kernel
def store_pushes(world: World, solver: Solver) -> None:
    """Replaces the world's remembered pushes by the chosen ones."""
    world.push_count = solver.push_count
    for item in range(solver.push_count):
        pair = solver.pairs[solver.chosen[item]]
        push = world.pushes[item]
        push.body = solver.bodies[pair.first].slot
        push.other = solver.bodies[pair.second].slot
        push.distance = pair.push
