"""The client, over HTTP and over a socket, beside a local world."""

import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from servers import ROOM, serving
from sweptbox import Body, Effect, Input, World
from sweptbox.definitions.queries import Ray
from sweptbox.errors import InvalidLevel, LimitExceeded
from sweptbox_client import Client, Conflict, InvalidInput, NotFound, RemoteWorld, Unreachable, transports
from sweptbox_server.routes import levels, replays, worlds
from sweptbox_server.routes.operation import Operation

RIGHT = {"player": Input(move=(1, 0))}
MAPS_BY_ID = {"bodies", "levels", "levels_3d"}


@pytest.fixture(params=["http", "socket"])
def world(request, client):
    made = client.create_world(level=ROOM)
    if request.param == "http":
        yield made
    else:
        with made.connect() as connected:
            yield connected


@pytest.fixture
def local():
    made = World()
    made.load_level(ROOM)
    return made


def test_effects_parents_and_lifetimes_give_what_local_ones_give(world, local):
    spring = {"id": "spring", "radius": 30, "position": local.body("player").position, "trigger": True}
    spring |= {"mask": "player", "on_enter": {"$other": {"velocity": (None, -300)}, "goal": Effect(active=False)}}
    sword = Body(id="sword", radius=40, trigger=True, parent="player", lifetime=0.25)
    for call in [
        lambda twin: twin.add(spring, sword),
        lambda twin: twin.update("spring", on_exit={"goal": Effect(position="$self"), "coin": {"position": (9, 9)}}),
        lambda twin: outcome(twin.step(5)),
        lambda twin: (twin.bodies(), twin.hash()),
        lambda twin: twin.step(20).removed,
    ]:
        assert call(world) == call(local)
    assert "sword" not in local.ids and not local.body("goal").active


def outcome(state):
    return state.tick, state.time, state.alpha, state.stopped, dict(state.bodies), list(state.events)


def test_the_verbs_give_what_local_ones_give(world, local):
    for call in [
        lambda twin: twin.load_level(ROOM.encode(), tile_size=20),
        lambda twin: twin.add(Body(radius=2, position=(60, 30), events=True), {"id": "a", "size": (2, 2)}),
        lambda twin: twin.update("player", controller={"boosts": 1}),
        lambda twin: twin.remove("a"),
        lambda twin: [outcome(state) for state in twin.rollout([[{"ticks": 50, "inputs": RIGHT}], []], until=["coin"])],
        lambda twin: outcome(twin.step(20, inputs=RIGHT)),
        lambda twin: outcome(twin.step(elapsed=0.11, inputs={"player": Input(boost=True)}, select=["player"])),
        lambda twin: outcome(twin.step(inputs={"player": Input(move=None)})),
        lambda twin: outcome(twin.state([])),
        lambda twin: twin.query(Ray(start=(40, 40), end=(40, 400)), {"type": "nearest", "position": (40, 40)}),
        lambda twin: (twin.body("player"), twin.bodies(), twin.hash(), twin.clone().hash()),
        lambda twin: outcome(twin.reset()),
    ]:
        assert call(world) == call(local)


def test_arrays_are_those_of_a_local_world(world, local):
    starts = np.array([[70.0, 20], [8, 8], [40, 20]])
    ends = np.array([[70.0, 30], [9, 9], [40, 200]])
    remote_hits, local_hits = (twin.cast_rays(starts, ends, triggers=True) for twin in (world, local))
    for name in "fraction", "point", "normal", "inside", "body":
        np.testing.assert_array_equal(getattr(remote_hits, name), getattr(local_hits, name))
    for twin in world, local:
        twin.add_many(Body(radius=2, mask="level"), starts, ends)
        twin.step(5)
    for name in "tick", "ids", "positions", "velocities":
        np.testing.assert_array_equal(getattr(world, name), getattr(local, name))


def test_a_snapshot_moves_between_a_server_and_a_process(world, local):
    local.step(9, inputs=RIGHT)
    assert world.restore(local.snapshot()).tick == 9
    assert World.from_snapshot(world.snapshot()).hash() == local.hash()


def test_what_only_a_server_has(client, world):
    events = world.step(60, inputs=RIGHT).events
    assert world.watch(after=1).events == events[1:]
    assert world.state().settings.gravity == (0, 2400)
    assert len(world.level().edges) == world.level().edge_count == 8
    assert world.image().startswith(b"\x89PNG")
    assert "P" in client.levels()["room"]
    assert world.id in [summary.id for summary in client.worlds()]
    world.delete()
    with pytest.raises(NotFound):
        world.state()


