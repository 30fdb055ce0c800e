"""A whole search, which can be run a slice at a time: its passes from coarse to fine, and the replay of each plan."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.reach import DEFAULT_STATES, Plan, Quest, Reach
from sweptbox.definitions.steps import Input
from sweptbox.errors import InvalidInput
from sweptbox.kernels.data.events import EXIT, ZONE
from sweptbox.kernels.data.scratch import Event
from sweptbox.kernels.data.state import LEVEL
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array
from sweptbox.search.abilities import estimate_abilities, input_of
from sweptbox.search.classification import classify_bodies
from sweptbox.search.exploration import (
    SPARE_BYTES,
    STATE_BYTES,
    Exploration,
    OutOfStates,
    PassSettings,
    Route,
    play,
    row_count,
)
from sweptbox.search.kernels.state import AVOIDED, PAIR_EACH, PAIR_NEARBY, TARGET, UNPAIRED
from sweptbox.search.validation import check_fit
from sweptbox.simulation.driver import UNLIMITED, Simulation
from sweptbox.simulation.inputs import press
from sweptbox.simulation.layers import check_layers
from sweptbox.simulation.results import unpack_keys
from sweptbox.simulation.runs import EVENTS_IN_A_TICK
from sweptbox.simulation.scene import Scene

COARSEST, USUAL, FINEST = 2.0, 0.5, 0.125  # resolutions, in the hero's least side
FEW_STATES, REFINING = 12_000, 12  # a pass of fewer is followed by a finer one, which takes about this many times more
TICKS_PER_STATE, SPARE_TICKS = 50, 2_000_000  # bound the work where lines go on for long and come nowhere new
MOVE_BYTES = 900  # of a plan, as Python's objects and then encoded
OTHER_COPIES = 8  # of the world, beside the rows, with their working memory


def _check_agent(scene: Scene, id: str) -> None:
    scene.check_ids("body", [id])
    controller = scene.templates[scene.slots[id]].controller
    if controller is None:
        raise InvalidInput(f"body: {id!r} has no controller; give it one, {{}} for the defaults")
    if controller.patrol:
        raise InvalidInput(f"body: {id!r} patrols by itself; set its controller's patrol to null first")
    if not scene["colliders"]["active"][scene.slots[id]]:
        raise InvalidInput(f"body: {id!r} is inactive, so it cannot move; set active to true first")


def _touches(records: bytes, scene: Scene, slot: int) -> tuple[Array, Array]:
    """The slots that a body touched in some events, and for each whether that was in the scene's latest tick."""
    events = np.frombuffer(records, layout(Event, scene.dimensions))
    kinds, bodies, others = unpack_keys(events["key"])
    own = (kinds != EXIT) & ((bodies == slot) | (others == slot))
    return (bodies + others - slot)[own], events["tick"][own] == scene.tick


