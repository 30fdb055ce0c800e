import random

import pytest

from search.search_tools import KINDS, grid, random_play, scattered, search, wired
from sweptbox.search.routes import RoutePlayer

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", KINDS)
def test_whatever_random_play_touches_is_reached(kind):
    seed = KINDS.index(kind) % 3
    world = scattered(kind, seed, columns=16, rows=12, specks=80)
    found = search(world, resolution=8)
    touched = random_play(world, seed)
    assert found.exhausted and found.unreached and len(touched) > 10
    assert touched <= found.reached.keys()


@pytest.mark.parametrize("seed", [5, 13, 17, 21, 26, 28, 36, 38, 42, 50])
def test_with_effects_too_and_every_route_does_in_the_whole_world_what_it_did_in_the_search(seed, monkeypatch):
    arrivals = []
    arrived_unharmed = RoutePlayer.arrived_unharmed

    def note_arrival(player, target):
        arrivals.append(arrived_unharmed(player, target))
        return arrivals[-1]

    monkeypatch.setattr(RoutePlayer, "arrived_unharmed", note_arrival)
    world = wired(seed)
    found = world.reach(resolution=8)
    touched = random_play(world, seed)
    assert found.exhausted and len(touched) > 10 and touched <= found.reached.keys() and all(arrivals)


def test_every_tile_that_a_flood_fill_comes_to_is_reached_from_above():
    for seed in range(10):
        chance = random.Random(seed)
        free = {(x, y) for x in range(1, 15) for y in range(1, 15) if chance.random() < 0.7} | {(1, 1)}
        rows = ["".join("P" if x == y == 1 else "o" if (x, y) in free else "#" for x in range(16)) for y in range(16)]
        flooded = set()
        waiting = [(1, 1)]
        for x, y in waiting:
            if (x, y) in free - flooded:
                flooded.add((x, y))
                waiting += [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
        side = 16 if seed % 2 else 12
        world = grid("\n".join(rows), {"gravity": (0, 0)}, player={"size": (side, side)})
        reached = world.reach(resolution=side / 2).reached
        assert {tuple(part // 16 for part in world.body(id).position) for id in reached} == flooded - {(1, 1)}, seed
