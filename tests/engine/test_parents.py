"""Attached bodies, lifetimes, and the point of a bullet's `enter`."""

import numpy as np
import pytest

from scenes import GROUND, ball, box, busy_world, events, for_random_scenes, make, near, random_inputs
from sweptbox import Batch, InvalidInput, World

WALKER = box("a", 0, -16, 16, 16, layer="player", controller={"speed": 120})
SWORD = {"id": "sword", "size": (8, 4), "offset": (12, 0), "trigger": True, "parent": "a", "layer": "blade"}
BULLET = ball("shot", [0, -8], 1, trigger=True, movability="movable", once=True, velocity=(6000, 0))
RIGHT = {"a": {"move": (1, 0)}}


def armed(*bodies):
    return make(WALKER, SWORD, *bodies, solids=[GROUND], g=2400)


@for_random_scenes
def test_attached_bodies_never_lag_and_change_no_motion(random):
    world = busy_world(random)
    twin = world.clone()
    parents = {f"{id}_box": id for id in world.ids if not world.body(id).trigger}
    shape = {"radius": 5, "offset": (3,) * world.settings.dimensions, "trigger": True, "layer": []}
    world.add(*(shape | {"id": id, "parent": parent} for id, parent in parents.items()))
    for _ in range(10):
        inputs = random_inputs(random, twin)
        bodies = world.step(inputs=inputs).bodies
        assert {id: bodies[id] for id in bodies if id not in parents} == dict(twin.step(inputs=inputs).bodies)
        for id, parent in parents.items():
            assert (id in bodies) == (parent in bodies)
            assert id not in bodies or bodies[id].position == bodies[parent].position


@for_random_scenes
def test_a_box_of_its_parent_s_shape_meets_the_triggers_that_its_parent_does(random):
    world = busy_world(random)
    for id, body in world.bodies().items():
        world.update(id, once=False, layer="trigger" if body.trigger else "default", mask=["level", "default"])
    parent = world.update(world.ids[0], events=True, mask="*")
    shape = parent.model_dump(include={"size", "radius", "rotation"})
    world.add(shape | {"id": "box", "trigger": True, "parent": parent.id, "mask": "trigger", "layer": []})
    met = events(world.step(20), "enter", "exit")
    by_box = [(kind, other) for kind, body, other in met if body == "box"]
    assert sorted(by_box) == sorted((kind, other) for kind, body, other in met if body == parent.id)


def test_a_hit_box_meets_what_rests_and_what_is_attached_to_another():
    brick = box("brick", 40, -16, 4, 16, movability="immovable", layer="brick")
    guard = box("guard", 200, -16, 16, 16, movability="immovable", layer="enemy")
    world = armed(brick, guard, SWORD | {"id": "shield", "parent": "guard", "offset": (-100, 0)})
    world.update("a", mask="level")
    met = world.step(50, inputs=RIGHT).events
    assert [(event.type, event.body, event.other) for event in met] == [
        ("enter", "sword", "brick"),
        ("exit", "sword", "brick"),
        ("enter", "sword", "shield"),
        ("enter", "shield", "sword"),
        ("enter", "shield", "a"),
        ("exit", "sword", "shield"),
        ("exit", "shield", "sword"),
    ]
    assert (met[0].point, met[2].point) == (near([40, -8]), near([104, -8]))


@pytest.mark.parametrize("solver", ["swept", "axis"])
@pytest.mark.parametrize("kind", [{"trigger": True}, {"movability": "immovable"}], ids=["coin", "brick"])
def test_a_hit_box_is_swept_round_its_parent_s_bounce(kind, solver):
    flier = ball("a", [0, 0], 2, velocity=(12_000, 0), response="bounce", mask="level")
    target = ball("target", [80, 20], 2, once=True, mask="blade", **kind)
    world = make(flier, SWORD | {"offset": (0, 20)}, target, solids=[[102, -10, 10, 20]], solver=solver)
    state = world.step()
    assert state.bodies["sword"].position == near([0, 0]) and state.removed == ["target"]


def test_a_family_does_not_meet_itself():
    world = armed(SWORD | {"id": "tip", "parent": "sword", "zone": {"gravity_scale": -1}, "offset": (6, 0)})
    world.update("a", events=True)
    state = world.step(5, inputs=RIGHT)
    assert events(state, "enter") == [] and state.bodies["tip"].position == near([18, -8])


def test_an_edit_of_a_parent_shows_at_once_and_is_not_swept():
    world = armed(ball("coin", [200, -8], 4, trigger=True))
    world.update("a", position=(400, -8))
    assert world.body("sword").position == (400, -8)
    assert [hit.body for hit in world.query({"type": "point", "position": (412, -8), "triggers": True})[0]] == ["sword"]
    assert world.update("sword", position=(0, 0)).position == (400, -8)
    assert events(world.step()) == []


