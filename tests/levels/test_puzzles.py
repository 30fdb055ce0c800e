"""Sokoban levels and MovingAI maps."""

import pytest

from levels.level_samples import zipped
from levels.level_tools import bodies, edges, loaded, picture, warned
from sweptbox import World
from sweptbox.errors import InvalidLevel, LimitExceeded

FLAT = {"gravity": (0, 0)}
BOARD = "  ####\n###  #\n#@$.*#\n######\n"
OTHER = "#####\n#+$ #\n#####\n"
MAP = "type octile\nheight 2\nwidth 4\nmap\n.G@T\nSOW.\n"


def test_boxes_are_balls_and_targets_are_buttons():
    level = loaded(BOARD, settings=FLAT)
    assert (level.report.format, level.report.bounds, level.report.warnings) == ("sokoban", (0, 0, 96, 64), ())
    assert picture(level, 6, 4) == "..####\n###..#\n#....#\n######"
    assert [(body.id, body.layer, body.position, body.size or body.radius) for body in level.bodies] == [
        ("player", "player", (24, 40), (10, 10)),
        ("ball", "ball", (40, 40), 6),
        ("button", "button", (56, 40), (8, 8)),
        ("ball_2", "ball", (72, 40), 6),
        ("button_2", "button", (72, 40), (8, 8)),
    ]
    assert warned(loaded(BOARD), "seen from above")


def test_the_player_pushes_a_box_onto_its_target():
    world = World(**FLAT)
    world.load_level("######\n#@$ .#\n######")
    events = world.step(60, inputs={"player": {"move": (1, 0)}}, until="button").events
    assert [(event.type, event.body, event.other) for event in events] == [("enter", "button", "ball")]


@pytest.mark.parametrize(
    "saved",
    [
        BOARD.replace(" ", "-"),
        BOARD.replace(" ", "_").replace("\n", "  \r\n"),
        BOARD.replace(" ", "\u00a0").encode("utf-16"),
        "".join(f"\t{line}\n" for line in BOARD.splitlines()),
        f"; 1\n\n{BOARD}\nAuthor: Nobody <a@b.example>\n",
        f"##########\n# My levels #\n##########\n\n# The first\n{BOARD}# The end",
        "2-4#|3#2-#|#@$.*#|3(##)",
        zipped({"set.xsb": BOARD, "cover.png": ""}),
    ],
    ids=lambda saved: ascii(saved[:12]),
)
def test_a_board_as_it_is_passed_around(saved):
    level = loaded(saved, settings=FLAT)
    clean = loaded(BOARD, settings=FLAT)
    assert (edges(level), level.bodies, level.report.warnings) == (edges(clean), clean.bodies, ())


def test_the_letters_of_the_sok_format():
    lettered = BOARD.translate(str.maketrans("@$*", "pbB"))
    assert loaded(lettered, path="a.sok").bodies == loaded(lettered, format="sokoban").bodies == loaded(BOARD).bodies


@pytest.mark.parametrize(
    "text",
    [
        f"; One\n{BOARD}\n; Two\n{OTHER}",
        f"Title: The set\n\n{BOARD}Title: One\nAuthor: A\n\n{OTHER}Title: Two\n",
        f"Title: One\n{BOARD}\nTitle: Two\n{OTHER}",
    ],
)
def test_level_chooses_from_a_collection(text):
    assert edges(loaded(text)) == edges(loaded(BOARD)) and warned(loaded(text), "Only the first", '"One", "Two"')
    for choice in 1, "two":
        assert loaded(text, level=choice).bodies == loaded(OTHER).bodies
    with pytest.raises(InvalidLevel, match='no level "2"'):
        loaded(text, level=2)


def test_a_grid_that_only_shares_the_signs_is_not_sokoban():
    for text in "#####\n#@.$#\n#...#\n#####", "#####\n#P$.#\n#####", "#####\n#@ .#\n#####":
        assert loaded(text).report.format == "ascii"
    assert warned(loaded("#####\n#@$$#\n#####"), 'format to "sokoban"')
    assert warned(loaded("#####\n#@$$#\n#####", format="sokoban"), "a target for each box")


def test_a_legend_keeps_a_text_a_character_grid_unless_the_format_is_given():
    for text, format in (BOARD, "sokoban"), (MAP, "movingai"):
        assert loaded(text, legend={"@": "coin"}).report.format == "ascii"
        assert "coin" in bodies(loaded(text, legend={"@": "coin"}, format=format))


def test_a_count_with_nothing_after_it_is_refused():
    with pytest.raises(InvalidLevel, match='line 3: "1" is no square'):
        loaded("#@$.#\n#####\n#" + "1" * 50_000)


def test_a_faulty_board_is_refused():
    with pytest.raises(InvalidLevel, match=r'line 4: "x" is no square'):
        loaded("; 1\n#####\n#@$.#\n# x #\n#####")
    with pytest.raises(InvalidLevel, match="no Sokoban board"):
        loaded("Title: none", format="sokoban")
    with pytest.raises(LimitExceeded, match="max_cells"):
        loaded("999999999#|#@$.#|5#", format="sokoban")


@pytest.mark.parametrize("saved", [MAP, MAP.replace("\n", " \r\n"), "type octile\nwidth 4\nheight 2\nmap\n.G@T\nSOW."])
def test_a_movingai_map(saved):
    level = loaded(saved, settings=FLAT)
    assert (level.report.format, level.report.bounds, level.bodies) == ("movingai", (0, 0, 64, 32), [])
    assert picture(level, 4, 2) == "..##\n.##." and warned(level, "Water")


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("SOW.\n", "", InvalidLevel, "1 rows, but its height is 2"),
        ("SOW.", "SOW", InvalidLevel, "line 6.*3 cells"),
        ("SOW.", "SO?.", InvalidLevel, r'line 6: "\?" is no terrain'),
        ("octile", "hex", InvalidLevel, "hex"),
        ("height 2", "width 2", InvalidLevel, "begins with"),
        ("height 2", "height 999999999", LimitExceeded, "max_cells"),
    ],
)
def test_a_faulty_movingai_map_is_refused(old, new, error, message):
    with pytest.raises(error, match=message):
        loaded(MAP.replace(old, new))


def test_a_buried_player_is_offered_one_size():
    level = "type octile\nheight 3\nwidth 3\nmap\n@@@\n@.@\n@@@"
    warnings = World(gravity=(0, 0)).load_level(level, player={"position": (24, 24)}).warnings
    assert ["start inside solids" in warning for warning in warnings] == [False, True]
    assert sum('"size"' in warning for warning in warnings) == 1
