"""The names that effects and attached bodies refer to, in a table that tells the kernels what each stands for now."""

from collections.abc import Iterable, Mapping
from typing import Self

from sweptbox.kernels.data.state import NOBODY
from sweptbox.runtime.tables import Table
from sweptbox.simulation.layers import LayerBits
from sweptbox.simulation.memory import grown

NAME_BYTES = 250  # of Python's objects, for each name


class NameTable:
    """Numbers the names that are referred to. When a body comes or goes, only its own entry changes."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}  # each name's place in the world's `names`
        self._uses: dict[str, int] = {}
        self._free: list[int] = []

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.numbers = self.numbers.copy()
        twin._uses = self._uses.copy()
        twin._free = self._free[:]
        return twin

    def acquire(self, table: Table, name: str, slots: Mapping[str, int], layers: LayerBits) -> int:
        """Counts one more use of a name, and returns the kernels' reference to it."""
        if name not in self.numbers:
            number = self._free.pop() if self._free else len(self.numbers)
            table.reserve("names", grown(table.length("names"), number + 1))
            self.numbers[name] = number
            self._uses[name] = 0
            self.set_slot(table, name, slots.get(name, NOBODY))
            self.set_layers(table, [name], layers)
        self._uses[name] += 1
        return self.reference(name)

    def reference(self, name: str) -> int:
        """Returns the kernels' reference to a name that is in use."""
        return self.numbers[name] + 1

    def release(self, name: str) -> None:
        """Counts one use of a name less, and frees its entry after the last."""
        self._uses[name] -= 1
        if not self._uses[name]:
            del self._uses[name]
            self._free.append(self.numbers.pop(name))

    def set_slot(self, table: Table, id: str, slot: int) -> None:
        """Notes which slot has an id, or that NOBODY has, if anything refers to it."""
        if id in self.numbers:
            table.items("names")[self.numbers[id]].slot = slot

    def set_layers(self, table: Table, names: Iterable[str], layers: LayerBits) -> None:
        """Notes the layer's bit, or that it has none, of each of these names that anything refers to."""
        for name in names:
            if name in self.numbers:
                table.items("names")[self.numbers[name]].layer = layers.bits(name) if name in layers.positions else 0
