"""`sweptbox show`: prints the report on a level, and saves its picture. `check` loads and prints through it too."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from PIL.Image import Image

from sweptbox import World
from sweptbox.definitions.levels import Report, has_height
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidInput
from sweptbox.levels.advice import TOP_DOWN_FORMATS, split_option
from sweptbox.levels.builtin import SETTINGS_3D, builtin_levels, builtin_levels_3d
from sweptbox.levels.files import level_source
from sweptbox.pictures import ViewName, draw

OBJECTS_SHOWN = 10


def show(world: World, report: Report, output: Path, view: ViewName | None) -> None:
    """Prints a level's report and saves its picture."""
    print_report(world, report)
    save_picture(draw(world, view=view), output)
    print_line("picture", output)


def open_level(name: str, options: dict[str, Any], limits: Limits) -> tuple[World, Report]:
    """Loads a file, a zip or a built-in level into a new world. `options` has fields of `LevelOptions`.

    A level with height gets a 3D world. One that is seen from above gets no gravity, unless the options give some.
    """
    path = Path(name)
    builtin = builtin_levels() | builtin_levels_3d()
    level = builtin[name] if name in builtin and not path.is_file() else path
    source = level_source(level, {option: value for option, value in options.items() if option != "gravity"}, limits)
    settings: dict[str, Any] = dict(SETTINGS_3D) if has_height(source) else {}
    if "gravity" in options:
        settings["gravity"] = options["gravity"]
    world = World(limits, **settings)
    if world.load_level(source).format in TOP_DOWN_FORMATS and "gravity" not in settings:
        world = World(limits, gravity=(0, 0))
        world.load_level(source)
    assert world.report
    return world, world.report


def print_report(world: World, report: Report) -> None:
    """Prints how a level was read."""
    print_line("format", report.format)
    print_line("bounds", "left {:g}, top {:g}, width {:g}, height {:g}".format(*report.bounds))
    print_line("edges", report.edge_count)
    if report.box_bounds:
        bounds = "from ({:g}, {:g}, {:g}), {:g} by {:g} by {:g}".format(*report.box_bounds)
        print_line("boxes", f"{report.box_count}, {bounds}")
    print_line("bodies", len(world))
    print_line("solids", report.solid_from)
    for warning in report.warnings:
        print_line("warning", _advice_as_flag(warning))
    for left_out in report.objects[:OBJECTS_SHOWN]:
        names = " ".join(f'{key} "{name}"' for key, name in left_out.items() if key != "rect" and name)
        print_line("object", "{} at {:g}, {:g}, {:g} by {:g}".format(names, *left_out["rect"]))
    if len(report.objects) > OBJECTS_SHOWN:
        print_line("object", f"and {len(report.objects) - OBJECTS_SHOWN:,} more that were left out")


def _advice_as_flag(warning: str) -> str:
    """Rewrites the option that a warning ends with, if any, as a flag that can be pasted into a shell."""
    parts = split_option(warning)
    if not parts:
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
