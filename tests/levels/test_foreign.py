"""Text that is plainly something other than a level."""

import json
from contextlib import suppress

import pytest

from levels.level_samples import tile_layer, tmx
from levels.level_tools import loaded, warned
from sweptbox import World
from sweptbox.errors import InvalidLevel

NATIVE = '{"solids": [{"rect": [0, 0, 8, 8]}]}'
TEXTS = {
    "Godot": ['[gd_scene format=3]\n\n[node name="A" type="Node2D"]', '; saved\n[gd_resource type="TileSet"]'],
    "Ogmo": ['{"ogmoVersion": "3.4.0", "layers": []}', '<level width="64" height="16">\n</level>'],
    "Tiled world": [json.dumps({"maps": [{"fileName": "a.tmx"}], "type": "world"}), '{"patterns": []}'],
    "web page": ["\n\n<!DOCTYPE html>\n<html>", '<?xml version="1.0"?>\n<HTML lang="en">'],
    "Git LFS": ["version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"],
    "JSON behind a comment": [f"{comment}\n{NATIVE}" for comment in ("// mine", "/* mine */", "# mine", "level =")],
    "code fence": [f"```json\n{NATIVE}\n```"],
    "Unity": ["%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:"],
    "GameMaker": ['{\n  "layers": [],\n  "resourceType": "GMRoom",\n}'],
    "Lua module": ["return { tiles = { 1, 2 } }"],
    "prose": ["These levels were made for a jam.\nPlay them in order, and good luck!\n"],
}
CASES = [(name, text) for name, texts in TEXTS.items() for text in texts]


@pytest.mark.parametrize(("name", "text"), CASES, ids=[name for name, _ in CASES])
def test_it_is_refused_by_name_unless_it_is_forced(name, text):
    with pytest.raises(InvalidLevel, match=name):
        loaded(text)
    assert loaded(text, format="ascii").report.format == "ascii"


def test_the_world_keeps_its_level():
    world = World()
    report = world.load_level("P\n#")
    with pytest.raises(InvalidLevel, match="Godot"):
        world.load_level(TEXTS["Godot"][0], legend={"n": "solid"})
    assert (world.report, list(world.ids)) == (report, ["player"])


@pytest.mark.parametrize("name", ["cave.tmx", "cave.TMJ", "cave.ldtk"])
@pytest.mark.parametrize("text", ["", "####", "1,0\n1,1", "{}", "404: Not Found"])
def test_a_file_that_is_not_what_its_name_says(name, text):
    with pytest.raises(InvalidLevel, match=name):
        loaded(text, path=name)


@pytest.mark.parametrize(
    "text",
    [
        "wwwwwwww\nw abcd w\nwefghijw\nwklmnopw\nwwwwwwww",
        '..<>..[].\n"..".:.{}\n#########',
        "```...```\n#########",
        "[]  []\n[][][]",
    ],
)
def test_an_odd_grid_is_still_a_grid(text):
    assert loaded(text).report.format == "ascii"


@pytest.mark.parametrize(
    "text",
    [
        "404: Not Found",
        '["#.#", "###"]',
        '<svg width="5"/>',
        "My map:\n" + tmx(tile_layer("solid", 1)),
        "<<<<<<< HEAD\n#P.#\n=======\n#.P#\n>>>>>>> other\n",
    ],
)
def test_other_text_never_loads_without_a_word(text):
    with suppress(InvalidLevel):
        assert warned(loaded(text), "not in the legend")
