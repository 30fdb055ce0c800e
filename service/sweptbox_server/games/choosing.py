"""Picks levels out of a file, and gives each its options: those of the game's file, and over them the user's own."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import Limits
from sweptbox.levels.advice import TOP_DOWN_FORMATS
from sweptbox.levels.readers.collections import split_levels
from sweptbox.levels.readers.documents import level_index
from sweptbox.levels.readers.formats import identify
from sweptbox.levels.readers.sokoban import has_sokoban_suffix
from sweptbox_server.messages.game_config import PER_LEVEL, GameConfig, Options, merge_options

EVERY_LEVEL = "all"
SOKOBAN_PLAYER = "@"  # a game whose legend has it may well have grids that look like Sokoban
FILE_KEYS = ("path", "format", "legend")  # the options that decide how a file is split into levels


@dataclass(frozen=True)
class ChosenLevel:
    """One level with its options, which has not been loaded yet."""

    file: str
    """As the command or the upload named it."""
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

    @property
    def config_text(self) -> str:
        """Names the game's file and its parts that are for this level. It is empty if there is no such file."""
        sections = " and ".join(json.dumps(section, ensure_ascii=False) for section in self.sections)
        return f"{self.config.name}, with its {PER_LEVEL} {sections}" if sections else self.config.name


def name_in_config(file: str, config_name: str) -> str:
    """Returns the path of a level's file from the folder of its game's file."""
    return Path(os.path.relpath(file, Path(config_name).parent)).as_posix()


def has_own_legend(source: LevelSource, game_legend: Options, limits: Limits) -> bool:
    """Returns whether a file is a Sokoban or a MovingAI map, which a game's legend would turn into a grid."""
    if source.format:
        return False
    found = identify(source.model_copy(update={"legend": {}}), limits)[0]
    may_be_a_grid = found == "sokoban" and not has_sokoban_suffix(source)
    return found in TOP_DOWN_FORMATS and not (may_be_a_grid and SOKOBAN_PLAYER in game_legend)


@dataclass(frozen=True)
class LevelChooser:
    """Chooses levels by a game's file and by `flags`, the options that the user gave."""

    config: GameConfig
    flags: Options
    limits: Limits
    for_check: bool = False

    def options(self, sections: Sequence[str] = ()) -> Options:
        """Returns the options of a level to which these keys of `per_level` apply."""
        config = self.config
        own = [config.per_level[section] for section in sections]
        return merge_options(config.shared, config.check if self.for_check else {}, *own, self.flags)

    def levels_of(self, file: str, read_file: Callable[[Options], LevelSource]) -> list[ChosenLevel]:
        """Returns the levels of a file that the option `level` asks for. `read_file` gets the `FILE_KEYS` options."""
        options = self.options(self._sections(file))
        whole = read_file({key: options[key] for key in FILE_KEYS if key in options})
        has_only_shared_legend = "legend" in options and options["legend"] == self.config.shared.get("legend")
        if has_only_shared_legend and has_own_legend(whole, options["legend"], self.limits):
            shared = {key: value for key, value in self.config.shared.items() if key != "legend"}
            return replace(self, config=replace(self.config, shared=shared)).levels_of(file, read_file)
        collection = split_levels(whole, self.limits)
        counts = Counter(collection.names)

        def choose(index: int, read: Callable[[], LevelSource]) -> ChosenLevel:
            name = collection.names[index]
            sections = self._sections(file, name, index)
            return ChosenLevel(file, read, self.options(sections), self.config, sections, name, index, counts[name] > 1)

        wanted = options.get("level")
        if wanted == EVERY_LEVEL:
            return [choose(index, partial(collection.source_of, index)) for index in range(len(collection.names))]
        # The whole file goes to its reader, which warns of the other levels and refuses a name that is not there.
        chosen = whole if wanted is None else whole.model_copy(update={"level": wanted})
        return [choose(level_index(collection.names, wanted or 0) or 0, lambda: chosen)]

    def _sections(self, file: str, name: str = "", index: int = 0) -> list[str]:
        """Returns the keys of `per_level` that mean a level, from the most general to the most particular."""
        if not self.config.per_level:
            return []
        files = [Path(file).name, name_in_config(file, self.config.name)]
        levels = [name, *(f"{path}:{level}" for level in (name, index) for path in files)] if name else []
        return [key for key in dict.fromkeys(files + levels) if key in self.config.per_level]
