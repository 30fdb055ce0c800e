import pytest

from servers import ROOM, serving
from sweptbox_client import Client


@pytest.fixture(scope="session")
def server():
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def server_url(server):
    """A real server with default options, shared by every test. `servers.serving` starts one with others."""
    return server.url


@pytest.fixture
def client(server_url):
    with Client(server_url) as connected:
        yield connected


@pytest.fixture
def room(server):
    """The path of a small world with a player, a coin and a goal."""
    path = "/v1/worlds/" + server.send("POST", "/v1/worlds", {"level": {"source": ROOM}}).json["id"]
    yield path
    server.send("DELETE", path)
