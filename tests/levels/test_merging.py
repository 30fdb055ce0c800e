"""Merging boxes."""

from unittest import mock

import numpy as np
import pytest

from boxed_scenes import X_UP, Y_DOWN, Y_UP, Z_UP, boxed, cells_of, coverage, random_box, spans, unit_boxes
from scenes import for_random_scenes
from sweptbox import InvalidLevel, LimitExceeded, Limits, World
from sweptbox.levels import box_merging
from sweptbox.levels.boxes import as_solids

SIDE = 12


@for_random_scenes
def test_the_merged_boxes_follow_from_the_space_alone(random):
    boxes = [random_box(random, SIDE, 7) for _ in range(14)]
    gravity = random.choice([Y_UP, Y_DOWN, Z_UP, X_UP])
    cells = np.zeros((SIDE,) * 3, bool)
    for box in boxes:
        cells[cells_of(box)] = True
    world = boxed(boxes, gravity=gravity)
    with mock.patch.object(box_merging, "SPARE_PIECES", 0):  # as a large level is merged
        by_halves = boxed(boxes, gravity=gravity)
    assert (coverage(world, SIDE) == cells).all()
    assert spans(world) == spans(by_halves) == spans(boxed(unit_boxes(cells), gravity=gravity))


def test_a_block_of_cubes_is_one_box_and_is_reported():
    world = boxed(unit_boxes(np.ones((3, 4, 5))))
    assert as_solids(world.boxes) == [{"box": [0, 0, 0, 3, 4, 5]}]
    report = world.report
    assert (report.box_count, report.box_bounds, report.bounds) == (1, (0, 0, 0, 3, 4, 5), (0, 0, 3, 4))
    assert not any("no solids" in warning for warning in report.warnings)


@pytest.mark.parametrize(
    ("rotation", "corners"),
    [
        ([0, 0, 0.7071, 0.7071], (-1, 1, 0, 3, 3, 6)),
        ([1, 1, 1, 1], (-2, 1, 1, 4, 3, 5)),
        ([0, 0, 0, -5], (0, 0, 0, 2, 4, 6)),
    ],
)
def test_a_box_turned_by_right_angles_is_an_unrotated_one(rotation, corners):
    world = boxed([{"box": [0, 0, 0, 2, 4, 6], "rotation": rotation}])
    assert spans(world) == [corners] and "rotation" not in as_solids(world.boxes)[0]


def test_limits():
    with pytest.raises(LimitExceeded, match=r"boxes in solids.*max_boxes"):
        boxed(unit_boxes(np.ones((2, 2, 2))), limits=Limits(max_boxes=7))
    beams = [[0, 0, 2 * place, 2400, 1, 1] for place in range(1200)]
    beams += [[2 * place, 0, 0, 1, 1, 2400] for place in range(1200)]
    with pytest.raises(LimitExceeded, match="max_boxes"):
        boxed(beams, limits=Limits(max_boxes=2400))


def test_a_flat_world_and_a_flat_grid_refuse_boxes():
    with pytest.raises(InvalidLevel, match=r"solids\[1\].box needs a world with dimensions=3"):
        World().load_level(solids=[{"rect": [0, 0, 1, 1]}, {"box": [0, 0, 0, 1, 1, 1]}])
    with pytest.raises(InvalidLevel, match="only the tiles of storeys and vox files take a box"):
        World(dimensions=3).load_level("x", legend={"x": {"solids": [{"box": [0, 0, 0, 1, 1, 1]}]}})
