"""Steps and rollouts that can be run a slice at a time."""

from collections.abc import Iterator, Mapping
from typing import Literal

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import Event, Input, Rollout, State, Step, Watch
from sweptbox.errors import Conflict, InvalidInput, LimitExceeded
from sweptbox.runtime.tables import as_bytes
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.encoding import check_vector
from sweptbox.simulation.results import name_events, state_of
from sweptbox.simulation.scene import Scene

WHOLE_TICK = 1e-6  # of `dt`: a remainder this close to a tick is that tick
EVENTS_IN_A_TICK = 4  # times the limit on a reply: a tick that needs more is not run


def check_inputs(scene: Scene, inputs: Mapping[str, Input]) -> None:
    for id, pressed in inputs.items():
        if id not in scene.slots:
            scene.check_ids("inputs", [id])
        if scene.templates[scene.slots[id]].controller is None:
            raise InvalidInput(f"inputs: body {id!r} has no controller; give it one, {{}} for the defaults")
        if pressed.move and len(pressed.move) != scene.dimensions:
            check_vector(f"inputs.{id}.move", pressed.move, scene.dimensions)


def press(scene: Scene, inputs: Mapping[str, Input]) -> list[tuple[int, bytes]]:
    """Sets the bodies' inputs, and gives each one's slot with its controls as they were.

    Buttons wait for the next tick. A frozen body misses them.
    """
    before = []
    for id, pressed in inputs.items():
        if (slot := scene.slots.get(id)) is None:  # removed earlier in its plan
            continue
        control = scene.table.items("controls")[slot]
        before.append((slot, bytes(control)))
        for field in pressed.model_fields_set:
            value = getattr(pressed, field)
            if field == "move":
                control.steering, control.move[:] = value is not None, value or (0.0,) * scene.dimensions
            elif value and scene["colliders"]["active"][slot]:
                setattr(control, field, True)
    return before


def check_work(scene: Scene, limits: Limits, field: str, ticks: int) -> None:
    work = ticks * (len(scene.slots) or 1) * (scene.table.record.substeps or 1)
    if ticks > limits.max_ticks or work > limits.max_body_ticks:  # spares wording the messages
        limits.check("max_ticks", ticks, f"{field} (in ticks)")
        limits.check("max_body_ticks", work, f"{field} (in bodies times ticks, counting substeps)")


class Recorder:
    """Runs one scene's ticks, and collects their events."""

    def __init__(self, simulation: Simulation, watch: Watch, most_events: int) -> None:
        self.simulation, self.scene, self.watch, self.most_events = simulation, simulation.scene, watch, most_events
        self.events: list[Event] = []
        self.stopped: Literal["until", "events"] | None = None
        self.scene.table.record.until = self.scene.layers.bits(watch.until)

    def run(self, ticks: int, share: float = 1.0) -> None:
        simulation, world, most = self.simulation, self.scene.table.record, self.most_events
        world.ticks_left, world.stopped = ticks, False
        try:
            simulation.run_ticks(share, EVENTS_IN_A_TICK * (most if most > 2**16 else 2**16), most - len(self.events))
        finally:
            if simulation.workspace().log.event_count:
                self._collect()
        if world.stopped:
            self.stopped = "until"

    def _collect(self) -> None:
        scene, events = self.scene, name_events(self.scene, self.simulation.take_events())
        self.events += events
        self.stopped = "events" if len(self.events) >= self.most_events else None
        # A tick removes a body only with an event of its own.
        scene.forget_dead([scene.slots[event.body] for event in events if event.type in ("enter", "hit")])

    def result(self) -> State:
        return state_of(self.scene, self.watch.select, self.events, self.stopped)


