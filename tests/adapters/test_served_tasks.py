"""Written tasks, pixels and curricula on a server."""

import base64
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest

from servers import COMMAND, environment, serving
from sweptbox import InvalidInput
from sweptbox.tasks.trees import map_tree
from sweptbox_gym import generate_levels, make_vec, parallel_env
from sweptbox_server.routes.problems import report_failure
from tasks.own_tasks import Forage, Hunt, Race
from tasks.task_tools import assert_same, play_parallel
from tasks.test_written import actions_for, play, started

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
EXAMPLE = TESTS.parent / "examples" / "key_and_door.py"
KeyAndDoor = runpy.run_path(str(EXAMPLE))["KeyAndDoor"]
HideAndSeek = runpy.run_path(str(EXAMPLE.with_name("hide_and_seek.py")))["HideAndSeek"]
Miner = runpy.run_path(str(EXAMPLE.with_name("miner.py")))["Miner"]
SERVED = ["tasks.own_tasks:Race", "tasks.own_tasks:Hunt", "tasks.own_tasks:Forage", "key_and_door:KeyAndDoor"]
SERVED += ["hide_and_seek:HideAndSeek", "miner:Miner"]


@pytest.fixture(scope="module")
def host():
    with pytest.MonkeyPatch.context() as patch:
        for folder in (TESTS, EXAMPLE.parent):
            patch.setenv("PYTHONPATH", str(folder), prepend=":")
        with serving(*(word for path in SERVED for word in ("--task", path))) as running:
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


def test_a_server_names_the_hook_that_has_raised():
    with pytest.raises(TypeError) as raised:
        make_vec(Miner(share_of_dirt="half"))
    assert "Error raised by the hook Miner.reset;" in str(report_failure(raised.value, "create", "mine"))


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


def test_a_request_cannot_name_code(host):
    with pytest.raises(InvalidInput, match=r"is not known.*Race.*--task"):
        make_vec("tasks.own_tasks:Race", url=host.url)


def test_a_task_s_own_timing_goes_along_and_any_other_change_is_refused(host, monkeypatch):
    changed = Race()
    changed.max_episode_steps = 1
    assert make_vec(changed, url=host.url).step([0, 0])[3].all()
    changed.view = 3
    with pytest.raises(InvalidInput, match="without your view"):
        make_vec(changed, url=host.url)
    with pytest.raises(InvalidInput, match="differs from yours"):
        make_vec(type("Race", (Race,), {"agents": ("hare",)})(), url=host.url)
    monkeypatch.setattr(Race, "agents", ("hare",))
    with pytest.raises(InvalidInput, match=r"differs from yours in Race\.agents\. Restart"):
        make_vec(Race(), url=host.url)


@pytest.mark.parametrize("num_worlds", [None, 5])
def test_teams_play_alike_on_a_server_and_its_snapshots_keep_the_arguments(host, num_worlds):
    here, there = (parallel_env(Hunt(0.3, (2, 1)), num_worlds, url=url) for url in (None, host.url))
    assert (here.action_spaces, here.observation_spaces) == (there.action_spaces, there.observation_spaces)
    assert here.state_space == there.state_space
    assert_same(play_parallel(there, 40, seed=2**70), play_parallel(here, 40, seed=2**70))

    other = parallel_env("Hunt", num_worlds, url=host.url, arguments={"risk": 0, "start": (0, 0)})
    play_parallel(here, 3, seed=1)
    other.batch.restore(here.batch.snapshot())
    other.agents = here.agents[:]
    assert_same(play_parallel(other, 20), play_parallel(here, 20))
    last = len(here.batch) - 1
    assert host.send("GET", f"/v1/envs/{other.batch.id}/scene?index={last}").json["tick"] == here.batch.world(last).tick


def test_dict_spaces_play_alike_in_a_vector_environment_on_a_server(host):
    here, there = (started(Forage(), 6, autoreset_mode="same_step", url=url) for url in (None, host.url))
    for actions in actions_for(here, 30):
        assert_same((there.step(actions), there.state()), (here.step(actions), here.state()))


def test_hide_and_seek_gives_the_same_trajectories_on_a_server(host):
    here, there = (parallel_env(HideAndSeek(), 16, max_episode_steps=100, url=url) for url in (None, host.url))
    expected = play_parallel(here, 150, seed=0)
    assert_same(play_parallel(there, 150, seed=0), expected)
    assert any(step[1]["hider_0"].any() for step, _ in expected[1:])  # so one has respawned


