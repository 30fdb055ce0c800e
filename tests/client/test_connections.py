"""The client in forked children, behind things that are not Sweptbox, and on connections that close."""

import multiprocessing
import os
import socket
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from websockets.sync.server import serve

from servers import ROOM, wait_for
from sweptbox_client import Client, Unreachable, transports
from sweptbox_gym import make_vec

forking = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork:DeprecationWarning")


def in_children(*calls):
    children = [multiprocessing.get_context("fork").Process(target=call) for call in calls]
    for child in children:
        child.start()
    for child in children:
        child.join(120)
        child.kill()
    assert [child.exitcode for child in children] == [0] * len(calls)


@forking
@pytest.mark.parametrize("over_sockets", [False, True])
def test_forked_children_get_their_own_replies_and_leave_the_parent_connected(client, over_sockets):
    def play(world, connection):
        for tick in range(1, 101):
            state = world.step()
            assert (state.id, state.tick) == (world.id, tick)
        connection.__exit__(None, None, None)
        client.close()

    worlds = [client.create_world() for _ in range(3)]
    connections = [world.connect() if over_sockets else nullcontext(world) for world in worlds]
    used = [connection.__enter__() for connection in connections]
    in_children(*(lambda pair=pair: play(*pair) for pair in zip(used, connections, strict=True)))
    assert [world.step().tick for world in used] == [101] * 3
    for world, connection in zip(worlds, connections, strict=True):
        connection.__exit__(None, None, None)
        world.delete()


@forking
def test_a_forked_child_steps_served_environments_and_does_not_delete_them(server_url):
    here, there = (make_vec("Platformer-v0", 2, levels=[ROOM], url=url) for url in (None, server_url))
    for envs in here, there:
        envs.reset(seed=1)

    def play():
        assert there.step([2, 2])[0].tolist() == here.step([2, 2])[0].tolist()
        there.close()

    in_children(play)
    assert there.reset(seed=2)[0].tolist() == here.reset(seed=2)[0].tolist()
    there.close()


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("status", "media_type", "content"),
    [
        (200, "text/html; charset=utf-8", b"<h1>Sign in</h1>"),
        (200, "application/json", b'{"ok": true}'),
        (200, "application/msgpack", b"<h1>Sign in</h1>"),
        (200, "", b""),
        (502, "text/html", b"<h1>Bad gateway</h1>"),
        (404, "application/json", b'{"code": "not_found", "detail": "no such service"}'),
    ],
)
def test_a_reply_that_is_not_sweptbox_s_is_a_clear_error(status, media_type, content):
    class Page(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            head = f"HTTP/1.1 {status} -\r\nContent-Type: {media_type}\r\nContent-Length: {len(content)}\r\n"
            self.wfile.write(head.encode() + b"Connection: close\r\n\r\n" + content)

        do_GET = do_POST = do_DELETE = answer

    with running(ThreadingHTTPServer(("127.0.0.1", 0), Page)) as url, Client(url) as client:
        world = client.world("a")
        for call in world.snapshot, world.image, world.step, world.checkpoint, world.delete, world.connect().__enter__:
            with pytest.raises(Unreachable, match=f"status {status}.* not as Sweptbox does"):
                call()


@pytest.mark.parametrize("reply", [None, "hello", b"\x01"])
def test_so_is_a_socket_s_message(reply):
    def answer(connection):
        for message in connection:
            connection.send(reply or message)

    with (
        running(serve(answer, "127.0.0.1", 0)) as url,
        Client(url).world("a").connect() as world,
        pytest.raises(Unreachable, match="not as Sweptbox does"),
    ):
        world.step()


class Relay:
    """Passes bytes to a server. It can close its connections as idle: now, or just as the next request comes."""

    def __init__(self, url):
        self._target = "127.0.0.1", urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = []
        self._doomed = []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                pair = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += pair
                for ends in pair, pair[::-1]:
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while (data := source.recv(65536)) and source not in self._doomed:
                target.sendall(data)
        self._hang_up(source, target)

    def _hang_up(self, *sockets):
        for connection in sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close_at_next_request(self):
        self._doomed = self._sockets[:]

    def close_now(self):
        self._hang_up(*self._sockets)

    def stop(self):
        self._hang_up(self._listener, *self._sockets)
        for connection in self._listener, *self._sockets:
            connection.close()


@pytest.fixture
def relay(server_url):
    made = Relay(server_url)
    yield made
    made.stop()


def test_a_step_does_not_go_out_on_a_connection_that_may_be_closing_as_idle(relay):
    with Client(relay.url) as client:
        world = client.create_world()
        time.sleep(transports.IDLE_SECONDS)
        relay.close_at_next_request()
        assert world.step().tick == 1
        world.delete()


def test_only_what_is_safe_to_repeat_is_sent_again_on_a_new_connection(relay, monkeypatch):
    monkeypatch.setattr(transports, "IDLE_SECONDS", 1000)
    with Client(relay.url) as client:
        world = client.create_world()
        for call in world.hash, world.query, lambda: world.step(expect_tick=0):
            relay.close_at_next_request()
            call()
        relay.close_at_next_request()
        with pytest.raises(Unreachable):
            world.step()
        assert world.tick == 1
        world.delete()


def test_a_socket_that_was_closed_while_idle_is_opened_again(relay):
    with Client(relay.url) as client, client.create_world().connect() as world:
        world.step()
        relay.close_now()
        wait_for(lambda: vars(vars(world)["_transport"])["_connection"].close_code)
        assert world.step().tick == 2
        world.delete()
    with pytest.raises(Unreachable):
        world.step()
