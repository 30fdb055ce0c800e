"""A file that is a long list of empty records is refused before each has been built."""

import json
import tracemalloc

import pytest

from levels.level_tools import loaded
from sweptbox.errors import InvalidLevel

COUNT = 100_000
EMPTY = [{}] * COUNT
MAP = {"tilewidth": 16, "tileheight": 16, "layers": []}
LEVEL = {"identifier": "a", "layerInstances": []}


def compact(content):
    return json.dumps(content, separators=(",", ":"))


def tmx(inside):
    return f'<map tilewidth="16" tileheight="16">{inside}</map>'


FILES = {
    "layers": {"source": compact(MAP | {"layers": EMPTY})},
    "layers alone": {"source": json.dumps({"layers": EMPTY})},
    "indented": {"source": json.dumps(MAP | {"layers": EMPTY}, indent=8)},
    "unknown fields": {"source": compact(MAP | {"layers": [{"a": 0}] * COUNT})},
    "tilesets": {"source": compact(MAP | {"tilesets": EMPTY})},
    **{name: {"source": compact(MAP | {"layers": [{name: EMPTY}]})} for name in ("objects", "chunks")},
    "vertices": {"source": compact(MAP | {"layers": [{"objects": [{"polygon": EMPTY}]}]})},
    "companion": {
        "source": compact(MAP | {"tilesets": [{"source": "a.json"}]}),
        "files": {"a.json": compact({"type": "tileset", "tiles": [{"id": 0, "objectgroup": {"objects": EMPTY}}]})},
    },
    "xml layers": {"source": tmx("<objectgroup/>" * COUNT)},
    "xml objects": {"source": tmx(f"<objectgroup>{'<object/>' * COUNT}</objectgroup>")},
    "lua": {"source": "return { tilewidth = 16, tileheight = 16, layers = {" + "{}," * COUNT + "} }"},
    "ldtk levels": {"source": compact({"levels": EMPTY})},
    "ldtk worlds": {"source": compact({"worlds": EMPTY})},
    "ldtk definitions": {"source": compact({"levels": [LEVEL], "defs": {"layers": EMPTY}})},
}


@pytest.mark.parametrize("name", FILES)
def test_it_is_refused_in_a_small_multiple_of_its_size(name):
    options = FILES[name]
    size = len(options["source"]) + sum(map(len, options.get("files", {}).values()))
    with pytest.raises(InvalidLevel):  # the first use of a format imports its reader
        loaded(**options)
    tracemalloc.start()
    try:
        with pytest.raises(InvalidLevel, match="records are empty"):
            loaded(**options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30 * size


def test_the_shortest_records_that_an_editor_writes_still_load():
    triangle = {"polygon": [{"x": 0, "y": 0}, {"x": 8, "y": 0}, {"x": 0, "y": 8}] * 2000}
    walls = {"name": "walls", "objects": [{"width": 8, "height": 8}]}
    assert len(loaded(compact(MAP | {"layers": [walls, {"objects": [triangle] * 20}]})).edges) == 4
    cells = '<tile gid="1"/>' + "<tile/>" * (COUNT - 1)
    layer = f'<layer name="walls" width="1000" height="{COUNT // 1000}"><data>{cells}</data></layer>'
    assert len(loaded(tmx('<tileset firstgid="1"/>' + layer)).edges) == 4
