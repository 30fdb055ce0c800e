"""The viewer in real Chromium, which is found on the PATH or named by the variable CHROMIUM."""

# ruff: noqa: RUF001

import base64
import io
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from browsers import chromium
from servers import ROOM, serving, wait_for
from sweptbox_client import Client

SOLID, EMPTY, PLAYER, GROUND, MOVABLE = (58, 71, 96), (24, 29, 41), (84, 170, 255), (104, 226, 120), (255, 156, 84)
MARGIN = 36
MARKUP = "<img src=x onerror=alert(1)>"
TILESET = '<tileset name="t" tilewidth="16" tileheight="16" tilecount="1" columns="1"/>'
MAP = """<map orientation="orthogonal" width="2" height="1" tilewidth="16" tileheight="16">
<tileset firstgid="1" source="tiles.tsx"/>
<layer name="{}" width="2" height="1"><data encoding="csv">1,0</data></layer></map>"""
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def url():
    """A server of its own, since the page shows every world."""
    with serving() as server:
        yield server.url


@pytest.fixture
def client(url):
    with Client(url) as connected:
        yield connected
        for summary in connected.worlds():
            connected.world(summary.id).delete()


@pytest.fixture
def page(browser, client):
    """It must raise nothing, break no rule of its security policy, and ask no other host for anything."""
    faults = []
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Failed to load resource" in message.text or faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults


def show(page, url, world):
    page.goto(f"{url}/#worlds/{world.id}")
    expect(page.locator("#title")).to_have_text(world.id)


def drop(page, files):
    page.evaluate(
        DROP, [(name, list(data if isinstance(data, bytes) else data.encode())) for name, data in files.items()]
    )


def colours_at(page, size, *points):
    """At points of a level of that size, which is shown whole."""
    address = page.evaluate("document.getElementById('canvas').toDataURL()")
    picture = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGB")
    scale = min((picture.size[axis] - 2 * MARGIN) / size[axis] for axis in (0, 1))
    pixels = [[(point[axis] - size[axis] / 2) * scale + picture.size[axis] / 2 for axis in (0, 1)] for point in points]
    return [picture.getpixel((int(x), int(y))) for x, y in pixels]


def player(world):
    return world.state().bodies["player"]


def test_with_no_worlds_it_offers_the_built_in_levels(page, url, client):
    page.goto(url)
    expect(page.locator("#cards button")).to_have_text(list(client.levels()))
    page.locator("#cards button", has_text="room").click()
    expect(page.locator("#mode")).to_have_text("playing")
    wait_for(lambda: client.world("room").state().tick > 0, 60)


def test_it_follows_a_bot_and_never_steps_by_itself(page, url, client):
    page.goto(url)
    expect(page.locator("#welcome")).to_be_visible()
    world = client.create_world("bot", level=ROOM)
    expect(page.locator("#title")).to_have_text("bot")
    world.step(40, inputs={"player": {"move": [1, 0]}})
    expect(page.locator("#clock")).to_contain_text("tick 40 ")
    expect(page.locator("#worlds")).to_contain_text("2 bodies · tick 40")
    expect(page.locator("#events")).to_contain_text("entercoin · player")
    expect(page.locator("#flags .on")).to_have_text(["ground", "wall"])
    expect(page.locator("#body")).to_contain_text("136, 61")
    assert world.state().tick == 40


def test_it_draws_solids_holes_bodies_and_contacts(page, url, client):
    plank = {"size": [40, 4], "position": [100, 36], "rotation": 45, "gravity_scale": 0}
    world = client.create_world(level=ROOM, bodies=[plank])
    world.step()
    show(page, url, world)
    points = [(8, 40), (70, 30), (40, 52), (40, 80), (110, 46), (110, 26)]
    assert colours_at(page, (160, 96), *points) == [SOLID, EMPTY, PLAYER, GROUND, MOVABLE, EMPTY]


def test_it_draws_the_shadow_of_a_box_in_3d(page, url, client):
    quarter_turn_about_y = [0, 0.5**0.5, 0, 0.5**0.5]
    plank = {"size": [4, 4, 40], "position": [100, 36, 0], "rotation": quarter_turn_about_y}
    show(page, url, client.create_world(level=ROOM, bodies=[plank], dimensions=3))
    assert colours_at(page, (160, 96), (118, 36), (122, 36), (100, 40)) == [MOVABLE, EMPTY, EMPTY]


def test_it_notices_edits_new_levels_and_deletion(page, url, client):
    world = client.create_world(bodies=[{"id": "__proto__", "radius": 4, "layer": "ball"}])
    show(page, url, world)
    world.update("__proto__", layer="stone")
    expect(page.locator("#body")).to_contain_text("id__proto__layerstone")
    world.load_level(ROOM)
    expect(page.locator("#report")).to_contain_text("8 edges")
    world.delete()
    expect(page.locator("#welcome")).to_be_visible()


def test_it_follows_one_environment_of_a_batch_from_level_to_level(page, url, client):
    page.goto(url)
    with client.create_environments(num_envs=2, levels=[ROOM, "######\n\n\n\n PG\n######"]) as envs:
        envs.reset(levels=[0, 1])
        expect(page.locator("#envs")).to_contain_text("2 × Platformer-v0")
        expect(page.locator("#report")).to_contain_text("160 × 96")
        expect(page.locator("#controls")).to_be_hidden()
        page.get_by_label("Environment").fill("1")
        page.keyboard.press("Enter")
        expect(page.locator("#report")).to_contain_text("96 × 96")
        envs.reset(levels=[1, 0])
        for _ in range(10):
            envs.step([0, 2])
        expect(page.locator("#report")).to_contain_text("160 × 96")
        expect(page.locator("#clock")).to_contain_text("tick 10 ")
        expect(page.locator("#events")).to_contain_text("coin · player")
    expect(page.locator("#welcome")).to_be_visible()


