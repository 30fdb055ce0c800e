"""Finds the bodies that the targets of a scene's effects stand for."""

from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sweptbox.definitions.effects import OTHER, SELF
from sweptbox.definitions.steps import Event
from sweptbox.kernels.data.state import ALL_LAYERS, LEVEL_BIT
from sweptbox.simulation.scene import Scene


class UnknownTarget(NamedTuple):
    """A name in an effect that stands for no body."""

    body: str
    """The id of the body that has the effect."""
    field: str
    """Where the name is: "on_enter" for a target, or "on_enter.$other.position" for a position."""
    name: str


def target_slots(scene: Scene, name: str) -> list[int]:
    """Returns the sorted slots of the live bodies that have this id or are on this layer."""
    slots = {scene.slots[name]} if name in scene.slots else set()
    if name in scene.layers.positions:
        layers = scene["colliders"]["layer"][: len(scene.ids)]
        is_named = (layers & scene.layers.bits(name) != 0) & (layers != ALL_LAYERS)
        slots.update(np.flatnonzero(is_named & scene["colliders"]["alive"][: len(layers)]).tolist())
    return sorted(slots)


def unknown_targets(scene: Scene) -> list[UnknownTarget]:
    """Returns the targets and the positions of effects that name nothing, and so are passed over when they fire."""
    known = {SELF, OTHER} | {name for name in scene.behaviours.names.numbers if target_slots(scene, name)}
    unknown = []
    for extras, _, slots in scene.behaviours.stored.values():
        faults = []
        for field, target, effect in extras.effects:
            if target not in known:
                faults.append((field, target))
            place = effect.position
            if isinstance(place, str) and place not in (SELF, OTHER) and place not in scene.slots:
                faults.append((f"{field}.{target}.position", place))
        unknown += [(slot, *fault) for slot in slots if scene.templates[slot] for fault in faults]
    return [UnknownTarget(scene.ids[slot], field, name) for slot, field, name in sorted(unknown, key=itemgetter(0))]


def idle_effects(scene: Scene) -> dict[str, list[str]]:
    """Returns, for each field of effects, the ids of the bodies that notice nothing which could give them its event."""
    if not scene.has_effects:
        return {}
    colliders = scene["colliders"]
    layers = colliders["layer"][scene.live_slots]
    is_trigger = colliders["trigger"][scene.live_slots]
    trigger_layers = int(np.bitwise_or.reduce(layers[is_trigger]))
    solid_layers = int(np.bitwise_or.reduce(layers[~is_trigger]))
    idle: dict[str, list[str]] = {}
    for slot in sorted(scene.ragged.places["effects"]):
        body = scene.templates[slot]
        if not body:
            continue
        overlapped = trigger_layers | (solid_layers if body.trigger else 0)
        hit = 0 if body.trigger and body.movability == "immovable" else solid_layers | LEVEL_BIT
        for field, met in ("on_enter", overlapped), ("on_exit", overlapped), ("on_hit", hit):
            if getattr(body.extras, field) and not met & scene.layers.bits(body.mask):
                idle.setdefault(field, []).append(scene.ids[slot])
    return idle


def written_ids(scene: Scene, events: Iterable[Event]) -> set[str]:
    """Returns the ids of the bodies that the effects of some events have written to.

    The scene must not have forgotten the bodies that the ticks of those events removed.
    """
    owed = {scene.ids[slot]: effects for slot, effects in scene.behaviours.owed_exits.items()}
    ids: set[str] = set()
    names: set[str] = set()
    for event in events:
        targets = list(owed.get(event.body, ())) if event.type == "exit" else []
        if event.body in scene.slots:
            targets += getattr(scene.templates[scene.slots[event.body]].extras, f"on_{event.type}", None) or ()
        if SELF in targets:
            ids.add(event.body)
        if OTHER in targets and event.other:
            ids.add(event.other)
        names.update(targets)
    for name in names - {SELF, OTHER}:
        ids.update(scene.ids[slot] for slot in target_slots(scene, name))
    return ids
