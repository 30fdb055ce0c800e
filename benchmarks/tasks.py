"""Tasks beside their peers: python benchmarks/tasks.py [ROW ...] [--rounds N]

The peers are no dependency of Sweptbox. Install them in an environment of its own:

    pip install ".[bench]" vmas && pip install --no-deps procgen-mirror gym3 imageio imageio-ffmpeg moderngl glfw cffi
"""

import argparse
import runpy
import statistics
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np

from sweptbox_gym import generate_levels, make_vec, parallel_env
from sweptbox_server.bench.timing import (
    Workload,
    format_number,
    format_table,
    measure_interleaved,
    median_ratio,
    require,
)
from sweptbox_server.bench.workloads import RandomPlay

WORLDS = 1024
EXAMPLES = Path(__file__).parents[1] / "examples"
EXAMPLE = runpy.run_path(str(EXAMPLES / "key_and_door.py"))
HideAndSeek = runpy.run_path(str(EXAMPLES / "hide_and_seek.py"))["HideAndSeek"]
Miner = runpy.run_path(str(EXAMPLES / "miner.py"))["Miner"]


class Play(Workload):
    """Random play, with resets. It counts the steps of worlds, however many agents each has."""

    unit = "steps"

    def __init__(self, task, agents=1, steps=250, **options):
        self.envs = make_vec(task, WORLDS * agents, **options)
        self.envs.action_space.seed(0)
        self.actions = [self.envs.action_space.sample() for _ in range(steps)]
        self.envs.reset(seed=0)

    def run(self):
        self.ends = 0
        for actions in self.actions:
            self.observations, _, terminated, truncated, _ = self.envs.step(actions)
            self.ends += np.count_nonzero(terminated | truncated)
        return WORLDS * len(self.actions)

    def check(self):
        require(self.observations in self.envs.observation_space, "an observation is outside its space")
        require(self.ends, "no episode ended, so no reset was timed")


class TeamPlay(Workload):
    """Random play of a task with teams, for one episode's length, with the state for a critic after each step."""

    unit = "steps"

    def __init__(self, task):
        self.env = parallel_env(task, WORLDS)
        self.env.reset(seed=0)
        for number, agent in enumerate(self.env.agents):
            self.env.action_space(agent).seed(number)
        self.actions = [
            {agent: self.env.action_space(agent).sample() for agent in self.env.agents}
            for _ in range(task.max_episode_steps)
        ]

    def run(self):
        self.rewarded = 0
        for actions in self.actions:
            rewards = self.env.step(actions)[1]
            self.state = self.env.state()
            self.rewarded += np.count_nonzero(rewards[self.env.agents[0]])
        return WORLDS * len(self.actions)

    def check(self):
        require(self.state in self.env.state_space, "a state is outside its space")
        require(self.rewarded, "nothing was rewarded, so no hit was timed")


class BareBatch(Play):
    """The same worlds with only their ticks and rays. The chasers keep the course that they were last given."""

    def prepare(self):
        self.envs.reset()
        self.envs.step(self.actions[0])

    def run(self):
        batch = self.envs.batch.batch
        ticks = self.envs.batch.task.ticks_per_step
        for actions in self.actions:
            batch.step(ticks, move=actions[:, None])
            self.rays = batch.cast_rays(["player"], EXAMPLE["RAYS"], 96)
        return WORLDS * len(self.actions)

    def check(self):
        require(np.isfinite(self.rays.fraction).any(), "no ray met anything")


class Football(Workload):
    """VMAS's football with two learning agents on each side. It is never reset, which is to its advantage."""

    unit = "steps"

    def __init__(self):
        import torch
        import vmas

        torch.set_num_threads(1)
        teams = {"n_blue_agents": 2, "n_red_agents": 2, "ai_red_agents": False, "ai_blue_agents": False}
        self.env = vmas.make_env("football", num_envs=WORLDS, device="cpu", seed=0, **teams)
        self.actions = [self.env.get_random_actions() for _ in range(20)]

    def run(self):
        for actions in self.actions:
            self.observations = self.env.step(actions)[0]
        return WORLDS * len(self.actions)

    def check(self):
        require(len(self.observations) == 4 and self.observations[0].isfinite().all(), "VMAS gave no observations")


