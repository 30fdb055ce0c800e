"""A world gives the same results however its working memory has grown."""

import numpy as np
import pytest

from sweptbox import World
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
