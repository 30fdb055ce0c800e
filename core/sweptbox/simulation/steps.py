"""Steps and rollouts, as jobs that can be run a slice at a time and cancelled from another thread."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from sweptbox.definitions.limits import Limits, MemoryClaim, unlimited
from sweptbox.definitions.queries import Hit, Query
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import BodySelector, Event, Input, PlanPart, Rollout, RunOptions, State, Step
from sweptbox.errors import Conflict, InvalidInput, LimitExceeded
from sweptbox.runtime.tables import as_bytes
from sweptbox.simulation.encoding import check_vector
from sweptbox.simulation.queries import QueryJob
from sweptbox.simulation.query_buffers import check_query
from sweptbox.simulation.results import StopReason, decode_events, read_all_slots, read_state, select_ids
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.transactions import EditTransaction, prefix_errors
from sweptbox.simulation.world_simulation import Simulation

TICK_TOLERANCE = 1e-6  # of `dt`: a remainder this close to a whole tick is that tick
TICK_EVENT_FACTOR = 4  # times the limit on a reply: a tick that needs more is not run
LEAST_EVENT_LIMIT = 2**16  # stands for a lower limit on a reply in that rule
REPORTED_BYTES = 600  # of a body in a reply


def check_inputs(
    scene: Scene, inputs: Mapping[str, Input], transaction: EditTransaction | None = None, spent: Container[str] = ()
) -> None:
    """Refuses inputs that the scene cannot take after its edits. Those of the bodies in `spent` are passed over."""
    for id, input in inputs.items():
        if id not in (transaction or scene.slots):
            if id in spent:
                continue
            raise InvalidInput(f"inputs: there is no body {id!r} in this world")
        controller = transaction.controller_of(id) if transaction else scene.templates[scene.slots[id]].controller
        if controller is None:
            raise InvalidInput(f"inputs: body {id!r} has no controller; give it one, {{}} for the defaults")
        if controller.patrol:
            raise InvalidInput(f"inputs: body {id!r} patrols by itself; set its controller's patrol to null first")
        if input.move and len(input.move) != scene.dimensions:
            check_vector(f"inputs.{id}.move", input.move, scene.dimensions)


def set_inputs(scene: Scene, inputs: Mapping[str, Input]) -> list[tuple[int, bytes]]:
    """Sets the bodies' inputs, and returns each one's slot with the bytes of its `Control` from before.

    Buttons wait for the next tick. A frozen body misses them.
    """
    before = []
    for id, input in inputs.items():
        slot = scene.slots.get(id)
        if slot is None:  # removed earlier in its plan
            continue
        control = scene.table.items("controls")[slot]
        before.append((slot, bytes(control)))
        for field in input.model_fields_set:
            value = getattr(input, field)
            if field == "move":
                control.steering = value is not None
                control.move[:] = value or (0.0,) * scene.dimensions
            elif value and scene["colliders"]["active"][slot]:
                setattr(control, field, True)
    return before


def _check_work(scene: Scene, limits: Limits, field: str, ticks: int, added: int) -> None:
    """Refuses more ticks, or more bodies times ticks, than the limits allow."""
    bodies = (len(scene.slots) + added) or 1
    work = ticks * bodies * (scene.table.record.settings.substeps or 1)
    if ticks > limits.max_ticks or work > limits.max_body_ticks:  # spares wording the messages
        limits.check("max_ticks", ticks, f"{field} (in ticks)")
        limits.check("max_body_ticks", work, f"{field} (in bodies times ticks, counting substeps)")


def _divide_time(seconds: float, settings: Settings) -> tuple[int, float, float]:
    """Divides a time into whole ticks, the share of a tick that a short one takes, and seconds to carry."""
    whole = int(seconds / settings.dt + TICK_TOLERANCE)
    rest = seconds - whole * settings.dt
    if rest <= TICK_TOLERANCE * settings.dt:
        rest = 0.0
    if settings.timestep == "semi-fixed":
        return whole, rest / settings.dt, 0.0
    return whole, 0.0, rest


class Recorder:
    """Edits one scene and runs its ticks, and collects what happens for a `State`."""

    def __init__(self, simulation: Simulation, options: RunOptions, max_events: int) -> None:
        self.simulation = simulation
        self.scene = simulation.scene
        self.events: list[Event] = []
        self.added: list[str] = []
        self.removed: list[str] = []
        self.results: list[list[Hit]] = []
        self.stopped: StopReason | None = None
        self._max_events = max_events
        self._updated: tuple[str, ...] = ()
        self._until = until = options.until
        self._select = select = options.select
        self._readings_before = read_all_slots(self.scene) if type(select) is BodySelector and select.changed else None
        self.scene.table.record.run.until = self.scene.layers.bits(until) if until else 0

    def apply_edits(self, transaction: EditTransaction) -> None:
        transaction.apply()
        self.added += transaction.added
        self.removed += transaction.removed
        self._updated += tuple(transaction.updated)
        self.scene.table.record.run.until = self.scene.layers.bits(self._until)  # there may be new layers

    def run(self, ticks: int, share: float = 1.0) -> None:
        """Runs ticks, each a `share` of `dt`, unless `until` or the limit on events stops it first."""
        simulation = self.simulation
        world = self.scene.table.record
        world.run.ticks_left = ticks
        world.run.stopped = False
        limit = self._max_events
        tick_limit = TICK_EVENT_FACTOR * (limit if limit > LEAST_EVENT_LIMIT else LEAST_EVENT_LIMIT)
        try:
            simulation.run_ticks(share, tick_limit, limit - len(self.events))
        finally:
            if simulation.workspace().log.event_count:
                self._collect_events()
        if world.run.stopped:
            self.stopped = "until"

    def interrupt(self) -> None:
        """Ends the present `run` after its current tick. It is for another thread to call."""
        self.scene.table.record.run.ticks_left = 0

    def _collect_events(self) -> None:
        scene = self.scene
        events = decode_events(scene, self.simulation.take_events())
        self.events += events
        self.stopped = "events" if len(self.events) >= self._max_events else None
        # A tick removes a body only with an event of its own.
        reporters = [scene.slots[event.body] for event in events if event.type in ("enter", "hit")]
        self.removed += scene.forget_dead(reporters)

    def result(self) -> State:
        select: Any = self._select
        if type(select) is BodySelector:  # a model's `isinstance` takes a third of a microsecond
            select = select_ids(self.scene, select, self._readings_before, (*self.added, *self._updated))
        return read_state(self.scene, select, self.stopped, self.events, self.added, self.removed, self.results)


class StepJob(Recorder):
    """One step of a world. Making it checks the request; the first `advance` begins to change the world."""

    def __init__(self, simulation: Simulation, limits: Limits, step: Step, claim: MemoryClaim = unlimited) -> None:
        scene = simulation.scene
        self._step = step
        self._limits = limits
        self._first_tick = scene.table.record.tick
        if step.expect_tick not in (None, self._first_tick):
            raise Conflict(f"expect_tick is {step.expect_tick}, but the world is at tick {scene.tick}")
        has_edits = step.update or step.add or step.remove or step.erase or step.fill
        self._transaction = EditTransaction(simulation, limits, step, claim) if has_edits else None
        check_inputs(scene, step.inputs, self._transaction)
        if isinstance(step.select, tuple):
            scene.check_ids("select", step.select, self._transaction)
        self._backup = self._check_queries(scene, step.queries) if step.queries else None

        if step.elapsed is None:
            ticks = 1 if step.ticks is None else step.ticks
            self._whole_ticks_left = ticks
            self._short_share = 0.0  # of `dt`, in a last tick that is shorter
            self._carry = scene.carry
            _check_work(scene, limits, "ticks", ticks, len(step.add))
        else:
            seconds = scene.carry + step.elapsed
            self._whole_ticks_left, self._short_share, self._carry = _divide_time(seconds, scene.settings)
            ticks = self._whole_ticks_left + (1 if self._short_share else 0)
            _check_work(scene, limits, "elapsed", ticks, len(step.add))
        self._last_tick = self._first_tick + ticks
        self._controls_before: list[tuple[int, bytes]] | None = None  # None until the step has begun
        self._cancelling = False
        self._query_job: QueryJob | None = None
        Recorder.__init__(self, simulation, step, limits.max_results)

    def _check_queries(self, scene: Scene, queries: Sequence[Query]) -> Scene | None:
        """Checks the queries, and returns a copy of the scene to go back to if they could have too many hits."""
        self._limits.check("max_queries", len(queries), "queries")
        possible_hits = 0
        everything = len(scene.slots) + len(self._step.add) + 1
        for number, query in enumerate(queries):
            check_query(number, vars(query), scene.dimensions)
            scene.check_ids(f"queries[{number}].exclude", query.exclude, self._transaction)
            finds_all = getattr(query, "all", query.type != "nearest")
            possible_hits += everything if finds_all else 1
        return scene.copy() if possible_hits > self._limits.max_results else None

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has kept some of its ticks from running, or some of its queries from being answered."""
        return self._lost_ticks or bool(self._query_job and self._query_job.cancelled)

    @property
    def _lost_ticks(self) -> bool:
        return self._cancelling and not self.stopped and self.scene.tick < self._last_tick

    def cancel(self) -> None:
        """Ends the step after the current tick, and its queries soon after that. Thread-safe."""
        self._cancelling = True
        self.interrupt()
        if self._query_job:
            self._query_job.cancel()

    def advance(self, budget: int) -> bool:
        """Runs at most that many ticks or queries, and returns True when the step is over."""
        if self._query_job:
            return self._answer_queries(self._query_job, budget)
        if not self._run_ticks(budget):
            return False
        if not self._step.queries:
            return True
        self._query_job = QueryJob(self.simulation, self._final_queries(), self._limits)
        if self._cancelling:
            self._query_job.cancel()
        return self._answer_queries(self._query_job, 1)  # how long ticks took says nothing of queries

    def _run_ticks(self, budget: int) -> bool:
        """Runs at most that many ticks, and returns True after the last."""
        scene = self.scene
        ticks = budget if budget < self._whole_ticks_left else self._whole_ticks_left
        self.simulation.version += 1
        if self._controls_before is None:
            if self._transaction:
                self.apply_edits(self._transaction)
            self._controls_before = set_inputs(scene, self._step.inputs)
        try:
            self._whole_ticks_left -= ticks
            self.run(0 if self._cancelling else ticks)
            if self._short_share and not (self._whole_ticks_left or self.stopped or self._cancelling):
                self.run(1, self._short_share)
                if scene.tick == self._last_tick:
                    scene.shortfall += (1 - self._short_share) * scene.settings.dt
        except LimitExceeded:
            if scene.tick == self._first_tick and not self._transaction:  # only the inputs need to be undone
                for slot, control in self._controls_before:
                    as_bytes(scene["controls"])[slot] = control
                raise
            self.stopped = "events"
        if self._whole_ticks_left and not (self.stopped or self._cancelling):
            return False
        # The rest of `elapsed` is dropped with the ticks that did not run.
        drops_time = self._step.elapsed is not None and (self.stopped or self._lost_ticks)
        scene.carry = 0.0 if drops_time else self._carry
        return True

    def _final_queries(self) -> Sequence[Query]:
        """Returns the step's queries, without the ids in `exclude` of the bodies that the step has removed."""
        if not self.removed:
            return self._step.queries
        live = self.scene.slots
        return [
            query.model_copy(update={"exclude": tuple(id for id in query.exclude if id in live)})
            for query in self._step.queries
        ]

    def _answer_queries(self, job: QueryJob, budget: int) -> bool:
        """Advances the queries. If they have too many hits, the whole step is undone."""
        try:
            is_over = job.advance(budget)
        except LimitExceeded:
            if self._backup:
                self.scene.become(self._backup)
                self.simulation.follow_scene()
            raise
        if is_over:
            self.results = job.result()
        return is_over


