"""Steps and queries of a hosted world, as work that the scheduler runs in slices.

A job includes checking the request and making the reply, so that a short one changes threads once at most.
"""

from time import perf_counter

from sweptbox import World
from sweptbox.definitions.limits import MemoryClaim
from sweptbox.definitions.queries import Query
from sweptbox.definitions.steps import Step
from sweptbox.simulation.queries import QueryJob
from sweptbox.simulation.steps import StepJob
from sweptbox_server.hosting.hosted_world import CachedStep
from sweptbox_server.hosting.reply_data import ReplyData, describe_results, describe_state


class HostedStep:
    """A step of a hosted world. Once it has finished, it has its `reply` and the `seconds` that it took."""

    def __init__(self, id: str, world: World, step: Step, claim: MemoryClaim) -> None:
        self._id = id
        self._world = world
        self._step = step
        self._claim = claim
        self._run: StepJob | None = None
        self.reply: ReplyData = {}
        self.cached_step: CachedStep | None = None
        self.cancelled = False
        self.seconds = 0.0  # Of work, without the waits between slices

    def advance(self, max_ticks: int) -> bool:
        began = perf_counter()
        if not self._run:
            self._run = StepJob(self._world.simulation, self._world.limits, self._step, self._claim)
            self._world.simulation.untrim()
        finished = self._run.advance(max_ticks)
        if finished:
            self.cancelled = self._run.cancelled
            self.reply = describe_state(self._id, self._run.result(), cancelled=self.cancelled)
            if self._step.expect_tick is not None:
                self.cached_step = CachedStep.of(self._step, self.reply)
        self.seconds += perf_counter() - began
        return finished

    def cancel(self) -> None:
        if self._run:
            self._run.cancel()


class HostedQueries:
    """The queries of one request to a hosted world. Once it has finished, it has its `reply`."""

    def __init__(self, world: World, queries: tuple[Query, ...]) -> None:
        self._world = world
        self._queries = queries
        self._job: QueryJob | None = None
        self.reply: ReplyData = {}

    def advance(self, max_queries: int) -> bool:
        if not self._job:
            self._world.limits.check("max_queries", len(self._queries), "queries")
            self._job = QueryJob(self._world.simulation, self._queries, self._world.limits)
        finished = self._job.advance(max_queries)
        if finished:
            results = describe_results(self._job.result())
            self.reply = {"tick": self._world.tick, "results": results, "cancelled": self._job.cancelled}
        return finished

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
