"""Tasks that are written in Python."""

import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, MultiBinary, MultiDiscrete
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from sweptbox import Conflict, InvalidInput, InvalidSnapshot
from sweptbox.definitions.environments import WRITTEN_IDS
from sweptbox.tasks.streams import Streams
from sweptbox_gym import SweptboxEnv, make_vec, parallel_env
from tasks.own_tasks import Race

FIXTURE = Path(__file__).with_name("task-1.snapshot")


def task_name(task):
    return task if isinstance(task, str) else type(task).__name__


def actions_for(envs, steps, seed=0):
    envs.action_space.seed(seed)
    return [envs.action_space.sample() for _ in range(steps // 3) for _ in range(3)]


def play(envs, actions):
    return np.array([np.column_stack([part.reshape(len(row), -1) for part in envs.step(row)[:4]]) for row in actions])


def started(task, count, seed=0, **options):
    envs = make_vec(task, count, **options)
    envs.reset(seed=seed)
    return envs


def test_rows_go_world_by_world_and_inputs_follow_the_agents():
    envs = make_vec(Race(), 4)
    observations, infos = envs.reset(options={"level": [0, 0, 1, 1]})
    assert (observations[:, 1].tolist(), infos["level"].tolist()) == ([4, 4, 6, 6], [0, 0, 1, 1])
    observations = envs.step([0, 1, -1, 0])[0]
    assert observations[[0, 1, 3], 0].tolist() == [0, 1, 0]
    assert -2 < observations[2, 0] < -1


@pytest.mark.parametrize("mode", ["next_step", "same_step", "disabled"])
def test_the_autoreset_modes(mode):
    envs = make_vec(Race(), 4, autoreset_mode=mode, max_episode_steps=5)
    envs.reset(options={"level": 0})
    for _ in range(4):
        observations, rewards, terminated, truncated, infos = envs.step([0, 1, 0, 0])
    assert (terminated.tolist(), truncated.any(), rewards.tolist()) == (
        [True, True, False, False],
        False,
        [0, 0.96, 0, 0],
    )
    if mode == "same_step":
        assert (observations[1].tolist(), infos["final_obs"][1].tolist()) == ([0, 4, 0], [4, 0, 4])
        assert infos["final_info"]["is_success"].tolist() == [False, True, False, False]
    else:
        assert (observations[1].tolist(), infos["is_success"].tolist()) == ([4, 0, 4], [False, True, False, False])
    if mode == "disabled":
        with pytest.raises(Conflict, match="environment 0"):
            envs.step([0] * 4)
        envs.reset(options={"reset_mask": terminated})
    observations, rewards, terminated, truncated, _ = envs.step([0, 1, 0, 0])
    assert (observations[1, 0], rewards[1]) == ((0, 0) if mode == "next_step" else (1, -0.01))
    assert (terminated.any(), truncated.tolist()) == (False, [False, False, True, True])


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize("task", [Race(), *WRITTEN_IDS], ids=task_name)
def test_a_world_s_episodes_depend_on_neither_its_batch_nor_the_threads(task, mode):
    options = {"autoreset_mode": mode, "max_episode_steps": 15}
    alone = started(task, None, 12, **options)
    agents = alone.num_envs
    many = started(task, 5 * agents, 10, threads=2, **options)
    actions = np.array(actions_for(many, 60))
    rows = slice(2 * agents, 3 * agents)
    np.testing.assert_array_equal(play(many, actions)[:, rows], play(alone, actions[:, rows]))


@pytest.mark.parametrize("task", [Race(), *WRITTEN_IDS], ids=task_name)
def test_copies_and_snapshots_go_on_alike(task):
    envs = started(task, 8, max_episode_steps=14)
    other = started(task, 4, 5)
    play(envs, actions_for(envs, 21))
    other.batch.restore(envs.batch.snapshot())
    copies = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    actions = actions_for(envs, 30, 1)
    np.testing.assert_array_equal(other.batch.look().observations, envs.batch.look().observations)
    expected = play(envs, actions)
    for twin in copies:
        np.testing.assert_array_equal(play(twin, actions), expected)
    np.testing.assert_array_equal([other.batch.step(row).rewards for row in actions], expected[..., -3])


def played_race():
    envs = started(Race(), 6)
    play(envs, np.random.RandomState(0).randint(0, 2, (9, 6)))
    return envs


def test_format_1_opens_whole():
    """The last of its three worlds has just been won. The numbers are those of the version that saved it."""
    envs = make_vec(Race(), 6)
    envs.batch.restore(FIXTURE.read_bytes())
    outcome = envs.batch.look()
    assert outcome.levels.tolist() == [0, 0, 1, 1, 1, 1]
    assert outcome.observations[:, 0] == pytest.approx([0, 1, 2.8887184, 2, 5.2962575, 4])
    assert outcome.observations[:, 2].tolist() == [0, 1, 2, 2, 3, 4]
    envs.batch.restore(envs.batch.snapshot())
    observations, rewards, *_ = envs.step([1, 1, 0, 1, -1, 0])
    assert observations[:, 0] == pytest.approx([1.9708819, 2, 2.8887184, 3, 0, 0])
    assert rewards == pytest.approx([-0.01, -0.02, -0.02, -0.03, 0, 0])
    with pytest.raises(InvalidSnapshot, match="checksum"):
        envs.batch.restore(FIXTURE.read_bytes()[:-1])
    with pytest.raises(InvalidInput, match="Race"):
        make_vec("Soccer-v0").batch.restore(FIXTURE.read_bytes())


def test_a_pickle_from_before_the_one_driver_opens_whole():
    envs = pickle.loads(FIXTURE.with_suffix(".pickle").read_bytes())
    observations, rewards, terminated, *_ = envs.step([1] * 6)
    assert observations[:, 0] == pytest.approx([3.9417639, 3, 4.3330774, 4, 1.3466222, 1])
    assert rewards == pytest.approx([0.98, -0.03, -0.03, -0.04, -0.01, -0.01])
    assert terminated.tolist() == [True, True, False, False, False, False]
    envs.batch.restore(envs.batch.snapshot())


def test_format_3_and_its_pickle_open_whole():
    restored = make_vec(Race(), 6)
    restored.batch.restore(FIXTURE.with_name("task-3.snapshot").read_bytes())
    actions = np.random.RandomState(1).randint(-1, 2, (30, 6))
    for envs in (restored, pickle.loads(FIXTURE.with_name("task-3.pickle").read_bytes())):
        np.testing.assert_array_equal(play(envs, actions), play(played_race(), actions))


def test_the_worlds_and_their_weights_can_change():
    envs = started(Race(), 40, level_weights=[0, 1])
    assert set(envs.batch.look().levels) == {1}
    longer = Race().worlds()[0]
    longer.update("tape", position=(9, 0))
    envs.batch.set_levels([longer])
    outcome = envs.batch.look()
    assert (set(outcome.levels), set(outcome.observations[:, 1])) == ({-1}, {6})
    envs.batch.restore(envs.batch.snapshot())
    assert set(envs.reset()[0][:, 1]) == {9}


def test_a_sensor_may_look_for_a_layer_of_earlier_worlds_even_after_a_restore():
    class Wary(Race):
        def worlds(self):
            worlds = super().worlds()
            worlds[1].add({"radius": 1, "position": (0, 9), "layer": "fox"})
            return worlds

        def observe(self, batch):
            return batch.cast_rays(self.agents, [(0, 1)] * 3, 99, mask="fox").fraction.clip(0, 1)

    envs = started(Wary(), 4)
    envs.batch.set_levels(Race().worlds())
    envs.reset()
    envs.batch.restore(envs.batch.snapshot())
    assert (envs.reset()[0] == 1).all()


def broken(**members):
    return type("Broken", (Race,), members)()


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"observe": lambda self, batch: np.zeros((2, 3))}, r"Broken.observe .* \(2, 3\), .* \(2, 2, 3\)"),
        ({"act": lambda self, batch, actions: {"move": actions}}, r"Broken.act gave move .* \(2, 2\), .* \(2, 2, 2\)"),
        ({"act": lambda self, batch, actions: {"run": actions}}, "Broken.act gave the keyword 'run'"),
        ({"act": lambda self, batch, actions: actions}, "Broken.act gave a ndarray"),
        ({"judge": lambda *_: (np.zeros(2), np.zeros(2), {})}, r"Broken.judge gave rewards .* \(2,\), .* \(2, 2\)"),
        ({"judge": lambda *_: (np.eye(2), np.eye(3)), "terms": ()}, r"gave terminated .* \(3, 3\), .* \(2, 2\)"),
        ({"judge": lambda *_: (np.eye(2), np.ones(3)), "terms": ()}, r"gave terminated .* \(3,\), .* \(2,\)"),
        ({"judge": lambda *_: (np.eye(2), np.zeros(2), {})}, "Broken.judge gave the term goal"),
        ({"judge": lambda *_: (np.eye(2) * np.nan, np.zeros(2), {})}, "not finite"),
        ({"judge": lambda *_: (np.eye(2), np.eye(2) - 0.01), "terms": ()}, "gave fractions as terminated"),
        ({"judge": lambda *_: None}, "Broken.judge must give"),
        ({"worlds": lambda self: []}, "Broken.worlds"),
        ({"ticks_per_step": 0}, "Broken.ticks_per_step"),
        ({"act": lambda *_: {"move": np.full((2, 2, 2), np.nan)}}, "Broken.act: move must be finite"),
        ({"agents": "hare"}, "Broken.agents"),
        ({"agents": ("hare", "tape")}, "no body 'tape' with a controller"),
        ({"observation_space": Dict()}, "Broken.observation_space"),
        ({"reset": lambda self, batch, where, random: random.random((7, 2))}, "number of worlds"),
    ],
)
def test_a_faulty_hook_is_named(members, words):
    with pytest.raises(InvalidInput, match=words):
        make_vec(broken(**members), 4).step([0] * 4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"num_envs": 3}, "multiple of the 2"),
        ({"rewards": {"goal": 2}}, "rewards"),
        ({"observation": "rays"}, "observation"),
        ({"levels": "P G"}, "only Worlds"),
        ({"speed": 3}, "speed"),
    ],
)
def test_options_that_do_not_apply_are_refused(options, words):
    with pytest.raises(InvalidInput, match=words):
        make_vec(Race(), **options)