def test_a_portal_takes_the_hit_box_along():
    world = armed(ball("portal", [8, -8], 2, trigger=True, on_enter={"$other": {"position": (300, -8)}}))
    assert world.step().bodies["sword"].position == (300, -8)


def test_a_hit_box_takes_part_only_while_its_parent_does():
    world = armed(ball("mine", [22, -8], 2, trigger=True, mask="blade"))
    assert ("enter", "mine", "sword") in events(world.step())
    world.update("a", active=False)
    world = World.from_snapshot(world.snapshot())
    assert ("exit", "mine", "sword") in events(world.step()) and world.body("sword").active
    assert ("enter", "mine", "sword") in events(world.step(update={"a": {"active": True}}))
    world.step(update={"a": {"active": False}, "sword": {"active": False}})
    assert events(world.step(update={"a": {"active": True}})) == []


def test_a_detached_body_stays_where_it_is():
    world = armed()
    world.step(5, inputs=RIGHT)
    world.update("sword", parent=None)
    world.remove("a")
    assert world.step(5).bodies["sword"].position == near([18, -8])


def test_a_ladder_on_a_lift_carries_its_climber():
    lift = box("lift", 100, -100, 8, 8, movability="immovable", velocity=(30, 0))
    ladder = {"size": (16, 100), "offset": (-96, 50), "trigger": True, "parent": "lift"}
    world = make(WALKER, lift, ladder | {"zone": {"gravity_scale": 0, "grab": True}}, solids=[GROUND], g=2400)
    assert world.step(20, inputs={"a": {"move": (0, -1)}}).bodies["a"].position == near([18, -48])


@pytest.mark.parametrize(
    "step",
    [
        {"remove": ["a"]},
        {"remove": ["a", "tip"]},
        {"update": {"a": {"lifetime": 0}}},
        {"update": {"a": {"once": True}}},
    ],
)
def test_a_family_is_removed_together(step):
    world = armed(SWORD | {"id": "tip", "parent": "sword"})
    world.update("a", velocity=(0, 100))
    world.update("a", position=(8, -9))
    assert sorted(world.step(**step).removed) == ["a", "sword", "tip"] and world.ids == []


def test_no_effect_finds_a_body_whose_parent_has_just_gone():
    world = armed(ball("b", [22, -8], 2, gravity_scale=0, on_enter={"$self": {"position": "sword"}}))
    state = world.step(update={"a": {"lifetime": 0}})
    assert ("enter", "b", "sword") in events(state) and state.bodies["b"].position == (22, -8)


def test_a_parent_may_come_later_in_the_same_call_or_level():
    assert make(SWORD, WALKER).body("sword").position == (8, -8)
    world = World()
    world.load_level("S P\n###", legend={"S": {"body": SWORD | {"parent": "player"}}})
    assert world.body("sword").position == world.body("player").position
    world.remove("player")
    assert world.ids == []


@pytest.mark.parametrize(
    ("step", "named"),
    [
        ({"add": [SWORD | {"id": "axe", "parent": "b"}]}, "there is no body 'b'"),
        ({"add": [SWORD | {"id": "axe"}], "remove": ["a"]}, "there is no body 'a'"),
        ({"add": [SWORD | {"id": "axe", "trigger": False}]}, "only a trigger"),
        ({"add": [SWORD | {"id": "axe", "movability": "movable"}]}, "its parent moves it"),
        ({"update": {"sword": {"parent": "sword"}}}, "sword -> sword"),
        ({"add": [SWORD | {"id": "x", "parent": "sword"}], "update": {"sword": {"parent": "x"}}}, "circle"),
        ({"add": [SWORD | {"id": "x" * n, "parent": "x" * (n - 1) or "sword"} for n in range(1, 9)]}, "at most 8"),
    ],
)
def test_a_bad_parent_is_refused(step, named):
    world = armed()
    before = world.hash()
    with pytest.raises(InvalidInput, match=named):
        world.step(**step)
    assert world.hash() == before


def test_parent_and_child_can_change_places_in_one_step():
    world = make(SWORD | {"id": "a", "parent": None}, SWORD)
    world.step(update={"a": {"parent": "sword"}, "sword": {"parent": None, "position": (50, 0)}})
    assert world.body("a").position == (50, 0)


def test_the_single_calls_refuse_a_missing_parent_too():
    world = armed()
    orphan = SWORD | {"id": None, "parent": "b"}
    for call in (
        lambda: world.add(orphan),
        lambda: world.add_many(orphan, [(0, 0)]),
        lambda: world.update("sword", parent="b"),
    ):
        with pytest.raises(InvalidInput, match="there is no body 'b'"):
            call()
    assert world.ids == ["a", "sword"]


