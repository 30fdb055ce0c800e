"""A damaged state folder never starts with less in silence, and a salvage starts with what is left."""

import logging
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from servers import COMMAND, ROOM, environment, serving
from sweptbox_client import Client
from sweptbox_client.errors import StorageFailed
from sweptbox_server.storage import integrity
from sweptbox_server.storage.database import FILE_NAME, Database
from sweptbox_server.storage.schema import StoredWorld

pytestmark = pytest.mark.slow

FIRST_VERSION = Path(__file__).parent / "stores" / "1" / FILE_NAME
LOG = f"{FILE_NAME}-wal"
SAVED = StoredWorld(b"{}", b"null", b"a snapshot" * 600, b"physics")
CHANGES = [b"change %d" % number for number in range(20)]
WHOLE = {"a": (SAVED, CHANGES), "b": (SAVED, [])}


def fill(store):
    for id in "a", "gone", "b":
        store.write({id: SAVED})
    store.write({"gone": None})
    for change in CHANGES:
        store.write({"a": change})


@pytest.fixture
def stopped(tmp_path):
    with closing(Database(tmp_path / "stopped")) as store:
        fill(store)
    return tmp_path / "stopped"


@pytest.fixture
def killed(tmp_path):
    """The files as they are while the database is open."""
    with closing(Database(tmp_path / "open")) as store:
        fill(store)
        return shutil.copytree(tmp_path / "open", tmp_path / "killed")


def contents(folder, **options):
    with closing(Database(folder, **options)) as store:
        return {id: store.load(id) for id in store.ids()}


def execute(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database, database:
        database.execute(statement)


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place // 8] ^= 1 << place % 8
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("state", "name"), [("killed", LOG), ("stopped", FILE_NAME), ("killed", integrity.MARK_FILE_NAME)]
)
def test_any_flipped_bit_is_harmless_or_refused_and_salvaged(request, tmp_path, state, name):
    original = request.getfixturevalue(state)
    chance = random.Random(1)
    refusals = 0
    used = [place for place, byte in enumerate((original / name).read_bytes()) if byte and byte not in b"a snapshot"]
    for number in range(60):
        folder = shutil.copytree(original, tmp_path / str(number))
        flip(folder / name, 8 * chance.choice(used) + chance.randrange(8))
        try:
            assert contents(folder) == WHOLE
        except StorageFailed as error:
            refusals += 1
            with pytest.raises(StorageFailed):  # A refusal does not make the loss final.
                contents(folder)
            if "--salvage" in str(error):
                left = contents(folder, salvage=True)
                assert all(saved == SAVED and changes == CHANGES[: len(changes)] for saved, changes in left.values())
                assert contents(folder) == left
    assert (refusals > 0) == (name != integrity.MARK_FILE_NAME)


@pytest.mark.parametrize(
    ("statement", "named", "left"),
    [
        ("UPDATE changes SET change = x'00' WHERE number = 9", "the last 12 changes of the world 'a'", CHANGES[:8]),
        ("DELETE FROM changes WHERE number = 9", "the last 11 changes of the world 'a'", CHANGES[:8]),
        ("DELETE FROM changes WHERE number = 20", "the end of a world's journal", CHANGES[:19]),
        ("UPDATE worlds SET limits = x'00' WHERE id = 'a'", "the world 'a' is damaged", None),
        ("DELETE FROM worlds WHERE id = 'a'", "a world", None),
    ],
)
def test_a_wrong_row_is_named_and_the_rest_is_salvaged(stopped, statement, named, left):
    execute(stopped, statement)
    damaged = (stopped / FILE_NAME).read_bytes()
    with pytest.raises(StorageFailed, match=f"{named}.*--salvage"):
        contents(stopped)
    assert contents(stopped, salvage=True) == {"b": WHOLE["b"]} | ({"a": (SAVED, left)} if left else {})
    assert [path.read_bytes() for path in stopped.glob(f"damaged-*/{FILE_NAME}")] == [damaged]


