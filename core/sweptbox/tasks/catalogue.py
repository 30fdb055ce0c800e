"""Finds a task by its name, and makes its environments."""

import pkgutil
from collections.abc import Callable, Iterable
from typing import Any

from sweptbox.definitions.environments import COMPILED_IDS, WRITTEN_IDS, EnvironmentOptions
from sweptbox.definitions.limits import LOCAL_LIMITS, Claim, Limits, unlimited
from sweptbox.errors import InvalidInput
from sweptbox.tasks import written_saving
from sweptbox.tasks.environments import Environments
from sweptbox.tasks.written import WrittenEnvironments

AnyEnvironments = Environments | WrittenEnvironments
HOOKS = ("worlds", "prepare", "reset", "act", "judge", "observe")


def _resolve(path: str) -> Callable[[], Any]:
    try:
        found: Callable[[], Any] = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        advice = (
            'install the extra "gym"' if "gymnasium" in str(error) else "give module:Class, of a module on the path"
        )
        raise InvalidInput(f"task: {path} cannot be imported ({error}); {advice}") from None
    if not (isinstance(found, type) and all(hasattr(found, hook) for hook in HOOKS)):
        raise InvalidInput(f"task: {path} is not a subclass of sweptbox_gym.Task")
    return found


class Catalogue:
    """The built-in ids, and some classes of tasks, each given as `module:Class` and known by the name of its class."""

    def __init__(self, paths: Iterable[str] = (), threads: int = 1, limits: Limits = LOCAL_LIMITS) -> None:
        self._threads = threads
        self._limits = limits
        self._classes = dict[str, Callable[[], Any]]()
        for path in paths:
            found = _resolve(path)
            if self._classes.setdefault(found.__name__, found) is not found:
                raise InvalidInput(f"task: two classes are named {found.__name__}; rename one")
            found()  # so that one which needs arguments fails now

    def _task(self, name: str) -> Any:
        if name in self._classes:
            return self._classes[name]()
        if name in WRITTEN_IDS:
            return _resolve(WRITTEN_IDS[name][0])()
        raise InvalidInput(
            f"task: {name!r} is not known; give one of {', '.join([*COMPILED_IDS, *WRITTEN_IDS, *self._classes])}. "
            "A server has your own once it is started with --task module:Class"
        )

    def make(self, options: EnvironmentOptions, claim: Claim = unlimited) -> AnyEnvironments:
        if options.task in COMPILED_IDS:
            return Environments(options, self._threads, self._limits, claim)
        return WrittenEnvironments(self._task(options.task), options, self._threads, self._limits, claim)

    def load(self, snapshot: bytes, claim: Claim) -> AnyEnvironments:
        if not snapshot.startswith(written_saving.ENVELOPE.magic):
            return Environments.from_snapshot(snapshot, self._threads, self._limits, claim)
        saved = written_saving.unwrap(snapshot, self._limits)
        return WrittenEnvironments.load(self._task(saved.options.task), saved, self._threads, self._limits, claim)