def test_the_miner_gives_the_same_trajectories_on_a_server(host):
    here, there = (make_vec(Miner(0.4), 8, autoreset_mode="same_step", url=url) for url in (None, host.url))
    assert_same(there.reset(seed=0), here.reset(seed=0))
    for actions in actions_for(here, 120):
        assert_same(there.step(actions), here.step(actions))


def test_trees_and_large_seeds_in_json(host):
    options = {"id": "hunt", "task": "Hunt", "num_worlds": 2, "arguments": {"risk": 0.9}, "autoreset_mode": "same_step"}
    described = host.send("POST", "/v1/envs", options).json
    assert (described["teams"], described["num_envs"]) == ({"wolves": ["wolf"], "sheep": ["ewe", "ram"]}, 6)
    assert described["action_space"]["spaces"]["sheep"]["kind"] == "Discrete"
    here = parallel_env(Hunt(0.9), 2).batch
    here.reset([2**80] * 3 + [2**63] * 3)
    host.send("POST", "/v1/envs/hunt/reset", {"seeds": [str(2**80)] * 3 + [2**63] * 3})
    actions = {"wolves": [[1, 0], [2, 1]], "sheep": [0, 1, 2, 0]}
    for revision in range(2, 12):
        expected = map_tree(np.ndarray.tolist, here.step(actions).present())
        assert host.send("POST", "/v1/envs/hunt/step", {"actions": actions}).json == expected | {"revision": revision}
    assert host.send("GET", "/v1/envs/hunt/state").json["states"] == map_tree(np.ndarray.tolist, here.state())
    for path, body, words in (
        ("step", {"actions": {"wolves": [[1, 0], [2, 1]]}}, "['wolves', 'sheep']"),
        ("step", {"actions": actions | {"sheep": [0, 1, 2, 3]}}, "actions['sheep'][3] is 3"),
        ("step", {"actions": actions | {"sheep": ["left"]}}, "actions.sheep[0]"),
        ("reset", {"seeds": ["-1"] * 6}, "seeds[0]"),
    ):
        refusal = host.send("POST", f"/v1/envs/hunt/{path}", body)
        assert (refusal.status, words in refusal.json["detail"]) == (422, True)


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        (Hunt(np.ones(2)), {}, "go to the server as JSON"),
        (Hunt(), {"arguments": {"risk": 1}}, "pass yours to its constructor"),
        ("Hunt", {"arguments": {"luck": 1}}, "making Hunt raised TypeError.*luck"),
        ("Hunt", {"arguments": {"risk": np.nan}}, "JSON cannot hold nan"),
        ("Race", {"arguments": {"laps": 1}}, "Race takes none"),
        ("Push-v0", {"arguments": {"laps": 1}}, "only a written task"),
    ],
)
def test_arguments_that_a_server_cannot_use_are_refused(host, task, options, words):
    with pytest.raises(InvalidInput, match=words):
        parallel_env(task, url=host.url, **options)


def test_a_task_that_has_run_here_can_be_served_unless_it_has_been_changed(host):
    task = Hunt(0.5)
    play_parallel(parallel_env(task), 5, seed=0)
    parallel_env(task, url=host.url).close()
    task.risk = 0.25
    with pytest.raises(InvalidInput, match="without your risk"):
        parallel_env(task, url=host.url)


def run_script(folder, source):
    (folder / "script.py").write_text(source)
    subprocess.run([sys.executable, folder / "script.py"], env=environment(), timeout=120, check=True)


def test_the_same_task_is_served_to_a_script_in_another_folder(host, tmp_path):
    main = f"from sweptbox_gym import parallel_env\nparallel_env(Hunt(), 2, url={host.url!r}).reset(seed=0)"
    run_script(tmp_path, (TESTS / "tasks" / "own_tasks.py").read_text() + main)


def test_comparing_tasks_and_playing_teams_need_no_numba(host, tmp_path):
    source = f"""
import sys, pytest, sweptbox, sweptbox_gym

class Hunt(sweptbox_gym.Task):
    def worlds(self):
        return [sweptbox.World()]

with pytest.raises(sweptbox.InvalidInput, match="differs"):
    sweptbox_gym.parallel_env(Hunt(), url={host.url!r})
sweptbox_gym.parallel_env("Hunt", 2, url={host.url!r}).reset(seed=0)
assert "numba" not in sys.modules
"""
    run_script(tmp_path, source)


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
