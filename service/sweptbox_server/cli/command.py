"""The `sweptbox` command. It imports the engine only once the arguments are known to be good."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic_settings import BaseSettings, CliSettingsSource, SettingsConfigDict

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.reach import DEFAULT_STATES, Quest
from sweptbox.errors import InvalidInput, SweptboxError, validating
from sweptbox_server.messages.query_strings import Texts
from sweptbox_server.options import Options, is_loopback

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
EXIT_CODES = (
    "It exits with 0 if a goal is reached, 1 if nothing was left to try, 2 for bad input and 3 if it ran out of states."
    " States are merged, so 1 is strong evidence and not proof."
)
# Kubernetes sets SWEPTBOX_PORT like this in every pod beside a service that is named sweptbox.
SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://")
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
        return parsed.run(parsed) or 0
    except SweptboxError as error:
        print(f"sweptbox: {error}", file=sys.stderr)
        return int(parsed.refusal)
    except KeyboardInterrupt:
        return INTERRUPTED


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("sweptbox", description="Headless arcade physics and collision.")
    root.set_defaults(refusal=FAILED)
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
    _add_level_options(show)

    check = commands.add_parser("check", help="find out whether a level can be finished, and how", epilog=EXIT_CODES)
    check.set_defaults(run=_check, refusal=BAD_INPUT)
    _add_level_options(check)
    _add_search_options(check)

    commands.add_parser("compile", help="compile every kernel ahead of its use").set_defaults(run=_compile)
    return root


def _add_level_options(command: argparse.ArgumentParser) -> None:
    def vector(text: str) -> list[float]:
        return [float(part) for part in text.strip("[]").split(",")]

    command.add_argument("file", metavar="LEVEL", help="a level file, a zip, or the name of a built-in level")
    command.add_argument("-o", "--output", type=Path, help="the picture to write; by default NAME.sweptbox.png, here")
    command.add_argument("--view", choices=["above", "side", "angle"], help="of a 3D level; by default at an angle")
    command.add_argument("--gravity", metavar="X,Y", type=vector, help="by default 0,2400; 0,0 for a top-down level")
    options = command.add_argument_group("level options", "Give lists with commas, and objects as JSON.")
    for name in LEVEL_OPTIONS:
        flag = "--" + name.replace("_", "-")
        options.add_argument(flag, action="append", help=LevelSource.model_fields[name].description)


def _add_search_options(command: argparse.ArgumentParser) -> None:
    def names(text: str) -> list[str]:
        return [name.strip() for name in text.split(",") if name.strip()]

    command.add_argument("--all", action="store_true", help="pass only if every target is reached")
    command.add_argument("--json", action="store_true", help="print one JSON object, with the plans")
    add = command.add_argument_group("search options").add_argument
    add("--body", metavar="ID", help="the body to steer; by default the first player")
    add("--targets", metavar="LAYERS", type=names, help="what to find a way to; by default goal,coin")
    add("--avoid", metavar="LAYERS", type=names, default=["hazard"], help="what not to touch; by default hazard")
    add("--max-states", metavar="COUNT", type=int, help=f"when to give up; by default {DEFAULT_STATES}")
    add("--resolution", metavar="UNITS", type=float, help=Quest.model_fields["resolution"].description)


def _level_options(flags: argparse.Namespace) -> dict[str, Texts]:
    return {name: Texts(getattr(flags, name)) for name in LEVEL_OPTIONS if getattr(flags, name)}


def _settings(flags: argparse.Namespace) -> dict[str, Any]:
    return {} if flags.gravity is None else {"gravity": flags.gravity}


def read_options(flags: argparse.Namespace | None = None) -> Options:
    """Reads the variables, and over them the parsed flags of `serve`."""
    given = flags.source(parsed_args=flags)() if flags else {}
    if SERVICE_LINK.match(os.environ.get("SWEPTBOX_PORT", "")):
        given.setdefault("port", Options.model_fields["port"].default)
    with validating():
        return Configuration(**given)


def check_access(options: Options) -> None:
    """Refuses options that would leave the server open to a network by oversight."""
    if not (is_loopback(options.host) or options.token or options.no_token):
        raise InvalidInput(
            f"--host {options.host} would let anyone who can reach this machine use and delete every world; set "
            "SWEPTBOX_TOKEN to require a token, or give --no-token (SWEPTBOX_NO_TOKEN=1) if that is meant"
        )


def _serve(flags: argparse.Namespace) -> None:
    options = read_options(flags)
    check_access(options)
    from sweptbox_server.cli.serve import serve

    serve(options)


def _show(flags: argparse.Namespace) -> None:
    from sweptbox_server.cli.show import show

    show(flags.file, flags.output, _level_options(flags), read_options().limits, flags.view, **_settings(flags))


def _check(flags: argparse.Namespace) -> int:
    with validating():
        quest = Quest(**{name: value for name in Quest.model_fields if (value := getattr(flags, name)) is not None})
    from sweptbox_server.cli.check import Checking, check
    from sweptbox_server.cli.show import open_level

    world, report = open_level(flags.file, _level_options(flags), read_options().limits, **_settings(flags))
    output = flags.output or Path(f"{Path(flags.file).stem}.sweptbox.png")
    return check(world, report, quest, Checking(flags.all, flags.json, output, flags.view))


def _compile(flags: argparse.Namespace) -> None:
    from sweptbox_server.cli.compiling import compile_all

    compile_all()