def test_a_player_that_nothing_drives_gets_a_warning():
    solo = {"agents": ("hare",), "observation_space": Box(0, 1, (1,)), "observe": lambda *_: np.zeros((1, 1, 1))}
    with pytest.warns(UserWarning, match="stand idle.*tortoise"):
        make_vec(broken(**solo))

    def judge(*_):
        return ([[0]], [False])

    def act(*_):
        return {"move": [[(0, 0), (1, 0)]]}

    env = SweptboxEnv(broken(**solo, scripted=("tortoise",), terms=(), judge=judge, act=act))
    assert [env.step(0)[3] for _ in range(12)] == [False] * 11 + [True]
    assert env.batch.world().body("tortoise").position == (12, 0)


@pytest.mark.parametrize(
    ("space", "given", "seen", "wrong"),
    [
        (Box(-1, 1, (2,)), [3, 0.5], [1, 0.5], [np.nan, 0]),
        (MultiDiscrete([2, 3]), [1, 2], [1, 2], [2, 0]),
        (MultiBinary(2), [True, False], [1, 0], [0.5, 0]),
    ],
)
def test_actions_are_checked_against_their_space(space, given, seen, wrong):
    envs = make_vec(broken(action_space=space, act=lambda self, batch, actions: setattr(self, "seen", actions)))
    envs.step([given] * 2)
    assert (envs.single_action_space, envs.batch.task.seen.tolist()) == (space, [[seen] * 2])
    for actions, words in ([given, wrong], r"actions\[1\]"), ([given], "shape"):
        with pytest.raises(InvalidInput, match=words):
            envs.step(actions)
    assert envs.batch.world().tick == 1


