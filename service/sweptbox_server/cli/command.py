"""The `sweptbox` command. It imports the engine only once the arguments are known to be good."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic_settings import BaseSettings, CliSettingsSource, SettingsConfigDict

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import SweptboxError, validating
from sweptbox_server.messages.query_strings import Texts
from sweptbox_server.options import Options

INTERRUPTED = 130
LEVEL_OPTIONS = [name for name in LevelSource.model_fields if name not in ("source", "files")]


class Configuration(BaseSettings, Options):
    """The options as the command reads them: a flag, or else a variable that is not empty, or else the default."""

    model_config = SettingsConfigDict(
        env_prefix="SWEPTBOX_",
        env_ignore_empty=True,
        enable_decoding=False,  # Lists have commas, and are not JSON.
        cli_kebab_case=True,
        cli_hide_none_type=True,
        cli_parse_none_str="not set",  # By default "null", which is an origin and could be a token.
    )


def main(arguments: Sequence[str] | None = None) -> int:
    parsed = parser().parse_args(arguments)
    try:
        parsed.run(parsed)
    except SweptboxError as error:
        print(f"sweptbox: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("sweptbox", description="Headless arcade physics and collision.")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    variables = "Each option is also a variable: --max-ticks is SWEPTBOX_MAX_TICKS. A flag wins."
    serve = commands.add_parser("serve", help="run the HTTP service", description=variables)
    limits = serve.add_argument_group("limits")

    def add_option(_: argparse.ArgumentParser, *flags: str, dest: str, **details: Any) -> None:
        if details.get("action") in (None, "append"):  # a switch has no value
            details["metavar"] = flags[0].rpartition("-")[2].upper()
        group = limits if dest.replace("-", "_") in Limits.model_fields else serve
        group.add_argument(*flags, dest=dest, **details)

    source: Any = CliSettingsSource(Configuration, root_parser=serve, add_argument_method=add_option)
    serve.set_defaults(run=_serve, source=source)

    show = commands.add_parser("show", help="draw a level, and say how it was read")
    show.set_defaults(run=_show)
    show.add_argument("file", metavar="LEVEL", help="a level file, a zip, or the name of a built-in level")
    show.add_argument("-o", "--output", type=Path, help="the picture to write; by default NAME.sweptbox.png, here")
    options = show.add_argument_group("level options", "Give lists with commas, and objects as JSON.")
    for name in LEVEL_OPTIONS:
        flag = "--" + name.replace("_", "-")
        options.add_argument(flag, action="append", help=LevelSource.model_fields[name].description)

    commands.add_parser("compile", help="compile every kernel ahead of its use").set_defaults(run=_compile)
    return root


def read_options(flags: argparse.Namespace | None = None) -> Options:
    """Reads the variables, and over them the parsed flags of `serve`."""
    given = flags.source(parsed_args=flags)() if flags else {}
    with validating():
        return Configuration(**given)


def _serve(flags: argparse.Namespace) -> None:
    options = read_options(flags)
    from sweptbox_server.cli.serve import serve

    serve(options)


def _show(flags: argparse.Namespace) -> None:
    from sweptbox_server.cli.show import show

    texts = {name: Texts(getattr(flags, name)) for name in LEVEL_OPTIONS if getattr(flags, name)}
    show(flags.file, flags.output, texts, read_options().limits)


def _compile(flags: argparse.Namespace) -> None:
    from sweptbox_server.cli.compiling import compile_all

    compile_all()
