"""Shorthand for levels with height, and random ones for the property tests."""

import itertools

import numpy as np

from sweptbox import World

Y_UP = (0, -2400, 0)
Y_DOWN = (0, 2400, 0)
Z_UP = (0, 0, -2400)
X_UP = (-2400, 0, 0)


def boxed(solids, *bodies, gravity=Y_UP, **settings):
    """A 3D world. A solid is a box's six numbers or a whole solid."""
    world = World(dimensions=3, gravity=gravity, **settings)
    world.load_level(solids=[each if isinstance(each, dict) else {"box": each} for each in solids])
    world.add(*bodies)
    return world


def spans(world):
    """Each merged box as its low and its high corner, in one sorted list."""
    return sorted(map(tuple, np.hstack([world.boxes["low"], world.boxes["high"]]).tolist()))


def random_box(random, side, longest=4):
    low = [random.randrange(side) for _ in range(3)]
    return [*low, *(random.randint(1, min(longest, side - start)) for start in low)]


def cells_of(box):
    return tuple(slice(int(start), int(start + size)) for start, size in zip(box[:3], box[3:], strict=True))


def unit_boxes(cells):
    return [[*corner, 1, 1, 1] for corner in np.argwhere(cells).tolist()]


def coverage(world, side):
    """How many of the level's boxes hold each unit cell."""
    counts = np.zeros((side,) * 3, int)
    for low, high in zip(world.boxes["low"], world.boxes["high"], strict=True):
        counts[cells_of([*low, *(high - low)])] += 1
    return counts


def room(side, tile=None, random=None):
    """A closed room: six slabs, or tiles of random thickness, which are flush inside but cannot be merged."""
    boxes = []
    starts = range(-tile, side + tile, tile) if tile else [-side]
    for axis, is_far, across, along in itertools.product(range(3), (False, True), starts, starts):
        thickness = random.randint(20, 40) if tile else 40
        low = [across, along]
        size = [tile or 3 * side] * 2
        low.insert(axis, side if is_far else -thickness)
        size.insert(axis, thickness)
        boxes.append(low + size)
    return boxes


def ray(world, start, end, **fields):
    hits = world.query({"type": "ray", "from": start, "to": end, **fields})[0]
    return hits[0] if hits else None


def is_solid(world, position):
    return [hit.body for hit in world.query({"type": "point", "position": position})[0]] == [None]
