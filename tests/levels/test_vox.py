"""MagicaVoxel files."""

import base64
import io
import itertools
import struct
import zipfile
from contextlib import suppress
from random import Random

import numpy as np
import pytest

from boxed_scenes import Y_UP, Z_UP, coverage, spans
from sweptbox import InvalidLevel, LimitExceeded, Limits, World

BENT = [(0, 0, 0, 1), (1, 0, 0, 1), (2, 0, 0, 1), (0, 1, 0, 2), (0, 0, 1, 3), (0, 0, 3, 3)]


def numbers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def chunk(name, content=b"", children=b""):
    return name + numbers(len(content), len(children)) + content + children


def attributes(**pairs):
    return numbers(len(pairs)) + b"".join(numbers(len(text)) + text.encode() for pair in pairs.items() for text in pair)


def model(size, voxels):
    return chunk(b"SIZE", numbers(*size)) + chunk(b"XYZI", numbers(len(voxels)) + bytes(itertools.chain(*voxels)))


def transform(id, child, layer=0, own=None, **frame):
    return chunk(b"nTRN", numbers(id) + attributes(**own or {}) + numbers(child, -1, layer, 1) + attributes(**frame))


def group(id, *children):
    return chunk(b"nGRP", numbers(id) + attributes() + numbers(len(children), *children))


def shape(id, number):
    return chunk(b"nSHP", numbers(id) + attributes() + numbers(1, number) + attributes())


def vox(*chunks):
    return b"VOX " + numbers(150) + chunk(b"MAIN", b"", b"".join(chunks) + chunk(b"RGBA", bytes(1024)))


def load(level, /, gravity=Z_UP, limits=None, **options):
    world = World(limits, dimensions=3, gravity=gravity)
    world.load_level(level, **{"tile_size": 1} | options)
    return world


def voxels_of(world):
    return set(map(tuple, np.argwhere(coverage(world, 24)).tolist()))


DOT = model((1, 1, 1), [(0, 0, 0, 1)])
PLAIN = vox(model((3, 2, 4), BENT))
ROOT = transform(0, 1, -1)


def test_a_model_is_placed_as_storeys_are():
    for gravity in Y_UP, Z_UP, None:
        world = load(PLAIN, gravity, tile_size=16)
        assert spans(world) == spans(load({"storeys": ["###\n#", "#", "", "#"]}, gravity, tile_size=16))
    assert world.report.format == "vox"


def test_a_file_a_zip_and_base64_give_the_same(tmp_path):
    (tmp_path / "bent.vox").write_bytes(PLAIN)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("bent.vox", PLAIN)
        archive.writestr("palette.png", b"\x89PNG")
    saved = vox(model((3, 2, 4), BENT), ROOT, group(1, 2), transform(2, 3, _t="0 0 2"), shape(3, 0))
    for level in tmp_path / "bent.vox", packed.getvalue(), {"source": base64.encodebytes(PLAIN).decode()}, saved:
        assert voxels_of(load(level)) == {voxel[:3] for voxel in BENT}


def test_text_that_begins_like_one_is_a_grid():
    assert World().load_level(b"VOX #\n#####").format == "ascii"


def matrix(code):
    rows = np.zeros((3, 3), int)
    columns = [code & 3, code >> 2 & 3]
    for row, column in enumerate([*columns, *{0, 1, 2} - set(columns)]):
        rows[row, column] = -1 if code & 16 << row else 1
    return rows


def test_nested_transforms_turn_each_model_about_its_centre():
    assert matrix(105).tolist() == [[0, 1, 0], [0, 0, -1], [-1, 0, 0]]  # the format's own example
    codes = [code for code in range(128) if len({code & 3, code >> 2 & 3, 3}) == 3]
    for inner, outer in zip(codes, Random(1).sample(codes, 48), strict=True):
        nodes = [ROOT, group(1, 2, 4), transform(2, 3, _t="-12 -12 -12"), shape(3, 0)]
        nodes += [transform(4, 5, _r=str(outer), _t="1 0 -2"), group(5, 6)]
        nodes += [transform(6, 7, _r=str(inner), _t="3 -1 2"), shape(7, 1)]
        middles = (np.array(BENT)[:, :3] + 0.5 - (1, 1, 2)) @ matrix(inner).T + (3, -1, 2)
        expected = np.floor(middles @ matrix(outer).T + (1, 0, -2) + 12).astype(int)
        assert voxels_of(load(vox(DOT, model((3, 2, 4), BENT), *nodes))) == {(0, 0, 0), *map(tuple, expected.tolist())}


