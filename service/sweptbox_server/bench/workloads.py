"""Runs the scenes, and environments, through Sweptbox's public interface and with its default settings."""

import hashlib
import warnings
from typing import Any, Literal

import numpy as np

from sweptbox import Body, World
from sweptbox.errors import SweptboxError
from sweptbox_server.bench.scenes import (
    SEED,
    BodyScene,
    CrowdScene,
    FallingScene,
    HeapScene,
    LiftScene,
    PatrolScene,
    RainScene,
    RayScene,
)
from sweptbox_server.bench.timing import Workload, require


class Stepping(Workload):
    """Steps a world in which `body` stands at each of the scene's positions."""

    unit = "body-steps"

    def __init__(self, scene: BodyScene, world: World, body: Body) -> None:
        self.scene = scene
        self.world = world
        self.rows = slice(len(world), None)  # Walls and lifts, where there are such bodies, come first.
        world.add_many(body, scene.positions, scene.velocities)
        world.checkpoint()

    def prepare(self) -> None:
        self.world.reset()
        self.world.step(self.scene.lead_in, select=())
        self.before = self.world.positions[self.rows].copy()

    def run(self) -> int:
        self.world.step(self.scene.ticks, select=())
        return self.scene.ticks * len(self.scene.positions)

    def check(self) -> None:
        positions = self.world.positions[self.rows]
        self.scene.check(positions, self.world.velocities[self.rows])
        self.scene.check_progress(self.before, positions)


def rain(scene: RainScene, solver: str = "swept") -> Stepping:
    """Returns the workload of bodies that fall through a level."""
    return Stepping(scene, _level_world(scene, solver), _falling_body(scene))


def heap(scene: HeapScene) -> Stepping:
    """Returns the workload of bodies that pile up in a pit."""
    world = World(gravity=(0, scene.gravity), max_fall_speed=scene.max_fall_speed)
    world.load_level(solids=[{"rect": [*lower, *(upper - lower)]} for lower, upper in scene.walls])
    return Stepping(scene, world, _falling_body(scene))


def lifts(scene: LiftScene) -> Stepping:
    """Returns the workload of boxes that fall among moving platforms."""
    world = _level_world(scene)
    lift = Body(size=scene.lift_size, layer="lift", movability="immovable")
    world.add_many(lift, scene.lifts, np.tile(scene.lift_velocity, (len(scene.lifts), 1)))
    return Stepping(scene, world, _falling_body(scene, mask=["level", "lift"]))


def patrols(scene: PatrolScene) -> Stepping:
    """Returns the workload of boxes that walk to and fro."""
    controller = {"speed": scene.speed, "patrol": {"move": (1, 0)}}
    return Stepping(scene, _level_world(scene), _falling_body(scene, controller=controller))


def _level_world(scene: RainScene, solver: str = "swept") -> World:
    """Returns a world with the scene's gravity and level."""
    world = World(gravity=(0, scene.gravity), max_fall_speed=scene.max_fall_speed, solver=solver)
    world.load_level(scene.level.text)
    return world


def _falling_body(scene: FallingScene, **fields: Any) -> Body:
    """Returns the scene's body, with any further `fields`. Bodies that meet keep the default mask."""
    shape: dict[str, Any] = {"radius": scene.size / 2} if scene.balls else {"size": (scene.size, scene.size)}
    if not scene.meet:
        fields.setdefault("mask", "level")
    response: Literal["bounce", "slide"] = "bounce" if scene.restitution else "slide"
    return Body(**shape, **fields, response=response, restitution=scene.restitution)


def crowd(scene: CrowdScene) -> Stepping:
    """Returns the workload of spheres that bounce in a room."""
    world = World(dimensions=scene.dimensions, gravity=None)
    for lower, upper in scene.walls:
        world.add(
            {"position": ((lower + upper) / 2).tolist(), "size": (upper - lower).tolist(), "movability": "immovable"}
        )
    return Stepping(scene, world, Body(radius=scene.radius, response="bounce"))


class RayCasting(Workload):
    """Casts all of a scene's rays in one call."""

    unit = "rays"

    def __init__(self, scene: RayScene, threads: int = 1) -> None:
        self.scene = scene
        self.world = World()
        self.threads = threads
        self.one_core = threads == 1
        self.world.load_level(scene.level.text)

    def run(self) -> int:
        hits = self.world.cast_rays(self.scene.starts, self.scene.ends, mask="level", threads=self.threads)
        self.fractions = hits.fraction
        return len(self.fractions)

    def check(self) -> None:
        self.scene.check(self.fractions)


PLATFORMER = "sweptbox_gym:Platformer-v0"
STEPS = 400


class RandomPlay(Workload):
    """Steps environments with actions that are drawn beforehand. Episodes end and restart inside the timed part."""

    unit = "steps"

    def __init__(self, id: str = PLATFORMER, count: int = 1024, **options: Any) -> None:
        try:
            import gymnasium
        except ImportError:
            raise SweptboxError("it needs Gymnasium: pip install gymnasium") from None
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # that the id has a later version
            self.envs = gymnasium.make_vec(id, count, vectorization_mode="vector_entry_point", **options)
        self.one_core = not options.get("url") and options.get("threads", 1) == 1
        self.envs.action_space.seed(SEED)
        self.actions = [self.envs.action_space.sample() for _ in range(STEPS)]

    def prepare(self) -> None:
        self.first, _ = self.envs.reset(seed=SEED)

    def run(self) -> int:
        self.history = []
        for actions in self.actions:
            self.observations, rewards, terminated, _, _ = self.envs.step(actions)
            self.history.append((rewards, terminated))
        return STEPS * self.envs.num_envs

    def check(self) -> None:
        rewards, terminated = np.array(self.history).swapaxes(0, 1)
        require(self.observations in self.envs.observation_space, "an observation is outside its space")
        require(np.isfinite(rewards).all(), "a reward is not finite")
        require((self.observations != self.first).any(axis=1).mean() > 0.8, "many environments never moved")
        require(terminated[:-1].any(), "no episode ended, so no reset was timed")

    def digest(self) -> str:
        """Returns a hash that is equal for two runs that gave the same bits."""
        return hashlib.sha256(np.array(self.history).tobytes() + self.observations.tobytes()).hexdigest()

    def close(self) -> None:
        self.envs.close()
