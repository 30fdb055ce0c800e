"""A server runs its own copy of a task only if that is the same as its caller's."""

import runpy
import sys

import pytest

from sweptbox import InvalidInput
from sweptbox.definitions.environments import EnvironmentOptions, TaskFingerprint
from sweptbox.tasks.catalogue import Catalogue
from sweptbox.tasks.fingerprints import fingerprint_attributes, fingerprint_class
from sweptbox.tasks.task import own_attributes

SOURCE = """
import functools
import logging
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box

import maze_settings
from sweptbox_gym import Task

SPEED = 3
UNUSED = 1
RAYS = np.arange(4.0)
LEVEL = Path(__file__).parent / "easy.txt"
NAMES = {"a", "b", "c"}
LOG = logging.getLogger(__name__)
NOISE = np.random.default_rng()


@dataclass
class Rules:
    prize: float = 1.5

    def pay(self):
        return self.prize * 2


@functools.cache
def reach(margin=7):
    return [SPEED * ray + margin for ray in RAYS]


class Base(Task):
    lives = 5

    def judge(self, batch, events):
        return self.rules.pay() + 10


class Maze(Base):
    action_space = Box(-1, 1, (2,))
    rules = Rules()

    def __init__(self, size=(4, 4)):
        self.size = size
        self.began = time.perf_counter_ns()
        self.generator = np.random.default_rng()
        self.scale = lambda value: value

    @property
    def width(self):
        return maze_settings.WIDTH - 20

    def worlds(self):
        LOG.info("%s", NAMES)
        return LEVEL, reach(), NOISE.random(), np.ones(3), self.width in {"x", "y", "z"}

    def judge(self, batch, events):
        return super().judge(batch, events)
"""


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Gives a function that asks a catalogue for the task of a script in another folder."""
    for folder in ("server", "caller"):
        (tmp_path / folder).mkdir()
    (tmp_path / "server" / "maze.py").write_text(SOURCE)
    (tmp_path / "server" / "maze_settings.py").write_text("WIDTH = 30")
    monkeypatch.syspath_prepend(tmp_path / "server")
    catalogue = Catalogue(["maze:Maze"])

    def ask(source=SOURCE, change=lambda task: None, python=None):
        script = tmp_path / "caller" / "train.py"
        script.write_text(source)
        task = runpy.run_path(str(script), run_name="__main__")["Maze"]()
        change(task)
        parts = [fingerprint_class(type(task)), fingerprint_attributes(task, own_attributes(task))]
        if python:
            parts = [part.model_copy(update={"python": python, "code": {}}) for part in parts]
        expected = TaskFingerprint(of_class=parts[0], of_instance=parts[1])
        return catalogue.new_task(EnvironmentOptions(task="Maze"), expected)

    yield ask
    del sys.modules["maze"], sys.modules["maze_settings"]


@pytest.mark.parametrize("python", [None, "cpython-399"])
def test_the_same_task_is_accepted_as_a_script_in_another_folder(serve, python):
    source = "# A remark\n" + SOURCE.replace("UNUSED = 1", "UNUSED = 2")
    assert serve(source, lambda task: task.action_space.sample(), python).size == (4, 4)


@pytest.mark.parametrize("python", [None, "cpython-399"])
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("lives = 5", "lives = 6", "Base.lives"),
        ("lives = 5", "lives = 5\n    view = 9", "Base.view"),
        ("Box(-1, 1, (2,))", "Box(-2, 1, (2,))", "Maze.action_space"),
        ("pay() + 10", "pay() - 10", "the source of Base.judge"),
        ("WIDTH - 20", "WIDTH - 21", "the source of Maze.width"),
        ("SPEED = 3", "SPEED = 4", "SPEED (used by reach"),
        ("arange(4.0)", "arange(5.0)", "RAYS"),
        ("easy.txt", "hard.txt", "LEVEL"),
        ("margin=7", "margin=8", "the defaults of reach"),
        ("ray + margin", "ray - margin", "the source of reach"),
        ("Rules()", "Rules(2.5)", "Maze.rules"),
        ("prize * 2", "prize * 3", "the source of Rules.pay"),
    ],
)
def test_a_difference_in_the_class_is_named(serve, python, old, new, named):
    with pytest.raises(InvalidInput, match="differs from yours") as refusal:
        serve(SOURCE.replace(old, new), python=python)
    assert named in str(refusal.value)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda task: setattr(type(task), "lives", 1), "Maze.lives"),
        (lambda task: setattr(sys.modules["maze_settings"], "WIDTH", 31), "maze_settings.WIDTH"),
        (lambda task: task.worlds.__globals__["NAMES"].add("d"), "NAMES"),
        (lambda task: setattr(task, "lives", 1), "without your lives"),
        (lambda task: setattr(task, "size", [4, 4]), "without your size"),
        (lambda task: delattr(task, "size"), "without your size"),
        (lambda task: setattr(task, "scale", lambda value: 2 * value), "the source of scale"),
    ],
)
def test_a_change_at_run_time_is_named(serve, change, named):
    with pytest.raises(InvalidInput, match=named):
        serve(change=change)


def test_a_server_whose_file_has_been_edited_since_it_started_is_stale(serve, tmp_path):
    edited = SOURCE.replace("pay() + 10", "pay() + 11")
    (tmp_path / "server" / "maze.py").write_text(edited)
    for python in (None, "cpython-399"):
        with pytest.raises(InvalidInput, match=r"Base\.judge"):
            serve(edited, python=python)
