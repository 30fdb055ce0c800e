"""Inputs are packed without their model, and must still follow its rules."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from scenes import make
from sweptbox import Input, InvalidInput, LimitExceeded, Limits, World
from sweptbox.definitions.inputs import pack_inputs, validate_inputs

NUMBERS = st.floats() | st.integers() | st.integers(-1, 1) | st.sampled_from([10**400, np.float32(0.1), np.int8(1)])
VALUES = NUMBERS | st.booleans() | st.none() | st.text(max_size=2) | st.just(np.True_)
MOVES = st.lists(st.integers(-1, 1), min_size=2, max_size=3) | st.lists(VALUES, max_size=4).map(tuple) | VALUES
FIELDS = st.fixed_dictionaries({}, optional={"move": MOVES, "jump": st.booleans() | VALUES, "drop": st.booleans()})
ODD = st.dictionaries(st.sampled_from(["move", "boost", "jmp", 1]), VALUES, max_size=2) | VALUES


@given(st.dictionaries(st.sampled_from("abc"), FIELDS | ODD))
def test_packing_takes_and_refuses_what_the_model_does(inputs):
    try:
        models = validate_inputs(inputs)
    except ValidationError as error:
        with pytest.raises(ValidationError) as raised:
            pack_inputs(inputs)
        assert raised.value.errors()[0]["loc"] == error.errors()[0]["loc"]
        return
    packed = pack_inputs(inputs)
    assert list(packed.moves) == [number for model in models.values() for number in model.move or ()]
    assert packed.actions == pack_inputs(models).actions


def team(**options):
    players = [{"id": id, "size": (8, 8), "position": (20 * n, 0), "controller": {}} for n, id in enumerate("abc")]
    return make(*players, **options)


@pytest.mark.parametrize("more", [{}, {"ticks": 1}], ids=["alone", "with ticks"])
@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": {"move": (1, 0)}, "b": {"move": (1, 0, 0)}}, r"^inputs.b.move has 3 numbers"),
        ({"a": {"move": (1, 0)}, "b": {"jump": 1}}, r"^inputs.b.jump: Input should be a valid boolean$"),
        ({"a": {"move": (True, 0)}}, r"^inputs.a.move\[0\]: Input should be a valid number"),
        ({"a": {"move": (float("nan"), 0)}}, r"^inputs.a.move\[0\]: .*finite"),
        ({"a": {"jmp": True}}, r"^inputs.a.jmp: unknown field"),
        ({"a": {"move": (1, 0)}, "z": {}}, r"^inputs: there is no body 'z'"),
        ({"a b": {}}, r"^inputs.a b.*should match pattern"),
        ([1], r"^inputs: Input should be a valid dictionary"),
    ],
)
def test_a_refusal_names_its_place_and_changes_nothing(inputs, message, more):
    world = team()
    before = world.hash()
    with pytest.raises(InvalidInput, match=message):
        world.step(inputs=inputs, **more)
    assert world.hash() == before


def test_every_form_of_an_input_has_the_same_effect():
    forms = [
        {"move": (1, 0), "jump": True},
        {"move": [1.0, 0.0], "jump": True, "drop": False},
        {"move": np.array([1, 0]), "jump": np.True_},
        Input(move=(1, 0), jump=True),
    ]
    hashes = set()
    for form in forms:
        for more in {}, {"ticks": 1}:
            world = team()
            assert world.step(inputs={"b": form}, **more).bodies["b"].velocity[0] == 280
            hashes.add(world.hash())
    assert len(hashes) == 1


def test_each_move_goes_to_its_own_body_among_inputs_that_have_none():
    world = team()
    world.add({"id": "d", "size": (8, 8), "position": (200, 0), "controller": {}})
    inputs = {"a": {"jump": True}, "gone": {"move": (0.25, 0)}, "d": {"move": (-1, 0)}, "b": {"move": (0.5, 0)}}
    bodies = world.step(inputs=inputs, missing="skip").bodies
    assert [body.velocity[0] for body in bodies.values()] == [0, 140, 0, -280]


def test_who_takes_inputs_follows_every_edit():
    world = team()
    world.update("a", controller=None)
    world.update("b", controller={"patrol": {"move": (1, 0)}})
    world.remove("c")
    world.add({"id": "c", "radius": 1})
    for opened in world, world.clone(), World.from_snapshot(world.snapshot()):
        for id, message in ("a", "has no controller"), ("b", "patrols"), ("c", "has no controller"):
            with pytest.raises(InvalidInput, match=message):
                opened.step(inputs={id: {}})
    state = world.step(update={"b": {"controller": {"patrol": None}}}, inputs={"b": {"move": (-1, 0)}})
    assert state.bodies["b"].velocity[0] == -280
    with pytest.raises(InvalidInput, match="has no controller"):
        world.step(update={"b": {"controller": None}}, inputs={"b": {}})


def test_a_tick_that_is_refused_takes_its_inputs_back():
    world = team(limits=Limits(max_results=1))
    world.add_many({"radius": 1, "trigger": True, "movability": "movable"}, np.full((600, 2), 500))
    world.add_many({"radius": 1, "mask": []}, np.full((600, 2), 500))
    before = world.hash()
    for more in {}, {"ticks": 1}:
        with pytest.raises(LimitExceeded, match="one tick"):
            world.step(inputs={"a": {"move": (1, 0), "jump": True}}, **more)
        assert world.hash() == before
