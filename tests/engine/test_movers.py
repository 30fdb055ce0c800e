"""The rules between movers: they keep their sides, stay apart, and shield what is behind them."""

import math

import numpy as np
import pytest

import oracle
from scenes import events, for_random_scenes, near
from sweptbox import World

FIXED = {"movability": "immovable"}


class Stage:
    """Builds one scene in 2D or in 3D, of boxes or of spheres. It is given in 2D, with y down."""

    def __init__(self, solver, dimensions, is_round):
        self.solver = solver
        self.dimensions = dimensions
        self.is_round = is_round

    def vector(self, x, y):
        return [x, y, 0][: self.dimensions]

    def box(self, id, x, y, width, height, **fields):
        return {"id": id, "position": self.vector(x, y), "size": [width, height, 40][: self.dimensions], **fields}

    def body(self, id, x, y, size=16, velocity=(0, 0), **fields):
        shape = {"radius": size / 2} if self.is_round else {"size": [size] * self.dimensions}
        return {"id": id, "position": self.vector(x, y), "velocity": self.vector(*velocity), **shape, **fields}

    def world(self, *bodies, solids=(), g=0, **options):
        world = World(dimensions=self.dimensions, solver=self.solver, gravity=self.vector(0, g), **options)
        if solids:
            world.load_level(solids=[each if isinstance(each, dict) else {"rect": each} for each in solids])
        world.add(*bodies)
        return world

    def walk(self, way=1):
        return {"a": {"move": self.vector(way, 0)}}

    def closest(self, world):
        offsets = world.positions[:, None] - world.positions
        distances = np.linalg.norm(offsets, ord=2 if self.is_round else np.inf, axis=2)
        return distances[np.triu_indices(len(distances), 1)].min()


@pytest.fixture(params=["2d-boxes", "2d-spheres", "3d-boxes", "3d-spheres"])
def stage(request, solver):
    return Stage(solver, int(request.param[0]), request.param.endswith("spheres"))


FLOOR = [-9000, 0, 18_000, 50]


def largest_move(world, ticks):
    places = [(world.step(select=()), world.positions)[1] for _ in range(ticks)]
    return np.abs(np.diff(places, axis=0)).max()


@pytest.mark.parametrize("speed", [280, 600, 5000])
@pytest.mark.parametrize("height", [2, 8])
def test_a_walker_pushes_a_low_crate_at_any_speed(stage, speed, height):
    walker = stage.body("a", -40, -8, controller={"speed": speed})
    world = stage.world(walker, stage.box("crate", 0, -height / 2, 24, height), solids=[FLOOR], g=2400)
    for _ in range(30):
        pusher, crate = world.step(inputs=stage.walk()).bodies.values()
        assert pusher.position[0] < crate.position[0] - 12 and pusher.position[1] == near(-8) and pusher.on_ground
    assert crate.position[0] > 40


@pytest.mark.parametrize("degrees", [10, 27, 45, 49])
@pytest.mark.parametrize("crate_is_alike", [False, True])
def test_a_walker_stays_behind_what_it_pushes_up_a_slope(stage, degrees, crate_is_alike):
    top = -900 * math.tan(math.radians(degrees))
    hill = {"polygon": [[-200, 0], [0, 0], [900, top], [900, 50], [-200, 50]]}
    crate = stage.body("crate", -40, -16, 32) if crate_is_alike else stage.box("crate", -40, -16, 32, 32)
    world = stage.world(stage.body("a", -80, -8, controller={"speed": 100}), crate, solids=[hill], g=2400)
    world.step(100, inputs=stage.walk())
    for _ in range(100):
        pusher, pushed = world.step().bodies.values()
        assert pusher.on_ground and pushed.on_ground
    assert 50 < pusher.position[0] < pushed.position[0]


