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
