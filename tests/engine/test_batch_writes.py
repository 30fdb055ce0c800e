"""Writes to a batch, and its sources."""

import copy
import pickle
import time

import numpy as np
import pytest

from sweptbox import Batch, InvalidInput, NotFound, World
from sweptbox.definitions.limits import LOCAL_LIMITS
from sweptbox.storage.batches import save_batch
from sweptbox.storage.migrations import unwrap_batch

ROOM = "#..........#\n#P..o....o.#\n#####==#####\n#..........#\n############"
SHAPE = ("size", "radius", "rotation", "damping")
CHANGES = {
    "player": ("position", "velocity", "active", "gravity_scale", "speed", "jump_speed", "boosts", *SHAPE),
    "crate": ("position", "velocity", "active", "gravity_scale", "movability", *SHAPE),
    "rider": ("position", "velocity", "gravity_scale", "movability", *SHAPE),
    "door": ("position", "velocity", "active", "movability", *SHAPE),
    "lift": ("position", "active", *SHAPE),
    "coin": ("position", "active", "movability", *SHAPE),
}


def busy_world(dimensions=2, **settings):
    def at(*vector, depth=0):
        return (*vector, depth)[:dimensions]

    world = World(dimensions=dimensions, gravity=at(0, 2400), **settings)
    world.load_level(ROOM, player={"size": (10, 12), "controller": {"jump_height": 20}})
    path = {"points": [at(100, 50), at(120, 40)], "speed": 40, "mode": "loop"}
    world.add(
        {"id": "crate", "size": at(10, 10, depth=10), "position": at(48, 27), "offset": at(0.1, 0)},
        {"id": "rider", "radius": 3, "position": at(48, 19)},
        {"id": "door", "size": at(4, 30, depth=30), "position": at(130, 16), "movability": "immovable"},
        {"id": "lift", "size": at(20, 4, depth=20), "position": at(60, 58), "movability": "immovable", "path": path},
    )
    return world


def draw(random, field, count, dimensions):
    if field in ("position", "velocity"):
        low, high = ((20, 5, -2), (170, 60, 2)) if field == "position" else ((-90,) * 3, (90,) * 3)
        return random.uniform(low[:dimensions], high[:dimensions], (count, dimensions)) * random.integers(
            2, size=(count, 1)
        )
    if field == "movability":
        return random.choice(["immovable", "movable", "lightweight"], count)
    if field in ("size", "radius"):
        return random.choice([3, 4.5, 10], (count, dimensions) if field == "size" else count)
    if field == "rotation":
        quaternions = [(0, 0, 0, 1), (0, 0, 1, 1), (0.1, 0.2, 0.3, 0.9)]
        return random.choice([0, 90, -33.3, 400] if dimensions == 2 else quaternions, count)
    if field == "damping":
        return random.choice([0, 0.3, 1], (count, dimensions))
    ranges = {"active": (0, 2), "gravity_scale": (-1, 3), "speed": (0, 300), "jump_speed": (0, 500), "boosts": (0, 3)}
    return random.integers(*ranges[field], count).astype(bool if field == "active" else int)


def draw_fields(random, names, count, dimensions):
    fields = {name: draw(random, name, count, dimensions) for name in names if random.random() < 0.4}
    if "size" in fields:
        fields.pop("radius", None)
    return fields


def update(world, id, fields, place):
    """Does to a world what one place of a batch's values stands for."""
    own = {name: values[place].tolist() for name, values in fields.items()}
    handling = {name: own.pop(name) for name in ("speed", "jump_speed", "boosts") if name in own}
    if id in world.ids:
        world.update(str(id), **own | ({"controller": handling} if handling else {}))


def in_full(body, dimensions):
    """Returns a body's fields, with one form for those that have several."""
    no_rotation = 0 if dimensions == 2 else (0, 0, 0, 1)
    damping = np.broadcast_to(body.damping, dimensions).tolist()
    return vars(body) | {"rotation": body.rotation or no_rotation, "damping": damping}


