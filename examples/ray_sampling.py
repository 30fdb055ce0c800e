"""Samples Platformer-v0 in Ray actors, with no server: weights go out, and whole rollouts come back.

python examples/ray_sampling.py --ray local --actors 2
"""

import argparse
import time

import gymnasium as gym
import numpy as np

from sweptbox_server.cluster.joining import joined

TASK = "sweptbox_gym:Platformer-v0"


class Sampler:
    """The policy runs beside its environments, so a call to the actor pays for many steps."""

    def __init__(self, index, num_envs):
        self.envs, self.random = gym.make_vec(TASK, num_envs), np.random.default_rng(index)
        self.observations, _ = self.envs.reset(seed=index * num_envs)  # A batch uses num_envs seeds from this one.
        self.ended = np.zeros(num_envs, bool)

    def sizes(self):
        return self.envs.single_observation_space.shape[0], self.envs.single_action_space.n

    def sample(self, weights, steps):
        """Arrays of shape (steps, num_envs, ...). A step that only restarts an ended episode is not `valid`."""
        rows = []
        for _ in range(steps):
            seen, valid = self.observations, ~self.ended
            logits = seen @ weights
            actions = (logits + self.random.gumbel(size=logits.shape)).argmax(axis=1)  # A draw from their softmax
            self.observations, rewards, terminated, truncated, _ = self.envs.step(actions)
            self.ended = terminated | truncated
            rows.append((seen, actions, rewards, terminated, truncated, valid))
        names = "observations", "actions", "rewards", "terminated", "truncated", "valid"
        return dict(zip(names, map(np.stack, zip(*rows, strict=True)), strict=True))


def run(flags):
    import ray  # Only now: it reads its settings when it is imported.

    kind = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(Sampler)  # num_cpus=1 would reserve a core for each.
    samplers = [kind.remote(index, flags.envs) for index in range(flags.actors)]
    weights = np.zeros(ray.get([sampler.sizes.remote() for sampler in samplers])[0], np.float32)
    for _ in range(flags.rounds):
        began, shared = time.perf_counter(), ray.put(weights)
        rollouts = ray.get([sampler.sample.remote(shared, flags.steps) for sampler in samplers])
        rewards = np.concatenate([rollout["rewards"] for rollout in rollouts], axis=1)
        rate = rewards.size / (time.perf_counter() - began)
        print(f"{rewards.size} steps, mean reward {rewards.mean():.5f}, {rate:,.0f} steps a second")
        # A trainer would update the weights here.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ray", default="local", help="a cluster's address, or local")
    for name, default in {"actors": 2, "envs": 256, "steps": 128, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    flags = parser.parse_args()
    with joined(flags.ray):
        run(flags)


if __name__ == "__main__":
    main()
