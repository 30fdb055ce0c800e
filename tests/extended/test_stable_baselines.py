"""The adapter and the training example, against the real library."""

import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from sweptbox_gym.sb3 import SweptboxVecEnv
from tasks.task_tools import FEW, TASKS, random_actions

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_ppo.py"
MANUAL = Path(__file__).parents[2] / "docs" / "learning.md"
OPTIONS = {"levels": FEW, "ticks_per_step": 8, "max_episode_steps": 25}


@pytest.mark.parametrize("task", TASKS)
def test_check_env(task):
    check_env(gym.make(f"sweptbox_gym:{task}", **OPTIONS))


@pytest.mark.parametrize("remote", [False, True])
def test_the_adapter_equals_the_librarys_own_batch_of_monitors(remote, server_url):
    ours = SweptboxVecEnv("Platformer-v0", 4, url=server_url if remote else None, **OPTIONS)
    theirs = DummyVecEnv([lambda: Monitor(gym.make("sweptbox_gym:Platformer-v0", **OPTIONS))] * 4)
    for envs in (ours, theirs):
        envs.seed(7)
        envs.set_options([{"level": level} for level in (-1, -1, -1, 3)])
    np.testing.assert_array_equal(ours.reset(), theirs.reset(), strict=True)
    ends = set()
    for actions in random_actions("Platformer-v0", 200, 4):
        *arrays, infos = ours.step(actions)
        *expected_arrays, expected_infos = theirs.step(actions)
        for array, expected in zip(arrays, expected_arrays, strict=True):
            np.testing.assert_array_equal(array, expected, strict=True)
        for info, expected in zip(infos, expected_infos, strict=True):
            if "episode" in expected:
                ends.add(expected["TimeLimit.truncated"])
                expected["episode"] |= {
                    "r": pytest.approx(expected["episode"]["r"], abs=1e-6),
                    "t": info["episode"]["t"],
                }
                np.testing.assert_array_equal(info.pop("terminal_observation"), expected.pop("terminal_observation"))
            assert info == expected
        assert ours.reset_infos == theirs.reset_infos
    assert ends == {False, True}
    ours.close()


def test_it_trains_evaluates_and_renders_under_the_librarys_wrappers():
    envs = VecNormalize(VecFrameStack(SweptboxVecEnv("Push-v0", 4, render_mode="rgb_array", **OPTIONS), 2))
    model = PPO("MlpPolicy", envs, n_steps=32, seed=0, device="cpu").learn(256)
    assert max(episode["l"] for episode in model.ep_info_buffer) == 25
    assert len(evaluate_policy(model, envs, 8, return_episode_rewards=True)[0]) == 8
    assert envs.render().shape[2] == 3


def test_the_manuals_example_runs():
    (code,) = re.findall(r"```python\n(from stable_baselines3.*?)```", MANUAL.read_text(), re.DOTALL)
    names = {}
    exec(code, names)
    assert names["envs"].batch.world().tick > 0


def test_the_example_learns_to_win_unseen_levels(tmp_path):
    printed = subprocess.check_output([sys.executable, EXAMPLE, "--out", tmp_path], text=True, timeout=1800)
    learned, random = map(float, re.search(r"won: ([\d.]+)%, against ([\d.]+)%", printed).groups())
    assert learned >= 80
    assert random < 20
    assert {path.name for path in tmp_path.iterdir()} == {"ppo-curve.png", "ppo-replay.gif", "ppo-model.zip"}
