"""The spans of a world in which some of its bodies each have a list: stops, ignored ids, traits and effects."""

from typing import Self

import numpy as np

from sweptbox.runtime.tables import Array, Table, as_bytes

# Each such span, and the component and the field that say where a body's items start in it
START_FIELDS = {
    "stops": ("dynamics", "path_start"),
    "ignored": ("dynamics", "ignored_start"),
    "traits": ("dynamics", "traits_start"),
    "effects": ("behaviours", "effects_start"),
}


class RaggedArrays:
    """Lays the bodies' lists out end to end in one world's table, and knows where each is."""

    def __init__(self) -> None:
        self.places: dict[str, dict[int, slice]] = {name: {} for name in START_FIELDS}  # by span, and then by slot
        self._used = dict.fromkeys(START_FIELDS, 0)  # items of each span, counting those of lists that were replaced

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.places = {name: places.copy() for name, places in self.places.items()}
        twin._used = self._used.copy()
        return twin

    def get(self, table: Table, name: str, slot: int) -> Array:
        """Returns a view of a body's list, as it is now."""
        items: Array = table.first(name)[self.places[name][slot]]
        return items

    def lists(self, table: Table, name: str) -> dict[int, Array]:
        """Returns a view of each list in a span, by slot."""
        return {slot: self.get(table, name, slot) for slot in self.places[name]}

    def clear(self, slot: int) -> None:
        """Drops all lists of a body."""
        for places in self.places.values():
            places.pop(slot, None)

    def put(self, table: Table, name: str, slot: int, items: Array) -> None:
        """Appends a body's list to a span, which it compacts or lengthens if that is full."""
        places = self.places[name]
        places.pop(slot, None)
        if self._used[name] + len(items) > table.length(name):
            self._compact(table, name, len(items))
        self._point(table, name, slot, self._append(table, name, items))

    def share(self, table: Table, name: str, slot: int, owner: int) -> None:
        """Gives a body the very list of another. It must be one that no kernel writes to."""
        self._point(table, name, slot, self.places[name][owner])

    def _compact(self, table: Table, name: str, more: int) -> None:
        """Lays out all lists of a span afresh, with room for `more` items and then some."""
        places = self.places[name]
        old = as_bytes(table.first(name)).copy() if places else np.empty(0)
        lists = {place.start: old[place] for place in places.values()}
        table.reserve(name, (sum(map(len, lists.values())) + more) * 3 // 2)
        self._used[name] = 0
        moved = {start: self._append(table, name, items) for start, items in lists.items()}
        for slot, place in places.items():
            self._point(table, name, slot, moved[place.start])

    def _append(self, table: Table, name: str, items: Array) -> slice:
        place = slice(self._used[name], self._used[name] + len(items))
        as_bytes(table.first(name))[place] = as_bytes(items)
        self._used[name] = place.stop
        return place

    def _point(self, table: Table, name: str, slot: int, place: slice) -> None:
        component, field = START_FIELDS[name]
        setattr(table.items(component)[slot], field, place.start)
        self.places[name][slot] = place
