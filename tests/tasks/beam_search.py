"""Solves generated levels by beam search on a `Batch`, and plays each plan in the environment to check it.

python tests/tasks/beam_search.py --task Push-v0 --difficulty hard --count 20
"""

import argparse
import sys
from collections import Counter
from itertools import permutations

import gymnasium as gym
import numpy as np

from sweptbox import Batch

TICKS = 5  # for each action
WIDTH = 200  # of the beam, for each number of boosts spent: those who spend them early must not crowd out the rest
GRAIN = 12  # units: states nearer than this count as the same
ACTIONS = np.arange(9)  # the Platformer's other three drop through platforms, which no level needs
AXIS = np.array([0, -1, 1])


def inputs(actions, pushes):
    """What the environment does with these actions."""
    across = AXIS[actions % 3, None]
    other = actions[:, None] // 3
    if pushes:
        return {"move": np.stack([across, AXIS[other]], axis=2)}
    return {"move": np.stack([across, 0 * across], axis=2), "jump": other == 1, "boost": other == 2}


def pushing_cost(player, balls, buttons):
    """How far the balls are from their buttons at best, and whether all are on them."""
    gaps = np.stack(
        [np.linalg.norm(balls - buttons[:, order], axis=2) for order in permutations(range(balls.shape[1]))]
    )
    gaps = gaps[gaps.sum(axis=2).argmin(axis=0), np.arange(len(balls))]
    placed = gaps < 18
    walk = np.where(placed, np.inf, np.linalg.norm(balls - player[:, None], axis=2)).min(axis=1)
    return (gaps + 200).sum(axis=1, where=~placed) + walk / 4, placed.all(axis=1)


def search(world, max_steps=300):
    """A list of actions that wins, or None."""
    layers = np.array([body.layer for body in world.bodies().values()])
    player = np.flatnonzero(layers == "player")[0]
    balls = layers == "ball"
    pushes = balls.any()
    floor = world.report.bounds[3]
    boosts = world.body("player").controller.boosts
    batch = Batch([world])
    plans = np.zeros((1, 0), int)
    seen = set()
    for _ in range(max_steps):
        parents = np.repeat(np.arange(len(batch)), len(ACTIONS))
        actions = np.tile(ACTIONS, len(batch))
        batch = batch.take(parents)
        plans = np.column_stack([plans[parents], actions])
        step = batch.step(TICKS, until=["goal", "hazard"], **inputs(actions, pushes))
        places = batch.positions
        worlds = np.arange(len(batch))
        lost = np.isin(worlds, step.world[layers[step.body] == "hazard"]) | (places[:, player, 1] > floor)
        spent = np.minimum((plans // 3 == 2).sum(axis=1), boosts)
        if pushes:
            cost, won = pushing_cost(places[:, player], places[:, balls], places[:, layers == "button"])
            states = np.column_stack([places[:, player], places[:, balls].reshape(len(batch), -1)]) // GRAIN
        else:
            cost = -places[:, player, 0]
            won = step.stopped
            states = np.column_stack([places[:, player] // GRAIN, batch.velocities[:, player, 1] // 200, spent])
        if (won & ~lost).any():
            return plans[(won & ~lost).argmax()].tolist()
        kept = []
        counts = Counter()
        for row in sorted(worlds[~lost], key=cost.__getitem__):
            if counts[spent[row]] < WIDTH and (state := states[row].tobytes()) not in seen:
                seen.add(state)
                kept.append(row)
                counts[spent[row]] += 1
        if not kept:
            break
        batch = batch.take(kept)
        plans = plans[kept]
    return None


def solves(env, level):
    env.reset(options={"level": level})
    for action in search(env.unwrapped.batch.world()) or []:
        *_, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            return info["is_success"]
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="Platformer-v0", choices=["Platformer-v0", "Push-v0"])
    parser.add_argument("--difficulty", default="easy", choices=["easy", "medium", "hard"])
    parser.add_argument("--split", default="test", choices=["train", "test"])
    parser.add_argument("--count", type=int, default=10)
    levels = vars(parser.parse_args())
    env = gym.make(f"sweptbox_gym:{levels.pop('task')}", levels=levels, ticks_per_step=TICKS)
    failed = [level for level in range(levels["count"]) if not solves(env, level)]
    print(f"solved {levels['count'] - len(failed)} of {levels['count']} levels")
    sys.exit(f"found no way through the levels {failed}" if failed else 0)


if __name__ == "__main__":
    main()
