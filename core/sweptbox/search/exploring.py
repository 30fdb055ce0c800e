"""Runs the passes of a search: all lines of play go on together, one tick at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sweptbox.kernels.data.state import LEVEL, REMEMBERED
from sweptbox.kernels.tick import run_ticks
from sweptbox.runtime.tables import Array, Table
from sweptbox.search.abilities import Measures, bounds, gates, headings
from sweptbox.search.casting import Bodies, Cast, scenery, workbench
from sweptbox.search.kernels import state
from sweptbox.search.kernels.cells import move_marks
from sweptbox.search.kernels.choose import deal
from sweptbox.search.kernels.novelty import watch_props
from sweptbox.search.kernels.sift import begin, sift
from sweptbox.search.kernels.state import BUTTON_COUNT, NONE, WANTED
from sweptbox.simulation.driver import UNLIMITED, Simulation
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.workspace import Workspace

STATE_BYTES = 160
SPARE_BYTES = 16 * 2**20
FEWEST_ROWS = 8
MOST_ROWS = 256
ROWS_BODIES = 32_000
BODY_TICKS = 2048  # between two chances to stop
ROUNDS_AHEAD = 16  # for which room is made at a time
SLACK = 1.5  # places in the table for each cell
PATIENCE = 4000  # ticks
SCOUTED, SCOUTING_STEP = 4000, 20  # ticks for which the props are watched beforehand
SPEED_CELLS = 2.5  # in the hero's top speed, at a resolution of its own size


class OutOfStates(Exception):
    """The search has used the states that it was given, or the memory or the work that goes with them."""


class Pass(NamedTuple):
    """How one pass tells states apart."""

    attention: int
    threatened: bool
    resolution: float
    precise: bool


class Finding(NamedTuple):
    slot: int
    legs: list[tuple[int, float, int]]
    """Each action of the route, with its share of its heading and how many ticks it lasts."""


def row_count(scene: Scene, cast: Cast) -> int:
    """How many copies of a world take their ticks together. Results depend on it, so it follows the state alone."""
    return min(max(ROWS_BODIES // len(scene.slots), FEWEST_ROWS), MOST_ROWS, 1 + BODY_TICKS // (1 + len(cast.loose)))


def play(simulation: Simulation, ticks: int, most_events: int) -> Iterator[tuple[int, bytes]]:
    """Runs one world for some ticks, a few at a time. Gives how many each time, with the records of their events."""
    world = simulation.worlds.record
    while ticks:
        count = world.ticks_left = min(ticks, 1 + BODY_TICKS // (1 + world.roster_count))
        world.until = 0
        world.stopped = False
        ticks = ticks - count
        simulation.run_ticks(most_growth=most_events)
        yield count, simulation.take_events()


class Exploration:
    """The memory of a search, which stays within `STATE_BYTES` for each state that it may explore."""

    def __init__(self, scene: Scene, cast: Cast, measures: Measures, most_states: int, most_events: int) -> None:
        self._cast = cast
        self._measures = measures
        self._most_events = most_events
        self._most_bytes = SPARE_BYTES + STATE_BYTES * most_states
        self._dimensions = scene.dimensions
        self._bench = workbench(scene, cast)
        self._first_scenery = scenery(scene, cast)
        self._rows = Simulation([self._bench], self._bench.table.take([0] * row_count(scene, cast)))
        self._scenery = Simulation([self._first_scenery.copy()])
        self._fronts = [Table(state.Front, scene.dimensions) for _ in range(2)]
        self._table = Table(state.Explorer, scene.dimensions)
        self.explorer = self._table.record
        self.headings = headings(scene.dimensions, scene.table.record.vertical)
        self._most_attempts = 2 * len(self._rows.worlds.records) + len(self.headings) * BUTTON_COUNT
        self.fullest: Array = np.empty(0)
        """The legs of the pass that had the most."""
        self._scouted = self._fullest_bytes = 0
        self._describe(scene)

    def _describe(self, scene: Scene) -> None:
        table = self._table
        explorer = self.explorer
        cast = self._cast
        measures = self._measures
        props = np.zeros(len(cast.props), table.item_type("props"))
        props["slot"] = cast.props
        props["threat"] = cast.threats
        props["low"] = np.inf
        props["high"] = -np.inf
        for place, slot in enumerate(cast.props.tolist()):
            if slot in scene.paths:
                stops = scene.paths[slot]["centre"]
                props["low"][place], props["high"][place] = stops.min(axis=0), stops.max(axis=0)
        spans = {"cast": [cast.hero, *cast.loose], "roles": cast.roles, "headings": self.headings, "props": props}
        across = [gates(scene, cast.hero, axis) for axis in range(scene.dimensions)]
        spans["gates"] = list(map(tuple, np.concatenate(across)))
        explorer.first_y_gate = len(across[0])
        explorer.first_z_gate = len(across[0]) + len(across[1])
        spans["row_losses"] = [NONE] * len(self._rows.worlds.records)
        for name, values in spans.items():
            table.bind(name, np.array(values, table.item_type(name))[None])
        table.reserve("attempts", self._most_attempts)
        table.reserve("finds", len(cast.roles))
        explorer.low[:], explorer.high[:] = bounds(scene, cast)
        explorer.margin[:] = measures.margin
        explorer.notice[:] = measures.leap
        explorer.top_speed = measures.top_speed
        explorer.hero = cast.hero
        explorer.stages_all = cast.stages_all
        explorer.climbs = measures.climbs
        one_way = scene.grid.one_way, scene.grid.boxes["one_way"], Bodies(scene).one_way & Bodies(scene).active
        explorer.drops = any(flags.any() for flags in one_way)
        explorer.patience = PATIENCE

    def end_pass(self) -> None:
        """Keeps the legs of a pass if they are the most so far."""
        if self.explorer.leg_count > len(self.fullest):
            legs = self._table["legs"]
            self.fullest = legs[0, : self.explorer.leg_count]
            self._fullest_bytes = legs.nbytes
            self._table.bind("legs", legs[:, :0].copy())

    def set_aside(self, size: int) -> None:
        """Gives up some of its bytes for good."""
        if size > self._room:
            raise OutOfStates
        self._most_bytes -= size

    @property
    def _room(self) -> int:
        return self._most_bytes - self._fullest_bytes - sum(it.nbytes for it in (self._table, *self._fronts))

    def want(self, slot: int) -> None:
        """Makes the next touch of a body a finding."""
        self._table["roles"][0, slot - LEVEL] |= WANTED

    def want_only(self, slots: Iterable[int]) -> None:
        self._table["roles"][0] = self._cast.roles
        for slot in slots:
            self.want(slot)

    def scout(self) -> Iterator[int]:
        """Finds out where the props go, unless it knows."""
        self._rewind_props()
        while len(self._cast.props) and self._scouted < SCOUTED:
            self._scouted += SCOUTING_STEP
            yield from self._play_props(SCOUTING_STEP)

    def explore(self, manner: Pass, most_states: int) -> Iterator[int | Finding]:
        """One pass from the start. It gives each route to a wanted body, and in between the ticks that it has run."""
        self._begin(manner, most_states)
        explorers = self._table.records
        explorer = self.explorer
        worlds = self._rows.worlds.records
        deal_out, run, read = (entry[self._dimensions] for entry in (deal, run_ticks, sift))
        sceneries = self._scenery.worlds.records
        space = self._rows.workspace()
        old, new = self._fronts

        def tick(space: Workspace, first: int, end: int) -> int:
            return run(worlds, space.records, first, end, 1.0, UNLIMITED)

        rounds_left = 0
        has_props = manner.threatened or not self._cast.threats.all()
        while old.record.count:
            if not rounds_left:
                rounds_left = self._make_room(old, new)
            count = deal_out(explorers, old.records, worlds, sceneries)
            if (reached := tick(space, 0, count)) < count:
                self._rows.run(tick, range(reached, count), self._most_events)
                rounds_left = self._make_room(old, new)  # there may be more links and events now
            left = read(explorers, old.records, new.records, worlds, sceneries, space.records)
            rounds_left -= 1
            while explorer.find_count:
                yield self._take_finding()
            if explorer.full:
                raise OutOfStates
            if not left:
                old, new = new, old
                new.record.count = new.record.link_count = explorer.next_line = 0
                explorer.tick += 1
                if has_props:
                    yield from self._play_props(1)
            yield count

    def _begin(self, manner: Pass, most_states: int) -> None:
        explorer = self.explorer
        measures = self._measures
        table = self._table
        explorer.attention, explorer.threatened, resolution, explorer.precise = manner
        explorer.scale = 1 / resolution
        explorer.most_marks = most_states
        explorer.pace[:] = SPEED_CELLS * measures.side / (resolution * measures.speeds)
        explorer.tick = explorer.mark_count = explorer.leg_count = explorer.next_line = explorer.attempt_count = 0
        if explorer.loss_count:
            self._rows.worlds.put(np.arange(len(self._rows.worlds.records)), self._bench.table, [0])
            table["row_losses"][:] = NONE
            explorer.loss_count = 0
        table.bind("marks", np.zeros((1, 1), table.item_type("marks")))
        self._rewind_props()
        for front in self._fronts:
            front.record.count = front.record.link_count = 0
        self._make_room(*self._fronts)
        begin[self._dimensions](table.records, self._fronts[0].records, self._bench.table.records)

    def _rewind_props(self) -> None:
        self._scenery = self._scenery.branch(self._first_scenery.copy())
        watch_props[self._dimensions](self._table.records, self._scenery.worlds.records)

    def _play_props(self, ticks: int) -> Iterator[int]:
        for count, _ in play(self._scenery, ticks, self._most_events):
            yield count
        watch_props[self._dimensions](self._table.records, self._scenery.worlds.records)

    def _take_finding(self) -> Finding:
        self.explorer.find_count -= 1
        find = self._table.items("finds")[self.explorer.find_count]
        legs = self._table.items("legs")
        route = []
        leg = legs[find.leg]
        end = self.explorer.tick + 1
        while leg.action != NONE:
            route.append((leg.action, leg.share, end - leg.began))
            leg, end = legs[leg.previous], leg.began
        return Finding(find.slot, route[::-1])

    def _make_room(self, *fronts: Table) -> int:
        """Grows the arrays for some more rounds of attempts, and gives how many."""
        explorer = self.explorer
        cast = self._cast
        rows = len(self._rows.worlds.records)
        rounds = max(ROUNDS_AHEAD // (1 + len(cast.loose)), 1)
        attempts = rounds * rows + self._most_attempts
        events = self._rows.workspace().table.length("log.events")
        cells = 4 + len(cast.props) + len(cast.loose) + cast.lasting_count
        self._grow_marks(min(explorer.mark_count + attempts * cells, explorer.most_marks))
        self._grow(self._table, "legs", explorer.leg_count + 3 * attempts)
        self._grow(self._table, "losses", explorer.loss_count + rounds * events)
        lines = max(front.record.count for front in fronts) + rounds * rows + 1
        links = max(front.record.link_count for front in fronts) + rounds * rows * self._rows.worlds.length("links")
        needs = {"lines": lines, "poses": lines * (1 + len(cast.loose)), "remembered": lines * REMEMBERED}
        for front in fronts:
            for name, length in (*needs.items(), ("links", links)):
                self._grow(front, name, length)
        return rounds

    def _grow(self, table: Table, name: str, length: int) -> None:
        if length > table.length(name) or name not in table.arrays:
            table.reserve(name, self._affordable(table, name, length, length * 3 // 2))

    def _grow_marks(self, count: int) -> None:
        table = self._table
        old = self._table["marks"]
        if SLACK * count >= table.length("marks"):
            most = int(SLACK * min(3 * count, self.explorer.most_marks)) + 1
            length = self._affordable(table, "marks", int(SLACK * count) + 1, most)
            table.bind("marks", np.zeros((1, length), old.dtype))
            move_marks[self._dimensions](old[0], table["marks"][0])

    def _affordable(self, table: Table, name: str, least: int, most: int) -> int:
        """How long a new array may be, beside all the others and the one that it replaces."""
        if (length := min(most, self._room // table.item_type(name).itemsize)) < least:
            raise OutOfStates
        return length