def test_what_would_go_wrong_in_silence_is_told():
    assert not make_vec(broken(max_episode_steps=-1)).step([0, 0])[3].any()
    with pytest.warns(UserWarning, match="not finite"):
        make_vec(broken(observe=lambda *_: np.full((1, 2, 3), np.inf)))
    envs = make_vec(Race())
    envs.batch.restore(make_vec(Race(), 4).batch.snapshot())
    with pytest.raises(Conflict, match="snapshot of 4"):
        envs.reset()
    envs.batch.task.more = {"laps": object()}
    with pytest.raises(InvalidInput, match=r"Race\.more"):
        envs.batch.snapshot()


def test_streams_draw_as_numpy_does_for_the_worlds_that_start():
    states = np.arange(4000)
    where = np.arange(4000) % 2 == 0
    random = Streams(states, where)
    assert random.uniform((0, 10), (1, 30))[where].mean(axis=0) == pytest.approx([0.5, 20], rel=0.03)
    assert random.normal(3, 2, (2000, 5)).std() == pytest.approx(2, rel=0.03)
    assert set(random.integers(-1, 2, 4000)[where]) == set(random.choice([-1, 0, 1])[where]) == {-1, 0, 1}
    assert random.choice(3, p=(0.25, 0, 0.75))[where].mean() == pytest.approx(1.5, rel=0.05)
    centres = np.arange(8000).reshape(-1, 2)
    assert np.abs(random.normal(centres, 0.1) - centres)[where].max() < 1
    assert ((states == np.arange(4000)) == ~where).all()


