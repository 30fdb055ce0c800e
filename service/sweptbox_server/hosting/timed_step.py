"""A step as resumable work, from its checks to its reply, so that a short one changes threads once at most."""

from time import perf_counter

from sweptbox import World
from sweptbox.definitions.steps import Step
from sweptbox.simulation.runs import Run
from sweptbox_server.hosting.views import Plain, describe_state


class TimedStep:
    def __init__(self, id: str, world: World, step: Step) -> None:
        self._id, self._world, self._step = id, world, step
        self._run: Run | None = None
        self.reply: Plain = {}
        self.seconds = 0.0  # Of work, without the waits for a turn

    def advance(self, most_ticks: int) -> bool:
        began = perf_counter()
        self._run = self._run or Run(self._world.simulation, self._world.limits, self._step)
        if finished := self._run.advance(most_ticks):
            self.reply = describe_state(self._id, self._run.result())
        self.seconds += perf_counter() - began
        return finished
