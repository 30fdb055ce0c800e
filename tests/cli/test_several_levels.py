"""`sweptbox check` on several files, and on every level of one."""

import json
import re
from pathlib import Path

import pytest

from cli.game_files import FLAT, WALL, lines, project, room, write

pytestmark = pytest.mark.slow

SEALED = FLAT.replace("G", " ") + "#G#\n###"


def table(printed):
    """The cells of each row of the table, the heading first."""
    return [re.split("  +", line) for line in printed.split("\n\n")[-2].strip().splitlines()]


def test_each_level_has_a_row_and_a_bad_one_stops_nothing(run):
    write("a.txt", FLAT)
    write("b.txt", SEALED)
    code, printed, errors = run("check", "missing.txt", "a.txt", "b.txt")
    numbers = ["goal", "16 by 38", "280", "88.02 high at 650", "0, 2400"]
    assert table(printed) == [
        ["level", "result", "reached", "goals", "size", "speed", "jump", "gravity", "picture"],
        ["missing.txt", "error"],
        ["a.txt", "passed", "1 of 1", *numbers, "a.sweptbox.png"],
        ["b.txt", "failed", "0 of 1", *numbers, "b.sweptbox.png"],
    ]
    assert code == 2 and "missing.txt cannot be read" in errors
    assert lines(printed, "missed") == ["b.txt: goal at 24, 88"]
    assert lines(printed, "result") == ["1 passed, 1 failed, 1 error"]


@pytest.mark.parametrize(("files", "code"), [("aa", 0), ("ba", 1), ("bxa", 2), ("cxb", 3)])
def test_the_exit_code_is_the_highest(run, files, code):
    for name, text in ("a", FLAT), ("b", SEALED), ("c", SEALED):
        write(name, text)
    write("sweptbox.toml", "per_level.c.max_states = 10")
    assert run("check", *files)[0] == code


def test_one_legend_serves_grids_and_an_editor_s_levels(run):
    write("a.txt", FLAT.replace("G", "X"))
    write("b.ldtk", project([room("Hall", "Gate")]))
    write("sweptbox.toml", 'level.legend = { X = "goal", Gate = "goal", Typo = "coin" }')
    code, printed, _ = run("check", "a.txt", "b.ldtk")
    assert code == 0 and lines(printed, "warning")[-1].endswith('with sweptbox.toml: "Typo".')
    assert run("check", "a.txt", "--legend", '{"Door": "goal"}')[0] == 2


def test_a_first_file_can_be_written_for_grids_and_an_editor_s_levels(run):
    write("a.txt", FLAT)
    write("b.ldtk", project([room("Hall", "Exit")]))
    assert run("show", "--init", "a.txt", "b.ldtk")[0] == 0
    assert run("check", "a.txt", "b.ldtk")[0] == 0


@pytest.mark.parametrize(
    ("key", "warns"),
    [('trigger = true, mask = "Player"', True), ('mask = "player"', True), ('trigger = true, mask = "player"', False)],
)
def test_an_effect_that_nothing_can_fire_gets_a_warning(run, key, warns):
    write("a.txt", FLAT.replace("P ", "Pk"))
    write("sweptbox.toml", f'level.legend.k.body = {{ id = "key", {key}, on_enter.goal.active = true }}')
    assert ("The on_enter of key can never fire" in run("check", "a.txt")[1]) == warns


def test_all_goes_through_every_world_and_json_lists_each_level(run):
    write("game.ldtk", project([room("A", "Goal"), room("B")], [room("A", "Goal", "Coin")]))
    code, printed, errors = run("check", "game.ldtk", "--level", "all", "--json")
    found = json.loads(printed)
    assert (code, found["passed"]) == (2, False) and "B: the level has no body on the layer goal" in errors
    rows = [(level["level"], level["index"], level["result"], level["exit_code"]) for level in found["levels"]]
    assert rows == [("A", 0, "passed", 0), ("B", 1, "error", 2), ("A", 2, "passed", 0)]
    alone = json.loads(run("check", "game.ldtk", "--level", "2", "--json")[1])
    assert [key for key, value in found["levels"][2].items() if alone.get(key) != value] == ["exit_code", "picture"]


