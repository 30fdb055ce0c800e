"""The spans of a world in which some of its bodies each have a list: stops, ignored ids, traits and effects."""

from typing import Self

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
        """Appends a body's list to a span. When that is full, it lays out all lists afresh, with room to spare."""
        if self._used[name] + len(items) <= table.length(name):
            self._append(table, name, slot, items)
            return
        lists = {owner: as_bytes(kept).copy() for owner, kept in self.lists(table, name).items()}
        lists[slot] = items
        table.reserve(name, sum(map(len, lists.values())) * 3 // 2)
        self._used[name] = 0
        for owner, kept in lists.items():
            self._append(table, name, owner, kept)

    def _append(self, table: Table, name: str, slot: int, items: Array) -> None:
        place = slice(self._used[name], self._used[name] + len(items))
        as_bytes(table.first(name))[place] = as_bytes(items)
        component, field = START_FIELDS[name]
        setattr(table.items(component)[slot], field, place.start)
        self.places[name][slot] = place
        self._used[name] = place.stop
