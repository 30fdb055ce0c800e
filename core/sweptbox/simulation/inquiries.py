"""The memory in which questions go to the query kernels, and their hits come back."""

import math
from functools import cache
from typing import Any

import numpy as np

from sweptbox.definitions.queries import Filter
from sweptbox.kernels.queries import CAST, NEAREST, OVERLAP, HitBuffer, HitRecord, QueryRecord
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.structures import address_of, structure, structures, unpacker
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.encoding import check_rotation, check_vector, encode_shape, unrotated
from sweptbox.simulation.scene import Scene

KERNEL_KINDS = {"ray": CAST, "sweep": CAST, "point": OVERLAP, "overlap": OVERLAP, "nearest": NEAREST}
VECTOR_FIELDS = (
    ("from", "start"),
    ("to", "end"),
    ("position", "position"),
    ("size", "size"),
)  # as named, and as stored
HIT_FIELDS = ("query", "fraction", "inside", "slot", "point", "normal")


@cache
def _default_query(dimensions: int) -> Any:
    """A ray, with no limit on its distance."""
    question = structure(QueryRecord, dimensions)()
    question.kind, question.shape.axes, question.max_distance = CAST, unrotated(dimensions), math.inf
    return question


def check_query(number: int, fields: dict[str, Any], dimensions: int) -> None:
    """Refuses the fields of a query that is meant for a world of other dimensions."""
    for name, field in VECTOR_FIELDS:
        if field in fields and fields[field] and len(fields[field]) != dimensions:
            check_vector(f"queries[{number}].{name}", fields[field], dimensions)
    if fields.get("rotation") is not None:
        check_rotation(f"queries[{number}].rotation", fields["rotation"], dimensions)


class Inquiry:
    """Room for some questions and hits."""

    def __init__(self, dimensions: int, questions: int, hits: int) -> None:
        self._blank = _default_query(dimensions)
        self._questions = structures(structure(QueryRecord, dimensions), questions)()
        self._excluded: dict[int, Array] = {}  # keeps what the questions point to
        self.questions = np.frombuffer(self._questions, layout(QueryRecord, dimensions))
        self.answers = Table(HitBuffer, dimensions)
        self.hit_reader = unpacker(HitRecord, dimensions, HIT_FIELDS)
        self.answers.reserve("hits", hits)
        self.room = hits  # for hits; quicker to read than the table's own length

    def pose(self, number: int, query: Filter, scene: Scene) -> None:
        """Checks a query against the scene, and writes it as the question of that number. A bare filter is a ray."""
        fields = vars(query)
        check_query(number, fields, scene.dimensions)
        self._questions[number] = self._blank
        question = self._questions[number]
        shape = question.shape
        shape.mask = scene.layers.bits(fields["mask"])
        question.triggers = fields["triggers"]
        if exclude := fields["exclude"]:
            scene.check_ids("exclude", exclude)
            slots = self._excluded[number] = np.array(sorted([scene.slots[id] for id in exclude]), np.int32)
            question.excluded = address_of(slots), len(slots)
        if "start" in fields:
            shape.centre[:], question.end[:], question.all = fields["start"], fields["end"], fields["all"]
        elif "position" in fields:
            shape.centre[:] = question.end[:] = fields["position"]
            question.kind = KERNEL_KINDS[fields["type"]]
            if fields.get("max_distance") is not None:
                question.max_distance = fields["max_distance"]
        if "size" in fields:
            encode_shape(shape, fields["size"], fields["radius"], fields["rotation"])
