"""The native format, zips, paths and companions."""

import json
import zipfile

import pytest

from levels.level_samples import shaped_tile, tile_layer, tmx, zipped
from levels.level_tools import box, edges, loaded, picture, sides, warned
from sweptbox.errors import InvalidLevel, TooLarge
from sweptbox.levels.files import level_source

SLAB = sorted(sides(box(0, 8, 16, 8)))
MAP = tmx(tile_layer("solid", 1), tilesets='<tileset firstgid="1" source="../art/a&amp;b.tsx"/>')
TILESET = "<tileset>" + shaped_tile(0, '<object y="8" width="16" height="8"/>') + "</tileset>"
FILES = {"game/maps/cave.tmx": MAP, "game/art/a&b.tsx": TILESET}


def test_a_native_level_as_an_object_a_text_or_options():
    native = {"solids": [{"rect": [0, 8, 16, 8]}]}
    for level in loaded(native), loaded(" {\n " + json.dumps(native)[1:]), loaded(**native):
        assert (edges(level), level.report.format, level.report.bounds) == (SLAB, "native", (0, 8, 16, 8))


@pytest.mark.parametrize("level", [None, {}, "{}", b" { } "])
def test_an_empty_level(level):
    assert loaded(level).report.format == "native" and warned(loaded(level), "no solids")


def test_options_add_to_a_native_file():
    native = json.dumps({"source": "ab", "legend": {"a": "solid"}, "tile_size": 4, "solids": [{"rect": [0, 8, 8, 8]}]})
    level = loaded(native, legend={"b": "solid"}, tile_size=8, solids=[{"rect": [8, 8, 8, 8]}])
    assert edges(level) == sorted(sides(box(0, 0, 16, 16))) and level.report.bounds == (0, 0, 16, 16)


def test_json_may_hold_any_line_end_in_a_string():
    assert picture(loaded('{"source":\r"#.\u2028.#"}'), 2, 2) == "#.\n.#"


def test_native_levels_do_not_nest_for_ever():
    text = "#"
    for _ in range(9):
        text = json.dumps({"source": text})
    with pytest.raises(InvalidLevel, match="innermost"):
        loaded(text)


def test_options_of_another_format_are_reported():
    assert warned(loaded("#", solid_layers=["a"], level=0), "solid_layers, level")


