"""Many levels, their weights, changing them, and what varies between episodes."""

import pickle

import numpy as np
import pytest

from sweptbox import Batch, InvalidInput, InvalidLevel, World
from sweptbox.definitions.environments import EnvironmentOptions, Generated
from sweptbox.levels.generators import generate
from sweptbox.tasks import compiled_levels
from sweptbox.tasks.environments import Environments
from sweptbox.tasks.options import read_options
from tasks.task_tools import BUSY, RIGHT, TASKS, WAIT, flat, make, play, random_actions

MIXED = {"difficulty": ["easy", "medium", "hard"], "count": 24}


def scribbles(count, marks):
    """Random grids: ragged, with solids that touch at corners, and some with a player that has no room."""
    random = np.random.default_rng(0)
    for _ in range(count):
        cells = random.choice(list("###==....   "), random.integers(8, 20, 2))
        cells.flat[1 + random.choice(cells.size - 1, len(marks) + 1, replace=False)], cells[0, 0] = (
            list(marks + "P"),
            "#",
        )
        yield "\n".join("".join(row) for row in cells)


@pytest.mark.parametrize("observation", ["tiles", "rays", "pixels"])
@pytest.mark.parametrize(
    ("task", "levels"),
    [
        *((task, MIXED) for task in TASKS),
        (
            "Platformer-v0",
            [{"source": text, "tile_size": [7.25, 9.5], "player": {"radius": 3}} for text in scribbles(24, "o^G")],
        ),
        ("Platformer-v0", [{"source": text, "player": {"size": [10, 17]}} for text in scribbles(24, "oG")]),
    ],
    ids=[*TASKS, "scribbles", "cramped"],
)
def test_levels_that_are_opened_together_play_as_those_opened_alone(task, levels, observation, monkeypatch):
    options = {"task": task, "num_envs": 24, "observation": observation, "ticks_per_step": 3, "max_episode_steps": 25}
    together = make(levels, **options)
    monkeypatch.setattr(compiled_levels, "FEWEST_IN_BULK", 10**9)
    monkeypatch.setattr(compiled_levels, "_in_use", {})
    alone = make(levels, **options)
    actions = random_actions(task, 60, 24)
    assert max(len(start.group.levels) for start in together.batch.simulation.starts) > 1
    assert together.warnings == alone.warnings
    for batch in (together, alone):
        batch.reset(levels=range(24))
    assert play(together, actions) == play(alone, actions)
    for index in range(0, 24, 5):
        assert (together.world(index).hash(), together.text(index)) == (alone.world(index).hash(), alone.text(index))


def test_a_mixed_set_takes_the_difficulties_in_turn():
    mixed = [level.source for level in generate("Platformer-v1", Generated(difficulty=("hard", "easy"), count=6))]
    for first, difficulty in enumerate(("hard", "easy")):
        assert mixed[first::2] == [
            it.source for it in generate("Platformer-v0", Generated(difficulty=difficulty, count=3))
        ]


def test_levels_are_drawn_by_their_weights():
    batch = make([flat("P G")] * 3, num_envs=2000, level_weights=[1, 0, 3])
    assert np.bincount(batch.look().levels) / 2000 == pytest.approx([0.25, 0, 0.75], abs=0.03)
    batch.set_levels(weights=np.array([0, 1, 0]))
    assert set(batch.look().levels) == {0, 2}
    assert set(pickle.loads(pickle.dumps(batch)).reset().levels) == set(batch.reset().levels) == {1}
    for wrong in ([1, 2], [0, 0, 0], [1, -1, 1]):
        with pytest.raises(InvalidInput, match="level_weights"):
            batch.set_levels(weights=wrong)
    assert set(batch.reset().levels) == {1}


def test_running_episodes_go_on_when_the_levels_change():
    batch, twin = (make([flat("P  o   G"), flat("P G")], num_envs=4, max_episode_steps=10) for _ in range(2))
    actions = np.full((10, 4), WAIT)
    for each in (batch, twin):
        each.step([RIGHT] * 4)
    with pytest.raises(InvalidLevel, match=r"levels\[1\]"):
        batch.set_levels([BUSY, "###"])
    batch.set_levels([flat("P    G"), BUSY], weights=[0, 1])
    assert batch.level_count == 2
    for each in (Environments.from_snapshot(batch.snapshot()), batch):
        other = pickle.loads(pickle.dumps(twin))
        for row in actions[:9]:
            outcome = each.step(row)
            np.testing.assert_array_equal(outcome.observations, other.step(row).observations)
        assert (outcome.levels.tolist(), outcome.truncated.all()) == ([-1] * 4, True)
        assert each.step(actions[9]).levels.tolist() == [1] * 4
        assert each.world(2).hash() == make([BUSY]).world().hash()


