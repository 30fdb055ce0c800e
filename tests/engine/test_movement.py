"""Bodies against their solids: velocity, responses, slopes and time."""

import math

import pytest

from scenes import GROUND, after, ball, box, make, near, trace

SHAPES = [{"size": [12, 12]}, {"radius": 6}]


def test_a_resting_body_is_exactly_on_the_surface(solver):
    state = after(make(box("a", 0, -100.3, 8, 8, velocity=[7, 0]), solids=[GROUND], g=2400, solver=solver), 100)
    assert (state.position[1], state.velocity, state.on_ground, state.on_wall) == (-4, (7, 0), True, False)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_fastest_body_stops_at_the_thinnest_wall(solver, shape):
    world = make(
        {"id": "a", "position": [-5e8, 0], "velocity": [1e9, 0], **shape},
        solids=[[0, -9, 1e-6, 18]],
        dt=10,
        solver=solver,
    )
    assert after(world).position == (-6, 0)


def test_an_exact_corner_tie_goes_to_the_floor():
    assert after(make(box("a", 0, 0, 8, 8, velocity=[600, 600]), solids=[[12, 12, 50, 50]])).position == near([14, 8])


def test_gravity_along_x_turns_the_flags():
    state = after(make(box("a", 10, 0, 8, 8), solids=[[-16, -50, 16, 100], [-16, 8, 100, 8]], gravity=[-900, 0]), 60)
    assert (state.position, state.on_ground, state.on_wall) == ((4, 4), True, True)


def test_gravity_does_not_slow_a_body_thrown_faster_than_the_cap():
    assert after(make(box("a", 0, 0, 8, 8, velocity=[0, 5000]), g=2400), 5).velocity == (0, 5000)


def test_damping_of_zero_stops_at_once():
    assert after(make(box("a", 0, 0, 8, 8, velocity=[60, 60], damping=[0, 1]))).velocity == (0, 60)


def test_a_body_that_goes_too_far_is_clamped_and_frozen():
    world = make(ball("a", [9e8, 0], 1, velocity=[1e9, 0]), dt=1)
    assert after(world, 3).position == (1e9, 0) and not world.body("a").active


@pytest.mark.parametrize("rate", [7, 60, 144])
def test_a_bounce_is_the_same_at_any_tick_rate(solver, rate):
    body = ball("a", [0, -404], 4, velocity=[30, 0], response="bounce", restitution=0.5)
    state = after(make(body, solids=[GROUND], g=1250, dt=1 / rate, solver=solver), rate)
    assert (state.position, state.velocity) == (near([30, -79], 1e-7), near([30, -250], 1e-7))  # it lands at 0.8 s


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("steepness", [0.4, 1, 3])
def test_bounces_in_a_valley_add_no_energy(solver, shape, steepness):
    sides = [{"polygon": [[0, 0], [side, -400 * steepness], [side, 0]]} for side in (-400, 400)]
    world = make({"id": "a", "position": [7, -100], "response": "bounce", **shape}, solids=sides, g=2400, solver=solver)
    energies = [math.hypot(*state.velocity) ** 2 / 2 - 2400 * state.position[1] for state in trace(world, 900)]
    assert max(energies) <= 2400 * 100.001


def test_a_bouncing_body_moves_along_a_gap_with_no_room_to_bounce(solver):
    world = make(
        box("a", 0, 0, 8, 8, velocity=[60, 60], response="bounce"),
        solids=[[-9, -8, 99, 8], [-9, 8, 99, 8]],
        solver=solver,
    )
    assert after(world, 10).position == near([14, 4])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_body_comes_to_rest_in_a_steep_crevice(solver, shape):
    sides = [{"polygon": [[0, 0], [side, -200], [side, 0]]} for side in (-50, 50)]
    world = make({"id": "a", "position": [3, -150], **shape}, solids=sides, g=2400, solver=solver)
    first = after(world, 120)
    second = after(world)
    assert first.position == near(second.position) and first.position[0] == near(0)
    assert (second.velocity, second.on_ground, second.on_wall) == ((0, 0), True, True)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_walker_keeps_to_hills_and_valleys_at_full_speed(solver, shape, direction):
    level = "....../\\...../#\\..........\n...../##\\/\\./###\\.........\n##########################"
    start = 40 if direction > 0 else 380
    world = make({"id": "a", "position": [start, 26], "controller": {}, **shape}, source=level, g=2400, solver=solver)
    path = trace(world, 72, a={"move": [direction, 0]})
    assert all(state.on_ground and not state.on_wall for state in path)
    assert path[-1].position == near([start + direction * 336, 26])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_walker_stands_still_at_the_foot_of_a_steep_slope(solver, shape):
    cliff = {"polygon": [[40, 0], [60, -40], [60, 0]]}
    world = make(
        {"id": "a", "position": [0, -6], "controller": {}, **shape}, solids=[GROUND, cliff], g=2400, solver=solver
    )
    stopped = after(world, 30, a={"move": [1, 0]})
    assert stopped.position[1] == near(-6) and stopped.on_wall and stopped.on_ground
    assert all(state.position == near(stopped.position) for state in trace(world, 5))


