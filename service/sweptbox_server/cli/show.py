"""`sweptbox show`: the report on a level, and its picture. Other commands load and print through it too."""

import sys
from pathlib import Path

from PIL.Image import Image

from sweptbox import World
from sweptbox.definitions.level_files import level_source
from sweptbox.definitions.levels import LevelSource, Report
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidInput
from sweptbox.levels.builtin import builtin_levels
from sweptbox.pictures import draw
from sweptbox_server.messages.query_strings import Texts, convert_texts


def show(name: str, output: Path | None, options: dict[str, Texts], limits: Limits) -> None:
    """Prints a level's report and saves its picture, by default under a name that no tile sheet has."""
    world, report = open_level(name, options, limits)
    print_report(world, report)
    output = output or Path(f"{Path(name).stem}.sweptbox.png")
    save_picture(draw(world), output)
    print_line("picture", output)


def open_level(name: str, options: dict[str, Texts], limits: Limits) -> tuple[World, Report]:
    """Loads a file, a zip or a built-in level, with the level options as they were typed."""
    path, builtin = Path(name), builtin_levels()
    level = builtin[name] if name in builtin and not path.is_file() else path
    world = World(limits)
    return world, world.load_level(level_source(level, convert_texts(options, LevelSource), limits))


def print_report(world: World, report: Report) -> None:
    print_line("format", report.format)
    print_line("bounds", "left {:g}, top {:g}, width {:g}, height {:g}".format(*report.bounds))
    print_line("edges", report.edge_count)
    print_line("bodies", len(world))
    print_line("solids", report.solid_from)
    for warning in report.warnings:
        print_line("warning", warning)


def print_line(label: str, value: object) -> None:
    """Prints a labelled value, spelling out control codes and whatever the terminal's encoding lacks."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(value))
    encoding = sys.stdout.encoding or "utf-8"
    print(f"{label + ':':8} {text.encode(encoding, 'backslashreplace').decode(encoding)}")


def save_picture(picture: Image, output: Path) -> None:
    try:
        picture.save(output)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{output} cannot be written ({error}); give --output a path ending in .png") from None
