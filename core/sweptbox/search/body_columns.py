"""A scene's bodies as columns, and which of them can act on which by their layers and masks."""

from typing import Any

import numpy as np

from sweptbox.kernels.data.state import IMMOVABLE, NOBODY, ONCE
from sweptbox.runtime.tables import Array
from sweptbox.simulation.scene import Scene


class BodyColumns:
    """Views of a scene's columns, by slot. Its methods take and return sets of bodies, as arrays of booleans."""

    def __init__(self, scene: Scene) -> None:
        count = len(scene.ids)
        colliders = scene["colliders"]
        dynamics = scene["dynamics"][:count]
        self.layer = colliders["layer"][:count]
        self.mask = colliders["mask"][:count]
        self.centre = colliders["centre"][:count]
        self.extent = colliders["extent"][:count]
        self.active = colliders["active"][:count]
        self.alive = colliders["alive"][:count]
        self.moves = colliders["moves"][:count]
        self.trigger = colliders["trigger"][:count]
        self.once = colliders["once"][:count]
        self.reports = colliders["reports"][:count]
        self.one_way = colliders["one_way"][:count]
        self.movable = colliders["weight"][:count] != IMMOVABLE
        self.zone = dynamics["is_zone"]
        self.offset = dynamics["offset"]
        self.controlled = dynamics["controlled"]
        self.has_path = dynamics["path_length"] > 0
        self.cycles = self.has_path & (dynamics["path_mode"] != ONCE)

        self.with_behaviour = np.flatnonzero(dynamics["has_behaviour"])
        """Slots, as an index of the scene's behaviours."""
        self.expires = np.zeros(count, bool)
        self.suspended = np.zeros(count, bool)
        if len(self.with_behaviour):
            self.expires[self.with_behaviour] = scene["behaviours"]["expires"][self.with_behaviour]
            self.suspended[self.with_behaviour] = scene["behaviours"]["suspended"][self.with_behaviour]
        self.parent = np.full(count, NOBODY)
        for id, children in scene.behaviours.children.items():
            self.parent[list(children)] = scene.slots[id]
        self.attached = self.parent != NOBODY
        self.meets_immovables = self.movable | self.attached

    def only(self, slots: Any) -> Array:
        """Returns the set of the bodies in some slots."""
        chosen = np.zeros(len(self.layer), bool)
        chosen[slots] = True
        return chosen

    def on_layers(self, bits: int) -> Any:
        """Returns the bodies that are on any of some layers."""
        return self.layer & bits != 0

    def noticing(self, others: Array) -> Any:
        """Returns the bodies whose mask has a layer of one of the others."""
        return self.mask & np.bitwise_or.reduce(self.layer[others]) != 0

    def noticed_by(self, others: Array) -> Any:
        """Returns the bodies with a layer that is in the mask of one of the others."""
        return self.on_layers(np.bitwise_or.reduce(self.mask[others]))

    def reporting_on(self, others: Array) -> Any:
        """Returns the bodies that can have an event with one of the others."""
        return np.where(self.meets_immovables, self.noticing(others), self.noticing(others & self.meets_immovables))

    def reported_by(self, others: Array) -> Any:
        """Returns the bodies with which one of the others can have an event."""
        return np.where(self.meets_immovables, self.noticed_by(others), self.noticed_by(others & self.meets_immovables))

    def moved_by(self, others: Array) -> Any:
        """Returns the bodies that one of the others can stop, push, hold in its zone, or carry as their parent."""
        solids = others & ~self.trigger
        stopped = np.where(self.trigger, self.noticing(solids & ~self.movable), self.noticing(solids))
        held = self.noticed_by(others & self.zone)
        return (self.movable & (stopped | held)) | (self.attached & others[self.parent.clip(0)])

    def moving(self, others: Array) -> Any:
        """Returns the bodies that can stop, push or hold one of the others."""
        movable = others & self.movable
        return (~self.trigger & self.noticed_by(movable)) | (self.zone & self.noticing(movable))

    def ancestors_of(self, others: Array) -> Array:
        """Returns the bodies to which one of the others is attached, directly or not."""
        ancestors = np.zeros_like(others)
        while (others := self.only(self.parent[others & self.attached])).any():
            ancestors |= others
        return ancestors

    def roots(self) -> Array:
        """Returns the slot of the root of each body's family."""
        roots = np.arange(len(self.parent))
        while self.attached[roots].any():
            roots = np.where(self.attached[roots], self.parent[roots], roots)
        return roots
