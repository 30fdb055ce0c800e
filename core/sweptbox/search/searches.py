"""A whole search, which can be run a slice at a time: its passes from coarse to fine, and the replay of each route.

The generators here yield how many ticks they have just run, so that `Search.advance` can stop after any of them.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress

import numpy as np

from sweptbox.definitions.inputs import pack_inputs
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.reach import DEFAULT_STATES, Plan, Reach, ReachRequest
from sweptbox.kernels.data.events import EXIT
from sweptbox.kernels.data.scratch import EventRecord
from sweptbox.kernels.data.state import LEVEL
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array
from sweptbox.search.abilities import action_to_input, estimate_abilities
from sweptbox.search.classification import classify_bodies
from sweptbox.search.exploration import (
    BYTES_PER_STATE,
    SPARE_BYTES,
    Explorer,
    OutOfStates,
    PassSettings,
    Route,
    row_count,
    run_in_slices,
)
from sweptbox.search.kernels.state import AVOIDED, PAIR_EACH, PAIR_NEARBY, TARGET, UNPAIRED
from sweptbox.search.validation import check_request
from sweptbox.simulation.inputs import set_inputs
from sweptbox.simulation.results import unpack_keys
from sweptbox.simulation.runs import TICK_EVENT_FACTOR
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.tick_runner import UNLIMITED
from sweptbox.simulation.world_simulation import Simulation

# Resolutions, as multiples of the agent's least side
COARSEST_RESOLUTION = 2.0
USUAL_RESOLUTION = 0.5
FINEST_RESOLUTION = 0.125
CHEAP_PASS_STATES = 12_000  # a pass of fewer is followed by a finer one, even beyond the usual resolution
GROWTH_PER_PASS = 12  # about how many times more states the next finer pass takes
# These bound the work where nodes live long and enter no new cell.
TICKS_PER_STATE = 50
SPARE_TICKS = 2_000_000
BYTES_PER_MOVE = 900  # of a plan, as Python's objects and then encoded
OTHER_COPIES = 8  # of the world, beside the rows, with their working memory


class Search:
    """A job that answers one request of `reach`: call `advance` until it returns True, and then `result`.

    Making it checks the request and copies the world, which is not looked at again. If the request has no
    `max_states`, it gets no more than fit in `max_bytes`.
    """

    def __init__(
        self, simulation: Simulation, limits: Limits, request: ReachRequest, max_bytes: int = UNLIMITED
    ) -> None:
        check_request(simulation.scene, request, limits)
        self._scene = simulation.scene.copy()
        self._limits = limits
        self._request = request
        self._groups = classify_bodies(self._scene, request)
        self._abilities = estimate_abilities(self._scene, self._groups.agent)
        self._replay_simulation = Simulation(self._scene)
        self._max_events = TICK_EVENT_FACTOR * max(limits.max_results, 2**16)

        fixed_bytes = SPARE_BYTES + (row_count(self._scene, self._groups) + OTHER_COPIES) * self._scene.table.nbytes
        affordable_states = max((max_bytes - fixed_bytes) // BYTES_PER_STATE, 1)
        self.max_states = request.max_states or min(DEFAULT_STATES, limits.max_states, affordable_states)
        self.nbytes = fixed_bytes + BYTES_PER_STATE * self.max_states
        """The most memory that it takes."""

        roles = self._groups.roles
        self.targets = [id for id, slot in self._scene.slots.items() if roles[slot - LEVEL] & TARGET]
        self.reached: dict[str, Plan] = {}
        self.explored: Array = np.empty(0)
        """The `Segment`s of the largest pass so far, for a picture."""
        self.states = 0
        """How many states all passes have explored."""
        self._ticks = 0
        self._move_count = 0  # in all plans
        self._resolution = request.resolution or USUAL_RESOLUTION * self._abilities.least_side
        self._given_up_at = 0.0  # the resolution of the last pass after which targets were given up
        self._exhausted = False
        self._cancelled = False
        self._slices = self._run()

    def advance(self, max_ticks: int) -> bool:
        """Runs about that many ticks, and returns True when the search is over."""
        end = self._ticks + max_ticks
        while self._ticks < end:
            ticks = None if self._cancelled else next(self._slices, None)
            if ticks is None:
                self._slices.close()
                return True
            self._ticks += ticks
        return False

    def cancel(self) -> None:
        """Ends the search with what it has found. Another thread may call this."""
        self._cancelled = True

    def result(self) -> Reach:
        """Returns what has been found so far."""
        reached = {id: self.reached[id] for id in self.targets if id in self.reached}
        unreached = [id for id in self.targets if id not in reached]
        resolution = self._resolution
        if self._exhausted and unreached and self._given_up_at:
            resolution = self._given_up_at
        return Reach(reached, unreached, self._exhausted, self.states, resolution, self._scene.tick)

    def _run(self) -> Generator[int, None, None]:
        """Runs all passes, with ever more pairing.

        Threats can only take routes away, so they are left out at first. Only the targets whose routes then meet one
        are searched for again with them.
        """
        scene = self._scene
        groups = self._groups
        wanted = {scene.slots[id] for id in self.targets if scene["colliders"]["active"][scene.slots[id]]}
        retry_with_threats: set[int] = set()
        changeable_count = len(groups.pushables) + groups.breakable_count
        pairings = [PAIR_EACH, PAIR_NEARBY] if changeable_count > 1 else [PAIR_EACH]
        first_pairings = [UNPAIRED]
        if changeable_count or not groups.is_threat.all():
            first_pairings += pairings
        with suppress(OutOfStates):
            explorer = Explorer(scene, groups, self._abilities, self.max_states, self._max_events)
            for pairing in first_pairings:
                deferred = retry_with_threats if groups.is_threat.any() else None
                yield from self._refine(explorer, pairing, wanted, deferred)
            for pairing in pairings:
                yield from self._refine(explorer, pairing, retry_with_threats, None)
            self._exhausted = True
        self._add_touching_targets()

    def _add_touching_targets(self) -> None:
        """Gives an empty plan to each target that the agent touches already, and has found no way to touch anew."""
        _, bodies, others = unpack_keys(self._scene.links)
        agent = self._groups.agent
        is_touch = (bodies == agent) | (others == agent)
        for slot in np.where(bodies == agent, others, bodies)[is_touch]:
            if self._groups.roles[slot - LEVEL] & TARGET:
                self.reached.setdefault(self._scene.ids[slot], [])

    def _refine(self, explorer: Explorer, pairing: int, wanted: set[int], deferred: set[int] | None) -> Iterator[int]:
        """Runs ever finer passes with one kind of pairing, and removes the targets that they reach from `wanted`.

        If `deferred` is a set, the passes leave the threats out, and targets whose routes meet one are moved into it.
        """
        side = self._abilities.least_side
        fine_enough = self._request.resolution or USUAL_RESOLUTION * side
        with_threats = deferred is None and bool(self._groups.is_threat.any())
        coarser_passes = max(math.floor(math.log2(COARSEST_RESOLUTION * side / fine_enough)), 0)
        resolution = fine_enough * 2**coarser_passes
        if wanted and pairing != UNPAIRED:
            yield from explorer.survey_obstacles()
        while wanted:
            states_before = self.states
            self._resolution = resolution
            settings = PassSettings(pairing, with_threats, resolution, precise=resolution <= fine_enough)
            yield from self._run_pass(explorer, settings, wanted, deferred)
            resolution /= 2
            if wanted and resolution < fine_enough and not self._may_go_finer(resolution, self.states - states_before):
                self._given_up_at = self._resolution
                return

    def _may_go_finer(self, resolution: float, last_pass_states: int) -> bool:
        """Returns whether to run a pass that is finer than usual: only a cheap one, and if none was asked for."""
        if self._request.resolution or resolution < FINEST_RESOLUTION * self._abilities.least_side:
            return False
        states_left = self.max_states - self.states
        return last_pass_states < CHEAP_PASS_STATES and GROWTH_PER_PASS * last_pass_states < states_left

    def _run_pass(
        self, explorer: Explorer, settings: PassSettings, wanted: set[int], deferred: set[int] | None
    ) -> Iterator[int]:
        """Runs one pass, and replays each route as it is found. `wanted` and `deferred` are those of `_refine`."""
        states_before = self.states
        max_ticks = min(
            SPARE_TICKS + TICKS_PER_STATE * self.max_states, self._limits.max_body_ticks // len(self._groups.tracked)
        )
        explorer.want_only(wanted)
        try:
            for progress in explorer.run_pass(settings, self.max_states - states_before):
                self.states = states_before + explorer.state_count
                if isinstance(progress, Route):
                    works = yield from self._replay(explorer, progress)
                    if works:
                        wanted.remove(progress.slot)
                    elif deferred is not None:
                        wanted.remove(progress.slot)
                        deferred.add(progress.slot)
                    else:
                        explorer.want(progress.slot)
                else:
                    yield progress
                if not wanted:
                    return
                if self._ticks > max_ticks:
                    raise OutOfStates
        finally:
            self.states = states_before + explorer.state_count
            explorer.end_pass()
            self.explored = explorer.explored

    def _replay(self, explorer: Explorer, route: Route) -> Generator[int, None, bool]:
        """Plays a route in the whole world. Keeps it as a plan, and returns True, if it arrives unharmed there too."""
        self._replay_simulation = self._replay_simulation.branch(self._scene.copy())
        scene = self._replay_simulation.scene
        id = self._request.body
        plan: Plan = []
        event_records = []
        for held in route.actions:
            inputs = action_to_input(explorer.headings, held.action, held.move_scale)
            plan.append({"ticks": held.ticks, "inputs": {id: inputs}})
            set_inputs(scene, pack_inputs({id: inputs}))
            for count, events in run_in_slices(self._replay_simulation, held.ticks, self._max_events):
                event_records.append(events)
                yield count
        if not self._arrived_unharmed(scene, b"".join(event_records), route.slot):
            return False
        explorer.charge_bytes(BYTES_PER_MOVE * len(plan))
        self._move_count += len(plan)
        self._limits.check("max_results", self._move_count, "moves in the plans (give fewer targets)")
        self.reached[scene.ids[route.slot]] = plan
        return True

    def _arrived_unharmed(self, scene: Scene, event_records: bytes, target: int) -> bool:
        """Returns whether the agent touched a target in the last tick of a replay, and nothing to avoid in any."""
        agent = self._groups.agent
        events = np.frombuffer(event_records, layout(EventRecord, scene.dimensions))
        kinds, bodies, others = unpack_keys(events["key"])
        is_touch = (kinds != EXIT) & ((bodies == agent) | (others == agent))
        touched = np.where(bodies == agent, others, bodies)[is_touch]
        is_last_tick = events["tick"][is_touch] == scene.tick
        roles = self._groups.roles[touched - LEVEL]
        is_arrival = is_last_tick & (roles & TARGET != 0)  # a target may itself be on a layer to avoid
        if ((roles & AVOIDED != 0) & ~is_arrival).any():
            return False
        stands_on_target = scene.table.items("controls")[agent].ground - 1 == target
        return bool(stands_on_target or target in touched[is_last_tick])
