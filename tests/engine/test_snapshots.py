"""Snapshots, clones and rollouts."""

import copy
import hashlib
import json
import pickle
import struct
import zlib
from pathlib import Path
from random import Random

import pytest

from scenes import GROUND, ball, box, busy_world, for_random_scenes, make, near, random_inputs
from sweptbox import Limits, World
from sweptbox.errors import InvalidSnapshot, SweptboxError, TooLarge

LEVEL = "#          #\n#          #\n#     o    #\n# P  o  ^ G#\n############"
PLAN = [{"ticks": 9, "inputs": {"player": {"move": [1, 0]}}}, {"ticks": 25, "inputs": {"player": {"jump": True}}}]


@pytest.fixture
def world():
    world = World()
    world.load_level(LEVEL)
    return world


def rewrapped(snapshot, change):
    """The snapshot with its head or its present's arrays changed, under a checksum that matches."""
    line, _, rest = zlib.decompress(snapshot[44:]).partition(b"\n")
    head = json.loads(line)
    arrays = {}
    for name, size in head["present"]["sizes"].items():
        arrays[name], rest = rest[:size], rest[size:]
    change(head, arrays)
    head["present"]["sizes"] = {name: len(array) for name, array in arrays.items()}
    payload = zlib.compress(b"".join([json.dumps(head).encode(), b"\n", *arrays.values(), rest]))
    return snapshot[:12] + hashlib.sha256(payload).digest() + payload


@pytest.mark.slow
@for_random_scenes
def test_rolling_back_and_replaying_every_tick_with_edits_between(random):
    world = busy_world(random)
    for _ in range(6):
        world.remove(random.choice(world.ids))
        replay = World.from_snapshot(world.snapshot())
        inputs = random_inputs(random, world)
        assert replay.add({"radius": 3}) == world.add({"radius": 3})
        assert replay.step(inputs=inputs) == world.step(inputs=inputs)
        assert (replay.hash(), replay.bodies()) == (world.hash(), world.bodies())


def test_format_1_opens_whole():
    world = World.from_snapshot((Path(__file__).parent / "format_1.snapshot").read_bytes())
    assert (world.tick, world.ids, world.report.format, len(world.edges)) == (
        7,
        ["player", "hazard", "goal", "lift", "body_1"],
        "ascii",
        8,
    )
    assert world.body("body_1").layer == ("crate", "wood") and world.body("player").controller.boosts == 1
    state = world.step()
    assert [(event.type, event.body) for event in state.events] == [("exit", "coin")]  # the overlap was kept
    assert state.bodies["player"].position == near([40 + 280 * 8 / 60, 45])  # and the held input
    assert state.bodies["lift"].position == near([108, 8]) and state.alpha == near(0.3)
    assert (world.reset().tick, "coin" in world.ids) == (0, True)


def just_resized():
    """A box on the ground, made twice as tall since the last tick."""
    world = make(box("a", -4, -8, 8, 8), ball("b", [40, -4], 4), solids=[GROUND], g=2400)
    world.step()
    world.update("a", size=[8, 16])
    return world


@pytest.mark.parametrize("changes", [{"radius": 9}, {"radius": 9, "position": [40, -2]}], ids=["in place", "moved"])
def test_a_snapshot_right_after_a_resize_goes_on_like_the_original(changes):
    world = just_resized()
    world.update("b", **changes)
    world.checkpoint()
    replay = World.from_snapshot(world.snapshot())
    for _ in range(2):
        assert replay.hash() == world.hash() and replay.step(3) == world.step(3)
        world.reset(), replay.reset()


def test_a_body_of_a_level_takes_a_few_bytes_of_a_snapshot():
    world = World()
    world.load_level("P\n" + ("o" * 200 + "\n") * 100)
    world.step()
    assert len(zlib.decompress(world.snapshot()[44:])) < 100 * len(world)  # for the present and the reset point
    assert World.from_snapshot(world.snapshot()).hash() == world.hash()


def test_bodies_that_differ_in_little_keep_their_differences():
    water = {"radius": 1, "trigger": True}
    world = make(*({"radius": 1, "data": data} for data in (1, 1.0, True, 0, "", None)))
    world.add(water | {"zone": {"controller": {}}}, water | {"zone": {"controller": {"speed": 280}}})
    for ids in world.ids, world.ids[:3], world.ids[-2:]:
        part = make(*(world.body(id) for id in ids))
        replay = World.from_snapshot(part.snapshot())
        assert [replay.body(id).model_dump_json() for id in ids] == [part.body(id).model_dump_json() for id in ids]


def test_what_inflates_further_than_any_snapshot_keeps_to_the_lower_limit(world):
    limits = Limits(max_inflated_bytes=1000, max_snapshot_bytes=10**9)
    assert World.from_snapshot(world.snapshot(), limits).hash() == world.hash()
    with pytest.raises(TooLarge, match="max_inflated_bytes"):
        World.from_snapshot(rewrapped(world.snapshot(), lambda _, arrays: arrays.update(links=bytes(10**7))), limits)
    with pytest.raises(TooLarge, match="max_snapshot_bytes"):
        World.from_snapshot(world.snapshot(), Limits(max_inflated_bytes=1000, max_snapshot_bytes=1001))