def assert_walker_stays_behind(stage, degrees, shape, **options):
    """Walks into a small body on a slope, which rises for positive `degrees`."""
    rise = math.tan(math.radians(degrees))
    slope = {"polygon": [[-200, 200 * rise], [900, -900 * rise], [900, 2000], [-200, 2000]]}
    small = {"id": "small", "position": stage.vector(40, -40 * rise - 20), **shape}
    world = stage.world(stage.body("a", 0, -20, controller={}), small, solids=[slope], g=2400, **options)
    world.step(30)
    height = world.positions[0, 1]
    for _ in range(30):
        pusher, pushed = world.step(inputs=stage.walk()).bodies.values()
        assert pusher.position[0] < pushed.position[0]
        assert pusher.position[1] + pusher.position[0] * rise == near(height, 1e-6)
    assert pushed.position[0] > 60


@pytest.mark.parametrize(("degrees", "dt"), [(30, 1 / 30), (45, 1 / 60)])
@pytest.mark.parametrize("size", [2, 6])
def test_a_walker_does_not_pass_over_a_small_body_uphill(stage, degrees, dt, size):
    assert_walker_stays_behind(stage, degrees, {"size": [size] * stage.dimensions}, dt=dt)
    assert_walker_stays_behind(stage, degrees, {"radius": size / 2}, dt=dt)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 60])
def test_a_walker_does_not_climb_what_it_pushes_downhill(stage, dt):
    assert_walker_stays_behind(stage, -12, {"size": [16, 4, 16][: stage.dimensions]}, dt=dt)
    assert_walker_stays_behind(stage, -45, {"radius": 8}, dt=dt)


def test_a_walker_going_downhill_slips_under_a_body_on_a_shelf_that_it_only_clips(stage):
    def path(layer):
        hill = {"polygon": [[-200, 0], [0, 0], [200, 200], [-200, 200]]}
        shelf = stage.box("shelf", 60, 20, 80, 2, layer="shelf", **FIXED)
        walker = stage.body("a", -20, -8, controller={"speed": 240}, mask=["level", "crate"])
        crate = stage.box("crate", 53.5, 15, 8, 8, mask="shelf", layer=layer)
        world = stage.world(walker, crate, shelf, solids=[hill], g=2400)
        return np.array([world.step(inputs=stage.walk()).bodies["a"].position for _ in range(30)])

    assert path("crate") == near(path("unnoticed"))


@pytest.mark.parametrize("rise", [1, -1])
def test_a_walker_pushes_its_like_over_45_degrees(stage, rise):
    hill = {"polygon": [[-200, 0], [100, 0], [200, -100 * rise], [900, -100 * rise], [900, 200], [-200, 200]]}
    world = stage.world(stage.body("a", 0, -8, controller={}), stage.body("crate", 40, -8), solids=[hill], g=2400)
    pusher, pushed = world.step(150, inputs=stage.walk()).bodies.values()
    assert pusher.position[0] > 300
    assert np.subtract(pushed.position, pusher.position) == near(stage.vector(16, 0), 1e-6)


@pytest.mark.parametrize("start", [62.1, 60, 56.8])
@pytest.mark.parametrize("acceleration", [None, 1000])
def test_a_body_slides_past_crates_that_are_flush_with_a_wall(stage, start, acceleration):
    def path(**fields):
        crates = [stage.box(None, 108 + 16 * number, 8, 16, 16, **fields) for number in range(4)]
        walker = stage.body("a", start, -8, velocity=(224, 0), controller={"acceleration": acceleration})
        world = stage.world(walker, *crates, solids=[[-500, 0, 600, 99], [164, 0, 600, 99], [100, 16, 64, 50]])
        return np.array(
            [world.step(inputs={"a": {"move": stage.vector(0.8, 0.6)}}).bodies["a"].position for _ in range(40)]
        )

    assert path() == near(path(**FIXED), 1 if stage.is_round else 1e-6)  # a sphere rolls a little round each corner


