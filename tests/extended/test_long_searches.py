import pytest

from search.search_tools import KINDS, built, ferry, finishes, goal, random_play, scattered, search


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_whatever_random_play_touches_in_a_larger_level_is_reached(kind, seed):
    world = scattered(kind, seed)
    found = search(world)
    touched = random_play(world, seed, players=200, steps=400)
    assert found.exhausted and touched and touched <= found.reached.keys()


def test_it_changes_between_ferries_that_seldom_meet():
    banks = [[0, 0, 100, 16], [1100, 0, 100, 400]]
    first = ferry((440, 4), (150, 4), 90)
    second = ferry((1050, 4), (670, 4), 67)
    assert finishes(built(banks, first, second, goal(1190, -8)))
    assert not finishes(built(banks, first, goal(1190, -8)), resolution=16)
