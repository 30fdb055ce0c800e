"""Checks all the edits of a step together, and then applies them together."""

from collections.abc import Container, Iterator
from contextlib import contextmanager

from sweptbox.definitions.bodies import Body, Controller
from sweptbox.definitions.limits import Limits, MemoryClaim
from sweptbox.definitions.steps import Edits
from sweptbox.errors import Conflict, InvalidInput, SweptboxError
from sweptbox.levels.edits import edited_level
from sweptbox.simulation.bodies import Update, apply_update, check_update, merged_body
from sweptbox.simulation.encoding import check_body
from sweptbox.simulation.templates import Template
from sweptbox.simulation.world_simulation import Simulation


@contextmanager
def prefix_errors(place: str) -> Iterator[None]:
    """Puts the place in a request before the message of any refusal."""
    try:
        yield
    except SweptboxError as error:
        raise type(error)(f"{place}: {error}") from None


class EditTransaction:
    """Edits that happen together or not at all. Making one checks them; after that, `apply` cannot fail.

    Edits of the bodies in `spent`, which earlier ticks have removed, are passed over. `claim` is told how much memory
    the edits of the level would add.
    """

    def __init__(
        self, simulation: Simulation, limits: Limits, edits: Edits, claim: MemoryClaim, spent: Container[str] = ()
    ) -> None:
        self._simulation = simulation
        self._scene = scene = simulation.scene
        limits.check("max_edits", edits.edit_count, "edits")
        self.removed: dict[str, int] = {}
        for number, id in enumerate(edits.remove):
            if id in scene.slots and id not in self.removed:
                self.removed[id] = scene.slots[id]
            elif id not in spent:
                raise InvalidInput(f"remove[{number}]: there is no body {id!r} in this world")
        body_count = len(scene.slots) - len(self.removed) + len(edits.add)
        limits.check("max_bodies", body_count, "add (in bodies of the world)")
        self.added = self._check_additions(edits.add)
        self.updated: dict[str, Update] = {}
        for id, changes in edits.update.items():
            if id in self or id not in spent:
                with prefix_errors(f"update.{id}"):
                    self._check_update(id, changes)
        replaced = {*self.removed.values(), *(scene.slots[id] for id in self.updated)}
        new_bodies = [*self.added.values(), *(update.body for update in self.updated.values())]
        self._layers = scene.layers_with(new_bodies, replaced)
        self._level = None
        if edits.erase or edits.fill:
            self._level = edited_level(scene.level_index, edits, scene.settings, limits, claim)
            claim(simulation.growth_with(self._level[0]))

    def _check_additions(self, bodies: tuple[Body, ...]) -> dict[str, Body]:
        """Returns the bodies to add by the ids that they will have."""
        taken: set[str] = set()
        for number, body in enumerate(bodies):
            with prefix_errors(f"add[{number}]"):
                check_body(body, self._scene.dimensions)
                if body.id in taken or (body.id in self._scene.slots and body.id not in self.removed):
                    raise Conflict(f"id: there is already a body {body.id!r}; choose another id, or leave it out")
                if body.id:
                    taken.add(body.id)
        ids, _ = self._scene.choose_ids([body.id for body in bodies], self.removed)
        return dict(zip(ids, bodies, strict=True))

    def _check_update(self, id: str, changes: dict[str, object]) -> None:
        if id not in self:
            raise InvalidInput(f"there is no body {id!r} in this world")
        if id in self.added:
            old = self.added[id]
            new = merged_body(vars(old) | {"id": id}, changes)
            self.added[id] = new.model_copy(update={"id": old.id})
        else:
            self.updated[id] = check_update(self._scene, self._scene.slots[id], changes)
            new = self.updated[id].body
        check_body(new, self._scene.dimensions)

    def __contains__(self, id: object) -> bool:
        """Returns whether there will be a body of that id."""
        return id in self.added or (id in self._scene.slots and id not in self.removed)

    def controller_of(self, id: str) -> Controller | None:
        """Returns the controller that a body will have."""
        if id in self.added:
            return self.added[id].controller
        if id in self.updated:
            return self.updated[id].body.controller
        template: Template = self._scene.templates[self._scene.slots[id]]
        return template.controller

    def apply(self) -> None:
        scene = self._scene
        for slot in self.removed.values():
            scene.remove(slot)
        scene.layers = self._layers
        if self.added:
            scene.add(list(self.added.values()))
        for id, update in self.updated.items():
            apply_update(scene, scene.slots[id], update)
        if self._level:
            scene.set_level(*self._level)
            self._simulation.follow_scene()