def test_a_walker_slides_down_a_steep_slope_that_it_presses_into(solver):
    cliff = {"polygon": [[0, 0], [100, -200], [100, 0]]}
    world = make(box("a", 60, -160, 8, 8, controller={}), solids=[GROUND, cliff], g=2400, solver=solver)
    assert after(world, 90, a={"move": [1, 0]}).position == near([-4, -4])


@pytest.mark.parametrize("obstacle", [[40, -99, 9, 99], [0, -99, 99, 71]])
def test_a_walker_on_a_ramp_stops_at_a_wall_or_a_ceiling(solver, obstacle):
    ramp = {"polygon": [[0, 0], [100, -50], [100, 0]]}
    world = make(box("a", -20, -8, 8, 8, controller={}), solids=[GROUND, ramp, obstacle], g=2400, solver=solver)
    state = after(world, 30, a={"move": [1, 0]})
    assert (state.position, state.velocity, state.on_ground) == (near([36, -24]), (0, 0), True)


def test_a_sphere_walks_up_a_rotated_ramp_in_3d(solver):
    tilt = [math.sin(math.radians(15)), 0, 0, math.cos(math.radians(15))]
    ramp = {"position": [0, 0, 0], "size": [99, 2, 400], "rotation": tilt, "movability": "immovable"}
    world = make(
        ball("a", [0, 9, 0], 1, controller={"speed": 60}), ramp, dimensions=3, gravity=[0, -900, 0], solver=solver
    )
    start = after(world, 30)
    path = trace(world, 30, a={"move": [0, 0, -1]})
    assert all(state.on_ground for state in path)
    assert path[-1].position == near([0, start.position[1] + 30 * math.tan(math.radians(30)), -30])


def test_a_level_is_extruded_without_end_in_3d(solver):
    world = make(ball("a", [0, 4, 1e8], 1, velocity=[600, 0, 600]), solids=[[5, 0, 9, 9]], dimensions=3, solver=solver)
    assert after(world).position == near([4, 4, 1e8 + 10], 1e-6)


def test_a_buried_body_that_fits_nowhere_near_still_gets_out():
    sieve = "\n".join(("#." if row % 2 else "..") * 100 for row in range(200))
    assert after(make(box("a", 1500, 1400, 40, 40), source=sieve)).position == (1520, 1420)  # its centre is in the open
    world = make(box("a", 1492, 1412, 40, 40), source=sieve)
    assert world.query({"type": "overlap", "position": after(world).position, "size": [40, 40], "mask": "level"}) == [
        []
    ]


def test_a_solid_put_on_a_body_moves_it_out():
    world = make(box("a", 0, 0, 8, 8))
    world.step()
    world.add(box("wall", 6, -50, 20, 100, movability="immovable"))
    assert after(world).position == (2, 4)


def test_elapsed_time_adds_up_to_whole_ticks():
    by_time, by_ticks = (make(box("a", 0, 0, 8, 8), g=900, dt=0.1) for _ in range(2))
    for _ in range(30):
        state = by_time.step(elapsed=0.01)
    by_ticks.step(3)
    assert (state.tick, state.alpha, by_time.hash()) == (3, 0, by_ticks.hash())


def test_a_semi_fixed_timestep_runs_the_rest_as_a_short_tick():
    state = make(box("a", -4, -4, 8, 8), g=800, dt=0.1, timestep="semi-fixed").step(elapsed=0.25)
    assert (state.tick, state.time, state.alpha, state.bodies["a"].position) == (3, near(0.25), 0, near([0, 25]))
