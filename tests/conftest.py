import pytest

from servers import ROOM, serving
from sweptbox.simulation.warm_up import warm_up
from sweptbox_client import Client

# A plain `pytest` leaves these out, so that it takes only a few minutes from a cold cache.
SLOW = (
    *(
        f"server/test_{name}.py"
        for name in ("cancelling", "command", "damage", "durability", "heights", "holding", "refusals")
    ),
    *(
        f"engine/test_{name}.py"
        for name in ("compiling", "contact_properties", "ground_rules", "level_boxes", "level_edits")
    ),
    *(f"search/test_{name}.py" for name in ("abilities", "check", "jumps", "random_play", "served")),
    *(f"adapters/test_{name}.py" for name in ("served_tasks", "wire")),
    "bench/test_command.py",
    "engine/test_against_oracle.py",
    "server/test_edits.py",
    "server/test_serving.py",
    "server/test_short_requests.py",
    "server/test_deploying.py",
    "engine/test_edit_costs.py",
    "tasks/test_courses.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    slow = [item for item in items if item.path.as_posix().endswith(SLOW)]
    for item in slow:
        item.add_marker("slow")
    if config.args_source == config.ArgsSource.TESTPATHS and not config.option.markexpr:
        config.hook.pytest_deselected(items=slow)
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