def test_a_jump_along_a_doorway_that_crates_plug_has_its_whole_height(stage):
    crates = [stage.box(None, 8, -8 - 16 * number, 16, 16) for number in range(2)]
    walker = stage.body("a", -8, -8, controller={"corner_correction": 0})
    world = stage.world(walker, *crates, solids=[FLOOR, [0, -200, 16, 168], [16, -200, 50, 200]], g=2400)
    world.step(3)
    world.step(inputs={"a": {"jump": True, "move": stage.vector(1, 0)}})
    assert min(world.step().bodies["a"].position[1] for _ in range(30)) == near(-8 - 88, 0.1)


@pytest.mark.parametrize("has_crate", [False, True])
@pytest.mark.parametrize("step_up", [0, 8])
def test_a_walker_crosses_a_shallow_pit_on_the_crates_that_fill_it(stage, step_up, has_crate):
    crates = [stage.box(None, 8 + 16 * number, 2, 16, 4) for number in range(4)]
    crates += [stage.box(None, -14, -8, 16, 16)] if has_crate else []
    walker = stage.body("a", -30, -8, controller={"step_up": step_up})
    world = stage.world(walker, *crates, solids=[[-99, 0, 99, 50], [0, 4, 64, 46], [64, 0, 99, 50]], g=2400)
    for _ in range(30):
        body = world.step(inputs=stage.walk()).bodies["a"]
        assert body.position[1] == near(-8) and body.on_ground
    assert body.position[0] == near(40 if has_crate else 110, 1e-6)


@pytest.mark.parametrize("speed", [280, 600, 1500, 3000])
@pytest.mark.parametrize("dt", [1 / 30, 1 / 60])
def test_a_body_falls_freely_down_a_wall_of_crates_that_it_presses_on(stage, speed, dt):
    crates = [stage.box(None, 24, -8 - 16 * number, 16, 16) for number in range(12)]
    walker = stage.body("a", 8, -169, controller={"speed": speed})
    world = stage.world(walker, *crates, solids=[FLOOR, [32, -400, 50, 400]], g=2400, dt=dt)
    for tick in range(1, round(0.3 / dt) + 1):
        body = world.step(inputs=stage.walk()).bodies["a"]
        assert body.position == near(stage.vector(8, -169 + 1200 * (tick * dt) ** 2), 1e-6)
        assert body.velocity[1] == near(2400 * tick * dt, 1e-6)


@pytest.mark.parametrize("count", [3, 40, 300])
@pytest.mark.parametrize("speed", [900, 60_000])
@pytest.mark.parametrize("movability", ["movable", "lightweight"])
def test_a_shot_into_a_spaced_row_keeps_every_body_in_order(stage, count, speed, movability):
    row = [stage.body(None, 20 * number, 0, movability=movability) for number in range(count)]
    world = stage.world(stage.body("a", -30, 0, velocity=(speed, 0)), *row, solids=[[20 * count + 50, -50, 9, 100]])
    for _ in range(12):
        world.step(select=())
        assert np.diff(world.positions[:, 0]).min() > 15.6


def test_a_shot_past_a_crowd_stops_at_what_it_notices(stage):
    world = stage.world(stage.body("a", 0, 0, 2, (240_000, 240_000)), stage.body("crate", 3500, 3500, 40))
    along = 20 + np.arange(1100) / 1100 * 3000
    world.add_many({"radius": 0.5, "mask": []}, [stage.vector(x, x + 8) for x in along])
    bodies = world.step().bodies
    assert max(np.subtract(bodies["crate"].position, bodies["a"].position)) > 10


@pytest.mark.parametrize("speed", [600, 1200, 9000])
@pytest.mark.parametrize("gap", [0, 3])
def test_a_crate_shields_what_is_behind_it(stage, speed, gap):
    shot = stage.body("a", 5, 0, 8, (speed, 0), response="bounce")
    brick = stage.box("brick", 108, 0, 16, 60, once=True, **FIXED)
    coin = stage.box("coin", 99.5, 30, 1, 1, trigger=True, once=True)
    world = stage.world(brick, stage.box("crate", 96 - gap, 0, 8, 38), shot, coin)
    state = world.step(math.ceil(100 / speed * 60))
    assert state.removed == [] and state.bodies["a"].velocity[0] == near(-speed)


