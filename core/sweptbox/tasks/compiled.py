"""The tasks that are compiled whole, and all that sets one apart from another outside its kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sweptbox.definitions.level_files import lay_over
from sweptbox.definitions.levels import LevelSource
from sweptbox.levels.actors import push_fields
from sweptbox.levels.readers.sokoban import is_sokoban
from sweptbox.runtime.jit import Entry
from sweptbox.tasks.kernels import state
from sweptbox.tasks.kernels.platformer import run_platformer
from sweptbox.tasks.kernels.push import run_push

AXIS = (0, -1, 1)


class CompiledTask(NamedTuple):
    entry: Entry
    actions: list[tuple[tuple[int, int], bool, bool, bool]]
    """Each as move, jump, boost and drop."""
    settings: dict[str, Any]
    amend: Callable[[LevelSource], LevelSource]
    """Gives a level the task's defaults."""
    target_layer: str
    winning_kind: int
    ball_layer: str | None
    speeds: tuple[str, ...]
    """The player's fields, of which the greatest is a velocity of 1 in an observation."""


def _with_push_defaults(source: LevelSource) -> LevelSource:
    """Gives a character grid `b` for a ball, `x` for a button, and a player that fits its tiles."""
    if not source.source or source.source.lstrip().startswith(("{", "<")) or is_sokoban(source):
        return source
    fields = push_fields(float(np.min(source.tile_size)))
    legend = {"b": {"body": fields["ball"]}, "x": {"body": fields["button"]}}
    defaults = LevelSource.model_validate({"legend": legend, "player": fields["player"]})
    return lay_over(defaults, source)


PLATFORMER = CompiledTask(
    entry=run_platformer,
    actions=[((x, 0), button == 1, button == 2, button == 3) for button in range(4) for x in AXIS],
    settings={},
    amend=lambda source: source,
    target_layer="goal",
    winning_kind=state.GOAL,
    ball_layer=None,
    speeds=("speed", "jump_speed"),
)
PUSH = CompiledTask(
    entry=run_push,
    actions=[((x, y), False, False, False) for y in AXIS for x in AXIS],
    settings={"gravity": (0, 0)},
    amend=_with_push_defaults,
    target_layer="button",
    winning_kind=state.NO_KIND,
    ball_layer="ball",
    speeds=("speed",),
)
COMPILED_TASKS = {"Platformer-v0": PLATFORMER, "Platformer-v1": PLATFORMER, "Push-v0": PUSH}
