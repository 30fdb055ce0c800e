"""What compiled and written tasks have alike, since one driver runs both."""

import copy
import itertools
import pickle
import random
import threading
from collections import deque
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete

from sweptbox import Batch, Conflict, InvalidInput, InvalidSnapshot, LimitExceeded, Limits, World
from sweptbox.storage.values import decode_values, encode_values
from sweptbox.tasks.environments import Environments
from sweptbox.tasks.options import read_options
from sweptbox_gym import Task, make_vec
from tasks.own_tasks import Race
from tasks.task_tools import BUSY, RIGHT, WAIT, bytes_of, flat, make, play, random_actions
from tasks.test_saving import rewritten

GENERATED = {"difficulty": "hard", "count": 20}  # enough to be opened in bulk


def hashes(batch):
    return [batch.world(index).hash() for index in range(len(batch))]


@pytest.mark.parametrize("levels", [[BUSY], GENERATED], ids=["own", "generated"])
def test_a_compiled_task_s_batch_reads_senses_and_copies_as_any_does(levels):
    envs = make(levels, num_envs=5, ticks_per_step=4)
    assert [envs.batch.ids(index) for index in range(5)] == [envs.world(index).ids for index in range(5)]
    play(envs, random_actions("Platformer-v0", 20, 5))
    ours = envs.batch
    plain = Batch([envs.world(index) for index in range(5)])
    assert isinstance(envs.task, Task)
    for sense in (
        lambda batch: batch.get(["player", "goal"]),
        lambda batch: batch.get("player", "can_jump"),
        lambda batch: batch.cast_rays(["player"], [(1, 0), (1, 1)], 999, triggers=True).fraction,
        lambda batch: batch.grid(["player"], layers=["level", "coin", "hazard"]),
        lambda batch: batch.pixels(["player"]),
    ):
        np.testing.assert_array_equal(sense(ours), sense(plain))

    twins = [ours.take(range(5)), copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))]
    for batch in (ours, plain, *twins):
        batch.step(30, move=np.ones((5, 1, 2)))
    assert all(hashes(batch) == hashes(plain) for batch in (ours, *twins))


def test_a_write_to_a_compiled_task_s_player_reaches_only_its_worlds_and_is_saved():
    envs = make([flat("P         G")], num_envs=2)
    neighbour = make([flat("P         G")])
    expected = envs.world(0)
    expected.update("player", position=(100, 60), gravity_scale=0.5)
    envs.batch.set("player", where=[True, False], position=(100, 60), gravity_scale=0.5)
    assert hashes(envs.batch) == [expected.hash(), neighbour.world().hash()]
    restored = Environments.from_snapshot(envs.snapshot())
    actions = [[RIGHT, RIGHT]] * 40
    assert play(restored, actions) == play(envs, actions)
    envs.reset()
    assert hashes(envs.batch) == [neighbour.world().hash()] * 2


def test_what_a_compiled_task_has_prepared_cannot_be_changed_behind_it():
    batch = make([flat("P G")]).batch
    with pytest.raises(InvalidInput, match="immovable"):
        batch.set("goal", position=(0, 0))
    with pytest.raises(InvalidInput, match="set_levels"):
        batch.replace_source(0, World())
    with pytest.raises(InvalidInput, match="reset its environments"):
        batch.reset()
    free = batch.take([0])
    free.set("goal", position=(0, 0))
    assert (free.get("goal").tolist(), batch.get("goal").any()) == ([[0, 0]], True)


def race(count=10, limits=None, task=None, **options):
    envs = Environments(
        read_options(task="Race", num_envs=count, **options), limits=limits or Limits(), task=task or Race()
    )
    envs.reset(range(count))
    return envs


def test_slices_change_no_bit_of_a_written_task():
    actions = np.random.default_rng(0).integers(-1, 2, (30, 10))
    sliced = race(autoreset_mode="same_step")
    for row, expected in zip(actions, play(race(autoreset_mode="same_step"), actions), strict=True):
        job = sliced.begin_step(row)
        assert [job.advance(2) for _ in range(3)] == [False, False, True]
        assert bytes_of(job.result()) == expected


@pytest.mark.parametrize("make_envs", [lambda: make(num_envs=10), race], ids=["compiled", "written"])
def test_a_cancelled_step_ends_every_episode(make_envs):
    envs = make_envs()
    envs.step([WAIT] * 10)
    job = envs.begin_step([WAIT] * 10)
    job.advance(1)
    job.cancel()
    with pytest.raises(Conflict, match="cancelled"):
        job.advance(1)
    envs.step([WAIT] * 10)
    assert not envs.batch.ticks.any()


def test_cancelling_reaches_the_ticks_of_a_written_task():
    class Endless(Race):
        def act(self, batch, actions):
            timer.start()
            return {"ticks": 10**9}

    job = race(2, task=Endless()).begin_step([0, 0])
    timer = threading.Timer(0.05, job.cancel)
    with pytest.raises(Conflict, match="cancelled"):
        job.advance(1)
    timer.join()


def dusty_world():
    world = Race().worlds()[0]
    world.add_many({"radius": 1, "trigger": True, "mask": "dust"}, np.full((100, 2), 50.0))
    world.add_many({"radius": 1, "layer": "dust", "mask": []}, np.full((100, 2), 50.0))
    return world