@pytest.mark.parametrize(("dimensions", "solver"), [(2, "swept"), (2, "axis"), (3, "swept")])
def test_set_does_what_update_does(dimensions, solver):
    random = np.random.default_rng(dimensions)
    worlds = [busy_world(dimensions, solver=solver) for _ in range(4)]
    batch = Batch(worlds, threads=2)
    for _ in range(160):
        id = random.choice(list(CHANGES))
        where = random.random(4) < 0.7
        fields = draw_fields(random, CHANGES[id], 4, dimensions)
        batch.set(str(id), where=where, **fields)
        moves = random.uniform(-1, 1, (4, 1, dimensions))
        jumps = random.random((4, 1)) < 0.3
        batch.step(3, move=moves, jump=jumps)
        for row, world in enumerate(worlds):
            if where[row]:
                update(world, id, fields, row)
            world.step(3, inputs={"player": {"move": moves[row, 0].tolist(), "jump": bool(jumps[row, 0])}})
            assert batch.world(row).hash() == world.hash()
    for twin in (batch, pickle.loads(pickle.dumps(batch)), copy.deepcopy(batch)):
        for row, world in enumerate(worlds):
            for body in world.bodies().values():
                assert in_full(twin.world(row).body(body.id), dimensions) == in_full(body, dimensions)
            assert twin.world(row).ids == world.ids
            assert World.from_snapshot(twin.world(row).snapshot()).hash() == world.hash()
        twin.step(20)
        assert [twin.world(row).hash() for row in range(4)] == [stepped(world, 20) for world in worlds]


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_list_of_ids_does_what_updates_in_turn_do(dimensions):
    random = np.random.default_rng(dimensions)
    worlds = [busy_world(dimensions) for _ in range(3)]
    batch = Batch(worlds)
    for turn in range(90):
        ids = random.permutation(["crate", "rider", "door", "coin"])[: random.integers(1, 5)].tolist()
        where = random.random((3, len(ids))) < 0.7
        drawn = draw_fields(random, CHANGES["crate"], where.size, dimensions)
        fields = {name: values.reshape(*where.shape, *values.shape[1:]) for name, values in drawn.items()}
        batch.set(ids, where=where, **fields)
        for row, column in np.argwhere(where):
            update(worlds[row], ids[column], fields, (row, column))
        assert [batch.world(row).hash() for row in range(3)] == [world.hash() for world in worlds]
        batch.step(4)
        for world in worlds:
            world.step(4)
        if turn % 30 == 29:
            batch = pickle.loads(pickle.dumps(batch))
            assert [batch.world(row).hash() for row in range(3)] == [world.hash() for world in worlds]


