"""Zones, belts, patrols, wall jumps, braking, the modes of a path, `ignore` and `data`."""

import pickle
from pathlib import Path

import pytest

from scenes import GROUND, after, ball, box, events, make, near, trace
from sweptbox import Batch, Body, InvalidInput, World

G = 2400
FIXED = {"movability": "immovable"}
RIGHT = {"move": [1, 0]}
STILL = {"move": [0, 0]}
UP = {"move": [0, -1]}
JUMP = {"jump": True}
LADDER = box("ladder", -8, -200, 16, 200, trigger=True, zone={"gravity_scale": 0, "grab": True})


def walker(x=0, feet=0, **controller):
    return box("a", x - 5, feet - 20, 10, 20, controller=controller)


def everywhere(name="zone", **zone):
    return box(name, -5000, -5000, 10_000, 10_000, trigger=True, events=False, zone=zone)


@pytest.mark.parametrize(
    "fields",
    [
        {"gravity_scale": 0.3, "damping": 0.1},
        {"gravity_scale": -1},
        {"acceleration": (500, 0), "damping": (1, 0.5)},
        {"controller": {"acceleration": 300, "deceleration": 100}},
        {"controller": {"speed": 50, "jump_height": 20}, "gravity_scale": 0.5},
    ],
)
def test_a_zone_does_what_an_update_would(solver, fields):
    solids = [GROUND, [-1000, -90, 4000, 9]]
    zoned, updated = (make(walker(), *more, solids=solids, g=G, solver=solver) for more in ([everywhere(**fields)], []))
    own = zoned.body("a").model_dump(include={*fields})
    updated.update("a", **fields)
    assert after(zoned) == after(updated)
    for ticks, pressed in (20, RIGHT), (20, JUMP), (40, STILL), (10, JUMP):
        assert after(zoned, ticks, a=pressed) == after(updated, ticks, a=pressed)
    assert zoned.body("a").model_dump(include={*fields}) == own


def test_a_zone_ends_when_it_is_left_or_removed_and_spares_what_it_does_not_notice():
    water = box("water", -20, -20, 40, 40, trigger=True, zone={"gravity_scale": 0}, mask="default")
    world = make(
        water, ball("a", [0, 0], 2, velocity=[60, 0]), ball("b", [0, 9], 2, layer="rock"), ball("c", [-9, -9], 2), g=60
    )
    world.step()
    bodies = world.step(10).bodies
    assert (bodies["a"].velocity[1], bodies["b"].velocity[1]) == near((0, 11))
    assert world.step(20).bodies["a"].velocity[1] > 5
    assert world.step(remove=["water"]).bodies["c"].velocity[1] == near(1)


def test_the_oldest_zone_wins_a_field_whatever_its_slot():
    world = make(
        ball("gone", [900, 0], 1), everywhere("plain") | {"zone": None}, everywhere("old", gravity_scale=2), g=60
    )
    world.remove("gone")
    world.add(everywhere("new", gravity_scale=3, acceleration=(60, 0)), ball("a", [0, 0], 1))
    world.step()
    for twin in world, World.from_snapshot(world.snapshot()):
        assert after(twin).velocity == near((2, 4))
    world.update("plain", zone={"gravity_scale": 0})
    before = after(world).velocity[1]
    assert after(world).velocity[1] == before


def test_a_ladder_holds_from_a_move_along_it_until_a_jump(solver):
    world = make(walker(feet=-100), LADDER, solids=[GROUND], g=G, solver=solver)
    assert after(world, 30).on_ground  # it falls past
    assert after(world, 15, a=UP).position == near([0, -80])
    hanging = after(World.from_snapshot(world.snapshot()), 30, a=STILL)
    assert (hanging.position, hanging.can_jump) == (near([0, -80]), True)
    assert after(world, a=JUMP).velocity == near([0, -610])
    assert after(world, 90, a=STILL).on_ground


