"""Finds the levels that a command names, and the options of each: its game's file, and over that the flags."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NoReturn

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.errors import SweptboxError
from sweptbox.levels.builtin import builtin_levels, builtin_levels_3d
from sweptbox.levels.files import level_source
from sweptbox.levels.readers.collections import split_levels
from sweptbox.levels.readers.documents import level_index
from sweptbox_server.messages.game_config import (
    CONFIG_NAME,
    MAX_CONFIG_BYTES,
    GameConfig,
    InvalidConfig,
    Options,
    merge_options,
    parse_config,
)

EVERY_LEVEL = "all"
FILE_KEYS = ("path", "format", "legend")  # the options that decide how a file is split into levels


@dataclass(frozen=True)
class ChosenLevel:
    """One level to show or check, which has not been loaded yet."""

    file: str
    """As the command named it."""
    read: Callable[[], LevelSource]
    """Returns the level, to which `options` are still to be applied. It raises if the file could not be read."""
    options: Options = field(default_factory=dict)
    config: GameConfig = field(default_factory=GameConfig)
    sections: Sequence[str] = ()
    """The keys of the config's `per_level` that apply to it."""
    name: str = ""
    """Its name in a file that can hold several."""
    index: int = 0
    is_namesake: bool = False
    """Whether another level of its file has the same name."""

    @property
    def config_options(self) -> Options:
        """What the game's file gives for loading it, without the flags."""
        return merge_options(self.config.shared, *(self.config.per_level[section] for section in self.sections))

    @property
    def unique_name(self) -> str:
        """What the option `level` takes to choose it."""
        return str(self.index) if self.is_namesake else self.name


def find_config(folder: Path) -> Path | None:
    """Returns the game's file in a folder, or else the nearest one above it."""
    start = Path(os.path.abspath(folder))  # noqa: PTH100 (a linked folder stays within the game)
    paths = (parent / CONFIG_NAME for parent in (start, *start.parents))
    return next(filter(os.path.isfile, paths), None)


def short_path(path: Path) -> str:
    """Returns a path as it reads best: from the current folder if it lies within that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def read_config(path: Path) -> GameConfig:
    try:
        with path.open("rb") as stream:
            return parse_config(stream.read(MAX_CONFIG_BYTES + 1), short_path(path))
    except OSError as error:
        raise InvalidConfig(f"{path} cannot be read ({error.strerror})") from None


def name_in_config(file: str, config_name: str) -> str:
    """Returns the path of a level's file from the folder of its game's file."""
    return Path(os.path.relpath(file, Path(config_name).parent)).as_posix()


class Selection:
    """The levels of a command. Iterating reads one file at a time.

    `config` is the game's file for all of them. If it is None, each level's own is looked for.
    """

    def __init__(
        self, files: Sequence[str], flags: Options, config: GameConfig | None, limits: Limits, for_check: bool = False
    ) -> None:
        self.files = list(dict.fromkeys(files))
        self.flags = flags
        self.limits = limits
        self._config = config
        self._for_check = for_check
        self._configs: dict[Path, GameConfig] = {}
        self.options = self._options(self._config_of(files[0]), ())
        """Those of the first file. They decide what is the same for all levels, such as the form of the output."""
        self.is_several = len(files) > 1 or self.options.get("level") == EVERY_LEVEL

    def __iter__(self) -> Iterator[ChosenLevel]:
        for file in self.files:
            config = GameConfig()
            try:
                config = self._config_of(file)
                levels = self._levels_of(file, config)
            except SweptboxError as error:
                levels = [ChosenLevel(file, partial(_raise, error), config=config)]
            yield from levels

    def label(self, level: ChosenLevel) -> str:
        """Returns what tells a level from the others of the command."""
        name = f"{level.name} ({level.index})" if level.is_namesake else level.name
        if name and len(self.files) == 1:
            return name
        return f"{level.file}:{name}" if name else level.file

    def output_of(self, level: ChosenLevel) -> Path:
        """Returns a level's option `output`. In a game's file, that is measured from the file's folder."""
        if "output" in self.flags or not level.options.get("output"):
            return Path(self.flags.get("output", "."))
        return Path(level.config.name).parent / Path(level.options["output"])

    def _config_of(self, file: str) -> GameConfig:
        path = None if self._config else find_config(Path(file).parent)
        if path is None:
            return self._config or GameConfig()
        if path not in self._configs:
            self._configs[path] = read_config(path)
        return self._configs[path]

    def _options(self, config: GameConfig, sections: Sequence[str]) -> Options:
        own = [config.per_level[section] for section in sections]
        return merge_options(config.shared, config.check if self._for_check else {}, *own, self.flags)

    def _sections(self, config: GameConfig, file: str, name: str = "", index: int = 0) -> list[str]:
        """Returns the keys of `per_level` that mean a level, from the most general to the most particular."""
        if not config.per_level:
            return []
        files = [Path(file).name, name_in_config(file, config.name)]
        levels = [name, *(f"{path}:{level}" for level in (name, index) for path in files)] if name else []
        return [key for key in dict.fromkeys(files + levels) if key in config.per_level]

    def _levels_of(self, file: str, config: GameConfig) -> list[ChosenLevel]:
        options = self._options(config, self._sections(config, file))
        whole = _read_file(file, {key: options[key] for key in FILE_KEYS if key in options}, self.limits)
        collection = split_levels(whole, self.limits)
        counts = Counter(collection.names)

        def choose(index: int, read: Callable[[], LevelSource]) -> ChosenLevel:
            name = collection.names[index]
            sections = self._sections(config, file, name, index)
            return ChosenLevel(
                file, read, self._options(config, sections), config, sections, name, index, counts[name] > 1
            )

        wanted = options.get("level")
        if wanted == EVERY_LEVEL:
            return [choose(index, partial(collection.source_of, index)) for index in range(len(collection.names))]
        # The whole file goes to its reader, which warns of the other levels and refuses a name that is not there.
        chosen = whole if wanted is None else whole.model_copy(update={"level": wanted})
        return [choose(level_index(collection.names, wanted or 0) or 0, lambda: chosen)]


def _read_file(name: str, options: Options, limits: Limits) -> LevelSource:
    """Reads a file, a zip or a built-in level."""
    builtin = builtin_levels() | builtin_levels_3d()
    return level_source(builtin[name] if name in builtin and not Path(name).is_file() else Path(name), options, limits)


def _raise(error: SweptboxError) -> NoReturn:
    raise error
