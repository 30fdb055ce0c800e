"""Files that are edited and dropped again, loose or in their folder, reach their own game's worlds and no others."""

# ruff: noqa: RUF001

import pytest
from playwright.sync_api import expect

from extended.viewer.level_tools import SOKOBAN, box, enter, expect_level, ids, ldtk, pick, settings, tiled
from extended.viewer.page_tools import choose, drop_folder
from servers import ROOM

TALLER = ROOM + "#\n"
TILESET = '<tileset name="t" tilewidth="16" tileheight="16" tilecount="1" columns="1">{}</tileset>'
HALF_TILE = '<tile id="0"><objectgroup><object id="1" x="0" y="8" width="16" height="8"/></objectgroup></tile>'

pytestmark = pytest.mark.usefixtures("welcome_screen")


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def show(page, id):
    page.locator(f"#worlds a[href='#worlds/{id}']").click()


def answer(page, label):
    page.get_by_role("alert").get_by_role("button", name=label, exact=True).click()


def write_game(folder, gravity, rows=0):
    folder.mkdir(exist_ok=True)
    (folder / "sweptbox.toml").write_text(f"settings.gravity = [0, {gravity}]")
    for name in "a.txt", "b.txt":
        (folder / name).write_text(ROOM + "#\n" * rows)


def open_both_levels(page, folder):
    drop_folder(page, folder)
    pick(page, "b.txt")
    expect_level(page, "b", "160 × 96")
    pick(page, "a.txt")
    expect_level(page, "a", "160 × 96")


def test_a_folder_that_is_dropped_again_replaces_the_files_of_all_its_levels(page, url, client, tmp_path):
    write_game(tmp_path / "game", 900)
    open_both_levels(page, tmp_path / "game")
    write_game(tmp_path / "game", 500, rows=1)
    drop_folder(page, tmp_path / "game")
    expect_level(page, "a", "160 × 112")
    show(page, "b")
    expect_level(page, "b", "dropped again")
    with page.expect_response("**/open"):
        pick(page, "a.txt")
    expect_level(page, "a", "160 × 112")
    show(page, "b")
    page.get_by_role("button", name="Load again").click()
    expect_level(page, "b", "160 × 112")
    expect(page.locator("#report")).not_to_contain_text("dropped again")
    assert [settings(url, id)["gravity"] for id in ids(client)] == [[0, 500]] * 2


def test_another_game_s_level_of_the_same_name_is_another_level(page, url, client, tmp_path):
    write_game(tmp_path / "one", 900)
    write_game(tmp_path / "two", 500)
    drop_folder(page, tmp_path / "one")
    expect_level(page, "a", "160 × 96")
    enter(page, "tile_size=32")
    expect_level(page, "a", "320 × 192")
    drop_folder(page, tmp_path / "two")
    expect_level(page, "a-2", "160 × 96")
    drop_folder(page, tmp_path / "one")
    expect_level(page, "a", "320 × 192")
    assert [settings(url, id)["gravity"] for id in ids(client)] == [[0, 900], [0, 500]]


def test_a_file_that_is_dropped_by_itself_keeps_its_game_s_numbers(page, url, tmp_path):
    write_game(tmp_path / "game", 500)
    open_both_levels(page, tmp_path / "game")
    choose(page, {"b.txt": ROOM + "#"})
    expect_level(page, "b", "160 × 112")
    assert settings(url, "b")["gravity"] == [0, 500]
    choose(page, {"b.txt": SOKOBAN})
    expect_level(page, "b-2", "sokoban")
    assert [settings(url, id)["gravity"] for id in ("b", "b-2")] == [[0, 500], [0, 0]]


def test_loose_files_join_their_folder_even_if_their_levels_were_never_opened(page, url, client, tmp_path):
    write_game(tmp_path / "game", 500)
    drop_folder(page, tmp_path / "game")
    expect_level(page, "a", "160 × 96")
    choose(page, {"b.txt": TALLER})
    expect_level(page, "b", "160 × 112")
    choose(page, {"a.txt": TALLER, "b.txt": TALLER + "#"})
    expect_level(page, "b", "160 × 128")
    pick(page, "a.txt")
    expect_level(page, "a", "160 × 112")
    assert [settings(url, id)["gravity"] for id in ids(client)] == [[0, 500]] * 2


def test_a_tileset_or_a_game_s_file_can_be_dropped_loose(page, url, client, tmp_path):
    files = {"maps/a.tmx": tiled(2, tileset='source="../t.tsx"'), "t.tsx": TILESET.format(""), "sweptbox.toml": ""}
    drop_folder(page, write_files(tmp_path / "game", files))
    expect_level(page, "a", "32 × 64")
    with page.expect_response("**/open"):
        choose(page, {"sweptbox.toml": "settings.gravity = [0, 7]"})
    expect(page.locator("#report")).to_contain_text("Uses game/sweptbox.toml")
    choose(page, {"t.tsx": TILESET.format(HALF_TILE), "a.tmx": tiled(3, tileset='source="../t.tsx"')})
    expect_level(page, "a", "48 × 64")
    (hit,) = client.world("a").query({"type": "ray", "from": (8, 0), "to": (8, 64)})[0]
    assert (ids(client), settings(url, "a")["gravity"], hit.point) == (["a"], [0, 7], (8, 56))