@pytest.mark.parametrize("speed", [280, 600, 3000])
@pytest.mark.parametrize("gap", [1, 6])
@pytest.mark.parametrize("movability", ["movable", "lightweight"])
def test_a_plank_shields_a_mover_from_the_hit_of_what_pushes_it(stage, speed, gap, movability):
    walker = stage.body("a", 0, -8, controller={"speed": speed}, events=True)
    plank = stage.box("plank", 9, -20, 2, 40, movability=movability)
    victim = stage.body("victim", 18 + gap, -8, events=True)
    state = stage.world(walker, plank, victim, solids=[FLOOR], g=2400, dt=1 / 30).step(10, inputs=stage.walk())
    assert {other for _, _, other in events(state)} == {"plank"}
    assert ("hit", "victim", "plank") in events(state)


@pytest.mark.parametrize("trigger", [False, True])
@pytest.mark.parametrize("bullet_first", [False, True])
@pytest.mark.parametrize("speed", [300, 900, 5000])
def test_a_bullet_that_meets_two_movers_at_once_has_one_victim(stage, trigger, bullet_first, speed):
    bullet = stage.body("a", 0.3, 0, 4, (speed, 0), once=True, trigger=trigger, movability="movable", layer="bullet")
    targets = [stage.box(id, 100, y, 16, 16, once=True, mask="bullet") for id, y in (("high", -8), ("low", 8))]
    state = stage.world(*([bullet, *targets] if bullet_first else [*targets, bullet])).step(30)
    (victim,) = set(state.removed) - {"a"}
    assert {(body, other) for _, body, other in events(state)} == {("a", victim), (victim, "a")}


@pytest.mark.parametrize("gap", [0.25, 0.5, 2])
def test_a_crate_at_a_wall_reports_the_row_that_is_pushed_into_it(stage, gap):
    crates = [stage.body(str(number), 100 + (16 + gap) * number, -8, events=True) for number in range(3)]
    walker = stage.body("a", 0, -8, controller={})
    state = stage.world(walker, *crates, solids=[FLOOR, [140 + 2 * gap, -99, 50, 99]], g=2400).step(
        60, inputs=stage.walk()
    )
    assert sorted(body + other for _, body, other in events(state) if other) == ["01", "0a", "10", "12", "21"]


def test_a_body_that_lands_on_a_thin_crate_does_not_hit_the_floor(stage):
    faller = stage.body("a", 0, -30, velocity=(0, 1200), events=True)
    state = stage.world(faller, stage.box("crate", 0, -1, 40, 2), solids=[FLOOR], g=2400).step(9)
    assert events(state) == [("hit", "a", "crate")] and state.bodies["a"].position[1] == near(-10)


@pytest.mark.parametrize("count", [6, 20, 120])
def test_a_pressed_row_keeps_its_spacing_on_every_tick_and_stays_when_let_go(stage, count):
    row = [stage.body(None, 16 * n, 0, velocity=(120 if 2 * n < count else -120, 0)) for n in range(count)]
    world = stage.world(*row)
    for _ in range(120):
        world.step(select=())
        assert np.diff(world.positions[:, 0]).min() > (15.6 if stage.is_round else 15.84)
    assert world.positions[:, 0].mean() == near(8 * (count - 1), 2)
    before = world.positions
    world.step(30, update={id: {"velocity": stage.vector(0, 0)} for id in world.ids})
    assert np.abs(world.positions - before).max() <= 0.04 * count


