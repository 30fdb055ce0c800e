"""Any input gives a sound level or one of our errors."""

import json
import re
from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from levels import level_samples as samples
from levels.level_tools import edges, loaded
from levels.test_tiled_lua import EXPORT
from sweptbox.definitions.bodies import Body
from sweptbox.errors import SweptboxError

OBJECTS = (
    '<object id="1" name="spawn" x="3" y="4" width="5" height="6" rotation="30"/>',
    '<object id="2" gid="1" x="20" y="30" width="9" height="9" rotation="10"/>',
    '<object id="3" type="coin" x="5" y="5" width="7" height="7"><ellipse/></object>',
    '<object id="4" x="1" y="1"><polyline points="0,0 40,3 50,20"/></object>',
    f'<object id="5" width="3" height="2">{samples.properties(movability="movable", mask="a,b")}</object>',
)
TMX = samples.tmx(
    samples.tile_layer("solid", 1, 2, 0, 2684354561, attributes='offsetx="2"'),
    f'<group name="g" offsety="1">{samples.object_layer("collision", *OBJECTS)}</group>',
    '<layer name="lava"><data encoding="base64"><chunk x="-1" y="2" width="1" height="1">AQAAAA==</chunk>',
    "</data></layer>",
    tiles=samples.shaped_tile(0, '<object x="1" y="1"><polygon points="0,0 18,2 3,9"/></object>'),
)
SHAPE = {"id": 1, "x": 1, "y": 2, "polygon": [{"x": 0, "y": 0}, {"x": 9, "y": 0}, {"x": 0, "y": 9}]}
TILE = {"id": 0, "properties": [{"name": "solid", "value": True}], "objectgroup": {"objects": [SHAPE]}}
LAYERS = [{"type": "tilelayer", "width": 2, "height": 1, "data": [1, 2]}, {"objects": [{"gid": 1, "type": "player"}]}]
TILED = {"tilewidth": 8, "tileheight": 8, "tilesets": [{"firstgid": 1, "tiles": [TILE]}], "layers": LAYERS}
THINGS = samples.entity_layer(samples.entity("Player", 1, 2), samples.entity("Coin", 3, 4, layer="a"))
LDTK = samples.ldtk(samples.int_grid("Walls", 1, 2), THINGS, values={1: "rock", 2: "lava"})
NATIVE = {
    "source": "#P\n/ab",
    "tile_size": 8,
    "legend": {"a": {"solids": [{"polygon": [[0, 0], [9, 0], [0, 9]], "one_way": True}]}, "b": {"body": {"radius": 1}}},
    "solids": [{"rect": [1, 2, 3, 4]}],
    "player": {"size": [4, 4], "offset": [0, 1], "controller": {"speed": 1}},
    "bodies": [{"id": "c", "radius": 1}],
}
TREES = [TILED, json.loads(LDTK), NATIVE]
TEXTS = [TMX, samples.LUA, "Title\n1,0,2\n0;-1,3\n", "#P o\n/=\\^", *map(json.dumps, TREES)]
TEXTS += [EXPORT, "; 1\n5#|#@$.#|5#\nTitle: A", "type octile\nheight 1\nwidth 2\nmap\n.@", ",0,1\n0,1,0\n1,-1,0"]
LEGEND = {"Coin": "enemy", "spawn": "slope_up", "lava": "ladder", "Player": {"body": {"position": [1, 1]}}}
WORDS = ["", "0", "-1", "1e9", "-1e9", "1e-6", "1e-320", "nan", "1e999", "9" * 5000, "4294967295", "x", "\\ud800", "{}"]
VALUES = [None, True, 0, -1, 0.5, 1e9, 1e-6, 2**32 - 1, 10**30, float("nan"), "", "x", "\ud800", [], [[]], {}, {"a": 1}]

seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)


def assert_level_or_error(content, **options):
    try:
        level = loaded(content, limits={"max_cells": 10_000}, **options)
    except SweptboxError as error:
        assert 20 < len(str(error).encode()) < 5000
        return
    outline = edges(level)
    assert Counter(edge[:2] for edge in outline) == Counter(edge[2:] for edge in outline)
    assert (np.abs(level.edges) <= 1e9).all() and (level.edges[:, :2] != level.edges[:, 2:]).any(axis=1).all()
    assert (
        np.isfinite(level.report.bounds).all() and "".join([level.report.solid_from, *level.report.warnings]).encode()
    )
    assert all(Body(**body.model_dump()).model_dump() == body.model_dump() for body in level.bodies)


def places(tree):
    for key in range(len(tree)) if isinstance(tree, list) else tree if isinstance(tree, dict) else ():
        yield tree, key
        yield from places(tree[key])


def test_the_samples_are_sound():
    assert all(len(loaded(text.replace(";", ",")).edges) for text in TEXTS)


@seeded
@given(st.binary() | st.text(), st.sampled_from([None, "ascii", "csv", "tiled", "ldtk", "lua", "sokoban", "movingai"]))
def test_anything_in_any_format(content, format):
    assert_level_or_error(content, format=format)


@seeded
@given(st.sampled_from(TEXTS), st.randoms(use_true_random=True))
def test_changed_words(text, random):
    words = re.split(r"([\w.-]+)", text)
    for _ in range(random.randint(1, 3)):
        numbers = [place for place, word in enumerate(words) if word.isdigit()]
        place = random.choice(numbers) if numbers and random.random() < 0.7 else random.randrange(len(words))
        words[place] = random.choice(WORDS if random.random() < 0.8 else words)
    assert_level_or_error("".join(words), legend=random.choice([{}, {}, LEGEND]))


@seeded
@given(st.sampled_from(TREES), st.randoms(use_true_random=True))
def test_changed_values(tree, random):
    tree = json.loads(json.dumps(tree))
    for parent, key in random.sample(list(places(tree)), random.randint(1, 2)):
        parent[key] = random.choice(VALUES)
    assert_level_or_error(json.dumps(tree), legend=random.choice([{}, LEGEND]))


@seeded
@given(st.sampled_from(TEXTS), st.booleans(), st.randoms(use_true_random=True))
def test_changed_bytes(text, in_a_zip, random):
    content = bytearray(samples.zipped({"a/level.txt": text, "b.tsx": ""}) if in_a_zip else text.encode())
    start = random.randrange(len(content))
    content[start : start + random.randint(1, 2)] = random.randbytes(random.choice([0, 1, 1, 2]))
    assert_level_or_error(bytes(content))