@pytest.mark.parametrize("name", [FILE_NAME, LOG])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["deleted", "emptied"])
def test_a_lost_file_is_missed(killed, name, damage):
    damage(killed / name)
    with pytest.raises(StorageFailed, match=r"24 stored changes are missing, which were to 'a', 'gone', 'b'"):
        contents(killed)
    assert contents(killed, salvage=True) == {}


def test_an_emptied_file_is_missed_without_a_mark_too_but_a_first_start_may_be_cut_short(tmp_path):
    (tmp_path / FILE_NAME).touch()
    for _ in range(2):
        with pytest.raises(StorageFailed, match="is empty"):
            contents(tmp_path)
        (tmp_path / integrity.MARK_FILE_NAME).touch()
    Database(tmp_path / "new").close()
    (tmp_path / "new" / FILE_NAME).write_bytes(b"")
    assert contents(tmp_path / "new") == {}


def test_a_refusal_keeps_all_of_a_damaged_log(killed):
    place = 4 * (killed / LOG).stat().st_size
    flip(killed / LOG, place)
    with pytest.raises(StorageFailed, match="missing"):
        contents(killed)
    flip(killed / LOG, place)
    assert contents(killed) == WHOLE


def test_a_mark_may_lag_or_be_missing_and_stays_short(stopped, monkeypatch):
    lagging = (stopped / integrity.MARK_FILE_NAME).read_bytes()[:-5]
    monkeypatch.setattr(integrity, "SPARE_LINES", 3)
    with closing(Database(stopped)) as store:
        for change in CHANGES:
            store.write({"b": change})
        store.write({"b": None})
    assert (stopped / integrity.MARK_FILE_NAME).read_bytes().count(b"\n") <= 7
    (stopped / integrity.MARK_FILE_NAME).write_bytes(lagging)
    assert contents(stopped) == {"a": WHOLE["a"]}
    (stopped / integrity.MARK_FILE_NAME).unlink()
    assert contents(stopped) == {"a": WHOLE["a"]}


def test_salvaging_a_whole_folder_changes_nothing(killed, caplog):
    with caplog.at_level(logging.WARNING):
        assert contents(killed, salvage=True) == WHOLE
    assert not caplog.text and not list(killed.glob("damaged-*"))


def test_every_commit_is_synced_in_full(tmp_path, monkeypatch):
    connections = []
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda *given, **more: connections.append(connect(*given, **more)) or connections[-1]
    )
    with closing(Database(tmp_path)):
        assert [connections[-1].execute(f"PRAGMA {name}").fetchone() for name in ("synchronous", "fullfsync")] == [
            (2,),
            (1,),
        ]


def test_a_server_refuses_a_damaged_log_until_it_is_told_to_salvage(tmp_path):
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        world = client.create_world("a", level=ROOM)
        hashes = {}
        for tick in range(1, 21):
            world.step(inputs={"player": {"move": (1, 0)}})
            hashes[tick] = world.hash()
        server.process.kill()
    flip(tmp_path / LOG, 8 * ((tmp_path / LOG).stat().st_size * 2 // 3))
    command = [*COMMAND, "serve", "--port", "0", "--state-dir", str(tmp_path)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment())
    assert ended.returncode == 1 and "which were to 'a'" in ended.stderr and "Traceback" not in ended.stderr
    with serving("--state-dir", tmp_path, "--salvage") as server, Client(server.url) as client:
        state = client.world("a").state()
        assert state.tick < 20 and state.hash == hashes[state.tick]
        assert "salvaging" in server.log and "other physics" not in server.log


def test_a_journal_of_other_physics_is_logged_and_what_cannot_be_replayed_is_salvaged(tmp_path):
    shutil.copy(FIRST_VERSION, tmp_path)
    with closing(Database(tmp_path)) as store:
        ids = store.ids()
        store.write({"room": b'["remove", ["nobody"], {}]'})
        store.write({"unreadable": SAVED})
    with serving("--state-dir", tmp_path, "--salvage") as server, Client(server.url) as client:
        assert [world.id for world in client.worlds()] == ids
        assert "the world room is replayed from a journal" in server.log and "without its last 1 changes" in server.log
        assert "'unreadable' cannot be brought back" in server.log
    assert {len(contents(copy)) for copy in tmp_path.glob("damaged-*")} == {len(ids) + 1}
