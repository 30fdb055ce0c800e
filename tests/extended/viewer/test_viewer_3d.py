"""3D worlds in the viewer."""

import numpy as np
import pytest
from playwright.sync_api import expect

from extended.viewer.page_tools import canvas, drag, player, show, step_by_key
from servers import ROOM, wait_for

BALL = {"id": "player", "radius": 1, "position": (-6, 1, 0), "controller": {"speed": 6}}
BUTTON = {"id": "button", "size": (2, 0.8, 2), "position": (3, 0.4, 8), "trigger": True, "layer": "hazard"}
SLABS = [((22, 1, 22), (0, -0.5, 0)), ((22, 4, 1), (0, 2, 10.5)), ((22, 4, 1), (0, 2, -10.5))]
ARENA = [{"size": size, "position": at, "movability": "immovable"} for size, at in SLABS]


def arena(client, *bodies):
    return client.create_world(dimensions=3, gravity=(0, -30, 0), bodies=[*ARENA, *bodies])


def find(page):
    """The rows and columns of the player, of what is red, and of anything at all, below the axes in the corner."""
    red, green, blue = np.array(canvas(page)).astype(int)[90:].transpose(2, 0, 1)
    return np.nonzero(blue > red + 100), np.nonzero(red > green + 15), np.nonzero(blue)


def test_each_view_is_the_right_way_up_and_hides_no_trigger(page, url, client):
    show(page, url, arena(client, BALL, BUTTON))
    for view in "Angle", "Above", "Side":
        page.get_by_role("button", name=view).click()
        expect(page.get_by_role("button", name=view)).to_have_attribute("aria-pressed", "true")
        ball, button, everything = find(page)
        assert min(len(ball[0]), len(button[0])) > 500, view
        assert ball[1].mean() < button[1].mean() and ball[0].mean() < button[0].mean(), view
    assert ball[0].mean() > (everything[0].min() + everything[0].max()) / 2  # It is at the foot of the walls.


@pytest.mark.parametrize(
    ("gravity", "away"), [((0, -30, 0), (0, 0, -6)), ((0, 0, -30), (0, -6, 0)), ((0, 0, 0), (0, 0, -6))]
)
def test_the_arrows_steer_along_both_level_axes(page, url, client, gravity, away):
    world = client.create_world(dimensions=3, gravity=gravity, bodies=[BALL])
    show(page, url, world)
    for tick, (key, velocity) in enumerate([("ArrowUp", away), ("ArrowRight", (6, 0, 0))], 1):
        page.keyboard.press(key)
        step_by_key(page, tick)
        assert player(world).velocity == pytest.approx(np.add(velocity, np.multiply(gravity, tick / 60)))


def test_the_keys_turn_with_the_view(page, url, client):
    world = arena(client, BALL)
    show(page, url, world)
    drag(page, -150, 0, "right")
    page.keyboard.press("ArrowUp")
    step_by_key(page, 1)
    assert player(world).velocity == (-6, 0, 0)


def test_a_click_chooses_a_body_or_stands_a_player_on_the_floor(page, url, client):
    world = arena(client, BUTTON)
    show(page, url, world)
    rows, columns = find(page)[1]
    page.locator("#canvas").click(position={"x": columns.mean(), "y": rows.mean() + 90})
    expect(page.locator("#body")).to_contain_text("idbutton")
    page.get_by_role("button", name="Place a player").click()
    page.locator("#canvas").click()
    expect(page.locator("#body")).to_contain_text("idplayer")
    assert player(world).position[1] == pytest.approx(world.body("player").size[1] / 2, abs=0.02)


def test_a_flat_level_is_seen_along_z(page, url, client):
    show(page, url, client.create_world(level=ROOM, dimensions=3))
    expect(page.get_by_role("button", name="Above")).to_have_attribute("aria-pressed", "true")
    assert len(find(page)[0][0]) > 5000


def test_the_built_in_3d_level_plays_and_its_edits_show(page, url, client):
    page.goto(url)
    page.locator("#cards button", has_text="3D").first.click()
    expect(page.locator("#mode")).to_have_text("playing")
    expect(page.locator("#report")).to_contain_text("boxes")
    page.keyboard.press("p")
    page.get_by_role("button", name="Fit").click()
    (summary,) = client.worlds()
    assert summary.dimensions == 3
    covered = len(find(page)[2][0])
    client.world(summary.id).edit_level(erase=[(-1000, -1000, 128, 9000, 9000, 9000)])
    wait_for(lambda: len(find(page)[2][0]) < 0.75 * covered, 60)


def test_a_terrain_has_no_holes_from_any_side(page, url, client):
    heights = np.random.default_rng(0).integers(1, 5, (12, 12)).tolist()
    solids = [{"box": (x * 0.7, 0, z * 0.7, 0.7, heights[x][z], 0.7)} for x in range(12) for z in range(12)]
    show(page, url, client.create_world(dimensions=3, gravity=(0, -30, 0), level={"solids": solids}))
    for _ in range(4):
        drag(page, 225, 0, "right")
        covered = np.array(canvas(page))[:, :-90, 2] > 0  # Without the axes
        assert covered.mean() > 0.2
        assert (covered[1:] & ~covered[:-1]).sum(axis=0).max() == 1  # Each column of pixels enters it once.
