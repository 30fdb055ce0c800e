"""Bodies that are put deep among many solids."""

import numpy as np
import pytest

from sweptbox import World
from sweptbox.kernels.collision.depenetration import BODY_BUDGET, LEAST_BUDGET, TICK_BUDGET

SPACING = 10
RADIUS = 4
BODIES = 100


def buried(dimensions, shape):
    """A block of 10,000 immovables with no gaps, and bodies near its middle."""
    side = round(10_000 ** (1 / dimensions))
    world = World(dimensions=dimensions, gravity=(0,) * dimensions)
    world.add_many(shape | {"movability": "immovable"}, SPACING * np.argwhere(np.ones((side,) * dimensions)))
    places = SPACING * side * np.random.default_rng(0).uniform(0.3, 0.7, (BODIES, dimensions))
    world.add_many({"radius": RADIUS, "layer": "buried", "mask": "default"}, places)
    return world, places, SPACING * (side - 1)


@pytest.mark.parametrize(("dimensions", "shape"), [(2, {"radius": 8}), (2, {"size": (12, 12)}), (3, {"radius": 9})])
def test_they_leave_by_the_nearest_side_within_the_budget_of_a_tick(dimensions, shape):
    world, places, length = buried(dimensions, shape)
    twin = World.from_snapshot(world.snapshot())
    world.step(select=())
    spent = TICK_BUDGET - world.simulation.workspace().table.record.exits.tick_budget
    assert 0 < spent < TICK_BUDGET + BODY_BUDGET + 10 * LEAST_BUDGET * BODIES

    ends = world.positions[-BODIES:]
    overlaps = [{"type": "overlap", "position": end, "radius": RADIUS, "mask": "default"} for end in ends.tolist()]
    assert not any(world.query(*overlaps))
    to_nearest_side = np.minimum(places, length - places).min(axis=1)
    assert (np.linalg.norm(ends - places, axis=1) <= to_nearest_side + 9 + RADIUS).all()
    twin.step(select=())
    assert twin.hash() == world.hash()


def test_a_far_solid_does_not_send_a_buried_body_far():
    world, places, length = buried(2, {"radius": 8})
    world.add(*({"radius": 1, "position": (at, at), "movability": "immovable"} for at in (-1e6, 1e6)))
    world.step(select=())
    assert np.abs(world.positions[-BODIES - 2 : -2] - places).max() < length
