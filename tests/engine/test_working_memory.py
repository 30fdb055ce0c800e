"""A world gives the same results however its working memory has grown."""

from random import Random

import numpy as np
import pytest

from engine.test_coasting import random_zone
from engine.test_effects import random_effect
from engine.test_query_jobs import random_query
from scenes import (
    make,
    random_inputs,
    random_mover,
    random_place,
    random_settings,
    random_shape,
    random_solids,
    walls,
)
from sweptbox import Batch, World
from sweptbox.simulation.memory import grow_scratch, new_scratch


@pytest.mark.parametrize("first_count", [64, 128, 192, 1024])
def test_the_strips_have_a_box_for_each_entry(first_count):
    """Twice such a count is a length at which columns are padded, so the two lists could grow at different times."""
    scratch = new_scratch(2, 8, 0)
    scratch.record.needs.movers = 2
    for count in range(first_count, 5 * first_count):
        scratch.record.solver.strips.box_count = count
        grow_scratch(scratch, 8)
        assert count <= scratch.length("solver.strips.entries") <= scratch.length("solver.strips.boxes")


def test_a_crowd_that_outgrows_the_strips_twice_moves_as_in_a_new_world():
    """A write past the end of the boxes seldom changes a result, so it is the run with bounds checks that sees one."""
    world = World(gravity=(0, 0))
    ids = world.add_many({"radius": 1, "active": False}, np.zeros((200, 2)))
    for count, y in (63, 3), (63, 6), (90, 6):  # at y = 6, each ball is in two strips
        for number in range(count):
            world.update(ids[number], active=True, position=(1.9 * number, y))
        new = World.from_snapshot(world.snapshot())
        world.step()
        new.step()
        assert world.hash() == new.hash()


def random_wave(random, world):
    """Some small bodies of one kind."""
    dimensions = world.settings.dimensions
    fixed = {"movability": "immovable", "velocity": [0] * dimensions, "controller": None}
    kind = random.choice(
        [
            {},
            {"response": "bounce"},
            {"layer": "loner", "mask": "level"},
            {"lifetime": random.choice([0.02, 0.5])},
            {"trigger": True, "events": True},
            fixed,
            fixed | {"trigger": True, "once": True},
            fixed | {"trigger": True, "zone": random_zone(random, dimensions)},
            fixed | {"trigger": True, "on_enter": {"$other": random_effect(random, world)}},
            fixed | {"trigger": True, "parent": "first"},
            fixed | {"path": {"points": [random_place(random, dimensions)], "speed": 30}},
        ]
    )
    wave = []
    for _ in range(random.choice([1, 3, 10, 30])):
        mover = random_mover(random, dimensions)
        fields = {name: value for name, value in mover.items() if name not in ("size", "radius", "rotation")}
        fields["velocity"] = np.clip(mover["velocity"], -300, 300).tolist()
        wave.append(fields | random_shape(random, dimensions, 4) | kind)
    return wave


def random_step(random, world):
    dimensions = world.settings.dimensions
    others = [id for id in world.ids[1:] if not world.body(id).parent]
    edits = {
        "add": random_wave(random, world),
        "remove": random.sample(others, min(len(others), random.choice([1, 20]))),
        "erase": [[*random_place(random, 2), 8, 8]],
        "fill": [{"rect": [*random_place(random, 2), 4, 4]}],
    }
    step = dict(random.sample(list(edits.items()), 2))
    queries = [random_query(random, dimensions) for _ in range(random.choice([0, 12]))]
    inputs = {} if "remove" in step else random_inputs(random, world)
    return step | {"ticks": random.choice([1, 1, 5]), "queries": queries, "inputs": inputs}


def live_long(random, steps):
    """Grows and shrinks a world. After each step it must equal a new world and a new batch that took the same."""
    options = random_settings(random) | {"dt": 1 / 60}
    first = {"id": "first", "radius": 2, "position": random_place(random, options["dimensions"])}
    world = make(first, solids=walls(400) + random_solids(random, 3), **options)
    world.checkpoint()
    for _ in range(steps):
        new = World.from_snapshot(world.snapshot())
        step = random_step(random, world)
        old_state = world.step(**step)
        new_state = new.step(**step)
        assert (old_state.events, old_state.results, world.hash()) == (new_state.events, new_state.results, new.hash())
        if random.random() < 0.1:
            batch = Batch([world] * 2)
            batch.step(2)
            world.step(2)
            assert batch.world(1).hash() == world.hash()
        if random.random() < 0.1:
            random.choice([world.checkpoint, world.checkpoint, world.reset])()


@pytest.mark.parametrize("seed", range(6))
def test_a_world_that_grows_and_shrinks_goes_on_as_a_new_one_would(seed):
    live_long(Random(seed), 40)
