"""`sweptbox show --init`: writes a game's first `sweptbox.toml`, from the reports on its levels."""

import dataclasses
import math
import os
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import KeyType, SingleKey, Table

from sweptbox import World
from sweptbox.definitions.bodies import merge_fields
from sweptbox.definitions.levels import Report
from sweptbox.errors import SweptboxError
from sweptbox.levels.advice import split_option
from sweptbox.levels.description import join_names, printable, quote
from sweptbox_server.cli.choosing import Selection, find_config, short_path
from sweptbox_server.cli.player_numbers import find_player
from sweptbox_server.cli.printing import print_line
from sweptbox_server.games.choosing import ChosenLevel, has_own_legend, name_in_config
from sweptbox_server.games.opening import APPLIED_IN_CHOOSING, open_level
from sweptbox_server.messages.game_config import (
    CONFIG_NAME,
    PER_LEVEL,
    GameConfig,
    InvalidConfig,
    Options,
    merge_options,
    parse_config,
    pick,
)

COMMENT_WIDTH = 110
HEADING = (
    "This game's numbers, for `sweptbox show` and `sweptbox check`. Flags override them.",
    "TOML has no null, so write nan for one.",
)
CHECK_EXAMPLES = (
    'level = "all"      # every level of a project',
    "all = true         # every coin must be reachable too",
    "soft_locks = true  # fail if the player can get stuck",
)


@dataclass
class Draft:
    """What the file is to hold."""

    settings: Options = field(default_factory=dict)
    player: Options = field(default_factory=dict)
    advised_legend: Options = field(default_factory=dict)
    starts: list[tuple[ChosenLevel, Any]] = field(default_factory=list)
    """The levels that do not place the player themselves, each with its position."""
    reports: list[Report] = field(default_factory=list)
    """Of the levels as the file will load them."""


def write_first_config(selection: Selection, path: Path | None) -> None:
    """Writes the file to a path, or else to the folder of the levels. The selection must use no game's file."""
    if path is None:
        folder = Path(os.path.commonpath([os.path.abspath(Path(file).parent) for file in selection.files]))  # noqa: PTH100
        if found := find_config(folder):  # one in a folder above would be hidden, which is much the same
            raise _exists_error(found)
        path = folder / CONFIG_NAME
    data = _format_draft(_make_draft(selection), selection.flags, path).encode()
    parse_config(data, short_path(path))
    try:
        with path.open("xb") as stream:
            stream.write(data)
    except FileExistsError:
        raise _exists_error(path) from None
    except OSError as error:
        raise InvalidConfig(f"{path} cannot be written ({error.strerror})") from None
    print_line("wrote", f"{short_path(path)}; put your game's own numbers into it, and check what was advised")


def _exists_error(path: Path) -> InvalidConfig:
    return InvalidConfig(f"{short_path(path)} exists already; edit it, or name a new file for --init with --config")


def _make_draft(selection: Selection) -> Draft:
    """Follows the advice in turn: for the legend, which may place the player, then for its numbers, then its start."""
    draft = Draft()

    def load(level: ChosenLevel, player: Options) -> tuple[World, Report]:
        legend = draft.advised_legend
        if legend and has_own_legend(level.read(), legend, selection.limits):
            legend = {}
        options = merge_options(level.options, {"legend": legend, "player": player})
        config = GameConfig(shared={"legend": legend})
        return open_level(dataclasses.replace(level, options=options, config=config), selection.limits)

    levels = []
    errors = []
    first_by_gravity: dict[Any, ChosenLevel] = {}
    for level in selection:
        try:
            world, report = load(level, {})
        except SweptboxError as error:
            errors.append(error)
            continue
        levels.append(level)
        first_by_gravity.setdefault(world.settings.gravity, level)
        advised = _advice(report, "legend")
        given = level.options.get("legend", {})
        draft.advised_legend |= {key: entry for key, entry in advised.items() if key not in given}
    if not levels:
        raise errors[0]
    if len(first_by_gravity) > 1:
        names = join_names(quote(level.file) for level in first_by_gravity.values())
        raise InvalidConfig(
            f"these levels differ in gravity: {names}; give --init those of one game, or give --gravity"
        )

    given_player = selection.flags.get("player", {})
    advised_player = merge_fields(given_player, _advice(load(levels[0], {})[1], "player"))
    world, _ = load(levels[0], advised_player)
    draft.settings = {"gravity": world.settings.gravity} | pick(selection.flags, "settings")
    if world.settings.dimensions == 3:
        draft.settings["dimensions"] = 3
    draft.player = merge_fields(_present_numbers(world), advised_player)
    draft.player.pop("position", None)  # it would hold the player of every level there

    for level in levels:
        with suppress(SweptboxError):  # `show` goes on to report it
            _, report = load(level, draft.player)
            if start := given_player.get("position") or _advice(report, "player").get("position"):
                draft.starts.append((level, start))
            draft.reports.append(report)
    return draft


