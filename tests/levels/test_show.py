"""What `sweptbox show` prints."""

import io
import shlex
import sys

from levels.level_samples import object_layer, tile_layer, tmx
from sweptbox_server.cli.command import main

DOOR = '<object name="\u6249 it\'s a door" x="8" y="2" width="4" height="6"/>'


def shown(path, monkeypatch, *flags):
    """The lines that a terminal which has only ASCII gets."""
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    assert main(["show", str(path), "-o", str(path.with_suffix(".png")), *flags]) == 0
    return terminal.buffer.getvalue().decode().splitlines()


def test_names_are_spelled_out_and_a_flag_can_be_pasted(tmp_path, monkeypatch):
    path = tmp_path / "a.tmx"
    path.write_text(tmx(tile_layer("\u58c1", 1), object_layer("Things", DOOR)), "utf-8")
    lines = shown(path, monkeypatch)
    assert any("\\u58c1" in line for line in lines) and any(line.endswith("at 8, 2, 4 by 6") for line in lines)
    flags = [word for line in lines if " --" in line for word in shlex.split(line[line.index(" --") :])]
    assert flags[::2] == ["--legend", "--player"]
    assert not any(" --" in line or line.startswith("object") for line in shown(path, monkeypatch, *flags))


def test_a_level_that_is_seen_from_above_gets_no_gravity(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("#####\n#@$.#\n#####")
    lines = shown(tmp_path / "a.txt", monkeypatch)
    assert lines[0].split() == ["format:", "sokoban"] and not any("warning" in line for line in lines)


def test_the_flags_of_several_warnings_can_be_pasted_together(tmp_path, monkeypatch):
    path = tmp_path / "a.txt"
    path.write_text("w....w\nw....w\nw....w\nwA..Xw\nwwwwww")
    apart = ["--legend", '{"w": "solid", "X": "coin"}', "--legend", '{"A": "player", "X": "goal"}']
    lines = shown(path, monkeypatch, *apart)
    assert lines == shown(path, monkeypatch, "--legend", '{"w": "solid", "A": "player", "X": "goal"}')
    assert not any("warning" in line for line in lines)
