import pytest

from levels.level_samples import LUA
from levels.level_tools import bodies, box, edges, loaded, sides, warned
from sweptbox.errors import InvalidLevel
from sweptbox.levels.readers.documents import Document
from sweptbox.levels.readers.lua_syntax import Parser

BOX = '_1 = {{t = "Transform", v = {box = {0, 0, 32, 8}, rotation = 90}}}'


def test_entities_become_solids_bodies_and_the_player():
    level = loaded(LUA)
    player, crate = level.bodies
    assert (level.report.format, level.report.warnings, edges(level)) == ("lua", (), sorted(sides(box(0, 48, 64, 16))))
    assert (crate.position, crate.velocity, crate.acceleration, crate.damping) == ((44, 12), (-5, 0.5), (1, 2), 0.25)
    assert (player.id, player.layer, player.position, player.size) == ("player", "player", (6, 34), (12, 28))
    assert (player.controller.speed, player.controller.acceleration, player.controller.jump_height) == (100, 900, 32)
    assert bodies(loaded(LUA, player={"controller": {"jump_speed": 5}}))["player"].controller.jump_height is None


def test_with_no_collision_every_box_is_solid():
    level = loaded(BOX)
    assert edges(level) == sorted(sides(box(12, -12, 8, 32))) and warned(level, "every box")


def test_whatever_is_left_out_is_reported():
    text = (
        LUA.replace("fixed = false", "bouncy = true").replace('"Render"', '"Sound"') + BOX.replace("_1", "_4") + " x=1"
    )
    level = loaded(text)
    assert warned(level, "sound", "collision.bouncy") and warned(level, "left out", "_4")
    assert warned(level, "count") and warned(level, '"x"') and len(level.edges) == 4


def test_literals():
    text = (
        """--[==[ a = ]] 1 ]==] local a = {1, -.5e1; 0xff, ["k"] = 'it\\'s --', [9] = [[x]], b = {true, nil},}; c=1"""
    )
    parsed = {name.text: value for name, value in Parser(Document(text, "")).assignments()}
    assert parsed == {"a": {1: 1, 2: -5, 3: 255, "k": "it's --", 9: "x", "b": {1: True, 2: None}}, "c": 1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("_4 = os.exit()", "never run"),
        ("print(1)", "never run"),
        ("_4 = {c = 1 + 1}", "never run"),
        ("_4 = {", "the end"),
        ('_4 = "open', "never run"),
        ("--[[ open", "never run"),
        ("_4 = " + "{" * 9999, "deeply"),
        ("_4 = {c = 1, c = 2}", "twice"),
        ("_4 = 5", "components"),
        ("_1 = {}", "twice"),
        ('_4 = {{t = "Transform", v = {box = {l = 0}}}}', "box: give l, t, w, h"),
        ('_4 = {{t = "Transform", v = {box = {0, 0, 1e999, 1}}}}', "finite"),
        ('_4 = {{t = "Rigid", v = {friction = 2}}}', "friction"),
    ],
    ids=lambda text: text[:20],
)
def test_errors_name_the_line(line, message):
    with pytest.raises(InvalidLevel, match=f"line 17: .*{message}"):
        loaded(LUA + line)


def test_the_motion_of_a_fixed_entity_is_reported():
    assert warned(loaded(LUA.replace("fixed = false", "fixed = true")), "Rigid and Movement", "_2")
