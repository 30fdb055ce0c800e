import os
import re
import warnings

import numpy as np
import pytest

from sweptbox import Conflict, InvalidInput, World
from sweptbox.definitions.environments import DEFAULT_REWARDS, TERMS
from sweptbox.definitions.limits import Limits
from sweptbox.errors import LimitExceeded
from sweptbox.tasks.environments import Environments
from sweptbox.tasks.options import read_options
from tasks.task_tools import (
    BOOST,
    BUSY,
    DROP,
    FEW,
    JUMP,
    LEFT,
    RIGHT,
    TASKS,
    WAIT,
    bytes_of,
    flat,
    hold,
    make,
    play,
    random_actions,
)


@pytest.mark.parametrize("solver", ["swept", "axis"])
@pytest.mark.parametrize("task", TASKS)
def test_episodes_are_what_a_plain_world_does_with_the_same_inputs(task, solver):
    levels = [BUSY, BUSY | {"bodies": BUSY["bodies"][1:3], "tile_size": 20}]
    batch = make(levels, task=task, max_episode_steps=60, settings={"solver": solver})
    outcome = batch.look()
    world = None
    seen = set()
    for (action,) in random_actions(task, 600, 1):
        if world is None:
            world = World.from_scene(*batch.batch.simulation.starts[outcome.levels[0]].parts).clone()
            _ = seen.add(outcome.levels[0])
        assert batch.world().hash() == world.hash()
        across = (0, -1, 1)[action % 3]
        other = action // 3
        pressed = {"move": (across, 0), "jump": bool(other == 1), "boost": bool(other == 2), "drop": bool(other == 3)}
        world.step(inputs={"player": {"move": (across, (0, -1, 1)[other])} if task == "Push-v0" else pressed})
        outcome = batch.step([action])
        if outcome.terminated[0] or outcome.truncated[0]:
            assert batch.world().hash() == world.hash()
            outcome = batch.step([action])
            world = None
    assert seen == {0, 1}


def test_steps_never_write_to_the_shared_levels():
    batch = make([BUSY], num_envs=8, ticks_per_step=3, max_episode_steps=40)
    starts = batch.batch.simulation.starts
    group = starts[0].group
    arrays = [starts.records, *group.worlds.arrays.values(), group.tile_maps.records, group.tile_maps.cells(0)]
    before = [array.tobytes() for array in arrays]
    play(batch, random_actions("Platformer-v0", 200, 8))
    assert [array.tobytes() for array in arrays] == before


def test_reaching_the_goal():
    outcome, total = hold(make([flat("P  o o    G")]), RIGHT)
    assert (outcome.terminated[0], outcome.truncated[0]) == (True, False)
    # The player's side must cross 144 units, at 280 a second.
    expected = {"goal": 1, "coin": 2, "button": 0, "death": 0, "boost": 0, "time": 31 / 60}
    progress = 1 - np.hypot(160 - 31 * 280 / 60, 11) / np.hypot(160, 11)
    assert total == pytest.approx(expected | {"progress": progress})


CRUSHER = {"size": [40, 10], "position": [8, 60], "movability": "immovable", "velocity": [0, 100]}


@pytest.mark.parametrize(
    ("level", "action"), [(flat("P  ^   G"), RIGHT), (flat("P    G"), LEFT), (flat("P    G", bodies=[CRUSHER]), WAIT)]
)
def test_a_hazard_a_fall_and_a_crush_are_deaths(level, action):
    outcome, total = hold(make([level]), action)
    assert outcome.terminated[0]
    assert (total["death"], total["goal"]) == (1, 0)


def test_a_hazard_that_meets_something_else_ends_nothing():
    rock = {"radius": 4, "position": [60, 100], "layer": "hazard", "events": True}
    outcome, _ = hold(make([flat("P       G", bodies=[rock])], max_episode_steps=50), WAIT)
    assert (outcome.terminated[0], outcome.truncated[0]) == (False, True)


