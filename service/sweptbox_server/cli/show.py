"""`sweptbox show`: the report on a level, and its picture. Other commands load and print through it too."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from PIL.Image import Image

from sweptbox import World
from sweptbox.definitions.level_files import level_source
from sweptbox.definitions.levels import LevelSource, Report, has_height
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidInput
from sweptbox.levels.advice import SEEN_FROM_ABOVE, split_option
from sweptbox.levels.builtin import SETTINGS_3D, builtin_levels, builtin_levels_3d
from sweptbox.pictures import ViewName, draw
from sweptbox_server.messages.query_strings import Texts, convert_texts

OBJECTS_SHOWN = 10


def show(
    name: str,
    output: Path | None,
    options: dict[str, Texts],
    limits: Limits,
    view: ViewName | None = None,
    **settings: Any,
) -> None:
    """Prints a level's report and saves its picture, by default under a name that no tile sheet has."""
    world, report = open_level(name, options, limits, **settings)
    print_report(world, report)
    output = output or Path(f"{Path(name).stem}.sweptbox.png")
    save_picture(draw(world, view=view), output)
    print_line("picture", output)


def open_level(name: str, options: dict[str, Texts], limits: Limits, **settings: Any) -> tuple[World, Report]:
    """Loads a file, a zip or a built-in level, into a world that suits it unless `settings` say otherwise."""
    path = Path(name)
    builtin = builtin_levels() | builtin_levels_3d()
    level = builtin[name] if name in builtin and not path.is_file() else path
    source = level_source(level, convert_texts(options, LevelSource), limits)
    settings = SETTINGS_3D | settings if has_height(source) and settings.get("dimensions") != 2 else settings
    world = World(limits, **settings)
    if world.load_level(source).format in SEEN_FROM_ABOVE and "gravity" not in settings:
        world = World(limits, **settings, gravity=(0,) * world.settings.dimensions)
        world.load_level(source)
    assert world.report
    return world, world.report


def print_report(world: World, report: Report) -> None:
    print_line("format", report.format)
    print_line("bounds", "left {:g}, top {:g}, width {:g}, height {:g}".format(*report.bounds))
    print_line("edges", report.edge_count)
    if report.box_bounds:
        print_line(
            "boxes", "{}, from ({:g}, {:g}, {:g}), {:g} by {:g} by {:g}".format(report.box_count, *report.box_bounds)
        )
    print_line("bodies", len(world))
    print_line("solids", report.solid_from)
    for warning in report.warnings:
        print_line("warning", _with_flag(warning))
    for found in report.objects[:OBJECTS_SHOWN]:
        names = " ".join(f'{key} "{name}"' for key, name in found.items() if key != "rect" and name)
        print_line("object", "{} at {:g}, {:g}, {:g} by {:g}".format(names, *found["rect"]))
    if len(report.objects) > OBJECTS_SHOWN:
        print_line("object", f"and {len(report.objects) - OBJECTS_SHOWN:,} more that were left out")


def _with_flag(warning: str) -> str:
    """Writes the option that a warning ends with as the shell takes it."""
    if not (parts := split_option(warning)):
        return warning
    words, name, value = parts
    return f"{words} --{name} {shlex.quote(json.dumps(value))}"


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