def _advice(report: Report, option: str) -> Options:
    """Returns all that a report's warnings offer for an option."""
    offers = filter(None, map(split_option, report.warnings))
    merged = merge_options(*({name: value} for _, name, value in offers))
    return dict(merged.get(option, {}))


def _present_numbers(world: World) -> Options:
    """Returns the shape, speed and jump of a world's player, as fields."""
    player = find_player(world)
    if not player:
        return {}
    wanted: Any = {"size": True, "radius": True, "controller": {"speed", "jump_speed", "jump_height"}}
    return player.model_dump(include=wanted, exclude_none=True)


def _format_draft(draft: Draft, flags: Options, path: Path) -> str:
    document = tomlkit.document()
    for line in HEADING:
        document.add(tomlkit.comment(line))
    document["settings"] = _table(draft.settings, "Units per second squared; in 2D, y points down.")
    options = pick(flags, "level")
    level = _table(
        {key: value for key, value in options.items() if key not in (*APPLIED_IN_CHOOSING, "player", "legend")}
    )
    level["player"] = _player_table(draft.player)
    level["legend"] = _legend_table(options.get("legend", {}), draft)
    document["level"] = level
    document["check"] = _table({})
    for example in CHECK_EXAMPLES:
        document["check"].add(tomlkit.comment(example))
    if draft.starts:
        document[PER_LEVEL] = _starts_table(draft.starts, path, is_advised="position" not in options.get("player", {}))
    return tomlkit.dumps(document)


def _player_table(player: Options) -> Table:
    table = _table(
        {name: value for name, value in player.items() if name != "controller"},
        "A level does not say how its player moves, so a verdict is only as good as these. Put in your game's own.",
    )
    if player.get("controller"):
        comment = "Units, and units per second. Give either jump_speed or jump_height."
        table["controller"] = _table(player["controller"], comment)
    return table


def _legend_table(given: Options, draft: Draft) -> Table:
    table = _table({}, 'What the names in the levels stand for, as in "Exit" = "goal".')
    _add_entries(table, given)
    if draft.advised_legend:
        _add_comment(table, "Advised from the names alone, so check each:")
        _add_entries(table, draft.advised_legend)
    guesses = [guess for report in draft.reports for guess in report.guesses]
    if guesses:
        _add_comment(table, "Guessed, and in force without an entry. To change one, remove its # and edit it:")
    for name, kind in dict.fromkeys((guess["name"], guess["became"]) for guess in guesses):
        table.add(tomlkit.comment(f'{SingleKey(name, KeyType.Basic).as_string()} = "{kind}"'))
    objects = [left_out for report in draft.reports for left_out in report.objects]
    names = dict.fromkeys(left_out["class"] or left_out["name"] or left_out["layer"] for left_out in objects)
    if names:
        _add_comment(table, f"Left out until they have an entry: {join_names(map(quote, names))}")
    return table


def _add_entries(table: Table, legend: Options) -> None:
    """Adds entries with their keys in quotes, since a bare `1` or `-` does not look like a name."""
    for key, entry in legend.items():
        table.add(SingleKey(key, KeyType.Basic), _inline(entry))


def _starts_table(starts: Sequence[tuple[ChosenLevel, Any]], path: Path, is_advised: bool) -> Table:
    sections = tomlkit.table(is_super_table=True)
    for level, position in starts:
        file = name_in_config(level.file, str(path))
        note = "This level marks no player. Here is a floor with room: put in where it really starts."
        key = f"{file}:{level.unique_name}" if level.name else file
        sections[key] = _table({"player": {"position": position}}, note if is_advised else "")
    return sections


def _table(values: Options, comment: str = "") -> Table:
    table = tomlkit.table()
    _add_comment(table, comment)
    for key, value in values.items():
        table[key] = _inline(value)
    return table


def _add_comment(table: Table, text: str) -> None:
    for line in textwrap.wrap(printable(text), COMMENT_WIDTH):
        table.add(tomlkit.comment(line))


def _inline(value: Any) -> Any:
    """Returns a value as it is written on one line, with nan for None and whole numbers without `.0`."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(item) for key, item in value.items()})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return math.nan if value is None else value
