"""Draws the pictures of physics.md from real runs: python docs/images/draw.py. Needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

from sweptbox import World

FOLDER = Path(__file__).parent
INK, BLUE, ORANGE = "#333c4a", "#2b7bd6", "#e08a1e"


def show(axes, world, path, title):
    for (x0, y0, x1, y1), one_way in zip(world.edges, world.one_way, strict=True):
        axes.plot([x0, x1], [y0, y1], color=ORANGE if one_way else INK, linewidth=2)
    size = np.array(world.body("a").size)
    axes.plot(*np.transpose(path), ".-", color=BLUE, markersize=4, linewidth=1)
    for centre, alpha in (path[0], 0.25), (path[-1], 0.7):
        axes.add_patch(Rectangle(centre - size / 2, *size, color=BLUE, alpha=alpha))
    axes.set(title=title, aspect="equal")
    axes.invert_yaxis()
    axes.axis("off")


def run(world, ticks, **pressed):
    path = [world.positions[0]]
    for tick in range(ticks):
        world.step(inputs={"a": pressed} if pressed and tick == 0 else None)
        path.append(world.positions[0])
    return path


def responses():
    figure, row = plt.subplots(1, 3, figsize=(10, 2.6), layout="tight")
    for axes, response in zip(row, ("slide", "stop", "bounce"), strict=True):
        world = World(gravity=(0, 900))
        thrown = {"id": "a", "size": (12, 12), "position": (10, -70), "velocity": (130, -40), "restitution": 0.7}
        world.load_level(solids=[{"rect": (0, 0, 170, 10)}], bodies=[thrown | {"response": response}])
        show(axes, world, run(world, 64), response)
        axes.set_ylim(14, -84)
    figure.savefig(FOLDER / "responses.png", dpi=90)


def walking():
    world = World()
    hill = {"polygon": [(50, 0), (90, -40), (120, -40), (190, 0)]}
    solids = [
        {"rect": (0, 0, 520, 10)},
        hill,
        {"rect": (230, -6, 290, 6)},
        {"rect": (380, -70, 120, 4), "one_way": True},
    ]
    walker = {"id": "a", "size": (16, 16), "position": (12, -8), "controller": {"step_up": 6}}
    world.load_level(solids=solids, bodies=[walker])
    figure, axes = plt.subplots(figsize=(10, 2.6), layout="tight")
    show(axes, world, run(world, 68, move=(1, 0)) + run(world, 32, jump=True), "one dot for each tick")
    figure.savefig(FOLDER / "walking.png", dpi=90)


if __name__ == "__main__":
    responses()
    walking()
