"""Levels with height, through the service."""

import pytest

from servers import refused, serving
from sweptbox import World
from sweptbox.levels.boxes import as_solids
from sweptbox.levels.builtin import SETTINGS_3D
from sweptbox_client import Client

pytestmark = pytest.mark.slow

# A model of 2 by 1 by 1, with both of its voxels.
VOX = (
    b"VOX \x96\0\0\0MAIN\0\0\0\0\x30\0\0\0"
    b"SIZE\x0c\0\0\0\0\0\0\0\2\0\0\0\1\0\0\0\1\0\0\0"
    b"XYZI\x0c\0\0\0\0\0\0\0\2\0\0\0\0\0\0\1\1\0\0\1"
)


def play(world, level):
    world.load_level(level)
    world.step(20, inputs={"player": {"move": [1, 0, 1]}}, erase=[[64, 16, 192, 64, 16, 64]])
    return world.edit_level(fill=[{"box": [0, 200, 0, 9, 9, 9], "rotation": [1, 2, 3, 4]}])


def test_an_edited_level_is_the_same_as_a_local_one_and_outlives_the_server(tmp_path):
    local = World(**SETTINGS_3D)
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        level = server.send("GET", "/v1/levels").json["levels_3d"]["keep"]
        assert play(client.create_world("w", **SETTINGS_3D), level) == play(local, level)
        server.process.kill()
    with serving("--state-dir", tmp_path) as server, Client(server.url) as client:
        boxes = [{"rotation": None, "one_way": False} | solid for solid in as_solids(local.boxes)]
        assert server.send("GET", "/v1/worlds/w/level").json["boxes"] == boxes
        assert client.world("w").step(30).bodies == local.step(30).bodies


def test_a_vox_file_is_uploaded_as_it_is(server, client, room):
    world = client.create_world(**SETTINGS_3D)
    headers = {"Content-Type": "application/octet-stream"}
    reply = server.send("POST", f"/v1/worlds/{world.id}/load-level?tile_size=2", VOX, headers)
    assert reply.json["level"]["box_bounds"] == [0, 0, 0, 4, 2, 2]
    assert world.load_level(VOX).box_bounds == (0, 0, 0, 32, 16, 16)
    refused(server.send("POST", f"{room}/load-level", VOX, headers), 422, "dimensions=3")
    world.delete()
