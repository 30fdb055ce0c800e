"""Snapshots, clones and rollouts."""

import base64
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
from sweptbox import World
from sweptbox.errors import InvalidSnapshot, SweptboxError

LEVEL = "#          #\n#          #\n#     o    #\n# P  o  ^ G#\n############"
PLAN = [{"ticks": 9, "inputs": {"player": {"move": [1, 0]}}}, {"ticks": 25, "inputs": {"player": {"jump": True}}}]


@pytest.fixture
def world():
    world = World()
    world.load_level(LEVEL)
    return world


def rewrapped(snapshot, change):
    """The snapshot with its content changed, under a checksum that matches."""
    content = json.loads(zlib.decompress(snapshot[44:]))
    change(content)
    payload = zlib.compress(json.dumps(content).encode())
    return snapshot[:12] + hashlib.sha256(payload).digest() + payload


@for_random_scenes
def test_rolling_back_and_replaying_every_tick_with_edits_between(random):
    world = busy_world(random)
    for _ in range(6):
        world.remove(random.choice(world.ids))
        replay, inputs = World.from_snapshot(world.snapshot()), random_inputs(random, world)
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


def format_of(snapshot):
    return int.from_bytes(snapshot[8:12], "little")


@pytest.mark.parametrize("changes", [{"radius": 9}, {"radius": 9, "position": [40, -2]}], ids=["in place", "moved"])
def test_a_snapshot_right_after_a_resize_goes_on_like_the_original(changes):
    world = just_resized()
    world.update("b", **changes)
    world.checkpoint()
    replay = World.from_snapshot(world.snapshot())
    for _ in range(2):
        assert replay.hash() == world.hash() and replay.step(3) == world.step(3)
        world.reset(), replay.reset()


def test_format_2_is_written_only_while_it_is_needed():
    world = just_resized()
    assert format_of(world.snapshot()) == 2
    world.add(box("wall", 90, -9, 2, 2, movability="immovable"))
    world.update("wall", size=[4, 4])
    world.step()
    assert format_of(world.snapshot()) == 1 and b"rare" not in zlib.decompress(world.snapshot()[44:])


@pytest.mark.parametrize(
    ("place", "sole", "ground"), [(2, 4, 0), (-1, 4, 0), (0, -2, 0), (0, float("nan"), 0), (0, 0, 3)]
)
def test_impossible_rare_values_are_refused(place, sole, ground):
    packed = {"rare_places": struct.pack("<i", place), "rare_values": struct.pack("<dddi4x", sole, 0, 0, ground)}
    fields = {name: base64.urlsafe_b64encode(data).decode() for name, data in packed.items()}
    with pytest.raises(InvalidSnapshot, match=r"rare values|former_sole"):
        World.from_snapshot(rewrapped(just_resized().snapshot(), lambda content: content["present"].update(fields)))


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
    twin, before = duplicate(world), world.hash()
    outcome = twin.step(**PLAN[1])
    assert world.hash() == before and world.step(**PLAN[1]) == outcome
    assert twin.reset().tick == 0 and twin.hash() == start


def test_a_rollout_equals_real_steps_and_stops_when_told(world):
    before = world.hash()
    whole, stopped = world.rollout([PLAN])[0], world.rollout([PLAN], until="coin", select=["player"])[0]
    assert world.hash() == before and (stopped.tick, stopped.stopped, list(stopped.bodies)) == (7, "until", ["player"])
    first, second = (world.step(**move) for move in PLAN)
    assert (whole.bodies, whole.events) == (second.bodies, first.events + second.events)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda data: data[:-1], "checksum"),
        (lambda data: data[:8] + b"\3" + data[9:], "format 3"),
        (lambda data: b"hello", "not a Sweptbox snapshot"),
        (lambda data: rewrapped(data, lambda content: content["present"].update(ids=["player"])), "slots"),
        (lambda data: rewrapped(data, lambda content: content["start"].update(links="AQEBAQEBAQE=")), "links"),
        (lambda data: rewrapped(data, lambda content: content["settings"].update(dt=0)), "dt"),
    ],
)
def test_a_damaged_snapshot_is_refused(world, damage, named):
    with pytest.raises(InvalidSnapshot, match=named):
        World.from_snapshot(damage(world.snapshot()))


def test_any_change_under_a_valid_checksum_is_refused_or_runs():
    random, refused = Random(1), 0
    snapshot = busy_world(Random(0)).snapshot()

    def scramble(content):
        holder, field = random.choice(
            [(content, "edges"), *((content["present"], name) for name in ("values", "slots", "kinds"))]
        )
        data = bytearray(base64.urlsafe_b64decode(holder[field]))
        for _ in range(4):
            data[random.randrange(len(data))] = random.choice([0, 1, 127, 255])
        holder[field] = base64.urlsafe_b64encode(data).decode()

    for _ in range(200):
        try:
            assert World.from_snapshot(rewrapped(snapshot, scramble)).step(3).tick == 3
        except SweptboxError:
            refused += 1
    assert 0 < refused < 200


def test_restore_replaces_a_world_even_with_one_of_other_dimensions():
    world, other = World(), World(dimensions=3)
    world.load_level("P\n\n\n\n#")
    saved, before = world.snapshot(), world.hash()
    world.step(9)
    other.step()
    assert (world.restore(saved).tick, world.hash(), other.restore(saved).tick) == (0, before, 0)
    assert world.step(30).bodies == other.step(30).bodies
