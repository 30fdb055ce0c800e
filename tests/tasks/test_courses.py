import hashlib
import json
import re
import runpy
import sys
from pathlib import Path

import pytest

from sweptbox import InvalidInput
from sweptbox.definitions.environments import Generated
from sweptbox.levels.generators import generate
from tasks.task_tools import RIGHT, TASKS, flat, hold, make

pytestmark = pytest.mark.slow

BOT = Path(__file__).parent / "beam_search.py"
DIFFICULTIES = ["easy", "medium", "hard"]
TILED = {
    "orientation": "orthogonal",
    "width": 6,
    "height": 2,
    "tilewidth": 16,
    "tileheight": 16,
    "tilesets": [{"firstgid": 1, "name": "tiles", "tilecount": 1, "tilewidth": 16, "tileheight": 16}],
    "layers": [
        {"type": "tilelayer", "name": "Collisions", "width": 6, "height": 2, "data": [1] * 6 + [0] * 6},
        {"type": "objectgroup", "name": "Start", "objects": [{"name": "player", "x": 8, "y": 0, "point": True}]},
        {"type": "objectgroup", "name": "Goal", "objects": [{"x": 80, "y": -16, "width": 16, "height": 16}]},
    ],
}


def layouts(task, **fields):
    return {level.source.replace("o", ".") for level in generate(task, Generated(**fields))}


@pytest.mark.parametrize("difficulty", DIFFICULTIES)
@pytest.mark.parametrize("task", TASKS)
def test_generated_levels_are_distinct_and_no_test_level_is_trained_on(task, difficulty):
    train = layouts(task, difficulty=difficulty, count=40)
    assert len(train) == 40
    assert train == layouts(task, difficulty=difficulty, count=40)
    assert train != layouts(task, difficulty=difficulty, count=40, seed=1)
    assert not train & layouts(task, difficulty=difficulty, count=40, split="test")


@pytest.mark.parametrize("difficulty", DIFFICULTIES)
@pytest.mark.parametrize("task", TASKS)
def test_the_search_bot_solves_generated_levels(task, difficulty, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "--task", task, "--difficulty", difficulty, "--count", "3"])
    with pytest.raises(SystemExit, match=r"^0$"):
        runpy.run_path(str(BOT), run_name="__main__")
    assert capsys.readouterr().out == "solved 3 of 3 levels\n"


def test_the_search_bot_finds_no_way_over_a_chasm_without_boosts():
    search = runpy.run_path(str(BOT))["search"]
    level = next(generate("Platformer-v0", Generated(difficulty="hard")))
    assert search(make([level.model_copy(update={"player": {}})]).world()) is None


def test_levels_come_in_any_format(tmp_path):
    (tmp_path / "map.tmj").write_text(json.dumps(TILED))
    csv = {"source": "2,0,0,3\n1,1,1,1", "legend": {2: "player", 3: "goal"}}
    batch = make([tmp_path / "map.tmj", csv, "P  G\r\n####".encode("utf-16"), json.dumps(flat("P  G"))])
    assert batch.warnings == []
    for level in range(4):
        batch.reset(levels=[level])
        assert hold(batch, RIGHT)[1]["goal"] == 1


@pytest.mark.parametrize("level", ["P G\n###", flat("P G")])
def test_one_level_needs_no_list(level):
    assert make(level).level_count == 1


def test_a_level_without_a_goal_plays_with_a_warning():
    batch = make([flat("P G"), flat("P o  #")], max_episode_steps=20)
    assert [warning[:32] for warning in batch.warnings] == ["levels[1]: The level has no goal"]
    batch.reset(levels=[1])
    total = hold(batch, RIGHT)[1]
    assert (total["coin"], total["progress"]) == (1, 0)


def test_batches_share_their_levels_only_if_they_are_the_same():
    first = make([flat("P G")])
    assert make([flat("P G")], num_envs=3, ticks_per_step=2).batch.simulation.starts is first.batch.simulation.starts
    assert make([flat("P G")], settings={"dt": 0.1}).world().settings.dt == 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": ["P G\n###", "###"]}, "levels[1]: it has no player"),
        ({"levels": ["P b\n###"], "task": "Push-v0"}, '"button"'),
        ({"levels": [flat("P G", solids=[{"rect": [9e8, 9e8, 1, 1]}])]}, "cell_size"),
        ({"levels": [Path("missing.tmx")]}, "missing.tmx"),
        ({"levels": "level.tmx"}, "Path"),
        ({"levels": []}, "levels"),
        ({"levels": {"difficulty": "extreme"}}, "'easy', 'medium' or 'hard'"),
        ({"rewards": {"coins": 1}}, "'coin'"),
        ({"rewards": {"coin": float("nan")}}, "rewards.coin"),
        ({"settings": {"dimensions": 3}}, "2D"),
        ({"ticks_per_step": 0}, "ticks_per_step"),
        ({"frame_skip": 4}, "frame_skip: unknown field"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        make(**options)


def test_generated_levels_never_change():
    """Snapshots and published scores name them by their options alone."""
    sets = [generate(task, Generated(difficulty=difficulty, count=20)) for task in TASKS for difficulty in DIFFICULTIES]
    text = "".join(level.source for levels in sets for level in levels)
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "55b08f3b8458c666"
