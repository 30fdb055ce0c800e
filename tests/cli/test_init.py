"""`sweptbox show --init`."""

import json
import tomllib
from pathlib import Path

import pytest

from cli.game_files import FLAT, lines, project, room, write
from levels.level_samples import LUA
from sweptbox import Limits
from sweptbox_server.cli.choosing import Selection
from sweptbox_server.games.opening import open_level


def written(name="sweptbox.toml"):
    return tomllib.loads(Path(name).read_text("utf-8"))


def contents(file, **flags):
    (level,) = Selection([file], flags, None, Limits())
    world, report = open_level(level, Limits())
    return world.settings, world.bodies(), report.edge_count


@pytest.mark.parametrize("text", [FLAT, LUA, "#####\n#@$.#\n#####", project([room("One", "Goal")]), None])
def test_with_no_advice_the_file_gives_the_same_world(run, text):
    file = "level" if text else "keep"
    write("level", text or "")
    before = contents(file)
    assert run("show", file, "--init")[0] == 0
    assert contents(file) == before
    assert written()["level"]["player"]["controller"].keys() >= {"speed"}


def test_the_file_holds_the_advice_and_leaves_none(run):
    write("game/a.txt", "w....w\nw....w\nw....w\nwA..Xw\nwwwwww")
    code, printed, _ = run("show", "game/a.txt", "--init")
    level = written("game/sweptbox.toml")["level"]
    assert level["legend"] == {"w": "solid", "A": "player", "X": "goal"}
    assert level["player"] == {"size": [16, 38], "controller": {"speed": 280, "jump_speed": 650}}
    assert (code, lines(printed, "config"), lines(printed, "warning")) == (0, ["game/sweptbox.toml"], [])


def test_flags_are_written_and_names_stay_text(run):
    write("a.ldtk", project([room("One")]))
    names = ['a"\n[check]\nall = true', "back\\slash", "a.b", "#", "\x1b[2J", "\u6249", "nan", ""]
    legend = dict.fromkeys(names, "coin") | {"Box": {"body": {"layer": "null", "data": [None, {"a b": 1.5}]}}}
    flags = {"legend": legend, "max_fall_speed": None, "player": {"radius": 4}, "solid_layers": ["Collisions"]}
    before = contents("a.ldtk", **flags)
    words = [word for name, value in flags.items() for word in ("--" + name.replace("_", "-"), json.dumps(value))]
    assert run("show", "a.ldtk", "--init", *words)[0] == 0
    assert written()["check"] == {} and list(written()["level"]["legend"]) == list(legend)
    assert contents("a.ldtk") == before
    assert next(iter(Selection(["a.ldtk"], {}, None, Limits()))).options["legend"] == legend


def test_an_advised_start_is_only_for_the_level_that_lacks_one(run):
    write("a.ldtk", project([room("Same", player=False)], [room("Same"), room("Last", player=False)]))
    marked = contents("a.ldtk", level=1)[1]["player"].position
    assert run("show", "a.ldtk", "--level", "all", "--init")[0] == 0
    assert list(written()["per_level"]) == ["a.ldtk:0", "a.ldtk:Last"]
    assert "player" in contents("a.ldtk", level=2)[1]
    assert contents("a.ldtk", level=1)[1]["player"].position[0] == marked[0]


@pytest.mark.parametrize(
    ("existing", "flags"), [("game/sweptbox.toml", []), ("sweptbox.toml", []), ("my.toml", ["--config", "my.toml"])]
)
def test_no_file_is_overwritten_or_hidden(run, existing, flags):
    write("game/a.txt", FLAT)
    write(existing, "# mine")
    code, _, errors = run("show", "game/a.txt", "--init", *flags)
    assert code == 2 and f"{existing} exists already" in errors
    assert [path.read_text() for path in Path().rglob("*.toml")] == ["# mine"]


def test_nothing_is_written_for_a_level_that_does_not_load(run):
    write("a.tmx", "<map")
    assert run("show", "a.tmx", "--init")[0] == 1
    assert not Path("sweptbox.toml").exists()


def test_guesses_and_unknown_objects_are_comments_that_no_name_can_leave(run):
    write("a.ldtk", project([room("One", 'Coin"\n', "Zq\n[x]")]))
    _, printed, _ = run("show", "a.ldtk", "--init")
    assert 'player from "Player" x 1' in lines(printed, "guess")
    text = Path("sweptbox.toml").read_text("utf-8")
    assert written()["level"]["legend"] == {} and '# Left out until they have an entry: "Zq\\n[x]"' in text
    guesses = [line.removeprefix("# ") for line in text.splitlines() if line.startswith('# "')]
    assert tomllib.loads("\n".join(guesses)) == {"Player": "player", 'Coin"\n': "coin", "wall": "solid"}


def test_levels_that_differ_in_gravity_are_refused_and_a_puzzle_adds_nothing_to_the_legend(run):
    write("a.txt", "#....#\n#....#\n#....#\n#P..X#\n######")
    write("b.xsb", "; 1\n#####\n#@$.#\n#####")
    code, _, errors = run("show", "a.txt", "b.xsb", "--init")
    assert code != 0
    assert 'differ in gravity: "a.txt", "b.xsb"' in errors
    assert not Path("sweptbox.toml").exists()
    _, printed, _ = run("show", "a.txt", "b.xsb", "--init", "--gravity", "0,0")
    assert written()["level"]["legend"] == {"X": "goal"}
    assert lines(printed, "format") == ["ascii", "sokoban"]
