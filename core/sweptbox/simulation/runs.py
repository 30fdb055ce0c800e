"""Steps and rollouts that can be run a slice at a time."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from sweptbox.definitions.limits import Claim, Limits, unlimited
from sweptbox.definitions.queries import Hit, Query
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import Choice, Event, Move, Rollout, State, Step, Watch
from sweptbox.errors import Conflict, LimitExceeded
from sweptbox.runtime.tables import as_bytes
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.inputs import check_inputs, press
from sweptbox.simulation.inquiries import check_query
from sweptbox.simulation.queries import QueryJob
from sweptbox.simulation.results import Stop, all_readings, chosen_ids, name_events, state_of
from sweptbox.simulation.revisions import Revision, naming
from sweptbox.simulation.scene import Scene

WHOLE_TICK = 1e-6  # of `dt`: a remainder this close to a tick is that tick
EVENTS_IN_A_TICK = 4  # times the limit on a reply: a tick that needs more is not run
REPORTED_BYTES = 600  # of a body in a reply


def check_work(scene: Scene, limits: Limits, field: str, ticks: int, added: int) -> None:
    work = ticks * (len(scene.slots) + added or 1) * (scene.table.record.substeps or 1)
    if ticks > limits.max_ticks or work > limits.max_body_ticks:  # spares wording the messages
        limits.check("max_ticks", ticks, f"{field} (in ticks)")
        limits.check("max_body_ticks", work, f"{field} (in bodies times ticks, counting substeps)")


class Recorder:
    """Revises one scene and runs its ticks, and collects what happens."""

    def __init__(self, simulation: Simulation, watch: Watch, most_events: int) -> None:
        self.simulation = simulation
        self.scene = simulation.scene
        self.watch = watch
        self.most_events = most_events
        self.events: list[Event] = []
        self.added: list[str] = []
        self.removed: list[str] = []
        self.results: list[list[Hit]] = []
        self.stopped: Stop | None = None
        self._updated: tuple[str, ...] = ()
        self._select = select = watch.select
        self._before = all_readings(self.scene) if type(select) is Choice and select.changed else None
        self.scene.table.record.until = self.scene.layers.bits(watch.until) if watch.until else 0

    def revise(self, revision: Revision) -> None:
        revision.apply()
        self.added += revision.added
        self.removed += revision.removed
        self._updated += tuple(revision.updated)
        self.scene.table.record.until = self.scene.layers.bits(self.watch.until)  # there may be new layers

    def run(self, ticks: int, share: float = 1.0) -> None:
        simulation = self.simulation
        world = self.scene.table.record
        most = self.most_events
        world.ticks_left = ticks
        world.stopped = False
        try:
            simulation.run_ticks(share, EVENTS_IN_A_TICK * (most if most > 2**16 else 2**16), most - len(self.events))
        finally:
            if simulation.workspace().log.event_count:
                self._collect()
        if world.stopped:
            self.stopped = "until"

    def interrupt(self) -> None:
        """Ends the present `run` after its current tick. It is for another thread to call."""
        self.scene.table.record.ticks_left = 0

    def _collect(self) -> None:
        scene = self.scene
        events = name_events(self.scene, self.simulation.take_events())
        self.events += events
        self.stopped = "events" if len(self.events) >= self.most_events else None
        # A tick removes a body only with an event of its own.
        self.removed += scene.forget_dead([scene.slots[it.body] for it in events if it.type in ("enter", "hit")])

    def result(self) -> State:
        select: Any = self._select
        if type(select) is Choice:  # a model's `isinstance` takes a third of a microsecond
            select = chosen_ids(self.scene, select, self._before, (*self.added, *self._updated))
        return state_of(self.scene, select, self.stopped, self.events, self.added, self.removed, self.results)


class Run(Recorder):
    """One step of a world. Making it checks the request; the first `advance` begins to change the world."""

    def __init__(self, simulation: Simulation, limits: Limits, step: Step, claim: Claim = unlimited) -> None:
        scene = simulation.scene
        ticks = step.ticks
        elapsed = step.elapsed
        self._step = step
        self._limits = limits
        self._first_tick = scene.table.record.tick
        if step.expect_tick not in (None, self._first_tick):
            raise Conflict(f"expect_tick is {step.expect_tick}, but the world is at tick {scene.tick}")
        edits = step.update or step.add or step.remove or step.erase or step.fill
        self._revision = revision = Revision(simulation, limits, step, claim) if edits else None
        check_inputs(scene, step.inputs, revision)
        if isinstance(step.select, tuple):
            scene.check_ids("select", step.select, revision)
        self._backup = self._check_queries(scene, step.queries) if step.queries else None
        if elapsed is None:
            self._whole = 1 if ticks is None else ticks
            self._short = 0.0
            self._carry = scene.carry
            check_work(scene, limits, "ticks", self._whole, len(step.add))
        else:
            self._whole, self._short, self._carry = _divide(scene.carry + elapsed, scene.settings)
            check_work(scene, limits, "elapsed", self._whole + (self._short > 0), len(step.add))
        self._last_tick = self._first_tick + self._whole + (self._short > 0)
        self._controls: list[tuple[int, bytes]] | None = None
        self._ending = False
        self._query_job: QueryJob | None = None
        Recorder.__init__(self, simulation, step, limits.max_results)

    def _check_queries(self, scene: Scene, queries: Sequence[Query]) -> Scene | None:
        """Gives a copy of the scene to go back to, if the queries could have too many hits."""
        self._limits.check("max_queries", len(queries), "queries")
        most_hits = 0
        everything = len(scene.slots) + len(self._step.add) + 1
        for number, query in enumerate(queries):
            check_query(number, vars(query), scene.dimensions)
            scene.check_ids(f"queries[{number}].exclude", query.exclude, self._revision)
            most_hits += everything if getattr(query, "all", query.type != "nearest") else 1
        return scene.copy() if most_hits > self._limits.max_results else None

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has kept some of its ticks from running, or some of its queries from being answered."""
        return self._lost_ticks or bool(self._query_job and self._query_job.cancelled)

    @property
    def _lost_ticks(self) -> bool:
        return self._ending and not self.stopped and self.scene.tick < self._last_tick

    def cancel(self) -> None:
        """Ends the step after the current tick, and its queries soon after that. Thread-safe."""
        self._ending = True
        self.interrupt()
        if self._query_job:
            self._query_job.cancel()

    def advance(self, most: int) -> bool:
        """Runs at most that many ticks or queries, and gives True when the step is over."""
        if self._query_job:
            return self._answer(self._query_job, most)
        if not self._run_ticks(most):
            return False
        if not self._step.queries:
            return True
        self._query_job = QueryJob(self.simulation, self._queries(), self._limits)
        if self._ending:
            self._query_job.cancel()
        return self._answer(self._query_job, 1)  # how long ticks took says nothing of queries

    def _run_ticks(self, most_ticks: int) -> bool:
        """Runs at most that many ticks, and gives True after the last."""
        scene = self.scene
        ticks = most_ticks if most_ticks < self._whole else self._whole
        self.simulation.version += 1
        if self._controls is None:
            if self._revision:
                self.revise(self._revision)
            self._controls = press(scene, self._step.inputs)
        try:
            self._whole -= ticks
            self.run(0 if self._ending else ticks)
            if self._short and not (self._whole or self.stopped or self._ending):
                self.run(1, self._short)
                scene.shortfall += (1 - self._short) * scene.settings.dt * (scene.tick == self._last_tick)
        except LimitExceeded:
            if scene.tick == self._first_tick and not self._revision:  # so nothing has happened yet
                for slot, control in self._controls:
                    as_bytes(scene["controls"])[slot] = control
                raise
            self.stopped = "events"
        if self._whole and not (self.stopped or self._ending):
            return False
        # The rest of `elapsed` is dropped with the ticks that did not run.
        scene.carry = 0.0 if self._step.elapsed is not None and (self.stopped or self._lost_ticks) else self._carry
        return True

    def _queries(self) -> Sequence[Query]:
        """The step's queries, which no longer leave out the bodies that its ticks have removed."""
        slots = self.scene.slots
        return [
            it.model_copy(update={"exclude": tuple(id for id in it.exclude if id in slots)}) if self.removed else it
            for it in self._step.queries
        ]

    def _answer(self, job: QueryJob, most_queries: int) -> bool:
        """Advances the queries. If they have too many hits, the whole step is undone."""
        try:
            is_over = job.advance(most_queries)
        except LimitExceeded:
            vars(self.scene).update(vars(self._backup))
            self.simulation.follow_scene()
            raise
        if is_over:
            self.results = job.result()
        return is_over


