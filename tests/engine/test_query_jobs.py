"""Queries that are answered a few at a time, and cancelled."""

import pytest

from scenes import busy_world, for_random_scenes, make, random_place
from sweptbox import LimitExceeded, Limits
from sweptbox.definitions.steps import Step
from sweptbox.simulation import queries
from sweptbox.simulation.queries import QueryJob
from sweptbox.simulation.steps import StepJob

EVERYTHING = {"type": "overlap", "position": (0, 0), "radius": 999}


@for_random_scenes
def test_slices_give_what_single_queries_give(random):
    world = busy_world(random)
    dimensions = world.settings.dimensions
    asked = []
    for _ in range(40):
        start = random_place(random, dimensions)
        end = random_place(random, dimensions)
        ray = {"type": "ray", "from": start, "to": end, "all": True}
        asked += ray, {"type": "overlap", "position": start, "radius": random.choice([5, 500]), "triggers": True}
    job = QueryJob(world.simulation, Step(queries=asked).queries, world.limits)
    while not job.advance(random.choice([1, 7, 100])):
        pass
    results = job.result()
    assert results == [world.query(query)[0] for query in asked] and not job.cancelled
    for hits in results[::2]:
        assert [hit.fraction for hit in hits] == sorted(hit.fraction for hit in hits)


@pytest.mark.parametrize(("grace", "answered"), [(-1, 3), (1000, 10)])
def test_a_cancelled_step_answers_queries_until_its_grace_is_over(monkeypatch, grace, answered):
    monkeypatch.setattr(queries, "GRACE_SECONDS", grace)
    world = make({"radius": 1})
    run = StepJob(world.simulation, world.limits, Step(ticks=1, queries=[EVERYTHING] * 10))
    assert not run.advance(1) and not run.advance(2)
    run.cancel()
    while not run.advance(100):
        pass
    assert (world.tick, len(run.result().results), run.cancelled) == (1, answered, answered < 10)


def test_too_many_hits_in_a_later_slice_undo_the_whole_step():
    world = make({"radius": 1, "velocity": (1, 0)}, limits=Limits(max_results=5))
    before = world.hash()
    run = StepJob(world.simulation, world.limits, Step(ticks=1, queries=[EVERYTHING] * 10))
    with pytest.raises(LimitExceeded, match="max_results"):
        while not run.advance(1):
            pass
    assert world.hash() == before


def random_query(random, dimensions):
    start = random_place(random, dimensions)
    end = [part + random.uniform(-40, 40) for part in start]
    shape = random.choice([{"radius": 9}, {"size": [14] * dimensions}])
    fields = random.choice(
        [
            {"type": "ray", "from": start, "to": end, "all": True},
            {"type": "sweep", "from": start, "to": end, **shape},
            {"type": "overlap", "position": start, **shape},
            {"type": "point", "position": start},
            {"type": "nearest", "position": start, "max_distance": random.choice([None, 20])},
        ]
    )
    return fields | {"mask": random.choice(["*", "level", "default", "other"]), "triggers": random.random() < 0.5}


@for_random_scenes
def test_the_index_that_queries_keep_follows_every_change(random):
    world = busy_world(random)
    dimensions = world.settings.dimensions
    places = [random_place(random, dimensions) for _ in range(140)]  # too many to share working memory
    ids = world.add_many({"radius": 6, "layer": "other", "mask": [], "velocity": [90] * dimensions}, places)
    world.checkpoint()
    snapshot = world.snapshot()
    changes = [
        lambda: world.step(3),
        lambda: world.step(),
        lambda: world.update(random.choice(ids), position=random_place(random, dimensions)),
        lambda: world.add({"radius": 30, "position": random_place(random, dimensions), "mask": []}),
        lambda: world.rollout([[{"ticks": 5}]]),
        lambda: world.restore(snapshot),
        world.reset,
    ]
    for _ in range(8):
        asked = [random_query(random, dimensions) for _ in range(20)]
        assert [world.query(query)[0] for query in asked] == world.clone().query(*asked)
        random.choice(changes)()


def test_a_ray_along_a_seam_of_movers_is_stopped_before_and_after_they_are_indexed():
    world = make(*({"id": f"b{n}", "size": (10, 10), "position": (50, 10 * n - 5)} for n in range(40)))
    for _ in range(20):
        (hits,) = world.query({"type": "ray", "from": (0, 100), "to": (99, 100)})
        assert [hit.point for hit in hits] == [(45, 100)]
