"""`sweptbox show`: the report on a level, and its picture."""

from pathlib import Path

from sweptbox import World
from sweptbox.definitions.level_files import level_source
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidInput
from sweptbox.levels.builtin import builtin_levels
from sweptbox.pictures import draw
from sweptbox_server.messages.query_strings import Texts, convert_texts


def show(name: str, output: Path | None, options: dict[str, Texts], limits: Limits) -> None:
    """Prints a level's report and saves its picture, by default under a name that no tile sheet has."""
    path, builtin = Path(name), builtin_levels()
    level = builtin[name] if name in builtin and not path.is_file() else path
    world = World(limits)
    report = world.load_level(level_source(level, convert_texts(options, LevelSource), limits))
    lines = [
        ("format", report.format),
        ("bounds", "left {:g}, top {:g}, width {:g}, height {:g}".format(*report.bounds)),
        ("edges", report.edge_count),
        ("bodies", len(world)),
        ("solids", report.solid_from),
        *(("warning", warning) for warning in report.warnings),
    ]
    for label, value in lines:
        # A level's own text must not reach the terminal as control codes.
        print(f"{label + ':':9}" + "".join(it if it.isprintable() else ascii(it)[1:-1] for it in str(value)))
    output = output or Path(f"{path.stem}.sweptbox.png")
    try:
        draw(world).save(output)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{output} cannot be written ({error}); give --output a path ending in .png") from None
    print(f"picture: {output}")
