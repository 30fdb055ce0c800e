import pytest

from search.search_tools import KINDS, random_play, scattered, search


@pytest.mark.parametrize("kind", KINDS)
def test_whatever_random_play_touches_is_reached(kind):
    seed = KINDS.index(kind) % 3
    world = scattered(kind, seed, columns=16, rows=12, specks=80)
    found, touched = search(world, resolution=8), random_play(world, seed)
    assert found.exhausted and found.unreached and len(touched) > 10
    assert touched <= found.reached.keys()
