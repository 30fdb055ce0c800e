"""What an onlooker gets: one whole moment, and pictures from several sides."""

from servers import ROOM, refused
from sweptbox_client import Client

BLOCK = {"dimensions": 3, "gravity": [0, -30, 0], "level": {"solids": [{"box": [0, 0, 0, 8, 2, 4]}]}}


def test_a_scene_has_only_what_is_not_known(server):
    path = "/v1/worlds/" + server.send("POST", "/v1/worlds", {"level": {"source": ROOM}}).json["id"]
    first = server.send("GET", f"{path}/scene").json
    assert first["level"] == server.send("GET", f"{path}/level").json
    assert first["definitions"] == server.send("GET", f"{path}/bodies").json["bodies"]
    again = f"{path}/scene?known={first['level_revision']},{first['bodies_revision']}"
    assert server.send("GET", again).json.keys() == first.keys() - {"level", "definitions"}
    server.send("PATCH", f"{path}/level", {"erase": [[64, 80, 16, 8]]})
    assert server.send("GET", again).json["level"]["edge_count"] == first["level"]["edge_count"] + 4
    server.send("DELETE", path)


def test_a_scene_of_an_environment_has_that_one_s_level(server):
    with Client(server.url) as client, client.create_environments(num_envs=2, levels=[ROOM, "\n\n\n PG\n####"]) as envs:
        envs.reset(levels=[0, 1])
        scenes = [server.send("GET", f"/v1/envs/{envs.id}/scene?index={index}").json for index in (0, 1)]
    assert [scene["level"]["bounds"][2] for scene in scenes] == [160, 64]
    assert scenes[0]["settings"]["gravity"] == [0, 2400]


def test_a_3d_world_has_boxes_and_three_views(server):
    path = "/v1/worlds/" + server.send("POST", "/v1/worlds", BLOCK).json["id"]
    assert server.send("GET", f"{path}/level").json["boxes"] == [
        {"box": [0, 0, 0, 8, 2, 4], "rotation": None, "one_way": False}
    ]
    above, side, angle = (
        server.send("GET", f"{path}/image.png?view={view}").content for view in ("above", "side", "angle")
    )
    assert above != side != angle == server.send("GET", f"{path}/image.png").content
    refused(server.send("GET", f"{path}/image.png?view=top"), 422, "view", "above")
    server.send("DELETE", path)
