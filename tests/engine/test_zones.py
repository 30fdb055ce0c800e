"""When zones begin to act, wind, and ladders: for boxes and balls, in both solvers, in 2D and 3D."""

import numpy as np
import pytest

from scenes import after, box, make, near, trace
from sweptbox import World

HEIGHT = 20
GRAB = {"gravity_scale": 0, "grab": True}
WIND = {"acceleration": [400, 0], "damping": [0.2, 1]}
STILL = (0, 0)
UP = (0, -1)


class Stage:
    """Builds scenes that are laid out in 2D, for one solver, one shape of walker and either number of dimensions."""

    def __init__(self, solver, dimensions, is_ball):
        self.solver = solver
        self.dimensions = dimensions
        self.is_ball = is_ball

    def vector(self, x, y, z=0):
        return [x, y, z][: self.dimensions]

    def block(self, name, left, top, width, height, **fields):
        block = box(name, left, top, width, height, movability="immovable", **fields)
        return block | {"position": self.vector(*block["position"]), "size": self.vector(width, height, 400)}

    def zone(self, name, rect, values, **fields):
        values = values.copy()
        for field, z in ("acceleration", 0), ("damping", 1):
            if isinstance(values.get(field), list):
                values[field] = self.vector(*values[field], z)
        return self.block(name, *rect, trigger=True, zone=values, **fields)

    def ladder(self, top=-100, **fields):
        return self.zone("ladder", (-8, top, 16, -top), GRAB, **fields)

    def wind(self, right=5000):
        return self.zone("wind", (-5000, -500, 5000 + right, 600), WIND)

    def world(self, *bodies, feet=0, controller=(), **options):
        """A floor whose top is at 0, and a walker "a" at x = 0."""
        shape = {"radius": HEIGHT / 2} if self.is_ball else {"size": self.vector(HEIGHT, HEIGHT, HEIGHT)}
        walker = {"id": "a", "position": self.vector(0, feet - HEIGHT / 2), **shape}
        walker["controller"] = {"speed": 100, **dict(controller)}
        floor = self.block("floor", -5000, 0, 10_000, 50)
        return make(walker, floor, *bodies, g=2400, solver=self.solver, dimensions=self.dimensions, **options)

    def trace(self, world, ticks, move, **buttons):
        return trace(world, ticks, a={"move": move and self.vector(*move), **buttons})

    def run(self, world, ticks, move, **buttons):
        return after(world, ticks, a={"move": move and self.vector(*move), **buttons})


@pytest.fixture(params=[(2, False), (2, True), (3, False), (3, True)], ids=["2d-box", "2d-ball", "3d-box", "3d-ball"])
def stage(request, solver):
    return Stage(solver, *request.param)


def feet(body):
    return body.position[1] + HEIGHT / 2


@pytest.mark.parametrize("controlled", [False, True])
@pytest.mark.parametrize("kind", [{}, {"velocity": (1, 0)}, {"movability": "movable", "gravity_scale": 0}])
@pytest.mark.parametrize("edit", ["add body", "move body", "add zone", "move zone", "change zone"])
def test_a_zone_acts_from_the_first_tick_after_an_edit(stage, edit, kind, controlled):
    calm = stage.zone("calm", (-100, -900, 200, 400), {"gravity_scale": 0}) | kind
    if "velocity" in kind:
        calm["velocity"] = stage.vector(*kind["velocity"])
    world = stage.world(calm, feet=-700)
    if controlled:
        stage.run(world, 1, None)  # without gravity it would steer on every axis
    else:
        world.update("a", controller=None)
    body = world.body("a")
    away = {"position": stage.vector(2000, -700)}
    before, changes = {
        "add body": ({"remove": ["a"]}, {"add": [body]}),
        "move body": ({"update": {"a": away}}, {"update": {"a": {"position": body.position}}}),
        "add zone": ({"remove": ["calm"]}, {"add": [calm]}),
        "move zone": ({"update": {"calm": away}}, {"update": {"calm": {"position": calm["position"]}}}),
        "change zone": ({"update": {"calm": {"zone": {}}}}, {"update": {"calm": {"zone": calm["zone"]}}}),
    }[edit]
    world.step(4, **before)
    start = world.step(0, **changes).bodies["a"]
    assert after(world, 3).velocity == start.velocity


@pytest.mark.parametrize("controller", [{}, {"acceleration": 2000}, {"acceleration": 2000, "deceleration": 2000}])
@pytest.mark.parametrize("rate", [30, 60, 240])
def test_wind_takes_a_standing_walker_as_far_as_a_crate(stage, rate, controller):
    crate = {"id": "crate", "size": stage.vector(8, 8, 8), "position": stage.vector(-100, -4)}
    world = stage.world(stage.wind(), crate, controller=controller, dt=1 / rate)
    distance = stage.run(world, 2 * rate, STILL).position[0]
    assert distance == near(world.body("crate").position[0] + 100, 1e-6)
    assert distance == pytest.approx(349, rel=0.03)


@pytest.mark.parametrize("way", [1, -1])
def test_wind_adds_to_a_walk(stage, way):
    assert stage.run(stage.world(stage.wind()), 120, (way, 0)).position[0] == near(349 + 200 * way, 10)


def test_drift_ends_with_the_wind(stage):
    world = stage.world(stage.wind(right=100))
    body = stage.run(world, 120, STILL)
    assert 110 <= body.position[0] < 114 and body.velocity[0] == 0


