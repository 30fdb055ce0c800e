"""A game's files as a client sent them: finds the levels among them, and opens one as `sweptbox show` would."""

import dataclasses
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from sweptbox import World
from sweptbox.definitions.levels import LevelSource, Report, has_height
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidInput, InvalidLevel, MissingCompanion, TooLarge
from sweptbox.levels.advice import format_option
from sweptbox.levels.description import join_names, quote
from sweptbox.levels.files import decode_all, decode_text, find_maps, is_zip, level_source, resolve_path, unzip
from sweptbox.levels.readers.documents import level_index
from sweptbox.levels.readers.formats import identify
from sweptbox_client.wire.replies import LevelList, ListedLevel
from sweptbox_server.games.choosing import EVERY_LEVEL, ChosenLevel, LevelChooser
from sweptbox_server.games.opening import open_level
from sweptbox_server.games.warnings import excuse_unused_keys, split_new_option
from sweptbox_server.messages.game_config import (
    CONFIG_NAME,
    KEYS,
    MAX_CONFIG_BYTES,
    GameConfig,
    InvalidConfig,
    Options,
    check_options,
    parse_config,
    pick,
)
from sweptbox_server.messages.prevalidation import prevalidate

MAX_BYTES_OF_CONFIGS = 4 * MAX_CONFIG_BYTES  # in one upload; parsing is slow
BLANK = "{} \t\r\n\ufeff"  # the characters of a file that holds nothing


def _is_config(path: str) -> bool:
    return posixpath.basename(path) == CONFIG_NAME


def _in_natural_order(path: str) -> str:
    """Returns a key by which `level2` comes before `Level10`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(10), path.casefold())


def _check_flags(flags: Options, limits: Limits) -> None:
    """Refuses anything but the options of a level and the settings of a world."""
    if unknown := [key for key in flags if key not in KEYS["level"] and key not in KEYS["settings"]]:
        raise InvalidInput(f"{unknown[0][:80]}: unknown option; check its spelling")
    prevalidate(LevelSource, pick(flags, "level"), limits)
    check_options(flags)


def _unpack(files: Mapping[str, bytes], wanted: str | None, limits: Limits) -> dict[str, bytes]:
    """Returns files by their normalised paths. A zip that is alone, but for a game's file, gives its members."""
    limits.check("max_files", len(files), "files", TooLarge)
    files = {resolve_path(path): data for path, data in files.items()}
    others = [path for path in files if not _is_config(path)]
    if len(others) != 1 or not is_zip(files[others[0]]):
        return files
    archive = files.pop(others[0])
    folder = posixpath.dirname(others[0])
    members = unzip(archive, others[0], wanted, limits, also=CONFIG_NAME)
    return files | {posixpath.join(folder, path): data for path, data in members.items()}


