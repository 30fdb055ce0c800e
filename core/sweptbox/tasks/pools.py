"""The prepared levels of a batch."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, islice
from weakref import WeakValueDictionary

import numpy as np
from pydantic_core import PydanticSerializationError

from sweptbox.definitions.bodies import takes_inputs
from sweptbox.definitions.environments import EnvironmentOptions, Generated, WorldLevel
from sweptbox.definitions.generators import generate
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.limits import LOCAL_LIMITS, Claim, Limits
from sweptbox.errors import InvalidLevel, SweptboxError
from sweptbox.kernels.data.state import World as WorldRecord
from sweptbox.runtime.tables import Array, Table, as_bytes
from sweptbox.simulation.memory import capacity_of
from sweptbox.simulation.scene import Scene
from sweptbox.tasks.compiled import COMPILED_TASKS
from sweptbox.tasks.courses import Courses
from sweptbox.tasks.doubts import doubts
from sweptbox.tasks.kernels import state
from sweptbox.tasks.openings import Openings, open_level
from sweptbox.tasks.sheets import Alphabet, alphabet_of, open_plain
from sweptbox.world import World

Source = LevelSource | WorldLevel
POOLED = {"task", "levels", "cell_size", "settings"}
AT_ONCE = 2048  # levels between two checks of the limits
FEWEST_ALIKE = 16  # levels with the same options, for which it pays to open them together
SOURCE_BYTES = 900  # of a level's definition, without its text
WORLDS_KEPT = 16


def _options_of(source: Source) -> object:
    """Equal for levels that differ only in their text."""
    if isinstance(source, WorldLevel) or source.source is None:
        return object()
    return [(name, getattr(source, name)) for name in sorted(source.model_fields_set) if name != "source"]


class Pool:
    """The courses of a batch. It never changes, so batches with the same levels share one."""

    def __init__(self, options: EnvironmentOptions, limits: Limits, claim: Claim, retired: Sequence[Source]) -> None:
        self.task = COMPILED_TASKS[options.task]
        self._limits = limits
        self._cell_size = options.cell_size
        self._settings = self.task.settings | options.settings.model_dump(exclude_unset=True)
        self._has_settings = bool(options.settings.model_fields_set)
        self.sources: list[Source] = []
        self.warnings: list[str] = []
        self.nbytes = self.most_found = self._cells = 0
        self.has_zones = self.is_extended = False
        self.roomiest = Table(WorldRecord, 2)
        """The worlds with room for the most bodies."""
        self._groups: list[tuple[Array, Courses]] = []
        self._worlds: dict[int, World] = {}
        levels = generate(options.task, options.levels) if isinstance(options.levels, Generated) else options.levels
        for _, alike in groupby(chain(levels, retired), _options_of):
            self._add_alike(alike, claim)
        self.level_count = len(self.sources) - len(retired)

        self.records = Table(state.Course, 2, len(self.sources)).records
        self._places = np.empty((len(self.sources), 2), np.int64)
        for group, (numbers, courses) in enumerate(self._groups):  # a later group replaces an earlier one's level
            as_bytes(self.records)[numbers] = as_bytes(courses.records)
            self._places[numbers] = np.column_stack([np.full(len(numbers), group), np.arange(len(numbers))])

    def world(self, level: int) -> World:
        """A level's world at tick 0, which must not be changed."""
        if (world := self._worlds.get(level)) is None:
            if len(self._worlds) >= WORLDS_KEPT:
                self._worlds.clear()
            world = self._worlds[level] = self._open(self.sources[level])
        return world

    def courses(self, level: int) -> tuple[Courses, int]:
        """The group that has a level, and its row there."""
        group, row = self._places[level]
        return self._groups[group][1], row

    def _open(self, source: Source) -> World:
        amended = self.task.amend(source) if isinstance(source, LevelSource) else source
        return open_level(amended, self._settings, self._limits)

    def _add_alike(self, alike: Iterable[Source], claim: Claim) -> None:
        """Opens what it can of some levels together, and the others one by one, as well as any that needs a warning."""
        alphabet: Alphabet | None = None
        while sources := list(islice(alike, AT_ONCE)):
            first = len(self.sources)
            done = np.zeros(len(sources), bool)
            self.sources += sources
            self.nbytes += sum(
                SOURCE_BYTES + len(getattr(it, "source", None) or getattr(it, "world", "")) for it in sources
            )
            if len(sources) >= FEWEST_ALIKE and isinstance(sources[0], LevelSource):
                alphabet = alphabet or self._alphabet(sources[0])
            texts = [getattr(source, "source", "") for source in sources]
            for numbers, openings in open_plain(alphabet, texts) if alphabet else ():
                courses = self._add(first + np.array(numbers), openings, claim)
                done[numbers] = ~courses.buried & self._is_playable(courses.records)
            for number in first + np.flatnonzero(~done):
                try:
                    self._add_one(int(number), claim)
                except SweptboxError as error:
                    raise type(error)(f"levels[{number}]: {error}") from None

    def _alphabet(self, source: LevelSource) -> Alphabet | None:
        options = self.task.amend(source.model_copy(update={"source": "#"}))
        alphabet = alphabet_of(options, lambda it: open_level(it, self._settings, self._limits).simulation.scene)
        return alphabet if alphabet and not self._doubts(alphabet.scene) else None

    def _is_playable(self, records: Array) -> Array:
        playable: Array = (records["targets"]["length"] > 0) & (
            (records["balls"]["length"] > 0) | (not self.task.ball_layer)
        )
        return playable

    @staticmethod
    def _doubts(scene: Scene) -> list[str]:
        bodies = {id: scene.templates[slot] for id, slot in scene.slots.items()}
        players = [
            scene.ids[slot] for slot, body in enumerate(scene.templates) if body and takes_inputs(body.controller)
        ]
        return doubts(bodies, players[:1], "Only the first is the agent; for more agents, write a Task.", either=False)

    def _add_one(self, number: int, claim: Claim) -> None:
        source = self.sources[number]
        world = self._open(source)
        if isinstance(source, LevelSource):
            warnings = list(world.report.warnings if world.report else ())
        else:  # its report is its maker's to read, and may be out of date
            warnings = ["It is a world, which keeps its own settings."] * self._has_settings
        try:
            courses = self._add(np.array([number]), Openings.of(world, source), claim)
        except InvalidLevel as error:
            raise InvalidLevel(" ".join([f"{error}.", *warnings])) from None
        warnings += self._doubts(world.simulation.scene)
        if not self._is_playable(courses.records)[0]:
            if self.task.ball_layer:
                raise InvalidLevel(
                    'Push-v0 needs bodies on the layers "ball" and "button": b and x in a character grid'
                )
            warnings.append('The level has no goal: place one with G, or put a trigger on the layer "goal".')
        self.warnings += [f"levels[{number}]: {warning}" for warning in warnings]

    def _add(self, numbers: Array, openings: Openings, claim: Claim) -> Courses:
        self._limits.check("max_bodies", openings.kinds.shape[1], "bodies in a level")
        courses = Courses(openings, self.task, self._cell_size, self._limits)
        bodies = filter(None, openings.templates)
        self._groups.append((numbers, courses))
        self.nbytes, self.most_found = self.nbytes + courses.nbytes, max(self.most_found, openings.most_found)
        self._cells += int(courses.records["cells"]["length"].sum())
        if self._limits != LOCAL_LIMITS:  # in your own process, only each level is limited
            self._limits.check("max_cells", self._cells, "cells to observe, in all the levels")
        claim(self.nbytes)
        for body in bodies:
            self.has_zones, self.is_extended = (
                self.has_zones or bool(body.extras.zone),
                self.is_extended or body.is_extended,
            )
        if capacity_of(openings.worlds) > capacity_of(self.roomiest):
            self.roomiest = openings.worlds.take([0])
        return courses


_pools: WeakValueDictionary[bytes, Pool] = WeakValueDictionary()


def pool_for(options: EnvironmentOptions, limits: Limits, claim: Claim, retired: Sequence[Source] = ()) -> Pool:
    """A pool with the levels of the options, and after those the ones that running episodes are still to finish."""
    try:
        described = options.model_dump_json(include=POOLED, exclude_unset=True) + limits.model_dump_json()
    except PydanticSerializationError as error:  # A body's fields take anything until the level is read.
        raise InvalidLevel(
            f"levels: a player or a legend's body holds a value that JSON cannot ({error}); "
            "give only numbers, text, lists and objects"
        ) from None
    described += "".join(source.model_dump_json(exclude_unset=True) for source in retired)
    key = hashlib.sha256(described.encode()).digest()
    return _pools.get(key) or _pools.setdefault(key, Pool(options, limits, claim, retired))