def _divide(seconds: float, settings: Settings) -> tuple[int, float, float]:
    """Divides a time into whole ticks, the share of a tick that a short one takes, and seconds to carry."""
    whole = int(seconds / settings.dt + WHOLE_TICK)
    rest = seconds - whole * settings.dt
    rest = rest if rest > WHOLE_TICK * settings.dt else 0.0
    return (whole, rest / settings.dt, 0.0) if settings.timestep == "semi-fixed" else (whole, 0.0, rest)


class Trial:
    """A rollout: each plan runs on its own copy, and the world never changes."""

    def __init__(self, simulation: Simulation, limits: Limits, rollout: Rollout, claim: Claim = unlimited) -> None:
        scene = simulation.scene
        moves = [move for plan in rollout.plans for move in plan]
        limits.check("max_plans", len(rollout.plans), "plans")
        limits.check("max_edits", sum(move.edit_count for move in moves), "plans (in edits)")
        added = max((sum(len(move.add) for move in plan) for plan in rollout.plans), default=0)
        if isinstance(rollout.select, tuple):
            named = {body.id for move in moves for body in move.add}
            scene.check_ids("select", [id for id in rollout.select if id not in named])
        for plan in rollout.plans:
            for move in takewhile(lambda move: not move.edit_count, plan):  # the rest are checked in their turn
                check_inputs(scene, move.inputs)
        check_work(scene, limits, "plans", max(sum(move.ticks for move in moves), len(rollout.plans)), added)
        self.reported = len(rollout.plans) * (
            len(rollout.select) if isinstance(rollout.select, tuple) else len(scene.slots) + added
        )
        """The most bodies that the results can hold."""
        limits.check("max_results", self.reported, "plans times bodies to report (see select)")
        self._limits = limits
        self._claim = claim
        self._budget = 0
        self._results: list[State] = []
        self._recorder: Recorder | None = None
        self._ending = False
        self.completed = 0
        """How many plans have run to their end."""
        self.nbytes = self.reported * REPORTED_BYTES
        """About how much memory the results can take on their way to a client."""
        self._slices = self._run(simulation, rollout)

    def _begin(self, recorder: Recorder, move: Move) -> None:
        """Checks a move against its plan's copy as that is now, and makes its edits."""
        revision = None
        if move.edit_count:
            revision = Revision(recorder.simulation, self._limits, move, self._claim, recorder.removed)
        check_inputs(recorder.scene, move.inputs, revision, recorder.removed)
        if revision:
            recorder.revise(revision)
            self._budget -= move.edit_count

    def _run(self, simulation: Simulation, rollout: Rollout) -> Iterator[None]:
        start = simulation.scene
        most_events = self._limits.max_results
        simulation.workspace()  # for all the plans to share
        for number, plan in enumerate(rollout.plans):
            if self._budget <= 0:
                yield
            recorder = self._recorder = Recorder(simulation.branch(start.copy()), rollout, max(most_events, 1))
            self._budget -= 1  # for the copy
            if self._ending:  # the plans that have not begun all end where they start
                self._results += [recorder.result()] * (len(rollout.plans) - number)
                return
            yield from self._follow(recorder, number, plan)
            most_events -= len(recorder.events)
            self._results.append(recorder.result())
            self.completed += bool(recorder.stopped) or not self._ending

    def _follow(self, recorder: Recorder, number: int, plan: Sequence[Move]) -> Iterator[None]:
        revised = False
        for place, move in enumerate(plan):
            if revised := revised or move.edit_count > 0:
                with naming(f"plans[{number}][{place}]"):
                    self._begin(recorder, move)
                if self._budget <= 0:
                    yield
            press(recorder.scene, move.inputs)
            left = move.ticks
            while left and not (recorder.stopped or self._ending):
                if self._budget <= 0:
                    yield
                    continue
                ticks = min(left, self._budget)
                left = left - ticks
                self._budget = self._budget - ticks
                recorder.run(ticks)
            if recorder.stopped or self._ending:
                return

    def cancel(self) -> None:
        """Makes the running `advance`, or else the next, end all plans after the current tick. Thread-safe."""
        self._ending = True
        if self._recorder:
            self._recorder.interrupt()

    def advance(self, most_ticks: int) -> bool:
        """Runs at most that many ticks, and gives True when every plan has run."""
        self._budget = most_ticks
        return next(self._slices, True) is True

    def result(self) -> list[State]:
        return self._results
