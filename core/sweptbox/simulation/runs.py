"""Steps and rollouts that can be run a slice at a time."""

from collections.abc import Iterator, Mapping
from typing import Literal

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.steps import Event, Input, Rollout, State, Step
from sweptbox.errors import Conflict, InvalidInput, LimitExceeded
from sweptbox.runtime.tables import as_bytes
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.encoding import check_vector
from sweptbox.simulation.results import name_events, state_of
from sweptbox.simulation.scene import Scene

WHOLE_TICK = 1e-6  # of `dt`: a remainder this close to a tick is that tick
EVENTS_IN_A_TICK = 4  # times the limit on a reply: a tick that needs more is not run


def check_inputs(scene: Scene, inputs: Mapping[str, Input]) -> None:
    scene.check_ids("inputs", inputs)
    for id, pressed in inputs.items():
        if scene.templates[scene.slots[id]].controller is None:
            raise InvalidInput(f"inputs: body {id!r} has no controller; give it one, {{}} for the defaults")
        check_vector(f"inputs.{id}.move", pressed.move, scene.dimensions)


def press(scene: Scene, inputs: Mapping[str, Input]) -> list[tuple[int, bytes]]:
    """Sets the bodies' inputs, and gives each one's slot with its controls as they were.

    Buttons wait for the next tick. A frozen body misses them.
    """
    before = []
    for id, pressed in inputs.items():
        if (slot := scene.slots.get(id)) is None:  # removed earlier in its plan
            continue
        control, given = scene.table.item("controls", slot), pressed.model_fields_set
        before.append((slot, bytes(control)))
        if "move" in given:
            control.steering, control.move = pressed.move is not None, pressed.move or (0.0,) * scene.dimensions
        for button in given:
            if button != "move" and getattr(pressed, button) and scene["colliders"]["active"][slot]:
                setattr(control, button, True)
    return before


def check_work(scene: Scene, limits: Limits, field: str, ticks: int) -> None:
    work = ticks * (len(scene.slots) or 1) * (scene.table.record.substeps or 1)
    if ticks > limits.max_ticks or work > limits.max_body_ticks:  # spares wording the messages
        limits.check("max_ticks", ticks, f"{field} (in ticks)")
        limits.check("max_body_ticks", work, f"{field} (in bodies times ticks, counting substeps)")


class Recorder:
    """Runs one scene's ticks, and collects their events."""

    def __init__(self, simulation: Simulation, until: int, most_events: int) -> None:
        self.simulation, self.scene, self.until, self.most_events = simulation, simulation.scene, until, most_events
        self.events: list[Event] = []
        self.stopped: Literal["until", "events"] | None = None

    def run(self, ticks: int, share: float = 1.0) -> None:
        scene, room = self.scene, self.most_events - len(self.events)
        world = scene.table.record
        world.ticks_left, world.until, world.stopped = ticks, self.until, False
        try:
            self.simulation.run_ticks(share, EVENTS_IN_A_TICK * max(self.most_events, 2**16), room)
        finally:
            if records := self.simulation.take_events():
                self.events += (events := name_events(scene, records))
                # A tick removes a body only with an event of its own.
                scene.forget_dead([scene.slots[event.body] for event in events if event.type in ("enter", "hit")])
        self.stopped = "until" if world.stopped else "events" if len(self.events) >= self.most_events else None


class Run:
    """One step of a world. Making it checks the request; the first `advance` begins to change the world."""

    def __init__(self, simulation: Simulation, limits: Limits, step: Step) -> None:
        scene, dt = simulation.scene, simulation.scene.settings.dt
        if step.expect_tick is not None and step.expect_tick != scene.tick:
            raise Conflict(f"expect_tick is {step.expect_tick}, but the world is at tick {scene.tick}")
        check_inputs(scene, step.inputs)
        if step.select:
            scene.check_ids("select", step.select)
        self._whole, self._short, self._carry = 1 if step.ticks is None else step.ticks, 0.0, scene.carry
        if step.elapsed is not None:
            self._whole = int((scene.carry + step.elapsed) / dt + WHOLE_TICK)
            rest = scene.carry + step.elapsed - self._whole * dt
            rest = rest if rest > WHOLE_TICK * dt else 0.0
            self._short, self._carry = (rest / dt, 0.0) if scene.settings.timestep == "semi-fixed" else (0.0, rest)
        self.ticks = self._whole + (self._short > 0)
        check_work(scene, limits, "ticks" if step.elapsed is None else "elapsed", self.ticks)
        self._step, self._first_tick, self._begun = step, scene.tick, False
        self._recorder = Recorder(simulation, scene.layers.bits(step.until), limits.max_results)

    def advance(self, most_ticks: int) -> bool:
        """Runs at most that many ticks, and gives True when the step is over."""
        recorder, scene = self._recorder, self._recorder.scene
        recorder.simulation.version += 1
        if not self._begun:
            self._controls, self._begun = press(scene, self._step.inputs), True
        try:
            ticks = min(most_ticks, self._whole)
            self._whole -= ticks
            recorder.run(ticks)
            if self._whole == 0 and self._short and not recorder.stopped:
                recorder.run(1, self._short)
                scene.shortfall += (1 - self._short) * scene.settings.dt
        except LimitExceeded:
            if scene.tick == self._first_tick:
                controls = as_bytes(scene["controls"])
                for slot, control in self._controls:
                    controls[slot] = control
                raise
            recorder.stopped = "events"
        if self._whole and not recorder.stopped:
            return False
        # The rest of `elapsed` is dropped with the ticks that did not run.
        scene.carry = 0.0 if recorder.stopped and self._step.elapsed is not None else self._carry
        return True

    def result(self) -> State:
        return state_of(self._recorder.scene, self._step.select, self._recorder.events, self._recorder.stopped)


class Trial:
    """A rollout: each plan runs on its own copy, and the world never changes."""

    def __init__(self, simulation: Simulation, limits: Limits, rollout: Rollout) -> None:
        scene = simulation.scene
        limits.check("max_plans", len(rollout.plans), "plans")
        scene.check_ids("select", rollout.select or ())
        for plan in rollout.plans:
            for move in plan:
                check_inputs(scene, move.inputs)
        self.ticks = sum(move.ticks for plan in rollout.plans for move in plan)
        check_work(scene, limits, "plans", max(self.ticks, len(rollout.plans)))
        reported = len(scene.slots) if rollout.select is None else len(rollout.select)
        limits.check("max_results", reported * len(rollout.plans), "plans times bodies to report (see select)")
        self._results: list[State] = []
        self._budget = 0
        self._slices = self._run(simulation, rollout, limits.max_results)

    def _run(self, simulation: Simulation, rollout: Rollout, most_events: int) -> Iterator[None]:
        start = simulation.scene
        for plan in rollout.plans:
            recorder = Recorder(simulation.branch(start.copy()), start.layers.bits(rollout.until), max(most_events, 1))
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
            self._results.append(state_of(recorder.scene, rollout.select, recorder.events, recorder.stopped))

    def advance(self, most_ticks: int) -> bool:
        """Runs at most that many ticks, and gives True when every plan has run."""
        self._budget = most_ticks
        return next(self._slices, True) is True

    def result(self) -> list[State]:
        return self._results
