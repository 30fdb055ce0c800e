"""What the adapters share: a batch of environments here or on a server, its spaces, and its renderings."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from sweptbox.definitions.environments import ACTION_COUNTS, OBSERVATION_SIZES, TERMS, EnvironmentOptions
from sweptbox.errors import InvalidInput

if TYPE_CHECKING:
    from sweptbox.tasks.environments import Environments
    from sweptbox_client.environments import RemoteEnvironments

Array = NDArray[Any]
RENDER_MODES = ["rgb_array", "ansi"]
WARNINGS_SHOWN = 10
GOAL = TERMS.index("goal")


class Backend:
    """A local or remote batch, made from the fields of `EnvironmentOptions`. With a `url`, numba is never imported."""

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        threads: int = 1,
        url: str | None = None,
        token: str | None = None,
        max_episode_steps: int | None = None,
        **fields: Any,
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InvalidInput(f"render_mode: {render_mode!r} is not known; give one of {', '.join(RENDER_MODES)}")
        if url is not None and threads != 1:
            raise InvalidInput("threads: a server chooses its own; leave it out when you give a url")
        if max_episode_steps is not None:  # As in `gymnasium.make`, None is the default and -1 is no limit.
            fields["max_episode_steps"] = None if max_episode_steps == -1 else max_episode_steps
        options, self.render_mode = EnvironmentOptions.of(**fields), render_mode
        self.autoreset_mode = options.autoreset_mode
        self.observation_space = Box(-1, 1, (OBSERVATION_SIZES[options.observation],), np.float32)
        self.action_space: Discrete[np.int64] = Discrete(ACTION_COUNTS[options.task])
        frames_per_second = 1 / (options.settings.dt * options.ticks_per_step)
        self.metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": max(round(frames_per_second), 1)}
        self.batch: Environments | RemoteEnvironments
        if url is None:
            from sweptbox.tasks import environments

            self.batch = environments.Environments(options, threads)
        else:
            from sweptbox_client import Client

            self.batch = Client(url, token=token).create_environments(**options.model_dump(exclude_unset=True))
        for warning in self.batch.warnings[:WARNINGS_SHOWN]:
            warnings.warn(warning, stacklevel=3)

    def render(self, index: int) -> Any:
        if self.render_mode is None:
            return None
        return self.batch.text(index) if self.render_mode == "ansi" else np.array(self.batch.picture(index))


def check_options(options: Mapping[str, Any] | None, *known: str) -> Mapping[str, Any]:
    if unknown := [name for name in options or () if name not in known]:
        raise InvalidInput(f"options: {unknown[0]!r} is not known; a reset takes {' and '.join(known)}")
    return options or {}


def info_of(terms: list[float], level: int) -> dict[str, Any]:
    """The `info` of one environment."""
    return {"terms": dict(zip(TERMS, terms, strict=True)), "level": level, "is_success": terms[GOAL] > 0}
