"""Shelves: the spans of a world in which some of its bodies each have a run of items."""

from typing import Self

from sweptbox.runtime.tables import Array, Table, as_bytes

# Each shelf's span, and the field of `Dynamics` that says where a body's run starts.
STARTS = {"stops": "path_start", "ignored": "ignored_start", "traits": "traits_start"}


class Shelves:
    """Keeps the runs of one world, and lays them out in its table."""

    def __init__(self) -> None:
        self.runs: dict[str, dict[int, Array]] = {name: {} for name in STARTS}  # by shelf, and then by slot
        self._used = dict.fromkeys(STARTS, 0)

    def copy(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(runs={name: runs.copy() for name, runs in self.runs.items()}, _used=self._used.copy())
        return twin

    def clear(self, slot: int) -> None:
        for runs in self.runs.values():
            runs.pop(slot, None)

    def put(self, table: Table, name: str, slot: int, items: Array) -> None:
        """Appends a body's run to a shelf. When that is full, it lays out the live runs afresh, with room to spare."""
        runs = self.runs[name]
        slots = [slot]
        runs[slot] = items
        if self._used[name] + len(items) > table.length(name):
            table.reserve(name, sum(map(len, runs.values())) * 3 // 2)
            slots = list(runs)
            self._used[name] = 0
        shelf = as_bytes(table.first(name))
        for each in slots:
            start = self._used[name]
            self._used[name] = self._used[name] + len(runs[each])
            setattr(table.items("dynamics")[each], STARTS[name], start)
            shelf[start : self._used[name]] = as_bytes(runs[each])