def test_all_takes_each_board_of_a_collection(run):
    write("a.sok", "; One\n#####\n#@$.#\n#####\n\n; Two\n######\n#@#$.#\n######\n")
    write("sweptbox.toml", '[check]\nlevel = "all"\ntargets = "ball"')
    rows = table(run("check", "a.sok")[1])
    assert [(row[0], row[1], row[7]) for row in rows[1:]] == [("One", "passed", "0, 0"), ("Two", "failed", "0, 0")]
    assert lines(run("check", "a.sok", "--level", "Two")[1], "result") == ["failed"]


@pytest.mark.parametrize(("flags", "folder"), [([], "."), (["-o", "out/new"], "out/new"), (["-o", "all.png"], ".")])
def test_no_two_levels_share_a_picture(run, flags, folder):
    write("x/a.ldtk", project([room(name, "Goal") for name in ("B", "b", "B", "../B", "B_2")]))
    write("x/a.txt", FLAT)
    write("y/a.txt", FLAT)
    _, printed, _ = run("check", "x/a.ldtk", "x/a.txt", "y/a.txt", "--level", "all", "--json", *flags)
    pictures = [level["picture"] for level in json.loads(printed)["levels"]]
    assert len({picture.casefold() for picture in pictures}) == 7
    assert set(map(Path, pictures)) == set(Path(folder).glob("*.png"))


def test_each_file_has_its_own_game(run):
    for game, text in ("high", ""), ("low", "level.player.controller.jump_height = 9"), ("bad", "[x]"):
        write(f"{game}/a.txt", WALL)
        write(f"{game}/sweptbox.toml", f'check.output = "out"\n{text}')
    _, printed, errors = run("check", "high/a.txt", "bad/a.txt", "low/a.txt")
    assert [row[1] for row in table(printed)[1:]] == ["passed", "error", "failed"]
    assert sorted(map(str, Path().rglob("*.png"))) == ["high/out/a.sweptbox.png", "low/out/a.sweptbox.png"]
    assert lines(printed, "config") == ["high/sweptbox.toml", "low/sweptbox.toml"] and "bad/sweptbox.toml" in errors


def test_only_what_no_level_uses_gets_a_warning_and_only_one(run):
    gems = [f"Gem{number}" for number in range(40)]
    write("a.ldtk", project([room("One", "Exit"), room("Two", "Exit", *gems)]))
    legend = "".join(f'{gem} = "coin"\n' for gem in gems)
    write("sweptbox.toml", f'[level.legend]\n{legend}Exit = "goal"\nMien = "hazard"\n[per_level.Tow]\n[per_level.One]')
    code, printed, _ = run("check", "a.ldtk", "--level", "all")
    assert code == 0 and [warning for warning in lines(printed, "warning") if "These keys" in warning] == [
        'These keys of the legend name nothing in any level that was loaded with sweptbox.toml: "Mien".',
        'These keys of per_level name no level that was loaded with sweptbox.toml: "Tow".',
    ]


def test_a_bad_flag_is_refused_once_before_any_level(run):
    code, printed, errors = run("check", "a.txt", "b.txt", "--dt", "0")
    assert (code, printed, errors.count("dt")) == (2, "", 1)


def test_guesses_are_added_up_and_a_warning_is_printed_once(run):
    write("a.ldtk", project([room("One", "Goal", "Zq"), room("Two", "Goal", "Goal", "Zq")]))
    _, printed, _ = run("check", "a.ldtk", "--level", "all")
    assert 'goal from "Goal" x 3' in lines(printed, "guess")
    assert [warning.partition(":")[0] for warning in lines(printed, "warning") if "Zq" in warning] == ["every level"]
    (first, _) = json.loads(run("check", "a.ldtk", "--level", "all", "--json")[1])["levels"]
    assert {"name": "Goal", "became": "goal", "count": 1} in first["guesses"]


def test_a_grid_s_unused_characters_are_counted_over_the_files(run):
    write("a.txt", FLAT.replace("G", "X"))
    write("b.txt", FLAT.replace(" G", "cX"))
    write("sweptbox.toml", 'level.legend = {X = "goal", c = "coin", M = "hazard"}')
    (warning,) = lines(run("check", "a.txt", "b.txt")[1], "warning")
    assert warning.endswith('in any level that was loaded with sweptbox.toml: "M".')
    assert json.loads(run("check", "a.txt", "--json")[1])["unused_keys"] == ["c", "M"]
