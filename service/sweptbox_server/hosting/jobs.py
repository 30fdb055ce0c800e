"""A step as resumable work, from its checks to its reply, so that a short one changes threads once at most."""

from time import perf_counter

from sweptbox import World
from sweptbox.definitions.steps import Step
from sweptbox.simulation.runs import Run
from sweptbox_server.hosting.retries import Retry
from sweptbox_server.hosting.views import Plain, describe_state

CANCELLED = {"cancelled": True}  # Joins the reply of work that was ended early.


class TimedStep:
    def __init__(self, id: str, world: World, step: Step) -> None:
        self._id, self._world, self._step = id, world, step
        self._run: Run | None = None
        self.reply: Plain = {}
        self.retry: Retry | None = None
        self.cancelled = False
        self.seconds = 0.0  # Of work, without the waits for a turn

    def advance(self, most_ticks: int) -> bool:
        began = perf_counter()
        if not self._run:
            self._run = Run(self._world.simulation, self._world.limits, self._step)
            self._world.simulation.untrim()
        if finished := self._run.advance(most_ticks):
            self.cancelled = self._run.cancelled
            self.reply = describe_state(self._id, self._run.result()) | (CANCELLED if self.cancelled else {})
            self.retry = None if self._step.expect_tick is None else Retry.of(self._step, self.reply)
        self.seconds += perf_counter() - began
        return finished

    def cancel(self) -> None:
        if self._run:
            self._run.cancel()