def test_a_ladder_of_several_pieces_is_one():
    pieces = [LADDER | box(f"rung{n}", -8, -16 * n, 16, 16) for n in range(1, 12)]
    world = make(walker(), *pieces, solids=[GROUND], g=G)
    world.step()
    world.step(15, inputs={"a": UP})
    world.update("a", position=(0, -88), controller={"speed": 60})
    assert after(world, 30, a=STILL).position == near([0, -88])


@pytest.mark.parametrize("rotation", [0, 20, -20])
def test_a_belt_carries_a_stack_and_stays_where_it_is(solver, rotation):
    belt = box("belt", -500, 0, 1000, 8, rotation=rotation, **FIXED)
    world = make(belt, box("a", -5, -20, 10, 10), box("top", -5, -40, 10, 10), g=G, solver=solver)
    before = world.step(30).bodies
    world.update("belt", surface_velocity=(60, 0))
    bodies = world.step(30).bodies
    assert [bodies[id].position[0] - before[id].position[0] for id in bodies] == near([0, 30, 30], 1e-6)
    assert (bodies["a"].velocity, bodies["a"].on_ground) == ((0, 0), True)


def test_a_belt_cannot_push_its_rider_through_a_wall():
    belt = box("belt", -500, 0, 1000, 8, surface_velocity=(600, 0), **FIXED)
    state = make(belt, walker(), solids=[[40, -50, 1, 50]], g=G).step(30)
    assert state.bodies["a"].position == near([35, -10]) and state.events == []


@pytest.mark.parametrize("shape", [{"size": [10, 10]}, {"radius": 5}])
@pytest.mark.parametrize("controller", [{"speed": 60}, {"speed": 400}, {"speed": 200, "acceleration": 900}])
def test_a_patrol_keeps_to_its_ledge_over_slopes(solver, shape, controller):
    hill = {"polygon": [[0, 0], [60, 0], [100, -30], [120, -30], [160, 0], [220, 0], [220, 9], [0, 9]]}
    enemy = {"id": "a", "position": [30, -5], "controller": controller | {"patrol": {"move": [1, 0]}}, **shape}
    path = trace(make(enemy, solids=[hill, [-900, 16, 1800, 9]], g=G, solver=solver), 600)
    places = [body.position[0] for body in path]
    assert all(body.on_ground and body.position[1] <= -4 for body in path)
    assert 0 <= min(places) < 15 and 205 < max(places) <= 220


@pytest.mark.parametrize(("turn_at", "end"), [("wall", "fallen"), ("ledge", "at the wall"), ("both", "walking")])
def test_a_patrol_turns_where_it_is_told_to(turn_at, end):
    world = make(walker(patrol={"move": [1, 0], "turn_at": turn_at}), solids=[[-50, 0, 100, 9], [50, -50, 9, 59]], g=G)
    body = after(world, 130)
    assert end == ("fallen" if not body.on_ground else "walking" if body.velocity[0] else "at the wall")


def test_a_patrol_is_no_player_and_keeps_its_way_through_updates_and_snapshots():
    world = make(
        walker(patrol={"move": [1, 0]}), walker(900) | {"id": "player"}, solids=[GROUND, [50, -50, 9, 50]], g=G
    )
    with pytest.raises(InvalidInput, match="patrols by itself"):
        world.step(inputs={"a": RIGHT})
    batch = Batch([world])
    batch.step(15, move=[[[1, 0]]])
    assert batch.velocities[0, :, 0].tolist() == [-280, 280]
    world.step(15)
    world.update("a", controller={"speed": 60})
    assert after(World.from_snapshot(world.snapshot())).velocity == (-60, 0)
    assert world.step(update={"a": {"controller": {"patrol": None}}}).bodies["a"].velocity == (0, 0)


def test_a_wall_jump_ignores_move_until_its_top(solver):
    world = make(walker(0, -100, wall_jump=[200, 400]), solids=[[5, -900, 9, 1800]], g=G, solver=solver)
    sliding = after(world, 3, a=RIGHT)
    assert (sliding.wall_normal, sliding.can_jump) == ((-1, 0), True)
    assert after(world, a=JUMP).velocity == near([-200, -360])
    path = trace(World.from_snapshot(world.snapshot()), 12)
    assert [body.velocity[0] for body in path[:8]] == [-200] * 8 and path[-1].velocity[0] == 280


