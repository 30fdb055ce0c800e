"""What the Python side keeps of a world, and how much work it does for a change."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest
from pydantic import TypeAdapter

from scenes import ball, box, busy_world, for_random_scenes, make, near, random_inputs
from sweptbox import Body, LimitExceeded, Limits, World
from sweptbox.definitions.values import Definition
from sweptbox.simulation.scene import RECORDS_AT_ONCE
from sweptbox.simulation.templates import BODY_FIELDS, EXTRA_FIELDS
from sweptbox.simulation.warm_up import warm_up

COIN = {"radius": 1, "trigger": True, "once": True}


def traced(call):
    """The bytes that a call leaves allocated, and the most that it had at once."""
    gc.collect()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def test_a_template_has_every_field_of_a_body_but_its_own_three():
    assert {*BODY_FIELDS, *EXTRA_FIELDS, "id", "position", "velocity"} == set(Body.model_fields)


def subclasses(kind):
    return [found for child in kind.__subclasses__() for found in (child, *subclasses(child))]


def test_every_default_is_what_validation_would_make_of_it():
    for model in subclasses(Definition):
        for name, field in model.model_fields.items():
            if not field.is_required() and not model.model_config.get("validate_default"):
                default = field.get_default(call_default_factory=True)
                assert repr(TypeAdapter(field.rebuild_annotation()).validate_python(default)) == repr(default), name


def test_bodies_that_are_alike_still_know_which_fields_were_set():
    world = make(ball("a", [0, 0], 1), ball("b", [5, 0], 1, gravity_scale=1))
    assert ["gravity_scale" in world.body(id).model_fields_set for id in "ab"] == [False, True]


def test_a_subclass_of_body_comes_back_as_it_was_given():
    class Coin(Body):
        value: int = 1

    world = make(Coin(id="a", radius=1, value=5), Coin(id="b", radius=1, position=(9, 0)))
    world.checkpoint()
    world.reset()
    assert [(type(body), body.value) for body in world.bodies().values()] == [(Coin, 5), (Coin, 1)]


def test_a_state_keeps_its_bodies_through_edits():
    world = make(ball("a", [0, 0], 1), ball("b", [5, 0], 1))
    for id in world.state().bodies:
        world.remove(id)
    world.add(ball("c", [1, 0], 1))
    state = world.state()
    world.remove("c")
    world.add(ball("d", [2, 0], 1))
    for kept in state, pickle.loads(pickle.dumps(state)):
        assert {id: body.position for id, body in kept.bodies.items()} == {"c": (1, 0)}


def test_paths_stay_apart_through_many_edits():
    def lift(name, height, points):
        path = {"points": [[60 * (point + 1), height] for point in range(points)], "speed": 60}
        return box(name, -1, height - 1, 2, 2, movability="immovable", path=path)

    world = make(lift("a", 0, 2), lift("b", 10, 1))
    for number in range(40):
        world.add(lift("c", 20, 1 + number % 5))
        world.update("b", layer=f"name{number}")
        assert world.step().bodies["c"].position == near([1, 20])
        world.remove("c")
    assert world.positions.ravel() == near([40, 0, 40, 10])
    assert world.simulation.worlds.length("stops") < 20


@for_random_scenes
def test_a_reset_goes_on_as_the_world_did_from_its_checkpoint(random):
    world = busy_world(random)
    world.step(5, inputs=random_inputs(random, world))
    world.remove(random.choice(world.ids))
    world.checkpoint()

    def go_on():
        return world.hash(), world.add({"radius": 2}), world.step(9), world.bodies(), world.hash()

    first = go_on()
    world.reset()
    assert go_on() == first


def test_a_step_whose_first_tick_is_too_large_keeps_no_input():
    world = World(Limits(max_results=10), gravity=None)
    world.add(ball("a", [99, 0], 1, controller={}))
    world.add_many({"radius": 1, "trigger": True, "movability": "movable"}, np.zeros((600, 2)))
    before = world.hash()
    with pytest.raises(LimitExceeded):
        world.step(inputs={"a": {"move": [1, 0], "jump": True}})
    assert world.hash() == before


def test_collecting_or_editing_a_coin_allocates_nothing_for_the_others():
    world = make(ball("a", [0, 0], 1, velocity=[600, 0]))
    world.add_many(COIN, [[10, 0], [20, 0]])
    far = world.add_many(COIN, np.random.default_rng(0).uniform(1000, 9000, (100_000, 2)))
    world.step()
    warm_up(2)
    make().cast_rays([[0, 0]], [[1, 0]])  # the first ray of a process makes types that all worlds share

    def change():
        assert [event.type for event in world.step(select=["a"]).events] == ["exit", "enter"]
        world.update(far[0], position=[0, 50])
        world.remove(far[1])
        world.add(COIN | {"id": far[1], "position": [0, 60]})
        world.cast_rays([[0, 40]], [[0, 70]], triggers=True)

    assert traced(change)[1] < 40_000


@pytest.mark.parametrize(("spread", "most"), [(0, 320), (1, 640)], ids=["alike", "all different"])
def test_python_and_the_reset_point_take_little_for_each_body(spread, most):
    world = World()
    count = 5000
    warm_up(2)

    def fill():
        world.add(*({"size": (8 + spread * number / count, 8), "position": (number, 0)} for number in range(count)))
        world.checkpoint()

    kept, _ = traced(fill)
    assert (kept - world.simulation.worlds.nbytes) / count < most and kept < world.nbytes


def test_a_solid_does_not_disturb_the_movers_that_were_restored_before_it():
    world = World()
    world.add_many({"radius": 1, "mask": "level"}, [(4 * column, 0) for column in range(RECORDS_AT_ONCE)])
    world.add({"size": (1, 1), "position": (0, 500), "movability": "immovable"})
    world.step(select=())
    assert World.from_snapshot(world.snapshot()).hash() == world.hash()
