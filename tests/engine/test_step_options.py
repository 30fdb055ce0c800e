"""A step's `missing` and `hash`, and the states that it gives."""

import dataclasses
import pickle

import pytest

from scenes import ball, busy_world, for_random_scenes, make
from sweptbox import BodyState, InvalidInput, State
from sweptbox_client.wire.replies import WorldDetails

FRAME = {
    "remove": ["spent", "b"],
    "update": {"a": {"velocity": (0, 60)}, "left": {"position": (0, 0)}},
    "inputs": {"left": {"jump": True}, "a": {"move": (1, 0)}, "b": {"move": (1, 0)}},
    "select": ["a", "unseen"],
    "queries": [{"type": "overlap", "position": (0, 0), "radius": 99, "exclude": ["shot"]}],
}


def pair():
    return make(ball("a", [0, 0], 1, controller={}), ball("b", [9, 0], 1, controller={}))


def test_what_concerns_bodies_that_are_gone_is_skipped_and_the_rest_happens():
    world = pair()
    twin = pair()
    state = world.step(**FRAME, missing="skip")
    assert (state.skipped, state.removed) == (["spent", "left", "b", "unseen", "shot"], ["b"])
    assert list(state.bodies) == ["a"] and [hit.body for hit in state.results[0]] == ["a"]
    assert twin.step(remove=["b"], update={"a": {"velocity": (0, 60)}}, inputs={"a": {"move": (1, 0)}}).skipped == []
    assert world.hash() == twin.hash()


@pytest.mark.parametrize("field", FRAME)
def test_by_default_a_body_that_is_gone_refuses_the_step(field):
    with pytest.raises(InvalidInput, match="there is no body"):
        pair().step(**{field: FRAME[field]})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"update": {"a": {"sise": 1}}}, "sise"),
        ({"inputs": {"gone": {"jump": 3}}}, "boolean"),
        ({"inputs": {"no/id": {}}}, "pattern"),
        ({"add": [ball("c", [0, 9], 1)], "inputs": {"c": {}}}, "has no controller"),
        ({"missing": "ignore"}, "missing: .*'refuse' or 'skip'"),
    ],
)
def test_skipping_hides_no_other_fault(fields, message):
    with pytest.raises(InvalidInput, match=message):
        pair().step(**{"missing": "skip"} | fields)


def test_a_step_gives_the_hash_only_when_asked():
    world = pair()
    assert world.step().hash is None
    assert world.step(3, inputs={"a": {"move": (1, 0)}}, hash=True).hash == world.hash()


@for_random_scenes
def test_the_plain_step_is_the_step_of_one_tick(random):
    world = busy_world(random)
    twin = world.clone()
    for _ in range(20):
        assert world.step() == twin.step(1)
    assert world.hash() == twin.hash()


def test_a_body_state_is_an_ordinary_frozen_dataclass():
    body = pair().step().bodies["a"]
    assert type(body) is BodyState and dataclasses.replace(body) == body == pickle.loads(pickle.dumps(body))
    with pytest.raises(dataclasses.FrozenInstanceError):
        body.position = (0, 0)


def test_states_that_were_pickled_as_lists_of_values_open():
    values = [3, 0.05, 0.0, None, {}, [], ["new"], ["old"], []]
    state = State.__new__(State)
    state.__setstate__(values)
    assert (state.added, state.removed, state.skipped, state.hash) == (["new"], ["old"], [], None)
    details = WorldDetails.__new__(WorldDetails)
    details.__setstate__([*values, "room", False, "abc", "settings"])
    assert (details.id, details.hash, details.settings, details.skipped) == ("room", "abc", "settings", [])
    assert pickle.loads(pickle.dumps(details)) == details
