import pickle

import numpy as np
import pytest

from sweptbox.tasks.kernels.state import RAY_COUNT
from tasks.task_tools import BUSY, JUMP, RIGHT, TASKS, WAIT, flat, hold, make, random_actions

MARKS = {0: ".", 1: "#", 0.5: "=", 0.25: "b", -0.25: "o", -0.5: "G", -1: "^"}
SMALL = {"size": [8, 8]}


def patch(outcome):
    return ["".join(MARKS[value] for value in row) for row in outcome.observations[0, 11:].reshape(9, 11).tolist()]


def test_the_patch_shows_the_cells_round_the_player():
    rows = ["#   o  ==", "#        ", "#  P ^ G/", "#########"]
    crate = {"size": [8, 8], "position": [32, 44]}
    outcome = make([{"source": "\n".join(rows), "player": SMALL, "bodies": [crate]}]).look()
    assert patch(outcome) == [
        "...........",
        "...........",
        "..#...o..==",
        "..#........",
        "..#bb..^.G=",
        "..#########",
        "...........",
        "...........",
        "...........",
    ]


def test_a_wall_thinner_than_a_cell_shows():
    level = flat("P     G", player=SMALL, solids=[{"rect": [34, 128, 1, 16]}])
    assert patch(make([level]).look())[4] == ".......=..."


def test_cell_size_scales_the_patch():
    assert patch(make([flat("P     G", player=SMALL)], cell_size=32).look())[4] == ".....===G.."


def test_a_taken_coin_is_gone_until_the_next_episode():
    batch = make([flat("Po o      G", player=SMALL)])
    assert patch(hold(batch, RIGHT, 7)[0])[4] == "......o...."
    assert patch(batch.reset())[4] == "......o.o.."


KEYED = {
    "k": {"body": {"layer": "coin", "trigger": True, "once": True, "on_enter": {"door": {"active": False}}}},
    "D": {"body": {"id": "door", "movability": "immovable"}},
    "T": {"body": {"trigger": True, "on_enter": {"goal": {"position": (104, 136)}}}},
}


@pytest.mark.parametrize("vary", [None, {"speed": (1, 1)}])
def test_the_patch_follows_effects_until_the_next_episode(vary):
    batch = make([flat("Pk DT     G", player=SMALL, legend=KEYED)], vary=vary)
    assert patch(batch.look())[4] == "......o.#.."
    assert patch(hold(batch, RIGHT, 2)[0])[4] == "..........."
    assert patch(hold(batch, RIGHT, 10)[0])[4] == ".......G..."
    twin = pickle.loads(pickle.dumps(batch))
    assert patch(twin.look()) == patch(batch.look()) and hold(twin, RIGHT, 20)[0].terminated[0]
    assert patch(batch.reset())[4] == "......o.#.."


def test_levels_with_effects_can_come_and_go():
    plain = [flat("P   G", player=SMALL)]
    batch = make(plain)
    for levels in [flat("Pk D G", player=SMALL, legend=KEYED)], plain, plain:
        batch.set_levels(levels)
        batch.reset()
        batch = pickle.loads(pickle.dumps(batch))
        assert hold(batch, RIGHT)[1]["goal"] == 1


def test_a_level_with_effects_looks_like_one_without():
    timer = {"radius": 1, "trigger": True, "mask": [], "position": (40, 40), "lifetime": 1000}
    plain = make([BUSY])
    changing = make([BUSY | {"bodies": [*BUSY.get("bodies", ()), timer]}])
    for actions in random_actions("Platformer-v0", 200, 1):
        np.testing.assert_array_equal(changing.step(actions).observations, plain.step(actions).observations)


def test_the_state_of_a_walking_and_a_jumping_player():
    batch = make([flat("P         G", player={"size": [16, 16]})])
    walking = batch.step([RIGHT]).observations[0, :11]
    distance = 160 - 280 / 60
    expected = [280 / 650, 0, 2 * (280 / 60) / 16, 0, 0, 1, 0, distance / (distance + 128), 1, 0, 0]
    np.testing.assert_allclose(walking, expected, atol=1e-6)
    assert batch.step([JUMP]).observations[0, [0, 1, 8]].tolist() == pytest.approx([0, -610 / 650, 0])


def test_the_pusher_is_pointed_to_a_free_ball_and_a_free_button():
    level = {"source": " b   \n     \n P  x", "player": {"position": [24, 40]}}
    state = make([level], task="Push-v0").look().observations[0]
    np.testing.assert_allclose(state[5:11], [1, 0, 48 / 176, 0, -1, 32 / 160], atol=1e-6)


def test_rays_give_what_the_world_gives():
    batch = make([BUSY], observation="rays", ticks_per_step=3)
    angles = np.arange(RAY_COUNT) * 2 * np.pi / RAY_COUNT
    kinds = set()
    for actions in [[RIGHT]] * 8 + random_actions("Platformer-v0", 120, 1).tolist():
        rays = batch.step(actions).observations[0, 11:].reshape(2, -1)
        world = batch.world()
        starts = np.tile(world.body("player").position, (RAY_COUNT, 1))
        ends = starts + 128 * np.column_stack([np.cos(angles), np.sin(angles)])
        seen = ["level", "default", "ball", "coin", "goal", "hazard"]
        hits = world.cast_rays(starts, ends, mask=seen, triggers=True)
        np.testing.assert_allclose(rays[0], np.minimum(hits.fraction, 1), atol=1e-6)
        assert [kind == -0.25 for kind in rays[1]] == [str(body).startswith("coin") for body in hits.body]
        kinds |= set(rays[1].tolist())
    assert kinds == set(MARKS)


@pytest.mark.parametrize("observation", ["tiles", "rays"])
@pytest.mark.parametrize("task", TASKS)
def test_observations_stay_in_bounds_at_any_speed(task, observation):
    wild = {"controller": {"speed": 1e9, "jump_speed": 1e9, "boosts": 9}, "mask": []}
    batch = make([BUSY, BUSY | {"player": wild}], task=task, observation=observation, num_envs=16, ticks_per_step=64)
    for actions in random_actions(task, 40, 16):
        outcome = batch.step(actions)
        assert np.abs(outcome.observations).max() <= 1
        assert np.isfinite(outcome.rewards).all()


def test_text_shows_the_whole_level():
    batch = make([{"source": "#  o =\n#P ^ G\n######", "player": SMALL}])
    batch.step([WAIT])
    assert batch.text() == "#..o.=\n#P.^.G\n######\n"