class Search:
    """Making it checks the request and copies the world, which is not looked at again.

    If the request has no `max_states`, it gets no more than fit in `most_bytes`.
    """

    def __init__(self, simulation: Simulation, limits: Limits, request: Quest, most_bytes: int = UNLIMITED) -> None:
        limits.check("max_states", request.max_states or 0, "max_states")
        _check_agent(simulation.scene, request.body)
        check_layers("targets", request.targets, simulation.scene.layers.positions)
        check_layers("avoid", request.avoid, simulation.scene.layers.positions)
        check_fit(simulation.scene, request.body)
        self._scene = simulation.scene.copy()
        self._limits = limits
        self._request = request
        self._groups = classify_bodies(self._scene, request)
        fixed_bytes = SPARE_BYTES + (row_count(self._scene, self._groups) + OTHER_COPIES) * self._scene.table.nbytes
        fitting = max((most_bytes - fixed_bytes) // STATE_BYTES, 1)
        self.most_states = request.max_states or min(DEFAULT_STATES, limits.max_states, fitting)
        self.nbytes = fixed_bytes + STATE_BYTES * self.most_states
        """The most memory that it takes."""
        self._abilities, self._replays = estimate_abilities(self._scene, self._groups.agent), Simulation([self._scene])
        self._most_events = EVENTS_IN_A_TICK * max(limits.max_results, 2**16)
        roles = self._groups.roles
        self.targets = [id for id, slot in self._scene.slots.items() if roles[slot - LEVEL] & TARGET]
        self.reached: dict[str, Plan] = {}
        self.explored: Array = np.empty(0)
        """The legs of the fullest pass so far, with their `centre` and `on_ground`."""
        self.states = self._ticks = self._moves = 0
        self._resolution = request.resolution or USUAL * self._abilities.side
        self._last_word = 0.0  # the resolution at which targets were last given up
        self._exhausted = self._cancelled = False
        self._slices = self._run()

    def advance(self, most_ticks: int) -> bool:
        """Runs about that many ticks, and gives True when the search is over."""
        end = self._ticks + most_ticks
        while self._ticks < end:
            if self._cancelled or (ticks := next(self._slices, None)) is None:
                self._slices.close()
                return True
            self._ticks += ticks
        return False

    def cancel(self) -> None:
        """Ends the search with what it has found. Another thread may call this."""
        self._cancelled = True

    def result(self) -> Reach:
        reached = {id: self.reached[id] for id in self.targets if id in self.reached}
        unreached = [id for id in self.targets if id not in reached]
        resolution = self._last_word if self._exhausted and unreached and self._last_word else self._resolution
        return Reach(reached, unreached, self._exhausted, self.states, resolution, self._scene.tick)

    def _run(self) -> Generator[int, None, None]:
        """Threats can only take routes away, so they are left out at first. Only plans that meet one are made anew."""
        scene = self._scene
        groups = self._groups
        retry_with_threats = set[int]()
        wanted = {scene.slots[id] for id in self.targets if scene["colliders"]["active"][scene.slots[id]]}
        changing = len(groups.pushables) + groups.lasting_count
        closer = [PAIR_EACH, PAIR_NEARBY] if changing > 1 else [PAIR_EACH]
        with suppress(OutOfStates):
            exploration = Exploration(scene, groups, self._abilities, self.most_states, self._most_events)
            for pairing in [UNPAIRED, *closer] if changing or not groups.threats.all() else [UNPAIRED]:
                yield from self._refine(
                    exploration, pairing, wanted, retry_with_threats if groups.threats.any() else None
                )
            for pairing in closer:
                yield from self._refine(exploration, pairing, retry_with_threats, None)
            self._exhausted = True
        self._note_overlaps()

    def _note_overlaps(self) -> None:
        """Gives an empty plan for a target that the hero touches already, and has found no way to touch anew."""
        kinds, bodies, others = unpack_keys(self._scene.links)
        agent = self._groups.agent
        for slot in (bodies + others - agent)[(kinds != ZONE) & ((bodies == agent) | (others == agent))]:
            if self._groups.roles[slot - LEVEL] & TARGET:
                self.reached.setdefault(self._scene.ids[slot], [])

    def _refine(
        self, exploration: Exploration, pairing: int, wanted: set[int], retry_with_threats: set[int] | None
    ) -> Iterator[int]:
        """Runs ever finer passes, and takes what they find out of `wanted`.

        With `retry_with_threats` they leave the threats out, and it gets the targets whose plans then meet one.
        """
        side = self._abilities.side
        given = self._request.resolution
        enough = given or USUAL * side
        with_threats = retry_with_threats is None and bool(self._groups.threats.any())
        resolution = enough * 2 ** max(math.floor(math.log2(COARSEST * side / enough)), 0)
        if wanted and pairing != UNPAIRED:
            yield from exploration.survey_obstacles()
        while wanted:
            before = self.states
            self._resolution = resolution
            settings = PassSettings(pairing, with_threats, resolution, resolution <= enough)
            yield from self._pass(exploration, settings, wanted, retry_with_threats)
            states = self.states - before
            resolution = resolution / 2
            cheap = states < FEW_STATES and REFINING * states < self.most_states - self.states
            if wanted and resolution < enough and (given or resolution < FINEST * side or not cheap):
                self._last_word = self._resolution
                return

    def _pass(
        self, exploration: Exploration, settings: PassSettings, wanted: set[int], retry_with_threats: set[int] | None
    ) -> Iterator[int]:
        before = self.states
        most_ticks = min(
            SPARE_TICKS + TICKS_PER_STATE * self.most_states,
            self._limits.max_body_ticks // (1 + len(self._groups.pushables)),
        )
        exploration.want_only(wanted)
        try:
            for news in exploration.explore(settings, self.most_states - before):
                self.states = before + exploration.search.state_count
                if isinstance(news, int):
                    yield news
                elif (yield from self._replay(exploration, news)):
                    wanted.remove(news.slot)
                elif retry_with_threats is not None:
                    wanted.remove(news.slot)
                    retry_with_threats.add(news.slot)
                else:
                    exploration.want(news.slot)
                if not wanted:
                    return
                if self._ticks > most_ticks:
                    raise OutOfStates
        finally:
            self.states = before + exploration.search.state_count
            exploration.end_pass()
            self.explored = exploration.fullest

    def _replay(self, exploration: Exploration, finding: Route) -> Generator[int, None, bool]:
        """Plays a route in the whole world, and keeps it as a plan if it touches its target and nothing to avoid."""
        self._replays = self._replays.branch(self._scene.copy())
        scene = self._replays.scene
        agent = self._groups.agent
        id = self._request.body
        records = []
        inputs = [input_of(exploration.headings, action, move_scale) for action, move_scale, _ in finding.segments]
        plan: Plan = [
            {"ticks": segment[-1], "inputs": {id: it}} for segment, it in zip(finding.segments, inputs, strict=True)
        ]
        for move in plan:
            press(scene, {id: Input.model_validate(move["inputs"][id])})
            for count, events in play(self._replays, move["ticks"], self._most_events):
                records.append(events)
                yield count
        stands_on_it = scene.table.items("controls")[agent].ground - 1 == finding.slot
        touched, is_last = _touches(b"".join(records), scene, agent)
        roles = self._groups.roles[touched - LEVEL]
        is_spoilt = ((roles & AVOIDED != 0) & ~(is_last & (roles & TARGET != 0))).any()
        if is_spoilt or not (stands_on_it or finding.slot in touched[is_last]):
            return False
        exploration.set_aside(MOVE_BYTES * len(finding.segments))
        self._moves += len(finding.segments)
        self._limits.check("max_results", self._moves, "moves in the plans (give fewer targets)")
        self.reached[scene.ids[finding.slot]] = plan
        return True
