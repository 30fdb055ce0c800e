"""Written tasks, pixels and curricula on a server."""

import base64
import runpy
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest

from servers import COMMAND, environment, serving
from sweptbox import InvalidInput
from sweptbox_gym import generate_levels, make_vec
from tasks.own_tasks import Race
from tasks.test_written import actions_for, play, started

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
EXAMPLE = TESTS.parent / "examples" / "key_and_door.py"
KeyAndDoor = runpy.run_path(str(EXAMPLE))["KeyAndDoor"]


@pytest.fixture(scope="module")
def host():
    with pytest.MonkeyPatch.context() as patch:
        for folder in (TESTS, EXAMPLE.parent):
            patch.setenv("PYTHONPATH", str(folder), prepend=":")
        with serving("--task", "tasks.own_tasks:Race", "--task", "key_and_door:KeyAndDoor") as running:
            yield running


@pytest.mark.parametrize(
    ("task", "options"),
    [
        (Race(), {"autoreset_mode": "same_step"}),
        (KeyAndDoor(), {}),
        ("Soccer-v0", {}),
        ("Platformer-v1", {"observation": "pixels", "levels": generate_levels(count=2), "vary": {"start": 9}}),
    ],
    ids=["race", "key", "soccer", "pixels"],
)
def test_a_server_gives_the_same_trajectories_and_takes_a_snapshot_from_here(host, task, options):
    here, there = (started(task, 4, max_episode_steps=10, url=url, **options) for url in (None, host.url))
    assert (here.action_space, here.observation_space) == (there.action_space, there.observation_space)
    actions = actions_for(here, 24)
    np.testing.assert_array_equal(play(there, actions), play(here, actions))
    play(here, actions[:3])
    there.batch.restore(here.batch.snapshot())
    np.testing.assert_array_equal(play(there, actions), play(here, actions))
    seen = host.send("GET", f"/v1/envs/{there.batch.id}/scene?index=3").json
    assert seen["tick"] == here.batch.world(3).tick
    assert there.batch.picture(1).size == here.batch.picture(1).size
    there.close()


def test_levels_change_on_a_server_as_they_do_here(host):
    world = make_vec("Platformer-v0", levels="P  G\n####").batch.world()
    here, there = (
        started("Platformer-v0", 6, levels={"count": 2}, max_episode_steps=4, url=url) for url in (None, host.url)
    )
    for change in ({"weights": [0, 1]}, {"levels": [world, "P G\n###"], "weights": [3, 1]}):
        for envs in (here, there):
            envs.batch.set_levels(**change)
        np.testing.assert_array_equal(play(there, [[2] * 6] * 12), play(here, [[2] * 6] * 12))


def test_continuous_actions_in_json(host):
    assert host.send("POST", "/v1/envs", {"id": "pitch", "task": "Soccer-v0"}).json["agents"][2] == "blue_1"
    assert len(host.send("POST", "/v1/envs/pitch/step", {"actions": [[1, 0.5, 0]] * 4}).json["observations"][0]) == 14
    assert "(4, 3)" in host.send("POST", "/v1/envs/pitch/step", {"actions": [1] * 4}).json["detail"]


def test_a_request_cannot_name_code_or_give_it_arguments(host):
    with pytest.raises(InvalidInput, match=r"is not known.*Race.*--task"):
        make_vec("tasks.own_tasks:Race", url=host.url)
    with pytest.raises(InvalidInput, match="no arguments"):
        make_vec(type("Race", (Race,), {"__init__": lambda self, laps: None})(3), url=host.url)
    changed = Race()
    changed.max_episode_steps = 1
    assert make_vec(changed, url=host.url).step([0, 0])[3].all()
    changed.view = 3
    with pytest.raises(InvalidInput, match="without your view"):
        make_vec(changed, url=host.url)
    with pytest.raises(InvalidInput, match="other agents"):
        make_vec(type("Race", (Race,), {"agents": ("hare",)})(), url=host.url)


@pytest.mark.parametrize(
    ("path", "words"), [("no_such_module:Task", "cannot be imported"), ("pathlib:Path", "subclass")]
)
def test_a_server_does_not_start_with_a_wrong_task(path, words):
    ended = subprocess.run(
        [*COMMAND, "serve", "--port", "0", "--task", path],
        env=environment(),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (ended.returncode != 0, words in ended.stderr, "Traceback" in ended.stderr) == (True, True, False)


def test_the_example_is_short():
    assert len(EXAMPLE.read_text().splitlines()) < 60


def with_bodies(*groups):
    """A world of `Race` with 1,000 copies of each of some bodies, all at one place."""
    world = Race().worlds()[0]
    for body in groups:
        world.add_many(body, np.full((1000, 2), 50.0))
    return {"world": base64.b64encode(world.snapshot()).decode()}


def test_a_long_step_holds_up_nobody_and_ends_when_its_environments_are_deleted(host):
    options = {"id": "long", "task": "Race", "num_envs": 400, "ticks_per_step": 64}
    assert host.send("POST", "/v1/envs", options | {"levels": [with_bodies({"radius": 1})]}).status == 201
    with ThreadPoolExecutor(1) as pool:
        step = pool.submit(host.send, "POST", "/v1/envs/long/step", {"actions": [0] * 400})
        assert not wait([step], 1).done
        assert host.send("GET", "/health").status == 200
        assert host.send("DELETE", "/v1/envs/long").status == 204
        assert (step.result().status, "cancelled" in step.result().json["detail"]) == (409, True)


def test_a_step_whose_events_do_not_fit_the_budget_is_refused(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TESTS), prepend=":")
    level = with_bodies({"radius": 1, "trigger": True, "mask": "dust"}, {"radius": 1, "layer": "dust", "mask": []})
    with serving("--task", "tasks.own_tasks:Race", "--max-memory-bytes", "50MiB") as small:
        small.send("POST", "/v1/envs", {"id": "dusty", "task": "Race", "levels": [level]})
        assert small.send("POST", "/v1/envs/dusty/step", {"actions": [0, 0]}).status == 429
        assert small.send("GET", "/v1/envs/dusty").json["bytes"] < 50 * 2**20