@pytest.mark.parametrize("count", [2, 9])
def test_a_pushed_row_goes_at_its_share_of_the_speed(stage, count):
    row = [stage.body(None, 16 * (number + 1), -8) for number in range(count)]
    world = stage.world(stage.body("a", 0, -8, controller={"speed": 120}), *row, solids=[FLOOR], g=2400)
    world.step(60, inputs=stage.walk())
    before = world.positions
    world.step(60)
    assert (world.positions - before)[:, 0] == near(np.full(count + 1, 120 / (count + 1)), 0.01)


@pytest.mark.slow
@pytest.mark.parametrize("has_wall", [False, True])
def test_a_swarm_that_chases_one_point_stays_apart(stage, has_wall):
    random = np.random.default_rng(0)
    world = stage.world(solids=[[20, -900, 50, 1800]] if has_wall else [])
    cells = np.argwhere(np.ones((15, 14) if stage.dimensions == 2 else (6, 6, 6)))
    places = random.uniform(0, 3, cells.shape) - 12 * cells
    world.add_many(stage.body(None, 0, 0, 8, controller={"speed": 100}), places)
    target = stage.vector(40 * has_wall, 0)
    for tick in range(200):
        ways = target - world.positions
        ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-9
        world.step(inputs={id: {"move": way} for id, way in zip(world.ids, ways.tolist(), strict=True)}, select=())
        assert stage.closest(world) > 7.2, tick
    assert np.linalg.norm(world.positions - target, axis=1).mean() < 90  # it began at about 130


@pytest.mark.parametrize(("count", "g", "width"), [(20, 0, 200), (100, 0, 300), (20, 2400, 200), (30, 2400, 90)])
def test_bodies_made_at_one_point_spread_and_come_to_rest(stage, count, g, width):
    sides = [[side, -900, 10, 1800] for side in (-width / 2 - 10, width / 2)]
    world = stage.world(solids=[*sides, [-900, 150, 1800, 9], [-900, -159, 1800, 9]], g=g)
    world.add_many(stage.body(None, 0, 0), np.zeros((count, stage.dimensions)))
    world.step(600, select=())
    assert stage.closest(world) > 15.5 and largest_move(world, 5) < 0.01


@pytest.mark.parametrize("crates", [1, 3])
def test_a_body_under_a_press_stays_on_top_of_its_crates(stage, crates):
    stack = [stage.box(f"c{number}", 0, -12 - 24 * number, 40, 24) for number in range(crates)]
    top = -24 * crates
    press = stage.box("press", 0, top - 30, 80, 10, velocity=stage.vector(0, 90), **FIXED)
    world = stage.world(stage.body("a", 0, top - 8), *stack, press, solids=[FLOOR], g=2400)
    before = world.positions[:-1]
    state = world.step(12)
    assert world.positions[:-1] == near(before)
    assert {body for _, body, _ in events(state, "crush")} == {"a", *(crate["id"] for crate in stack)}


def test_a_stack_that_a_lift_squeezes_against_the_roof_stays_apart(stage):
    lift = stage.box("lift", 0, 5, 80, 10, velocity=stage.vector(0, -60), **FIXED)
    world = stage.world(stage.body("a", 0, -8), stage.body("b", 0, -24), lift, solids=[[-99, -60, 198, 20]], g=2400)
    state = world.step(9)
    assert world.positions[:2, 1] == near(np.array([-16, -32])) and ("crush", "a", "lift") in events(state)


def test_a_body_between_two_rams_stays_out_of_its_neighbour(stage):
    rams = [stage.box(f"ram{s}", 30 * s, 0, 20, 60, velocity=stage.vector(-60 * s, 0), **FIXED) for s in (-1, 1)]
    world = stage.world(stage.body("a", -8, 0), stage.body("b", 8, 0), *rams)
    state = world.step(7)
    assert state.bodies["b"].position[0] - state.bodies["a"].position[0] == near(16) and events(state, "crush")


