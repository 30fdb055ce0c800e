"""Steps and rollouts that can be run a slice at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from sweptbox.definitions.steps import Event, Input, Rollout, State, Step
from sweptbox.errors import Conflict, InvalidInput, LimitExceeded
from sweptbox.simulation.encoding import check_vector
from sweptbox.simulation.results import name_events, state_of
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.workspace import Workspace

if TYPE_CHECKING:
    from sweptbox.world import World

WHOLE_TICK = 1e-6  # of `dt`: a remainder this close to a tick is that tick
BUTTONS = ("jump", "boost", "cut_jump", "drop")
EVENTS_IN_A_TICK = 4  # times the limit on a reply: a tick that needs more is not run


def check_ids(scene: Scene, field: str, ids: Iterable[str]) -> None:
    if isinstance(ids, str):
        raise InvalidInput(f"{field}: give a list of ids, such as [{ids!r}]")
    for id in ids:
        if id not in scene.slots:
            raise InvalidInput(f"{field}: there is no body {id!r} in this world")


def check_inputs(scene: Scene, inputs: Mapping[str, Input]) -> None:
    check_ids(scene, "inputs", inputs)
    for id, pressed in inputs.items():
        if scene.definitions[scene.slots[id]].controller is None:
            raise InvalidInput(f"inputs: body {id!r} has no controller; give it one, {{}} for the defaults")
        check_vector(f"inputs.{id}.move", pressed.move, scene.settings.dimensions)


def press(scene: Scene, inputs: Mapping[str, Input]) -> None:
    """Buttons wait for the next tick. A frozen body misses them."""
    controls = scene["controls"]
    for id, pressed in inputs.items():
        if (slot := scene.slots.get(id)) is None:  # removed earlier in its plan
            continue
        if "move" in pressed.model_fields_set:
            controls["steering"][slot], controls["move"][slot] = pressed.move is not None, pressed.move or 0
        for button in BUTTONS:
            if getattr(pressed, button) and scene["colliders"]["active"][slot]:
                controls[button][slot] = True


def check_work(world: "World", field: str, ticks: int) -> int:
    settings = world.settings
    work = ticks * max(len(world), 1) * (settings.substeps if settings.solver == "axis" else 1)
    world.limits.check("max_ticks", ticks, f"{field} (in ticks)")
    world.limits.check("max_body_ticks", work, f"{field} (in bodies times ticks, counting substeps)")
    return work


class Course:
    """Runs one scene's ticks, and collects their events."""

    def __init__(self, scene: Scene, workspace: Workspace, until: int, most_events: int) -> None:
        self.scene, self.workspace, self.until, self.most_events = scene, workspace, until, most_events
        self.events: list[Event] = []
        self.stopped: Literal["until", "events"] | None = None

    def run(self, ticks: int, share: float = 1.0) -> None:
        table, workspace, room = self.scene.table, self.workspace, self.most_events - len(self.events)
        world = table.records[0]
        world["ticks_left"], world["until"], world["stopped"] = ticks, self.until, False
        try:
            while not workspace.run(table, 0, 1, share, room) and workspace.event_count[0] < room:
                workspace.make_room(table, EVENTS_IN_A_TICK * max(self.most_events, 2**16))
        finally:
            if workspace.event_count[0]:
                self.events += name_events(self.scene, workspace.take_events())
                self.scene.forget_removed()
        self.stopped = "until" if world["stopped"] else "events" if len(self.events) >= self.most_events else None


class Run:
    """One step of a world. Making it checks the request; the first `advance` begins to change the world."""

    def __init__(self, world: "World", step: Step) -> None:
        scene, dt = world._scene, world.settings.dt
        if step.expect_tick is not None and step.expect_tick != scene.tick:
            raise Conflict(f"expect_tick is {step.expect_tick}, but the world is at tick {scene.tick}")
        check_inputs(scene, step.inputs)
        check_ids(scene, "select", step.select or ())
        self._whole, self._short, self._carry = 1 if step.ticks is None else step.ticks, 0.0, scene.carry
        if step.elapsed is not None:
            self._whole = int((scene.carry + step.elapsed) / dt + WHOLE_TICK)
            rest = scene.carry + step.elapsed - self._whole * dt
            rest = rest if rest > WHOLE_TICK * dt else 0.0
            self._short, self._carry = (rest / dt, 0.0) if world.settings.timestep == "semi-fixed" else (0.0, rest)
        self.ticks = self._whole + (self._short > 0)
        self.work = check_work(world, "ticks" if step.elapsed is None else "elapsed", self.ticks)
        self._world, self._step, self._first_tick, self._begun = world, step, scene.tick, False
        self._course = Course(scene, world._workspace(), scene.layers.bits(step.until), world.limits.max_results)

    def advance(self, most_ticks: int) -> bool:
        """Gives True when the step is over."""
        course, scene = self._course, self._course.scene
        self._world.version += 1
        if not self._begun:
            self._pressed = [scene.slots[id] for id in self._step.inputs]
            self._controls, self._begun = scene["controls"].take(self._pressed), True
            press(scene, self._step.inputs)
        try:
            ticks = min(most_ticks, self._whole)
            self._whole -= ticks
            course.run(ticks)
            if self._whole == 0 and self._short and not course.stopped:
                course.run(1, self._short)
                scene.shortfall += (1 - self._short) * scene.settings.dt
        except LimitExceeded:
            if scene.tick == self._first_tick:
                scene["controls"][self._pressed] = self._controls
                raise
            course.stopped = "events"
        if self._whole and not course.stopped:
            return False
        # The rest of `elapsed` is dropped with the ticks that did not run.
        scene.carry = 0.0 if course.stopped and self._step.elapsed is not None else self._carry
        return True

    def result(self) -> State:
        return state_of(self._course.scene, self._step.select, self._course.events, self._course.stopped)


class Trial:
    """A rollout: each plan runs on its own copy, and the world never changes."""

    def __init__(self, world: "World", rollout: Rollout) -> None:
        scene, limits = world._scene, world.limits
        limits.check("max_plans", len(rollout.plans), "plans")
        check_ids(scene, "select", rollout.select or ())
        for plan in rollout.plans:
            for move in plan:
                check_inputs(scene, move.inputs)
        self.ticks = sum(move.ticks for plan in rollout.plans for move in plan)
        self.work = check_work(world, "plans", max(self.ticks, len(rollout.plans)))
        reported = len(world) if rollout.select is None else len(rollout.select)
        limits.check("max_results", reported * len(rollout.plans), "plans times bodies to report (see select)")
        self._results: list[State] = []
        self._budget = 0
        self._slices = self._run(scene, world._workspace(), rollout, limits.max_results)

    def _run(self, start: Scene, workspace: Workspace, rollout: Rollout, most_events: int) -> Iterator[None]:
        for plan in rollout.plans:
            course = Course(start.copy(), workspace, start.layers.bits(rollout.until), max(most_events, 1))
            self._budget -= 1  # for the copy
            for move in plan:
                press(course.scene, move.inputs)
                left = move.ticks
                while left and not course.stopped:
                    if self._budget <= 0:
                        yield
                    ticks = min(left, self._budget)
                    left, self._budget = left - ticks, self._budget - ticks
                    course.run(ticks)
                if course.stopped:
                    break
            most_events -= len(course.events)
            self._results.append(state_of(course.scene, rollout.select, course.events, course.stopped))

    def advance(self, most_ticks: int) -> bool:
        """Gives True when every plan has run."""
        self._budget = most_ticks
        return next(self._slices, True) is True

    def result(self) -> list[State]:
        return self._results
