"""Edits and queries within a step or a plan, and what a reply reports."""

import dataclasses
import pickle

import pytest

from scenes import GROUND, ball, box, make, near
from sweptbox import Batch, BodyState, Conflict, Event, InvalidInput, LimitExceeded, Limits

FIXED = {"movability": "immovable"}
PLAYER = box("player", -5, -20, 10, 20, controller={}, layer="player")
COIN = box("coin", 40, -10, 4, 4, trigger=True, once=True, layer="coin", mask="player")


def yard(**options):
    world = make(PLAYER, COIN, box("crate", 200, -10, 10, 10), solids=[GROUND], g=2400, **options)
    world.step()
    return world


def test_a_step_with_edits_equals_the_edits_and_then_the_step():
    together = yard()
    apart = yard()
    added = [ball("crate", [90, -40], 4, controller={}), {"radius": 2, "position": [-40, -40]}]
    update = {"player": {"velocity": (600, 0)}, "crate": {"radius": 6}, "body_1": {"gravity_scale": 0}}
    level = {"erase": [(80, 0, 30, 8)], "fill": [{"rect": (150, -9, 9, 9)}]}
    inputs = {"player": {"move": None}, "crate": {"move": (1, 0)}}
    state = together.step(20, remove=["crate"], add=added, update=update, inputs=inputs, **level)
    apart.remove("crate")
    apart.add(*added)
    for id, changes in update.items():
        apart.update(id, **changes)
    apart.edit_level(**level)
    assert state.bodies == apart.step(20, inputs=inputs).bodies and together.hash() == apart.hash()
    assert (state.added, state.removed) == (["crate", "body_1"], ["crate", "coin"])


GOOD = {"remove": ["crate"], "add": [ball("new", [0, -90], 2, layer="fresh")], "erase": [(0, 0, 16, 16)]}


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"remove": ["crate", "crate"]}, InvalidInput, r"remove\[1\]: there is no body 'crate'"),
        ({"add": [{"radius": 1}, PLAYER]}, Conflict, r"add\[1\]: id"),
        ({"add": [{"radius": 1, "velocity": (1, 2, 3)}]}, InvalidInput, r"add\[0\]: velocity"),
        ({"add": [{"radius": -1}]}, InvalidInput, r"add\[0\].radius"),
        ({"add": [{"radius": 1, "layer": [str(n) for n in range(70)]}]}, LimitExceeded, "layer names"),
        ({"update": {"crate": {"active": False}}}, InvalidInput, "update.crate: there is no body"),
        ({"update": {"player": {"sise": (1, 1)}}}, InvalidInput, "update.player: sise"),
        ({"update": {"new": {"position": (1, 1, 1)}}}, InvalidInput, "update.new: .*position"),
        ({"fill": [{}]}, InvalidInput, r"fill\[0\]"),
        ({"inputs": {"new": {}}}, InvalidInput, "inputs: body 'new' has no controller"),
        ({"update": {"player": {"controller": None}}, "inputs": {"player": {}}}, InvalidInput, "no controller"),
        ({"select": ["crate"]}, InvalidInput, "select: there is no body 'crate'"),
        ({"select": {"layer": "coin"}}, InvalidInput, "select.layer: unknown"),
        ({"erase": (0, 0, 9, 9)}, InvalidInput, r"erase\[0\]: give a list"),
        ({"queries": [{"type": "point", "position": (0, 0, 0)}]}, InvalidInput, r"queries\[0\].position"),
        ({"queries": [{"type": "point", "position": (0, 0), "exclude": ["crate"]}]}, InvalidInput, "exclude"),
        ({"queries": [{"type": "overlap", "position": (0, 0), "radius": 900}] * 4}, LimitExceeded, "max_results"),
        ({"expect_tick": 7}, Conflict, "expect_tick"),
    ],
)
def test_a_refused_step_names_its_fault_and_applies_no_edit(fields, error, message):
    world = yard(limits=Limits(max_results=9))
    before = world.snapshot()
    with pytest.raises(error, match=message):
        world.step(3, **GOOD | fields)
    assert world.snapshot() == before and world.step(3) == yard().step(3)


def test_queries_are_answered_after_the_last_tick():
    world = yard()
    down = {"type": "ray", "from": (93, -90), "to": (93, 90), "exclude": ["coin"]}
    state = world.step(20, inputs={"player": {"move": (1, 0)}}, queries=[down, {"type": "point", "position": (0, 8)}])
    assert [[hit.body for hit in hits] for hits in state.results] == [["player"], [None]]
    assert world.step(0, erase=[(-8, 0, 16, 16)], queries=[{"type": "point", "position": (0, 8)}]).results == [[]]


def test_a_plan_holds_edits_and_leaves_the_world_alone():
    world = yard()
    before = world.hash()
    plan = [
        {"ticks": 12, "inputs": {"player": {"move": (1, 0)}}},
        {"ticks": 20, "remove": ["coin"], "add": [ball("pet", [0, -4], 4, controller={})], "erase": [(40, 0, 99, 16)]},
        {"ticks": 5, "update": {"coin": {"radius": 1}}, "inputs": {"pet": {"move": (-1, 0)}}},
    ]
    edited, plain = world.rollout([plan, plan[:1]], select=["player", "pet"])
    assert (edited.added, edited.removed, plain.added) == (["pet"], ["coin"], [])
    assert edited.bodies["player"].position[1] > 0 > edited.bodies["pet"].position[0]
    with pytest.raises(InvalidInput, match=r"plans\[1\]\[1\]: update.ghost"):
        world.rollout([plan, [{}, {"update": {"ghost": {}}}]])
    assert world.hash() == before


