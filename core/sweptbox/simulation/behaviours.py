"""Keeps the effects and the parents of one scene's bodies, and writes them into its table."""

from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np

from sweptbox.definitions.effects import Effects
from sweptbox.errors import InvalidInput
from sweptbox.kernels.data.behaviours import MAX_ANCESTORS
from sweptbox.kernels.data.events import ENTER, SLOT_BITS
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.encoding import encode_effects
from sweptbox.simulation.layers import LayerBits
from sweptbox.simulation.memory import reserve_behaviours
from sweptbox.simulation.names import NAME_BYTES, NameTable
from sweptbox.simulation.ragged_arrays import RaggedArrays
from sweptbox.simulation.templates import EFFECT_BYTES, NO_EXTRAS, Extras


class StoredExtras(NamedTuple):
    """The references of one template, which all its copies share."""

    extras: Extras
    names: list[str]
    """Those that it has acquired."""
    slots: dict[int, None]
    """Of the bodies that have it: a set that keeps its order."""


class Behaviours:
    """What the bodies of a scene refer to: the targets of their effects, and their parents."""

    def __init__(self) -> None:
        self.names = NameTable()
        self.children: dict[str, dict[int, None]] = {}  # by the id of the parent: a set of slots that keeps its order
        self.owed_exits: dict[int, Effects] = {}  # by slot: the `on_exit` of removed bodies, for their last `exit`
        self.stored: dict[int, StoredExtras] = {}  # by the identity of the extras
        self._extras: dict[int, Extras] = {}  # by slot
        self._owed_count = 0  # of the effects in `owed_exits`

    def copy(self) -> Self:
        if self is NO_BEHAVIOURS:
            return self
        twin = object.__new__(type(self))
        twin.names = self.names.copy()
        twin.children = {id: slots.copy() for id, slots in self.children.items()}
        twin.owed_exits = self.owed_exits.copy()
        twin.stored = {key: entry._replace(slots=entry.slots.copy()) for key, entry in self.stored.items()}
        twin._extras = self._extras.copy()
        twin._owed_count = self._owed_count
        return twin

    @property
    def nbytes(self) -> int:
        """About how much memory it takes besides the bodies' templates."""
        return NAME_BYTES * len(self.names.numbers) + EFFECT_BYTES * self._owed_count

    def store(
        self,
        table: Table,
        ragged: RaggedArrays,
        slot: int,
        extras: Extras,
        slots: Mapping[str, int],
        layers: LayerBits,
    ) -> None:
        """Writes a body's effects and its parent. `slots` and `layers` say what names stand for at present."""
        entry = self.stored.setdefault(id(extras), StoredExtras(extras, [], {}))

        def refer(name: str) -> int:
            entry.names.append(name)
            return self.names.acquire(table, name, slots, layers)

        behaviour = table.items("behaviours")[slot]
        if not entry.slots:
            if extras.parent:
                refer(extras.parent)
            if extras.has_effects:
                ragged.put(table, "effects", slot, encode_effects(extras.effects, refer, table.dimensions))
        elif extras.has_effects:
            ragged.share(table, "effects", slot, next(reversed(entry.slots)))
        behaviour.effect_count = extras.effect_count
        if extras.parent:
            behaviour.parent = self.names.reference(extras.parent)
            self.children.setdefault(extras.parent, {})[slot] = None
        entry.slots[slot] = None
        self._extras[slot] = extras

    def drop(self, table: Table, slot: int) -> None:
        """Undoes `store`, if that has been called for a slot."""
        extras = self._extras.pop(slot, None)
        if extras is None:
            return
        table.items("behaviours")[slot].effect_count = 0  # a removed body may yet report an `exit`
        self._owed_count -= len(self.owed_exits.pop(slot, ()))
        entry = self.stored[id(extras)]
        del entry.slots[slot]
        if not entry.slots:
            del self.stored[id(extras)]
            for name in entry.names:
                self.names.release(name)
        parent = extras.parent
        if parent:
            del self.children[parent][slot]
            if not self.children[parent]:
                del self.children[parent]

    def keep_exit(
        self,
        table: Table,
        ragged: RaggedArrays,
        slot: int,
        on_exit: Effects,
        slots: Mapping[str, int],
        layers: LayerBits,
    ) -> None:
        """Gives a dead slot the effects of the `exit` that it has yet to report."""
        reserve_behaviours(table, slot + 1)
        table.items("dynamics")[slot].has_behaviour = True
        self.store(table, ragged, slot, Extras(on_exit=on_exit), slots, layers)
        self.owed_exits[slot] = on_exit
        self._owed_count += len(on_exit)

    def still_owed(self, links: Array) -> dict[int, Effects]:
        """Returns those of `owed_exits` whose `exit` is yet to come, in the order of their slots."""
        return {slot: self.owed_exits[slot] for slot in sorted(self.owed_exits) if owes_exit(links, slot)}

    def descendants(self, id: str, ids: list[str]) -> list[int]:
        """Returns the slots of all that is attached to a body, directly or not. `ids` has the id of each slot."""
        found: dict[int, None] = {}  # a set, since the updates of one step may pass through a circle
        waiting = [id]
        while waiting:
            children = sorted(slot for slot in self.children.get(waiting.pop(), ()) if slot not in found)
            found |= dict.fromkeys(children)
            waiting += [ids[slot] for slot in children if ids[slot] in self.children]
        return list(found)

    def check_parents(
        self, parents: Mapping[str, str | None], slots: Mapping[str, int], ids: list[str], leaving: Container[str] = ()
    ) -> None:
        """Refuses new or updated bodies, given as the parent of each id, if an attached one would have no root.

        `slots` and `ids` are the scene's, and the bodies of `leaving` are removed from it first.
        """

        def exists(id: str) -> bool:
            return id in parents or (id in slots and id not in leaving)

        def parent_of(id: str) -> str | None:
            return parents[id] if id in parents else self._extras.get(slots[id], NO_EXTRAS).parent

        attached = [id for id, parent in parents.items() if parent]
        heads = [id for id in attached if id in self.children and id not in leaving]
        below = [ids[slot] for id in heads for slot in self.descendants(id, ids)]
        check_ancestors(filter(exists, attached + below), exists, parent_of)


NO_BEHAVIOURS = Behaviours()
"""That of every scene in which no body has referred to another. It is never changed."""


def owes_exit(links: Array, slot: int) -> bool:
    """Returns whether a body has reported an `enter` and not yet its `exit`, by a world's sorted links."""
    least = (ENTER << SLOT_BITS | slot) << SLOT_BITS
    first, end = np.searchsorted(links, [least, least + (1 << SLOT_BITS)])
    return bool(end > first)


def check_ancestors(ids: Iterable[str], exists: Callable[[str], bool], parent_of: Callable[[str], str | None]) -> None:
    """Refuses a body whose parent does not exist, or whose ancestors are too many or go round in a circle."""
    for id in ids:
        line = [id]
        while parent := parent_of(line[-1]):
            if not exists(parent):
                raise InvalidInput(f"body {line[-1]!r}: parent: there is no body {parent!r} in this world")
            if parent in line:
                raise InvalidInput(f"body {id!r}: parent: {' -> '.join([*line, parent])} goes round in a circle")
            if len(line) > MAX_ANCESTORS:
                raise InvalidInput(f"body {id!r}: parent: a body can have at most {MAX_ANCESTORS} ancestors")
            line.append(parent)
