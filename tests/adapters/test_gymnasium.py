import copy
from contextlib import closing
from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from PIL import Image, ImageSequence

from sweptbox import InvalidInput
from sweptbox_gym import save_gif
from tasks.task_tools import FEW, RIGHT, TASKS, assert_same, flat, random_actions

PLATFORMER = "sweptbox_gym:Platformer-v0"


@pytest.fixture(params=["local", "remote"])
def place(request):
    return {"url": request.getfixturevalue("server_url")} if request.param == "remote" else {}


@pytest.mark.parametrize("observation", ["tiles", "rays"])
@pytest.mark.parametrize("task", TASKS)
def test_check_env(task, observation, place):
    with gym.make(f"sweptbox_gym:{task}", levels=FEW, observation=observation, **place) as env:
        # It would leave open the environments that it makes to render.
        check_env(env.unwrapped, skip_render_check=bool(place))


@pytest.mark.slow
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("task", TASKS)
def test_the_native_batch_equals_a_sync_vector_env(task, mode, place):
    id = f"sweptbox_gym:{task}"
    options = {"levels": FEW, "ticks_per_step": 8, "max_episode_steps": 25}
    sync = gym.make_vec(id, 6, "sync", {"autoreset_mode": mode}, **options)
    ends = np.zeros(2)
    with closing(gym.make_vec(id, 6, autoreset_mode=mode, **options, **place)) as native:
        for name in (
            "observation_space",
            "action_space",
            "single_observation_space",
            "single_action_space",
            "metadata",
        ):
            assert getattr(native, name) == getattr(sync, name)
        for seed, chosen in ((3, None), ([5, 5, None, 0, 2**40, 1], None), (None, {"level": 2})):
            assert_same(native.reset(seed=seed, options=chosen), sync.reset(seed=seed, options=chosen))
            for actions in random_actions(task, 120, 6):
                expected = sync.step(actions)
                assert_same(native.step(actions), expected)
                ends += np.sum(expected[2:4], axis=1)
                if mode is AutoresetMode.DISABLED and (over := expected[2] | expected[3]).any():
                    assert_same(native.reset(options={"reset_mask": over}), sync.reset(options={"reset_mask": over}))
    assert ends.all()


def test_the_default_limit_truncates_and_minus_one_does_not():
    for options, expected in (({}, [999]), ({"max_episode_steps": None}, [999]), ({"max_episode_steps": -1}, [])):
        envs = gym.make_vec(PLATFORMER, levels=FEW, **options)
        assert [step for step in range(1100) if envs.step([0])[3][0]] == expected


def arrays_in(value):
    if isinstance(value, dict | tuple):
        return [array for item in (value.values() if isinstance(value, dict) else value) for array in arrays_in(item)]
    return arrays_in(tuple(value)) if value.dtype == object else [value]


def test_arrays_are_fresh_and_writable(place):
    options = {"levels": FEW, "autoreset_mode": "SameStep", "max_episode_steps": 1}
    with closing(gym.make_vec(PLATFORMER, 2, **options, **place)) as envs:
        arrays = arrays_in((envs.reset(), envs.step([1, 2]), envs.step([1, 2])))
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(*pair) for pair in combinations(arrays, 2))


def test_each_environment_can_be_given_its_level(place):
    with closing(gym.make_vec(PLATFORMER, 3, levels=FEW, **place)) as envs:
        assert envs.reset(options={"level": np.array([4, 0, 2])})[1]["level"].tolist() == [4, 0, 2]
        with pytest.raises(InvalidInput, match="'levels' is not known"):
            envs.reset(options={"levels": [0, 0, 0]})


def test_an_unknown_option_is_a_type_error_too(place):
    for kind in (InvalidInput, TypeError):
        with pytest.raises(kind, match="unexpected keyword argument 'frameskip'"):
            gym.make_vec(PLATFORMER, frameskip=4, **place)


def test_flat_infos_hold_the_same_arrays():
    options = {"levels": FEW, "autoreset_mode": "same_step", "max_episode_steps": 1}
    nested, flattened = (gym.make_vec(PLATFORMER, 2, flat_infos=is_flat, **options) for is_flat in (False, True))
    for envs in (nested, flattened):
        envs.reset(seed=0)
    expected, infos = (envs.step([1, 2])[4] for envs in (nested, flattened))
    assert "terms" not in infos
    assert_same(infos["final_info"]["terms/time"], expected["final_info"]["terms"]["time"])
    assert_same(infos["_terms/time"], expected["terms"]["_time"])


def test_gymnasiums_own_wrappers_work():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(PLATFORMER, 2, levels=flat("P  o o    G")))
    envs.reset()
    infos = [envs.step(np.array([RIGHT, 0]))[4] for _ in range(31)][-1]
    assert (infos["episode"]["l"].tolist(), infos["is_success"].tolist()) == ([31, 0], [True, False])


def test_a_deep_copy_goes_on_alike():
    env = gym.make(PLATFORMER, levels=FEW, render_mode="ansi")
    env.reset(seed=1)
    env.step(RIGHT)
    twin = copy.deepcopy(env)
    for _ in range(9):
        assert data_equivalence(env.step(RIGHT), twin.step(RIGHT), exact=True)
    assert env.render() == twin.render()


def test_a_levels_warnings_are_shown(place):
    with pytest.warns(UserWarning, match=r"levels\[0\]: The level has no goal"):
        gym.make(PLATFORMER, levels=flat("P  o"), **place).close()


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_renderings_are_of_each_environment_and_the_same_from_a_server(mode, server_url):
    frames = []
    for url in (None, server_url):
        with closing(gym.make_vec(PLATFORMER, 2, levels=FEW, render_mode=mode, url=url)) as envs:
            envs.reset(options={"level": [0, 1]})
            frames.append(envs.render())
    assert_same(*frames)
    assert not np.array_equal(*frames[0])
    assert np.shape(frames[0][0]) == np.shape(frames[0][1])


@pytest.mark.parametrize(("ticks", "frames_kept"), [(4, 12), (1, 8)])
def test_a_replay_plays_at_its_true_speed(tmp_path, ticks, frames_kept):
    env = gym.make(PLATFORMER, levels=flat("P" + " " * 20 + "G"), render_mode="rgb_array_list", ticks_per_step=ticks)
    env.reset()
    for _ in range(11):
        env.step(RIGHT)
    save_gif(env.render(), tmp_path / "replay.gif", env.metadata["render_fps"])
    with Image.open(tmp_path / "replay.gif") as gif:
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert (len(durations), sum(durations)) == (frames_kept, 200 * ticks)


@pytest.mark.parametrize(("frames", "message"), [([], "empty"), ([None], "rgb_array")])
def test_a_replay_needs_pictures(tmp_path, frames, message):
    with pytest.raises(InvalidInput, match=message):
        save_gif(frames, tmp_path / "replay.gif")
