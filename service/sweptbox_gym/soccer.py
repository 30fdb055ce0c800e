"""Soccer-v0: two against two, seen from above. Each agent plays as if its goal were on the left."""

import numpy as np
from gymnasium.spaces import Box

from sweptbox import Batch, World
from sweptbox.definitions.batches import BatchStep
from sweptbox.tasks.streams import Streams
from sweptbox.tasks.task import Array, Task

HALF = np.array([100.0, 60.0])  # of the pitch, whose middle is the origin
MOUTH = 24.0  # half the width of a goal
DEPTH = 16.0  # of a goal
RUN = 60.0  # a player's speed
KICK = 160.0  # the speed of a kicked ball
REACH = 11.0  # the distance from which a kick works
SIDES = np.array([[1.0], [1.0], [-1.0], [-1.0]])  # along x, the way that each agent attacks
OTHERS = np.array([[1, 0, 3, 2], [2, 2, 0, 0], [3, 3, 1, 1]])  # each agent's mate, and then its two opponents
SCALES = SIDES / np.array([120, RUN, 120, KICK, 240, 240, 240])[:, None, None]  # blue's turn the pitch round


def _as_points(vectors: Array) -> Array:
    """Turns (worlds, bodies, 2) into (bodies, worlds) complex numbers: numpy is quickest along a long last axis."""
    return vectors.view(np.complex128)[..., 0].T.copy()


def _potential(points: Array) -> Array:
    """Returns the (agents, worlds) potential that shapes rewards: agents near the ball, and that near their target."""
    players = points[:4]
    ball = points[4]
    potential: Array = (0.25 * np.abs(ball - players) + np.abs(ball - SIDES * HALF[0])) / -HALF[0]
    return potential


class Soccer(Task):
    """An action is a move along x and y, and a kick if its third number is above zero."""

    agents = ("red_1", "red_2", "blue_1", "blue_2")
    moving = (*agents, "ball")
    action_space = Box(-1, 1, (3,), np.float32)
    observation_space = Box(-1, 1, (14,), np.float32)
    terms = ("goal",)
    max_episode_steps = 400
    view = 160.0
    colours = {"red": (255, 96, 80), "blue": (84, 170, 255), "ball": (255, 255, 255)}  # noqa: RUF012

    def worlds(self) -> list[World]:
        x, y = HALF.tolist()
        world = World(gravity=(0, 0), dt=0.05)
        walls = [(-x - DEPTH - 8, top, 2 * (x + DEPTH + 8), 8) for top in (-y - 8, y)]
        walls += [(left, top, DEPTH, y - MOUTH) for left in (-x - DEPTH, x) for top in (-y, MOUTH)]
        walls += [(left, -y, 8, 2 * y) for left in (-x - DEPTH - 8, x + DEPTH)]
        bodies = [
            {
                "id": id,
                "radius": 5,
                "layer": id[:-2],
                "position": (-50 * side, 20 * place - 30),
                "controller": {"speed": RUN},
            }
            for place, (id, side) in enumerate(zip(self.agents, SIDES[:, 0].tolist(), strict=True))
        ]
        ball = {"radius": 3, "layer": "ball", "movability": "lightweight", "damping": 0.4}
        bodies.append(ball | {"id": "ball", "response": "bounce", "restitution": 0.7})
        world.load_level({"solids": [{"rect": wall} for wall in walls], "bodies": bodies})
        return [world]

    def prepare(self, batch: Batch) -> None:
        self.promise = np.zeros((4, len(batch)))

    def reset(self, batch: Batch, where: Array, random: Streams) -> None:
        low = np.array([(-90, -50)] * 2 + [(15, -50)] * 2 + [(-5, -40)])
        high = [(-15, 50)] * 2 + [(90, 50)] * 2 + [(5, 40)]
        places = random.uniform(low, high, (len(batch), 5, 2))
        for number, id in enumerate(self.moving):
            batch.set(id, where=where, position=places[:, number])
        self.promise[:, where] = _potential(_as_points(places[where]))

    def act(self, batch: Batch, actions: Array) -> dict[str, Array]:
        points = _as_points(batch.get(self.moving))
        to_ball = points[4] - points[:4]
        push = (to_ball * ((actions[..., 2].T > 0) & (np.abs(to_ball) < REACH))).sum(axis=0)
        kicked = push != 0
        if kicked.any():
            push[kicked] *= KICK / np.abs(push[kicked])
            batch.set("ball", where=kicked, velocity=push.view(float).reshape(-1, 2))
        moves = np.empty((len(batch), 4, 2))
        moves[..., 0] = actions[..., 0] * SIDES.T
        moves[..., 1] = actions[..., 1] * SIDES.T
        return {"move": moves}

    def judge(self, batch: Batch, events: BatchStep) -> tuple[Array, Array, dict[str, Array]]:
        points = _as_points(batch.get(self.moving))
        across = points[4].real
        before = self.promise
        self.promise = _potential(points)
        scored = np.abs(across) > HALF[0] + 3
        goals = SIDES * (scored * np.sign(across))
        return (goals + self.promise - before).T, scored, {"goal": goals.T}

    def observe(self, batch: Batch) -> Array:
        points = _as_points(batch.get(self.moving))
        speeds = _as_points(batch.get(self.moving, "velocity"))
        players = points[:4]
        seen = np.empty((7, 4, len(batch)), np.complex64)
        seen[0] = players
        seen[1] = speeds[:4]
        seen[2] = points[4] - players
        seen[3] = speeds[4]
        seen[4:] = players[OTHERS] - players
        numbers = seen.view(np.float32)
        numbers *= SCALES.astype(np.float32)
        numbers.clip(-1, 1, out=numbers)
        return seen.T.copy().view(np.float32)
