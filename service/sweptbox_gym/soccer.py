"""Soccer-v0: two against two, seen from above. Each agent plays as if its goal were on the left."""

import numpy as np
from gymnasium.spaces import Box

from sweptbox import Batch, World
from sweptbox.batch import BatchStep
from sweptbox.tasks.streams import Streams
from sweptbox_gym.task import Array, Task

HALF = np.array([100.0, 60.0])  # of the pitch, whose middle is the origin
MOUTH, DEPTH = 24.0, 16.0  # half the width of a goal, and its depth
RUN, KICK, REACH = 60.0, 160.0, 11.0  # two speeds, and the distance from which a kick works
SIDES = np.array([1.0, 1.0, -1.0, -1.0])  # along x, the way that each agent attacks
OTHERS = np.array([[1, 2, 3], [0, 2, 3], [3, 0, 1], [2, 0, 1]])  # for each agent: its mate, and then its opponents
# For each agent and number of its observation. Blue's are negative, which turns the pitch round.
SCALES = (SIDES[:, None] / np.repeat([120, RUN, 120, KICK, 240, 240, 240], 2)).astype(np.float32)


def _as_points(vectors: Array) -> Array:
    """Views vectors as complex numbers, with which lengths and half turns are one operation each."""
    return vectors.view(np.complex128)[..., 0]


def _promise(players: Array, ball: Array) -> Array:
    """Grows as an agent nears the ball, and as the ball nears the goal that it attacks."""
    promise: Array = (0.25 * np.abs(ball - players) + np.abs(ball - SIDES * HALF[0])) / -HALF[0]
    return promise


class Soccer(Task):
    """An action is a move along x and y, and a kick if its third number is above zero."""

    agents = ("red_1", "red_2", "blue_1", "blue_2")
    action_space = Box(-1, 1, (3,), np.float32)
    observation_space = Box(-1, 1, (14,), np.float32)
    terms = ("goal",)
    max_episode_steps = 200
    view = 160.0
    colours = {"red": (255, 96, 80), "blue": (84, 170, 255), "ball": (255, 255, 255)}  # noqa: RUF012

    def worlds(self) -> list[World]:
        (x, y), world = HALF.tolist(), World(gravity=(0, 0), dt=0.1)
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
            for place, (id, side) in enumerate(zip(self.agents, SIDES.tolist(), strict=True))
        ]
        ball = {"radius": 3, "layer": "ball", "movability": "lightweight", "damping": 0.4}
        bodies.append(ball | {"id": "ball", "response": "bounce", "restitution": 0.7})
        world.load_level({"solids": [{"rect": wall} for wall in walls], "bodies": bodies})
        return [world]

    def prepare(self, batch: Batch) -> None:
        self.promise = np.zeros((len(batch), 4))  # of each agent's position before a step

    def reset(self, batch: Batch, where: Array, random: Streams) -> None:
        places = random.uniform((-90, -50), (-15, 50), (len(batch), 4, 2)) * SIDES[:, None]
        ball = random.uniform((-5, -40), (5, 40))
        for number, id in enumerate(self.agents):
            batch.set(id, where=where, position=places[:, number])
        batch.set("ball", where=where, position=ball)
        self.promise[where] = _promise(_as_points(places[where]), _as_points(ball[where])[:, None])

    def _look(self, batch: Batch, field: str) -> tuple[Array, Array]:
        """The agents' (worlds, 4) and the ball's (worlds, 1) positions or velocities."""
        points = _as_points(batch.get((*self.agents, "ball"), field))
        return points[:, :4], points[:, 4:]

    def act(self, batch: Batch, actions: Array) -> dict[str, Array]:
        players, ball = self._look(batch, "position")
        to_ball = ball - players
        kicks = (actions[..., 2] > 0) & (to_ball.real**2 + to_ball.imag**2 < REACH**2)
        if kicks.any():
            push = (to_ball * kicks).sum(axis=1)
            push *= KICK / np.maximum(np.abs(push), 1e-9)
            batch.set("ball", where=kicks.any(axis=1), velocity=push.view(np.float64).reshape(-1, 2))
        return {"move": actions[..., :2] * SIDES[:, None]}

    def judge(self, batch: Batch, events: BatchStep) -> tuple[Array, Array, dict[str, Array]]:
        players, ball = self._look(batch, "position")
        scored = np.abs(ball.real) > HALF[0] + 3
        goals, before, self.promise = scored * np.sign(ball.real) * SIDES, self.promise, _promise(players, ball)
        return goals + self.promise - before, scored[:, 0], {"goal": goals}

    def observe(self, batch: Batch) -> Array:
        (players, ball), (running, rolling) = self._look(batch, "position"), self._look(batch, "velocity")
        seen = np.empty((len(batch), 4, 7), np.complex64)
        seen[..., 0], seen[..., 1], seen[..., 2], seen[..., 3] = players, running, ball - players, rolling
        seen[..., 4:] = players[:, OTHERS] - players[..., None]
        numbers: Array = seen.view(np.float32)
        numbers *= SCALES
        return numbers.clip(-1, 1, out=numbers)
