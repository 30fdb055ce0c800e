"""Where Tiled's tiles and objects end up."""

import base64
import gzip
import json
import zlib

import numpy as np
import pytest
import pytiled_parser
import zstandard

from levels.level_samples import TILESET, object_layer, shaped_tile, tile_layer, tmx
from levels.level_tools import box, edges, loaded, picture, sides, solid_at, warned
from sweptbox.errors import InvalidLevel, LimitExceeded

ACROSS = 1 << 31
DOWN = 1 << 30
DIAGONAL = 1 << 29
HEXAGONAL = 1 << 28
GIDS = [1, 0, 2 | ACROSS, HEXAGONAL, 0, 3 | HEXAGONAL, 0, 1]
PACKERS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress, "zstd": zstandard.compress}
CORNER = shaped_tile(0, '<object x="1" y="2" width="4" height="3"/>')


def packed(gids, compression):
    return base64.b64encode(PACKERS[compression](np.array(gids, "<u4").tobytes())).decode()


def json_map(*layers, **fields):
    layers = [{"type": "tilelayer", "name": "solid", "width": 4, "height": 2} | layer for layer in layers]
    head = {"width": 4, "height": 2, "tilewidth": 16, "tileheight": 16, "tilesets": [{"firstgid": 1}]}
    return json.dumps(head | {"layers": layers} | fields)


def every_encoding(gids):
    data = [f'<data encoding="base64" compression="{name}">\n {packed(gids, name)}\n</data>' for name in PACKERS]
    data.append('<data encoding="csv">\n' + ",\n".join(map(str, gids)) + "\n</data>")
    data.append("<data>" + "".join(f'<tile gid="{gid}"/>' if gid else "<tile/>" for gid in gids) + "</data>")
    maps = [tmx(f'<layer name="solid" width="4" height="2">{part}</layer>') for part in data]
    maps += [json_map({"encoding": "base64", "compression": name, "data": packed(gids, name)}) for name in PACKERS]
    return [*maps, json_map({"data": gids}), json_map({"data": list(map(float, gids))})]


def only(*objects, **options):
    return loaded(tmx(object_layer("solid", *objects), **options))


@pytest.mark.parametrize("text", every_encoding(GIDS), ids=range(12))
def test_every_encoding(text):
    level = loaded(text)
    assert (picture(level, 4, 2), level.report.format, level.report.bounds) == ("#.#.\n.#.#", "tiled", (0, 0, 64, 32))


@pytest.mark.parametrize(
    ("gids", "word"), [(GIDS[1:], "fewer"), ([], "fewer"), (GIDS * 9, "more"), ([*GIDS, 0], "more")]
)
def test_the_wrong_number_of_tiles(gids, word):
    for text in every_encoding(gids):
        with pytest.raises(InvalidLevel, match=f'layer "solid".*{word} tiles'):
            loaded(text)


@pytest.mark.parametrize(
    "layer",
    [
        *({"data": [bad, *GIDS[1:]]} for bad in (-1, 2**32, 0.5, None, True, "x", [1])),
        {"encoding": "base64", "data": "*"},
        {"encoding": "hex", "data": "00"},
        {"encoding": "base64", "compression": "lzma", "data": "AAAA"},
        {"encoding": "base64", "compression": "zstd", "data": "AAAAAAAA"},
        {"encoding": "base64", "compression": "gzip", "data": packed(GIDS, "gzip")[:-8]},
    ],
)
def test_damaged_tile_data(layer):
    with pytest.raises(InvalidLevel, match=r'cave\.json: layer "solid"'):
        loaded(json_map(layer), path="cave.json")


def test_a_huge_layer_is_refused_by_its_declared_size():
    with pytest.raises(LimitExceeded, match="max_cells"):
        loaded(json_map({"width": 10**9, "height": 10**9, "data": []}))


@pytest.mark.parametrize("orientation", ["isometric", "staggered", "hexagonal", "oblique"])
def test_other_orientations_are_refused_by_name(orientation):
    with pytest.raises(InvalidLevel, match=orientation):
        loaded(json_map(orientation=orientation))


def test_an_infinite_map_with_chunks_far_apart():
    chunk = '<chunk x="{}" y="{}" width="2" height="1">1,1</chunk>'
    chunks = "".join(chunk.format(*place) for place in [(-2, -1), (0, -1), (10**7, 10**7)])
    layer = '<layer name="solid" width="4" height="2"><data encoding="csv">{}</data></layer>'
    level = loaded(tmx(layer.format(chunks), layer.format(""), attributes='infinite="1"'))
    assert edges(level) == sorted(sides(box(-32, -16, 64, 16)) + sides(box(16e7, 16e7, 32, 16)))
    assert level.report.bounds == (-32, -16, 16e7 + 64, 16e7 + 32)