def test_a_jump_from_the_ground_beside_a_wall_is_an_ordinary_one():
    world = make(walker(wall_jump=[200, 400]), solids=[GROUND, [5, -90, 9, 90]], g=G)
    assert after(world, a=JUMP).velocity == near([0, -610])


@pytest.mark.parametrize(("start", "move", "speeds"), [(100, 0, [40, 0]), (400, 1, [340, 280]), (280, 0.5, [220, 140])])
def test_deceleration_brakes_toward_the_wanted_speed(start, move, speeds):
    world = make(walker(acceleration=0, deceleration=600) | {"velocity": [start, 0]}, solids=[GROUND], g=G)
    assert [after(world, ticks, a={"move": [move, 0]}).velocity[0] for ticks in (6, 60)] == near(speeds)


@pytest.mark.parametrize(("mode", "place"), [("back", [30, 30]), ("loop", [24, 32]), ("once", [30, 40])])
def test_a_path_goes_back_or_loops_or_ends(mode, place):
    path = {"points": [[30, 0], [30, 40]], "speed": 60, "mode": mode}
    assert after(make(ball("a", [0, 0], 1, path=path, **FIXED)), 80).position == near(place)


@pytest.mark.parametrize(
    "other",
    [FIXED, FIXED | {"velocity": [-60, 0]}, {"mask": []}, {"ignore": ["a"]}, {"trigger": True, "events": False}],
)
@pytest.mark.parametrize("speed", [120, 6000])
@pytest.mark.parametrize("order", [1, -1])
def test_a_body_passes_what_it_ignores(other, speed, order):
    bodies = [
        ball("a", [0, 0], 2, velocity=[speed, 0], events=True, ignore=["b", "nobody"]),
        ball("b", [20, 0], 5, **other),
    ]
    world = make(*bodies[::order])
    for twin in world, World.from_snapshot(world.snapshot()):
        state = twin.clone().step(30)
        assert state.bodies["a"].position == near([speed / 2, 0]) and state.events == []
    assert events(world.step(30, update={"a": {"ignore": []}}))[0][1:] == ("a", "b")


def test_ignore_follows_the_id_and_not_the_slot():
    world = make(ball("a", [0, 0], 2, ignore=["b"], mask="default", layer="ghost"), ball("b", [0, 1], 2, mask=[]))
    assert world.step(remove=["b"], add=[ball("c", [90, 0], 2), ball("b", [1, 0], 2, mask=[])]).bodies[
        "a"
    ].position == (0, 0)
    assert world.step(update={"c": {"position": (-1, 0), "mask": []}}).bodies["a"].position == near((3, 0))


def test_data_is_kept_and_no_caller_can_change_it():
    data = {"hp": 3, "tags": ["é", None, 0.5, False]}
    world = make(ball("a", [0, 0], 1, data=data), ball("b", [9, 0], 1, data=0), ball("c", [19, 0], 1, data=False))
    world.body("a").data["hp"] = 0
    world.update("a", radius=2)
    kept = [body.data for body in pickle.loads(pickle.dumps(world)).bodies().values()]
    assert repr(kept) == repr([data, 0, False])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": "x" * 1023}, "1,025 bytes"),
        ({"data": float("nan")}, "data"),
        ({"data": {1: 2}}, "not JSON"),
        ({"data": 2**70}, "not JSON"),
        ({"ignore": [str(n) for n in range(65)]}, "ignore"),
        ({"zone": {}}, "only a trigger"),
        ({"trigger": True, "zone": {"controller": {"boosts": 1}}}, "zone.controller.boosts"),
        ({"trigger": True, "zone": {"acceleration": (1, 2, 3)}}, "zone.acceleration"),
        ({"surface_velocity": (1, 0)}, "only a solid"),
        ({"controller": {"patrol": {"move": (1, 0), "turn_at": "cliff"}}}, "turn_at"),
        ({"controller": {"patrol": {"move": (1, 0)}}, **FIXED}, "cannot patrol"),
    ],
)
def test_bad_fields_are_refused(fields, message):
    with pytest.raises(InvalidInput, match=message):
        make({"radius": 1, **fields})


