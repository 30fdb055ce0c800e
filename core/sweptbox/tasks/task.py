"""The base class of every task."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from sweptbox.definitions.batches import BatchStep
from sweptbox.tasks.streams import Streams

if TYPE_CHECKING:  # a client of a server needs no engine
    from sweptbox.batch import Batch
    from sweptbox.world import World

Array = NDArray[Any]


class Task:
    """Rules for all the worlds of a batch, as array operations. Each step calls `act`, `judge` and `observe`."""

    agents: Sequence[str] = ("player",)
    """The controlled bodies that actions drive. The spaces are one agent's."""
    action_space: Any
    """One of Gymnasium's `Box`, `Discrete`, `MultiDiscrete` and `MultiBinary`, as `observation_space` is."""
    observation_space: Any
    scripted: Sequence[str] = ()
    """More controlled bodies, whose inputs `act` gives after the agents'."""
    terms: Sequence[str] = ()
    """Names of numbers that `judge` gives for `info`. One named "goal" also sets `is_success`."""
    ticks_per_step: int = 1
    max_episode_steps: int | None = 1000
    view: float = 256.0
    """Units across a picture of `observation="pixels"`."""
    colours: Mapping[str, tuple[int, int, int]] = MappingProxyType({})
    """Of layers, in such a picture."""
    has_arguments: bool
    """Whether it was made with any, which a server's own copy would lack."""

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        task = super().__new__(cls)
        task.has_arguments = bool(arguments or keywords)
        return task

    def worlds(self) -> Sequence["World"]:
        """Returns the worlds that episodes start from. Each episode draws one."""
        raise NotImplementedError(f"{type(self).__name__} needs a method worlds")

    def prepare(self, batch: "Batch") -> None:
        """Called once, before the first reset. Make your own arrays here, with a row for each world."""

    def reset(self, batch: "Batch", where: Array, random: Streams) -> None:
        """Varies the new episodes of a (worlds,) mask, which have just been copied from their worlds."""

    def act(self, batch: "Batch", actions: Array) -> Mapping[str, Any] | None:
        """Turns (worlds, agents, ...) actions into the keywords of `batch.step`, with inputs in the same order."""
        raise NotImplementedError(f"{type(self).__name__} needs a method act")

    def judge(self, batch: "Batch", events: BatchStep) -> tuple[Any, ...]:
        """Returns rewards (worlds, agents) and terminated (worlds,); with `terms`, also a dict of (worlds, agents)."""
        raise NotImplementedError(f"{type(self).__name__} needs a method judge")

    def observe(self, batch: "Batch") -> Array:
        """Returns observations as (worlds, agents, ...), and changes nothing."""
        raise NotImplementedError(f"{type(self).__name__} needs a method observe")
