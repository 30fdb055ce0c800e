import numpy as np
import pytest

from levels.level_tools import winding
from sweptbox import World
from sweptbox.definitions.limits import Limits
from sweptbox.drawing import palette
from sweptbox.drawing.picture_2d import MARGIN
from sweptbox.drawing.shapes import solid_pixels
from sweptbox.pictures import draw

FRAME = {"source": "\n".join(["." * 10] * 10), "tile_size": 10}


def colour_at(image, x, y):
    """For a picture of a level that is 100 by 100."""
    scale = image.width / (100 + 200 * MARGIN)
    return image.getpixel(tuple(int((place + 100 * MARGIN) * scale) for place in (x, y)))


def picture_of(**level):
    world = World()
    world.load_level(FRAME | level)
    return draw(world, longest=515)


def test_solids_are_filled_and_outlined():
    triangle = [[10, 90], [90, 90], [90, 10]]
    image = picture_of(solids=[{"polygon": triangle}, {"rect": [10, 10.1, 30, 20], "one_way": True}])
    assert image.size == (515, 515)
    assert [colour_at(image, *at) for at in [(70, 70), (45, 45), (20, 20)]] == [palette.SOLID, *[palette.EMPTY] * 2]
    assert colour_at(image, 90, 90) == palette.CORNER
    assert sum(colour_at(image, 50, 90)) > sum(palette.SOLID) and colour_at(image, 25, 10.1)[1] > 100


def test_the_fill_agrees_with_the_oracle():
    world = World()
    world.load_level("#/\\#\n#..#\n####", tile_size=7.3, solids=[{"polygon": [[3, 25], [29.1, 12], [20, 29]]}])
    expected = [[winding(world.edges.tolist(), x + 0.5, y + 0.5) != 0 for x in range(30)] for y in range(30)]
    assert np.array(solid_pixels(world.edges, 30, 30)).tolist() == expected


def test_a_body_is_drawn_turned():
    image = picture_of(bodies=[{"size": [80, 10], "position": [40, 50], "offset": [10, 0], "rotation": 45}])
    assert colour_at(image, 70, 70) != palette.EMPTY == colour_at(image, 70, 30) == colour_at(image, 80, 50)


def test_kinds_of_body_differ():
    image = picture_of(source=FRAME["source"][:-6] + "P.o^G.")
    assert len({colour_at(image, x, 95) for x in (45, 65, 75, 85, 15)}) == 5


def test_zones_differ_and_belts_show_their_direction():
    def picture(**fields):
        return picture_of(bodies=[{"size": [60, 20], "position": [50, 50], "movability": "immovable"} | fields])

    zones = [None, {"grab": True}, {"damping": 0.1}, {"gravity_scale": 2}, {"acceleration": [9, 0]}]
    drawn = [picture(trigger=True, zone=zone) for zone in zones]
    drawn += [picture(surface_velocity=[speed, 0]) for speed in (0, 9, -9)]
    assert len({image.tobytes() for image in drawn}) == len(drawn)


def test_edited_tiles_are_drawn_as_they_are_now():
    world = World()
    world.load_level(FRAME | {"solids": [{"rect": [0, 50, 100, 50]}]})
    world.edit_level(erase=[(20, 50, 20, 20)], fill=[{"rect": (60, 10, 20, 20)}])
    image = draw(world, longest=515)
    assert [colour_at(image, 30, 60), colour_at(image, 70, 20)] == [palette.EMPTY, palette.SOLID]


def test_far_and_huge_bodies_do_not_shrink_the_level():
    bodies = [{"radius": 1, "position": [1e9, 1e9]}, {"size": [1e9, 1e9], "position": [50 - 5e8, 0]}]
    image = picture_of(solids=[{"rect": [60, 60, 20, 20]}], bodies=bodies)
    assert colour_at(image, 70, 70) == palette.SOLID
    assert colour_at(image, 45, 20) != palette.EMPTY == colour_at(image, 55, 20)


@pytest.mark.parametrize(
    ("level", "size"),
    [(None, (64, 37)), ({"bodies": [{"radius": 1e-6}]}, (64, 64)), ({"source": "#" * 100_000}, (64, 2))],
)
def test_the_size_is_bounded(level, size):
    world = World(Limits(max_picture_pixels=64))
    if level:
        world.load_level(level)
    assert draw(world).size == size


def test_controlled_bodies_have_the_colour_of_their_team():
    layers = ["player", "default", "blue", "red", "hazard", "team_1", "team_2"]
    bodies = [
        {"size": [8, 8], "position": [10 + 12 * n, 50], "layer": it, "controller": {}} for n, it in enumerate(layers)
    ]
    image = picture_of(bodies=bodies)
    player, default, blue, red, hazard, one, two = (colour_at(image, *body["position"]) for body in bodies)
    assert player == default == blue and blue[2] > blue[0]
    assert red[0] > red[2] and hazard[0] > hazard[2] and one != two


@pytest.mark.parametrize("dimensions", [2, 3])
def test_an_inactive_body_is_not_drawn(dimensions):
    world = World(dimensions=dimensions)
    world.add({"size": [9] * dimensions, "movability": "immovable"})
    before = draw(world, longest=64).tobytes()
    world.add({"id": "shot", "radius": 3, "position": [9] * dimensions, "active": False})
    assert draw(world, longest=64).tobytes() == before
    world.update("shot", active=True)
    assert draw(world, longest=64).tobytes() != before
