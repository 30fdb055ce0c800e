"""Sorts a world's bodies by what they are to a search, so that a state holds only those that the hero can change."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sweptbox.definitions.reach import Quest
from sweptbox.kernels.data.state import IMMOVABLE, LEVEL_BIT
from sweptbox.runtime.tables import Array
from sweptbox.search.kernels.state import AFFECTS_MOTION, AVOIDED, CONSUMABLE, TARGET
from sweptbox.simulation.scene import Scene

FLAGS = ("active", "alive", "moves", "trigger", "once", "reports", "one_way")


class BodyColumns:
    """Views of a scene's columns, by slot. A set of bodies is an array of booleans."""

    def __init__(self, scene: Scene) -> None:
        count = len(scene.ids)
        colliders = scene["colliders"]
        self.layer = colliders["layer"][:count]
        self.mask = colliders["mask"][:count]
        self.centre = colliders["centre"][:count]
        self.extent = colliders["extent"][:count]
        self.active, self.alive, self.moves, self.trigger, self.once, self.reports, self.one_way = (
            colliders[flag][:count] for flag in FLAGS
        )
        self.yields = colliders["weight"][:count] != IMMOVABLE
        self.zone = scene["dynamics"]["is_zone"][:count]

    def noticing(self, others: Array) -> Any:
        """Those that notice one of the others, as far as layers go."""
        return self.mask & np.bitwise_or.reduce(self.layer[others]) != 0

    def noticed_by(self, others: Array) -> Any:
        return self.layer & np.bitwise_or.reduce(self.mask[others]) != 0

    def disturbed_by(self, others: Array) -> Any:
        """Those that one of the others can stop, push, spend, or hold in its zone."""
        solids = others & ~self.trigger
        stopped = np.where(self.trigger, self.noticing(solids & ~self.yields), self.noticing(solids))
        return (self.yields & (stopped | self.noticed_by(others & self.zone))) | (self.once & self.noticing(others))

    def disturbing(self, others: Array) -> Any:
        """Those that can do any of that to one of the others."""
        movers = others & self.yields
        solid = ~self.trigger & self.noticed_by(movers)
        holds = self.zone & self.noticing(movers)
        return solid | holds | self.noticed_by(others & self.once)


@dataclass(frozen=True)
class BodyGroups:
    """Slots, by the part that they play."""

    agent: int
    pushables: Array
    """Moving bodies that the hero can disturb, directly or through others. Each state holds them."""
    dynamic_obstacles: Array
    """Moving bodies that it cannot disturb, and that matter. One simulation of them serves all states."""
    threats: Array
    """Which of the props can do nothing but end a route."""
    roles: Array
    """For the level, and then by slot."""
    loads_all_obstacles: bool
    """Whether props matter far from the hero too."""
    lasting_count: int
    """How many bodies at rest change how things move once they are spent."""


def classify_bodies(scene: Scene, request: Quest) -> BodyGroups:
    """Sorts the bodies, and makes every touch that matters give an event. That changes nothing of how things move."""
    bodies = BodyColumns(scene)
    slot = scene.slots[request.body]
    agent = np.arange(len(scene.ids)) == slot
    target, fatal = (
        bodies.alive & ~agent & (bodies.layer & scene.layers.bits(it) != 0) for it in (request.targets, request.avoid)
    )
    avoids_level = bool(scene.layers.bits(request.avoid) & LEVEL_BIT)
    watched = (target | fatal) & (bodies.noticing(agent) | bodies.noticed_by(agent))
    unaware = ~bodies.noticing(agent) | scene["colliders"]["ignores"][: len(agent)]
    bodies.once &= bodies.reports  # one that reports nothing is never spent
    bodies.reports |= watched | (agent & (avoids_level or (watched & unaware).any()))
    scene.table.record.stale = True

    moving = bodies.active & bodies.moves & ~agent
    resting = bodies.active & ~bodies.moves
    lasting = resting & bodies.once & (~bodies.trigger | bodies.zone)
    fragile = lasting | (resting & bodies.once & watched & bodies.noticing(moving))
    changed = (moving | lasting) & bodies.disturbed_by(agent) & ~fatal  # a route ends where it touches a fatal one
    while (more := (moving | lasting) & bodies.disturbed_by(changed) & ~changed).any():
        changed |= more
    others = changed & moving | fragile
    dynamic_obstacles = moving & ~changed & (watched | bodies.disturbing(agent | others))
    loads_all_obstacles = bool((dynamic_obstacles & bodies.disturbing(others)).any())
    threats = fatal & ~target & ~bodies.zone & (not loads_all_obstacles)
    roles = target * TARGET | fatal * AVOIDED | fragile * CONSUMABLE | lasting * AFFECTS_MOTION
    roles = np.concatenate([[AVOIDED * avoids_level], roles]).astype(np.int8)
    pushables = np.flatnonzero(changed & moving)
    return BodyGroups(
        slot,
        pushables,
        np.flatnonzero(dynamic_obstacles),
        threats[dynamic_obstacles],
        roles,
        loads_all_obstacles,
        int(lasting.sum()),
    )


def trial_scene(scene: Scene, groups: BodyGroups) -> Scene:
    """A copy in which to try inputs: only the hero and the loose bodies move, and only fragile ones are spent."""
    bench = scene.copy()
    bodies = BodyColumns(bench)
    roles = groups.roles[1:]
    kept = [groups.agent, *groups.pushables]
    bodies.once &= bodies.moves | (roles & CONSUMABLE != 0)
    bodies.reports &= bodies.once | (roles != 0) | (np.arange(len(roles)) == groups.agent)
    active = bodies.active[kept]
    bodies.active &= ~bodies.moves
    bodies.active[kept] = active
    bench.table.record.sweeps_all, bench.table.record.until = True, 0  # a row's next state is not its last one
    return bench


def background(scene: Scene, groups: BodyGroups) -> Scene:
    """A copy without the hero and the loose bodies, in which the props play out."""
    stage = scene.copy()
    BodyColumns(stage).active[[groups.agent, *groups.pushables]] = False
    return stage
