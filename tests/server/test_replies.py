"""Replies have the shape of their models. `checked_server` sees to that in every test; these test the check itself."""

import asyncio
import dataclasses
from unittest.mock import AsyncMock, Mock

import pytest
from pydantic import BaseModel

from server.checked_server import OPERATIONS, check_replies_of, check_reply
from sweptbox_client.wire.codec import JSON, MESSAGEPACK, encode
from sweptbox_client.wire.replies import WorldState
from sweptbox_server.routes import environments, worlds


def test_every_operation_has_a_model_unless_it_gives_a_file_or_nothing():
    assert {worlds.step, environments.step} <= OPERATIONS.keys()
    for operation in OPERATIONS.values():
        model = operation.response_model
        if operation.file_type or operation.status_code == 204:
            assert model is None, operation.operation_id
        else:
            assert dataclasses.is_dataclass(model) or issubclass(model, BaseModel), operation.operation_id


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda state: state.update(colour="red"), "colour"),
        (lambda state: state["bodies"]["player"].update(colour="red"), "colour"),
        (lambda state: state["events"][0].update(colour="red"), "colour"),
        (lambda state: state.pop("cancelled"), "cancelled"),
        (lambda state: state.pop("added"), "added"),  # It has a default.
        (lambda state: state.update(tick="60"), "tick"),
        (lambda state: state["bodies"]["player"].update(on_ground=1), "on_ground"),
    ],
)
def test_the_check_finds_extra_and_missing_fields_and_wrong_types(server, room, spoil, named):
    state = server.send("POST", room + "/step", {"ticks": 60, "inputs": {"player": {"move": [1, 0]}}}).json
    check_reply(WorldState, state)
    spoil(state)
    with pytest.raises((AssertionError, ValueError), match=named):
        check_reply(WorldState, state)


@pytest.mark.parametrize("encoding", [JSON, MESSAGEPACK])
def test_a_wrong_reply_does_not_get_past_a_checked_runner(encoding):
    runner = Mock(run=AsyncMock(return_value=encode({"hash": "a", "colour": "red"}, encoding)))
    check_replies_of(runner)
    with pytest.raises(ValueError, match="colour"):
        asyncio.run(runner.run(worlds.hash, {}, 0, encoding))