def test_copies_of_a_model_merge_and_hidden_ones_are_left_out():
    nodes = [transform(2, 9), transform(3, 9, _t="1 0 0"), transform(4, 9, 7, _t="5 0 0")]
    nodes += [transform(5, 9, own={"_hidden": "1", "_name": "roof"}, _t="0 0 5"), shape(9, 0)]
    layer = chunk(b"LAYR", numbers(7) + attributes(_hidden="1") + numbers(-1))
    world = load(vox(DOT, ROOT, group(1, 2, 3, 4, 5), *nodes, layer))
    assert spans(world) == [(0, 0, 0, 2, 1, 1)]
    assert 'Hidden objects were left out: "roof", "node 4".' in world.report.warnings


def test_of_several_models_without_a_scene_one_is_chosen():
    frames = vox(chunk(b"PACK", numbers(2)), DOT, model((3, 2, 4), BENT))
    assert len(voxels_of(load(frames))) == 1 and "2 models and no scene" in load(frames).report.warnings[0]
    assert len(voxels_of(load(frames, level=1))) == len(BENT)
    with pytest.raises(InvalidLevel, match="from 0 to 1"):
        load(frames, level=2)


def test_the_legend_says_what_colours_are():
    world = load(PLAIN, legend={2: "coin", "3": "empty"})
    assert spans(world) == [(0, 0, 0, 3, 1, 1)] and world.body("coin").position == (0.5, 1.5, 0.5)
    with pytest.raises(InvalidLevel, match="index from 1 to 255"):
        load(PLAIN, legend={"#": "solid"})


def test_a_model_of_the_largest_size():
    world = load(vox(model((256, 256, 256), [(255, 255, 255, 255), (255, 255, 254, 1)])))
    assert spans(world) == [(255, 255, 254, 256, 256, 256)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (PLAIN[:-1], "ends too soon"),
        (PLAIN.replace(b"MAIN", b"RAIN"), "MAIN"),
        (PLAIN.replace(numbers(len(BENT)), numbers(2)), "more voxels than it counts"),
        (vox(), "model 0 is missing"),
        (vox(DOT[24:]), "lacks its size"),
        (vox(model((1, 1, 1), BENT)), "outside its size"),
        (vox(DOT, transform(0, 1), shape(1, 1)), "node 1 of its scene is missing, or its model"),
        (vox(DOT, transform(0, 1)), "node 1"),
        (vox(DOT, transform(0, 1, _r="0"), shape(1, 0)), "0 is no rotation"),
        (vox(DOT, transform(0, 1, _t="1 2"), shape(1, 0)), "no translation"),
        (vox(DOT, transform(0, 1), shape(0, 0)), "two of its nodes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused(data, message):
    with pytest.raises(InvalidLevel, match=f"this vox file is damaged: .*{message}"):
        load(data)


@pytest.mark.slow
def test_any_cut_or_changed_byte_gives_a_level_or_a_refusal():
    data = vox(model((3, 2, 4), BENT), ROOT, group(1, 2), transform(2, 3, _r="105", _t="0 0 2"), shape(3, 0))
    for place in range(5, len(data) - 1020):
        with pytest.raises(InvalidLevel):
            load(data[:place])
        with suppress(InvalidLevel, LimitExceeded):
            assert len(voxels_of(load(data[:place] + b"\xf7" + data[place + 1 :]))) <= len(BENT)


def test_limits():
    doubling = [group(id, id + 1, id + 1) for id in range(40)]
    for nodes in [*doubling, shape(40, 0)], [ROOT, group(1, 0)]:
        with pytest.raises(LimitExceeded, match="nodes, or contains itself"):
            load(vox(DOT, *nodes))
    with pytest.raises(LimitExceeded, match="max_cells"):
        load(PLAIN, limits=Limits(max_cells=23))
    with pytest.raises(InvalidLevel, match="dimensions=3"):
        World().load_level(PLAIN)


def test_a_colour_has_the_index_that_the_editor_shows():
    row = model((4, 1, 1), [(0, 0, 0, 1), (1, 0, 0, 1), (2, 0, 0, 2), (3, 0, 0, 3)])
    world = World(dimensions=3, gravity=(0, 0, -10))
    dragged = chunk(b"IMAP", bytes([2, 3, 1, *range(4, 256), 0]))
    report = world.load_level(vox(row, dragged), legend={"1": "goal", "213": "hazard"})
    assert world.positions.tolist() == [[40, 8, 8]] and report.unused_keys == ("213",)
    assert [(guess["name"], guess["became"], guess["count"]) for guess in report.guesses] == [
        ("2", "solid", 1),
        ("3", "solid", 2),
    ]
    report = world.load_level(vox(row, chunk(b"IMAP", bytes(256))), legend={"3": "goal"})
    assert world.positions.tolist() == [[56, 8, 8]] and "palette is damaged" in report.warnings[0]
