"""Tiled's Lua export."""

import base64
import zlib

import pytest

from levels.level_samples import object_layer, properties, shaped_tile, tile_layer, tmx, zipped
from levels.level_tools import edges, loaded, picture
from sweptbox.errors import InvalidLevel

TILES = """tilewidth = 16, tileheight = 16, tileoffset = { x = 0, y = 0 }, properties = {}, tilecount = 4, tiles = {
  { id = 1, objectGroup = { type = "objectgroup", objects = {
    { shape = "rectangle", x = 0, y = 8, width = 16, height = 8, properties = {} } } } },
  { id = 2, properties = { ["one_way"] = true } } }"""
DATA = 'encoding = "lua", data = {\n 1, 2, 1073741826, 3,\n 0, 0, 0, 0\n }'
EXPORT = f"""-- exported
return {{
  version = "1.10", luaversion = "5.1", orientation = "orthogonal",
  width = 4, height = 2, tilewidth = 16, tileheight = 16, properties = {{}},
  tilesets = {{ {{ name = "set", firstgid = 1, {TILES} }} }},
  layers = {{
    {{ type = "group", name = "Collision", offsetx = 0, layers = {{
      {{ type = "tilelayer", x = 0, y = 0, width = 4, height = 2, name = "a", class = "", {DATA} }},
      {{ type = "objectgroup", name = "b", offsety = 40, objects = {{
        {{ id = 1, shape = "ellipse", x = 0, y = 0, width = 8, height = 8 }},
        {{ id = 2, shape = "polygon", x = 20, y = 0,
          polygon = {{ {{ x = 0, y = 0 }}, {{ x = 8, y = -2.5 }}, {{ y = 8 }} }} }}
      }} }} }} }},
    {{ type = "objectgroup", name = "c", objects = {{
      {{ id = 3, name = "Player", shape = "point", x = 5, y = 6, width = 0, height = 0 }},
      {{ id = 4, name = "a \\"sign\\"", type = "Note", shape = "text", text = "", x = 1, y = 2, width = 3, height = 4 }}
    }} }},
    {{ type = "objectgroup", name = "none", objects = {{}} }}
  }}
}}
"""
SHAPES = (
    '<object width="8" height="8"><ellipse/></object><object x="20"><polygon points="0,0 8,-2.5 0,8"/></object>',
    '<object name="Player" x="5" y="6"><point/></object>',
    """<object name='a "sign"' type="Note" x="1" y="2" width="3" height="4"><text/></object>""",
)
XML_TILES = shaped_tile(1, '<object y="8" width="16" height="8"/>') + f'<tile id="2">{properties(one_way=1)}</tile>'
TMX = tmx(
    tile_layer("solid", 1, 2, 1073741826, 3),
    object_layer("solid", SHAPES[0], attributes='offsety="40"'),
    object_layer("c", *SHAPES[1:]),
    tiles=XML_TILES,
)
PACKED = base64.b64encode(zlib.compress(b"".join(n.to_bytes(4, "little") for n in (1, 2, 1073741826, 3, 0, 0, 0, 0))))
EXTERNAL = EXPORT.replace(TILES, 'filename = "art/set.tsx", exportfilename = "art/set.lua"')
LUA_TILESET = f'return {{ luaversion = "5.1", name = "set", {TILES} }}'


def assert_same_as_tmx(level):
    expected = loaded(TMX)
    assert (level.report.format, level.report.objects) == ("tiled", expected.report.objects)
    assert (edges(level), edges(level, True), level.bodies) == (edges(expected), edges(expected, True), expected.bodies)


@pytest.mark.parametrize(
    "saved",
    [
        EXPORT,
        EXPORT.replace(" = ", "=").replace("\n", "\r\n"),
        EXPORT.replace(DATA, f'encoding = "base64", compression = "zlib", data = "{PACKED.decode()}"'),
        EXPORT.replace(TILES, f'filename = "absent.tsx", {TILES}'),
        zipped({"map.lua": EXTERNAL, "art/set.tsx": f'<tileset tilewidth="16">{XML_TILES}</tileset>'}),
        zipped({"map.lua": EXTERNAL, "art/set.lua": LUA_TILESET, "main.lua": "print(1)"}),
    ],
    ids=["plain", "tight", "zlib", "old", "tsx", "lua tileset"],
)
def test_the_export_loads_as_its_map_does(saved):
    assert_same_as_tmx(loaded(saved))


def test_a_path_brings_an_exported_tileset_but_no_program(tmp_path):
    (tmp_path / "art").mkdir()
    (tmp_path / "map.lua").write_text(EXTERNAL)
    (tmp_path / "art/set.lua").write_text(LUA_TILESET)
    assert_same_as_tmx(loaded(tmp_path / "map.lua"))
    (tmp_path / "art/set.lua").write_text("password = 'secret'")
    with pytest.raises(InvalidLevel, match=r'art/set\.tsx", which is missing;'):
        loaded(tmp_path / "map.lua")


def test_chunks_make_the_map_infinite():
    chunks = 'encoding = "lua", chunks = { { x = -16, y = 0, width = 2, height = 1, data = { 0, 1 } } }'
    level = loaded(EXPORT.replace(DATA, chunks))
    assert picture(level, 2, 1, left=-256) == ".#" and level.report.bounds[0] == -240


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EXPORT.replace("orthogonal", "isometric"), "isometric"),
        (EXPORT.replace("0, 0, 0, 0", "0"), "fewer tiles"),
        (EXPORT.replace("width = 4", "width = os.exit()"), "line 4.*never run"),
        (EXPORT + "print(1)", "expected the end"),
        (LUA_TILESET, "tileset.*not a Tiled map"),
    ],
    ids=lambda value: value[:12],
)
def test_a_faulty_export_is_refused(text, message):
    with pytest.raises(InvalidLevel, match=message):
        loaded(text)
