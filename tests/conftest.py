import pytest

from servers import ROOM, serving
from sweptbox.simulation.warm_up import warm_up
from sweptbox_client import Client


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Leaves the slow tests out of a plain `pytest`, so that it takes only a few minutes from a cold cache."""
    if config.args_source == config.ArgsSource.TESTPATHS and not config.option.markexpr:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session")
def server():
    warm_up(2)  # here, where the other kernels then reuse its parts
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
