"""The `sweptbox` command. It imports the engine only once the arguments are known to be good."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic_settings import BaseSettings, CliSettingsSource, SettingsConfigDict

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.reach import DEFAULT_STATES, ReachRequest
from sweptbox.errors import InvalidInput, SweptboxError, validating
from sweptbox_server.messages.text_options import LevelOptions, convert_texts, group_texts, split_list
from sweptbox_server.options import ServerOptions, is_loopback

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
EXIT_CODES = (
    "It exits with 0 if a goal is reached, 1 if nothing was left to try, 2 for bad input and 3 if it ran out of states."
    " States are merged, so 1 is strong evidence and not proof."
)
REPLAY_CODES = "It exits with 0 if the replay runs as recorded, 1 if it differs and 2 for bad input."
VIEWS = ("above", "side", "angle")
# Kubernetes sets SWEPTBOX_PORT like this in every pod beside a service that is named sweptbox.
SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://")
DOTTED_FLAG = re.compile(r"--[\w-]+\.[^=]+")  # such as --player.position


class Configuration(BaseSettings, ServerOptions):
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
    """Runs the command, and returns its exit code."""
    flags = parse_arguments(sys.argv[1:] if arguments is None else arguments)
    try:
        return flags.run(flags) or 0
    except SweptboxError as error:
        print(f"sweptbox: {error}", file=sys.stderr)
        return int(flags.error_code)
    except KeyboardInterrupt:
        return INTERRUPTED


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """Parses a command line. A dotted flag can name any field, so the parser is told of those that are there."""
    matches = [DOTTED_FLAG.match(argument) for argument in arguments]
    dotted_flags = {match[0] for match in matches if match}
    return parser(dotted_flags).parse_args(arguments)


def parser(dotted_flags: Iterable[str] = ()) -> argparse.ArgumentParser:
    """Returns the parser. Each subcommand sets `run` to its function, and `error_code` is the exit code if it fails."""
    root = argparse.ArgumentParser("sweptbox", description="Headless arcade physics and collision.")
    root.set_defaults(error_code=FAILED)
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    variables = "Each option is also a variable: --max-ticks is SWEPTBOX_MAX_TICKS. A flag wins."
    serve = commands.add_parser("serve", help="run the HTTP service", description=variables)
    serve.set_defaults(run=_serve)
    _add_server_options(serve)

    show = commands.add_parser("show", help="draw a level, and say how it was read")
    show.set_defaults(run=_show)
    _add_level_options(show, dotted_flags)

    check = commands.add_parser("check", help="find out whether a level can be finished, and how", epilog=EXIT_CODES)
    check.set_defaults(run=_check, error_code=BAD_INPUT)
    _add_level_options(check, dotted_flags)
    _add_search_options(check)

    replay = commands.add_parser(
        "replay", help="play a replay, and say whether it runs as recorded", epilog=REPLAY_CODES
    )
    replay.set_defaults(run=_replay, error_code=BAD_INPUT)
    replay.add_argument("file", type=Path, metavar="FILE", help="the bytes that a world's `replay` gave")
    replay.add_argument("--gif", type=Path, metavar="OUT", help="draw it as an animated GIF")
    replay.add_argument("--view", choices=VIEWS, help="of a 3D world; by default at an angle")

    commands.add_parser("compile", help="compile every kernel ahead of its use").set_defaults(run=_compile)
    return root


def _add_server_options(command: argparse.ArgumentParser) -> None:
    """Adds a flag for each field of `ServerOptions`, with the limits in a group of their own."""
    limits = command.add_argument_group("limits")

    def add_option(_: argparse.ArgumentParser, *flags: str, dest: str, **details: Any) -> None:
        if details.get("action") in (None, "append"):  # a switch has no value
            details["metavar"] = flags[0].rpartition("-")[2].upper()
        group = limits if dest.replace("-", "_") in Limits.model_fields else command
        group.add_argument(*flags, dest=dest, **details)

    source: Any = CliSettingsSource(Configuration, root_parser=command, add_argument_method=add_option)
    command.set_defaults(source=source)


def _add_level_options(command: argparse.ArgumentParser, dotted_flags: Iterable[str]) -> None:
    command.add_argument("file", metavar="LEVEL", help="a level file, a zip, or the name of a built-in level")
    command.add_argument("-o", "--output", type=Path, help="the picture to write; by default NAME.sweptbox.png, here")
    command.add_argument("--view", choices=VIEWS, help="of a 3D level; by default at an angle")
    description = "Give lists with commas, and objects as JSON or by dotted names, such as --player.size 8,8."
    group = command.add_argument_group("level options", description)

    def add_option(name: str, help: str | None) -> None:
        """Adds a flag that appends its name and its text to `level_texts`."""
        group.add_argument(
            f"--{name}", dest="level_texts", action="append", type=lambda text: (name, text), metavar="VALUE", help=help
        )

    for name, field in LevelOptions.model_fields.items():
        if name not in ("source", "files"):  # these come from the file
            add_option(name.replace("_", "-"), field.description)
    for flag in dotted_flags:
        add_option(flag.removeprefix("--"), argparse.SUPPRESS)


def _add_search_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--all", action="store_true", help="pass only if every target is reached")
    command.add_argument("--json", action="store_true", help="print one JSON object, with the plans")
    add = command.add_argument_group("search options").add_argument
    add("--body", metavar="ID", help="the body to steer; by default the first player")
    add("--targets", metavar="LAYERS", type=split_list, help="what to find a way to; by default goal,coin")
    add("--avoid", metavar="LAYERS", type=split_list, default=["hazard"], help="what not to touch; by default hazard")
    add("--max-states", metavar="COUNT", type=int, help=f"when to give up; by default {DEFAULT_STATES}")
    add("--resolution", metavar="UNITS", type=float, help=ReachRequest.model_fields["resolution"].description)


def read_level_options(flags: argparse.Namespace) -> dict[str, Any]:
    """Returns the level options among the parsed flags of `show` or `check`."""
    return convert_texts(group_texts(flags.level_texts or ()), LevelOptions)


def read_options(flags: argparse.Namespace | None = None) -> ServerOptions:
    """Returns the server's options: the environment's variables, and over them the parsed flags of `serve`."""
    values = flags.source(parsed_args=flags)() if flags else {}
    if SERVICE_LINK.match(os.environ.get("SWEPTBOX_PORT", "")):
        values.setdefault("port", ServerOptions.model_fields["port"].default)
    with validating():
        return Configuration(**values)


def check_access(options: ServerOptions) -> None:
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


def _picture_path(flags: argparse.Namespace) -> Path:
    """Returns where the picture goes. The default name is one that no tile sheet has."""
    return Path(flags.output or f"{Path(flags.file).stem}.sweptbox.png")


def _show(flags: argparse.Namespace) -> None:
    from sweptbox_server.cli.show import open_level, show

    world, report = open_level(flags.file, read_level_options(flags), read_options().limits)
    show(world, report, _picture_path(flags), flags.view)


def _check(flags: argparse.Namespace) -> int:
    fields = {
        name: value for name, value in vars(flags).items() if name in ReachRequest.model_fields and value is not None
    }
    with validating():
        request = ReachRequest(**fields)
    from sweptbox_server.cli.check import CheckOptions, check
    from sweptbox_server.cli.show import open_level

    world, report = open_level(flags.file, read_level_options(flags), read_options().limits)
    options = CheckOptions(every_target=flags.all, as_json=flags.json, output=_picture_path(flags), view=flags.view)
    return check(world, report, request, options)


def _replay(flags: argparse.Namespace) -> int:
    from sweptbox_server.cli.replay import play

    return 0 if play(flags.file, read_options().limits, flags.gif, flags.view) else FAILED


def _compile(flags: argparse.Namespace) -> None:
    from sweptbox_server.cli.compiling import compile_all

    compile_all()
