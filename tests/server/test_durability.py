"""Real servers, killed, starved of disk and started again."""

import itertools
import json
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from servers import COMMAND, ROOM, environment, refused, serving
from sweptbox import World
from sweptbox.definitions.limits import Limits
from sweptbox_client import Client, NotFound, Unreachable
from sweptbox_client.errors import StorageFailed
from sweptbox_server.storage import database
from sweptbox_server.storage.database import FILE_NAME, Database
from sweptbox_server.storage.schema import VERSION

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parent / "stores"
RIGHT = {"player": {"move": [1, 0]}}
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a running process's limits and counters")


def random_change(chance, number):
    """A call that a local world and a remote one both take."""
    inputs = {"player": {"move": [chance.uniform(-1, 1), 0], "jump": chance.random() < 0.3}}
    place = [chance.uniform(30, 130), chance.uniform(30, 50)]
    water = {"radius": 9, "position": place, "trigger": True, "zone": {"controller": {"acceleration": None}}}
    changes = {
        lambda world: world.step(number % 9, inputs=inputs): 20,
        lambda world: world.step(elapsed=place[0] / 999): 3,
        lambda world: world.add({"radius": 3, "position": place, "response": "bounce", "events": True}): 3,
        lambda world: world.update("player", position=place, controller={"boosts": 2}): 3,
        lambda world: world.step(2, update={"player": {"velocity": place}}, add=[water], erase=[(*place, 9, 40)]): 3,
        lambda world: world.edit_level(fill=[{"rect": (place[0], 75, 20, 30)}]): 2,
        lambda world: world.checkpoint(): 1,
        lambda world: world.reset(): 1,
        lambda world: world.load_level(ROOM, tile_size=16 + number % 3): 1,
    }
    return chance.choices(list(changes), changes.values())[0]


def hashes(world):
    """Of a world and of its reset point, which is all that a checkpoint changes."""
    start = world.clone()
    start.reset()
    return world.hash(), start.hash()


class Twin:
    """Changes a remote world until the server dies, and a local one with each change that was acknowledged."""

    def __init__(self, id):
        self.id = id
        self.chance = random.Random(id)
        self.count = 0
        self.local = World()
        self.local.load_level(ROOM)

    def drive(self, client):
        for self.count in itertools.count(self.count):  # noqa: B020
            self.unanswered = random_change(self.chance, self.count)
            try:
                self.unanswered(client.world(self.id))
            except Unreachable:
                return
            self.unanswered(self.local)

    def check(self, client):
        """The change in flight may have been stored or not, but never in part."""
        found = hashes(World.from_snapshot(client.world(self.id).snapshot()))
        if found != hashes(self.local):
            self.unanswered(self.local)
        assert found == hashes(self.local) and client.world(self.id).hash() == self.local.hash()


def test_a_resize_that_has_had_no_tick_survives_a_restart(tmp_path):
    def grow(world):
        world.step(30)
        world.update("player", size=[10, 30])

    local = World()
    local.load_level(ROOM)
    grow(local)
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        grow(client.create_world("a", level=ROOM))
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        assert client.world("a").hash() == local.hash()
        assert client.world("a").step().bodies == local.step().bodies


def test_every_acknowledged_change_survives_kill_9(tmp_path):
    twins = [Twin(id) for id in ("a", "A", "b")]
    chance = random.Random(1)
    for round in range(4):
        with serving("--state-dir", tmp_path) as server, Client(server.url) as client, ThreadPoolExecutor() as pool:
            for twin in twins:
                twin.check(client) if round else client.create_world(twin.id, level=ROOM)
            driving = [pool.submit(twin.drive, client) for twin in twins]
            time.sleep(chance.uniform(0.2, 0.7))
            server.process.kill()
            for future in driving:
                future.result()
    assert all(twin.count > 0 for twin in twins)


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_copies_deletions_and_the_last_reply_come_back(tmp_path, ending):
    step = {"ticks": 30, "inputs": RIGHT, "expect_tick": 0}
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        assert str(tmp_path) in server.log
        world = client.create_world("first", level=ROOM)
        world.clone("clone").remove("goal")
        world.clone("deleted").delete()
        client.world("restored").restore(world.snapshot())
        reply = world.step(**step)
        hashes = {summary.id: client.world(summary.id).hash() for summary in client.worlds()}
        getattr(server.process, ending)()
        server.process.wait(60)
    # Lower limits do not keep out what was accepted.
    with serving("--state-dir", tmp_path, "--max-bodies", 1, "--max-ticks", 1) as server, Client(server.url) as client:
        assert {summary.id: client.world(summary.id).hash() for summary in client.worlds()} == hashes
        assert client.world("first").step(**step) == reply
        assert "goal" in client.world("clone").reset().bodies
        with pytest.raises(NotFound):
            client.world("deleted").state()


def test_a_world_that_needed_a_raised_limit_comes_back(tmp_path):
    checkerboard = ("# " * 501 + "\n" + " #" * 501 + "\n") * 501
    with serving("--state-dir", tmp_path, "--max-edges", 3_000_000) as server, Client(server.url) as client:
        assert client.world("large").load_level(checkerboard).edge_count > Limits().max_edges
        before = client.world("large").hash()
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        assert client.world("large").hash() == before


def test_a_clean_stop_leaves_no_journal_to_replay(tmp_path):
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        client.create_world("a", level=ROOM).step()
    with closing(Database(tmp_path)) as store:
        saved, changes = store.load("a")
    assert (World.from_snapshot(saved.snapshot).tick, changes) == (1, [])


