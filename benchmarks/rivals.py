"""The scenes of `bench` in other engines, each with the fastest settings at which its scene still ends valid.

None of them spins a body or reports events, since Sweptbox does neither here, and only a lift and its rider have
friction. Box2D may sleep wherever bodies have the time to come to rest.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import pyb2d3 as box2d  # type: ignore[import-untyped]
import pymunk
import rapier3d as rapier

from sweptbox_server.bench.scenes import DT, TILE, Array, BodyScene, CrowdScene, FallingScene, LiftScene, RayScene
from sweptbox_server.bench.timing import Workload, require
from sweptbox_server.bench.workloads import RayCasting

LEVEL, DROPS = 1, 2  # Box2D's category bits


class RigidBodies(Workload):
    """Their contacts are springy, so a body may end partly in a wall, as long as its centre is outside."""

    unit = "body-steps"
    scene: BodyScene
    slack = 3.99

    @abstractmethod
    def build(self) -> None: ...

    @abstractmethod
    def tick(self) -> None: ...

    @abstractmethod
    def motion(self) -> Array:
        """(bodies, position and velocity, dimensions)"""

    def prepare(self) -> None:
        self.build()
        for _ in range(self.scene.lead_in):
            self.tick()
        self.before = self.motion()[:, 0]

    def run(self) -> int:
        for _ in range(self.scene.ticks):
            self.tick()
        return self.scene.ticks * len(self.scene.positions)

    def check(self) -> None:
        motion = self.motion()
        self.scene.check(motion[:, 0], motion[:, 1], self.slack)
        self.scene.check_progress(self.before, motion[:, 0])


def box2d_level(walls: Array, metre: float, **settings: object) -> box2d.World:
    """One box for each wall and platform, rather than one for each tile."""
    world = box2d.World(**settings)
    ground = world.create_static_body()
    for lower, upper in walls / metre:
        ground.create_shape(box2d_shape(LEVEL, DROPS), box2d.box(*(upper - lower) / 2, tuple((lower + upper) / 2)))
    return world


def box2d_shape(category: int, mask: int, restitution: float = 0, friction: float = 0) -> box2d.ShapeDef:
    return box2d.shape_def(
        material=box2d.surface_material(friction=friction, restitution=restitution),
        filter=box2d.make_filter(category_bits=category, mask_bits=mask),
        enable_contact_events=False,
        enable_sensor_events=False,
    )


class Box2dSettings(NamedTuple):
    metre: float = 8.0 * TILE
    """Its margins are in metres, and wide ones spare it many updates of its tree."""
    substeps: int = 1
    sleeping: bool = True
    continuous: bool = True


RAIN = Box2dSettings(sleeping=False)  # Nothing has the time to fall asleep.
LONE = Box2dSettings()
CRATES = Box2dSettings(metre=3.0 * TILE)  # Narrower margins give fewer pairs where bodies meet.
BALLS = Box2dSettings(metre=4.0 * TILE)  # With 3 tiles a ball ends inside the level.
HEAP = Box2dSettings(metre=TILE / 2, substeps=3, continuous=False)  # With 2 substeps the lowest rows are crushed.


class Box2dRain(RigidBodies):
    """Any scene of falling bodies. Without continuous collision the fast ones go through the platforms."""

    scene: FallingScene

    def __init__(self, scene: FallingScene, settings: Box2dSettings) -> None:
        self.scene = scene
        self.settings = settings
        self.metre = settings.metre

    def build(self) -> None:
        scene = self.scene
        self.world = box2d_level(
            scene.walls,
            self.metre,
            gravity=(0, scene.gravity / self.metre),
            maximum_linear_speed=scene.max_fall_speed / self.metre,
        )
        self.world.sleeping_enabled = self.settings.sleeping
        self.world.continuous_enabled = self.settings.continuous
        self.world.restitution_threshold = 0
        half = scene.size / 2 / self.metre
        outline = box2d.circle(radius=half) if scene.balls else box2d.box(half, half)
        self.bodies = [
            self.world.create_dynamic_body(
                position=tuple(position), linear_velocity=tuple(velocity), fixed_rotation=True
            )
            for position, velocity in zip(scene.positions / self.metre, scene.velocities / self.metre, strict=True)
        ]
        for index, body in enumerate(self.bodies):
            body.create_shape(self.shape(index), outline)

    def shape(self, index: int) -> box2d.ShapeDef:
        """Returns what a body is made of, and what it collides with."""
        return box2d_shape(DROPS, LEVEL | DROPS if self.scene.meet else LEVEL, self.scene.restitution)

    def tick(self) -> None:
        self.world.step(DT, self.settings.substeps)

    def motion(self) -> Array:
        return self.metre * np.array(
            [[(v.x, v.y) for v in (body.position, body.linear_velocity)] for body in self.bodies]
        )


class Box2dLifts(Box2dRain):
    """Kinematic lifts. Only friction carries a body sideways there, so the riders have some."""

    scene: LiftScene

    def build(self) -> None:
        super().build()
        velocity = np.array(self.scene.lift_velocity) / self.metre
        halves = np.array(self.scene.lift_size) / 2 / self.metre
        for position in self.scene.lifts / self.metre:
            lift = self.world.create_kinematic_body(position=tuple(position), linear_velocity=tuple(velocity))
            lift.create_shape(box2d_shape(LEVEL, DROPS, friction=1), box2d.box(*halves))

    def shape(self, index: int) -> box2d.ShapeDef:
        rides = index < len(self.scene.lifts)
        return box2d_shape(DROPS, LEVEL, friction=1 if rides else 0)


class PymunkCrowd(RigidBodies):
    """One iteration, and a spatial hash."""

    scene: CrowdScene

    def __init__(self, scene: CrowdScene) -> None:
        self.scene = scene

    def build(self) -> None:
        scene = self.scene
        space = pymunk.Space()
        space.iterations = 1
        space.use_spatial_hash(4 * scene.radius, 4 * len(scene.positions))
        shapes: list[pymunk.Shape] = [
            pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*wall.flat)) for wall in scene.walls
        ]
        self.space = space
        self.bodies = [pymunk.Body(1, np.inf) for _ in scene.positions]
        for body, position, velocity in zip(self.bodies, scene.positions, scene.velocities, strict=True):
            body.position = tuple(position)
            body.velocity = tuple(velocity)
            shapes.append(pymunk.Circle(body, scene.radius))
        for shape in shapes:
            shape.elasticity = 1
        space.add(*self.bodies, *shapes)

    def tick(self) -> None:
        self.space.step(DT)

    def motion(self) -> Array:
        return np.array([(body.position, body.velocity) for body in self.bodies])


class RapierCrowd(RigidBodies):
    """One thread and one solver iteration. No continuous collision, and no predicting or keeping of contacts."""

    scene: CrowdScene
    metre = 4.0  # Its margins are in metres, and narrow ones give it fewer pairs.

    def __init__(self, scene: CrowdScene) -> None:
        self.scene = scene

    def build(self) -> None:
        scene = self.scene
        world = rapier.PhysicsWorld()
        world.set_num_threads(1)
        settings = world.integration_parameters
        settings.dt = DT
        settings.num_solver_iterations = 1
        settings.max_ccd_substeps = 0
        settings.contact_clustering = settings.contact_recycling = False
        settings.normalized_prediction_distance = 0
        for lower, upper in scene.walls / self.metre:
            wall = rapier.Collider.cuboid(*(upper - lower) / 2).translation(tuple((lower + upper) / 2))
            world.add_collider(wall.friction(0).restitution(1))
        self.world = world
        self.handles = []
        for position, velocity in zip(scene.positions / self.metre, scene.velocities / self.metre, strict=True):
            body = rapier.RigidBody.dynamic().translation(tuple(position)).linvel(tuple(velocity))
            ball = rapier.Collider.ball(scene.radius / self.metre).friction(0).restitution(1)
            self.handles.append(world.add_body(body.can_sleep(False).gyroscopic_forces(False), colliders=[ball]))

    def tick(self) -> None:
        self.world.step()

    def motion(self) -> Array:
        bodies = [self.world.rigid_bodies[handle] for handle in self.handles]
        return self.metre * np.array([[(v.x, v.y, v.z) for v in (body.translation, body.linvel)] for body in bodies])


class Box2dRays(Workload):
    """The arguments are converted beforehand, and only the fraction is read from each answer."""

    unit = "rays"
    metre = TILE
    slack = 0.05  # It works in 32 bits, which shows on a ray that meets a face at a shallow angle.

    def __init__(self, scene: RayScene) -> None:
        self.scene, self.world = scene, box2d_level(scene.level.walls, self.metre)
        self.world.step(DT, 1)
        self.origins = [box2d.Vec2(*start) for start in scene.starts / self.metre]
        self.spans = [box2d.Vec2(*span) for span in (scene.ends - scene.starts) / self.metre]
        self.filters = [box2d.make_query_filter(category_bits=DROPS, mask_bits=LEVEL)] * len(self.origins)
        self.ours = RayCasting(scene)
        self.ours.run()

    def run(self) -> int:
        answers = map(self.world.cast_ray_closest, self.origins, self.spans, self.filters)
        self.fractions = [answer.fraction for answer in answers]
        return len(self.fractions)

    def check(self) -> None:
        fractions = np.array([fraction or np.inf for fraction in self.fractions])  # It gives 0 for a miss.
        self.scene.check(fractions, self.slack)
        different = self.scene.differences(fractions, self.ours.fractions, self.slack)
        require(not different, f"Box2D and Sweptbox disagree on {different} rays")
