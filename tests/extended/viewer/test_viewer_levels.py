"""A level's files, options, settings and placed player belong to the world that was made from them."""

# ruff: noqa: RUF001

import io
import json
import zipfile
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from extended.viewer.level_tools import SOKOBAN, box, enter, expect_level, ids, ldtk, pick, settings, tiled
from extended.viewer.page_tools import canvas, choose, drop, drop_folder, pixel_of, player, step_by_key
from servers import ROOM, serving
from sweptbox import World
from sweptbox_client import Client

NO_PLAYER = ROOM.replace("P", " ")
STOREYS = json.dumps({"storeys": [["####"] * 4]})
WALL = {"id": "wall", "size": (4, 4), "position": (100, 30), "movability": "immovable"}
MARKUP = "<img src=x onerror=alert(1)>"
CONFIG = """
settings.gravity = [0, 900]
level = { player.size = [8, 8], legend = { X = "goal", Chest = "coin" } }
per_level."b.txt".tile_size = 32
"""

pytestmark = pytest.mark.usefixtures("welcome_screen")


def apply(page):
    page.locator(".warning", has_text="no player").get_by_role("button", name="Apply").click()


def click_at(page, size, point):
    x, y = pixel_of(canvas(page), size, point)
    page.locator("#canvas").click(position={"x": x, "y": y})


def test_a_folder_s_maps_are_a_list_to_click(page, client, tmp_path):
    for path, width in ("a.tmx", 2), ("east/cave.tmx", 3), ("west/cave.tmx", 4):
        (tmp_path / "game" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "game" / path).write_text(tiled(width))
    drop_folder(page, tmp_path / "game")
    expect_level(page, "a", "32 × 64")
    expect(page.locator("#level-list button")).to_have_text(["a.tmx", "game/east/cave.tmx", "game/west/cave.tmx"])
    page.reload()
    pick(page, "game/west/cave.tmx")
    expect_level(page, "game-west-cave", "64 × 64")
    expect(page.locator("#level-list [aria-current=true]")).to_have_text("game/west/cave.tmx")
    (tmp_path / "game/west/cave.tmx").write_text(tiled(5))
    page.locator("#folder").set_input_files(tmp_path / "game")
    expect_level(page, "game-west-cave", "80 × 64")
    choose(page, {"other.txt": ROOM})
    expect_level(page, "other", "ascii")
    expect(page.locator("#levels")).to_be_hidden()
    assert ids(client) == ["a", "game-west-cave", "other"]


def test_a_project_s_levels_are_a_list_and_the_option_level_spoils_no_later_drop(page):
    choose(page, {"game.ldtk": ldtk(One=2, Two=3, **{MARKUP: 4})})
    expect_level(page, "One", "32 × 64")
    expect(page.locator("#level-list button")).to_have_text(["One", "Two", MARKUP])
    expect(page.locator("#report")).not_to_contain_text("Only the first")
    enter(page, "level=two")
    expect_level(page, "Two", "48 × 64")
    expect(page.locator("#source")).to_have_text("game.ldtk: Two")
    expect(box(page)).to_have_value("")
    box(page).fill("path=b.tmx")
    choose(page, {"a.tmx": tiled(2), "b.tmx": tiled(3)})
    expect_level(page, "b", "48 × 64")
    expect(box(page)).to_have_value("")
    expect(page.locator("main img")).to_have_count(0)


def test_a_broken_map_does_not_hide_the_others(page):
    choose(page, {"a.tmx": "", "b.tmx": tiled(3)})
    expect(page.get_by_role("alert")).to_contain_text("a.tmx did not load")
    page.get_by_role("alert").get_by_role("button", name="b.tmx").click()
    expect_level(page, "b", "48 × 64")


@pytest.mark.parametrize(
    ("name", "good", "bad"), [("a.tmx", tiled(2), ""), ("a.ldtk", ldtk(One=2), "{}"), ("a.txt", ROOM, "\n")]
)
def test_an_empty_file_is_refused_and_the_old_level_stays(page, client, name, good, bad):
    choose(page, {name: good})
    expect_level(page, "a", "edges")
    before = client.world("a").hash()
    choose(page, {name: bad})
    expect(page.get_by_role("alert")).to_contain_text(f"{name} did not load")
    assert (ids(client), client.world("a").hash()) == (["a"], before)
    page.get_by_role("button", name="Dismiss").click()
    enter(page, "gravity=0,7")
    expect(page.get_by_label("Gravity")).to_be_checked()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_options_can_mend_a_file_that_was_refused(page):
    choose(page, {"a.txt": ROOM})
    expect_level(page, "a", "ascii")
    choose(page, {"b.tmx": ROOM})
    expect(page.get_by_role("alert")).to_contain_text("named as a Tiled map")
    expect(page.locator("#options-for")).to_have_text("Options for b.tmx")
    enter(page, "format=ascii")
    expect_level(page, "b", "ascii")


