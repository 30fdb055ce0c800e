"""Shorthand for making worlds, and random scenes for the property tests."""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sweptbox import World
from sweptbox.simulation.checkpoints import PUSH

GROUND = [-1000, 0, 4000, 16]
ROOM = 160
EXAMPLES = int(os.environ.get("SWEPTBOX_TEST_EXAMPLES", "40"))


def for_random_scenes(test):
    """Runs a test with many seeded `random` objects."""
    options = settings(
        max_examples=EXAMPLES, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )
    return options(given(random=st.randoms(use_true_random=True))(test))


def near(expected, tolerance=1e-9):
    return pytest.approx(expected, abs=tolerance, rel=0)


def box(name, left, top, width, height, **fields):
    return {"id": name, "position": [left + width / 2, top + height / 2], "size": [width, height], **fields}


def ball(name, position, radius, **fields):
    return {"id": name, "position": position, "radius": radius, **fields}


def make(*bodies, solids=(), g=0, source=None, **options):
    """A world with no gravity unless `g` is given. A solid is a rect or a whole solid."""
    world = World(**{"gravity": [0, g, 0][: options.get("dimensions", 2)], **options})
    if solids or source:
        world.load_level(source, solids=[each if isinstance(each, dict) else {"rect": each} for each in solids])
    world.add(*bodies)
    return world


def after(world, ticks=1, body="a", **inputs):
    return world.step(ticks, inputs=inputs).bodies[body]


def trace(world, ticks, body="a", **inputs):
    """The body after each tick; the inputs go with the first."""
    return [after(world, 1, body, **({} if tick else inputs)) for tick in range(ticks)]


def events(state, *types):
    return [(event.type, event.body, event.other) for event in state.events if not types or event.type in types]


def pushes_of(world):
    return world.simulation.scene.pushes.tolist()


def write_pushes(world, pushes):
    """Gives a world pushes by hand, each a slot, another slot and a distance."""
    world.simulation.scene.set_pushes(np.array(pushes, PUSH))


def random_number(random, low, high, grid=4):
    """Often on a grid, since exact ties are where collision code goes wrong."""
    value = random.uniform(low, high)
    return max(round(value / grid) * grid, low) if random.random() < 0.6 else value


def random_shape(random, dimensions, largest=20, turned=0.2):
    if random.random() < 0.35:
        return {"radius": random_number(random, 2, largest / 2, 2)}
    shape = {"size": [random_number(random, 2, largest) for _ in range(dimensions)]}
    if random.random() < turned:
        degrees = random_number(random, 0, 360, 15)
        shape["rotation"] = degrees if dimensions == 2 else [random.gauss(0, 1) for _ in range(4)]
    return shape


def random_place(random, dimensions, margin=12, shift=0):
    flat = [shift + random_number(random, margin, ROOM - margin) for _ in range(2)]
    return [*flat, random_number(random, -12, 12)][:dimensions]


def random_solids(random, count, shift=0):
    """Convex ones, so that the oracle can take them one by one."""
    solids = []
    for _ in range(count):
        (left, top), width, height = (
            random_place(random, 2, 0, shift),
            *(random_number(random, 0.5, 48, 8) for _ in "wh"),
        )
        corners = [[left, top], [left + width, top], [left + width, top + height], [left, top + height]]
        if random.random() < 0.4:
            corners.pop(random.randrange(4))
        solids.append({"polygon": corners} if len(corners) == 3 else {"rect": [left, top, width, height]})
    return solids


def walls(thickness, shift=0):
    near_side = shift - thickness
    far_side = shift + ROOM
    span = ROOM + 2 * thickness
    across = [[near_side, side, span, thickness] for side in (near_side, far_side)]
    return [{"rect": rect} for rect in across + [[top, left, height, width] for left, top, width, height in across]]


def random_mover(random, dimensions, shift=0):
    speed = random.choice([0, 60, 240, 240, 2400, 1e6])
    fields = {
        "position": random_place(random, dimensions, shift=shift),
        "velocity": [speed * random_number(random, -1, 1, 0.5) for _ in range(2)] + [0] * (dimensions - 2),
        "response": random.choice(["slide", "slide", "bounce", "stop"]),
        "restitution": random.choice([1, 0.5]),
        "movability": random.choice(["movable", "lightweight"]),
        "events": random.random() < 0.5,
        **random_shape(random, dimensions),
    }
    if random.random() < 0.3:
        fields["controller"] = {
            "boosts": 3,
            "step_up": random.choice([0, 4]),
            "acceleration": random.choice([None, 900]),
        }
    return fields


def random_settings(random):
    dimensions = random.choice([2, 2, 3])
    return {
        "dimensions": dimensions,
        "gravity": random.choice([[0, 0, 0], [0, 2400, 0], [0, 2400, 0], [-900, 0, 0]])[:dimensions],
        "solver": random.choice(["swept", "axis"]),
        "substeps": random.choice([1, 3]),
        "dt": random.choice([1 / 60, 1 / 60, 0.2]),
    }


def random_inputs(random, world):
    return {
        id: {
            "move": [random.choice([-1, 0, 1]), random.choice([-1, 0, 1]), 0][: world.settings.dimensions],
            **{button: random.random() < 0.2 for button in ("jump", "boost", "cut_jump", "drop")},
        }
        for id, body in world.bodies().items()
        if body.controller and not body.controller.patrol and random.random() < 0.3
    }


def busy_world(random):
    """Movers, slopes, one-way solids, moving immovables and triggers in a closed room."""
    options = random_settings(random)
    dimensions = options["dimensions"]
    ledges = [each | {"one_way": True} for each in random_solids(random, 2)]
    bodies = [random_mover(random, dimensions) for _ in range(random.choice([4, 30]))]
    for _ in range(6):
        fields = {"position": random_place(random, dimensions), **random_shape(random, dimensions, 32)}
        fields |= {"movability": "immovable", "trigger": random.random() < 0.6, "once": random.random() < 0.2}
        if random.random() < 0.5:
            fields["path"] = {"points": [random_place(random, dimensions)], "speed": random.choice([30, 240])}
        bodies.append(fields)
    bodies += [
        random_mover(random, dimensions) | {"trigger": True, "events": True, "once": once} for once in (False, True)
    ]
    return make(*bodies, solids=walls(400) + random_solids(random, 4) + ledges, **options)
