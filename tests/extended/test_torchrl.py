"""TorchRL takes the environments as they are."""

import gymnasium as gym
import pytest
import torch
from torchrl.envs import GymEnv, GymWrapper, PettingZooWrapper, check_env_specs

from sweptbox_gym import make_vec, parallel_env
from tasks.own_tasks import Forage, Hunt
from tasks.task_tools import FEW

pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using version")


@pytest.mark.parametrize(("id", "options"), [("Platformer-v1", {"levels": FEW}), ("Courtyard-v0", {})])
def test_gym_env_makes_an_id_and_plays_as_gymnasium_does(id, options):
    env = GymEnv(f"sweptbox_gym:{id}", categorical_action_encoding=True, **options)
    check_env_specs(env)
    env.set_seed(3)
    rollout = env.rollout(20)
    plain = gym.make(f"sweptbox_gym:{id}", **options)
    plain.reset(seed=3)
    plain.reset()
    seen = [plain.step(action)[0].tolist() for action in rollout["action"].tolist()]
    assert rollout["next", "observation"].tolist() == seen


@pytest.mark.parametrize(
    "options",
    [{"autoreset_mode": "disabled"}, {"autoreset_mode": "same_step", "flat_infos": True}],
    ids=["disabled", "same_step"],
)
@pytest.mark.parametrize("task", ["Push-v0", "Soccer-v0"])
def test_gym_wrapper_takes_a_vector_environment(task, options):
    env = GymWrapper(make_vec(task, 8, max_episode_steps=5, **options), categorical_action_encoding=True)
    rollout = env.rollout(12, break_when_any_done=False)
    assert rollout.batch_size == (8, 12)
    assert rollout["next", "truncated"][0].ravel().nonzero().ravel().tolist() == [4, 9]
    last, first = rollout["next", "observation"], rollout["observation"]
    assert torch.equal(last[:, 3], first[:, 4])
    assert not torch.equal(last[:, 4], first[:, 5])  # one is of the old episode, and the other of the new
    assert last.isfinite().all()


def test_gym_wrapper_takes_dict_observations():
    class Idle(Forage):
        action_space = gym.spaces.Discrete(3)
        action_mask = None

        def act(self, batch, actions):
            return None

    env = GymWrapper(make_vec(Idle(), 6, autoreset_mode="disabled"), categorical_action_encoding=True)
    assert env.rollout(20, break_when_any_done=False)["next", "own", "x"].shape == (6, 20, 1)


def test_gym_wrapper_refuses_next_step_resets_instead_of_misreading_them():
    with pytest.raises(RuntimeError, match="auto-reset mode"):
        GymWrapper(make_vec("Push-v0", 2, levels=FEW))


def test_pettingzoo_wrapper_takes_the_terms_in_infos():
    env = PettingZooWrapper(parallel_env("Soccer-v0"))
    check_env_specs(env)
    assert env.rollout(10)["next", "red", "info", "terms/goal"].shape == (10, 2)


def test_pettingzoo_wrapper_takes_teams_masks_states_and_early_ends():
    def wrap(task):
        env = parallel_env(task, max_episode_steps=40)
        return PettingZooWrapper(env, group_map=env.teams, use_mask=True, done_on_any=False, return_state=True, seed=0)

    check_env_specs(wrap(Hunt(0)))  # It would refuse the zeros that TorchRL itself puts in for an agent that has left.
    rollout = wrap(Hunt(0.15)).rollout(100, break_when_any_done=False)
    sheep = rollout["sheep"]
    assert rollout["wolves", "action_mask"].shape == (100, 1, 5)
    assert not sheep["action_mask"].all()
    assert sheep["action_mask"].gather(-1, sheep["action"][..., None]).all()
    assert not sheep["mask"].all()
    assert not rollout["next", "sheep", "reward"][~sheep["mask"]].any()
    assert rollout["next", "state", "places"].shape == (100, 3)