def test_dumps_have_every_field_of_a_body_and_only_what_a_zone_replaces():
    body = Body(radius=1, controller={}, path={"points": [(0, 0)], "speed": 1}, **FIXED)
    plain = body.model_dump()
    assert plain.keys() == Body.model_fields.keys()
    assert plain["controller"].keys() == vars(body.controller).keys()
    assert plain["path"]["mode"] == "back"
    ice = Body(radius=1, trigger=True, zone={"controller": {"acceleration": None, "deceleration": 0}})
    assert ice.model_dump()["zone"] == {"controller": {"acceleration": None, "deceleration": 0}, "grab": False}


def playground():
    """A world with all that format 2 adds to a snapshot."""
    lift = box("lift", 300, -50, 30, 4, path={"points": [[400, -48]], "speed": 30, "mode": "loop"}, **FIXED)
    belt = box("belt", 100, -4, 100, 4, surface_velocity=[-30, 0], data={"name": "belt"}, **FIXED)
    enemy = walker(150, -4, patrol={"move": [1, 0]}, speed=40) | {"id": "enemy", "ignore": ["a"]}
    world = make(
        walker(deceleration=9, wall_jump=[9, 9]),
        LADDER,
        lift,
        belt,
        enemy,
        box("crate", 40, -8, 8, 8),
        solids=[GROUND],
        g=G,
    )
    world.checkpoint()
    world.step(erase=[(60, 0, 16, 16)])
    world.step(8, inputs={"a": UP})
    world.update("crate", size=(8, 16))
    return world


def test_format_2_opens_whole():
    saved = (Path(__file__).parent / "format_2.snapshot").read_bytes()
    world = World.from_snapshot(saved)
    original = playground()
    assert saved[8] == 2 and world.bodies() == original.bodies()
    for _ in range(2):
        assert world.hash() == original.hash() and world.step(9, inputs={"a": STILL}) == original.step(
            9, inputs={"a": STILL}
        )
        world.reset(), original.reset()


def test_patrols_turn_at_each_other_and_at_a_pinned_crate(solver):
    pair = [walker(x, speed=60, patrol={"move": [way, 0]}) | {"id": id} for id, x, way in (("a", 0, 1), ("b", 40, -1))]
    world = make(*pair, box("crate", -40, -20, 10, 20), solids=[GROUND, [-49, -50, 9, 50]], g=G, solver=solver)
    assert [body.velocity[0] for body in world.step(25).bodies.values()][:2] == [-60, 60]
    assert after(world, 45).velocity[0] == 60


def test_a_bullet_that_starts_against_a_wall_is_spent_and_a_pickup_on_the_floor_is_not(solver):
    spent = {"trigger": True, "once": True, "movability": "movable", "mask": "level"}
    bodies = ball("shot", [7, -9], 1, velocity=[900, 0], **spent), ball("pickup", [-9, -1], 1, **spent)
    assert make(*bodies, solids=[GROUND, [8, -50, 9, 50]], g=G, solver=solver).step(9).removed == ["shot"]


@pytest.mark.parametrize("start", [136, 137])
def test_a_patrol_reports_a_pinned_body_that_it_meets_exactly_at_the_end_of_a_tick(start):
    walk = {"speed": 40, "patrol": {"move": (-1, 0)}}
    enemy = {"id": "e", "size": (16, 16), "position": (start, 56), "events": True, "controller": walk}
    world = make(box("p", 16, 26, 16, 38), enemy, solids=[[0, 64, 200, 16], [0, 0, 16, 64]], g=2400)
    assert events(world.step(160)) == [("hit", "e", "p")]
