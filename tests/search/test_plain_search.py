"""Compares goals and soft locks with those of a plain search, on random levels."""

import pytest

from search.plain_search import cave, doomed_footholds, explore, puzzle

pytestmark = pytest.mark.slow


def check_against_plain_search(world, watched=()):
    """The plain search turns only on every second tick and cuts no jump, so `reach` may get farther than it does."""
    wins, doomed = doomed_footholds(world, watched)
    found = world.reach(soft_locks=True)
    assert found.exhausted and ("goal" in found.reached) >= wins
    for lock in found.soft_locks:
        locked = world.clone()
        for move in lock.plan:
            locked.step(**move)
        assert not explore(locked, watched).winners
    assert bool(found.soft_locks) == bool(len(doomed))


@pytest.mark.parametrize("seed", range(12))
def test_caves(seed):
    check_against_plain_search(cave(seed))


@pytest.mark.parametrize("top_down", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_caves_with_doors_switches_and_portals(seed, top_down):
    check_against_plain_search(*puzzle(seed, top_down))
