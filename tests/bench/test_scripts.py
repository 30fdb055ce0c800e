"""The tables of benchmarks/calls.py and benchmarks/verbs.py."""

import importlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def scripts_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")


@pytest.fixture
def calls():
    for package in ("pyb2d3", "pymunk", "rapier3d"):
        pytest.importorskip(package)
    return importlib.import_module("calls")


@pytest.fixture
def verbs():
    return importlib.import_module("verbs")


def table(output):
    """The cells of each row, without the heading."""
    lines = [line for line in output.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[2:]]


def test_named_rows_of_calls_end_valid_on_both_sides(calls, capsys):
    names = ["players", "sight", "room", "room-socket", "update"]
    calls.main([*names, "--rounds", "1"])
    rows = table(capsys.readouterr().out)
    assert [row[0] for row in rows] == names
    assert [bool(row[-1]) for row in rows] == [True, True, True, True, False]


def test_a_named_verb_gets_a_time_for_each_way_and_size(verbs, capsys):
    verbs.main(["hash", "--seconds", "0"])
    ((name, *times),) = table(capsys.readouterr().out)
    assert name == "hash" and len(times) == 6


@pytest.mark.parametrize("script", ["calls", "verbs"])
def test_an_unknown_name_is_refused(script, request, capsys):
    with pytest.raises(SystemExit, match="2"):
        request.getfixturevalue(script).main(["hail"])
    assert "'hail'" in capsys.readouterr().err


def test_each_verb_does_the_same_in_every_way_and_keeps_the_bodies(verbs, server_url):
    stage = verbs.Stage(10)
    with verbs.subjects(server_url) as worlds:
        for name, verb in verbs.VERBS.items():
            hashes = set()
            for world in worlds:
                verbs.time_verb(verb, world, stage, seconds=0)
                hashes.add(world.hash())
                assert len(world.ids) == 10, name
            assert len(hashes) == 1, name


@pytest.mark.parametrize("count", [10, 10_000])
def test_the_block_of_edit_level_changes_the_level_each_time(verbs, count):
    world = verbs.World.from_snapshot(verbs.Stage(count).snapshot)
    edges = len(world.edges)
    verb = verbs.VERBS["edit_level"]
    verb.call(world, None)
    assert len(world.edges) > edges
    verb.after(world, None)
    assert len(world.edges) == edges