def test_an_infinite_map_agrees_with_another_reader(tmp_path):
    random = np.random.default_rng(0)
    chunks = [
        {"x": x, "y": y, "width": 4, "height": 4, "data": packed(random.integers(0, 2, 16), "zlib")}
        for x, y in [(-4, -4), (0, -4), (0, 0)]
    ]
    layer = {"chunks": chunks, "encoding": "base64", "compression": "zlib", "opacity": 1, "visible": True}
    tileset = {"firstgid": 1, "name": "", "tilecount": 1, "tilewidth": 16, "tileheight": 16, "columns": 1}
    head = {"infinite": True, "orientation": "orthogonal", "renderorder": "right-down", "nextobjectid": 1}
    path = tmp_path / "map.json"
    path.write_text(json_map(layer, version="1.9", tilesets=[tileset | {"spacing": 0, "margin": 0}], **head))
    expected = np.full((8, 8), ".")
    for chunk in pytiled_parser.parse_map(path).layers[0].chunks:
        x, y = (4 + int(place) for place in chunk.coordinates)
        expected[y : y + 4, x : x + 4] = np.where(chunk.data, "#", ".")
    assert picture(loaded(path), 8, 8, left=-64, top=-64) == "\n".join(map("".join, expected))


def test_offsets_add_up_and_layers_are_united():
    moved = tile_layer("solid", 1, attributes='offsetx="3" offsety="-2"')
    groups = f'<group offsetx="5"><group offsety="2">{moved}</group></group>'
    objects = object_layer("solid", '<object x="4" width="8" height="16"/>', attributes='offsetx="20"')
    level = loaded(tmx(tile_layer("solid", 1), groups, objects, tile_layer("solid", 1, attributes='offsetx="32"')))
    assert edges(level) == sorted(sides(box(0, 0, 48, 16)))


def test_shapes_of_two_layers_share_a_cell():
    half = shaped_tile(0, '<object><polygon points="0,0 16,0 0,16"/></object>')
    level = loaded(tmx(tile_layer("solid", 1, 1), tile_layer("solid", 1 | ACROSS | DOWN), tiles=half))
    assert edges(level) == sorted(sides([(0, 0), (32, 0), (16, 16), (0, 16)]))


@pytest.mark.parametrize(
    ("flips", "rect"),
    [
        (0, (1, 2, 4, 3)),
        (ACROSS, (11, 2, 4, 3)),
        (DOWN, (1, 11, 4, 3)),
        (DIAGONAL, (2, 1, 3, 4)),
        (DIAGONAL | ACROSS, (11, 1, 3, 4)),
        (DIAGONAL | DOWN, (2, 11, 3, 4)),
        (DIAGONAL | ACROSS | DOWN, (11, 11, 3, 4)),
    ],
)
def test_shapes_flip_with_their_tile(flips, rect):
    text = tmx(tile_layer("solid", 1 | flips), tiles=CORNER)
    assert edges(loaded(text)) == sorted(sides(box(*rect)))
    assert edges(loaded(text, tile_shapes=False)) == sorted(sides(box(0, 0, 16, 16)))


@pytest.mark.parametrize(
    ("attributes", "gid", "rect"),
    [
        ("", 1, (2, -13, 4, 3)),
        ("", 1 | DIAGONAL, (3, 2, 3, 4)),
        ('tilerendersize="grid"', 1, (2, 1.5, 4, 1.5)),
        ('tilerendersize="grid" fillmode="preserve-aspect-fit"', 1, (5, 1.5, 2, 1.5)),
        ("", 2, (0, 0, 16, 16)),
    ],
)
def test_a_tall_tile_stands_on_its_cell(attributes, gid, rect):
    head = f'<tileset firstgid="1" tilewidth="16" tileheight="32" {attributes}><tileoffset x="1" y="1"/>'
    level = loaded(tmx(tile_layer("solid", gid), tilesets=f"{head}{CORNER}</tileset>"))
    assert edges(level) == sorted(sides(box(*rect))) and warned(level, "larger") == (gid == 2)


def test_a_tile_belongs_to_the_last_tileset_that_starts_at_or_before_it():
    tilesets = TILESET.replace('"1"', '"5"').format(CORNER) + TILESET.format(shaped_tile(4, '<object width="1"/>'))
    assert edges(loaded(tmx(tile_layer("solid", 5, 0, 4), tilesets=tilesets))) == sorted(
        sides(box(1, 2, 4, 3)) + sides(box(32, 0, 16, 16))
    )
    with pytest.raises(InvalidLevel, match="tile 1 is in none"):
        loaded(tmx(tile_layer("solid", 1), tilesets=""))