@linux
def test_a_full_disk_refuses_and_keeps_the_last_good_state(tmp_path):
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        world = client.create_world("a", level=ROOM)
        process = psutil.Process(server.process.pid)
        reply = world.step(5, inputs=RIGHT, expect_tick=0)
        good = world.hash()
        unlimited = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, ((tmp_path / f"{FILE_NAME}-wal").stat().st_size, unlimited[1]))
        for change in [
            lambda: world.step(30),
            lambda: world.add({"radius": 1}),
            lambda: world.load_level("##"),
            world.reset,
            world.clone,
            world.delete,
        ]:
            with pytest.raises(StorageFailed):
                change()
            assert [(summary.id, summary.tick) for summary in client.worlds()] == [("a", 5)]
            assert world.hash() == good
        assert refused(server.send("POST", "/v1/worlds"), 503, "disk") == "storage_failed"
        assert world.step(5, inputs=RIGHT, expect_tick=0) == reply
        process.rlimit(psutil.RLIMIT_FSIZE, unlimited)
        assert world.step().tick == 6
        good = world.hash()
        server.process.kill()
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        assert [client.world(summary.id).hash() for summary in client.worlds()] == [good]


@linux
def test_a_step_does_not_write_the_level_again(tmp_path):
    chance = random.Random(2)
    level = "P\n" + "\n".join("".join(chance.choices("# ", k=300)) for _ in range(300))
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        world = client.create_world(level=level)
        process = psutil.Process(server.process.pid)
        before = process.io_counters().write_chars
        for _ in range(50):
            world.step()
        assert process.io_counters().write_chars - before < 5 * len(world.snapshot())


def test_a_second_server_is_refused(tmp_path):
    Database(tmp_path).close()
    with serving("--state-dir", tmp_path) as server:
        command = [*COMMAND, "serve", "--port", "0", "--state-dir", str(tmp_path)]
        second = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment())
        assert second.returncode == 1
        assert f"{tmp_path} is in use by another server" in second.stderr
        assert server.send("POST", "/v1/worlds").status == 201


@pytest.mark.parametrize(
    ("statement", "named"),
    [(f"PRAGMA user_version = {VERSION + 1}", "upgrade"), ("PRAGMA application_id = 0", "another program")],
)
def test_a_database_that_is_not_ours_to_read_is_left_alone(tmp_path, statement, named):
    Database(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute(statement)
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(StorageFailed, match=named):
        Database(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_a_damaged_world_stops_the_start(tmp_path):
    shutil.copy(FIXTURES / "1" / FILE_NAME, tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, database:
        database.execute("UPDATE worlds SET snapshot = substr(snapshot, 1, 99) WHERE id = 'room'")
    command = [*COMMAND, "serve", "--port", "0", "--state-dir", str(tmp_path)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment())
    assert ended.returncode == 1
    assert "'room' cannot be brought back" in ended.stderr
    assert "Traceback" not in ended.stderr


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_the_store_of_every_version_opens(tmp_path, version):
    """The files are those of a killed server. Never make them again: they stand for users' own."""
    shutil.copytree(FIXTURES / str(version), tmp_path, dirs_exist_ok=True)
    expected = json.loads((FIXTURES / str(version) / "expected.json").read_text())
    with serving("--state-dir", tmp_path) as server:
        for id, world in expected.items():
            assert server.send("POST", f"/v1/worlds/{id}/step", world["last_step"]).json["tick"] == world["tick"]
            bodies = server.send("GET", f"/v1/worlds/{id}").json["bodies"]
            assert bodies.keys() == world["positions"].keys()
            for name, position in world["positions"].items():
                assert bodies[name]["position"] == pytest.approx(position)


def test_a_new_database_has_the_tables_of_an_upgraded_one(tmp_path):
    def layout(folder):
        Database(folder).close()
        with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
            names = connection.execute("SELECT type, name FROM sqlite_master ORDER BY name").fetchall()
            columns = 'SELECT name, type, "notnull", pk FROM pragma_table_info(?)'
            return [(kind, name, connection.execute(columns, (name,)).fetchall()) for kind, name in names]

    assert layout(tmp_path / "new") == layout(shutil.copytree(FIXTURES / "1", tmp_path / "upgraded"))


def test_a_journal_s_edit_level_and_a_stored_reply_of_an_older_server_are_read(tmp_path):
    shutil.copy(FIXTURES / "1" / FILE_NAME, tmp_path)
    local = World()
    local.load_level(ROOM)
    with closing(Database(tmp_path)) as store:
        old = store.load("room")[0]
        store.write({"retried": old})  # Without the journal, so that its stored reply is that of the last step
        store.write({"edited": old._replace(snapshot=local.snapshot())})
        store.write({"edited": b'["edit_level", [], {"erase": [[0, 0, 8, 8]]}]'})
    local.edit_level(erase=[[0, 0, 8, 8]])
    step, reply = json.loads(old.retry)
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        assert client.world("edited").hash() == local.hash()
        later_fields = {"added": [], "removed": [], "results": [], "skipped": [], "cancelled": False}
        assert server.send("POST", "/v1/worlds/retried/step", step).json == reply | later_fields


def test_no_statement_has_numbered_placeholders():
    """Python 3.12.1 takes them for named ones, and warns if they are given a tuple."""
    sources = [path.read_text("utf-8") for path in Path(database.__file__).parent.glob("*.py")]
    assert any("VALUES (?" in source for source in sources)
    assert not any(re.search(r"\?\d", source) for source in sources)
