"""The scenes are what they claim to be, and their checks catch an engine that cheats."""

import math

import numpy as np
import pytest

from sweptbox_server.bench import workloads
from sweptbox_server.bench.scenes import (
    BallHeapScene,
    BallScene,
    BounceScene,
    CrateScene,
    CrowdScene,
    HeapScene,
    LiftScene,
    LoneScene,
    PatrolScene,
    Platforms,
    RainScene,
    RayScene,
    RestScene,
)
from sweptbox_server.bench.timing import InvalidScene

SMALL = Platforms(64, 32)


def ended(workload):
    workload.rate()
    count = len(workload.scene.positions)
    return workload.scene, workload.world.positions[-count:].copy(), workload.world.velocities[-count:].copy()


def test_the_level_is_closed_and_has_200_platforms():
    level = Platforms()
    assert level.solid.shape == (64, 256)
    assert level.solid[[0, -1]].all() and level.solid[:, [0, -1]].all()
    assert len(level.walls) == 4 + 200


@pytest.mark.parametrize(("count", "dimensions", "volume"), [(5000, 2, math.pi * 16), (2000, 3, math.pi * 256 / 3)])
def test_a_crowd_fills_three_tenths_of_its_room_and_starts_apart(count, dimensions, volume):
    crowd = CrowdScene(count, dimensions)
    assert count * volume / crowd.side**dimensions == pytest.approx(0.3)
    assert all((np.linalg.norm(crowd.positions - one, axis=1) < 8).sum() == 1 for one in crowd.positions[:100])


@pytest.mark.parametrize("solver", ["swept", "axis"])
def test_rain_must_end_outside_the_level_and_on_the_move(solver):
    scene, positions, velocities = ended(workloads.rain(RainScene(500), solver))
    for faulty_positions, faulty_velocities, fault in [
        (positions + np.array([0, 0.01]), velocities, "inside the level"),
        (positions + np.array([0, 5000]), velocities, "inside the level"),
        (positions, velocities * (1, 0), "falling"),
        (positions, velocities * (0, 1), "sliding"),
        (positions[1:], velocities[1:], "lost"),
        (scene.positions, velocities, "never left"),
    ]:
        with pytest.raises(InvalidScene, match=fault):
            scene.check(faulty_positions, faulty_velocities)


def test_bouncing_boxes_must_end_on_the_move():
    scene, positions, velocities = ended(workloads.rain(BounceScene(500)))
    for faulty, fault in [(abs(velocities), "rising"), (velocities * (np.arange(500) > 50)[:, None], "rest")]:
        with pytest.raises(InvalidScene, match=fault):
            scene.check(positions, faulty)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_crowd_must_end_in_its_room_apart_and_on_the_move(dimensions):
    scene, positions, velocities = ended(workloads.crowd(CrowdScene(1000, dimensions)))
    ghosts = np.random.default_rng(0).uniform(scene.radius, scene.side - scene.radius, positions.shape)
    for faulty_positions, faulty_velocities, fault in [
        (positions + 2, velocities, "wall"),
        (ghosts, velocities, "overlap"),
        (positions, velocities / 3, "slowed"),
    ]:
        with pytest.raises(InvalidScene, match=fault):
            scene.check(faulty_positions, faulty_velocities)


@pytest.mark.parametrize("kind", [CrateScene, BallScene])
def test_bodies_that_meet_must_end_apart_and_outside_the_level(kind):
    scene, positions, velocities = ended(workloads.rain(kind(200, SMALL)))
    _, ghosts, _ = ended(workloads.rain(LoneScene(200, SMALL)))
    for faulty_positions, faulty_velocities, fault in [
        (ghosts, velocities, "overlap"),
        (positions + np.array([0, 0.01]), velocities, "inside the level"),
        (positions, velocities + np.array([0, 100]), "not landed"),
        (positions, velocities * (0, 1), "sliding"),
    ]:
        with pytest.raises(InvalidScene, match=fault):
            scene.check(faulty_positions, faulty_velocities)


@pytest.mark.parametrize("kind", [HeapScene, BallHeapScene])
def test_a_heap_must_end_settled_in_its_pit(kind):
    scene, positions, velocities = ended(workloads.heap(kind(200)))
    squashed = positions * (1, 0.8) - (0, 1)
    for faulty_positions, faulty_velocities, fault in [
        (positions + np.array([0, 0.01]), velocities, "wall"),
        (squashed, velocities, "overlap"),
        (scene.positions - (0, 2), velocities, "lie on nothing"),
        (positions, velocities + 30, "not settled"),
    ]:
        with pytest.raises(InvalidScene, match=fault):
            scene.check(faulty_positions, faulty_velocities)


def test_a_heap_at_rest_must_stay_still_while_it_is_timed():
    scene = RestScene(200)
    workloads.heap(scene).rate()
    scene.lead_in = 1
    with pytest.raises(InvalidScene, match="not at rest"):
        workloads.heap(scene).rate()


def test_riders_must_go_with_their_lifts():
    scene, positions, velocities = ended(workloads.lifts(LiftScene(150, SMALL)))
    assert len(scene.lifts) == 10
    positions[0, 0] = scene.positions[0, 0]
    with pytest.raises(InvalidScene, match="1 riders"):
        scene.check(positions, velocities)


def test_patrols_must_end_walking_both_ways():
    scene, positions, velocities = ended(workloads.patrols(PatrolScene(200, SMALL)))
    for faulty, fault in [(velocities / 2, "not walking"), (abs(velocities), "turn round")]:
        with pytest.raises(InvalidScene, match=fault):
            scene.check(positions, faulty)


def test_the_lead_in_does_not_pass_for_the_work():
    workload = workloads.patrols(PatrolScene(200, SMALL))
    workload.prepare()
    with pytest.raises(InvalidScene, match="stood still"):
        workload.check()


def test_rays_must_get_the_true_answers():
    casting = workloads.RayCasting(RayScene(1000))
    casting.rate()
    assert 0.3 < np.isfinite(casting.fractions).mean() < 0.9
    for faulty in (casting.fractions + 1e-6, np.full(1000, np.inf), casting.fractions[:-1]):
        with pytest.raises(InvalidScene):
            casting.scene.check(faulty)


def test_every_run_does_the_same_work():
    workload = workloads.rain(RainScene(500))
    assert np.array_equal(ended(workload)[1], ended(workload)[1])