@pytest.mark.parametrize("task", [Race(), "Platformer-v0", *WRITTEN_IDS], ids=task_name)
def test_pettingzoo_s_own_tests(task):
    parallel_api_test(parallel_env(task, max_episode_steps=30), num_cycles=100)
    parallel_seed_test(lambda: parallel_env(task), num_cycles=50)


def test_gymnasium_s_own_checks():
    check_env(gym.make("sweptbox_gym:Courtyard-v0").unwrapped)
    with pytest.raises(InvalidInput, match="4 agents"):
        gym.make("sweptbox_gym:Soccer-v0")


@pytest.mark.parametrize("id", WRITTEN_IDS)
def test_the_written_ids_render_and_give_pixels(id):
    envs = gym.make_vec(f"sweptbox_gym:{id}", 4, observation="pixels", render_mode="rgb_array")
    observations, _ = envs.reset(seed=0)
    assert observations in envs.observation_space
    assert len(np.unique(observations[0].reshape(-1, 3), axis=0)) >= 3
    assert len({frame.shape for frame in envs.render()}) == 1
    assert "#" in envs.batch.text() or "*" in envs.batch.text()
    assert envs.spec.max_episode_steps == envs.batch.task.max_episode_steps


def test_a_kick_scores_for_the_side_that_attacks_that_goal():
    envs = started("Soccer-v0", 8)
    batch = envs.batch.batch
    batch.set("ball", position=[(80, 0), (-80, 0)])
    batch.set("red_1", position=[(72, 0), (0, 50)])
    batch.set("blue_1", position=[(0, 50), (-72, 0)])
    for id, x in ("red_2", -20), ("blue_2", 20):
        batch.set(id, position=(x, -50))
    goals = sum(envs.step(np.tile((0, 0, 1), (8, 1)))[4]["terms"]["goal"] for _ in range(4))
    assert goals.tolist() == [1, 1, -1, -1, -1, -1, 1, 1]


def test_only_the_player_opens_the_courtyard_s_door():
    envs = started("Courtyard-v0", 2)
    batch = envs.batch.batch
    batch.set("ball_1", where=[True, False], position=batch.get("button"))
    batch.set("player", where=[False, True], position=batch.get("button"))
    assert envs.step([0, 0])[4]["terms"]["button"].tolist() == [0, 1]
    batch.set("player", position=(7.4, 0.5, 0))
    assert sum(envs.step([2, 2])[4]["is_success"] for _ in range(4)).tolist() == [0, 1]