class Run(Recorder):
    """One step of a world. Making it checks the request; the first `advance` begins to change the world."""

    def __init__(self, simulation: Simulation, limits: Limits, step: Step) -> None:
        scene, ticks, elapsed = simulation.scene, step.ticks, step.elapsed
        self._inputs, self._first_tick, self._timed = step.inputs, scene.table.record.tick, elapsed is not None
        if step.expect_tick not in (None, self._first_tick):
            raise Conflict(f"expect_tick is {step.expect_tick}, but the world is at tick {scene.tick}")
        check_inputs(scene, self._inputs)
        if step.select:
            scene.check_ids("select", step.select)
        if elapsed is None:
            self._whole, self._short, self._carry = 1 if ticks is None else ticks, 0.0, scene.carry
            check_work(scene, limits, "ticks", self._whole)
        else:
            self._whole, self._short, self._carry = _divide(scene.carry + elapsed, scene.settings)
            check_work(scene, limits, "elapsed", self._whole + (self._short > 0))
        self._controls: list[tuple[int, bytes]] | None = None
        Recorder.__init__(self, simulation, step, limits.max_results)

    def advance(self, most_ticks: int) -> bool:
        """Runs at most that many ticks, and gives True when the step is over."""
        scene, ticks = self.scene, most_ticks if most_ticks < self._whole else self._whole
        self.simulation.version += 1
        if self._controls is None:
            self._controls = press(scene, self._inputs)
        try:
            self._whole -= ticks
            self.run(ticks)
            if self._short and not (self._whole or self.stopped):
                self.run(1, self._short)
                scene.shortfall += (1 - self._short) * scene.settings.dt
        except LimitExceeded:
            if scene.tick == self._first_tick:
                for slot, control in self._controls:
                    as_bytes(scene["controls"])[slot] = control
                raise
            self.stopped = "events"
        if self._whole and not self.stopped:
            return False
        # The rest of `elapsed` is dropped with the ticks that did not run.
        scene.carry = 0.0 if self.stopped and self._timed else self._carry
        return True


def _divide(seconds: float, settings: Settings) -> tuple[int, float, float]:
    """Divides a time into whole ticks, the share of a tick that a short one takes, and seconds to carry."""
    whole = int(seconds / settings.dt + WHOLE_TICK)
    rest = seconds - whole * settings.dt
    rest = rest if rest > WHOLE_TICK * settings.dt else 0.0
    return (whole, rest / settings.dt, 0.0) if settings.timestep == "semi-fixed" else (whole, 0.0, rest)


class Trial:
    """A rollout: each plan runs on its own copy, and the world never changes."""

    def __init__(self, simulation: Simulation, limits: Limits, rollout: Rollout) -> None:
        scene = simulation.scene
        limits.check("max_plans", len(rollout.plans), "plans")
        scene.check_ids("select", rollout.select or ())
        for plan in rollout.plans:
            for move in plan:
                check_inputs(scene, move.inputs)
        ticks = sum(move.ticks for plan in rollout.plans for move in plan)
        check_work(scene, limits, "plans", max(ticks, len(rollout.plans)))
        reported = len(scene.slots) if rollout.select is None else len(rollout.select)
        limits.check("max_results", reported * len(rollout.plans), "plans times bodies to report (see select)")
        self._results: list[State] = []
        self._budget = 0
        self._slices = self._run(simulation, rollout, limits.max_results)

    def _run(self, simulation: Simulation, rollout: Rollout, most_events: int) -> Iterator[None]:
        start = simulation.scene
        simulation.workspace()  # for all the plans to share
        for plan in rollout.plans:
            recorder = Recorder(simulation.branch(start.copy()), rollout, max(most_events, 1))
            self._budget -= 1  # for the copy
            for move in plan:
                press(recorder.scene, move.inputs)
                left = move.ticks
                while left and not recorder.stopped:
                    if self._budget <= 0:
                        yield
                    ticks = min(left, self._budget)
                    left, self._budget = left - ticks, self._budget - ticks
                    recorder.run(ticks)
                if recorder.stopped:
                    break
            most_events -= len(recorder.events)
            self._results.append(recorder.result())

    def advance(self, most_ticks: int) -> bool:
        """Runs at most that many ticks, and gives True when every plan has run."""
        self._budget = most_ticks
        return next(self._slices, True) is True

    def result(self) -> list[State]:
        return self._results
