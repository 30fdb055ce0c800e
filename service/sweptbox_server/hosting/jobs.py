"""Steps and queries as resumable work, from checks to reply, so that a short one changes threads once at most."""

from time import perf_counter

from sweptbox import World
from sweptbox.definitions.limits import Claim
from sweptbox.definitions.queries import Query
from sweptbox.definitions.steps import Step
from sweptbox.simulation.queries import QueryJob
from sweptbox.simulation.runs import Run
from sweptbox_server.hosting.hosted_world import CachedStep
from sweptbox_server.hosting.views import Plain, describe_results, describe_state

CANCELLED = {"cancelled": True}  # Joins the reply of work that was ended early.


class TimedStep:
    """A step of a hosted world. It notes how long its work takes."""

    def __init__(self, id: str, world: World, step: Step, claim: Claim) -> None:
        self._id = id
        self._world = world
        self._step = step
        self._claim = claim
        self._run: Run | None = None
        self.reply: Plain = {}
        self.retry: CachedStep | None = None
        self.cancelled = False
        self.seconds = 0.0  # Of work, without the waits for a turn

    def advance(self, most_ticks: int) -> bool:
        began = perf_counter()
        if not self._run:
            self._run = Run(self._world.simulation, self._world.limits, self._step, self._claim)
            self._world.simulation.untrim()
        if finished := self._run.advance(most_ticks):
            self.cancelled = self._run.cancelled
            self.reply = describe_state(self._id, self._run.result()) | (CANCELLED if self.cancelled else {})
            self.retry = None if self._step.expect_tick is None else CachedStep.of(self._step, self.reply)
        self.seconds += perf_counter() - began
        return finished

    def cancel(self) -> None:
        if self._run:
            self._run.cancel()


class HostedQueries:
    """The queries of one request to a hosted world."""

    def __init__(self, world: World, queries: tuple[Query, ...]) -> None:
        self._world = world
        self._queries = queries
        self._job: QueryJob | None = None
        self.reply: Plain = {}

    def advance(self, most_queries: int) -> bool:
        if not self._job:
            self._world.limits.check("max_queries", len(self._queries), "queries")
            self._job = QueryJob(self._world.simulation, self._queries, self._world.limits)
        if finished := self._job.advance(most_queries):
            self.reply = {"tick": self._world.tick, "results": describe_results(self._job.result())}
            self.reply |= CANCELLED if self._job.cancelled else {}
        return finished

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