def test_a_jump_above_the_level_is_no_fall():
    outcome, _ = hold(make(["P  G\n####"], max_episode_steps=100), JUMP)
    assert not outcome.terminated[0]


@pytest.mark.parametrize(("row", "won"), [("P G^", 1), ("P ^G", 0)])
def test_the_first_of_a_goal_and_a_hazard_in_one_tick_counts(row, won):
    _, total = hold(make([flat(row + "  #", player={"controller": {"speed": 6000}})]), RIGHT)
    assert (total["goal"], total["death"], total["time"]) == (won, 1 - won, 1 / 60)


def test_boosts_run_out_and_come_back_with_the_next_episode():
    batch = make([flat("P  G", player={"controller": {"boosts": 2}})], max_episode_steps=3)
    outcomes = [batch.step([BOOST]) for _ in range(4)]
    assert [outcome.terms[0, TERMS.index("boost")] for outcome in outcomes] == [1, 1, 0, 0]
    assert [outcome.observations[0, 10] for outcome in outcomes] == [0.5, 0, 0, 1]


def test_dropping_through_a_platform():
    assert hold(make(["\n\nP\n=\n\n\nG\n#"]), DROP)[1]["goal"] == 1


def test_a_step_stops_at_the_end_of_its_episode():
    batch = make([flat("P  o o    G")], ticks_per_step=64)
    assert batch.step([RIGHT]).terminated[0]
    assert batch.world().tick == 31


def test_pushing_balls_onto_all_the_buttons_wins():
    batch = make(["#########\n#xb P bx#\n#########"], task="Push-v0")
    outcome, total = hold(batch, RIGHT, 60)
    assert (total["button"], outcome.terminated[0]) == (1, False)
    outcome, total = hold(batch, LEFT)
    assert (total["button"], total["goal"], outcome.terminated[0]) == (1, 1, True)


def test_a_ball_pushed_off_its_button_takes_the_reward_back():
    batch = make(["############\n#xb P bx   #\n############"], task="Push-v0")
    buttons = [batch.step([RIGHT]).terms[0, TERMS.index("button")] for _ in range(80)]
    assert [change for change in buttons if change] == [1, -1]


@pytest.mark.parametrize("task", TASKS)
def test_rewards_are_weighted_terms(task):
    chosen = {"coin": 3, "boost": -2, "time": 7, "button": 11}
    batch = make(task=task, num_envs=16, ticks_per_step=4, rewards=chosen)
    weights = [(DEFAULT_REWARDS | chosen)[term] for term in TERMS]
    for actions in random_actions(task, 200, 16):
        outcome = batch.step(actions)
        np.testing.assert_allclose(outcome.rewards, outcome.terms @ weights, atol=1e-12)


def test_a_chosen_level_holds_until_another_or_a_seed():
    batch = make(num_envs=3, max_episode_steps=1, autoreset_mode="same_step")

    def levels_seen():
        return [set(column) for column in np.array([batch.step([0, 0, 0]).levels for _ in range(60)]).T]

    assert batch.reset(levels=[4, 2, -1]).levels[:2].tolist() == [4, 2]
    assert levels_seen() == [{4}, {2}, set(range(5))]
    batch.reset(seeds=[None, 7, None])
    assert levels_seen() == [{4}, set(range(5)), set(range(5))]


def test_unseeded_batches_differ():
    first, second = (Environments(read_options(levels=FEW, num_envs=64)) for _ in range(2))
    assert first.look().levels.tolist() != second.look().levels.tolist()


@pytest.mark.parametrize("task", TASKS)
def test_threads_and_slices_change_no_bit(task):
    options = {
        "task": task,
        "num_envs": 33,
        "ticks_per_step": 4,
        "autoreset_mode": "same_step",
        "max_episode_steps": 30,
    }
    actions = random_actions(task, 100, 33)
    sliced = make([BUSY], **options)
    expected = play(make([BUSY], **options), actions)
    assert play(make([BUSY], threads=3, **options), actions) == expected
    for row, arrays in zip(actions, expected, strict=True):
        turn = sliced.begin_step(row)
        while not turn.advance(5):
            pass
        assert bytes_of(turn.result()) == arrays


