"""Gymnasium environments, in process or on a server. Importing this registers them."""

from typing import TYPE_CHECKING, Any

import gymnasium

from sweptbox.definitions.environments import COMPILED_IDS, WRITTEN_IDS, EnvironmentOptions, Generated
from sweptbox.definitions.generators import generate
from sweptbox.errors import InvalidInput, validating
from sweptbox_gym.replay import save_gif
from sweptbox_gym.single import SweptboxEnv
from sweptbox_gym.task import Task
from sweptbox_gym.vector import SweptboxVectorEnv

if TYPE_CHECKING:
    from sweptbox_gym.parallel import SweptboxParallelEnv

__all__ = ["SweptboxEnv", "SweptboxVectorEnv", "Task", "generate_levels", "make_vec", "parallel_env", "save_gif"]


def make_vec(task: Task | str, num_envs: int | None = None, **options: Any) -> SweptboxVectorEnv:
    """A Gymnasium `VectorEnv` of a task or an id, with a row for each agent of each world. One world by default."""
    return SweptboxVectorEnv(num_envs, task=task, **options)


def parallel_env(task: Task | str, **options: Any) -> "SweptboxParallelEnv":
    """A PettingZoo `ParallelEnv` of a task or an id."""
    from sweptbox_gym.parallel import SweptboxParallelEnv  # PettingZoo is optional

    return SweptboxParallelEnv(task, **options)


def generate_levels(task: str = "Platformer-v1", **fields: Any) -> list[dict[str, Any]]:
    """The level objects of a generated set, which takes `difficulty`, `split`, `count` and `seed`."""
    if (task := task.removeprefix("sweptbox_gym:")) not in COMPILED_IDS:
        raise InvalidInput(f"task: {task!r} has no generator; give one of {', '.join(COMPILED_IDS)}")
    with validating():
        wanted = Generated(**COMPILED_IDS[task].get("levels", {}) | {"count": Generated().count} | fields)
    return [level.model_dump(exclude_unset=True) for level in generate(task, wanted)]


_limits = {id: EnvironmentOptions(task=id).max_episode_steps for id in COMPILED_IDS}
for _id, _steps in (_limits | {id: steps for id, (_, steps) in WRITTEN_IDS.items()}).items():
    gymnasium.register(
        _id,
        entry_point="sweptbox_gym:SweptboxEnv",
        vector_entry_point="sweptbox_gym:SweptboxVectorEnv",
        max_episode_steps=_steps,
        kwargs={"task": _id},
    )
# Otherwise Gymnasium would warn that v0 is out of date, and give v1 to the programs that name no version.
gymnasium.spec("Platformer-v1").version = None
