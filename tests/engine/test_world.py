"""Editing a world, and refusing what makes no sense."""

import dataclasses
import pickle

import numpy as np
import pytest

from scenes import GROUND, after, ball, box, make, near
from sweptbox import Body, Conflict, InvalidInput, NotFound, RayHits, World


def test_ids_and_arrays_are_oldest_first_though_slots_are_reused():
    world = make(ball("a", [1, 0], 0.1), ball("b", [2, 0], 0.1))
    world.remove("a")
    (new,) = world.add_many(Body(radius=0.1), [[3, 0]], [[5, 6]])
    assert (world.ids, world.positions[:, 0].tolist(), world.velocities[1].tolist()) == (["b", new], [2, 3], [5, 6])
    assert not world.positions.flags.writeable


def test_generated_ids_avoid_given_ones_and_are_not_used_again():
    world = World()
    assert world.add({"radius": 1}, {"id": "body_1", "radius": 1}) == ["body_2", "body_1"]
    world.remove("body_2")
    assert world.add({"radius": 1}) == ["body_3"]


def test_an_offset_does_not_round_a_position():
    assert after(make(ball("a", [0.1, 0.7], 1, offset=[1000, 3]))).position == (0.1, 0.7)


def test_a_whole_body_can_be_added_again():
    world = make(box("a", 0, 0, 8, 8, rotation=30, controller={"boosts": 2, "jump_height": 9}, layer=["x", "y"]), g=900)
    world.step(3, inputs={"a": {"boost": True}})
    body = world.body("a")
    assert body.controller.boosts == 1 and make(body.model_dump()).body("a") == body


def test_an_update_merges_the_controller_and_keeps_held_inputs():
    world = make(box("a", 0, -8, 8, 8, controller={"boosts": 3}), solids=[GROUND], g=2400)
    world.step(inputs={"a": {"move": [1, 0]}})
    body = world.update("a", controller={"speed": 60, "jump_height": 10}, radius=4)
    assert (body.controller.boosts, body.controller.jump_speed, body.size) == (3, None, None)
    assert after(world).velocity == (60, 0)


def test_a_quarter_turn_is_an_unrotated_box_of_another_size():
    turned = {"id": "a", "position": [0, 0, 0], "size": [2, 8, 2], "rotation": [0, 0, 0.5**0.5, 0.5**0.5]}
    (hit,) = make(turned, dimensions=3).query({"type": "ray", "from": [9, 0, 0], "to": [0, 0, 0]})[0]
    assert (hit.point, hit.normal) == ((4, 0, 0), (1, 0, 0))


def test_layer_names_that_nothing_uses_any_more_make_room():
    world = make(ball("a", [0, 0], 1, layer="kept"))
    for number in range(200):
        world.update("a", mask=f"name{number}")
    assert [hit.body for hit in world.query({"type": "point", "position": [0, 0], "mask": "kept"})[0]] == ["a"]


def test_reset_goes_back_to_the_level():
    world = World()
    world.load_level("   \n   \nP o\n###")
    start = world.hash()
    world.add({"radius": 1})
    assert "coin" not in world.step(9, inputs={"player": {"move": [1, 0]}}).bodies
    assert list(world.reset().bodies) == ["player", "coin"] and world.hash() == start


def test_a_buried_player_is_reported():
    assert any("player.size" in warning for warning in World().load_level("###\n P \n###").warnings)


def test_a_state_does_not_change_with_its_world():
    world = make(ball("a", [0, 0], 1, velocity=[60, 0]))
    first = world.step()
    world.step()
    assert first.bodies["a"].position == near([1, 0])


def test_queries_do_not_change_the_world():
    world = make(ball("a", [0, 0], 1, layer="*"))
    before = world.hash()
    assert len(world.query({"type": "point", "position": [0, 0], "mask": "unheard_of"})[0]) == 1
    assert world.hash() == before


def test_one_way_solids_stop_queries_from_above_only():
    world = make(box("lid", 0, 20, 9, 2, one_way=True), solids=[{"rect": [0, 0, 9, 9], "one_way": True}])
    for shape in {"type": "ray"}, {"type": "sweep", "radius": 1}, {"type": "sweep", "size": [2, 2]}:
        down, up = world.query(*(shape | {"from": [4, start], "to": [4, -start], "all": True} for start in (-50, 50)))
        assert ([hit.body for hit in down], up) == ([None, "lid"], [])
    assert world.query({"type": "overlap", "position": [4, 0], "radius": 2}) == [[]]


