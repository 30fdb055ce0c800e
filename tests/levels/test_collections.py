"""A level that is split from its file loads as it does from the whole."""

import json

import pytest

from levels.level_samples import entity, entity_layer, int_grid, ldtk, ldtk_level, zipped
from levels.test_vox import BENT, model, shape, transform, vox
from sweptbox import InvalidLevel, Limits, World
from sweptbox.levels.files import level_source
from sweptbox.levels.readers.collections import split_levels

LEVELS = [
    ldtk_level(int_grid("Walls", *[0] * index, 1), entity_layer(entity("Gem", index, 0)), name=name)
    for index, name in enumerate("ABA")
]
WORLDS = ldtk(levels=[], worlds=[{"levels": LEVELS[:2]}, {"levels": LEVELS[2:]}], values={1: "rock"})
EXTERNAL = {f"game/{index}.ldtkl": json.dumps(level) for index, level in enumerate(LEVELS)}
REFERRING = [{"identifier": name, "externalRelPath": path} for name, path in zip("ABA", EXTERNAL, strict=True)]
SOKOBAN = "; First\n#####\n#@$.#\n#####\n\n; Second\n6#|#.$-@#|6#\n\n\n; Third\n\t#####\n\t#.$@#\n\t#####\n"
MODELS = model((3, 2, 4), BENT), model((1, 1, 1), [(0, 0, 0, 1)])


def contents(level, dimensions, /, **options):
    world = World(dimensions=dimensions)
    return world.load_level(level, **options), world.bodies()


@pytest.mark.parametrize(
    ("level", "names", "dimensions"),
    [
        (WORLDS, ["A", "B", "A"], 2),
        (json.dumps({"source": WORLDS, "player": {"position": [0, -40]}, "level": 1}), ["A", "B", "A"], 2),
        (zipped({"game.ldtk": ldtk(levels=REFERRING), **EXTERNAL}), ["A", "B", "A"], 2),
        (SOKOBAN, ["First", "Second", "Third"], 2),
        (vox(*MODELS), ["0", "1"], 3),
    ],
    ids=["worlds", "native", "external", "sokoban", "vox"],
)
def test_each_level_loads_as_it_does_from_the_whole_file(level, names, dimensions):
    collection = split_levels(level_source(level), Limits())
    assert collection.names == names
    for index in range(len(names)):
        assert contents(collection.source_of(index), dimensions) == contents(level, dimensions, level=index)


@pytest.mark.parametrize(
    "level",
    ["#P#", json.dumps(LEVELS[0]), vox(*MODELS, transform(0, 1), shape(1, 1)), {"solids": [{"rect": [0, 0, 1, 1]}]}],
    ids=["ascii", "ldtkl", "scene", "native"],
)
def test_any_other_file_is_one_level(level):
    source = level_source(level)
    collection = split_levels(source, Limits())
    assert collection.names == [""] and collection.source_of(0) == source


def test_a_level_of_a_project_does_not_carry_the_others():
    small, large = (level_source(ldtk(levels=LEVELS * count, toc=[0] * count)) for count in (1, 100))
    assert split_levels(small, Limits()).source_of(1) == split_levels(large, Limits()).source_of(1)


def test_an_error_names_the_line_of_the_whole_file():
    collection = split_levels(level_source(SOKOBAN + "\n#####\n#@$.#\n#?###\n#####\n"), Limits())
    with pytest.raises(InvalidLevel, match="line 17"):
        World().load_level(collection.source_of(3))
