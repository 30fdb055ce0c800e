"""The `sweptbox` command. It imports the engine only once the arguments are known to be good."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import SweptboxError, validating
from sweptbox_server.messages.query_strings import Texts
from sweptbox_server.options import Options

INTERRUPTED = 130
LEVEL_OPTIONS = [name for name in LevelSource.model_fields if name not in ("source", "files")]


def main(arguments: Sequence[str] | None = None) -> int:
    parsed = _parser().parse_args(arguments)
    try:
        parsed.run(parsed)
    except SweptboxError as error:
        print(f"sweptbox: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("sweptbox", description="Headless arcade physics and collision.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    variables = "Each option is also a variable: --max-ticks is SWEPTBOX_MAX_TICKS. A flag wins."
    serve = commands.add_parser("serve", help="run the HTTP service", description=variables)
    serve.set_defaults(run=_serve)
    limits = serve.add_argument_group("limits")
    for name, field in Options.model_fields.items():
        default = f" Default: {field.default}." if isinstance(field.default, int | float | str) else ""
        (limits if name in Limits.model_fields else serve).add_argument(
            _flag(name),
            action="append" if field.default == () else "store",
            metavar=name.rpartition("_")[2].upper(),
            help=f"{field.description}{default}",
        )

    show = commands.add_parser("show", help="draw a level, and say how it was read")
    show.set_defaults(run=_show)
    show.add_argument("file", metavar="LEVEL", help="a level file, a zip, or the name of a built-in level")
    show.add_argument("-o", "--output", type=Path, help="the picture to write; by default NAME.sweptbox.png, here")
    options = show.add_argument_group("level options", "Give lists with commas, and objects as JSON.")
    for name in LEVEL_OPTIONS:
        options.add_argument(_flag(name), action="append", help=LevelSource.model_fields[name].description)

    commands.add_parser("compile", help="compile the 2D and 3D kernels ahead of their use").set_defaults(run=_compile)
    return parser


def read_options(flags: argparse.Namespace) -> Options:
    """An empty variable counts as unset."""
    variables = {name: text for name in Options.model_fields if (text := os.environ.get(f"SWEPTBOX_{name.upper()}"))}
    given = {name: value for name in Options.model_fields if (value := getattr(flags, name, None)) is not None}
    with validating():
        return Options.model_validate(variables | given)


def _serve(flags: argparse.Namespace) -> None:
    options = read_options(flags)
    from sweptbox_server.cli.serve import serve

    serve(options)


def _show(flags: argparse.Namespace) -> None:
    from sweptbox_server.cli.show import show

    texts = {name: Texts(getattr(flags, name)) for name in LEVEL_OPTIONS if getattr(flags, name)}
    show(flags.file, flags.output, texts, read_options(argparse.Namespace()).limits)


def _compile(flags: argparse.Namespace) -> None:
    from sweptbox.simulation.compiling import warm_up

    for dimensions in (2, 3):
        warm_up(dimensions)