def test_a_walker_stops_at_a_lightweight_in_a_corner(stage):
    ball = {"id": "ball", "radius": 4, "position": stage.vector(-4, -4), "movability": "lightweight"}
    walker = stage.body("a", -40, -40, controller={"speed": 100}) | {"size": None, "radius": 4}
    world = stage.world(walker, ball, solids=[FLOOR, [0, -99, 9, 99]])
    state = world.step(40, inputs={"a": {"move": stage.vector(1, 1)}})
    assert math.dist(state.bodies["a"].position, state.bodies["ball"].position) == near(8, 1e-6)
    assert state.bodies["a"].velocity == near(stage.vector(0, 0), 1e-6)


@pytest.mark.parametrize("speed", [30, 200])
def test_a_patrol_turns_at_the_end_of_a_row_of_crates(stage, speed):
    crates = [stage.box(None, 32 * number, -16, 32, 32) for number in (-1, 0, 1)]
    patrol = stage.body("a", 0, -38, 12, controller={"speed": speed, "patrol": {"move": stage.vector(1, 0)}})
    world = stage.world(patrol, *crates, solids=[FLOOR], g=2400)
    path = np.array([world.step().bodies["a"].position for _ in range(400)])
    assert path[:, 1] == near(np.full(400, -38)) and path[:, 0].min() < -30 and path[:, 0].max() > 30


@pytest.mark.parametrize("dt", [1 / 10, 1 / 30])
def test_patrols_that_meet_at_a_ledge_do_not_walk_off_it(stage, dt):
    patrols = [
        stage.body(None, x, -6, 12, controller={"speed": speed / 30 / dt, "patrol": {"move": stage.vector(way, 0)}})
        for x, speed, way in [(-20, 300, 1), (30, 180, -1), (5, 450, -1)]
    ]
    world = stage.world(*patrols, solids=[[-60, 0, 120, 50]], g=2400, dt=dt)
    for _ in range(200):
        assert all(body.on_ground for body in world.step().bodies.values())


def test_a_fast_patrol_between_a_wall_and_a_drop_stays_on_its_ledge(stage):
    patrol = stage.body("a", 6, -6, 12, controller={"speed": 900, "patrol": {"move": stage.vector(-1, 0)}})
    world = stage.world(patrol, solids=[[0, 0, 14, 50], [-50, -50, 50, 100]], g=2400)
    assert world.step(30).bodies["a"].position == near(stage.vector(6, -6))


def test_sliding_round_a_mover_is_one_hit(stage):
    walker = stage.body("a", -100, -20, controller={"speed": 100}, events=True)
    world = stage.world(walker, {"id": "pillar", "radius": 60, "position": stage.vector(0, 0), "mask": []})
    assert events(world.step(150, inputs=stage.walk())) == [("hit", "a", "pillar")]


def scattered_world(random):
    """Movers that begin apart in a closed room, and all notice each other."""
    stage = Stage(random.choice(["swept", "axis"]), random.choice([2, 3]), False)
    cells = random.sample([(x, y) for x in range(8) for y in range(8)], random.choice([5, 20, 50]))
    top_speed = random.choice([60, 600, 6000])
    shapes = random.choice([[False], [True], [False, True]])
    bodies = []
    for number, (x, y) in enumerate(cells):
        stage.is_round = random.choice(shapes)
        velocity = random.uniform(-top_speed, top_speed), random.uniform(-top_speed, top_speed)
        fields = {"movability": random.choice(["movable", "movable", "lightweight"])}
        fields["response"] = random.choice(["slide", "slide", "bounce"])
        bodies.append(stage.body(f"m{number}", 20 * x + 10, 20 * y + 10, random.uniform(8, 18), velocity, **fields))
    room = [[-50, -50, 260, 50], [-50, 160, 260, 50], [-50, 0, 50, 160], [160, 0, 50, 160]]
    return stage.world(*bodies, solids=room, g=random.choice([0, 2400])), bodies