class Upload:
    """Some files by their paths, and `flags`: the user's options, which override those of a game's file."""

    def __init__(self, files: Mapping[str, bytes], flags: Options, limits: Limits) -> None:
        _check_flags(flags, limits)
        self._flags = flags
        self._limits = limits
        self._files = _unpack(files, flags.get("path"), limits)
        self._config_files = {path: self._files.pop(path) for path in list(self._files) if _is_config(path)}
        if len(self._config_files) > 1 and sum(map(len, self._config_files.values())) > MAX_BYTES_OF_CONFIGS:
            raise TooLarge(f"the files named {CONFIG_NAME} have over {MAX_BYTES_OF_CONFIGS:,} bytes; give one game")
        self._configs: dict[str, GameConfig | str] = {}  # each as it was parsed, or else its fault
        self._texts = decode_all(self._files)
        self._paths = list(self._files) if len(self._files) == 1 else find_maps(self._files, self._texts)
        self._paths.sort(key=_in_natural_order)
        self._path = self._choose_path(flags.get("path"))

    def list_levels(self) -> LevelList:
        """Returns every level of every file, and which of them the options choose."""
        levels: list[ListedLevel] = []
        chosen = 0
        for path in self._paths:
            in_file = self._list_file(path)
            if path == self._path:
                chosen = len(levels) + self._chosen_index(in_file)
            levels += in_file
        return LevelList(levels, chosen)

    def open(self) -> tuple[World, Report, ChosenLevel]:
        """Loads the level that the options choose into a new world."""
        path = self._path
        text = decode_text(self._files[path], path)
        companions = {name: companion for name, companion in self._texts.items() if name != path}
        level = self._levels_of(path, LevelSource(source=text, path=path, files=companions), self._flags)[0]
        try:
            world, report = open_level(level, self._limits)
        except MissingCompanion as error:
            problem = str(error).rpartition("; ")[0]
            raise MissingCompanion(f"{problem}; drop or send it together with the map, or their whole folder") from None
        if not text.strip(BLANK):
            raise InvalidLevel(f"{path}: it is empty; save it again")
        own_keys = self._flags.get("legend", {})
        report = excuse_unused_keys(report, level.config_options.get("legend", {}).keys() - own_keys.keys())
        warnings = tuple(self._without_known_advice(warning, level) for warning in report.warnings)
        return world, dataclasses.replace(report, warnings=warnings, config=level.config_text or None), level

    def _choose_path(self, wanted: str | None) -> str:
        """Returns the file that is meant by its path, or else by the end of that. By default it is the first."""
        if wanted is None and not self._paths:
            names = join_names(map(quote, [*self._files, *self._config_files])) or "nothing readable"
            raise InvalidLevel(f"there is no level here ({names}); give the level's own file too, or its whole folder")
        if wanted is None:
            return self._paths[0]
        path = resolve_path(wanted)
        found = [path] if path in self._files else [name for name in self._files if name.endswith(f"/{path}")]
        if len(found) != 1:
            names = join_names(map(quote, found or self._paths))
            raise InvalidLevel(f"path: {quote(wanted[-64:])} is not one file among these; give one of {names}")
        if found[0] not in self._paths:
            self._paths.append(found[0])
        return found[0]

    def _list_file(self, path: str) -> list[ListedLevel]:
        source = LevelSource(source=self._texts.get(path, ""), path=path)
        found = None
        levels = []
        # Opening a faulty file tells what is wrong with it, and the others may be sound.
        with suppress(InvalidInput):
            found = identify(source, self._limits)[0]
        with suppress(InvalidInput):
            levels = self._levels_of(path, source, self._flags | {"level": EVERY_LEVEL})
        is_3d = has_height(source)
        if len(levels) > 1:
            return [ListedLevel(path, level.index, level.name, found, is_3d) for level in levels]
        return [ListedLevel(path, None, levels[0].name if levels else "", found, is_3d)]

    def _chosen_index(self, levels: list[ListedLevel]) -> int:
        """Returns the place in the chosen file of the level that the options ask for, or else 0."""
        if len(levels) == 1:
            return 0
        names = [level.name for level in levels]
        wanted = self._flags.get("level", self._config_of(self._path).shared.get("level"))
        index = level_index(names, 0 if wanted in (None, EVERY_LEVEL) else wanted)
        if index is None and "level" in self._flags:
            raise InvalidLevel(f"{self._path} has no level {quote(wanted)}; it has {join_names(map(quote, names))}")
        return index or 0

    def _levels_of(self, path: str, source: LevelSource, flags: Options) -> list[ChosenLevel]:
        def read_file(options: Options) -> LevelSource:
            return level_source(source, options | {"path": path}, self._limits)

        return LevelChooser(self._config_of(path), flags, self._limits).levels_of(path, read_file)

    def _config_of(self, path: str) -> GameConfig:
        """Returns the game's file in a level's folder, or else the nearest one above it."""
        names = (str(folder / CONFIG_NAME) for folder in PurePosixPath(path).parents)
        name = next((name for name in names if name in self._config_files), None)
        if name is None:
            return GameConfig()
        if name not in self._configs:
            try:
                self._configs[name] = parse_config(self._config_files[name], name)
            except InvalidConfig as error:
                self._configs[name] = str(error)
        config = self._configs[name]
        if isinstance(config, str):
            raise InvalidConfig(config)
        return config

    @staticmethod
    def _without_known_advice(warning: str, level: ChosenLevel) -> str:
        parts = split_new_option(warning, level)
        if not parts:
            return warning
        words, name, value = parts
        return f"{words} {format_option(name, value)}"