def test_each_episode_draws_its_gravity_speed_and_start():
    vary = {"gravity": (0.5, 1.5), "speed": (1, 2), "start": 40}
    batch = make([flat("#..P......G")], num_envs=64, vary=vary, ticks_per_step=2)
    players = [batch.world(index).body("player") for index in range(64)]
    drawn = np.array([(it.gravity_scale, it.controller.speed, it.position[0]) for it in players])
    assert drawn.min(axis=0) == pytest.approx([0.5, 280, 24], abs=0.1, rel=0.1)
    assert drawn.max(axis=0) == pytest.approx([1.5, 560, 96], rel=0.1)
    assert drawn[:, 2].min() == pytest.approx(24)  # the wall stops it
    alone = make([flat("#..P......G")], vary=vary, ticks_per_step=2)
    alone.reset([7])
    assert alone.world().hash() == batch.world(7).hash()
    world = batch.world(7)
    restored = Environments.from_snapshot(batch.snapshot())
    world.step(2, inputs={"player": {"move": (1, 0), "jump": True}})
    for each in (batch, restored):
        each.step([5] * 64)
        assert each.world(7).hash() == world.hash()


def test_a_level_may_be_a_path_with_options_or_a_world(tmp_path):
    (path := tmp_path / "level.txt").write_text("P  G\nXXXX")
    options = {"legend": {"X": "solid"}, "tile_size": 40}
    world = World(gravity=(0, 900))
    world.load_level(path, **options, bodies=[{"id": "gone", "radius": 1}])
    world.remove("gone")
    expected = make([{"source": path.read_text(), **options}], settings={"gravity": (0, 900)}).world()
    expected.step(4, inputs={"player": {"move": (1, 0)}})
    for levels in ((path, options), [(path, options)], {"source": path, **options}, [{"path": path, **options}], world):
        batch = make(levels, ticks_per_step=4, settings={} if levels is world else {"gravity": (0, 900)})
        batch = pickle.loads(pickle.dumps(batch))
        batch.step([RIGHT])
        assert batch.world().bodies() == expected.bodies()
    with pytest.raises(InvalidLevel, match="3D"):
        make([World(dimensions=3)])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"layer": "hazard"}, "can never report"),
        ({"layer": "hazard", "trigger": True, "mask": "level"}, "can never report"),
        ({"layer": "hazard", "events": True, "ignore": ["player"]}, "can never report"),
        ({"controller": {}}, "stand idle"),
        ({"layer": "hazard", "events": True, "controller": {"patrol": {"move": (1, 0)}}}, None),
    ],
)
def test_a_body_that_cannot_do_its_part_gets_a_warning(body, words):
    warnings = make([flat("P    G", bodies=[{"id": "odd", "radius": 4, "position": (40, 40), **body}])]).warnings
    assert [words in warning and "odd" in warning for warning in warnings] == [True] * bool(words)


@pytest.mark.parametrize("wrong", ["tile_size", "dificulty"])
def test_an_unknown_option_is_blamed_by_its_own_name(wrong):
    with pytest.raises(InvalidInput, match=wrong) as refusal:
        read_options(levels={"count": 5, wrong: 16})
    assert "count" not in str(refusal.value)


def test_v1_has_defaults_of_its_own_that_options_replace():
    options = read_options(task="Platformer-v1", rewards={"coin": 1}, ticks_per_step=2)
    assert (options.rewards["death"], options.rewards["coin"], options.ticks_per_step) == (0, 1, 2)
    assert read_options(task="Platformer-v1", levels={"split": "test"}).levels.difficulty == options.levels.difficulty
    assert (EnvironmentOptions().rewards, EnvironmentOptions().ticks_per_step) == ({}, 1)


@pytest.mark.parametrize("task", TASKS)
def test_pixels_are_those_of_a_batch(task):
    batch = make(task=task, observation="pixels", num_envs=3, autoreset_mode="same_step", max_episode_steps=5)
    for actions in random_actions(task, 4, 3):
        outcome = batch.step(actions)
    worlds = Batch([batch.world(index) for index in range(3)])
    np.testing.assert_array_equal(outcome.observations, worlds.pixels(["player"], (64, 64), 8)[:, 0])
    assert batch.step(actions).final_observations.shape == (3, 64, 64, 3)
