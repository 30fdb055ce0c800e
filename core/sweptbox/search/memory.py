"""Keeps the arrays of a search within the memory that goes with its `max_states`."""

import numpy as np

from sweptbox.runtime.tables import Array, Table
from sweptbox.search.kernels.state import NONE

BYTES_PER_STATE = 160
SPARE_BYTES = 16 * 2**20
BUCKETS_PER_ITEM = 1.5  # the least in a hash table


class OutOfStates(Exception):
    """The search has used the states that it was given, or the memory or the work that goes with them."""


class SearchMemory:
    """Grows the spans of some tables as needed, and raises `OutOfStates` when they would take too much."""

    def __init__(self, tables: list[Table], max_states: int) -> None:
        self._tables = tables
        self._max_bytes = SPARE_BYTES + BYTES_PER_STATE * max_states
        self._held: dict[str, Array] = {}
        self.working_bytes = 0
        """What is kept free for short-lived arrays."""

    @property
    def _free_bytes(self) -> int:
        held = {id(array): array.nbytes for array in self._held.values()}
        return self._max_bytes - self.working_bytes - sum(held.values()) - sum(table.nbytes for table in self._tables)

    def charge(self, size: int) -> None:
        """Counts memory that is held elsewhere until the search ends, such as a plan's."""
        if size > self._free_bytes:
            raise OutOfStates
        self._max_bytes -= size

    def hold(self, purpose: str, array: Array) -> None:
        """Counts an array that has left its table, in place of the last one that was held for the same purpose."""
        self._held[purpose] = array

    def grow(self, table: Table, name: str, length: int) -> None:
        """Makes a span at least this long."""
        if length > table.length(name) or name not in table.arrays:
            table.reserve(name, self._affordable_length(table, name, length, length * 3 // 2))

    def hash_table_length(self, table: Table, name: str, count: int, max_count: int) -> int:
        """Returns how long a new hash table should be for `count` items, or zero if the present one will do."""
        if BUCKETS_PER_ITEM * count < table.length(name):
            return 0
        needed = int(BUCKETS_PER_ITEM * count) + 1
        wanted = int(BUCKETS_PER_ITEM * min(3 * count, max_count)) + 1
        return self._affordable_length(table, name, needed, wanted)

    def renew_buckets(self, table: Table, name: str, count: int, max_count: int) -> bool:
        """Replaces the buckets of a hash table by more and empty ones, if they are too few. Returns whether it did."""
        length = self.hash_table_length(table, name, count, max_count)
        if length:
            table.bind(name, np.full((1, length), NONE, np.int32))
        return length > 0

    def _affordable_length(self, table: Table, name: str, needed: int, wanted: int) -> int:
        """Returns how long a new array may be, beside all the others and the one that it replaces."""
        length = min(wanted, self._free_bytes // table.item_type(name).itemsize)
        if length < needed:
            raise OutOfStates
        return length