def test_a_written_task_keeps_to_the_limit_on_overlaps():
    envs = race(2, Limits(max_results=10), levels=[dusty_world()])
    with pytest.raises(LimitExceeded, match="overlaps"):
        envs.step([0, 0])


def test_a_step_claims_its_events_before_it_makes_room_for_them():
    envs = race(4, levels=[dusty_world()])
    claims = []
    before = envs.nbytes
    assert envs.begin_step([0] * 4).advance(2, lambda more: claims.append(envs.nbytes + more))
    assert 4 * before < envs.nbytes <= max(claims)


def test_a_written_task_is_saved_as_columns():
    envs = make_vec("Soccer-v0", 4096)
    envs.step(envs.action_space.sample())
    assert len(envs.batch.snapshot()) < 1024 * 350


class Keeping(Race):
    """Its observations depend on state of every kind that a snapshot keeps."""

    def __init__(self):
        self.action_space = Discrete(3, start=-1)
        self.home = Path("levels")
        self.scale = lambda value: value

    def prepare(self, batch):
        super().prepare(batch)
        self.scores = [0] * len(batch)
        self.laps = np.zeros(2)
        self.seen = {("laps", 1): self.laps, "names": {"hare"}}
        self.recent = deque([0.0], 3)
        self.generators = (np.random.default_rng(1), np.random.RandomState(2), random.Random(3))

    def judge(self, batch, events):
        self.scores = [score + 1 for score in self.scores]
        self.laps += 1 + self.generators[0].spawn(1)[0].random()
        self.recent.append(sum(generator.random() for generator in self.generators))
        self.late = getattr(self, "late", 0) + 1
        return super().judge(batch, events)

    def observe(self, batch):
        extra = self.scores[0] + self.seen["laps", 1][0] + sum(self.recent) + getattr(self, "late", 0)
        return self.scale(super().observe(batch) + extra)


@pytest.mark.parametrize("steps", [0, 5])
def test_a_snapshot_keeps_lists_dicts_and_generators(steps):
    envs = race(task=Keeping())
    play(envs, [[1] * 10] * steps)
    saved = envs.snapshot()
    expected = play(envs, [[1] * 10] * 9)
    for other in (envs, race(task=Keeping())):
        other.restore(saved)
        assert play(other, [[1] * 10] * 9) == expected
        assert other.task.home == Path("levels")


@pytest.mark.parametrize(
    "value",
    [float("inf"), 2**80, "é\ud800", b"\0", (1, [2.0, None]), frozenset({1}), np.float32(2), np.array(["a", "bc"])],
    ids=ascii,
)
def test_a_saved_value_comes_back_with_its_type(value):
    assert repr(decode_values(encode_values({"x": value}))["x"]) == repr(value)


@pytest.mark.parametrize(
    "change",
    [
        lambda task: setattr(task, "counter", itertools.count()),
        lambda task: setattr(task, "ticks", (tick for tick in range(9))),
        lambda task: task.scores.append(object()),
        lambda task: task.scores.append(task.scores),
        lambda task: setattr(task, "home", Path("elsewhere")),
        lambda task: setattr(task, "scale", abs),
        lambda task: task.action_space.sample(),
        lambda task: setattr(task, "first_column", task.effort[:, 0]),
    ],
)
def test_state_that_a_snapshot_cannot_keep_is_refused(change):
    envs = race(task=Keeping())
    saved = envs.snapshot()
    change(envs.task)
    with pytest.raises(InvalidInput, match=r"Keeping(\.\w+)? holds .* cannot keep"):
        envs.snapshot()
    envs.restore(saved)
    assert envs.snapshot() == saved


@pytest.mark.parametrize(
    "attributes",
    [
        {"judge": "1"},
        {"__class__": "1"},
        {"effort": '{"array":["|O",[1],{"bytes":"AAAAAAAAAAA="}]}'},
        {"effort": '{"eval":"1"}'},
        {"effort": "[" * 100_000},
        {"effort": encode_values({"": np.random.RandomState(0)})[""].replace('["pos",624]', '["pos",-99999]')},
    ],
    ids=["hook", "class", "objects", "unknown", "deep", "position"],
)
def test_a_snapshot_gives_a_task_only_plain_values(attributes):
    envs = race()
    with pytest.raises(InvalidSnapshot):
        envs.restore(rewritten(envs.snapshot(), lambda saved: saved.update(attributes=attributes)))


class Holding(Race):
    def prepare(self, batch):
        super().prepare(batch)
        self.kept = batch


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_keeps_what_a_snapshot_cannot(duplicate):
    twin = duplicate(race(task=Holding()))
    assert twin.task.kept is twin.batch


def test_a_written_task_s_writes_and_moved_paths_are_saved():
    world = Race().worlds()[0]
    world.add(
        {
            "id": "lift",
            "size": (1, 1),
            "position": (0, 9),
            "movability": "immovable",
            "path": {"points": [(9, 9)], "speed": 1},
        }
    )
    envs = race(4, levels=[world])
    envs.batch.set("lift", where=[False, True], position=(-5, 20))
    envs.batch.set("tortoise", gravity_scale=[2, -1], jump_speed=[3, 4])
    envs.step([1] * 4)
    other = race(4)
    other.restore(envs.snapshot())
    for each in (envs, other):
        each.step([1] * 4)
    assert hashes(other.batch) == hashes(envs.batch)
    assert other.world(2).bodies() == envs.world(2).bodies()