def test_a_write_to_a_heap_disturbs_the_bodies_that_updates_do():
    world = World(gravity=(0, 900))
    world.load_level({"solids": [{"rect": (-10, 0, 300, 10)}]})
    ids = world.add_many({"size": (4, 4)}, [(5 * (place // 4), -2 - 4 * (place % 4)) for place in range(200)])
    world.step(3)
    batch = Batch([world])
    chosen = np.random.default_rng(0).permutation(ids)[:60].tolist()
    batch.set(chosen, position=batch.get(chosen) - (0, 50))
    for id in chosen:
        world.update(id, position=np.subtract(world.body(id).position, (0, 50)).tolist())
    assert 60 < world.simulation.scene["motions"]["unsettled"].sum() < 200
    assert batch.world(0).hash() == world.hash()


def test_the_number_of_axes_says_what_a_value_is_for():
    batch = Batch([busy_world()] * 2)
    ids = ["crate", "rider"]
    for value, expected in (
        (3, [[3, 3], [3, 3]]),
        ([1, 2], [[1, 1], [2, 2]]),
        ([[1, 2]], [[1, 2], [1, 2]]),
        ([[1], [2]], [[1, 1], [2, 2]]),
        ([[1, 2], [3, 4]], [[1, 2], [3, 4]]),
    ):
        batch.set(ids, gravity_scale=value, damping=np.array(value) / 4)
        assert batch.get(ids, "gravity_scale").tolist() == expected
        assert (batch.get(ids, "damping") * 4).transpose(2, 0, 1).tolist() == [expected] * 2
    batch.set(ids, damping=(0.5, 1))
    assert batch.get(ids, "damping").tolist() == [[[0.5, 1]] * 2] * 2
    batch.set(ids, where=[[False, True]], gravity_scale=[[np.nan, 7]], movability=[["nothing", "lightweight"]])
    assert batch.get(ids, "gravity_scale").tolist() == [[1, 7], [3, 7]]
    assert batch.get(ids, "movability").tolist() == [["movable", "lightweight"]] * 2


def test_get_reads_back_what_was_set_until_a_reset():
    batch = Batch([busy_world()] * 3)
    given = {"size": [4, 6], "rotation": 90, "damping": [0.5, 0.5], "movability": "lightweight", "speed": 9}
    began = {"size": [10, 12], "rotation": 0, "damping": [1, 1], "movability": "movable", "speed": 280}
    batch.set("player", where=[True, True, False], **given | {"damping": 0.5})
    batch.reset([True, False, False])
    for twin in (batch.take([0, 1, 2]), pickle.loads(pickle.dumps(batch)), batch):
        for field, value in given.items():
            assert twin.get("player", field).tolist() == [began[field], value, began[field]]
        twin.set("player", radius=2)
        assert twin.get("player", "size").tolist() == [[0, 0]] * 3
        assert twin.get("player", "rotation").tolist() == [0, 90, 0]
        twin.reset()
        assert twin.world(1).hash() == busy_world().hash()
    assert b"properties" not in unwrap_batch(save_batch(batch.simulation), LOCAL_LIMITS)


def test_many_movers_can_become_immovable():
    world = World(gravity=(0, 100))
    ids = world.add_many({"size": (4, 4)}, [(5 * number, 0) for number in range(200)])
    world.add({"id": "ball", "radius": 1, "position": (500, -10)})
    batch = Batch([world] * 2)
    batch.set(ids, where=[True, False], movability="immovable")
    for twin in (pickle.loads(pickle.dumps(batch)), batch.take([0, 1]), batch):
        twin.step(60)
        assert twin.get("ball", "on_ground").tolist() == [True, False]
        assert twin.get("ball")[0].tolist() == [500, -3]


def seconds_to_set(coins, id):
    world = busy_world()
    world.add_many({"radius": 1, "trigger": True}, np.arange(2 * coins).reshape(-1, 2) + 1000)
    batch = Batch([world])
    batch.step()
    times = []
    for turn in range(300):  # more than the log of edits holds
        start = time.perf_counter()
        batch.set(id, position=(turn, 20))
        times.append(time.perf_counter() - start)
    return np.median(times)


@pytest.mark.parametrize("id", ["player", "door"])
def test_a_write_costs_the_same_beside_many_coins(id):
    assert seconds_to_set(200_000, id) < 3 * seconds_to_set(10, id)


def test_an_immovable_keeps_the_gravity_scale_that_it_is_given():
    world = busy_world()
    batch = Batch([world])
    batch.set("door", gravity_scale=-2)
    world.update("door", gravity_scale=-2)
    for twin in (batch, pickle.loads(pickle.dumps(batch))):
        copied = twin.world(0)
        assert copied.body("door").gravity_scale == -2
        assert copied.hash() == world.hash()
    batch.step(5)
    assert batch.get("door").tolist() == [[130, 16]]
    batch.reset()
    assert batch.world(0).body("door").gravity_scale == 1


def test_a_pickle_keeps_the_axes_and_the_last_place_of_a_spent_body():
    batch = Batch([busy_world()] * 2)
    batch.set("player", where=[True, False], position=batch.get("coin"))
    batch.step(2)
    twin = pickle.loads(pickle.dumps(batch))
    assert twin.get("coin", "alive").tolist() == [False, True]
    assert twin.ids(0) == batch.ids(0)
    np.testing.assert_array_equal(twin.positions, batch.positions)
    twin.reset()
    assert twin.world(0).hash() == busy_world().hash()


@pytest.mark.parametrize(
    ("id", "fields", "error", "words"),
    [
        ("nobody", {"active": False}, NotFound, "nobody"),
        ("door", {"active": False, "mask": "coin"}, InvalidInput, "mask: a batch cannot"),
        ("door", {"active": False, "position": (1, 2, 3)}, InvalidInput, "position has the shape"),
        ("door", {"active": False, "position": [(1, 2)] * 3}, InvalidInput, r"needs \(2, 2\)"),
        ("door", {"active": False, "velocity": (np.nan, 0)}, InvalidInput, "velocity must be finite"),
        ("door", {"active": False, "where": [True]}, InvalidInput, "where"),
        ("door", {"active": False, "speed": 3}, InvalidInput, "no controller"),
        (["door", "door"], {"active": False}, InvalidInput, "'door' is listed more than once"),
        ([], {"active": False}, InvalidInput, "one or more ids"),
        (["door", "lift", "crate"], {"active": [0, 0, 0]}, InvalidInput, r"\(1, 3\) for each id"),
        (["player", "door"], {"active": False, "speed": 3}, InvalidInput, "'door' has no controller"),
        (["door", "lift"], {"movability": "movable"}, InvalidInput, "'lift' has a path"),
        ("door", {"active": False, "movability": "heavy"}, InvalidInput, "movability must be one of"),
        ("door", {"size": (1, 1), "radius": 1}, InvalidInput, "only one of size"),
        ("door", {"size": (1, 0)}, InvalidInput, "size must be at least"),
        ("door", {"radius": [1, -1]}, InvalidInput, "radius must be at least"),
        ("door", {"rotation": (0, 0, 0, 1)}, InvalidInput, "rotation has the shape"),
        ("door", {"damping": 1.5}, InvalidInput, "from 0 to 1"),
        ("player", {"active": False, "boosts": 1.5}, InvalidInput, "whole"),
        ("player", {"active": False, "controller": {"speed": -1}}, InvalidInput, "negative"),
    ],
)
def test_a_refused_write_changes_nothing(id, fields, error, words):
    batch = Batch([busy_world()] * 2)
    with pytest.raises(error, match=words):
        batch.set(id, **fields)
    assert batch.world(0).hash() == busy_world().hash()


def test_worlds_that_lack_a_body_are_left_alone():
    bare = World()
    bare.add({"id": "ball", "radius": 1}, {"id": "door", "radius": 1, "position": (5, 6)})
    batch = Batch([busy_world(), bare])
    assert (batch.index("ball").tolist(), batch.index("door").tolist()) == ([-1, 0], [5, 1])
    batch.set("ball", position=(7, 8))
    assert batch.get(["ball", "door"]).tolist() == [[[0, 0], [130, 16]], [[7, 8], [5, 6]]]
    assert batch.world(0).hash() == busy_world().hash()


def test_a_reset_can_choose_its_source_and_a_source_can_be_replaced():
    small = World(gravity=(0, 50), dt=0.1)
    busy = busy_world()
    small.add({"id": "player", "radius": 1, "controller": {}})
    batch = Batch([small, small, small])
    batch.step(2)
    before = copy.deepcopy(batch)
    running = batch.world(1).hash()
    batch.replace_source(1, busy)
    assert batch.world(1).hash() == running
    for twin in (batch, pickle.loads(pickle.dumps(batch))):
        twin.reset([True, False, True], source=[1, 99, 0])
        assert (twin.sources.tolist(), twin.ids(0), twin.ids(1)) == ([1, 1, 0], busy.ids, ["player"])
        twin.step(30)
        assert [twin.world(row).hash() for row in (0, 2)] == [stepped(busy, 30), stepped(small, 30)]
        twin.reset()
        assert [twin.world(row).hash() for row in range(3)] == [busy.hash(), busy.hash(), small.hash()]
    before.reset()
    assert before.world(1).hash() == small.hash()
    for wrong in (3, -1, 0.5):
        with pytest.raises(InvalidInput, match="from 0 to 2"):
            batch.reset(source=wrong)
    with pytest.raises(InvalidInput, match="dimensions"):
        batch.replace_source(0, World(dimensions=3))


def stepped(world, ticks):
    twin = world.clone()
    twin.step(ticks)
    return twin.hash()


def test_replaced_sources_do_not_pile_up():
    batch = Batch([busy_world()] * 4)
    world = busy_world()
    for turn in range(40):
        batch.replace_source(turn % 4, world)
        batch.reset()
    assert len(batch.simulation.starts) < 10


def test_touched_finds_events_by_id_or_by_layer():
    batch = Batch([busy_world()] * 3)
    batch.set("player", where=[False, True, True], position=[(0, 0), batch.get("coin")[1], batch.get("coin_2")[2]])
    events = batch.step()
    assert batch.touched(events, "coin").tolist() == [False, True, True]
    assert batch.touched(events, "player", "coin_2").tolist() == [False, False, True]
    assert not batch.touched(events, "coin", "crate").any()
    with pytest.raises(NotFound, match="coins"):
        batch.touched(events, "coins")


def test_touched_says_which_of_a_list_was_touched():
    batch = Batch([busy_world()] * 3)
    batch.set("player", where=[False, True, True], position=[(0, 0), batch.get("coin")[1], batch.get("coin_2")[2]])
    events = batch.step()
    expected = [[False, False, False], [False, True, False], [True, False, False]]
    assert batch.touched(events, ["coin_2", "coin", "crate"]).tolist() == expected
    assert batch.touched(events, ["coin_2", "coin", "crate"], "player").tolist() == expected
    assert batch.touched(events, ["crate", "player"], "coin").tolist() == [[False, False], [False, True], [False, True]]
    assert not batch.touched(batch.step(0), ["coin"]).any()
    with pytest.raises(InvalidInput, match="not of this batch"):
        batch.take([0]).touched(events, "coin")


def test_a_copy_of_a_subclass_keeps_its_attributes():
    batch = type("Named", (Batch,), {})([busy_world()])
    batch.name = "mine"
    twin = batch.take([0, 0])
    assert (type(twin), twin.name, len(twin), len(batch)) == (type(batch), "mine", 2, 1)


@pytest.mark.parametrize("indices", [0, 1, 2, [0, 1, 2], [2], [0.5, 0, 0]])
def test_reset_refuses_indices_for_its_mask(indices):
    world = World()
    world.add({"id": "ball", "radius": 1})
    batch = Batch([world] * 3)
    batch.step()
    with pytest.raises(InvalidInput, match="takes no indices"):
        batch.reset(indices)
    assert batch.get("ball")[:, 1].all()
    batch.reset([0, 1, 0])
    assert (batch.get("ball")[:, 1] == 0).tolist() == [False, True, False]
