"""The prepared levels of a batch."""

import hashlib
from collections.abc import Callable
from functools import reduce
from weakref import WeakValueDictionary

import numpy as np
from pydantic_core import PydanticSerializationError

from sweptbox.definitions.environments import EnvironmentOptions, Generated
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidLevel, SweptboxError
from sweptbox.runtime.tables import Array, as_bytes
from sweptbox.tasks.courses import Course
from sweptbox.tasks.generators import generate

Claim = Callable[[int], None]  # told how many bytes are needed so far; it may refuse by raising
POOLED = {"task", "levels", "cell_size", "settings"}


def _gather(records: Array, courses: list[Course]) -> Array:
    """Points the records into one new block. Scattered over the heap, the same arrays make a step a tenth slower."""
    parts = [(row, name, array) for row, course in enumerate(courses) for name, array in course.arrays.items()]
    starts = np.cumsum([0, *(-(-array.nbytes // 8) * 8 for *_, array in parts)])
    block = np.zeros(starts[-1], np.uint8)
    for (row, name, array), start in zip(parts, starts.tolist(), strict=False):
        block[start : start + array.nbytes] = array.ravel().view(np.uint8)
        reduce(lambda record, field: record[field], name.split("."), records)["address"][row] = (
            block.ctypes.data + start
        )
    return block


class Pool:
    """The courses of a batch. It never changes, so batches with the same levels share one."""

    def __init__(self, options: EnvironmentOptions, limits: Limits, claim: Claim) -> None:
        levels = options.levels
        self.courses: list[Course] = []
        self.nbytes = cells = 0
        for number, source in enumerate(generate(options.task, levels) if isinstance(levels, Generated) else levels):
            try:
                self.courses.append(Course(source, options, limits))
            except SweptboxError as error:
                raise type(error)(f"levels[{number}]: {error}") from None
            self.nbytes += self.courses[-1].nbytes
            cells += self.courses[-1].cells.size
            limits.check("max_cells", cells, "cells to observe, in all the levels")
            claim(self.nbytes)
        records = [course.table.records for course in self.courses]
        self.records = np.concatenate(list(map(as_bytes, records))).view(records[0].dtype)
        self.block = _gather(self.records, self.courses)
        self.has_zones = any(template.extras.zone for course in self.courses for template in course.scene.templates)
        self.largest = max((course.scene for course in self.courses), key=lambda scene: scene.capacity)


_pools: WeakValueDictionary[bytes, Pool] = WeakValueDictionary()


def pool_for(options: EnvironmentOptions, limits: Limits, claim: Claim) -> Pool:
    try:
        described = options.model_dump_json(include=POOLED, exclude_unset=True) + limits.model_dump_json()
    except PydanticSerializationError as error:  # A body's fields take anything until the level is read.
        raise InvalidLevel(
            f"levels: a player or a legend's body holds a value that JSON cannot ({error}); "
            "give only numbers, text, lists and objects"
        ) from None
    key = hashlib.sha256(described.encode()).digest()
    return _pools.get(key) or _pools.setdefault(key, Pool(options, limits, claim))