def test_a_missing_tileset_is_to_be_dropped_with_its_map(page):
    choose(page, {"a.tmx": tiled(2, tileset='source="tiles.tsx"')})
    expect(page.get_by_role("alert")).to_contain_text('"tiles.tsx", which is missing; drop or send it together')


def test_each_world_has_its_own_options_and_advice(page, client):
    box(page).fill("tile_size=20")
    choose(page, {"first.txt": NO_PLAYER})
    expect_level(page, "first", "200 × 120")
    choose(page, {"game.ldtk": ldtk(One=2, Two=9)})
    pick(page, "Two")
    expect_level(page, "Two", "144 × 64")
    expect(box(page)).to_have_value("")
    choose(page, {"last.txt": "\n" * 9 + NO_PLAYER})
    expect_level(page, "last", "ascii")
    apply(page)
    expect(page.locator("#body")).to_contain_text("idplayer")
    for id, facts, position in ("first", "200 × 120", (36, 81)), ("Two", "144 × 64", (16, 29)):
        page.locator("#worlds a", has_text=id).click()
        expect_level(page, id, "no player")
        apply(page)
        expect(page.locator("#body")).to_contain_text("idplayer")
        expect_level(page, id, facts)
        assert player(client.world(id)).position == position


def test_apply_works_after_a_reload_and_lasts_through_a_drop(page):
    choose(page, {"bare.txt": NO_PLAYER})
    expect_level(page, "bare", "no player")
    page.reload()
    apply(page)
    expect(page.locator("#body")).to_contain_text("idplayer")
    page.reload()
    expect(box(page)).to_have_value('player={"position":[32,61]}')
    choose(page, {"bare.txt": NO_PLAYER + "#"})
    expect_level(page, "bare", "160 × 112")
    expect(page.locator("#body")).to_contain_text("position32, 61")


def test_an_option_waits_for_files_that_the_browser_has_lost(page, url):
    choose(page, {"bare.txt": NO_PLAYER})
    expect_level(page, "bare", "no player")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Storage.clearDataForOrigin", {"origin": url, "storageTypes": "indexeddb"})
    page.reload()
    apply(page)
    expect(page.get_by_role("alert")).to_contain_text("no longer has bare.txt")
    choose(page, {"bare.txt": NO_PLAYER})
    expect(page.locator("#body")).to_contain_text("idplayer")


def test_another_kind_of_file_of_the_same_name_gets_its_own_settings(page, url, client):
    choose(page, {"level.txt": SOKOBAN})
    expect_level(page, "level", "sokoban")
    enter(page, "tile_size=10")
    expect_level(page, "level", "60 × 30")
    choose(page, {"level.txt": STOREYS})
    expect_level(page, "level", "storeys · 64")
    assert settings(url, "level")["gravity"] == [0, -2400, 0]
    expect(page.locator("#hint")).to_contain_text("Click where")
    page.locator("#canvas").click()
    expect(page.locator("#body")).to_contain_text("idplayer")
    assert player(client.world("level")).position[1] == pytest.approx(16 + 19, abs=0.1)
    choose(page, {"level.txt": ROOM})
    expect_level(page, "level", "160 × 96")
    assert settings(url, "level") == World().settings.model_dump(mode="json")


@pytest.mark.parametrize(("name", "text", "has_gravity"), [("a.tmx", tiled(2), True), ("a.xsb", SOKOBAN, False)])
def test_gravity_has_a_switch(page, url, name, text, has_gravity):
    choose(page, {name: text})
    expect_level(page, "a", "edges")
    for is_on in not has_gravity, has_gravity, not has_gravity:
        page.get_by_label("Gravity").click()
        expect(page.get_by_label("Gravity")).to_be_checked(checked=is_on)
    with page.expect_response("**/open"):
        choose(page, {name: text})
    assert settings(url, "a")["gravity"] == [0, 0 if has_gravity else 2400]


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_game_s_file_is_used_and_the_box_overrides_it(page, url, client, as_zip):
    files = {"sweptbox.toml": CONFIG, "a.txt": ROOM.replace("G", "X"), "b.txt": ROOM}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name if name == "sweptbox.toml" else f"maps/{name}", content)
    drop(page, {"game.zip": packed.getvalue()} if as_zip else files)
    expect_level(page, "a", "Uses sweptbox.toml.")
    expect(page.locator("#warned")).to_be_empty()
    assert "goal" in client.world("a").ids
    pick(page, "b.txt")
    expect_level(page, "b", 'Uses sweptbox.toml, with its per_level "b.txt".')
    expect_level(page, "b", "320 × 192")
    enter(page, "--tile-size 10 --max-fall-speed 50")
    expect_level(page, "b", "100 × 60")
    assert client.world("b").body("player").size == (8, 8)
    assert (settings(url, "b")["gravity"], settings(url, "b")["max_fall_speed"]) == ([0, 900], 50)


