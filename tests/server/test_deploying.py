"""Starting with the options of a container, serving behind a proxy, and stopping."""

import http.client
import json
import re
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from websockets.sync.client import connect

from servers import ROOM, crowd, refused, running, serving, wait_for
from sweptbox_client import Client
from sweptbox_server.cli.command import check_access, main, parser, read_options

pytestmark = pytest.mark.slow

BEARER = {"Authorization": "Bearer sesame"}


def options_of(*flags):
    return read_options(parser().parse_args(["serve", *flags]))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "games.example"])
def test_a_wide_address_without_a_token_is_refused(monkeypatch, capsys, host):
    monkeypatch.delenv("SWEPTBOX_TOKEN", raising=False)
    monkeypatch.setattr("sweptbox_server.cli.serve.serve", lambda options: pytest.fail("it started"))
    assert main(["serve", "--host", host]) == 1
    assert re.search("SWEPTBOX_TOKEN.*--no-token", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("flags", "variables"),
    [(["--no-token"], {}), ([], {"NO_TOKEN": "1"}), ([], {"TOKEN": "t"}), (["--host", "::1"], {})],
)
def test_a_token_or_no_token_lets_it_start(monkeypatch, flags, variables):
    for name, text in {"HOST": "0.0.0.0", "TOKEN": "", **variables}.items():
        monkeypatch.setenv(f"SWEPTBOX_{name}", text)
    assert check_access(options_of(*flags)) is None


def test_other_commands_run_with_the_variables_of_the_image_in_kubernetes(monkeypatch, tmp_path):
    monkeypatch.setenv("SWEPTBOX_HOST", "0.0.0.0")
    monkeypatch.setenv("SWEPTBOX_PORT", "tcp://10.0.0.1:80")
    assert main(["show", "room", "-o", str(tmp_path / "room.png")]) == 0
    assert (options_of().port, options_of("--port", "9").port) == (8000, 9)


@pytest.mark.parametrize("path", ["http://games.example/physics", "/a b", "/a/../b", "/v1", "/docs", "/v1/worlds"])
def test_a_bad_root_path_is_named(capsys, path):
    assert main(["serve", "--root-path", path]) == 1
    assert "root_path" in capsys.readouterr().err


@pytest.fixture(scope="module")
def proxied():
    flags = "--root-path", "game/physics/", "--allow-origin", "https://games.example", "--no-token"
    with serving(*flags, SWEPTBOX_TOKEN="sesame") as server:
        yield server


@pytest.mark.parametrize("prefix", ["", "/game/physics"], ids=["stripped", "passed on"])
def test_everything_is_served_under_the_root_path(proxied, prefix):
    links = re.findall(r"""(?:href=|src=|url: )["']([^"']+)""", proxied.send("GET", prefix + "/docs").content.decode())
    assert len(links) == 4 and all(link.startswith("/game/physics/") for link in links)
    for path in *(link.removeprefix("/game/physics") for link in links), "/", "/viewer/main.js", "/health":
        assert proxied.send("GET", prefix + path).status == 200, path
    assert proxied.send("GET", prefix + "/openapi.json").json["servers"] == [{"url": "/game/physics"}]
    assert proxied.send("PUT", prefix + "/v1/levels", headers=BEARER).headers["Allow"] == "GET"
    refused(proxied.send("GET", prefix + "/v1/worlds"), 401)
    with Client(proxied.url + prefix, token="sesame") as client, client.create_world(level=ROOM).connect() as world:
        assert world.step().tick == 1


def test_the_root_path_without_its_slash_leads_to_the_viewer(proxied):
    assert proxied.send("GET", "/game/physics").headers["Location"] == "/game/physics/"


@pytest.mark.parametrize(
    ("origin", "host", "status"),
    [
        ("https://games.example", "127.0.0.1:8000", 200),
        ("https://other.example", "other.example", 200),
        ("https://other.example", "127.0.0.1:8000", 403),
    ],
)
def test_a_proxy_must_pass_on_the_host_or_have_its_origin_listed(proxied, origin, host, status):
    reply = proxied.send("GET", "/v1/worlds", headers={**BEARER, "Origin": origin, "Host": host})
    assert reply.status == status and (status == 200 or "Host header" in reply.json["detail"])
    assert proxied.send("GET", "/viewer/main.js", headers={"Origin": origin, "Host": host}).status == 200


def test_an_open_connection_starts_no_step_once_a_stop_has_begun():
    def step(connection):
        connection.request("POST", "/v1/worlds/small/step")
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read()), reply.headers["Connection"]

    with serving("--stop-seconds", 6) as server:
        server.send("POST", "/v1/worlds", crowd(2000) | {"id": "busy"})
        server.send("POST", "/v1/worlds", {"id": "small"})
        with (
            connect(server.url.replace("http", "ws") + "/v1/worlds/busy/socket", proxy=None) as socket,
            closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)) as connection,
        ):
            assert step(connection)[0] == 200
            socket.send(json.dumps({"op": "step", "ticks": 400_000, "select": []}))
            wait_for(lambda: running(server))
            server.process.terminate()
            server.wait_for_log("stopping")
            status, problem, keeps = step(connection)
            assert (status, problem["code"], keeps) == (503, "unavailable", "close")
            assert json.loads(socket.recv(60))["result"]["cancelled"]
