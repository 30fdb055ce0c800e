"""Gymnasium environments, in process or on a server. Importing this registers them."""

from typing import TYPE_CHECKING, Any, overload

import gymnasium

from sweptbox.definitions.batches import BatchStep
from sweptbox.definitions.environments import COMPILED_IDS, WRITTEN_IDS, EnvironmentOptions, Generated
from sweptbox.drawing.gif import save_gif
from sweptbox.errors import InvalidInput, validating
from sweptbox.levels.generators import generate
from sweptbox.tasks.streams import Streams
from sweptbox.tasks.task import Task
from sweptbox_gym.single import SweptboxEnv
from sweptbox_gym.vector import SweptboxVectorEnv

if TYPE_CHECKING:
    from sweptbox_gym.parallel import SweptboxParallelEnv, SweptboxParallelVectorEnv

__all__ = [
    "BatchStep",
    "Streams",
    "SweptboxEnv",
    "SweptboxVectorEnv",
    "Task",
    "generate_levels",
    "make_vec",
    "parallel_env",
    "save_gif",
]


def make_vec(task: Task | str, num_envs: int | None = None, **options: Any) -> SweptboxVectorEnv:
    """Returns a Gymnasium `VectorEnv` of a task or an id, with a row for each agent of each world (one by default)."""
    return SweptboxVectorEnv(num_envs, task=task, **options)


@overload
def parallel_env(task: Task | str, num_worlds: None = None, **options: Any) -> "SweptboxParallelEnv": ...
@overload
def parallel_env(task: Task | str, num_worlds: int, **options: Any) -> "SweptboxParallelVectorEnv": ...
def parallel_env(task: Task | str, num_worlds: int | None = None, **options: Any) -> Any:
    """Returns a PettingZoo `ParallelEnv` of a task or an id. With `num_worlds`, arrays have a row for each world."""
    from sweptbox_gym.parallel import SweptboxParallelEnv, SweptboxParallelVectorEnv  # PettingZoo is optional

    if num_worlds is None:
        return SweptboxParallelEnv(task, **options)
    return SweptboxParallelVectorEnv(task, num_worlds, **options)


def generate_levels(task: str = "Platformer-v1", **fields: Any) -> list[dict[str, Any]]:
    """Returns the level objects of a generated set, which takes `difficulty`, `split`, `count` and `seed`."""
    task = task.removeprefix("sweptbox_gym:")
    if task not in COMPILED_IDS:
        raise InvalidInput(f"task: {task!r} has no generator; give one of {', '.join(COMPILED_IDS)}")
    difficulty = COMPILED_IDS[task].get("levels", {}).get("difficulty", Generated().difficulty)
    with validating():
        wanted = Generated(**{"difficulty": difficulty, **fields})
    return [level.model_dump(exclude_unset=True) for level in generate(task, wanted)]


def _register(id: str, max_episode_steps: int | None) -> None:
    gymnasium.register(
        id,
        entry_point="sweptbox_gym:SweptboxEnv",
        vector_entry_point="sweptbox_gym:SweptboxVectorEnv",
        max_episode_steps=max_episode_steps,
        kwargs={"task": id},
    )


for _id in COMPILED_IDS:
    _register(_id, EnvironmentOptions(task=_id).max_episode_steps)
for _id, (_, _steps) in WRITTEN_IDS.items():
    _register(_id, _steps)
