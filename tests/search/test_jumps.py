"""Jumps that are just possible and just impossible. The longest is found by trying every timing in the engine."""

from itertools import product

import pytest

from search.search_tools import built, buttons, finishes, goal, search
from sweptbox import World

pytestmark = pytest.mark.slow

EDGE = 200
RIGHT = (1, 0)
SLACK = 0.25  # units


def run(ticks, **pressed):
    return {"ticks": ticks, "inputs": {"player": {"move": RIGHT, **pressed}}}


def gap(width, **controller):
    far_side = [EDGE + width, 0, 60, 400]
    return built([[0, 0, EDGE, 16], far_side], goal(EDGE + width + 50, -8), **controller)


def ledge(height, **controller):
    return built([[0, 0, EDGE, 16], [EDGE, -height, 200, height + 16]], goal(EDGE + 190, -height - 8), **controller)


def utmost(make, plans, high):
    """The greatest size of an obstacle that one of the plans gets past."""
    low = 1.0
    while high - low > SLACK / 4:
        middle = (low + high) / 2
        passed = any(state.stopped for state in make(middle).rollout(plans, until="goal", select=[]))
        low, high = (middle, high) if passed else (low, middle)
    assert low > 1
    return low


JUMPS = [[run(ticks), run(200, jump=True)] for ticks in range(1, 140)]
HANDLINGS = {
    "default": {},
    "no coyote time": {"coyote_time": 0},
    "slow": {"speed": 100, "coyote_time": 0},
    "inertia": {"acceleration": 700},
    "low": {"jump_height": 30},
}


@pytest.mark.parametrize("resolution", [None, 16])
@pytest.mark.parametrize("controller", HANDLINGS.values(), ids=HANDLINGS)
def test_the_widest_gap_is_cleared_and_one_a_stride_wider_is_not(controller, resolution):
    widest = utmost(lambda width: gap(width, **controller), JUMPS, 400)
    stride = controller.get("speed", 280) / 60  # another run-up can leave the ground up to this much later
    assert finishes(gap(widest, **controller), resolution=resolution)
    assert not finishes(gap(widest + 2 * stride, **controller), resolution=resolution)


@pytest.mark.parametrize("resolution", [None, 16])
def test_the_highest_ledge_is_climbed_and_a_higher_one_is_not(resolution):
    highest = utmost(ledge, JUMPS, 200)
    assert 87 < highest < 89
    assert finishes(ledge(highest), resolution=resolution)
    assert not finishes(ledge(highest + SLACK), resolution=resolution)


def test_coyote_time_is_used():
    widest = utmost(gap, JUMPS, 400)
    assert finishes(gap(widest - 10)) and not finishes(gap(widest - 10, coyote_time=0))


def test_a_boost_at_its_best_moment_clears_the_widest_gap():
    plans = [
        [run(start), run(wait, jump=True), run(200, boost=True)]
        for start, wait in product(range(43, 49), range(25, 45))
    ]
    widest = utmost(lambda width: gap(width, boosts=1), plans, 600)
    assert buttons(search(gap(widest, boosts=1), resolution=8).reached["goal"]) >= {"jump", "boost"}
    assert not finishes(gap(widest + 10, boosts=1), resolution=8)


@pytest.mark.parametrize("boosts", [1, 2])
def test_boosts_at_the_top_of_each_jump_climb_the_highest_ledge(boosts):
    plans = [[run(60), run(wait, jump=True), *[run(wait, boost=True)] * boosts, run(99)] for wait in range(14, 20)]
    highest = utmost(lambda height: ledge(height, boosts=boosts), plans, 400)
    assert finishes(ledge(highest, boosts=boosts), resolution=8)
    assert not finishes(ledge(highest + SLACK, boosts=boosts), resolution=8)


@pytest.mark.parametrize("heading", [(1, 0), (0, -1), (1, 1), (-2, 1)])
def test_the_longest_jump_in_3d_is_found_in_any_direction(heading):
    def islands(distance):
        world = World(dimensions=3, gravity=(0, -20, 0))
        x, z = (part * distance / sum(value * value for value in heading) ** 0.5 for part in heading)
        pillar = {"size": (1, 1, 1), "movability": "immovable"}
        player = {"id": "player", "layer": "player", "size": (1, 2, 1), "controller": {"speed": 6, "jump_speed": 8}}
        world.add({**pillar, "position": (0, -0.5, 0)}, {**player, "position": (0, 1, 0)})
        world.add({**pillar, "position": (x, -0.5, z)}, goal(x, 2.6, z, size=(0.2, 0.2, 0.2)))
        return world

    move = {"move": (heading[0], 0, heading[1])}
    plans = [
        [{"ticks": ticks, "inputs": {"player": move}}, {"ticks": 99, "inputs": {"player": {"jump": True}}}]
        for ticks in range(1, 30)
    ]
    longest = utmost(islands, plans, 12)
    assert finishes(islands(longest), resolution=0.5)
    assert not finishes(islands(longest + 4), resolution=0.5)
