import json

import pytest

from search.search_tools import COIN, FLOOR, HAZARD, built, finishes, goal, grid, peak_memory, search, touched, walker
from sweptbox import InvalidInput, LimitExceeded, Limits, World
from sweptbox.definitions.reach import ReachRequest
from sweptbox.search.searches import Search

ROOM = """
#             ###
#             #o#
#      o      ###
#               #
#               #
# P   ^^    o G #
#################
"""


def test_each_target_is_reached_or_listed():
    found = search(grid(ROOM))
    assert (list(found.reached), found.unreached, found.exhausted) == (["coin_2", "coin_3", "goal"], ["coin"], True)
    assert json.loads(json.dumps(found.reached)) == found.reached


def test_it_looks_for_goals_and_coins_and_avoids_nothing_by_default():
    world = built([FLOOR, [0, -60, 400, 20]], goal(300, -8), {**HAZARD, "size": (16, 16), "position": (200, -8)})
    world.step(0, fill=[{"rect": [-16, -60, 16, 76]}, {"rect": [400, -60, 16, 76]}])
    assert list(world.reach().reached) == ["goal"]
    assert world.reach(avoid="hazard").unreached == ["goal"]
    assert vars(world.reach(targets="button")).items() >= {"reached": {}, "unreached": [], "exhausted": True}.items()


def test_the_same_request_finds_the_same_plans_however_it_is_sliced():
    world = grid(ROOM)
    world.add(walker(200, position=(200, 89)))
    sliced = Search(world.simulation, world.limits, ReachRequest(avoid="hazard"))
    slices = sum(1 for _ in iter(lambda: sliced.advance(1), True))
    assert slices > 100 and sliced.result() == world.reach(avoid="hazard")


def test_it_starts_from_the_world_as_it_is():
    world = grid(ROOM)
    world.step(8, inputs={"player": {"move": (1, 0), "jump": True}}, until="goal", remove=["coin"])
    version = world.version
    found = search(world)
    assert (found.tick, found.unreached, world.version) == (8, [], version)


def test_a_search_is_not_disturbed_by_what_becomes_of_its_world():
    world = grid(ROOM)
    expected = world.reach()
    running = Search(world.simulation, world.limits, ReachRequest())
    running.advance(100)
    world.step(30, remove=["goal"], erase=[(0, 0, 400, 400)])
    assert running.advance(10**9) and running.result() == expected


def test_a_cancelled_search_keeps_what_it_has_found():
    world = grid(ROOM)
    running = Search(world.simulation, world.limits, ReachRequest())
    while not running.reached:
        running.advance(1)
    running.cancel()
    assert running.advance(1)
    found = running.result()
    assert found.reached and "coin" in found.unreached and not found.exhausted


@pytest.mark.parametrize("most", [1, 50, 5000])
def test_max_states_ends_a_search(most):
    found = search(grid(ROOM), max_states=most, resolution=2)
    assert (found.exhausted, found.states) == (False, most) and "coin" in found.unreached


@pytest.mark.parametrize("crates", [0, 40])
def test_memory_stays_within_what_max_states_allows(crates):
    world = grid(ROOM)
    world.add_many({"size": (4, 4)}, [(60 + 4.5 * number, 94) for number in range(crates)] or [(400, 0)])
    world.reach(max_states=100)  # loads the kernels
    running = Search(world.simulation, world.limits, ReachRequest(max_states=100_000 // (1 + crates), resolution=0.1))
    peak = peak_memory(running)
    assert not running.result().exhausted and peak <= running.nbytes


def test_the_default_size_fits_the_limit_and_the_memory_given():
    world = World.from_snapshot(grid(ROOM).snapshot(), Limits(max_states=300))
    assert world.reach().states == 300
    with pytest.raises(LimitExceeded, match="max_states: 301 is over the limit max_states of 300"):
        world.reach(max_states=301)
    assert Search(world.simulation, Limits(), ReachRequest(), max_bytes=50_000_000).nbytes <= 50_000_000


def test_the_plans_of_a_reply_are_limited():
    with pytest.raises(LimitExceeded, match="moves in the plans"):
        World.from_snapshot(grid(ROOM).snapshot(), Limits(max_results=2)).reach()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"body": "nobody"}, "body: there is no body 'nobody'"),
        ({"body": "goal"}, "body: 'goal' has no controller"),
        ({"body": "guard"}, "body: 'guard' patrols by itself"),
        ({"body": "ghost"}, "body: 'ghost' is inactive"),
        ({"targets": 3}, "targets: give a layer's name"),
        ({"avoid": [""]}, "avoid: give a layer's name"),
        ({"max_states": 0}, "max_states: "),
        ({"max_states": 1.5}, "max_states: "),
        ({"resolution": 0}, "resolution: "),
        ({"resolution": float("nan")}, "resolution: "),
    ],
)
def test_bad_requests_are_refused_by_name(fields, message):
    world = grid(ROOM)
    world.add(walker(200, id="guard"), {"id": "ghost", "radius": 4, "controller": {}, "active": False})
    with pytest.raises(InvalidInput, match=message):
        world.reach(**fields)


