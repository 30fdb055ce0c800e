"""The format of a snapshot of environments. It names its task, and holds no code."""

from typing import Annotated

from pydantic import Field

from sweptbox.definitions.environments import MAX_LEVELS, EnvironmentOptions, TaskLevel
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidSnapshot, validating
from sweptbox.storage import migrations
from sweptbox.storage.batches import SavedStarts, SavedWorlds
from sweptbox.storage.envelope import ENVIRONMENTS, Saved

EPISODE_COLUMNS = ("level", "chosen", "random", "steps", "over")


class SavedLevels(Saved):
    """What the start states are made from, as far as the options do not say."""

    starts: SavedStarts | None = None
    """For a written task: all of them, since its `worlds` may give others each time."""
    retired: Annotated[tuple[TaskLevel, ...], Field(max_length=MAX_LEVELS)] = ()
    """For a compiled task: the levels that were replaced while episodes ran in them. They come after the others."""


class SavedEnvironments(Saved):
    """The content of a snapshot of environments."""

    options: EnvironmentOptions
    """With their defaults spelt out, so that later defaults cannot change them."""
    levels: SavedLevels
    worlds: SavedWorlds
    episodes: dict[str, bytes]
    """Packed int64: each world's `EPISODE_COLUMNS` and "key", and each agent's "alive" if they end one by one."""
    attributes: dict[Annotated[str, Field(pattern=r"^_?[^\W_]\w*$")], str]
    """The task's own state, as `storage.values` encodes it."""


def save_environments(saved: SavedEnvironments) -> bytes:
    return ENVIRONMENTS.wrap(saved.model_dump_json(exclude_unset=True).encode())


def load_environments(data: bytes, limits: Limits) -> SavedEnvironments:
    """Opens a snapshot of any version."""
    with validating(InvalidSnapshot):
        return SavedEnvironments.model_validate_json(migrations.unwrap_environments(data, limits))
