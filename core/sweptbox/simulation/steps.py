"""A step, as a job that can be run a slice at a time and cancelled from another thread."""

from collections.abc import Iterable, Sequence

from sweptbox.definitions.inputs import PackedInputs
from sweptbox.definitions.limits import Limits, MemoryClaim, unlimited
from sweptbox.definitions.queries import Query
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import RunOptions, State, Step
from sweptbox.errors import Conflict, LimitExceeded
from sweptbox.simulation.hashing import fingerprint
from sweptbox.simulation.inputs import SavedControls, check_inputs, set_inputs, undo_inputs
from sweptbox.simulation.queries import QueryJob
from sweptbox.simulation.query_buffers import check_query
from sweptbox.simulation.runs import Run, check_work, read_state
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.transactions import EditTransaction, never_skip
from sweptbox.simulation.world_simulation import Simulation

TICK_TOLERANCE = 1e-6  # of `dt`: a remainder this close to a whole tick is that tick
DEFAULT_OPTIONS = RunOptions()


def _divide_time(seconds: float, settings: Settings) -> tuple[int, float, float]:
    """Divides a time into whole ticks, the share of a tick that a short one takes, and seconds to carry."""
    whole = int(seconds / settings.dt + TICK_TOLERANCE)
    rest = seconds - whole * settings.dt
    if rest <= TICK_TOLERANCE * settings.dt:
        rest = 0.0
    if settings.timestep == "semi-fixed":
        return whole, rest / settings.dt, 0.0
    return whole, 0.0, rest


def step_once(simulation: Simulation, limits: Limits, inputs: PackedInputs) -> State:
    """Runs the commonest step: one tick, with nothing but inputs. A `Step` and a job would take as long as it does."""
    scene = simulation.scene
    check_inputs(scene, inputs, None, never_skip)
    check_work(scene, limits, "ticks", 1, 0)
    run = Run(simulation, DEFAULT_OPTIONS, limits.max_results)
    simulation.version += 1
    saved_controls = set_inputs(scene, inputs)
    try:
        run.run_ticks(1)
    except LimitExceeded:
        undo_inputs(scene, saved_controls)
        raise
    return read_state(scene, None, run)