def test_a_built_in_3d_level_is_drawn_from_each_side(client):
    made = client.create_world(level=client.levels_3d()["keep"], dimensions=3)
    with made.connect() as connected:
        for world in made, connected:
            assert world.image("angle") == world.image()
            assert len({world.image(view) for view in ("above", "side", "angle")}) == 3
    made.delete()


def test_a_game_s_files_are_listed_and_opened(client, world):
    files = {"a.txt": ROOM.encode(), "b.txt": ROOM, "sweptbox.toml": "settings.gravity = [0, 900]"}
    found = client.find_levels(files, path="b.txt")
    assert ([level.path for level in found.levels], found.chosen) == (["a.txt", "b.txt"], 1)
    opened = world.open(files, path="b.txt", player={"size": (8, 8)})
    assert (opened.settings.gravity, opened.level.edge_count) == ((0, 900), 8)
    assert world.body("player").size == (8, 8)
    with pytest.raises(Conflict, match="expect_origin"):
        world.open(files, expect_origin="another")
    assert world.open(files, expect_origin=opened.level.origin, gravity=None).settings.gravity != (0, 900)
    with pytest.raises(InvalidInput, match="by its path"):
        world.open("a.txt")


def test_a_restore_can_expect_a_revision(world):
    snapshot = world.snapshot()
    revision = world.watch().revision
    world.step()
    with pytest.raises(Conflict, match="expect_revision"):
        world.restore(snapshot, expect_revision=revision)
    assert world.restore(snapshot, expect_revision=world.watch().revision).tick == 0


def test_a_pickled_world_is_the_same_world(client):
    world = client.create_world(level=ROOM)
    assert pickle.loads(pickle.dumps(world)).step().tick == 1
    assert pickle.loads(pickle.dumps(client)).world(world.id).step().tick == 2
    with world.connect() as connected, pytest.raises(TypeError, match="`connect`"):
        pickle.dumps(connected)
    assert world.step().tick == 3


def test_a_socket_that_is_used_after_its_block_says_so(client):
    with client.create_world().connect() as connected:
        pass
    with pytest.raises(Unreachable, match="`with` block"):
        connected.step()


def test_a_token_may_end_in_a_line_break():
    with serving(SWEPTBOX_TOKEN="secret\n") as server, Client(server.url, token="secret\r\n") as client:
        assert client.worlds() == []


def with_unknown_fields(value, is_by_id=False):
    """A reply with one more field in each of its objects. In a map by id or name, that would be one more item."""
    if isinstance(value, list):
        return [with_unknown_fields(item) for item in value]
    if not isinstance(value, dict):
        return value
    if is_by_id:
        return {id: with_unknown_fields(item) for id, item in value.items()}
    fields = {name: with_unknown_fields(field, name in MAPS_BY_ID) for name, field in value.items()}
    return fields | {"from_a_later_version": {"a": [1]}}


def test_unknown_fields_of_a_reply_are_passed_over_at_every_depth(client, world, monkeypatch):
    water = {"radius": 9, "trigger": True, "zone": {"controller": {"speed": 1}}}
    lift = {"size": (4, 4), "movability": "immovable", "path": {"points": [(9, 9)], "speed": 1}}
    walker = {"radius": 2, "position": (100, 30), "controller": {"patrol": {"move": (1, 0)}}}
    ray = Ray(start=(40, 40), end=(40, 400))

    def play():
        return [
            world.load_level(ROOM),
            world.add(water | {"id": "water"}, lift | {"id": "lift"}, walker | {"id": "walker"}),
            world.rollout([[{"ticks": 30, "inputs": RIGHT}]]),
            world.step(30, inputs=RIGHT, queries=[ray]),
            world.query(ray),
            world.update("walker", radius=3),
            world.edit_level(erase=[(0, 0, 8, 8)]),
            world.watch().events,
            world.state(),
            world.level(),
            world.bodies(),
            world.hash(),
            world.cancel(),
            world.restore(world.snapshot()),
            world.reset(),
            client.levels(),
            world.id in [summary.id for summary in client.worlds()],
        ]

    expected = play()
    decode = transports.decode
    monkeypatch.setattr(transports, "decode", lambda *arguments: with_unknown_fields(decode(*arguments)))
    assert play() == expected
    with pytest.raises(NotFound):
        world.body("nobody")