def test_distant_solids_and_long_rays_lose_no_precision():
    world = make(solids=[[-1e9, 0, 1, 1], [1e9 - 1, 0, 1, 1], [0.1, 0, 0.2, 1]])
    hits = world.cast_rays([[-9e8, 0.5], [5, 0.5], [0.2, -1e9]], [[1e9, 0.5], [1e9, 0.5], [0.2, 1e9]])
    assert hits.point.tolist() == [[0.1, 0.5], [1e9 - 1, 0.5], [0.2, 0]]
    assert world.query({"type": "nearest", "position": [6e8, 0.5]})[0][0].distance == 4e8 - 1


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda world: world.add({"radius": 1, "layer": "new"}, {"id": "a", "radius": 1}), Conflict, "'a'"),
        (lambda world: world.add({"radius": 1}, {"size": [1, 1, 1]}), InvalidInput, "size"),
        (lambda world: world.add({"radius": 1, "rotation": [0, 0, 0, 1]}), InvalidInput, "rotation"),
        (lambda world: world.add({"radius": 1, "layer": list(map(str, range(70)))}), InvalidInput, "layer"),
        (lambda world: world.add({"radius": 1, "path": {"points": [[1, 1]], "speed": 1}}), InvalidInput, "immovable"),
        (lambda world: world.add_many({"radius": 1}, [[0, np.nan]]), InvalidInput, "positions"),
        (lambda world: world.add_many({"radius": 1}, [[0, 0]], [[0, 0], [1, 1]]), InvalidInput, "velocities"),
        (lambda world: world.update("a", id="c"), InvalidInput, "renamed"),
        (lambda world: world.update("a", colour="red"), InvalidInput, "colour"),
        (lambda world: world.remove("nobody"), NotFound, "nobody"),
        (lambda world: world.step(inputs={"a": {"jump": True}, "b": {"jump": True}}), InvalidInput, "controller"),
        (lambda world: world.step(inputs={"a": {"jump": True}}, select=["nobody"]), InvalidInput, "nobody"),
        (lambda world: world.step(expect_tick=3), Conflict, "tick 0"),
        (lambda world: world.query({"type": "point", "position": [0, 0, 0]}), InvalidInput, "position"),
        (lambda world: world.cast_rays([[0, 0]], [[1, 1]], exclude=["nobody"]), InvalidInput, "nobody"),
        (lambda world: world.cast_rays([[0, 0], [1]], [[1, 1]]), InvalidInput, "starts"),
        (lambda world: World(gravity=(1, 1)), InvalidInput, "one axis"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(call, error, named):
    world = make(box("a", 0, 0, 8, 8, controller={}), ball("b", [20, 0], 1))
    before = world.snapshot()
    with pytest.raises(error, match=named):
        call(world)
    assert world.snapshot() == before


def test_flags_may_be_numpy_booleans():
    world = make(box("a", 0, 0, 8, 8, controller={"boosts": 1}))
    assert world.step(inputs={"a": {"boost": np.True_}}).bodies["a"].boosts == 0
    assert world.update("a", active=np.False_).active is False


def test_one_bad_number_is_one_problem():
    with pytest.raises(InvalidInput, match=r"position\[0\]: [^;]*$"):
        World().add({"radius": 1, "position": [np.nan, 0]})


def test_one_id_is_not_read_as_a_list_of_letters():
    with pytest.raises(InvalidInput, match="give a list"):
        make(ball("a", [0, 0], 1)).state(select="a")


def test_ray_hits_are_plain_data():
    world = make(ball("a", [5, 0], 1))
    hits = world.cast_rays([[0, 0], [0, 9]], [[9, 0], [9, 9]])
    world.remove("a")
    world.add(ball("b", [5, 0], 1))
    assert isinstance(hits, RayHits) and pickle.loads(pickle.dumps(hits)).body == ["a", None]
    assert dataclasses.asdict(hits)["body"] == hits.body == ["a", None]
