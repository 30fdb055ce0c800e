"""Checks the inputs of controlled bodies, and sets them."""

from collections.abc import Container, Mapping

from sweptbox.definitions.steps import Input
from sweptbox.errors import InvalidInput
from sweptbox.simulation.encoding import check_vector
from sweptbox.simulation.revisions import Revision
from sweptbox.simulation.scene import Scene


def check_inputs(
    scene: Scene, inputs: Mapping[str, Input], revision: Revision | None = None, spent: Container[str] = ()
) -> None:
    """Refuses inputs that the scene cannot take once it is revised. Those of the bodies in `spent` are passed over."""
    for id, pressed in inputs.items():
        if id not in (revision or scene.slots):
            if id in spent:
                continue
            raise InvalidInput(f"inputs: there is no body {id!r} in this world")
        controller = revision.controller_of(id) if revision else scene.templates[scene.slots[id]].controller
        if controller is None:
            raise InvalidInput(f"inputs: body {id!r} has no controller; give it one, {{}} for the defaults")
        if controller.patrol:
            raise InvalidInput(f"inputs: body {id!r} patrols by itself; set its controller's patrol to null first")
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
                control.steering = value is not None
                control.move[:] = value or (0.0,) * scene.dimensions
            elif value and scene["colliders"]["active"][slot]:
                setattr(control, field, True)
    return before
