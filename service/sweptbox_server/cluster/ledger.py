"""The ids that an actor has hosted, kept in Ray's own store, so that after a restart it knows which it has lost."""

from collections.abc import Iterable

from ray.experimental.internal_kv import _internal_kv_del, _internal_kv_list, _internal_kv_put

NAMESPACE = b"sweptbox"


class Ledger:
    """The ids of one actor's worlds, or of its batches. Only making and deleting write to it; a step never does."""

    def __init__(self, prefix: str, present: Iterable[str]) -> None:
        self._prefix = prefix
        self.held = set[str]()
        self.lost = {key.decode().removeprefix(prefix) for key in _internal_kv_list(prefix, namespace=NAMESPACE)}
        for id in present:
            self.add(id)

    def add(self, id: str) -> None:
        if id not in self.held and id not in self.lost:
            _internal_kv_put(self._prefix + id, b"1", namespace=NAMESPACE)
        self.held.add(id)
        self.lost.discard(id)

    def remove(self, id: str) -> None:
        _internal_kv_del(self._prefix + id, namespace=NAMESPACE)
        self.held.discard(id)
        self.lost.discard(id)
