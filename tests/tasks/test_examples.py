"""The rules of the example tasks."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

from sweptbox.tasks.trees import take_rows
from sweptbox_gym import make_vec, parallel_env
from tasks.task_tools import assert_same

EXAMPLES = Path(__file__).parents[2] / "examples"
HIDE_AND_SEEK = runpy.run_path(str(EXAMPLES / "hide_and_seek.py"))
MINER = runpy.run_path(str(EXAMPLES / "miner.py"))
HIDERS = HIDE_AND_SEEK["HIDERS"]
STAND = {"seeker_0": [0, 1, 0], "seeker_1": [0, 1, 0], **dict.fromkeys(HIDERS, 0)}
FIRE = STAND | {"seeker_0": [0, 1, 1]}


@pytest.mark.parametrize(("name", "words"), [("hide_and_seek.py", "seeker hits 0."), ("miner.py", "play finds 1.")])
def test_an_example_is_short_and_runs(name, words, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert words in capsys.readouterr().out
    assert len((EXAMPLES / name).read_text().splitlines()) <= 100


def test_hide_and_seek_passes_pettingzoo_s_test():
    parallel_api_test(parallel_env(HIDE_AND_SEEK["HideAndSeek"](), max_episode_steps=30), num_cycles=100)


def test_a_seeker_sees_and_hits_a_hider_again_and_again_but_not_through_a_crate():
    env = parallel_env(HIDE_AND_SEEK["HideAndSeek"]())
    env.reset(seed=0)
    batch = env.batch.batch
    batch.set("seeker_0", position=(80, 50))
    env.batch.task.headings[:] = 0
    for crate, is_in_the_way in (((100, 25), False), ((100, 25), False), ((97, 50), True)):
        batch.set("crate_0", position=crate)
        batch.set(HIDERS, position=[[(115, 50), (20, 180), (40, 180)]])
        observations, *_, infos = env.step(STAND)
        assert observations["seeker_0"]["hiders"].any() == observations["hider_0"][2].any() != is_in_the_way
        assert infos["seeker_0"]["action_mask"][-1]
        _, rewards, _, _, infos = env.step(FIRE)
        assert not infos["seeker_0"]["action_mask"][-1]
        assert rewards["seeker_0"] == -rewards["hider_0"] == (not is_in_the_way)
        assert (batch.get("hider_0").tolist() == [[115, 50]]) == is_in_the_way
        for _ in range(HIDE_AND_SEEK["RELOAD_STEPS"]):
            env.step(STAND)


def test_a_game_of_hide_and_seek_does_not_depend_on_its_batch():
    many, alone = (parallel_env(HIDE_AND_SEEK["HideAndSeek"](), count, max_episode_steps=150) for count in (16, 1))
    many.reset(seed=0)
    alone.reset(seed=3)
    for number, agent in enumerate(many.agents):
        many.action_space(agent).seed(number)
    hits = 0
    for _ in range(600):
        actions = {agent: many.action_space(agent).sample() for agent in many.agents}
        expected = alone.step(take_rows(actions, slice(3, 4)))
        assert_same(take_rows(many.step(actions)[0], slice(3, 4)), expected[0])
        hits -= sum(expected[1][id].item() for id in HIDERS)
    assert hits > 0


def test_the_miner_s_mask_allows_just_the_actions_that_do_something():
    envs = make_vec(MINER["Miner"](), 64)
    _, infos = envs.reset(seed=0)
    batch = envs.batch.batch
    first_dirt = batch.get(MINER["DIRT"], "active")
    for actions in np.random.default_rng(0).integers(8, size=(40, 64)):
        allowed = infos["action_mask"][np.arange(64), actions] == 1
        place, dirt = batch.get("player"), batch.get(MINER["DIRT"], "active").sum(axis=1)
        observations, *_, infos = envs.step(actions)
        assert observations in envs.observation_space
        assert np.abs(batch.get("player") - place).sum(axis=1) == pytest.approx(16 * (allowed & (actions < 4)))
        assert (dirt - batch.get(MINER["DIRT"], "active").sum(axis=1) == allowed & (actions >= 4)).all()
    envs.reset()
    assert (batch.get(MINER["DIRT"], "active") != first_dirt).mean() == pytest.approx(0.48, abs=0.03)
