"""A game's work in other engines, on the scenes of `bench`."""

import json
from typing import Any

import numpy as np
import pymunk
from rivals import LONE, Box2dRain

from sweptbox_server.bench.games import ROOM_TICKS
from sweptbox_server.bench.scenes import DT, Array, Frame, PlayersScene, RoomScene, SightScene
from sweptbox_server.bench.timing import Workload

BULLET = 1  # pymunk's collision type


class Box2dPlayers(Box2dRain):
    """Sets each player's speed, steps, and reads each position. It has no controller, so that is all of an input."""

    unit = "steps"
    scene: PlayersScene

    def __init__(self) -> None:
        super().__init__(PlayersScene(), LONE)
        self.speeds = (self.scene.sides * self.scene.speed / self.metre).tolist()

    def run(self) -> int:
        self.trail = []
        for speeds in self.speeds:
            for body, speed in zip(self.bodies, speeds, strict=True):
                body.linear_velocity = speed, body.linear_velocity.y
            self.tick()
            self.trail.append([body.position for body in self.bodies])
        return len(self.speeds)

    def check(self) -> None:
        trail = np.array([[(position.x, position.y) for position in positions] for positions in self.trail])
        self.scene.check_trail(self.metre * trail)


def pymunk_level(walls: Array) -> pymunk.Space:
    """Returns a space with one iteration, and one box for each wall and platform rather than for each tile."""
    space = pymunk.Space()
    space.iterations = 1
    space.add(*(pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(*wall.flat)) for wall in walls))
    return space


def add_boxes(space: pymunk.Space, positions: Array, size: float) -> list[pymunk.Body]:
    """Adds a box that cannot spin at each position, and returns their bodies."""
    bodies = []
    for position in positions.tolist():
        body = pymunk.Body(1, np.inf)
        body.position = position
        space.add(body, pymunk.Poly.create_box(body, (size, size)))
        bodies.append(body)
    return bodies


class PymunkSight(Workload):
    """One ray among the movers, and reading how far it got."""

    unit = "rays"

    def __init__(self) -> None:
        self.scene = SightScene()
        self.space = pymunk_level(self.scene.level.walls)
        movers = add_boxes(self.space, self.scene.positions, self.scene.size)
        for body, velocity in zip(movers, self.scene.velocities.tolist(), strict=True):
            body.velocity = velocity
        self.space.step(DT)
        self.segments = list(zip(self.scene.starts.tolist(), self.scene.ends.tolist(), strict=True))

    def run(self) -> int:
        self.fractions = []
        anything = pymunk.ShapeFilter()
        for start, end in self.segments:
            hit = self.space.segment_query_first(start, end, 0, anything)
            self.fractions.append(hit.alpha if hit else np.inf)
        return len(self.segments)

    def check(self) -> None:
        self.scene.check(np.array(self.fractions))


class PymunkRoom(Workload):
    """The room. A player may jump while it neither rises nor falls, and a callback finds the bullets that hit."""

    unit = "room-ticks"

    def __init__(self) -> None:
        self.scene = RoomScene()
        self.frames: list[Any] = self.scene.frames(ROOM_TICKS)

    def prepare(self) -> None:
        scene = self.scene
        self.space = pymunk_level(scene.level.walls)
        self.space.gravity = (0, scene.gravity)
        self.space.on_collision(BULLET, None, begin=self.note_hit)
        self.bodies = dict(zip(scene.ids, add_boxes(self.space, scene.positions, scene.size), strict=True))
        self.bullet_ids: dict[pymunk.Shape, str] = {}
        self.spent: set[pymunk.Shape] = set()
        self.shots = 0
        for _ in range(scene.lead_in):
            self.space.step(DT)

    def note_hit(self, arbiter: pymunk.Arbiter, *_: object) -> None:
        self.spent.add(arbiter.shapes[0])

    def shoot(self, bullet: dict[str, Any]) -> None:
        """Adds a bullet. It is kinematic, since gravity must leave it alone."""
        body = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        body.position = bullet["position"]
        body.velocity = bullet["velocity"]
        shape = pymunk.Circle(body, bullet["radius"])
        shape.sensor = True
        shape.collision_type = BULLET
        shape.filter = pymunk.ShapeFilter(group=BULLET)  # So that bullets pass each other
        self.space.add(body, shape)
        self.shots += 1
        id = f"bullet-{self.shots}"
        self.bullet_ids[shape] = id
        self.bodies[id] = body

    def advance(self, frame: Frame) -> None:
        """Applies a frame, runs a tick, and removes the bullets that hit."""
        for id, wish in frame["inputs"].items():
            body = self.bodies[id]
            run, fall = body.velocity
            lift = -self.scene.jump_speed if wish["jump"] and abs(fall) < 1 else 0
            # A velocity that is set moves the body before any contact is solved, and so takes it into the walls.
            body.force = (wish["move"][0] * self.scene.speed - run) / DT, lift / DT
        for bullet in frame.get("add", ()):
            self.shoot(bullet)
        self.space.step(DT)
        while self.spent:
            shape = self.spent.pop()
            self.space.remove(shape, self.bodies.pop(self.bullet_ids.pop(shape)))

    def answer(self, frame: Any) -> Any:
        """Runs a frame's tick, and returns what the caller reads of it."""
        self.advance(frame)
        return [body.position for body in self.bodies.values()]

    def positions(self, answer: Any) -> list[Any]:
        """Returns the positions in an answer, the players' first."""
        return list(answer)

    def run(self) -> int:
        self.answers = [self.answer(frame) for frame in self.frames]
        return len(self.frames)

    def check(self) -> None:
        count = len(self.scene.ids)
        trail = np.array([self.positions(answer)[:count] for answer in self.answers])
        self.scene.check(trail, self.shots, flying=len(self.bullet_ids))


class PymunkJsonRoom(PymunkRoom):
    """The same, with each frame decoded and each state encoded by `json`, as a server would. It has no network."""

    def __init__(self) -> None:
        super().__init__()
        self.frames = [json.dumps(frame) for frame in self.frames]

    def answer(self, frame: Any) -> Any:
        self.advance(json.loads(frame))
        return json.dumps(
            {id: {"position": body.position, "velocity": body.velocity} for id, body in self.bodies.items()}
        )

    def positions(self, answer: Any) -> list[Any]:
        return [body["position"] for body in json.loads(answer).values()]
