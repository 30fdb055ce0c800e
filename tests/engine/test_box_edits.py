"""Erasing and filling boxes."""

from pathlib import Path

import numpy as np
import pytest

from boxed_scenes import (
    X_UP,
    Y_DOWN,
    Y_UP,
    Z_UP,
    boxed,
    cells_of,
    coverage,
    is_solid,
    random_box,
    ray,
    spans,
    unit_boxes,
)
from scenes import after, for_random_scenes
from sweptbox import InvalidInput, InvalidSnapshot, LimitExceeded, Limits, World
from sweptbox.levels.box_index import read_boxes

SIDE = 8
SLAB = [0, -16, 0, 64, 16, 64]
TURNED = {"box": [100, 0, 0, 40, 4, 8], "rotation": [0, 0, 1, 3]}
CRATE = {"id": "a", "size": [8, 8, 8], "position": [32, 4, 32]}


@for_random_scenes
def test_an_edited_level_is_the_one_that_loading_would_give(random):
    cells = np.zeros((SIDE,) * 3, bool)
    gravity = random.choice([Y_UP, Y_DOWN, Z_UP, X_UP])
    cells[cells_of(first := random_box(random, SIDE, SIDE))] = True
    world = boxed([first], gravity=gravity)
    for _ in range(12):
        erase, fill = ([random_box(random, SIDE) for _ in range(random.randrange(3))] for _ in "ef")
        for box in erase + fill:
            cells[cells_of(box)] = any(box is filled for filled in fill)
        report = world.edit_level(erase=erase, fill=[{"box": box} for box in fill])
    loaded = boxed(unit_boxes(cells), gravity=gravity)
    assert (coverage(world, SIDE) == cells).all() and spans(world) == spans(loaded)
    assert report.box_count == loaded.report.box_count == len(world.boxes)
    places = np.array([[random.randint(-2, 18) / 2 for _ in range(3)] for _ in range(60)])
    results = []
    for version in world, loaded:
        hits = version.cast_rays(places[:30], places[30:])
        for shape in {"radius": 0.5}, {"size": [1, 1, 1]}:
            version.add_many(shape | {"mask": "level"}, places[:5], 20 * places[5:10] - 80)
        version.step(20)
        results.append((version.hash(), hits.fraction.tolist(), hits.normal.tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize("error", [-1e-15, 1e-15])
def test_a_body_follows_a_floor_that_a_distant_edit_moves_by_a_rounding_error(error):
    live = boxed([[0, 0, 0, 640, 2**0.5, 1]], gravity=Y_UP)
    live.add({"radius": 0.25, "position": [1, 2, 0.5]})
    live.step(30)
    restored = World.from_snapshot(live.snapshot())
    for world in live, restored:
        world.step(3, fill=[{"box": [640, 0, 0, 1, 2**0.5 + error, 1]}])
    assert live.hash() == restored.hash()


@pytest.mark.slow
@for_random_scenes
def test_boxes_of_any_size_stay_as_they_were_edited_with_a_restore_at_any_point(random):
    size, origin = random.choice([(0.1, 0), (0.3048, -1.2), (0.05, 1000.15), (1 / 3, 0), (2**0.5, -7)])

    def scaled(box):
        return [origin + size * start for start in box[:3]] + [size * length for length in box[3:]]

    cells = np.zeros((SIDE,) * 3, bool)
    cells[cells_of(first := random_box(random, SIDE, SIDE))] = True
    ramp = {"box": scaled([2 * SIDE, 0, 0, 4, 1, 2]), "rotation": [0, 0, 1, 3]}
    live = boxed([scaled(first), ramp], gravity=random.choice([Y_UP, Y_DOWN, Z_UP, X_UP]))
    live.add_many({"radius": size / 3}, [scaled(random_box(random, SIDE))[:3] for _ in range(5)])
    restored = World.from_snapshot(live.snapshot())
    for _ in range(12):
        erase, fill = ([random_box(random, SIDE) for _ in range(random.randrange(3))] for _ in "ef")
        for box in erase + fill:
            cells[cells_of(box)] = any(box is filled for filled in fill)
        for world in live, restored:
            world.step(erase=list(map(scaled, erase)), fill=[{"box": scaled(box)} for box in fill])
        if random.random() < 0.5:
            restored = World.from_snapshot(restored.snapshot())
        assert live.hash() == restored.hash()
    points = origin + size * (np.argwhere(np.ones_like(cells)) + 0.5)
    for world in live, World.from_snapshot(live.snapshot()):
        hits = world.query(*({"type": "point", "position": point, "mask": "level"} for point in points.tolist()))
        assert list(map(bool, hits)) == cells.ravel().tolist()
    assert len(live.boxes) == 1 + len(boxed(unit_boxes(cells), gravity=live.settings.gravity).boxes)


def test_an_edit_shares_the_tree_of_a_large_level_and_keeps_few_of_its_own():
    world = boxed([[x, 0, z, 1, 2 + (7 * x + 3 * z) % 11, 1] for x in range(64) for z in range(64)])
    nodes = world.simulation.scene.level_index.trees[0].nodes
    for place in range(40):
        world.edit_level(erase=[[place, 1, 17 * place % 64, 1, 20, 1]])
    first, *rest = world.simulation.scene.level_index.trees
    assert first.nodes is nodes and len(rest) <= 4 and sum(len(tree.boxes) for tree in rest) <= 9 * 40


def test_a_body_falls_through_an_erased_floor_and_is_moved_out_of_a_filled_box():
    world = boxed([SLAB], CRATE)
    world.checkpoint()
    twin = world.clone()
    assert after(world, 5).on_ground
    world.edit_level(fill=[{"box": [0, 0, 0, 64, 6, 64]}])
    assert after(world).position == (32, 10, 32)
    assert world.step(30, erase=[[28, -20, 28, 8, 40, 8]]).bodies["a"].position[1] < -100
    assert spans(twin) == [(0, -16, 0, 64, 0, 64)]
    world.reset()
    assert spans(world) == spans(twin)


def test_a_rollout_edits_only_its_copy():
    world = boxed([SLAB], CRATE)
    dug, left = world.rollout([[{"ticks": 30, "erase": [SLAB]}], [{"ticks": 30}]])
    assert dug.bodies["a"].position[1] < 0 and left.bodies["a"].position[1] == 4 and len(world.boxes) == 1


def test_a_world_without_a_level_is_filled_and_emptied():
    world = World(dimensions=3)
    empty = world.hash()
    report = world.edit_level(fill=[{"box": SLAB}])
    assert (report.box_count, report.box_bounds, report.bounds) == (1, tuple(SLAB), (0, -16, 64, 16))
    assert world.edit_level(erase=[SLAB]).box_count == 0 and world.hash() == empty


def test_sums_that_differ_by_rounding_leave_no_sliver():
    world = boxed([[0, 0, 0, 0.3, 1, 1], [0.1 * 3, 0, 0, 1 / 3, 1, 1]])
    assert len(world.boxes) == 1
    world.edit_level(erase=[[0.1, 0, 0, 0.2 + 1 / 3 - 1e-16, 1, 1]])
    assert spans(world) == [(0, 0, 0, 0.1, 1, 1)]


def test_a_rect_is_erased_all_along_z_and_filled_as_floor_plan():
    world = boxed([SLAB])
    world.edit_level(erase=[[16, -16, 16, 16]], fill=[{"rect": [0, 0, 8, 8]}])
    assert spans(world) == [(0, -16, 0, 16, 0, 64), (32, -16, 0, 64, 0, 64)]
    assert (world.report.edge_count, world.report.box_count) == (4, 2) and is_solid(world, (4, 4, 5000))
    world.edit_level(erase=[[0, -16, 0, 16, 16, 64]])  # it only touches the floor plan
    assert world.edit_level(erase=[[0, 0, 8, 8], [0, 0, 0, 4, 4, 4]]).edge_count == 0


@pytest.mark.parametrize("gravity", [Y_UP, Y_DOWN])
def test_a_one_way_top_is_erased_with_the_space_below_it(gravity):
    ledges = [{"box": [x, -4, 0, 8, 8, 8], "one_way": True} for x in (0, 8, 16)]
    world = boxed(ledges, gravity=gravity)
    top = 4 if gravity == Y_UP else -4
    world.edit_level(erase=[[0, 1.5 * top - 2, 0, 24, 4, 8], [8, -4, 0, 8, 8, 8]])
    assert spans(world) == [(0, top, 0, 8, top, 8), (16, top, 0, 24, top, 8)] and world.boxes["one_way"].all()


def test_a_rotated_box_is_filled_and_erased_whole():
    world = boxed([SLAB])
    world.edit_level(fill=[TURNED, TURNED | {"rotation": [0, 0, -2, -6]}])
    assert world.hash() == boxed([TURNED, SLAB]).hash() and ray(world, (120, 50, 4), (120, -50, 4)).normal[0] < 0
    world.edit_level(erase=[[100, 8, 0, 10, 10, 8]])  # within its bounds, but clear of it
    assert world.edit_level(erase=[[90, -20, 0, 60, 60, 8]]).box_count == 1


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        ({"erase": [SLAB, [118, 0, 0, 4, 4, 4]]}, InvalidInput, r"erase\[1\] would cut a rotated box"),
        ({"erase": [SLAB, [-20, 0, 0, 8, 4, 4]]}, InvalidInput, r"erase\[1\] would cut the floor plan"),
        ({"erase": [[-15, 1, 0, 2, 2, 2]]}, InvalidInput, "floor plan"),
        ({"erase": [[0, 0, 0, 1, 1]]}, InvalidInput, r"erase\[0\]\[5\]"),
        ({"erase": [[0, 0, 1e9, 1, 1, 1e9]]}, InvalidInput, r"erase\[0\] reaches beyond"),
        ({"erase": [SLAB], "fill": [{"box": [0, 0, 1e9, 1, 1, 9]}]}, InvalidInput, r"fill\[0\].box reaches beyond"),
        ({"fill": [{"rect": [0, 0, 1, 1], "rotation": [0, 0, 0, 1]}]}, InvalidInput, "only a box takes a rotation"),
        ({"fill": [{"box": SLAB, "rotation": 30}]}, InvalidInput, "quaternion"),
        ({"erase": [[8, -16, 8, 8, 16, 8]]}, LimitExceeded, "max_boxes"),
        ({"erase": [SLAB] * 17}, LimitExceeded, "meet the level's boxes over 4 times"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, error, message):
    world = boxed([SLAB, TURNED, {"rect": [-16, 0, 8, 8]}], limits=Limits(max_boxes=4))
    before = world.hash()
    with pytest.raises(error, match=message):
        world.edit_level(**edit)
    assert world.hash() == before


@pytest.mark.parametrize("edit", [{"erase": [SLAB]}, {"fill": [{"box": SLAB}]}])
def test_a_flat_world_refuses_boxes(edit):
    with pytest.raises(InvalidInput, match="dimensions=3"):
        World().edit_level(**edit)


@pytest.mark.parametrize(("field", "value"), [("low", np.nan), ("low", 99), ("high", 1e10), ("rotation", 0)])
def test_impossible_boxes_in_a_snapshot_are_refused(field, value):
    world = boxed([SLAB])
    boxes = world.boxes.copy()
    boxes[field] = value
    for data in boxes.tobytes(), world.boxes.tobytes()[:-1]:
        with pytest.raises(InvalidSnapshot, match="impossible boxes"):
            read_boxes(data, world.settings, Limits())


def test_a_stored_snapshot_with_boxes_opens_whole():
    world = World.from_snapshot((Path(__file__).parent / "format_2_boxes.snapshot").read_bytes())
    first = boxed([SLAB, TURNED, {"box": [0, 30, 0, 8, 2, 8], "one_way": True}])
    assert (world.report.box_count, world.body("a").position) == (4, (32, 4, 32)) and not is_solid(world, (4, -8, 32))
    assert after(world, 30).on_ground
    world.reset()
    assert world.boxes.tobytes() == first.boxes.tobytes()