@pytest.mark.parametrize("move", [STILL, (1, 0)])
def test_no_drift_builds_up_against_a_wall(stage, move):
    world = stage.world(stage.wind(), stage.block("wall", 50, -100, 9, 100))
    assert stage.run(world, 180, move).position[0] == near(40)
    assert stage.run(world, 1, (-1, 0)).velocity[0] == near(-91, 3)


def test_drift_lasts_through_updates_and_snapshots(stage):
    world = stage.world(stage.wind())
    stage.run(world, 30, STILL)
    twin = World.from_snapshot(world.snapshot())
    assert twin.hash() == world.hash()
    twin.update("a", data=1)
    assert after(twin, 9).position == after(world, 9).position


@pytest.mark.parametrize("controller", [{}, {"speed": 1000}, {"acceleration": 900}])
def test_a_climber_stays_at_the_top_and_can_jump_off_it(stage, controller):
    world = stage.world(stage.ladder(), controller=controller)
    path = stage.trace(world, 100, UP)
    assert min(map(feet, path)) == near(-100) and list(map(feet, path[-20:])) == near([-100] * 20)
    assert path[-1].velocity[1] == 0 and path[-1].can_jump
    assert feet(stage.run(World.from_snapshot(world.snapshot()), 30, STILL)) == near(-100)
    assert min(map(feet, stage.trace(world, 30, UP, jump=True))) == near(-188, 1)
    assert feet(stage.run(world, 90, UP)) == near(-100)
    assert feet(stage.run(world, 120, (0, 1))) == near(0)


@pytest.mark.parametrize("landing", [-100, -104, -116])
def test_a_climber_gets_onto_a_one_way_top_and_drops_back(stage, landing):
    world = stage.world(stage.ladder(), stage.block("top", -50, landing, 100, 4, one_way=True))
    path = stage.trace(world, 90, UP)
    assert min(map(feet, path)) == near(landing) and all(body.on_ground for body in path[-15:])
    assert feet(stage.run(world, 15, (0, 1), drop=True)) > landing + 15
    hanging = stage.run(world, 1, STILL)
    assert hanging.position == stage.run(world, 9, STILL).position and not hanging.on_ground


def test_a_climber_drops_through_a_one_way_floor_that_its_ladder_passes(stage):
    world = stage.world(stage.ladder(), stage.block("top", -50, -50, 100, 4, one_way=True), feet=-50)
    assert stage.run(world, 5, (0, 1)).on_ground
    assert feet(stage.run(world, 60, (0, 1), drop=True)) == near(0)


@pytest.mark.parametrize("landing", [-90, -100, -112])
def test_a_climber_gets_onto_a_ledge_beside_the_top(stage, landing):
    world = stage.world(stage.ladder(), stage.block("ledge", 10, landing, 900, -landing))
    assert feet(stage.run(world, 90, UP)) == near(-100)
    body = stage.run(world, 60, (1, -1))
    assert feet(body) == near(landing) and body.on_ground and body.position[0] > 40


def test_a_ladder_of_pieces_has_one_top(stage):
    pieces = [stage.zone(f"rung{n}", (-8, -16 * n, 16, 16), GRAB) for n in (3, 1, 6, 2, 5, 4)]
    heights = list(map(feet, stage.trace(stage.world(*pieces), 80, UP)))
    assert heights == near(np.maximum(np.arange(1, 81) * -100 / 60, -96))


def test_a_held_ladder_wins_over_older_water_and_wind(stage):
    water = stage.zone("water", (-99, -300, 198, 300), {"gravity_scale": 0.3, "controller": {"speed": 9}})
    ladder = stage.zone("ladder", (-8, -200, 16, 200), GRAB | {"damping": 1, "controller": {"speed": 60}})
    world = stage.world(water, stage.wind(), ladder)
    assert stage.run(world, 60, UP).position[:2] == near((0, -70))


@pytest.mark.parametrize("ticks", [30, 90], ids=["halfway", "at the top"])
def test_a_null_move_lets_go(stage, ticks):
    world = stage.world(stage.ladder())
    stage.run(world, ticks, UP)
    assert stage.run(world, 40, None).on_ground


@pytest.mark.parametrize(
    "kind", [{}, {"movability": "movable", "gravity_scale": 0, "mask": "default", "ignore": ["floor"]}]
)
@pytest.mark.parametrize("velocity", [(60, 0), (30, -90), (0, 20)])
@pytest.mark.parametrize("ticks", [30, 90], ids=["halfway", "at the top"])
def test_a_ladder_carries_its_climber(stage, ticks, velocity, kind):
    world = stage.world(stage.ladder() | kind)
    stage.run(world, ticks, UP)
    start = stage.run(world, 1, STILL).position
    world.update("ladder", velocity=stage.vector(*velocity))
    assert stage.run(world, 60, STILL).position[:2] == near(np.add(start[:2], velocity), 1e-6)


def test_a_ladder_that_goes_through_a_wall_leaves_its_climber_there(stage):
    world = stage.world(stage.ladder(velocity=stage.vector(60, 0)), stage.block("wall", 60, -200, 1, 200))
    stage.run(world, 30, UP)
    state = world.step(120, inputs={"a": {"move": stage.vector(*STILL)}})
    assert state.bodies["a"].position[:2] == near((50, -10))
    assert "crush" not in [event.type for event in state.events]


def test_a_climber_falls_when_its_ladder_is_moved_from_under_it(stage):
    world = stage.world(stage.ladder())
    stage.run(world, 90, UP)
    world.update("ladder", position=stage.vector(0, -40))
    assert stage.run(world, 40, STILL).on_ground
