import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from servers import serving, wait_for
from sweptbox import World
from sweptbox_server.bench.command import main

pytestmark = pytest.mark.slow

BRIEFLY = ["step", "--clients", "3", "--duration", "0.3"]


def test_a_table_has_a_line_for_each_scene(capsys):
    assert main(["rays", "rain", "--rounds", "1"]) == 0
    _, _, rays, rain = capsys.readouterr().out.splitlines()
    assert "rays/s" in rays and "body-steps/s" in rain


def test_json_has_every_scene_and_the_machine(capsys):
    assert main(["--json", "--rounds", "1"]) == 0
    report = json.loads(capsys.readouterr().out)
    calls = [f"call-{name}" for name in ("step", "ray", "update", "add", "clone", "restore")]
    bodies = ["crates", "balls", "box-heap", "ball-heap", "rest", "lifts", "patrols"]
    assert list(report["scenes"]) == [
        *bodies,
        "rain",
        "rain-axis",
        "bounce",
        "crowd",
        "crowd-3d",
        "rays",
        "env",
        *calls,
        "players",
        "sight",
        "room",
    ]
    assert all(scene["rounds"] == [scene["per_second"]] for scene in report["scenes"].values())
    assert "numba" in report["machine"]["versions"]


def test_without_gymnasium_env_is_left_out_unless_it_is_named(server_url, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert main([*BRIEFLY[1:], "--url", server_url]) == 0
    assert "leaving out env" in capsys.readouterr().err
    assert main(["env"]) == 1
    assert "needs Gymnasium" in capsys.readouterr().err


def test_a_scene_that_ends_badly_gives_no_figure(capsys, monkeypatch):
    monkeypatch.setattr(World, "step", lambda *_, **__: None)
    assert main(["rain"]) == 1
    output = capsys.readouterr()
    assert not output.out and "rain: many bodies never left" in output.err


@pytest.mark.parametrize(
    "arguments", ["hail", "step", "--rounds 0", "--clients 100000", "--duration inf", "--duration nan", "rain --url x"]
)
def test_bad_arguments_are_refused(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert "give " in capsys.readouterr().err


def test_the_load_test_counts_replies_and_leaves_the_worlds_as_they_were(client, server_url, capsys):
    before = client.worlds()
    assert main([*BRIEFLY, "--url", server_url + "/", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)["scenes"]["step"]
    assert (result["clients"], result["errors"]) == (3, 0)
    assert result["requests"] >= 3 and 0 < result["p50_ms"] <= result["p99_ms"]
    assert client.worlds() == before


def test_the_load_test_sends_a_token(capsys, monkeypatch):
    monkeypatch.delenv("SWEPTBOX_TOKEN", raising=False)
    with serving(SWEPTBOX_TOKEN="sesame") as server:
        assert main([*BRIEFLY, "--url", server.url]) == 1
        assert "token" in capsys.readouterr().err
        assert main(["env", *BRIEFLY, "--rounds", "1", "--url", server.url, "--token", "sesame"]) == 0
        assert server.send("GET", "/v1/envs", headers={"Authorization": "Bearer sesame"}).json == {"envs": []}
        monkeypatch.setenv("SWEPTBOX_TOKEN", "sesame")
        assert main([*BRIEFLY, "--url", server.url]) == 0
    assert "0 errors" in capsys.readouterr().out


def test_refused_steps_are_errors(server_url, capsys, monkeypatch):
    monkeypatch.setattr("sweptbox_server.bench.load.STEP", {"ticks": -1})
    assert main([*BRIEFLY, "--url", server_url]) == 1
    assert "status 422" in capsys.readouterr().err


def test_errors_are_counted_beside_the_figures(client, server_url, capsys):
    before = {world.id for world in client.worlds()}
    with ThreadPoolExecutor() as pool:
        status = pool.submit(main, ["step", "--clients", "2", "--duration", "3", "--json", "--url", server_url])
        stepped = wait_for(lambda: [world.id for world in client.worlds() if world.tick and world.id not in before])
        client.world(stepped[0]).delete()
    result = json.loads(capsys.readouterr().out)["scenes"]["step"]
    assert status.result() == 1 and result["requests"] > 0
    assert result["error_kinds"] == {"status 404": result["errors"]}


def test_an_address_without_a_scheme_is_explained(capsys):
    assert main(["--url", "localhost"]) == 1
    assert "is not an address like" in capsys.readouterr().err