def test_select_picks_by_layer_and_by_change():
    world = yard()
    assert list(world.step(select={"layers": ["coin", "player"]}).bodies) == ["player", "coin"]
    assert list(world.step(select={"changed": True}).bodies) == []
    edits = {"add": [box("post", 500, -9, 2, 9, **FIXED)], "update": {"crate": {"data": 1}}}
    assert list(world.step(select={"changed": True}, **edits).bodies) == ["crate", "post"]
    walk = {"inputs": {"player": {"move": (1, 0)}}}
    assert list(world.step(select={"changed": True, "layers": "coin"}, **walk).bodies) == []
    assert list(world.rollout([[walk]], select={"changed": True})[0].bodies) == ["player"]


@pytest.mark.parametrize(
    ("shape", "point"),
    [({"size": [10, 10]}, (17.5, 0)), ({"radius": 5}, (20, 0)), ({"size": [10, 10], "rotation": 45}, (20, 0))],
)
@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_hit_has_the_middle_of_where_the_two_touch(shape, point, dimensions):
    if dimensions == 3:
        shape = shape | ({"size": [10] * 3} if "size" in shape else {})
        shape |= {"rotation": [0, 0, 0.3826834323650898, 0.9238795325112867]} if "rotation" in shape else {}
    body = {"id": "a", "position": [20, -30, 7][:dimensions], "events": True, **shape}
    world = make(
        body, solids=[[0, 0, 20 + ("size" not in shape or "rotation" in shape), 9]], g=2400, dimensions=dimensions
    )
    batch = Batch([world])
    hit = world.step(10).events[0]
    assert hit.point == near((*point, 7)[:dimensions], 1e-6) and batch.step(10).point[0].tolist() == list(hit.point)


def test_a_hit_by_a_platform_or_another_mover_has_its_point():
    ram = box("ram", -20, -3, 10, 10, velocity=[360, 0], **FIXED)
    assert make(ram, box("a", 0, 0, 10, 10, events=True)).step(2).events[0].point == near((0, 3.5))
    pair = ball("a", [0, 0], 5, events=True), ball("b", [8, 0], 5)
    assert make(*pair).step().events[0].point == near((4, 0))


def test_a_controlled_body_says_whether_it_can_jump_and_what_it_touches():
    world = make(PLAYER, box("step", -50, 0, 60, 8, **FIXED), solids=[[-13, -90, 8, 90]], g=2400)
    state = world.step()
    world.step(0, remove=["step"], add=[box("other", -50, 0, 60, 8, **FIXED)])
    body = state.bodies["player"]
    assert (body.can_jump, body.wall_normal, body.ground) == (True, (1, 0), "step")
    assert world.state().bodies["player"].ground is None and world.step().bodies["player"].ground == "other"
    for _ in range(20):  # walks off the end, and through its coyote time
        body = world.step(inputs={"player": {"move": (1, 0)}}).bodies["player"]
        jumped = world.clone().step(inputs={"player": {"jump": True}}).bodies["player"]
        assert body.can_jump == (jumped.velocity[1] < 0) and (body.ground is None) == (not body.on_ground)
    assert not body.can_jump and body.wall_normal is None


def test_a_walker_on_a_crate_names_it():
    world = make(box("crate", -9, 0, 18, 10), PLAYER, solids=[[-50, 10, 100, 9]], g=2400)
    assert [world.step().bodies["player"].ground for _ in range(3)] == ["crate"] * 3


def test_overlaps_and_sweeps_take_a_rotation():
    world = make(solids=[[6, -50, 9, 100]])
    square = {"size": (10, 10), "rotation": 45}
    overlap, sweep = world.query(
        {"type": "overlap", "position": (0, 0), **square}, {"type": "sweep", "from": (-9, 0), "to": (0, 0), **square}
    )
    assert len(overlap) == 1 and sweep[0].point == near((6 - 50**0.5, 0))
    with pytest.raises(InvalidInput, match=r"queries\[0\].rotation"):
        world.query({"type": "overlap", "position": (0, 0), "size": (1, 1), "rotation": (0, 0, 0, 1)})


def test_pickles_of_results_that_lack_later_fields_open():
    event = Event.__new__(Event)
    event.__setstate__(["hit", 3, "a", None, (0.0, -1.0)])
    assert event == Event("hit", 3, "a", None, (0, -1), None)
    assert pickle.loads(pickle.dumps(Event("hit", 3, "a", None, (0, -1), (5, 5)))).point == (5, 5)


def test_results_are_compared_by_every_field():
    hit = Event("hit", 3, "a", None, (0, -1), (5, 5))
    assert hit != dataclasses.replace(hit, point=(5, 6))
    body = BodyState((0, 0), (0, 0), True, False, False, 0, True)
    for change in ({"can_jump": False}, {"wall_normal": (1, 0)}, {"ground": "lift"}):
        assert body != dataclasses.replace(body, **change)