@pytest.mark.parametrize(
    ("place", "sole", "ground"), [(2, 4, 0), (-1, 4, 0), (0, -2, 0), (0, float("nan"), 0), (0, 0, 3)]
)
def test_impossible_rare_values_are_refused(place, sole, ground):
    packed = {"rare_places": struct.pack("<i", place), "rare_values": struct.pack("<dddi36x", sole, 0, 0, ground)}
    with pytest.raises(InvalidSnapshot, match=r"rare values|former_sole"):
        World.from_snapshot(rewrapped(just_resized().snapshot(), lambda _, arrays: arrays.update(packed)))


def test_a_crush_by_the_level_is_saved_and_holds_no_slot():
    world = make(box("a", -4, -8, 8, 8), ball("b", [500, -4], 1), solids=[GROUND, [-99, -108, 198, 100]], g=2400)
    world.step()
    twin = world.clone()
    for each in world, twin:
        each.remove("b")
    world.update("a", size=[8, 30])
    assert ("crush", "a", None) in [(event.type, event.body, event.other) for event in world.step().events]
    replay = World.from_snapshot(world.snapshot())
    assert replay.step() == world.step() and replay.hash() == world.hash()
    for each in world, twin:
        each.add(ball("c", [500, -4], 1))
    assert world.simulation.scene.slots == twin.simulation.scene.slots


@pytest.mark.parametrize(
    "duplicate", [World.clone, copy.deepcopy, copy.copy, lambda world: pickle.loads(pickle.dumps(world))]
)
def test_a_copy_is_whole_and_independent(world, duplicate):
    start = world.hash()
    world.step(**PLAN[0])
    twin = duplicate(world)
    before = world.hash()
    outcome = twin.step(**PLAN[1])
    assert world.hash() == before and world.step(**PLAN[1]) == outcome
    assert twin.reset().tick == 0 and twin.hash() == start


def test_a_rollout_equals_real_steps_and_stops_when_told(world):
    before = world.hash()
    whole = world.rollout([PLAN])[0]
    stopped = world.rollout([PLAN], until="coin", select=["player"])[0]
    assert world.hash() == before and (stopped.tick, stopped.stopped, list(stopped.bodies)) == (7, "until", ["player"])
    first, second = (world.step(**move) for move in PLAN)
    assert (whole.bodies, whole.events) == (second.bodies, first.events + second.events)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda data: data[:-1], "checksum"),
        (lambda data: data[:8] + b"\6" + data[9:], "format 6"),
        (lambda data: b"hello", "not a Sweptbox snapshot"),
        (lambda data: rewrapped(data, lambda _, arrays: arrays.update(ids=b"player ")), "slots"),
        (lambda data: rewrapped(data, lambda _, arrays: arrays.update(ids=arrays["ids"].replace(b"_", b"<"))), "ids"),
        (lambda data: rewrapped(data, lambda _, arrays: arrays.update(links=b"\1" * 8)), "links"),
        (lambda data: rewrapped(data, lambda _, arrays: arrays.update(edges=b"\1" * 80)), "max_edges"),
        (lambda data: rewrapped(data, lambda _, arrays: arrays.update(values=arrays["values"][:-1])), "bodies"),
        (lambda data: rewrapped(data, lambda head, _: head["settings"].update(dt=0)), "dt"),
        (lambda data: rewrapped(data, lambda head, _: head["definitions"].update(mask=["a", "b"])), "definitions"),
        (lambda data: rewrapped(data, lambda head, _: head["definitions"].update(data=["{"])), "data"),
    ],
)
def test_a_damaged_snapshot_is_refused(world, damage, named):
    with pytest.raises(InvalidSnapshot, match=named):
        World.from_snapshot(damage(world.snapshot()))


def test_any_change_under_a_valid_checksum_is_refused_or_runs():
    random = Random(1)
    refused = 0
    snapshot = busy_world(Random(0)).snapshot()

    def scramble(_, arrays):
        name = random.choice(["edges", "values", "slots", "kinds"])
        data = arrays[name] = bytearray(arrays[name])
        for _ in range(4):
            data[random.randrange(len(data))] = random.choice([0, 1, 127, 255])

    for _ in range(200):
        try:
            assert World.from_snapshot(rewrapped(snapshot, scramble)).step(3).tick == 3
        except SweptboxError:
            refused += 1
    assert 0 < refused < 200


def test_restore_replaces_a_world_even_with_one_of_other_dimensions():
    world = World()
    other = World(dimensions=3)
    world.load_level("P\n\n\n\n#")
    saved = world.snapshot()
    before = world.hash()
    world.step(9)
    other.step()
    assert (world.restore(saved).tick, world.hash(), other.restore(saved).tick) == (0, before, 0)
    assert world.step(30).bodies == other.step(30).bodies
