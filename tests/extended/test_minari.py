"""Minari records the environments as they are, and makes them again from a data set."""

import gc

import gymnasium as gym
import minari
import numpy as np
import pytest

from tasks.task_tools import FEW

ABOUT = {
    "algorithm_name": "random",
    "author": "tests",
    "author_email": "tests@example.org",
    "code_permalink": "tests/extended/test_minari.py",
    "description": "Random play.",
}


@pytest.mark.filterwarnings("ignore:Implicitly cleaning up:ResourceWarning")  # Minari's own temporary folder
@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize(("id", "options"), [("Platformer-v1", {"levels": FEW}), ("Courtyard-v0", {})])
def test_a_recorded_episode_repeats_from_its_seed(id, options, remote, server_url, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gym.make(f"sweptbox_gym:{id}", max_episode_steps=5, url=server_url if remote else None, **options)
    collector = minari.DataCollector(env, record_infos=True)
    for _ in range(24):  # It draws a seed of 64 bits for each.
        collector.reset()
        while not any(collector.step(collector.action_space.sample())[2:4]):
            pass
    dataset = collector.create_dataset("sweptbox/random-v0", eval_env=env.spec, **ABOUT)
    collector.close()
    del collector
    gc.collect()

    seeds = [int(episode["seed"]) for episode in dataset.storage.get_episode_metadata(range(24))]
    assert max(seeds) >= 2**63
    with dataset.recover_environment() as again:
        for episode, seed in zip(dataset.iterate_episodes(), seeds, strict=True):
            seen = [again.reset(seed=seed)[0], *(again.step(action)[0] for action in episode.actions)]
            np.testing.assert_array_equal(episode.observations, seen)
            assert len(episode.infos["terms"]["goal"]) == len(seen)
