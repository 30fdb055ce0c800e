import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from servers import ROOM, serving
from sweptbox.simulation.warm_up import warm_up
from sweptbox_client import Client

MAX_WORKERS = 4
COMPILE = "from sweptbox_server.cli.compiling import entry_points; [entry[n] for entry, n in entry_points() if n == {}]"

# A busy machine must fail no test.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")


def is_plain_run(config):
    return config.args_source == config.ArgsSource.TESTPATHS and not config.option.markexpr


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """A plain `pytest` compiles the 2D and the 3D kernels side by side, and then shares its tests among processes."""
    is_worker = hasattr(config, "workerinput")
    runs_tests = not (config.option.help or config.option.collectonly or config.option.usepdb)
    if is_plain_run(config) and runs_tests and not is_worker and config.option.numprocesses is None:
        compilers = [subprocess.Popen([sys.executable, "-c", COMPILE.format(dimensions)]) for dimensions in (2, 3)]
        for compiler in compilers:
            compiler.wait()
        config.option.numprocesses = min(os.cpu_count() or 1, MAX_WORKERS)
        config.option.dist = "loadfile"
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A plain `pytest` leaves out the tests that are marked slow."""
    if is_plain_run(config):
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
