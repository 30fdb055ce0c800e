"""The scenes of `bench` in other engines, each with the fastest settings at which its scene still ends valid.

None of them sleeps, spins a body, has friction or reports events, since Sweptbox does none of that here.
"""

from abc import abstractmethod

import numpy as np
import pyb2d3 as box2d  # type: ignore[import-untyped]
import pymunk
import rapier3d as rapier

from sweptbox_server.bench.scenes import TICKS, TILE, Array, CrowdScene, Platforms, RainScene, RayScene
from sweptbox_server.bench.timing import Workload, require
from sweptbox_server.bench.workloads import RayCasting

DT = 1 / 60
LEVEL, DROPS = 1, 2  # Box2D's category bits


class RigidBodies(Workload):
    """Their contacts are springy, so a body may end partly in a wall, as long as its centre is outside."""

    unit = "body-steps"
    scene: RainScene | CrowdScene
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
        self.tick()  # Any engine builds its indexes in the first tick.

    def run(self) -> int:
        for _ in range(TICKS):
            self.tick()
        return TICKS * len(self.scene.positions)

    def check(self) -> None:
        motion = self.motion()
        self.scene.check(motion[:, 0], motion[:, 1], self.slack)


def box2d_level(level: Platforms, metre: float, **settings: object) -> box2d.World:
    """One box for each wall and platform, rather than one for each tile."""
    world = box2d.World(**settings)
    ground = world.create_static_body()
    for lower, upper in level.walls / metre:
        ground.create_shape(box2d_shape(LEVEL, DROPS), box2d.box(*(upper - lower) / 2, tuple((lower + upper) / 2)))
    return world


def box2d_shape(category: int, mask: int, restitution: float = 0) -> box2d.ShapeDef:
    return box2d.shape_def(
        material=box2d.surface_material(friction=0, restitution=restitution),
        filter=box2d.make_filter(category_bits=category, mask_bits=mask),
        enable_contact_events=False,
        enable_sensor_events=False,
    )


class Box2dRain(RigidBodies):
    """One substep. Continuous collision stays on: without it the boxes fall through the platforms."""

    scene: RainScene
    metre = 8.0 * TILE  # Its margins are in metres, and wide ones spare it many updates of its tree.

    def __init__(self, scene: RainScene) -> None:
        self.scene = scene

    def build(self) -> None:
        scene = self.scene
        self.world = box2d_level(
            scene.level,
            self.metre,
            gravity=(0, scene.gravity / self.metre),
            maximum_linear_speed=scene.max_fall_speed / self.metre,
        )
        self.world.sleeping_enabled = False
        self.world.continuous_enabled = True
        self.world.restitution_threshold = 0
        shape = box2d_shape(DROPS, LEVEL, scene.restitution)
        box = box2d.box(scene.size / 2 / self.metre, scene.size / 2 / self.metre)
        self.bodies = [
            self.world.create_dynamic_body(
                position=tuple(position), linear_velocity=tuple(velocity), fixed_rotation=True
            )
            for position, velocity in zip(scene.positions / self.metre, scene.velocities / self.metre, strict=True)
        ]
        for body in self.bodies:
            body.create_shape(shape, box)

    def tick(self) -> None:
        self.world.step(DT, 1)

    def motion(self) -> Array:
        return self.metre * np.array(
            [[(v.x, v.y) for v in (body.position, body.linear_velocity)] for body in self.bodies]
        )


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
        self.scene, self.world = scene, box2d_level(scene.level, self.metre)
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
