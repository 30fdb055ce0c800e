"""How well PPO learns each task, beside simple policies: python benchmarks/learning.py [ROW ...] [--seed N]

Needs the `train` extra. Each row trains once on one core, and plays unseen episodes with its most likely actions.
"""

import argparse
import runpy
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from sweptbox_gym import make_vec
from sweptbox_gym.sb3 import SweptboxVecEnv

EPISODES = 400
DIFFICULTIES = ("easy", "medium", "hard")
SETTINGS = {"n_steps": 32, "batch_size": 1024, "n_epochs": 4, "gamma": 0.98, "ent_coef": 0.01, "device": "cpu"}
TIMING = {"ticks_per_step": 4, "max_episode_steps": 300}
Miner = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "miner.py"))["Miner"]


def train(task, steps, seed, **options):
    began = time.process_time()
    model = PPO("MlpPolicy", SweptboxVecEnv(task, 256, **options), lambda left: 2e-3 * left, seed=seed, **SETTINGS)
    model.learn(steps)
    print(f"{task}: {steps:,} steps in {time.process_time() - began:.0f} s of CPU")
    return lambda observations: model.predict(observations, deterministic=True)[0]


def goals(envs, policy, **options):
    """The term `goal` at the end of each environment's first episode."""
    observations, _ = envs.reset(seed=10**6, options=options)
    playing = np.ones(envs.num_envs, bool)
    scores = np.zeros(envs.num_envs)
    while playing.any():
        observations, _, terminated, truncated, infos = envs.step(policy(observations))
        scores += playing * infos["terms"]["goal"]
        playing &= ~(terminated | truncated)
    return scores


def at_random(envs):
    envs.action_space.seed(0)
    return lambda observations: envs.action_space.sample()


def reflexes(observations):
    """Runs right; jumps at a gap, hazard or wall; boosts when it falls with nothing below; brakes to land safely."""
    cells = observations[:, 11:].reshape(-1, 9, 11)
    falling = observations[:, 1]
    grounded = observations[:, 8] > 0
    floors, hazards = (cells[:, 5:] > 0).any(axis=1), cells < -0.9  # by column, of which the player's is 5
    jumps = ~floors[:, 6] | hazards[:, 4, 6:8].any(axis=1) | (cells[:, 4, 6] > 0.9)
    boosts = (falling >= 0.6) & ~floors[:, 5:7].any(axis=1)
    safe = floors[:, 5] & (cells[:, 5:, 5] >= 0).all(axis=1)
    brakes = ~grounded & (falling > 0) & safe & (~floors[:, 7] | hazards[:, 4:, 6:8].any(axis=(1, 2)))
    return np.where(brakes, 0, 2) + 3 * np.where(grounded, jumps, 2 * boosts)


def platformer(name, policy_for):
    shares = []
    for difficulty in DIFFICULTIES:
        envs = make_vec(
            "Platformer-v1", EPISODES, levels={"difficulty": difficulty, "split": "test", "count": EPISODES}
        )
        shares.append(f"{difficulty} {goals(envs, policy_for(envs), level=np.arange(EPISODES)).mean():.0%}")
    print(f"{name} wins", ", ".join(shares))


def baselines(seed):
    platformer("Random play", at_random)
    platformer("The script", lambda envs: reflexes)


def learn_levels(task, difficulty, seed):
    policy = train(task, 2_500_000, seed, levels={"difficulty": difficulty, "count": 3000}, **TIMING)
    platformer(f"PPO after {difficulty} levels", lambda envs: policy)


def soccer(seed):
    policy = train("Soccer-v0", 5_000_000, seed)
    envs = make_vec("Soccer-v0", 4 * EPISODES)
    random = at_random(envs)
    is_red = (np.arange(envs.num_envs) % 4 < 2)[:, None]
    for name, red in ("PPO", policy), ("Random play", random):
        scores = goals(envs, lambda seen, red=red: np.where(is_red, red(seen), random(seen)))[::4]
        print(f"{name} against random play wins {(scores > 0).mean():.0%}, and loses {(scores < 0).mean():.0%}")


def courtyard(seed):
    policy = train("Courtyard-v0", 1_500_000, seed)
    envs = make_vec("Courtyard-v0", EPISODES)
    print(f"PPO wins {goals(envs, policy).mean():.0%}, and random play {goals(envs, at_random(envs)).mean():.0%}")


def mine(name, policy):
    """Plays each environment's first episode with a policy that is given the masks."""
    envs = make_vec(Miner(), EPISODES)
    observations, infos = envs.reset(seed=10**6)
    playing = np.ones(EPISODES, bool)
    gems = np.zeros(EPISODES)
    wins = np.zeros(EPISODES, bool)
    while playing.any():
        observations, _, terminated, truncated, infos = envs.step(policy(observations, infos["action_mask"]))
        gems += playing * infos["terms"]["gems"]
        wins |= playing & infos["is_success"]
        playing &= ~(terminated | truncated)
    print(f"{name} finds {gems.mean():.2f} gems, and all of them in {wins.mean():.0%} of the episodes")


def miner(seed):
    steps = 300_000
    began = time.process_time()
    envs = SweptboxVecEnv(Miner(), 256)
    model = MaskablePPO("MultiInputPolicy", envs, lambda left: 2e-3 * left, seed=seed, **SETTINGS).learn(steps)
    print(f"Miner: {steps:,} steps in {time.process_time() - began:.0f} s of CPU")
    mine("MaskablePPO", lambda seen, allowed: model.predict(seen, action_masks=allowed, deterministic=True)[0])
    random = np.random.default_rng(0)
    mine(
        "Random play among the allowed actions",
        lambda seen, allowed: (allowed * random.random(allowed.shape)).argmax(1),
    )


ROWS = {"baselines": baselines, "soccer": soccer, "courtyard": courtyard, "miner": miner} | {
    f"{version}-{name}": partial(learn_levels, f"Platformer-{version}", difficulty)
    for version in ("v0", "v1")
    for name, difficulty in (("medium", "medium"), ("hard", "hard"), ("mixed", DIFFICULTIES))
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for row in arguments.rows or ROWS:
        ROWS[row](arguments.seed)