def _check_rollout(scene: Scene, limits: Limits, rollout: Rollout) -> int:
    """Checks all that can be checked before the plans run, and returns how many bodies their states can hold."""
    parts = [part for plan in rollout.plans for part in plan]
    limits.check("max_plans", len(rollout.plans), "plans")
    limits.check("max_edits", sum(part.edit_count for part in parts), "plans (in edits)")
    added = max((sum(len(part.add) for part in plan) for plan in rollout.plans), default=0)
    bodies_per_state = len(scene.slots) + added
    if isinstance(rollout.select, tuple):
        added_ids = {body.id for part in parts for body in part.add}
        scene.check_ids("select", [id for id in rollout.select if id not in added_ids])
        bodies_per_state = len(rollout.select)
    for plan in rollout.plans:
        for part in takewhile(lambda part: not part.edit_count, plan):  # the rest are checked in their turn
            check_inputs(scene, part.inputs)
    ticks = sum(part.ticks for part in parts)
    _check_work(scene, limits, "plans", max(ticks, len(rollout.plans)), added)
    reported = len(rollout.plans) * bodies_per_state
    limits.check("max_results", reported, "plans times bodies to report (see select)")
    return reported


class RolloutJob:
    """A rollout: each plan runs on its own copy, and the world never changes."""

    def __init__(
        self, simulation: Simulation, limits: Limits, rollout: Rollout, claim: MemoryClaim = unlimited
    ) -> None:
        self.reported = _check_rollout(simulation.scene, limits, rollout)
        """The most bodies that the results can hold."""
        self.nbytes = self.reported * REPORTED_BYTES
        """About how much memory the results can take on their way to a client."""
        self.completed = 0
        """How many plans have run to their end."""
        self._limits = limits
        self._claim = claim
        self._budget = 0  # ticks, edits and copies left in the present slice
        self._results: list[State] = []
        self._recorder: Recorder | None = None
        self._cancelling = False
        self._slices = self._run_plans(simulation, rollout)

    def advance(self, budget: int) -> bool:
        """Runs at most that many ticks, and returns True when every plan has run."""
        self._budget = budget
        return next(self._slices, True) is True

    def cancel(self) -> None:
        """Makes the running `advance`, or else the next, end all plans after the current tick. Thread-safe."""
        self._cancelling = True
        if self._recorder:
            self._recorder.interrupt()

    def result(self) -> list[State]:
        return self._results

    def _run_plans(self, simulation: Simulation, rollout: Rollout) -> Iterator[None]:
        """Runs every plan, and yields whenever the budget is spent."""
        start = simulation.scene
        events_left = self._limits.max_results
        simulation.workspace()  # for all the plans to share
        for number, plan in enumerate(rollout.plans):
            if self._budget <= 0:
                yield
            recorder = self._recorder = Recorder(simulation.branch(start.copy()), rollout, max(events_left, 1))
            self._budget -= 1  # for the copy
            if self._cancelling:  # the plans that have not begun all end where they start
                self._results += [recorder.result()] * (len(rollout.plans) - number)
                return
            yield from self._run_plan(recorder, number, plan)
            events_left -= len(recorder.events)
            self._results.append(recorder.result())
            if recorder.stopped or not self._cancelling:
                self.completed += 1

    def _run_plan(self, recorder: Recorder, number: int, plan: Sequence[PlanPart]) -> Iterator[None]:
        edited = False
        for index, part in enumerate(plan):
            edited = edited or part.edit_count > 0
            if edited:
                with prefix_errors(f"plans[{number}][{index}]"):
                    self._check_and_edit(recorder, part)
                if self._budget <= 0:
                    yield
            set_inputs(recorder.scene, part.inputs)
            ticks_left = part.ticks
            while ticks_left and not (recorder.stopped or self._cancelling):
                if self._budget <= 0:
                    yield
                    continue
                ticks = min(ticks_left, self._budget)
                ticks_left -= ticks
                self._budget -= ticks
                recorder.run(ticks)
            if recorder.stopped or self._cancelling:
                return

    def _check_and_edit(self, recorder: Recorder, part: PlanPart) -> None:
        """Checks a part of a plan against the plan's copy as that is now, and makes its edits."""
        transaction = None
        if part.edit_count:
            transaction = EditTransaction(recorder.simulation, self._limits, part, self._claim, recorder.removed)
        check_inputs(recorder.scene, part.inputs, transaction, recorder.removed)
        if transaction:
            recorder.apply_edits(transaction)
            self._budget -= part.edit_count