@pytest.mark.parametrize("resolution", [1e-6, 1e9])
def test_any_resolution_ends(resolution):
    assert "coin" in search(grid(ROOM), resolution=resolution, max_states=20_000).unreached


@pytest.mark.parametrize(
    "fields",
    [
        {"trigger": False, "movability": "immovable"},
        {"trigger": False, "movability": "movable", "mask": "*"},
        {"events": False},
        {"mask": []},
    ],
    ids=["solid", "loose", "silent", "unaware"],
)
def test_a_body_that_reports_nothing_is_touched_all_the_same(fields):
    world = built([FLOOR], {**goal(300, -8), **fields})
    plan = world.reach().reached["goal"]
    world.update("player", events=True)
    assert "goal" in touched(world.rollout([plan])[0])


def test_a_body_that_neither_notices_nor_is_noticed_is_never_touched():
    world = built([FLOOR], {**goal(300, -8), "mask": []}, player={"mask": "level"})
    assert world.reach().unreached == ["goal"]


def test_an_inactive_target_is_not_reached():
    assert built([FLOOR], {**goal(300, -8), "active": False}).reach().unreached == ["goal"]


def test_a_solid_hazard_flush_with_the_floor_is_not_walked_on():
    def corridor(layer):
        floor = {"size": (100, 16), "position": (150, 8), "movability": "immovable", "layer": layer}
        rects = [[0, 0, 100, 16], [200, 0, 100, 16], [0, -60, 300, 21], [-16, -60, 16, 76]]
        return built(rects, floor, goal(290, -8))

    assert finishes(corridor("stone")) and not finishes(corridor("hazard"))


def test_a_target_behind_a_hazard_in_the_same_tick_does_not_count():
    assert not finishes(built([FLOOR], goal(300, -8), {**HAZARD, "size": (16, 16), "position": (300, -8)}))


def test_a_target_that_is_also_avoided_is_reached_and_not_passed():
    spikes = [{**HAZARD, "id": id, "size": (16, 40), "position": (x, -20)} for id, x in (("near", 100), ("far", 200))]
    found = built([FLOOR, [0, -60, 400, 20], [-16, -60, 16, 76]], *spikes).reach(targets="hazard", avoid="hazard")
    assert (list(found.reached), found.unreached) == (["near"], ["far"])


def test_the_level_can_be_avoided():
    world = grid("#######\n#P    #\n##### #\n#G    #\n#######", {"gravity": (0, 0)}, player={"size": (6, 6)})
    world.update("player", position=(24, 24), events=True, controller={"speed": 60})
    (state,) = world.rollout([world.reach(avoid="level").reached["goal"]])
    assert touched(state) == {"goal"}


def test_a_target_that_cannot_be_left_has_an_empty_plan():
    world = built([FLOOR], goal(200, -100, size=(2000, 2000)))
    assert len(world.reach().reached["goal"]) == 1
    world.step()
    assert world.reach().reached == {"goal": []}


def test_a_coin_that_an_enemy_takes_first_is_not_reached():
    def race(start):
        coin = {**COIN, "id": "coin", "size": (8, 8), "position": (390, -4), "once": True, "mask": "*"}
        return search(built([[0, 0, 420, 16]], coin, walker(start)), resolution=16)

    assert list(race(200).reached) == ["coin"] and race(360).unreached == ["coin"]


def test_it_works_with_either_solver_and_any_tick():
    assert search(grid(ROOM, {"solver": "axis", "dt": 1 / 120}), resolution=16).unreached == ["coin"]


def test_worlds_with_the_same_hash_give_the_same_result():
    world = grid(ROOM)
    for id in world.add_many({"radius": 1}, [(500, number) for number in range(3000)]):
        world.remove(id)
    assert world.reach(max_states=3000) == World.from_snapshot(world.snapshot()).reach(max_states=3000)
