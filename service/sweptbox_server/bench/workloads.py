"""Runs the scenes in Sweptbox, through its public interface and with its default settings."""

from typing import Literal

from sweptbox import Body, World
from sweptbox_server.bench.scenes import TICKS, Crowd, Rain, Rays
from sweptbox_server.bench.timing import Workload


class Stepping(Workload):
    """Steps a world in which `body` stands at each of the scene's positions."""

    unit = "body-steps"

    def __init__(self, scene: Rain | Crowd, world: World, body: Body) -> None:
        self.scene = scene
        self.world = world
        world.add_many(body, scene.positions, scene.velocities)
        world.checkpoint()

    def prepare(self) -> None:
        self.world.reset()
        self.world.step(select=())  # Any engine builds its indexes in the first tick.

    def run(self) -> int:
        self.world.step(TICKS, select=())
        return TICKS * len(self.scene.positions)

    def check(self) -> None:
        count = len(self.scene.positions)  # Walls, where they are bodies, come first.
        self.scene.check(self.world.positions[-count:], self.world.velocities[-count:])


def rain(scene: Rain, solver: str = "swept") -> Stepping:
    """Returns the workload of boxes that fall through a level."""
    world = World(gravity=(0, scene.gravity), max_fall_speed=scene.max_fall_speed, solver=solver)
    world.load_level(scene.level.text)
    response: Literal["bounce", "slide"] = "bounce" if scene.restitution else "slide"
    body = Body(size=(scene.size, scene.size), mask="level", response=response, restitution=scene.restitution)
    return Stepping(scene, world, body)


def crowd(scene: Crowd) -> Stepping:
    """Returns the workload of spheres that bounce in a room."""
    world = World(dimensions=scene.dimensions, gravity=None)
    for lower, upper in scene.walls:
        world.add(
            {"position": ((lower + upper) / 2).tolist(), "size": (upper - lower).tolist(), "movability": "immovable"}
        )
    return Stepping(scene, world, Body(radius=scene.radius, response="bounce"))


class Casting(Workload):
    """Casts all of a scene's rays in one call."""

    unit = "rays"

    def __init__(self, scene: Rays, threads: int = 1) -> None:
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