def test_the_report_shows_its_guesses(page):
    coins = '<objectgroup name="things"><object name="Coins" x="1" y="1" width="4" height="4"/></objectgroup></map>'
    choose(page, {"a.tmx": tiled(2).replace("</map>", coins)})
    expect(page.locator("#guesses")).to_contain_text('coin"Coins" × 1')


def test_a_placed_player_stays_and_can_be_moved(page, client):
    choose(page, {"bare.txt": NO_PLAYER})
    expect(page.locator("#hint")).to_contain_text("Click where")
    click_at(page, (160, 96), (100, 40))
    expect(page.locator("#body")).to_contain_text("idplayer")
    enter(page, box(page).input_value() + " tile_size=64")
    page.locator(".warning", has_text="tiles are large").get_by_role("button", name="Apply").click()
    expect(page.locator("#report")).not_to_contain_text("tiles are large")
    choose(page, {"bare.txt": NO_PLAYER + "#"})
    expect_level(page, "bare", "640 × 448")
    assert client.world("bare").body("player").size == (32, 56)
    assert player(client.world("bare")).position == pytest.approx((100, 40), abs=0.5)
    page.get_by_role("button", name="Move the start").click()
    with page.expect_response("**/open"):
        click_at(page, (640, 448), (300, 200))
    assert player(client.world("bare")).position == pytest.approx((300, 200), abs=2)
    assert ids(client) == ["bare"]


@pytest.mark.parametrize("action", ["apply", "drop", "place", "gravity"])
def test_nothing_undoes_what_another_program_has_added(page, client, action):
    choose(page, {"bare.txt": NO_PLAYER})
    expect_level(page, "bare", "no player")
    client.world("bare").add(WALL)
    actions = {
        "apply": lambda: apply(page),
        "drop": lambda: choose(page, {"bare.txt": ROOM}),
        "place": lambda: page.locator("#canvas").click(),
        "gravity": lambda: page.get_by_label("Gravity").click(),
    }
    actions[action]()
    expect_level(page, "bare-2", "Another program has changed the world bare")
    assert "wall" in client.world("bare").ids


def test_another_program_s_copy_of_the_same_level_is_not_replaced(page, client):
    choose(page, {"a.txt": ROOM})
    expect_level(page, "a", "ascii")
    client.world("a").load_level(ROOM)
    client.world("a").step(9)
    expect(page.get_by_label("Gravity")).to_be_hidden()
    choose(page, {"a.txt": ROOM})
    expect_level(page, "a-2", "ascii")
    assert client.world("a").tick == 9


def test_worlds_and_their_options_outlast_a_restart(page, tmp_path):
    with serving("--state-dir", tmp_path) as server:
        page.goto(server.url)
        page.locator("#cards button", has_text="room").click()
        expect(page.locator("#mode")).to_have_text("playing")
        choose(page, {"bare.txt": NO_PLAYER})
        expect_level(page, "bare", "no player")
        step_by_key(page, 1)
    with serving("--state-dir", tmp_path, "--port", urlsplit(server.url).port), Client(server.url) as client:
        page.reload()
        apply(page)
        expect(page.locator("#body")).to_contain_text("idplayer")
        page.locator("#builtins button", has_text="room").click()
        expect(page.locator("#mode")).to_have_text("playing")
        assert ids(client) == ["bare", "room"]
        page.goto("about:blank")


def test_a_deleted_world_s_options_go_with_it(page):
    box(page).fill("tile_size=10")
    choose(page, {"a.txt": ROOM})
    expect_level(page, "a", "100 × 60")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#welcome")).to_be_visible()
    choose(page, {"a.txt": ROOM})
    expect_level(page, "a", "160 × 96")
