"""Small games for the tests of the command."""

from pathlib import Path

from levels.level_samples import entity, entity_layer, int_grid, ldtk, ldtk_level

FLAT = "#       #\n#       #\n#       #\n# P   G #\n#########\n"
# The goal is behind a wall that is 48 high.
WALL = "#########\n" + "#       #\n" * 6 + "#   #   #\n" * 2 + "# P # G #\n#########\n"


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def room(name, *things, player=True):
    """A level of LDtk's with a floor, and with each of the named entities at its right end."""
    entities = [entity(thing, 56, 16) for thing in things]
    if player:
        entities.append(entity("Player", 8, 16, size=(16, 38)))
    return ldtk_level(int_grid("Collisions", 0, 0, 0, 0, 1, 1, 1, 1), entity_layer(*entities), name=name)


def project(*worlds):
    return ldtk(levels=[], worlds=[{"levels": levels} for levels in worlds], values={1: "wall"})


def lines(printed, label):
    """The values of the lines that have a label."""
    return [line.partition(":")[2].strip() for line in printed.splitlines() if line.startswith(f"{label}:")]
