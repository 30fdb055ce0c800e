"""Holds the many alike bodies of a level, such as its coins, without an object for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sweptbox.definitions.bodies import Body
from sweptbox.runtime.tables import Array


@dataclass(frozen=True, eq=False)
class BodyCopies(Sequence[Body]):
    """A list of bodies, held as copies of a few models with their own ids and places, and then some other bodies."""

    models: Sequence[Body]
    """Each has a position, and a copy. They are in the order of their first copies."""
    kinds: Array
    """Each copy's index in `models`."""
    ids: list[str]
    places: Array
    """(copies, 2) The x and y of each copy's position."""
    others: Sequence[Body] = ()

    def __len__(self) -> int:
        return len(self.ids) + len(self.others)

    def __getitem__(self, index: Any) -> Any:
        number = range(len(self))[index]
        if isinstance(number, range):
            return [self[item] for item in number]
        if number >= len(self.ids):
            return self.others[number - len(self.ids)]
        model = self.models[self.kinds[number]]
        position = (*self.places[number].tolist(), *(model.position or ())[2:])
        return model.model_copy(update={"id": self.ids[number], "position": position})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def where(self, test: Callable[[Body], Any]) -> Iterator[Body]:
        """Yields the bodies that pass a test, which must not depend on their ids or places."""
        wanted = np.array([bool(test(model)) for model in self.models], bool)
        yield from map(self.__getitem__, np.flatnonzero(wanted[self.kinds]).tolist())
        yield from filter(test, self.others)

    def vectors(self, dimensions: int) -> tuple[Array, Array]:
        """Returns the position and the velocity of each copy."""
        still = (0.0,) * dimensions
        both = np.array([(model.position, model.velocity or still) for model in self.models]).reshape(-1, 2, dimensions)
        positions = both[self.kinds, 0]
        positions[:, :2] = self.places
        return positions, both[self.kinds, 1]

    def firsts(self) -> list[Body]:
        """Returns the first copy of each model."""
        firsts = np.maximum.accumulate(self.kinds).searchsorted(np.arange(len(self.models)))
        return [self[number] for number in firsts.tolist()]
