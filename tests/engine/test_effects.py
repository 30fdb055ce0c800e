"""Effects: keys, buttons, springs and portals."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from scenes import GROUND, ball, box, busy_world, events, for_random_scenes, make, near, random_inputs, random_place
from sweptbox import Batch, Effect, InvalidInput, Replay, World
from sweptbox.definitions.effects import EFFECT_FIELDS
from sweptbox.simulation.effects import unknown_targets
from sweptbox.simulation.layers import as_names

WALKER = box("a", 0, -16, 16, 16, layer="player", controller={"speed": 120})
DOOR = box("door", 100, -64, 8, 64, movability="immovable")
RIGHT = {"a": {"move": (1, 0)}}


def pad(name, left, **fields):
    return box(name, left, -8, 8, 8, **{"trigger": True, "mask": "player", **fields})


def corridor(*bodies):
    return make(WALKER, *bodies, solids=[GROUND], g=2400)


def keyed():
    return corridor(pad("key", 40, once=True, on_enter={"door": {"active": False}}), DOOR)


def random_effect(random, world):
    dimensions = world.settings.dimensions
    choices = {
        "active": random.random() < 0.6,
        "boosts": random.randrange(3),
        "velocity": [random.choice([None, 0, -300, 150]) for _ in range(dimensions)],
        "position": random.choice([random_place(random, dimensions), random.choice(world.ids), "$self", "nothing"]),
    }
    return {name: value for name, value in choices.items() if random.random() < 0.4}


def give_random_effects(random, world):
    """Gives some bodies layers and effects, and returns a twin that reports the same events but has no effects."""
    for id in world.ids:
        world.update(id, layer=random.choice(["default", "default", "default", "red"]))
    twin = world.clone()
    for id in random.sample(world.ids, 8):
        targets = [*random.sample(world.ids, 2), "$other", "$other", "$self", "red", "nothing"]
        fields = {
            name: {target: random_effect(random, world) for target in random.sample(targets, 2)}
            for name in random.sample(EFFECT_FIELDS, 2)
        }
        world.update(id, **fields)
        twin.update(id, events=True)
    return twin


def update_by_hand(world, event, effects):
    """Does with updates what the manual says of effects."""
    named = {"$self": event.body, "$other": event.other}
    for target, effect in effects.items():
        bodies = world.bodies()
        place = effect.position
        if isinstance(place, str):
            place = getattr(bodies.get(named.get(place, place)), "position", None)
        for id, body in bodies.items():
            if id != named.get(target, target) and target not in as_names(body.layer):
                continue
            changes = {} if place is None else {"position": place}
            if effect.active is not None:
                changes["active"] = effect.active
            if effect.velocity:
                changes["velocity"] = [
                    old if new is None else new for old, new in zip(body.velocity, effect.velocity, strict=True)
                ]
            if effect.boosts is not None and body.controller:
                changes["controller"] = {"boosts": effect.boosts}
            world.update(id, **changes)


@for_random_scenes
def test_effects_give_the_bits_of_updates_between_ticks(random):
    world = busy_world(random)
    twin = give_random_effects(random, world)
    definitions = world.bodies()
    for _ in range(12):
        inputs = random_inputs(random, world)
        state = world.step(inputs=inputs)
        assert twin.step(inputs=inputs).events == state.events
        for event in state.events:
            update_by_hand(twin, event, getattr(definitions[event.body], f"on_{event.type}", None) or {})
        assert dict(twin.state().bodies) == dict(state.bodies)
    for id in world.ids:
        world.update(id, on_enter=None, on_exit=None, on_hit=None, events=twin.body(id).events)
        twin.update(id)
    if not world.simulation.scene.behaviours.still_owed(world.simulation.scene.links):
        assert world.hash() == twin.hash()


@for_random_scenes
def test_effects_are_the_same_in_one_step_in_a_batch_and_through_snapshots(random):
    world = busy_world(random)
    give_random_effects(random, world)
    for id in random.sample(world.ids, 4):
        world.update(id, lifetime=random.uniform(0, 20) * world.settings.dt)
        world.add({"radius": 6, "trigger": True, "parent": id, "on_enter": {"$other": random_effect(random, world)}})
    batch = Batch([world] * 2)
    whole = world.clone()
    expected = whole.step(16)
    removed = []
    for _ in range(16):
        removed += world.step().removed
        world = World.from_snapshot(world.snapshot())
    batch.step(7)
    batch = pickle.loads(pickle.dumps(batch))
    batch.step(9)
    assert removed == expected.removed
    assert world.hash() == whole.hash() == batch.world(1).hash()


def test_a_key_opens_a_door():
    assert corridor(DOOR).step(90, inputs=RIGHT).bodies["a"].position == near([92, -8])
    world = keyed()
    world.checkpoint()
    state = world.step(90, inputs=RIGHT)
    assert state.bodies["a"].position == near([188, -8]) and state.removed == ["key"]
    assert not (world.body("door").active or state.bodies["door"].active) and state.bodies["a"].active
    assert world.reset() and world.body("door").active


def test_a_rollout_sees_a_key_and_leaves_the_world_alone():
    world = keyed()
    (end,) = world.rollout([[{"ticks": 90, "inputs": RIGHT}]])
    assert end.bodies["a"].position == near([188, -8]) and world.body("door").active


def test_each_world_of_a_batch_has_a_door_of_its_own():
    batch = Batch([keyed()] * 3)
    batch.step(90, move=[[[1, 0]], [[-1, 0]], [[1, 0]]])
    assert batch.get("door", "active").tolist() == [False, True, False]
    batch.reset([True, False, False])
    assert batch.get("door", "active").tolist() == [True, True, False]


def test_worlds_with_effects_can_come_into_a_batch_and_go():
    batch = Batch([corridor()])
    for world in keyed(), corridor(DOOR):
        batch.replace_source(0, world)
        batch.reset()
        batch.step(90, move=[[[1, 0]]])
        world.step(90, inputs=RIGHT)
        assert pickle.loads(pickle.dumps(batch.take([0]))).world(0).hash() == world.hash()


def test_a_button_holds_all_gates_of_a_layer_open():
    button = pad("button", 20, on_enter={"gate": {"active": False}}, on_exit={"gate": {"active": True}})
    world = corridor(button, DOOR | {"id": "first", "layer": "gate"}, DOOR | {"id": "second", "layer": ["x", "gate"]})
    world.step(6, inputs=RIGHT)
    assert [world.body(id).active for id in ("first", "second")] == [False, False]
    world.step(20)
    assert [world.body(id).active for id in ("first", "second")] == [True, True]


def test_a_spring_keeps_the_other_axis():
    world = corridor(pad("spring", 20, layer="spring", on_enter={"$other": {"velocity": (None, -900), "boosts": 2}}))
    state = world.step(60, inputs=RIGHT, until="spring")
    assert (state.bodies["a"].velocity, state.bodies["a"].boosts) == ((120, -900), 2)
    assert min(world.step().bodies["a"].position[1] for _ in range(40)) == near(-8 - 900**2 / 4800, 0.2)


def test_a_portal_touches_nothing_on_the_way_to_its_far_end():
    portal = pad("portal", 20, on_enter={"$other": {"position": "far_end"}})
    world = corridor(portal, DOOR, pad("coin", 200), pad("far_end", 500, active=False))
    state = world.step(4, inputs=RIGHT)
    assert events(state) == [("enter", "portal", "a"), ("exit", "portal", "a")]
    assert state.bodies["a"].position == near([506, -8])


def test_a_hit_fires_and_the_level_is_no_target():
    bouncer = ball("b", [0, -40], 4, on_hit={"$other": {"active": False}, "$self": {"velocity": (None, -100)}})
    world = make(bouncer, box("brick", -8, -24, 16, 4, movability="immovable"), solids=[GROUND], g=2400)
    assert world.body("b").events
    assert events(world.step(20)) == [("hit", "b", "brick"), ("hit", "b", None)]
    assert not world.body("brick").active


def test_a_target_is_whatever_has_its_name_when_it_fires():
    world = corridor(pad("switch", 20, on_enter={"door": {"active": False}, "walls": {"active": False}}), DOOR)
    world.remove("door")
    world.add(DOOR | {"id": "heir"})  # takes the slot
    assert unknown_targets(world.simulation.scene) == [("switch", "on_enter", "door"), ("switch", "on_enter", "walls")]
    world.add(DOOR, DOOR | {"id": "wall", "layer": "walls"})
    assert unknown_targets(world.simulation.scene) == []
    world.step(6, inputs=RIGHT)
    assert [world.body(id).active for id in ("heir", "door", "wall")] == [True, False, False]


def test_a_position_that_names_nothing_leaves_the_other_fields():
    world = corridor(pad("portal", 20, on_enter={"$other": {"position": "nowhere", "boosts": 1}}))
    state = world.step(6, inputs=RIGHT).bodies["a"]
    assert (state.position, state.boosts) == (near([20, -8]), 1)
    assert unknown_targets(world.simulation.scene) == [("portal", "on_enter.$other.position", "nowhere")]


@pytest.mark.parametrize("effects", [{"on_exit": {"door": {"active": False}}}, {"on_enter": {"a": {"boosts": 1}}}])
@pytest.mark.parametrize("through_snapshot", [False, True])
def test_the_last_exit_of_a_removed_body_has_its_own_effects(effects, through_snapshot):
    world = corridor(pad("plate", 4, **effects), DOOR)
    world.step()
    world.remove("plate")
    for number in range(20):  # lays all effects out afresh
        world.add(pad(None, 300 + number, on_exit={"a": {"active": False}}))
    if through_snapshot:
        world = World.from_snapshot(world.snapshot())
    assert events(world.step()) == [("exit", "plate", "a")]
    assert (world.body("door").active, world.body("a").active) == ("on_exit" not in effects, True)


def test_a_moved_platform_starts_its_path_afresh_for_good():
    lift = box("lift", 200, -100, 16, 4, movability="immovable", path={"points": [(208, -200)], "speed": 60})
    world = corridor(pad("call", 4, once=True, on_enter={"lift": {"position": (208, -50)}}), lift)
    world.step()
    restored = World.from_snapshot(world.snapshot())
    assert restored.hash() == world.hash()
    world.add(*(lift | {"id": None} for _ in range(9)))  # lays all paths out afresh
    assert world.step(30).bodies["lift"].position == restored.step(30).bodies["lift"].position == near([208, -80])


def test_what_effects_write_counts_as_changed():
    world = keyed()
    world.add(pad("bystander", 300))
    assert list(world.step(30, inputs=RIGHT, select={"changed": True}).bodies) == ["a", "door"]


def test_names_that_are_no_longer_used_are_forgotten():
    world = corridor()
    for number in range(200):
        world.add(pad("switch", 50, on_enter={f"door_{number}": {}}))
        world.remove("switch")
    assert world.simulation.worlds.length("names") < 20 and world.simulation.worlds.length("effects") < 20


def test_effects_are_part_of_a_body_and_of_the_hash():
    world = keyed()
    assert world.body("key").on_enter == {"door": Effect(active=False)}
    assert world.body("key").model_dump()["on_enter"] == {"door": {"active": False}}
    before = world.hash()
    world.body("key").on_enter.clear()
    assert world.body("key").on_enter and world.hash() == before
    world.update("key", on_enter={"door": {"active": True}})
    assert world.hash() != before
    assert world.update("door", on_hit={"a": {}}).events and not world.update("door", on_hit=None).events


def test_a_snapshot_keeps_the_order_of_targets():
    orders = [{"a": {"boosts": 1}, "player": {"boosts": 2}}, {"player": {"boosts": 2}, "a": {"boosts": 1}}]
    world = World.from_snapshot(make(*(pad(None, 4, on_enter=effects) for effects in orders)).snapshot())
    assert [list(body.on_enter) for body in world.bodies().values()] == [list(effects) for effects in orders]


def test_a_replay_has_the_effects_of_added_bodies():
    world = corridor(DOOR)
    world.record()
    world.add(pad("spring", 20, lifetime=0.5, on_enter={"$other": {"velocity": (None, -900)}}))
    expected = world.step(40, inputs=RIGHT)
    assert list(Replay(world.replay())) == [expected] and expected.removed == ["spring"]


@pytest.mark.parametrize(
    ("effects", "named"),
    [
        ({"$another": {}}, "is no target"),
        ({"*": {}}, "is no target"),
        ({"door": {"size": (1, 1)}}, "on_enter.door.size"),
        ({"door": {"boosts": -1}}, "boosts"),
        ({"door": {"position": "far end"}}, "give a vector, the id of a body"),
        ({"door": {"position": (None, 1)}}, "give a vector, the id of a body"),
        ({"door": {"velocity": (None, 1, 0)}}, "on_enter.door.velocity has 3 numbers"),
        ({"door": {"position": (0, 1, 0)}}, "on_enter.door.position has 3 numbers"),
        ({f"door_{number}": {} for number in range(65)}, "64"),
    ],
)
def test_bad_effects_are_refused(effects, named):
    world = corridor()
    with pytest.raises(InvalidInput, match=named):
        world.add(DOOR, pad("switch", 4, on_enter=effects))
    assert world.ids == ["a"]


def test_many_springs_launch_all_their_balls_at_once():
    world = make(box("bed", 0, -8, 5000, 8, trigger=True, on_enter={"$other": {"velocity": (0, -500)}}))
    world.add_many({"radius": 2}, [(10 * number + 5, -11) for number in range(400)], [(0, 120)] * 400)
    world.step()
    assert np.array_equal(world.velocities[1:], [(0, -500)] * 400)


def test_copies_share_their_effects_for_as_long_as_any_is_left():
    world = corridor(DOOR)
    effects = {"door": {"active": False}} | {f"nothing_{number}": {} for number in range(40)}
    ids = world.add_many(pad(None, 0, on_enter=effects), [(24 + 500 * number, -4) for number in range(300)][::-1])
    assert world.simulation.worlds.length("effects") < 100
    world.step(0, remove=ids[:-1], add=[pad(None, -50, on_enter={"a": {"active": False}})] * 50)
    world.step(6, inputs=RIGHT)
    assert (world.body("door").active, world.body("a").active) == (False, True)


def test_format_5_opens_whole():
    world = World.from_snapshot((Path(__file__).parent / "format_5.snapshot").read_bytes())
    assert (world.tick, world.ids) == (13, ["a", "door", "gate", "sword", "ghost", "aura"])
    assert world.body("sword").lifetime == near(1 - 13 / 60) and world.body("aura").active
    assert (world.body("door").active, world.body("gate").active) == (False, True)
    assert events(world.step()) == [("exit", "key", "a")] and not world.body("gate").active
    assert world.step(46).removed == ["sword"]
    assert world.reset() and world.body("key").on_enter == {"door": Effect(active=False)}
