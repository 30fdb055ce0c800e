"""An actor's own logic, with a stand-in for Ray's store. `extended/` runs real actors."""

import asyncio
import importlib
import pickle
import sys
from unittest.mock import AsyncMock, Mock, patch

import pytest

import sweptbox_server.cli.serve  # noqa: F401 (loaded first, so that restoring `sys.modules` drops only the actor)
from sweptbox_client.codec import JSON, MESSAGEPACK, decode
from sweptbox_server.routes import worlds


@pytest.fixture
def actors(monkeypatch):
    """The module, as it finds things after a death that lost the world `gone`."""
    store = Mock(_internal_kv_list=lambda prefix, namespace: [f"{prefix}gone".encode()])
    with patch.dict(sys.modules, {"ray": Mock(), "ray.experimental.internal_kv": store}):
        module = importlib.import_module("sweptbox_server.cluster.actor")
        monkeypatch.setattr(module, "prepare_process", Mock())
        monkeypatch.setattr(module.Host, "start", AsyncMock())
        yield module


@pytest.mark.parametrize("encoding", [JSON, MESSAGEPACK])
def test_deleting_a_lost_id_gives_a_result_that_a_socket_can_carry(actors, encoding):
    async def delete():
        return await actors.HostActor(0, {}, 1).run(worlds.delete, pickle.dumps({"id": "gone"}), 0, encoding)

    assert decode(asyncio.run(delete()), encoding) is None