def test_a_batch_s_writes_move_and_switch_hit_boxes():
    batch = Batch([armed(ball("mine", [112, -8], 2, trigger=True, mask="blade"))] * 3)
    batch.set("a", position=(100, -8), active=[True, False, True])
    batch.set("sword", active=[True, True, False])
    assert batch.get("sword", "position").tolist() == [[100, -8]] * 3
    assert batch.touched(batch.step(), "mine").tolist() == [True, False, False]


def test_a_batch_revives_a_hit_box_only_with_its_parent():
    world = armed()
    world.update("a", lifetime=0)
    batch = Batch([world] * 2)
    batch.step()
    batch.spawn(["sword", "a"], where=[[True, False], [True, True]])
    assert [World.from_snapshot(batch.world(row).snapshot()).ids for row in (0, 1)] == [[], ["a", "sword"]]


@pytest.mark.parametrize(("lifetime", "ticks"), [(0, 1), (0.5, 30), (0.51, 31), (0.1, 6), (600, 36_000)])
@pytest.mark.parametrize("movability", ["movable", "immovable"])
def test_a_body_goes_in_the_tick_in_which_its_lifetime_runs_out(lifetime, ticks, movability):
    world = make(ball("b", [0, 0], 1, lifetime=lifetime, movability=movability), ball("c", [50, 0], 1))
    assert world.step(ticks - 1).removed == []
    assert world.body("b").lifetime == near(lifetime - (ticks - 1) / 60, 1e-6)
    state = world.step()
    assert (state.removed, list(state.bodies)) == (["b"], ["c"])


def test_a_lifetime_outlasts_updates_and_waits_while_the_body_is_inactive():
    world = make(ball("b", [0, 0], 1, lifetime=0.5))
    world.step(15)
    assert world.update("b", active=False).lifetime == near(0.25)
    world.step(100)
    assert world.step(15, update={"b": {"active": True}}).removed == ["b"]
    world.add(ball("b", [0, 0], 1, lifetime=0.1))
    assert world.step(100, update={"b": {"lifetime": None}}).removed == []


def test_a_short_tick_takes_its_own_time_off():
    world = make(ball("b", [0, 0], 1, lifetime=1), timestep="semi-fixed")
    world.step(elapsed=0.105)
    assert world.body("b").lifetime == near(0.895)


@pytest.mark.parametrize("movability", ["movable", "immovable"])
def test_what_stood_on_an_expired_body_falls_as_after_a_removal(movability):
    ledge = box("ledge", 0, -50, 16, 50, movability=movability)
    world = make(WALKER | {"position": (8, -58)}, ledge | {"lifetime": 1}, solids=[GROUND], g=2400)
    twin = make(WALKER | {"position": (8, -58)}, ledge, solids=[GROUND], g=2400)
    world.step(60)
    twin.step(60)
    twin.remove("ledge")
    assert world.hash() == twin.hash()
    assert world.step(30).bodies["a"].position == near([8, -8])


def test_many_copies_expire_and_leave_their_slots():
    world = make()
    for _ in range(3):
        ids = world.add_many({"radius": 1, "mask": [], "lifetime": 0.05}, np.zeros((500, 2)))
        assert world.step(3).removed == ids
    assert len(world.simulation.scene.ids) == 500


def test_a_spawned_bullet_has_its_whole_lifetime_again():
    batch = Batch([make(BULLET | {"active": False, "lifetime": 0.1})] * 2)
    for _ in range(2):
        batch.spawn("shot", where=[True, False])
        batch.step(5)
        assert batch.get("shot", "active").tolist() == [True, False]
        batch.step()
        assert batch.get("shot", "alive").tolist() == [False, True]


@pytest.mark.parametrize(
    ("victim", "point"),
    [
        (box("b", 50, -16, 16, 16), [50, -8]),
        (ball("b", [50, -8], 4), [46, -8]),
        (box("b", 61, -16, 16, 16, velocity=(-1200, 0)), [51, -8]),
        (box("b", -4, -12, 16, 8), [1, -8]),
    ],
    ids=["box", "ball", "oncoming", "from inside"],
)
def test_a_bullet_s_enter_has_the_point_where_it_met_its_victim(victim, point):
    own, victims = sorted(
        make(BULLET, victim | {"events": True}).step().events[:2], key=lambda event: event.body != "shot"
    )
    assert (own.type, own.normal, own.point) == ("enter", None, near(point)) and victims.point == own.point
    assert Batch([make(BULLET, victim)]).step().point[0] == near(point)


def test_a_coin_s_enter_has_no_point():
    (event,) = make(WALKER, ball("coin", [8, -8], 2, trigger=True)).step().events
    assert event.point is None