def test_play_pause_step_and_reset(page, url, client):
    world = client.create_world(level=ROOM)
    show(page, url, world)
    page.get_by_role("button", name="Play").click()
    page.keyboard.down("ArrowRight")
    expect(page.locator("#on_wall")).to_have_class("on")
    page.keyboard.up("ArrowRight")
    page.keyboard.press("p")
    expect(page.locator("#mode")).to_have_text("paused")
    page.keyboard.press("r")
    expect(page.locator("#clock")).to_contain_text("tick 0 ")
    page.get_by_role("button", name="Step").click()
    expect(page.locator("#clock")).to_contain_text("tick 1 ")
    page.keyboard.down("Space")
    page.keyboard.press("n")
    expect(page.locator("#clock")).to_contain_text("tick 2 ")
    assert player(world).velocity == pytest.approx((0, -610))
    page.keyboard.up("Space")
    page.keyboard.press("n")
    expect(page.locator("#clock")).to_contain_text("tick 3 ")
    assert player(world).velocity == pytest.approx((0, -265))


def test_without_gravity_the_arrows_steer_both_ways(page, url, client):
    world = client.create_world(level=ROOM, gravity=(0, 0))
    show(page, url, world)
    page.keyboard.down("ArrowUp")
    page.keyboard.press("n")
    expect(page.locator("#clock")).to_contain_text("tick 1 ")
    assert player(world).velocity == (0, -280)


def test_a_click_chooses_a_body_and_the_wheel_zooms(page, url, client):
    ball = {"id": "ball", "radius": 6, "position": [80, 48]}
    show(page, url, client.create_world(level=ROOM, bodies=[ball]))
    page.locator("#canvas").click()
    expect(page.locator("#body")).to_contain_text("ball")
    assert colours_at(page, (160, 96), (87, 48)) == [EMPTY]
    page.mouse.wheel(0, -100)
    wait_for(lambda: colours_at(page, (160, 96), (87, 48)) == [MOVABLE], 60)


def test_delete_asks_first(page, url, client):
    show(page, url, client.create_world(level=ROOM))
    page.get_by_role("button", name="Delete").click()  # Playwright says no to a dialog unless told otherwise.
    assert client.worlds()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#welcome")).to_be_visible()
    assert not client.worlds()


def test_a_dropped_level_shows_its_report_and_replaces_only_its_own_world(page, url, client):
    theirs = client.create_world("my-level", level=ROOM)
    before = theirs.hash()
    show(page, url, theirs)
    drop(page, {"my level.txt": "###\n#?#\n###".encode("utf-16")})
    expect(page.locator("#title")).to_have_text("my-level-2")
    expect(page.locator("#report")).to_contain_text("48 × 48")
    expect(page.locator(".warning", has_text="legend").first).to_contain_text("?")
    page.get_by_label("Level options").fill("tile_size=10")
    page.keyboard.press("Enter")
    expect(page.locator("#report")).to_contain_text("30 × 30")
    assert len(client.worlds()) == 2 and theirs.hash() == before
    client.world("my-level-2").load_level(ROOM)  # Now it is another program's too.
    page.get_by_label("Level options").press("Enter")
    expect(page.locator("#title")).to_have_text("my-level-3")


@pytest.mark.parametrize("zipped", [False, True])
def test_a_map_comes_with_its_companions(page, url, zipped):
    files, packed = {"tiles.tsx": TILESET, "tiles.png": b"\x89PNG", "cave.tmx": MAP.format("walls")}, io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    page.goto(url)
    expect(page.locator("#welcome")).to_be_visible()
    drop(page, {"cave.zip": packed.getvalue()} if zipped else files)
    expect(page.locator("#title")).to_have_text("cave")
    expect(page.locator("#report")).to_contain_text("tiled")


def test_a_bad_level_shows_the_error_and_makes_no_world(page, url, client):
    page.goto(url)
    expect(page.locator("#welcome")).to_be_visible()
    page.locator("#files").set_input_files({"name": "bad.json", "mimeType": "text/plain", "buffer": b'{"solids": ['})
    expect(page.get_by_role("alert")).to_contain_text("bad.json did not load")
    expect(page.get_by_role("alert")).to_contain_text("line 1")
    assert not client.worlds()


def test_names_and_level_text_stay_text(page, url):
    page.goto(url)
    expect(page.locator("#welcome")).to_be_visible()
    drop(page, {f"{MARKUP}.tmx": MAP.format(MARKUP.replace("<", "&lt;")), "tiles.tsx": TILESET})
    expect(page.locator("#report")).to_contain_text(MARKUP)
    drop(page, {MARKUP: b"\xff\0\xff"})
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_a_wrong_address_is_explained(page, url):
    page.goto(f"{url}/#worlds/nowhere")
    expect(page.get_by_role("alert")).to_contain_text("nowhere")
    expect(page.locator("#welcome")).to_be_visible()


def test_it_asks_for_the_token_and_says_when_the_server_has_gone(page):
    with serving(SWEPTBOX_TOKEN="sesame") as server, Client(server.url, token="sesame") as client:
        client.create_world("secret", level=ROOM)
        page.goto(f"{server.url}/#worlds/secret")
        page.get_by_label("Token").fill("barley")
        page.keyboard.press("Enter")
        expect(page.locator("#login")).to_contain_text("refused")
        page.get_by_label("Token").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#title")).to_have_text("secret")
        page.reload()
        expect(page.locator("#title")).to_have_text("secret")
        page.keyboard.press("n")
        expect(page.locator("#clock")).to_contain_text("tick 1 ")
        assert "sesame" not in page.url + server.log
    expect(page.get_by_role("status")).to_contain_text("does not answer")