def test_files_from_old_versions():
    shapes = {"0": {"objectgroup": {"objects": [{"width": 4, "height": 4}]}}}
    tileset = {"firstgid": 1, "tiles": shapes, "tileproperties": {"0": {"solid": "true"}, "1": {"Solid": True}}}
    level = loaded(json_map({"name": "a", "data": [1, 0, 2, 3, 0, 0, 0, 0]}, tilesets=[tileset]))
    assert edges(level) == sorted(sides(box(0, 0, 4, 4)) + sides(box(32, 0, 16, 16)))
    assert solid_at(loaded(tmx(tile_layer("a", 1)).replace("<map", '<!DOCTYPE map SYSTEM "map.dtd"><map')), 8, 8)


@pytest.mark.parametrize(
    ("attributes", "alignment", "rect"),
    [
        ('gid="2"', "unspecified", (100, 92, 32, 8)),
        ('gid="2"', "center", (84, 96, 32, 8)),
        ('gid="2"', "topright", (68, 100, 32, 8)),
        ('gid="2" rotation="90"', "unspecified", (100, 100, 8, 32)),
        ('rotation="90"', "unspecified", (92, 100, 8, 32)),
        ('gid="1"', "unspecified", (102, 93, 8, 1.5)),
        (f'gid="{1 | ACROSS}"', "unspecified", (122, 93, 8, 1.5)),
    ],
)
def test_objects_turn_about_their_anchor(attributes, alignment, rect):
    tilesets = TILESET.format(CORNER).replace("name=", f'objectalignment="{alignment}" name=')
    level = only(f'<object x="100" y="100" width="32" height="8" {attributes}/>', tilesets=tilesets)
    assert edges(level) == sorted(sides(box(*rect)))


def test_a_template_fills_in_what_an_object_omits():
    template = (
        '<template><tileset firstgid="7" source="../set.json"/><object gid="7" width="32" height="32"/></template>'
    )
    tileset = {"type": "tileset", "tiles": [{"id": 0, "objectgroup": {"objects": [{"width": 8, "height": 4}]}}]}
    objects = '<object template="t/a.tx" y="16" height="16"/>', '<object template="t/a.tx" x="64" gid="1"/>'
    level = loaded(tmx(object_layer("solid", *objects)), files={"t/a.tx": template, "set.json": json.dumps(tileset)})
    assert edges(level) == sorted(sides(box(0, 0, 16, 4)) + sides(box(64, -32, 32, 32)))


def test_an_ellipse_becomes_a_polygon_that_touches_its_box():
    level = only('<object x="10" y="20" width="40" height="20"><ellipse/></object>')
    x, y = level.edges[:, :2].T
    assert ((x - 30) / 20) ** 2 + ((y - 30) / 10) ** 2 == pytest.approx(np.ones(32))
    assert (x.min(), x.max(), y.min(), y.max()) == (10, 50, 20, 40) and warned(level, "Ellipses")


def test_a_polyline_is_thin_and_joins_the_solids():
    line = '<object y="16"><polyline points="8,0 24,0 48,0 48,8"/></object>'
    level = loaded(tmx(tile_layer("solid", 0, 0, 0, 0, 1), object_layer("solid", line, line)))
    around = [(0, 16), (48, 16), (48, 24), (48, 16), (16, 16), (16, 32), (0, 32)]
    assert edges(level) == sorted(sides(around))


@pytest.mark.parametrize("attribute", ["type", "class"])
def test_a_polyline_of_the_class_platform_is_one_way(attribute):
    level = only(f'<object {attribute}="Platform"><polyline points="32,0 16,0 0,8"/></object>')
    assert (edges(level), edges(level, True)) == ([], [(0, 8, 16, 0), (16, 0, 32, 0)])


def test_what_cannot_be_solid_is_reported():
    level = only(
        '<object id="1"><point/></object>',
        '<object id="2" width="9" height="9"><text>Hello</text></object>',
        '<object id="3"><polygon points="0,0 5,5"/></object>',
        '<object id="4"><polygon points="0,0 8,8 8,0 0,8"/></object>',
    )
    assert warned(level, "skipped in object 1.") and warned(level, "no area", "object 3")
    assert warned(level, "cross", "object 4") and [9, 9] in [caption["rect"][2:] for caption in level.report.objects]
    assert [solid_at(level, *point) for point in [(1, 4), (7, 4), (4, 1)]] == [True, True, False]


def test_the_limit_on_points():
    text = tmx(object_layer("solid", '<object id="8"><polygon points="0,0 9,0 9,9 5,12 0,9"/></object>'))
    with pytest.raises(LimitExceeded, match="object 8"):
        loaded(text, limits={"max_polygon_points": 4})
