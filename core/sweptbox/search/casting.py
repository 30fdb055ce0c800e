"""Sorts a world's bodies by what they are to a search, so that a state holds only those that the hero can change."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sweptbox.definitions.reach import Quest
from sweptbox.kernels.data.state import IMMOVABLE, LEVEL_BIT
from sweptbox.runtime.tables import Array
from sweptbox.search.kernels.state import FATAL, FRAGILE, LASTING, TARGET
from sweptbox.simulation.scene import Scene

FLAGS = ("active", "alive", "moves", "trigger", "once", "reports", "one_way")


class Bodies:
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
class Cast:
    """Slots, by the part that they play."""

    hero: int
    loose: Array
    """Moving bodies that the hero can disturb, directly or through others. Each state holds them."""
    props: Array
    """Moving bodies that it cannot disturb, and that matter. One simulation of them serves all states."""
    threats: Array
    """Which of the props can do nothing but end a route."""
    roles: Array
    """For the level, and then by slot."""
    stages_all: bool
    """Whether props matter far from the hero too."""
    lasting_count: int
    """How many bodies at rest change how things move once they are spent."""


def cast_roles(scene: Scene, quest: Quest) -> Cast:
    """Sorts the bodies, and makes every touch that matters give an event. That changes nothing of how things move."""
    bodies = Bodies(scene)
    slot = scene.slots[quest.body]
    hero = np.arange(len(scene.ids)) == slot
    target, fatal = (
        bodies.alive & ~hero & (bodies.layer & scene.layers.bits(it) != 0) for it in (quest.targets, quest.avoid)
    )
    avoids_level = bool(scene.layers.bits(quest.avoid) & LEVEL_BIT)
    watched = (target | fatal) & (bodies.noticing(hero) | bodies.noticed_by(hero))
    unaware = ~bodies.noticing(hero) | scene["colliders"]["ignores"][: len(hero)]
    bodies.once &= bodies.reports  # one that reports nothing is never spent
    bodies.reports |= watched | (hero & (avoids_level or (watched & unaware).any()))
    scene.table.record.stale = True

    moving = bodies.active & bodies.moves & ~hero
    resting = bodies.active & ~bodies.moves
    lasting = resting & bodies.once & (~bodies.trigger | bodies.zone)
    fragile = lasting | (resting & bodies.once & watched & bodies.noticing(moving))
    changed = (moving | lasting) & bodies.disturbed_by(hero) & ~fatal  # a route ends where it touches a fatal one
    while (more := (moving | lasting) & bodies.disturbed_by(changed) & ~changed).any():
        changed |= more
    others = changed & moving | fragile
    props = moving & ~changed & (watched | bodies.disturbing(hero | others))
    stages_all = bool((props & bodies.disturbing(others)).any())
    threats = fatal & ~target & ~bodies.zone & (not stages_all)
    roles = target * TARGET | fatal * FATAL | fragile * FRAGILE | lasting * LASTING
    roles = np.concatenate([[FATAL * avoids_level], roles]).astype(np.int8)
    loose = np.flatnonzero(changed & moving)
    return Cast(slot, loose, np.flatnonzero(props), threats[props], roles, stages_all, int(lasting.sum()))


def workbench(scene: Scene, cast: Cast) -> Scene:
    """A copy in which to try inputs: only the hero and the loose bodies move, and only fragile ones are spent."""
    bench = scene.copy()
    bodies = Bodies(bench)
    roles = cast.roles[1:]
    kept = [cast.hero, *cast.loose]
    bodies.once &= bodies.moves | (roles & FRAGILE != 0)
    bodies.reports &= bodies.once | (roles != 0) | (np.arange(len(roles)) == cast.hero)
    active = bodies.active[kept]
    bodies.active &= ~bodies.moves
    bodies.active[kept] = active
    bench.table.record.sweeps_all, bench.table.record.until = True, 0  # a row's next state is not its last one
    return bench


def scenery(scene: Scene, cast: Cast) -> Scene:
    """A copy without the hero and the loose bodies, in which the props play out."""
    stage = scene.copy()
    Bodies(stage).active[[cast.hero, *cast.loose]] = False
    return stage
