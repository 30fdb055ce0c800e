"""Classifies a world's bodies by what they are to a search, so that a node stores only those the agent can change."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sweptbox.definitions.reach import ReachRequest
from sweptbox.kernels.data.state import IMMOVABLE, LEVEL_BIT, ONCE
from sweptbox.runtime.tables import Array
from sweptbox.search.kernels.state import AFFECTS_MOTION, AVOIDED, CONSUMABLE, GOAL, TARGET
from sweptbox.simulation.layers import as_names
from sweptbox.simulation.scene import Scene

GOAL_LAYER = "goal"


class BodyColumns:
    """Views of a scene's columns, by slot. Its methods take and return sets of bodies, as arrays of booleans."""

    def __init__(self, scene: Scene) -> None:
        count = len(scene.ids)
        colliders = scene["colliders"]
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
        self.zone = scene["dynamics"]["is_zone"][:count]
        self.controlled = scene["dynamics"]["controlled"][:count]
        self.cycles = (scene["dynamics"]["path_length"][:count] > 0) & (scene["dynamics"]["path_mode"][:count] != ONCE)

    def on_layers(self, bits: int) -> Any:
        """Returns the bodies that are on any of some layers."""
        return self.layer & bits != 0

    def noticing(self, others: Array) -> Any:
        """Returns the bodies whose mask has a layer of one of the others."""
        return self.mask & np.bitwise_or.reduce(self.layer[others]) != 0

    def noticed_by(self, others: Array) -> Any:
        """Returns the bodies with a layer that is in the mask of one of the others."""
        return self.on_layers(np.bitwise_or.reduce(self.mask[others]))

    def disturbed_by(self, others: Array) -> Any:
        """Returns the bodies that one of the others can stop, push, use up, or hold in its zone."""
        solids = others & ~self.trigger
        stopped = np.where(self.trigger, self.noticing(solids & ~self.movable), self.noticing(solids))
        held = self.noticed_by(others & self.zone)
        used_up = self.once & self.noticing(others)
        return (self.movable & (stopped | held)) | used_up

    def disturbing(self, others: Array) -> Any:
        """Returns the bodies that can stop, push, use up or hold one of the others."""
        movable = others & self.movable
        stopping = ~self.trigger & self.noticed_by(movable)
        holding = self.zone & self.noticing(movable)
        using_up = self.noticed_by(others & self.once)
        return stopping | holding | using_up


@dataclass(frozen=True)
class BodyGroups:
    """The slots of a world's bodies, by how a search treats them."""

    agent: int
    pushables: Array
    """Moving bodies that the agent can disturb, directly or through others. Each node stores them."""
    dynamic_obstacles: Array
    """Moving bodies that matter, and that it cannot disturb. One simulation of them serves all nodes."""
    is_threat: Array
    """For each dynamic obstacle, whether all that it can do is end a route."""
    roles: Array
    """Bits such as `TARGET`: for the level, and then by slot."""
    loads_all_obstacles: bool
    """Whether dynamic obstacles matter far from the agent too, because they can disturb a body that nodes store."""
    breakable_count: int
    """How many bodies have the role `AFFECTS_MOTION`."""
    subjects: Array
    """The bodies that can change for good, so that they may decide whether the agent is locked in."""
    counts_by_place: Array
    """For each subject, whether it matters where it is, and not only whether it is gone or has ended its path."""

    @property
    def changeable_count(self) -> int:
        """How many bodies the agent can move or break."""
        return len(self.pushables) + self.breakable_count

    @property
    def tracked(self) -> list[int]:
        """The slots that each node stores."""
        return [self.agent, *self.pushables]