class StepJob(Run):
    """One step of a world. Making it checks the request; the first `advance` begins to change the world."""

    def __init__(self, simulation: Simulation, limits: Limits, step: Step, claim: MemoryClaim = unlimited) -> None:
        Run.__init__(self, simulation, step, limits.max_results)
        self._step = step
        self._limits = limits
        self._inputs = step.inputs
        self._first_tick: int = self.scene.table.record.tick
        self._transaction: EditTransaction | None = None
        self._backup: Scene | None = None  # to go back to if the queries have too many hits
        self._whole_ticks_left = 1
        self._planned_ticks = 1  # with a short one
        self._short_share = 0.0  # of `dt`, in a last tick that is shorter
        self._carry: float | None = None  # the seconds of `elapsed` that will be left over, if that was given
        self._saved_controls: SavedControls | None = None
        self._has_begun = False
        self._cancelling = False
        self._query_job: QueryJob | None = None
        self._check(step, claim)

    def _check(self, step: Step, claim: MemoryClaim) -> None:
        scene = self.scene
        if step.expect_tick not in (None, self._first_tick):
            raise Conflict(f"expect_tick is {step.expect_tick}, but the world is at tick {scene.tick}")
        if step.update or step.add or step.remove or step.erase or step.fill:
            self._transaction = EditTransaction(self.simulation, self._limits, step, claim, self._skip)
        check_inputs(scene, self._inputs, self._transaction, self._skip)
        if type(step.select) is tuple:
            self._check_ids("select", step.select)
        if step.queries:
            self._check_queries(step.queries)
        if self.skipped:
            self.skipped = list(dict.fromkeys(self.skipped))

        if step.elapsed is None:
            self._planned_ticks = self._whole_ticks_left = 1 if step.ticks is None else step.ticks
            check_work(scene, self._limits, "ticks", self._planned_ticks, len(step.add))
        else:
            seconds = scene.carry + step.elapsed
            self._whole_ticks_left, self._short_share, self._carry = _divide_time(seconds, scene.settings)
            self._planned_ticks = self._whole_ticks_left + (1 if self._short_share else 0)
            check_work(scene, self._limits, "elapsed", self._planned_ticks, len(step.add))

    def _skip(self, id: str) -> bool:
        """Returns whether to pass over a body that is gone, and notes it."""
        self.skipped.append(id)
        return self._step.missing == "skip"

    def _check_ids(self, field: str, ids: Iterable[str]) -> None:
        known = self._transaction or self.scene.slots
        self.scene.check_ids(field, [id for id in ids if id not in known and not self._skip(id)], known)

    def _check_queries(self, queries: Sequence[Query]) -> None:
        """Checks the queries, and copies the scene if they could have too many hits."""
        scene = self.scene
        self._limits.check("max_queries", len(queries), "queries")
        possible_hits = 0
        everything = len(scene.slots) + len(self._step.add) + 1
        for number, query in enumerate(queries):
            fields = vars(query)
            check_query(number, fields, scene.dimensions)
            if fields["exclude"]:
                self._check_ids(f"queries[{number}].exclude", fields["exclude"])
            finds_all = fields.get("all", fields["type"] != "nearest")
            possible_hits += everything if finds_all else 1
        if possible_hits > self._limits.max_results:
            self._backup = scene.copy()

    @property
    def ticks_run(self) -> int:
        return self.scene.tick - self._first_tick

    @property
    def result_count(self) -> int:
        """How many events and hits it has so far."""
        return len(self.events) + (self._query_job.hit_count if self._query_job else 0)

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has kept some of its ticks from running, or some of its queries from being answered."""
        return self._lost_ticks or bool(self._query_job and self._query_job.cancelled)

    @property
    def _lost_ticks(self) -> bool:
        return self._cancelling and not self.stopped and self.ticks_run < self._planned_ticks

    @property
    def was_cut_short(self) -> bool:
        """Whether its ticks were ended by something that is no part of it: `cancel`, or the limit on events."""
        return self.stopped == "events" or self._lost_ticks

    def cut_short(self, ticks: int) -> None:
        """Makes a step that has not begun end as one did that was cut short after that many ticks."""
        if ticks < self._planned_ticks:
            self._whole_ticks_left = ticks
            self._short_share = 0.0
        if self._carry:
            self._carry = 0.0

    def cancel(self) -> None:
        """Ends the step after the current tick, and its queries soon after that. Thread-safe."""
        self._cancelling = True
        self.interrupt()
        if self._query_job:
            self._query_job.cancel()

    def begin(self) -> None:
        """Makes the edits and sets the inputs. The first `advance` does that, unless it has been done."""
        self._has_begun = True
        self.simulation.version += 1
        if self._transaction:
            self.apply_edits(self._transaction)
        if self._inputs.given:
            self._saved_controls = set_inputs(self.scene, self._inputs)

    def advance(self, budget: int) -> bool:
        """Runs at most that many ticks or queries, and returns True when the step is over."""
        if self._query_job:
            return self._answer_queries(self._query_job, budget)
        if not self._advance_ticks(budget):
            return False
        step = self._step
        if step.hash:
            self.hash = fingerprint(self.scene)
        if not step.queries:
            return True
        self._query_job = QueryJob(self.simulation, self._final_queries(), self._limits)
        if self._cancelling:
            self._query_job.cancel()
        return self._answer_queries(self._query_job, 1)  # how long ticks took says nothing of queries

    def _advance_ticks(self, budget: int) -> bool:
        """Runs at most that many ticks, and returns True after the last."""
        scene = self.scene
        ticks = budget if budget < self._whole_ticks_left else self._whole_ticks_left
        self.simulation.version += 1
        if not self._has_begun:
            self.begin()
        try:
            self._whole_ticks_left -= ticks
            self.run_ticks(0 if self._cancelling else ticks)
            if self._short_share and not (self._whole_ticks_left or self.stopped or self._cancelling):
                self.run_ticks(1, self._short_share)
                if self.ticks_run == self._planned_ticks:
                    scene.shortfall += (1 - self._short_share) * scene.dt
        except LimitExceeded:
            if not (self.ticks_run or self._transaction):  # only the inputs need to be undone
                if self._saved_controls:
                    undo_inputs(scene, self._saved_controls)
                raise
            self.stopped = "events"
        if self._whole_ticks_left and not (self.stopped or self._cancelling):
            return False
        if self._carry is not None:  # the rest of `elapsed` is dropped with the ticks that did not run
            scene.carry = 0.0 if self.stopped or self._lost_ticks else self._carry
        return True

    def _final_queries(self) -> Sequence[Query]:
        """Returns the step's queries, without the ids in `exclude` of the bodies that are gone."""
        if not (self.removed or self.skipped):
            return self._step.queries
        live = self.scene.slots
        return [
            query.model_copy(update={"exclude": tuple(id for id in query.exclude if id in live)})
            if query.exclude
            else query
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
