"""Checks the inputs of controlled bodies, and sets them."""

from collections.abc import Container, Mapping

from sweptbox.definitions.steps import Input
from sweptbox.errors import InvalidInput
from sweptbox.simulation.encoding import check_vector
from sweptbox.simulation.revisions import Revision
from sweptbox.simulation.scene import Scene


def check_inputs(
    scene: Scene, inputs: Mapping[str, Input], transaction: Revision | None = None, spent: Container[str] = ()
) -> None:
    """Refuses inputs that the scene cannot take after its edits. Those of the bodies in `spent` are passed over."""
    for id, input in inputs.items():
        if id not in (transaction or scene.slots):
            if id in spent:
                continue
            raise InvalidInput(f"inputs: there is no body {id!r} in this world")
        controller = transaction.controller_of(id) if transaction else scene.templates[scene.slots[id]].controller
        if controller is None:
            raise InvalidInput(f"inputs: body {id!r} has no controller; give it one, {{}} for the defaults")
        if controller.patrol:
            raise InvalidInput(f"inputs: body {id!r} patrols by itself; set its controller's patrol to null first")
        if input.move and len(input.move) != scene.dimensions:
            check_vector(f"inputs.{id}.move", input.move, scene.dimensions)


def press(scene: Scene, inputs: Mapping[str, Input]) -> list[tuple[int, bytes]]:
    """Sets the bodies' inputs, and returns each one's slot with the bytes of its `Control` from before.

    Buttons wait for the next tick. A frozen body misses them.
    """
    before = []
    for id, input in inputs.items():
        slot = scene.slots.get(id)
        if slot is None:  # removed earlier in its plan
            continue
        control = scene.table.items("controls")[slot]
        before.append((slot, bytes(control)))
        for field in input.model_fields_set:
            value = getattr(input, field)
            if field == "move":
                control.steering = value is not None
                control.move[:] = value or (0.0,) * scene.dimensions
            elif value and scene["colliders"]["active"][slot]:
                setattr(control, field, True)
    return before