@for_random_scenes
def test_movers_that_begin_apart_stay_apart(random):
    world, bodies = scattered_world(random)
    for _ in range(8):
        world.step(random.choice([1, 10]), select=())
        positions = world.positions
        for one, other in np.argwhere(np.triu(np.abs(positions[:, None] - positions).max(axis=2) < 18, 1)):
            shapes = [oracle.body(bodies[number], positions[number].tolist()) for number in (one, other)]
            assert oracle.depth(*shapes) < 0.8


def test_a_snapshot_holds_the_pushes_of_a_pressed_row(stage):
    row = [stage.body(None, 16 * n, 0, velocity=(120 if n < 7 else -60, 0)) for n in range(30)]
    world = stage.world(*row)
    world.step(5)
    twin = World.from_snapshot(world.snapshot())
    assert twin.simulation.scene.table.record.push_count > 20
    assert twin.step(5) == world.step(5) and twin.hash() == world.hash()


def test_a_fast_ball_meets_a_crate_on_its_way_back_from_a_wall(stage):
    shot = stage.body("a", 0, 0, 4, (6000, 6000), response="bounce")
    world = stage.world(shot, stage.box("crate", 25, 75, 20, 20, mask=[]), solids=[[50, -99, 9, 999]])
    assert world.step(2).bodies["a"].position[1] == near(63)


def test_a_stack_that_is_pushed_downhill_stays_together(stage):
    hill = {"polygon": [[-900, -450], [900, 450], [-900, 450]]}
    crates = [stage.box(f"c{n}", 0, -130 - 16 * n, 400 - 100 * n, 16, events=True) for n in range(3)]
    world = stage.world(*crates, solids=[hill], g=2400)
    world.step(40)
    world.update("c0", controller={"speed": 50})
    for _ in range(20):
        state = world.step(inputs={"c0": {"move": stage.vector(1, 0)}})
        assert all(body.on_ground for body in state.bodies.values()) and state.events == []


def test_walking_over_flush_crates_and_off_them_is_no_hit(stage):
    crates = [stage.box(None, 16 * number, -8, 16, 16) for number in range(4)]
    walker = stage.box("a", 0, -24, 14, 16, controller={"speed": 140}, events=True)
    world = stage.world(walker, *crates, solids=[FLOOR], g=2400)
    assert events(world.step(50, inputs=stage.walk())) == [("hit", "a", None)]


def test_walking_against_a_belt_into_a_wall_is_no_hit(stage):
    belt = stage.box("belt", 100, 4, 200, 8, surface_velocity=stage.vector(40, 0), **FIXED)
    walker = stage.body("a", 8, -8, controller={}, events=True)
    world = stage.world(belt, walker, solids=[[-9, -99, 9, 99]], g=2400)
    assert events(world.step(30, inputs=stage.walk(-1))) == []


@pytest.mark.parametrize("crate_count", [0, 3])
def test_a_ram_hits_a_slower_walker_once(stage, crate_count):
    ram = stage.box("ram", -40, -20, 40, 40, velocity=stage.vector(80, 0), **FIXED)
    walker = stage.body("a", 0, -8, controller={"speed": 280 if crate_count else 50}, events=True)
    crates = [stage.box(None, 16 + 16 * number, -8, 16, 16) for number in range(crate_count)]
    world = stage.world(ram, walker, *crates, solids=[FLOOR], g=2400)
    assert events(world.step(200, inputs=stage.walk())).count(("hit", "a", "ram")) == 1


def test_a_ball_that_is_wedged_at_the_end_of_a_belt_stays_quiet(solver):
    stage = Stage(solver, 2, is_round=True)
    belt = stage.box("belt", 100, -1, 100, 6, surface_velocity=(-80, 0), **FIXED)
    balls = [stage.body("a", 10, -10, 20), stage.body("b", 28, -8), stage.body("c", 70, -12, events=True)]
    world = stage.world(belt, *balls, solids=[FLOOR, [-9, -99, 9, 99]], g=2400)
    world.step(200)
    states = [world.step() for _ in range(10)]
    assert all(state.events == [] and state.bodies["c"].velocity[1] == 0 for state in states)