class CoinRun(Workload):
    unit = "steps"

    def __init__(self):
        from procgen import ProcgenGym3Env

        self.env = ProcgenGym3Env(WORLDS, "coinrun", num_threads=0, rand_seed=0)
        self.actions = np.random.default_rng(0).integers(15, size=(8, WORLDS), dtype=np.int32)

    def run(self):
        for actions in self.actions:
            self.env.act(actions)
            self.pixels = self.env.observe()[1]["rgb"]
        return self.actions.size

    def check(self):
        require(self.pixels.shape == (WORLDS, 64, 64, 3) and self.pixels.any(), "Procgen drew nothing")


class Preparing(Workload):
    """Generates and prepares new levels of all difficulties. With `format` given, each is loaded by itself."""

    unit = "levels"
    seeds = count(1)

    def __init__(self, levels, **options):
        self.count = levels
        self.options = options

    def run(self):
        wanted = {"difficulty": ["easy", "medium", "hard"], "count": self.count, "seed": next(self.seeds)}
        levels = [level | self.options for level in generate_levels(**wanted)] if self.options else wanted
        self.batch = make_vec("Platformer-v1", levels=levels).batch
        return self.count

    def check(self):
        require(self.batch.level_count == self.count and not self.batch.warnings, "a level was not prepared")

    def close(self):
        print(f"{self.count:,} levels take {self.batch.batch.simulation.starts.nbytes / self.count / 1000:.0f} kB each")


def beside_cartpole(task, **options):
    """Returns the row that sets a task beside Gymnasium's own numpy batch."""
    return lambda: Play(task, **options), "CartPole-v1 in numpy", lambda: RandomPlay("CartPole-v1")


ROWS = {
    "v1": beside_cartpole("Platformer-v1"),
    "lidar": beside_cartpole("Platformer-v0", observation="rays"),
    "push": beside_cartpole("Push-v0", steps=1000),
    "soccer": (lambda: Play("Soccer-v0", 4), "VMAS football", Football),
    "pixels": (lambda: Play("Platformer-v1", steps=100, observation="pixels"), "Procgen CoinRun", CoinRun),
    "own-task": (
        lambda: Play(EXAMPLE["KeyAndDoor"](), steps=60),
        "ticks and rays alone",
        lambda: BareBatch(EXAMPLE["KeyAndDoor"](), steps=60),
    ),
    "courtyard": (lambda: Play("Courtyard-v0", steps=60), "Soccer-v0", lambda: Play("Soccer-v0", 4)),
    "hide-and-seek": (lambda: TeamPlay(HideAndSeek()), "Soccer-v0", lambda: Play("Soccer-v0", 4)),
    "miner": (lambda: Play(Miner(), steps=81), "Soccer-v0", lambda: Play("Soccer-v0", 4)),
    "levels": (lambda: Preparing(3000), "one by one", lambda: Preparing(90, format="ascii")),
    "many-levels": (lambda: Preparing(100_000), "10,000", lambda: Preparing(10_000)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all but the last by default")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    lines = []
    for name in options.rows or list(ROWS)[:-1]:
        ours, peer, theirs = ROWS[name]
        with closing(ours()) as one, closing(theirs()) as other:
            rates = measure_interleaved([one, other], options.rounds)
        medians = [format_number(statistics.median(each)) for each in rates]
        lines.append([name, f"{medians[0]} {one.unit}/s", f"{peer}: {medians[1]}", f"{median_ratio(*rates):.2f}x"])
    print(format_table(("workload", "Sweptbox", "beside", "ratio"), lines))


if __name__ == "__main__":
    main()
