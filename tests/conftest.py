import pytest

from servers import serving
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
