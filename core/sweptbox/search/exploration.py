"""Runs the passes of a search: all lines of play go on together, one tick at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sweptbox.kernels.data.state import LEVEL, REMEMBERED
from sweptbox.kernels.tick import run_ticks
from sweptbox.runtime.tables import Array, Table
from sweptbox.search.abilities import Abilities, bounds, headings, passages
from sweptbox.search.classification import BodyColumns, BodyGroups, background, trial_scene
from sweptbox.search.kernels import state
from sweptbox.search.kernels.cells import rehash
from sweptbox.search.kernels.expand import expand
from sweptbox.search.kernels.novelty import track_obstacles
from sweptbox.search.kernels.prune import add_root, prune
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
MAX_IDLE_TICKS = 4000  # ticks
SCOUTED, SCOUTING_STEP = 4000, 20  # ticks for which the props are watched beforehand
SPEED_CELLS = 2.5  # in the hero's top speed, at a resolution of its own size


class OutOfStates(Exception):
    """The search has used the states that it was given, or the memory or the work that goes with them."""


class PassSettings(NamedTuple):
    """How one pass tells states apart."""

    pairing: int
    with_threats: bool
    resolution: float
    precise: bool


class Route(NamedTuple):
    slot: int
    segments: list[tuple[int, float, int]]
    """Each action of the route, with its share of its heading and how many ticks it lasts."""


def row_count(scene: Scene, groups: BodyGroups) -> int:
    """How many copies of a world take their ticks together. Results depend on it, so it follows the state alone."""
    return min(
        max(ROWS_BODIES // len(scene.slots), FEWEST_ROWS), MOST_ROWS, 1 + BODY_TICKS // (1 + len(groups.pushables))
    )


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

    def __init__(
        self, scene: Scene, groups: BodyGroups, abilities: Abilities, most_states: int, most_events: int
    ) -> None:
        self._groups = groups
        self._abilities = abilities
        self._most_events = most_events
        self._most_bytes = SPARE_BYTES + STATE_BYTES * most_states
        self._dimensions = scene.dimensions
        self._trial_scene = trial_scene(scene, groups)
        self._first_background = background(scene, groups)
        self._rows = Simulation([self._trial_scene], self._trial_scene.table.take([0] * row_count(scene, groups)))
        self._background = Simulation([self._first_background.copy()])
        self._frontiers = [Table(state.Frontier, scene.dimensions) for _ in range(2)]
        self._table = Table(state.SearchState, scene.dimensions)
        self.search = self._table.record
        self.headings = headings(scene.dimensions, scene.table.record.vertical)
        self._most_attempts = 2 * len(self._rows.worlds.records) + len(self.headings) * BUTTON_COUNT
        self.fullest: Array = np.empty(0)
        """The legs of the pass that had the most."""
        self._scouted = self._fullest_bytes = 0
        self._describe(scene)

    def _describe(self, scene: Scene) -> None:
        table = self._table
        search = self.search
        groups = self._groups
        abilities = self._abilities
        dynamic_obstacles = np.zeros(len(groups.dynamic_obstacles), table.item_type("dynamic_obstacles"))
        dynamic_obstacles["slot"] = groups.dynamic_obstacles
        dynamic_obstacles["is_threat"] = groups.threats
        dynamic_obstacles["low"] = np.inf
        dynamic_obstacles["high"] = -np.inf
        for place, slot in enumerate(groups.dynamic_obstacles.tolist()):
            if slot in scene.paths:
                stops = scene.paths[slot]["centre"]
                dynamic_obstacles["low"][place], dynamic_obstacles["high"][place] = stops.min(axis=0), stops.max(axis=0)
        spans = {
            "tracked": [groups.agent, *groups.pushables],
            "roles": groups.roles,
            "headings": self.headings,
            "dynamic_obstacles": dynamic_obstacles,
        }
        across = [passages(scene, groups.agent, axis) for axis in range(scene.dimensions)]
        spans["passages"] = list(map(tuple, np.concatenate(across)))
        search.first_y_passage = len(across[0])
        search.first_z_passage = len(across[0]) + len(across[1])
        spans["row_removals"] = [NONE] * len(self._rows.worlds.records)
        for name, values in spans.items():
            table.bind(name, np.array(values, table.item_type(name))[None])
        table.reserve("attempts", self._most_attempts)
        table.reserve("arrivals", len(groups.roles))
        search.low[:], search.high[:] = bounds(scene, groups)
        search.margin[:] = abilities.margin
        search.timing_range[:] = abilities.leap
        search.top_speed = abilities.top_speed
        search.agent = groups.agent
        search.loads_all_obstacles = groups.loads_all_obstacles
        search.climbs = abilities.climbs
        one_way = (
            scene.grid.one_way,
            scene.grid.boxes["one_way"],
            BodyColumns(scene).one_way & BodyColumns(scene).active,
        )
        search.drops = any(flags.any() for flags in one_way)
        search.max_idle_ticks = MAX_IDLE_TICKS

    def end_pass(self) -> None:
        """Keeps the legs of a pass if they are the most so far."""
        if self.search.segment_count > len(self.fullest):
            segments = self._table["segments"]
            self.fullest = segments[0, : self.search.segment_count]
            self._fullest_bytes = segments.nbytes
            self._table.bind("segments", segments[:, :0].copy())

    def set_aside(self, size: int) -> None:
        """Gives up some of its bytes for good."""
        if size > self._room:
            raise OutOfStates
        self._most_bytes -= size

    @property
    def _room(self) -> int:
        return self._most_bytes - self._fullest_bytes - sum(it.nbytes for it in (self._table, *self._frontiers))

    def want(self, slot: int) -> None:
        """Makes the next touch of a body a finding."""
        self._table["roles"][0, slot - LEVEL] |= WANTED

    def want_only(self, slots: Iterable[int]) -> None:
        self._table["roles"][0] = self._groups.roles
        for slot in slots:
            self.want(slot)

    def survey_obstacles(self) -> Iterator[int]:
        """Finds out where the props go, unless it knows."""
        self._rewind_props()
        while len(self._groups.dynamic_obstacles) and self._scouted < SCOUTED:
            self._scouted += SCOUTING_STEP
            yield from self._play_props(SCOUTING_STEP)

    def explore(self, settings: PassSettings, most_states: int) -> Iterator[int | Route]:
        """One pass from the start. It gives each route to a wanted body, and in between the ticks that it has run."""
        self._begin(settings, most_states)
        searches = self._table.records
        search = self.search
        worlds = self._rows.worlds.records
        deal_out, run, read = (entry[self._dimensions] for entry in (expand, run_ticks, prune))
        backgrounds = self._background.worlds.records
        space = self._rows.workspace()
        old, new = self._frontiers

        def tick(space: Workspace, first: int, end: int) -> int:
            return run(worlds, space.records, first, end, 1.0, UNLIMITED)

        rounds_left = 0
        has_props = settings.with_threats or not self._groups.threats.all()
        while old.record.count:
            if not rounds_left:
                rounds_left = self._make_room(old, new)
            count = deal_out(searches, old.records, worlds, backgrounds)
            if (reached := tick(space, 0, count)) < count:
                self._rows.run(tick, range(reached, count), self._most_events)
                rounds_left = self._make_room(old, new)  # there may be more links and events now
            left = read(searches, old.records, new.records, worlds, backgrounds, space.records)
            rounds_left -= 1
            while search.arrival_count:
                yield self._take_finding()
            if search.full:
                raise OutOfStates
            if not left:
                old, new = new, old
                new.record.count = new.record.link_count = search.next_node = 0
                search.tick += 1
                if has_props:
                    yield from self._play_props(1)
            yield count

    def _begin(self, settings: PassSettings, most_states: int) -> None:
        search = self.search
        abilities = self._abilities
        table = self._table
        search.pairing, search.with_threats, resolution, search.precise = settings
        search.scale = 1 / resolution
        search.max_states = most_states
        search.velocity_scale[:] = SPEED_CELLS * abilities.side / (resolution * abilities.speeds)
        search.tick = search.state_count = search.segment_count = search.next_node = search.attempt_count = 0
        if search.removal_count:
            self._rows.worlds.put(np.arange(len(self._rows.worlds.records)), self._trial_scene.table, [0])
            table["row_removals"][:] = NONE
            search.removal_count = 0
        table.bind("visited", np.zeros((1, 1), table.item_type("visited")))
        self._rewind_props()
        for frontier in self._frontiers:
            frontier.record.count = frontier.record.link_count = 0
        self._make_room(*self._frontiers)
        add_root[self._dimensions](table.records, self._frontiers[0].records, self._trial_scene.table.records)

    def _rewind_props(self) -> None:
        self._background = self._background.branch(self._first_background.copy())
        track_obstacles[self._dimensions](self._table.records, self._background.worlds.records)

    def _play_props(self, ticks: int) -> Iterator[int]:
        for count, _ in play(self._background, ticks, self._most_events):
            yield count
        track_obstacles[self._dimensions](self._table.records, self._background.worlds.records)

    def _take_finding(self) -> Route:
        self.search.arrival_count -= 1
        arrival = self._table.items("arrivals")[self.search.arrival_count]
        segments = self._table.items("segments")
        route = []
        segment = segments[arrival.segment]
        end = self.search.tick + 1
        while segment.action != NONE:
            route.append((segment.action, segment.move_scale, end - segment.start_tick))
            segment, end = segments[segment.previous], segment.start_tick
        return Route(arrival.slot, route[::-1])

    def _make_room(self, *frontiers: Table) -> int:
        """Grows the arrays for some more rounds of attempts, and gives how many."""
        search = self.search
        groups = self._groups
        rows = len(self._rows.worlds.records)
        rounds = max(ROUNDS_AHEAD // (1 + len(groups.pushables)), 1)
        attempts = rounds * rows + self._most_attempts
        events = self._rows.workspace().table.length("log.events")
        cells = 4 + len(groups.dynamic_obstacles) + len(groups.pushables) + groups.lasting_count
        self._grow_visited(min(search.state_count + attempts * cells, search.max_states))
        self._grow(self._table, "segments", search.segment_count + 3 * attempts)
        self._grow(self._table, "removals", search.removal_count + rounds * events)
        nodes = max(frontier.record.count for frontier in frontiers) + rounds * rows + 1
        links = max(frontier.record.link_count for frontier in frontiers) + rounds * rows * self._rows.worlds.length(
            "links"
        )
        needs = {"nodes": nodes, "bodies": nodes * (1 + len(groups.pushables)), "remembered": nodes * REMEMBERED}
        for frontier in frontiers:
            for name, length in (*needs.items(), ("links", links)):
                self._grow(frontier, name, length)
        return rounds

    def _grow(self, table: Table, name: str, length: int) -> None:
        if length > table.length(name) or name not in table.arrays:
            table.reserve(name, self._affordable(table, name, length, length * 3 // 2))

    def _grow_visited(self, count: int) -> None:
        table = self._table
        old = self._table["visited"]
        if SLACK * count >= table.length("visited"):
            most = int(SLACK * min(3 * count, self.search.max_states)) + 1
            length = self._affordable(table, "visited", int(SLACK * count) + 1, most)
            table.bind("visited", np.zeros((1, length), old.dtype))
            rehash[self._dimensions](old[0], table["visited"][0])

    def _affordable(self, table: Table, name: str, least: int, most: int) -> int:
        """How long a new array may be, beside all the others and the one that it replaces."""
        if (length := min(most, self._room // table.item_type(name).itemsize)) < least:
            raise OutOfStates
        return length
