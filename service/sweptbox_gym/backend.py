"""What the adapters share: a batch of environments here or on a server, its spaces, and its renderings."""

import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
from gymnasium import spaces

from sweptbox.definitions.environments import TIMING, EnvironmentOptions
from sweptbox.definitions.spaces import Space
from sweptbox.errors import InvalidInput
from sweptbox.tasks.options import describe_space, read_options, read_timing
from sweptbox.tasks.task import Array as Array
from sweptbox.tasks.task import Task

if TYPE_CHECKING:
    from sweptbox.tasks.environments import Environments
    from sweptbox_client.environments import RemoteEnvironments

RENDER_MODES = ["rgb_array", "ansi"]
WARNINGS_SHOWN = 10
PLAIN_TYPES = (bool, int, float, str, tuple, type(None))
_in_use: WeakValueDictionary[int, Task] = WeakValueDictionary()


def _gymnasium_space(space: Space) -> spaces.Space[Any]:
    dtype: Any = np.dtype(space.dtype).type
    low, high = (np.broadcast_to(bound, space.shape).astype(dtype) for bound in space.bounds)
    match space.kind:
        case "Discrete":
            return spaces.Discrete(int(high - low) + 1, start=int(low))
        case "MultiDiscrete":
            return spaces.MultiDiscrete(high - low + 1, dtype, start=low)
        case "MultiBinary":
            return spaces.MultiBinary(space.shape[0] if len(space.shape) == 1 else space.shape)
    return spaces.Box(low, high, space.shape, dtype)


def _make_local(task: Task | str, options: EnvironmentOptions, threads: int) -> "Environments":
    from sweptbox.tasks.environments import Environments  # imports numba

    if isinstance(task, str):
        return Environments(options, threads)
    if id(task) in _in_use:  # two batches cannot share its arrays
        task = deepcopy(task)
    _in_use[id(task)] = task
    return Environments(options, threads, task=task)


def _check_servable(task: Task) -> None:
    """Refuses a task that has been given what a server's own copy would lack."""
    name = type(task).__name__
    if task.has_arguments:
        raise InvalidInput(f"url: a server makes {name} with no arguments; serve a subclass that has them")
    if id(task) in _in_use:  # its hooks have set attributes, which cannot be told from its caller's
        return
    fresh = type(task)()
    for key, value in vars(task).items():
        if isinstance(value, PLAIN_TYPES) and key not in TIMING and repr(value) != repr(getattr(fresh, key, value)):
            raise InvalidInput(f"url: a server makes its own {name}, without your {key}; serve a subclass that has it")


def _make_remote(task: Task | str, options: EnvironmentOptions, url: str, token: str | None) -> "RemoteEnvironments":
    from sweptbox_client import Client

    if isinstance(task, Task):
        _check_servable(task)
        own = {name: getattr(task, name) for name in TIMING if name in vars(task).keys() - options.model_fields_set}
        options = options.model_copy(update=read_timing(options.task, own))
    batch = Client(url, token=token).create_environments(**options.model_dump(exclude_unset=True))
    if isinstance(task, Task):
        served = batch.interface
        action_space = describe_space("action_space", task.action_space)
        if served.agents != tuple(task.agents) or served.action_space != action_space:
            batch.close()
            raise InvalidInput(f"url: the server's {options.task} has other agents or actions; restart it with yours")
    return batch


class Backend:
    """A local or remote batch, made from the fields of `EnvironmentOptions`. With a `url`, numba is never imported."""

    def __init__(
        self,
        *,
        task: Task | str = "Platformer-v0",
        num_envs: int | None = None,
        render_mode: str | None = None,
        threads: int = 1,
        url: str | None = None,
        token: str | None = None,
        max_episode_steps: int | None = None,
        **fields: Any,
    ) -> None:
        if not isinstance(task, Task | str):
            raise InvalidInput(f"task is {task!r:.80}; give an id, or an instance of a subclass of Task")
        if render_mode not in (None, *RENDER_MODES):
            raise InvalidInput(f"render_mode: {render_mode!r} is not known; give one of {', '.join(RENDER_MODES)}")
        if url is not None and threads != 1:
            raise InvalidInput("threads: a server chooses its own; leave it out when you give a url")
        if max_episode_steps is not None:  # As in `gymnasium.make`, None is the default and -1 is no limit.
            fields["max_episode_steps"] = None if max_episode_steps == -1 else max_episode_steps
        if num_envs is not None:
            fields["num_envs"] = num_envs
        self.name = task.removeprefix("sweptbox_gym:") if isinstance(task, str) else type(task).__name__
        options = read_options(task=self.name, **fields)
        self.render_mode = render_mode
        self.batch = _make_local(task, options, threads) if url is None else _make_remote(task, options, url, token)
        interface = self.batch.interface
        self.autoreset_mode = options.autoreset_mode
        self.observation_space = _gymnasium_space(interface.observation_space)
        self.action_space = _gymnasium_space(interface.action_space)
        frames_per_second = max(round(1 / interface.step_seconds), 1)
        self.metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": frames_per_second}
        for warning in self.batch.warnings[:WARNINGS_SHOWN]:
            warnings.warn(warning, stacklevel=3)

    def render(self, index: int) -> Any:
        """Draws one environment as its `render_mode` says."""
        if self.render_mode is None:
            return None
        return self.batch.text(index) if self.render_mode == "ansi" else np.array(self.batch.picture(index))


def check_reset_options(options: Mapping[str, Any] | None, *known: str) -> Mapping[str, Any]:
    """Returns the options of a reset, and refuses any that is not known."""
    for name in options or ():
        if name not in known:
            raise InvalidInput(f"options: {name!r} is not known; a reset takes {' and '.join(known)}")
    return options or {}


def make_info(names: Sequence[str], terms: Sequence[float], level: int) -> dict[str, Any]:
    """Returns the `info` of one environment."""
    named = dict(zip(names, terms, strict=True))
    info: dict[str, Any] = {"terms": named, "level": level}
    if "goal" in named:
        info["is_success"] = named["goal"] > 0
    return info