def test_it_asks_which_game_a_loose_file_is_of(page, url, client, tmp_path):
    for name, gravity, id in ("one", 900, "a"), ("two", 500, "a-2"):
        write_game(tmp_path / name, gravity)
        drop_folder(page, tmp_path / name)
        expect_level(page, id, "160 × 96")
    other = client.world("a-2").hash()
    choose(page, {"a.txt": TALLER})
    answer(page, "one/a.txt")
    expect_level(page, "a", "160 × 112")
    choose(page, {"a.txt": TALLER})
    answer(page, "None of these")
    expect_level(page, "a-3", "160 × 112")
    assert [settings(url, id)["gravity"][1] for id in ids(client)] == [900, 500, 2400]
    choose(page, {"a.txt": TALLER + "#"})
    answer(page, "None of these")
    expect_level(page, "a-4", "160 × 128")
    choose(page, {"a.txt": ROOM})
    answer(page, "a.txt of the world a-3")
    expect_level(page, "a-3", "160 × 96")
    drop_folder(page, tmp_path / "one")
    expect_level(page, "a", "160 × 96")
    assert [settings(url, id)["gravity"][1] for id in ids(client)] == [900, 500, 2400, 2400]
    assert client.world("a-2").hash() == other


def test_it_asks_before_a_loose_file_changes_a_game_that_is_not_shown(page, url, tmp_path):
    write_game(tmp_path / "one", 900)
    drop_folder(page, tmp_path / "one")
    expect_level(page, "a", "160 × 96")
    drop_folder(page, write_files(tmp_path / "two", {"c.txt": ROOM}))
    expect_level(page, "c", "160 × 96")
    choose(page, {"sweptbox.toml": "settings.gravity = [0, 7]"})
    expect(page.get_by_role("alert")).to_contain_text("one/sweptbox.toml")
    assert settings(url, "a")["gravity"] == [0, 900]


def test_another_tab_learns_that_its_files_were_dropped_again(page, url, tmp_path):
    write_game(tmp_path / "game", 500)
    open_both_levels(page, tmp_path / "game")
    with page.expect_popup() as opening:
        page.evaluate("open('#worlds/b')")
    expect_level(opening.value, "b", "160 × 96")
    drop_folder(page, tmp_path / "game")
    expect_level(opening.value, "b", "Load again")
    opening.value.close()


def test_loose_files_of_another_game_replace_no_world_of_a_folder(page, url, client, tmp_path):
    write_game(tmp_path / "game", 500)
    drop_folder(page, tmp_path / "game")
    expect_level(page, "a", "160 × 96")
    choose(page, {"a.txt": TALLER, "new.txt": ROOM})
    expect_level(page, "a-2", "160 × 112")
    assert [settings(url, id)["gravity"][1] for id in ids(client)] == [500, 2400]


def test_a_refused_level_does_not_lose_the_folder_s_other_edits(page, tmp_path):
    write_game(tmp_path / "game", 500)
    open_both_levels(page, tmp_path / "game")
    drop_folder(page, write_files(tmp_path / "game", {"a.txt": "", "b.txt": TALLER}))
    expect(page.get_by_role("alert")).to_contain_text("a.txt did not load")
    page.reload()
    choose(page, {"a.txt": TALLER + "#"})
    expect_level(page, "a", "160 × 128")
    pick(page, "b.txt")
    expect_level(page, "b", "160 × 112")


@pytest.mark.parametrize(
    ("before", "added"),
    [({"game.ldtk": ldtk(One=2)}, {"game.ldtk": ldtk(Two=3, One=2)}), ({"z/game.txt": ROOM}, {"a/game.txt": TALLER})],
)
def test_a_level_keeps_its_world_and_options_when_another_is_added(page, client, tmp_path, before, added):
    drop_folder(page, write_files(tmp_path / "folder", before))
    expect_level(page, "game", "edges")
    with page.expect_response("**/open"):
        enter(page, "max_fall_speed=7")
    expect(page.locator("#levels")).to_be_hidden()
    first = client.world("game").hash()
    drop_folder(page, write_files(tmp_path / "folder", added))
    expect(page.locator("#level-list button")).to_have_count(2)
    expect(box(page)).to_have_value("max_fall_speed=7")
    assert (ids(client), client.world("game").hash()) == (["game"], first)


def test_a_level_that_was_deleted_from_its_folder_says_so(page, tmp_path):
    write_game(tmp_path / "game", 500)
    open_both_levels(page, tmp_path / "game")
    (tmp_path / "game/b.txt").unlink()
    drop_folder(page, write_files(tmp_path / "game", {"a.txt": TALLER}))
    expect_level(page, "a", "160 × 112")
    show(page, "b")
    expect_level(page, "b", "dropped again without this level")
    enter(page, "tile_size=32")
    expect_level(page, "b", "320 × 192")
    expect_level(page, "b", "dropped again without this level")
    pick(page, "a.txt")
    expect_level(page, "a", "160 × 112")
