"""What an edit of a level costs follows the level and the result, and is claimed before it is spent."""

import tracemalloc

import numpy as np
import pytest

from sweptbox import LimitExceeded, Limits, World
from sweptbox.definitions.steps import Step
from sweptbox.simulation.steps import StepJob

pytestmark = pytest.mark.slow


def shelves(count, **options):
    world = World(**options)
    world.load_level(solids=[{"rect": [0, 2 * row, 999, 1]} for row in range(count)])
    return world


def beams(count):
    world = World(dimensions=3, gravity=(0, -2400, 0))
    world.load_level(solids=[{"box": [0, 2 * y, 2 * z, 999, 1, 1]} for y in range(count) for z in range(count)])
    return world


def shafts(count):
    return [[2 * column + 1, -1, 1, 99_999] for column in range(count)]


def slabs(count):
    return [[2 * column + 1, 0, 0, 1, 999, 999] for column in range(count)]


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("count", "cuts"), [(300, 16), (3000, 16), (300, 160)])
@pytest.mark.parametrize("fills", [False, True])
def test_memory_follows_the_edges_that_an_edit_makes(count, cuts, fills):
    world = shelves(count)
    world.edit_level(erase=[[0, -9, 1, 1]])
    edit = {"fill": [{"rect": rect} for rect in shafts(cuts)]} if fills else {"erase": shafts(cuts)}
    peak = peak_of(lambda: world.edit_level(**edit))
    assert len(world.edges) == (4 * cuts * count + 4 * cuts + 4 * count if fills else 4 * count * (cuts + 1))
    assert peak < 1000 * len(world.edges)


def test_bars_that_cross_each_other_far_more_often_than_the_level_are_erased():
    world = World(Limits(max_edges=1000))
    world.load_level(solids=[{"rect": [0, 0, 9, 9]}])
    bars = [[0, 2 * place + 1, 4001, 1] for place in range(2000)] + shafts(2000)
    assert world.edit_level(erase=bars).edge_count == 4 * 5 * 5


def test_an_edit_that_is_over_the_limit_is_refused_before_its_edges_are_made():
    world = shelves(2000, limits=Limits(max_edges=20_000))
    before = world.hash()

    def refuse():
        with pytest.raises(LimitExceeded, match="max_edges"):
            world.edit_level(erase=shafts(200))

    assert peak_of(refuse) < 40 * 2**20  # its 1,600,000 edges would take 700 MB
    assert world.hash() == before


def test_many_rotated_boxes_are_erased_each_by_its_own_box():
    world = World(dimensions=3)
    places = 4 * np.argwhere(np.ones((60, 1, 60)))
    world.load_level(solids=[{"box": [*at, 1, 1, 1], "rotation": [0, 0, 1, 3]} for at in places.tolist()])
    assert world.edit_level(erase=[[*at, 3, 3, 3] for at in (places[1:] - 1).tolist()]).box_count == 1


@pytest.mark.parametrize(
    ("make", "erase"),
    [
        (lambda: shelves(500), shafts(1)),
        (lambda: shelves(500), [[5, 0, 1, 1]]),
        (lambda: shelves(500), shafts(30)),
        (lambda: beams(30), [[5, 0, 0, 1, 1, 1]]),
        (lambda: beams(30), slabs(40)),
    ],
)
def test_the_claims_of_an_edit_end_at_what_it_adds(make, erase):
    world = make()
    claims = []
    before = world.nbytes
    StepJob(world.simulation, world.limits, Step(ticks=0, erase=erase), claims.append).advance(1)
    assert max(claims) == claims[-1] == world.nbytes - before
