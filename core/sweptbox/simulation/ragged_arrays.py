"""The spans of a world in which some of its bodies each have a list of items: stops, ignored ids and traits."""

from typing import Self

from sweptbox.runtime.tables import Array, Table, as_bytes

# Each such span, and the field of `Dynamics` that says where a body's items start in it
START_FIELDS = {"stops": "path_start", "ignored": "ignored_start", "traits": "traits_start"}


class RaggedArrays:
    """Keeps the bodies' lists for one world, and lays them out end to end in its table."""

    def __init__(self) -> None:
        self.lists: dict[str, dict[int, Array]] = {name: {} for name in START_FIELDS}  # by span, and then by slot
        self._used = dict.fromkeys(START_FIELDS, 0)  # items of each span, counting those of lists that were replaced

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.lists = {name: lists.copy() for name, lists in self.lists.items()}
        twin._used = self._used.copy()
        return twin

    def clear(self, slot: int) -> None:
        """Drops all lists of a body."""
        for lists in self.lists.values():
            lists.pop(slot, None)

    def put(self, table: Table, name: str, slot: int, items: Array) -> None:
        """Appends a body's list to a span. When that is full, it lays out all lists afresh, with room to spare."""
        lists = self.lists[name]
        lists[slot] = items
        if self._used[name] + len(items) <= table.length(name):
            self._append(table, name, slot)
            return
        table.reserve(name, sum(map(len, lists.values())) * 3 // 2)
        self._used[name] = 0
        for owner in lists:
            self._append(table, name, owner)

    def _append(self, table: Table, name: str, slot: int) -> None:
        items = self.lists[name][slot]
        start = self._used[name]
        end = start + len(items)
        as_bytes(table.first(name))[start:end] = as_bytes(items)
        setattr(table.items("dynamics")[slot], START_FIELDS[name], start)
        self._used[name] = end
