"""Spawning the bodies of a batch, and storing what writes and spawns have changed."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from sweptbox import Batch, InvalidInput, InvalidSnapshot, World
from sweptbox.definitions.limits import LOCAL_LIMITS
from sweptbox.simulation.checkpoints import PUSH
from sweptbox.storage.batches import SavedBatch, load_batch, save_batch
from sweptbox.storage.columns import pack_rows, unpack_rows
from sweptbox.storage.migrations import unwrap_batch
from sweptbox.tasks.environments import Environments
from sweptbox.tasks.options import read_options
from sweptbox.tasks.task import Task


def shooting_range(dimensions=2, is_solid=True, **shot):
    def at(*vector):
        return (*vector, 0)[:dimensions]

    world = World(dimensions=dimensions, gravity=at(0, 0), dt=0.1)
    world.add(
        {"id": "target", "radius": 4, "position": at(20, 0), "movability": "immovable", "trigger": not is_solid},
        {"id": "shot", "radius": 1, "active": False, "movability": "movable", "velocity": at(200, 0)} | shot,
    )
    return world


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("is_solid", [False, True])
@pytest.mark.parametrize("shot", [{"once": True}, {"once": True, "trigger": True}, {"trigger": True}, {"events": True}])
def test_a_shot_hits_each_time_that_it_is_spawned(dimensions, is_solid, shot):
    batch = Batch([shooting_range(dimensions, is_solid, **shot)] * 3)
    for fired in np.random.default_rng(0).random((12, 3)) < 0.7:
        batch.spawn("shot", where=fired)
        batch = pickle.loads(pickle.dumps(batch))
        assert batch.get("shot", "active")[fired].all()
        assert batch.touched(batch.step(), "shot", "target").tolist() == fired.tolist()


@pytest.mark.parametrize("switched", ["shot", "target"])
def test_a_body_that_is_switched_off_and_on_meets_the_same_body_again(switched):
    batch = Batch([shooting_range(is_solid=False, active=True)])
    for _ in range(3):
        assert batch.touched(batch.step(), "shot", "target").all()
        batch.set(switched, active=False)
        batch.set("shot", position=(0, 0))
        batch.set(switched, active=True)


@pytest.mark.parametrize(("speed", "types"), [(200, ["exit", "enter"]), (400, ["exit", "enter", "exit"])])
def test_a_body_that_is_moved_back_leaves_its_overlap_and_enters_it_again(speed, types):
    world = shooting_range(is_solid=False, active=True)
    world.step()
    batch = Batch([world])
    batch.set("shot", position=(0, 0), velocity=(speed, 0))
    world.update("shot", position=(0, 0), velocity=(speed, 0))
    assert batch.step().type.tolist() == [event.type for event in world.step().events] == types


def test_a_trigger_that_is_moved_ahead_of_a_body_is_entered_again():
    world = shooting_range(is_solid=False, active=True)
    assert [event.type for event in world.step().events] == ["enter"]
    world.update("target", position=(40, 0))
    assert [event.type for event in world.step().events] == ["exit", "enter"]


def test_a_body_that_stays_active_keeps_its_overlap():
    batch = Batch([shooting_range(is_solid=False, active=True)])
    assert batch.step().type.tolist() == ["enter"]
    batch.set("shot", active=True, velocity=(0, 0))
    assert batch.step().type.tolist() == []


def test_a_spent_coin_comes_back_among_many():
    world = World(gravity=(0, 0))
    coins = world.add_many({"radius": 1, "trigger": True, "once": True}, [(10 * place, 0) for place in range(100)])
    world.add({"id": "player", "radius": 2, "position": (50, 0)})
    batch = Batch([world] * 2)
    assert batch.touched(batch.step(), coins).nonzero()[1].tolist() == [5, 5]
    for _ in range(20):
        batch.spawn(coins, where=~batch.get(coins, "alive") & [[True], [False]])
        assert np.argwhere(batch.touched(batch.step(), coins)).tolist() == [[0, 5]]


@pytest.mark.parametrize(
    "body",
    [
        {"size": (8, 8), "controller": {"boosts": 2, "jump_height": 20}, "events": True},
        {"radius": 4, "controller": {"patrol": {"move": (1, 0)}}, "offset": (0.1, 0)},
        {"size": (8, 2), "movability": "immovable", "path": {"points": [(60, 10)], "speed": 30}},
    ],
)
@pytest.mark.parametrize("fields", [{}, {"position": (30, 12), "size": (6, 5), "rotation": 20, "gravity_scale": 2}])
def test_a_spawned_body_is_as_if_it_were_added(body, fields):
    def room(*bodies):
        world = World(gravity=(0, 900))
        world.load_level("#    #\n#    #\n######")
        world.add(*bodies)
        return world

    body = body | {"id": "it", "position": (40, 20)}
    batch = Batch([room(body | {"active": False})])
    batch.spawn("it", damping=0.5, radius=3, position=(50, 5))
    players = batch.simulation.starts.players.shape[1]
    batch.step(40, move=np.ones((1, players, 2)), boost=np.ones((1, players)))
    batch.step(0, jump=np.ones((1, players)))
    batch.spawn("it", **fields)

    expected = room()
    expected.step(40)
    expected.add({name: value for name, value in body.items() if name != "radius" or not fields} | fields)
    assert batch.world(0).hash() == expected.hash()
    batch.step(30)
    expected.step(30)
    assert batch.world(0).hash() == expected.hash()


def test_a_spawned_body_forgets_its_pushes_and_no_others():
    world = World()
    ids = world.add_many({"size": (8, 8)}, [(8 * place, 0) for place in range(4)])
    world.simulation.scene.set_pushes(np.array([(0, 1, 0.5), (1, 2, 0.25), (2, 3, 0.125)], PUSH))
    batch = Batch([world])
    batch.spawn(ids[1])
    assert batch.world(0).simulation.scene.pushes.tolist() == [(2, 3, 0.125)]


def written_batch():
    """Returns what `batch-2-properties.pickle` holds."""
    world = shooting_range(once=True)
    lift = {"size": (4, 4), "movability": "immovable", "path": {"points": [(0, 80)], "speed": 1}}
    world.add(lift | {"id": "lift", "position": (0, 50)})
    batch = Batch([world] * 3)
    batch.spawn("shot")
    batch.step()
    batch.spawn("shot", where=[True, False, True], size=(2, 1), damping=(0.5, 1))
    batch.set(["target", "lift"], where=[False, True, True], rotation=[[30, 90]], size=(6, 8))
    batch.set("target", where=[False, False, True], movability="lightweight")
    return batch


def test_a_stored_pickle_with_properties_opens():
    stored = pickle.loads((Path(__file__).parent / "batch-2-properties.pickle").read_bytes())
    assert stored.get("shot", "alive").tolist() == [True, False, True]
    assert stored.get("target", "rotation").tolist() == [0, 30, 30]
    assert stored.get("target", "movability").tolist() == ["immovable", "immovable", "lightweight"]
    fresh = written_batch()
    for batch in (stored, fresh):
        batch.step(5)
    assert [stored.world(row).hash() for row in range(3)] == [fresh.world(row).hash() for row in range(3)]


# The columns are the size, the radius, degrees, a quaternion, the damping, the movability and a 1.
@pytest.mark.parametrize(
    ("column", "value"), [(0, 0), (1, np.inf), (2, 1), (3, np.nan), (7, 0), (8, 2), (10, 3), (10, 1), (11, 0.5)]
)
def test_impossible_properties_are_refused(column, value):
    saved = SavedBatch.model_validate_json(unwrap_batch(save_batch(written_batch().simulation), LOCAL_LIMITS))
    properties = saved.worlds.properties
    assert properties.ids[-1] == "lift"
    numbers = unpack_rows(properties.numbers, ("<f8", 12), "properties", 9).copy()
    numbers[-1, column] = value
    worlds = saved.worlds.model_copy(
        update={"properties": properties.model_copy(update={"numbers": pack_rows(numbers)})}
    )
    with pytest.raises(InvalidSnapshot, match="impossible"):
        load_batch(saved.model_copy(update={"worlds": worlds}).model_dump_json(), LOCAL_LIMITS, 1)


@pytest.mark.parametrize("ids", [["shot", "target", "nobody"], ["shot", "shot", "lift"], ["shot", "target"]])
def test_properties_of_the_wrong_bodies_are_refused(ids):
    saved = json.loads(unwrap_batch(save_batch(written_batch().simulation), LOCAL_LIMITS))
    saved["worlds"]["properties"]["ids"] = ids
    with pytest.raises(InvalidSnapshot, match="impossible properties"):
        load_batch(json.dumps(saved), LOCAL_LIMITS, 1)


class Growing(Task):
    """A player whose radius grows by its action, and whose episode ends at 4."""

    action_space = Discrete(2)
    observation_space = Box(0, 9, (1,), np.float32)

    def worlds(self):
        world = World(gravity=(0, 0))
        world.add({"id": "player", "radius": 1, "controller": {}})
        return [world]

    def act(self, batch, actions):
        batch.set("player", radius=batch.get("player", "radius") + actions[:, 0])

    def judge(self, batch, events):
        return np.zeros((len(batch), 1)), batch.get("player", "radius") >= 4

    def observe(self, batch):
        return batch.get(["player"], "radius")[..., None]


def test_environments_save_properties_and_a_new_episode_drops_them():
    options = read_options(task="Growing", num_envs=2, autoreset_mode="same_step")
    envs = Environments(options, task=Growing())
    envs.reset()
    envs.step([1, 0])
    twin = Environments(options, task=Growing())
    twin.restore(envs.snapshot())
    radii = [twin.step([1, 1]).observations[:, 0].tolist() for _ in range(3)]
    assert radii == [[3, 2], [1, 3], [2, 1]]


def test_a_compiled_task_refuses_new_shapes_and_takes_a_spawn():
    envs = Environments(read_options(task="Platformer-v0", num_envs=2))
    envs.reset()
    began = envs.batch.get("player")
    with pytest.raises(InvalidInput, match="size: a compiled task fixes this"):
        envs.batch.set("player", size=(3, 3))
    envs.batch.set("player", position=began + 3)
    envs.batch.spawn("player")
    np.testing.assert_array_equal(envs.batch.get("player"), began)


def test_a_copy_of_a_compiled_tasks_worlds_takes_new_shapes():
    batch = Environments(read_options(task="Platformer-v0", num_envs=2)).batch.take([0, 1])
    began = batch.get("player", "size")
    batch.set("player", size=(3, 3))
    batch.step(2)
    batch.reset([True, False])
    assert batch.get("player", "size").tolist() == [began[0].tolist(), [3, 3]]
    assert batch.world(1).body("player").size == (3, 3)
