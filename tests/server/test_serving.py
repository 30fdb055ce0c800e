"""A server from its start-up line to its stop."""

import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from servers import crowd, serving, wait_for
from sweptbox_server.cli.serve import announce
from sweptbox_server.options import ServerOptions

pytestmark = pytest.mark.slow


def metrics(server):
    families = text_string_to_metric_families(server.send("GET", "/metrics").content.decode())
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_the_first_line_says_where_worlds_live(server):
    assert re.match(r"Sweptbox is at http://127\.0\.0\.1:\d+; worlds live in memory.*environments", server.log)


@pytest.mark.parametrize(
    ("options", "warned"),
    [({}, False), ({"host": "::1"}, False), ({"host": "0.0.0.0"}, True), ({"host": "0.0.0.0", "token": "t"}, False)],
)
def test_a_wide_address_without_a_token_is_warned_of(caplog, options, warned):
    with caplog.at_level(logging.WARNING):
        announce(ServerOptions(**options), 8000)
    assert ("SWEPTBOX_TOKEN" in caplog.text) == warned


def test_metrics_count_requests_and_ticks(server, room):
    before = metrics(server)
    server.send("POST", room + "/step", {"ticks": 7})
    server.send("POST", room + "/step", {"ticks": -7})
    grown = {key: value - before.get(key, 0) for key, value in metrics(server).items()}
    assert grown["sweptbox_ticks_total",] == 7
    assert grown["sweptbox_requests_total", "worlds.step", "200"] == 1
    assert grown["sweptbox_requests_total", "worlds.step", "422"] == 1
    assert grown["sweptbox_request_seconds_count", "worlds.step"] == 2
    assert before["sweptbox_worlds",] == len(server.send("GET", "/v1/worlds").json["worlds"])
    assert 0 < before["sweptbox_memory_used_bytes",] < before["sweptbox_memory_budget_bytes",]


def test_long_steps_let_others_through_and_outlast_sigterm():
    long = {"ticks": 3000, "select": []}
    with serving("--stop-seconds", 600) as server, ThreadPoolExecutor(1) as pool:
        for id in "posted", "socketed":
            server.send("POST", "/v1/worlds", crowd(2000) | {"id": id})
        server.send("POST", "/v1/worlds", {"id": "small"})
        with connect(server.url.replace("http", "ws") + "/v1/worlds/socketed/socket", proxy=None) as socket:
            posted = pool.submit(server.send, "POST", "/v1/worlds/posted/step", long)
            socket.send(json.dumps({"op": "step", **long}))
            wait_for(lambda: metrics(server)["sweptbox_calls_running",] == 2)
            assert [server.send("POST", "/v1/worlds/small/step").json["tick"] for _ in range(5)] == [1, 2, 3, 4, 5]
            assert [world["tick"] for world in server.send("GET", "/v1/worlds").json["worlds"]] == [0, 0, 5]
            server.process.terminate()
            assert json.loads(socket.recv(120))["result"]["tick"] == posted.result().json["tick"] == 3000
        assert server.process.wait(60) == 0