def classify_bodies(scene: Scene, request: ReachRequest) -> BodyGroups:
    """Groups the bodies, and changes the scene so that every touch that matters gives an event.

    The events change nothing of how things move.
    """
    bodies = BodyColumns(scene)
    agent_slot = scene.slots[request.body]
    agent = np.arange(len(scene.ids)) == agent_slot
    targets = bodies.alive & ~agent & bodies.on_layers(scene.layers.bits(request.targets))
    avoided = bodies.alive & ~agent & bodies.on_layers(scene.layers.bits(request.avoid))
    goals = (
        targets & bodies.on_layers(scene.layers.bits(GOAL_LAYER))
        if GOAL_LAYER in as_names(request.targets)
        else targets
    )
    avoids_level = bool(scene.layers.bits(request.avoid) & LEVEL_BIT)

    watched = (targets | avoided) & (bodies.noticing(agent) | bodies.noticed_by(agent))
    may_miss_agent = ~bodies.noticing(agent) | scene["colliders"]["ignores"][: len(agent)]
    bodies.once &= bodies.reports  # a body that reported nothing was never used up, and must not be now
    bodies.reports |= watched
    if avoids_level or (watched & may_miss_agent).any():
        bodies.reports[agent_slot] = True
    scene.table.record.cache.stale = True

    moving = bodies.active & bodies.moves & ~agent
    resting = bodies.active & ~bodies.moves
    breakable = resting & bodies.once & (~bodies.trigger | bodies.zone)
    consumable = breakable | (resting & bodies.once & watched & bodies.noticing(moving))
    changeable = moving | breakable
    disturbed = changeable & bodies.disturbed_by(agent) & ~avoided  # a route ends where it touches an avoided one
    while (more := changeable & bodies.disturbed_by(disturbed) & ~disturbed).any():
        disturbed |= more
    pushables = disturbed & moving
    stored = pushables | consumable
    obstacles = moving & ~disturbed & (watched | bodies.disturbing(agent | stored))
    loads_all_obstacles = bool((obstacles & bodies.disturbing(stored)).any())
    threats = avoided & ~targets & ~bodies.zone & (not loads_all_obstacles)
    loose = pushables & bodies.movable & ~bodies.controlled
    subjects = loose | breakable | (consumable & goals) | ((pushables | obstacles) & ~threats & ~bodies.cycles)

    roles = np.zeros(1 + len(scene.ids), np.int8)
    if avoids_level:
        roles[0] = AVOIDED
    body_roles = roles[1:]
    body_roles[targets] |= TARGET
    body_roles[goals] |= GOAL
    body_roles[avoided] |= AVOIDED
    body_roles[consumable] |= CONSUMABLE
    body_roles[breakable] |= AFFECTS_MOTION
    return BodyGroups(
        agent=agent_slot,
        pushables=np.flatnonzero(pushables),
        dynamic_obstacles=np.flatnonzero(obstacles),
        is_threat=threats[obstacles],
        roles=roles,
        loads_all_obstacles=loads_all_obstacles,
        breakable_count=int(breakable.sum()),
        subjects=np.flatnonzero(subjects),
        counts_by_place=loose[subjects],
    )


def trial_scene(scene: Scene, groups: BodyGroups) -> Scene:
    """Returns a copy in which to try actions: only tracked bodies move, and at rest only consumables are used up."""
    copy = scene.copy()
    bodies = BodyColumns(copy)
    roles = groups.roles[1:]
    is_agent = np.arange(len(roles)) == groups.agent
    bodies.once &= bodies.moves | (roles & CONSUMABLE != 0)
    bodies.reports &= bodies.once | (roles != 0) | is_agent
    were_active = bodies.active[groups.tracked]
    bodies.active &= ~bodies.moves
    bodies.active[groups.tracked] = were_active
    copy.table.record.settings.sweeps_all = True  # no coasting, since a row gets another node's state in each round
    copy.table.record.run.until = 0
    return copy


def background_scene(scene: Scene, groups: BodyGroups) -> Scene:
    """Returns a copy without the agent and the pushables, in which the dynamic obstacles move undisturbed."""
    copy = scene.copy()
    BodyColumns(copy).active[groups.tracked] = False
    return copy