def heap(count):
    coin = {"size": [4, 4], "position": [40, 130], "trigger": True, "layer": "coin", "mask": "player"}
    return flat("P         G", bodies=[coin] * count, player={"controller": {"boosts": 5}})


def test_a_step_resumes_exactly_after_its_buffers_grow():
    batch = make([heap(300)], num_envs=3, threads=2, ticks_per_step=8)
    first = batch.step([RIGHT, RIGHT + BOOST, RIGHT])
    assert first.terms[0, TERMS.index("coin")] == 300
    batch.reset()
    assert bytes_of(first) == play(batch, [[RIGHT, RIGHT + BOOST, RIGHT]])[0]


def test_a_tick_of_too_many_overlaps_ends_the_episode_with_an_error():
    swarm = [{"size": [4, 4], "position": [40, 130], "trigger": True, "movability": "movable"}] * 100
    batch = Environments(read_options(levels=[flat("P  G", bodies=swarm)]), limits=Limits(max_results=10))
    with pytest.raises(LimitExceeded, match="overlaps"):
        batch.step([WAIT])
    assert batch.step([WAIT]).terms.sum() == batch.world().tick == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_goes_on_alike():
    batch = make(num_envs=8, threads=2)
    actions = random_actions("Platformer-v0", 40, 8)
    play(batch, actions)
    expected = make(num_envs=8)
    expected = play(expected, np.vstack([actions, actions]))[40:]
    with warnings.catch_warnings(action="ignore"):  # about forking with threads, which is the point
        child = os.fork()
    if not child:
        try:
            os._exit(play(batch, actions) != expected)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([0, 12], "actions[1] is 12"),
        ([-1, 0], "actions[0] is -1"),
        ([0], "2 whole numbers"),
        ([0.0, 1.0], "float64"),
        ([True, False], "bool"),
        ([[0], [1, 2]], "2 whole numbers"),
        ([0, 2**70], "2 whole numbers"),
        (None, "2 whole numbers"),
    ],
)
def test_bad_actions_move_nothing(actions, message):
    batch = make(num_envs=2)
    before = batch.snapshot()
    with pytest.raises(InvalidInput, match=re.escape(message)):
        batch.step(actions)
    assert batch.snapshot() == before


@pytest.mark.parametrize(
    "arguments",
    [
        {"seeds": [1]},
        {"seeds": [1, -1]},
        {"seeds": 3},
        {"seeds": [1, 2], "levels": [0, 5]},
        {"mask": [True]},
        {"mask": [1, 2]},
    ],
)
def test_a_bad_reset_changes_nothing(arguments):
    batch = make(num_envs=2)
    before = batch.snapshot()
    with pytest.raises(InvalidInput, match=list(arguments)[-1]):
        batch.reset(**arguments)
    assert batch.snapshot() == before


def test_without_autoreset_an_ended_episode_must_be_reset():
    batch = make(num_envs=2, autoreset_mode="disabled", max_episode_steps=1)
    batch.step([0, 0])
    batch.reset(mask=[True, False])
    with pytest.raises(Conflict, match="environment 1"):
        batch.step([0, 0])
    assert batch.world(0).tick == 0


def test_progress_tells_an_episodes_level_its_steps_and_its_end():
    environments = Environments(read_options(num_envs=2, levels={"count": 3}, max_episode_steps=2))
    environments.reset(levels=[0, 2])
    seen = []
    for _ in range(3):
        environments.step([0, 0])
        seen.append(environments.progress(1))
    assert seen == [(2, 1, False), (2, 2, True), (2, 0, False)]