@pytest.mark.parametrize(
    ("level", "message"),
    [
        ('{"solids": [{"rect": [0, 0, -5, 5]}]}', r"solids\[0\].rect"),
        ('{"solids": [{"rect": [0, 0, NaN, 5]}]}', r"solids\[0\].rect"),
        ('{"solid": []}', "solid: unknown field"),
        ('{"solids":\n[,]}', "line 2.*JSON"),
        ('{"a":' + "[" * 100_000, "nests"),
        ("\n<map>\n<layer></map>", "line 3.*XML"),
        ('<?xml version="1.0"?><svg/>', "not a Tiled map"),
        (TILESET, "tileset.*not a Tiled map"),
        ('{"tilewidth": 16, "tilecount": 1}', "tileset.*not a Tiled map"),
        ('<!DOCTYPE map [<!ENTITY a "b">]><map>&a;</map>', "entities"),
        ('return {\n version = "1.5" }', "Lua export"),
        (b"\x89PNG\r\n\x1a\n", "binary"),
        ("#\n#".encode("utf-16-le").decode(), "UTF-16"),
        ("#\n\xe9".encode("latin-1"), "line 2.*UTF-8"),
        (b"PK\3\4 cut short", "zip"),
        (zipped({"a.png": "", "b.tsx": ""}), "no level"),
        (zipped({"a.tmx": "", "b.ldtk": ""}), "several.*a.tmx, b.ldtk"),
        (zipped({"a.txt": "#"}, zipfile.ZIP_BZIP2), "deflate"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_cannot_be_read_is_explained(level, message):
    with pytest.raises(InvalidLevel, match=message):
        loaded(level)


@pytest.mark.parametrize("name", ["art/a&b.tsx", "./art/../art/a&b.tsx", "ART\\A&B.TSX"])
def test_companions_are_found_among_the_files(name):
    assert edges(loaded(MAP, path="maps/cave.tmx", files={name: TILESET})) == SLAB


def test_the_disk_is_not_read_for_text(tmp_path):
    (tmp_path / "set.tsx").write_text(TILESET)
    with pytest.raises(InvalidLevel, match=r"set\.tsx.*missing"):
        loaded(tmx(tilesets=f'<tileset firstgid="1" source="{tmp_path / "set.tsx"}"/>'))


def test_a_zip_with_clutter():
    clutter = {"README.txt": "#", "__MACOSX/game/maps/._cave.tmx": b"\0", "game/art/a.png": b"\xff", "x.json": "{}"}
    assert edges(loaded(zipped(FILES | clutter))) == SLAB


def test_path_picks_a_level_from_a_zip():
    assert picture(loaded(zipped({"1.txt": "#.", "2.txt": ".#"}), path="2.txt"), 2, 1) == ".#"
    assert picture(loaded(zipped({"one": ".#"})), 2, 1) == ".#"


def test_a_zipped_native_level():
    assert edges(loaded(zipped({"a.json": '{"solids": [{"rect": [0, 8, 16, 8]}]}', "notes.md": ""}))) == SLAB


@pytest.mark.parametrize("limit", [{"max_files": 1}, {"max_inflated_bytes": 99}, {"max_upload_bytes": 99}])
def test_the_limits_on_uploads(limit):
    with pytest.raises(TooLarge, match=next(iter(limit))):
        loaded(zipped(FILES), limits=limit)


def test_a_path_brings_its_companions_and_nothing_else(tmp_path):
    template = {"type": "template", "tileset": {"firstgid": 1, "source": "../art/a&b.tsx"}, "object": {"gid": 1}}
    layers = [{"type": "objectgroup", "name": "solid", "objects": [{"template": "../things/slab.tj", "y": 16}]}]
    content = {"tilewidth": 16, "tileheight": 16, "layers": layers, "source": "private.key"}
    files = {"maps/m.json": json.dumps(content), "things/slab.tj": json.dumps(template), "maps/private.key": "secret"}
    for name, text in (files | {"art/a&b.tsx": TILESET}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-16")
    assert sorted(level_source(tmp_path / "maps/m.json").files) == ["../art/a&b.tsx", "../things/slab.tj"]
    assert edges(loaded(tmp_path / "maps/m.json")) == SLAB
    with pytest.raises(InvalidLevel, match=r"absent\.tmx cannot be read"):
        loaded(tmp_path / "absent.tmx")


@pytest.mark.parametrize("files", [{"a.json": '{"source": ".#"}'}, {"a.map": ".#"}, {"a.txt": ".#"}])
@pytest.mark.parametrize("clutter", [{}, {"README.txt": "##", "LICENSE": "##"}])
def test_a_readme_is_never_taken_for_the_level(files, clutter):
    assert picture(loaded(zipped(files | clutter)), 2, 1) == ".#"


def test_path_picks_a_file_of_any_name():
    assert picture(loaded(zipped({"a.map": ".#", "b.txt": "##"}), path="a.map"), 2, 1) == ".#"


def test_xml_with_a_comment_before_its_declaration_is_refused():
    with pytest.raises(InvalidLevel, match="XML"):
        loaded("<!-- mine -->\n" + tmx(tile_layer("solid", 1)))


def test_the_map_is_found_among_loose_files():
    files = {"cave.tmx": MAP, "A&B.tsx": TILESET, "README.txt": "#"}
    assert edges(loaded(files=files)) == edges(loaded(files=FILES)) == SLAB
    assert picture(loaded(files=files | {"b.tmx": MAP, "c.txt": ".#"}, path="c.txt"), 2, 1) == ".#"
    with pytest.raises(InvalidLevel, match=r"the files hold several levels \(b.tmx, cave.tmx\)"):
        loaded(files=files | {"b.tmx": MAP})


def test_loose_files_may_come_as_json():
    def sent(files):
        return json.dumps({"files": files}).encode()

    assert edges(loaded(sent(FILES))) == edges(loaded(sent(FILES), path="bundle.json")) == SLAB
    assert picture(loaded(sent({"a.txt": "#.", "b.txt": ".#"}), path="b.txt"), 2, 1) == ".#"
    with pytest.raises(InvalidLevel, match=r"no level named c\.txt"):
        loaded(sent({"a.txt": "#."}), path="c.txt")


def test_one_loose_file_does_not_stand_for_two():
    tilesets = '<tileset firstgid="1" source="a/set.tsx"/><tileset firstgid="9" source="b/set.tsx"/>'
    with pytest.raises(InvalidLevel, match=r'both "a/set\.tsx" and "b/set\.tsx"'):
        loaded(tmx(tilesets=tilesets), files={"set.tsx": TILESET})


def test_a_path_without_a_source_is_no_level():
    for level in {"path": "cave.tmx"}, '{"path": "cave.tmx"}':
        with pytest.raises(InvalidLevel, match=r"cave\.tmx.*no source"):
            loaded(level)
    assert loaded("{}", path="empty.json").report.format == "native"


@pytest.mark.parametrize("name", ["b.tmx", "maps/b.tmj", "b.json", "b.ldtk.txt"])
@pytest.mark.parametrize("inner", [{}, {"path": "a.tmx"}])
def test_a_path_beside_a_level_object_picks_among_its_files(name, inner):
    files = {"a.tmx": tmx(tile_layer("solid", 1)), name: tmx(tile_layer("solid", 1, 1))}
    level = loaded(json.dumps({"files": files} | inner).encode(), path=name)
    assert (level.report.format, edges(level)) == ("tiled", edges(loaded(files[name])))


def test_a_path_and_a_format_beside_a_level_object_are_about_its_source():
    text = tmx(tile_layer("solid", 1))
    assert edges(loaded(json.dumps({"source": text}), path="b.tmx")) == edges(loaded(text))
    assert edges(loaded(json.dumps({"source": "#,#"}), format="ascii")) == edges(loaded("#,#", format="ascii"))
    with pytest.raises(InvalidLevel, match=r"no level named c\.tmx"):
        loaded(json.dumps({"files": {"a.tmx": text}}), path="c.tmx")
