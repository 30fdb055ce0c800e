from heapq import heappop, heappush
from math import dist

import pytest

from sweptbox import World
from sweptbox.levels.builtin import builtin_levels

MOVES = [{"move": (direction, 0), "jump": jump} for direction in (1, -1, 0) for jump in (False, True)]


def can_be_finished(world):
    """Searches moves of six ticks, nearest to the goal first, with one state for each rough place and speed."""
    goal = world.body("goal").position
    frontier = [(0, 0, world)]
    seen = set()
    while frontier:
        *_, parent = heappop(frontier)
        for move in MOVES:
            child = parent.clone()
            state = child.step(6, inputs={"player": move}, until=["goal", "hazard"], select=["player"])
            x, y = state.bodies["player"].position
            _, fall = state.bodies["player"].velocity
            if state.stopped and not any(event.body.startswith("hazard") for event in state.events):
                return True
            if not state.stopped and (key := (x // 16, y // 16, fall // 200)) not in seen:
                seen.add(key)
                heappush(frontier, (dist((x, y), goal), len(seen), child))
    return False


@pytest.mark.parametrize("name", builtin_levels())
def test_each_level_loads_cleanly_and_can_be_finished(name):
    world = World()
    assert world.load_level(builtin_levels()[name]).warnings == ()
    assert can_be_finished(world)


def test_the_room_needs_the_whole_jump():
    world = World()
    assert world.load_level(builtin_levels()["room"]).bounds == (0, 0, 40 * 16, 23 * 16)
    world.update("player", controller={"jump_height": 79})
    assert not can_be_finished(world)
