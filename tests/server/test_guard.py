"""Tokens and web origins."""

import json

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from servers import refused, serving
from sweptbox_client import Client, Unauthorized

TOKEN = "open-sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
FRIEND = "http://localhost:5173"


@pytest.fixture(scope="module")
def guarded():
    with serving("--allow-origin", FRIEND + "/", SWEPTBOX_TOKEN=TOKEN) as running:
        yield running


def socket_status(server, **options):
    try:
        with connect(server.url.replace("http", "ws") + "/v1/worlds/none/socket", proxy=None, **options) as socket:
            socket.send('{"op": "state"}')
            return json.loads(socket.recv(60))["error"]["status"]
    except InvalidStatus as error:
        return error.response.status_code


@pytest.mark.parametrize(
    "given", ["", "Bearer", "Bearer wrong", f"Basic {TOKEN}", TOKEN, f"Bearer {TOKEN}x", "Bearer é"]
)
@pytest.mark.parametrize("path", ["/v1/worlds", "/v1/levels", "/%761/worlds", "/v1/nowhere", "/v1"])
def test_a_wrong_token_is_refused(guarded, path, given):
    reply = guarded.send("GET", path, headers={"Authorization": given})
    refused(reply, 401, "Bearer")
    assert reply.headers["WWW-Authenticate"] == "Bearer"


def test_the_token_opens_http_and_sockets(guarded):
    assert guarded.send("GET", "/v1/worlds", headers=BEARER).status == 200
    assert socket_status(guarded) == socket_status(guarded, subprotocols=["bearer", "wrong"]) == 401
    assert socket_status(guarded, additional_headers=BEARER) == 404
    assert socket_status(guarded, subprotocols=["bearer", TOKEN]) == 404
    assert TOKEN not in guarded.log
    assert "ERROR" not in guarded.log


@pytest.mark.parametrize("path", ["/health", "/metrics", "/openapi.json"])
def test_what_holds_no_world_needs_no_token(guarded, path):
    assert guarded.send("GET", path).status == 200


def test_the_client_sends_the_token(guarded, monkeypatch):
    monkeypatch.setenv("SWEPTBOX_TOKEN", TOKEN)
    with Client(guarded.url) as client, client.create_world().connect() as world:
        assert world.step().tick == 1
    with Client(guarded.url, token="wrong") as client:
        with pytest.raises(Unauthorized):
            client.worlds()
        with pytest.raises(Unauthorized), client.world("any").connect():
            pass


@pytest.mark.parametrize("origin", ["https://other.example", "null", FRIEND, "http://127.0.0.1:1"])
def test_another_origin_cannot_drive_a_world(server, room, origin):
    form = {"Origin": origin, "Content-Type": "text/plain"}
    refused(server.send("POST", room + "/step", {}, form), 403, "--allow-origin")
    assert server.send("GET", room).json["tick"] == 0
    assert socket_status(server, origin=origin) == 403


def test_the_servers_own_pages_can(server, room):
    assert server.send("POST", room + "/step", {}, {"Origin": server.url}).status == 200
    assert socket_status(server, origin=server.url) == 404


def test_a_strangers_name_for_this_machine_is_refused(server, room):
    for name in "other.example:8000", "localhost.other.example", "127.0.0.1.other.example":
        refused(server.send("POST", room + "/step", {}, {"Host": name, "Origin": f"http://{name}"}), 403, name)
        refused(server.send("GET", room, headers={"Host": name}), 403, name)
    for name in "localhost:8000", "[::1]:8000", "game.localhost":
        assert server.send("GET", room, headers={"Host": name}).status == 200


def test_a_listed_origin_may_read_the_replies(guarded):
    asking = {"Access-Control-Request-Method": "PATCH", "Access-Control-Request-Headers": "authorization"}
    preflight = guarded.send("OPTIONS", "/v1/worlds", headers={"Origin": FRIEND, **asking})
    reply = guarded.send("POST", "/v1/worlds", {}, {"Origin": FRIEND, **BEARER})
    assert (preflight.status, reply.status) == (200, 201)
    assert preflight.headers["Access-Control-Allow-Origin"] == reply.headers["Access-Control-Allow-Origin"] == FRIEND
    refused(guarded.send("POST", "/v1/worlds", {}, {"Origin": "https://other.example", **BEARER}), 403)


def test_text_from_a_request_cannot_forge_a_log_line(server, room):
    server.send("GET", "/v1/worlds/x%0Aforged%1B")
    server.send("POST", room + "/step", {"\nforged\x1b": 1})
    assert "\\nforged" in server.log
    assert "\nforged" not in server.log
    assert "\x1b" not in server.log