def test_environments_pass_over_unknown_fields_too(client, monkeypatch):
    def play():
        with client.create_environments(num_envs=2, levels=[ROOM]) as environments:
            environments.reset(seeds=[1, 2])
            return environments.interface, environments.step([1, 2]).observations.tolist()

    expected = play()
    decode = transports.decode
    monkeypatch.setattr(transports, "decode", lambda *arguments: with_unknown_fields(decode(*arguments)))
    assert play() == expected


def test_a_path_brings_its_companions(world, tmp_path):
    (tmp_path / "tiles.tsx").write_text('<tileset tilewidth="8" tileheight="8" tilecount="1"/>')
    (tmp_path / "map.tmx").write_text(
        '<map orientation="orthogonal" width="1" height="1" tilewidth="8" tileheight="8">'
        '<tileset firstgid="1" source="tiles.tsx"/>'
        '<layer name="solid" width="1" height="1"><data encoding="csv">1</data></layer></map>'
    )
    assert world.load_level(tmp_path / "map.tmx").edge_count == 4


def test_numpy_values_are_numbers(world):
    assert world.step(np.int64(2), inputs={"player": {"move": np.float32([1, 0]), "jump": np.True_}}).tick == 2


@pytest.mark.parametrize(
    ("error", "named", "call"),
    [
        (InvalidInput, "elapsed", lambda world: world.step(elapsed=float("nan"))),
        (InvalidInput, "cannot be written", lambda world: world.step(10**30)),
        (InvalidInput, "id", lambda world: world.remove("../..")),
        (InvalidInput, r"ends has the shape .* needs \(1, 2\)", lambda world: world.cast_rays([[0, 0]], [])),
        (LimitExceeded, "max_ticks", lambda world: world.step(10**8)),
        (InvalidLevel, "binary", lambda world: world.load_level(b"\x89PNG\r\n\x1a\n\0\0\0\r")),
        (Conflict, "expect_tick", lambda world: world.step(expect_tick=5)),
        (NotFound, "nobody", lambda world: world.body("nobody")),
    ],
)
def test_errors_are_those_of_the_core(world, error, named, call):
    with pytest.raises(error, match=named):
        call(world)
    assert world.step().tick == 1


def test_threads_may_share_a_world(world):
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: world.step().tick, range(100))) == list(range(1, 101))


def test_each_operation_is_a_method():
    routes = [*worlds.router.routes, *levels.router.routes, *replays.router.routes]
    operations = [route for route in routes if isinstance(route, Operation)]
    assert len(operations) > 20
    assert all(hasattr(RemoteWorld if "{id}" in route.path else Client, route.name) for route in operations)


def test_no_server_is_a_clear_error():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match="sweptbox serve"):
            Client(f"http://127.0.0.1:{unused.getsockname()[1]}").worlds()
    with pytest.raises(InvalidInput, match="http://"):
        Client("localhost:8000")


def test_a_connection_that_the_server_closed_is_not_used_again():
    def answer_and_hang_up():
        with listener.accept()[0] as connection:
            connection.recv(4096)
            head = b"HTTP/1.1 200 OK\r\nContent-Type: application/msgpack\r\nContent-Length: 9\r\n\r\n"
            connection.sendall(head + b"\x81\xa6worlds\x90")

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(10)
        with Client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
            for _ in range(2):
                answered = pool.submit(answer_and_hang_up)
                assert client.worlds() == []
                answered.result()


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 307 Moved\r\nLocation: /v1/levels\r\nContent-Length: 0\r\n\r\n"])
def test_a_request_is_not_sent_again_after_a_hang_up_or_a_redirect(reply):
    def answer():
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(10)
        answered = pool.submit(answer)
        with Client(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=5) as client, pytest.raises(Unreachable):
            client.worlds()
        answered.result()
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_client_loads_neither_the_engine_nor_the_server():
    code = "import sys, sweptbox_client; print({'numba', 'fastapi', 'sweptbox_server'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_copies_cannot_share_an_id(world, local):
    for twin in world, local:
        with pytest.raises(InvalidInput, match="generated ids"):
            twin.add_many({"id": "a", "radius": 1}, [[0, 0]])
