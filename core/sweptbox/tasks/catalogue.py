"""Finds a written task by its name."""

import pkgutil
from collections.abc import Iterable

from sweptbox.definitions.environments import COMPILED_IDS, WRITTEN_IDS
from sweptbox.errors import InvalidInput
from sweptbox.tasks.task import Task


def _import_class(path: str) -> type[Task]:
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        lacks_gymnasium = "gymnasium" in str(error)
        advice = 'install the extra "gym"' if lacks_gymnasium else "give module:Class, of a module on the path"
        raise InvalidInput(f"task: {path} cannot be imported ({error}); {advice}") from None
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise InvalidInput(f"task: {path} is not a subclass of sweptbox_gym.Task")
    return found


class Catalogue:
    """The built-in ids, and some classes of tasks, each given as `module:Class` and known by the name of its class."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._classes: dict[str, type[Task]] = {}
        for path in paths:
            found = _import_class(path)
            if self._classes.setdefault(found.__name__, found) is not found:
                raise InvalidInput(f"task: two classes are named {found.__name__}; rename one")
            found()  # so that one which needs arguments fails now

    def new_task(self, name: str) -> Task | None:
        """Returns a new written task, or None for the id of a compiled one, which its options make."""
        if name in COMPILED_IDS:
            return None
        if name in self._classes:
            return self._classes[name]()
        if name in WRITTEN_IDS:
            path, _ = WRITTEN_IDS[name]
            return _import_class(path)()
        raise InvalidInput(
            f"task: {name!r} is not known; give one of {', '.join([*COMPILED_IDS, *WRITTEN_IDS, *self._classes])}. "
            "A server has your own once it is started with --task module:Class"
        )


BUILT_IN = Catalogue()
