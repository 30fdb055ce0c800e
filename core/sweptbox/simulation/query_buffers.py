"""Encodes queries as the records that the kernels read, in memory that can be used again."""

import math
from functools import cache
from typing import Any

import numpy as np

from sweptbox.definitions.queries import Filter
from sweptbox.kernels.queries import CAST, NEAREST, OVERLAP, HitBuffer, HitRecord, QueryRecord
from sweptbox.runtime.ctypes_views import address_of, array_ctype, record_ctype, unpacker
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.encoding import check_rotation, check_vector, encode_shape, identity_axes
from sweptbox.simulation.scene import Scene

KERNEL_KINDS = {"ray": CAST, "sweep": CAST, "point": OVERLAP, "overlap": OVERLAP, "nearest": NEAREST}
# The name of each vector in a request, and in the model
VECTOR_FIELDS = (("from", "start"), ("to", "end"), ("position", "position"), ("size", "size"))
HIT_FIELDS = ("query", "fraction", "inside", "slot", "point", "normal")


@cache
def _default_query(dimensions: int) -> Any:
    """Returns the record that every query starts as: a ray, with no limit on its distance."""
    record = record_ctype(QueryRecord, dimensions)()
    record.kind = CAST
    record.shape.axes = identity_axes(dimensions)
    record.max_distance = math.inf
    return record


def check_query(number: int, fields: dict[str, Any], dimensions: int) -> None:
    """Raises InvalidInput if a query's vectors or rotation do not suit the world's dimensions."""
    for name, field in VECTOR_FIELDS:
        if field in fields and fields[field] and len(fields[field]) != dimensions:
            check_vector(f"queries[{number}].{name}", fields[field], dimensions)
    if fields.get("rotation") is not None:
        check_rotation(f"queries[{number}].rotation", fields["rotation"], dimensions)


class QueryBuffers:
    """The records of some queries, and a buffer for their hits."""

    def __init__(self, dimensions: int, query_count: int, hit_count: int) -> None:
        self._default = _default_query(dimensions)
        self._records = array_ctype(record_ctype(QueryRecord, dimensions), query_count)()
        self._excluded: dict[int, Array] = {}  # keeps alive the arrays that the records point to
        self.queries = np.frombuffer(self._records, layout(QueryRecord, dimensions))
        self.hit_buffer = Table(HitBuffer, dimensions)
        self.hit_buffer.reserve("hits", hit_count)
        self.hit_capacity = hit_count  # quicker to read than the table's own length
        self.hit_reader = unpacker(HitRecord, dimensions, HIT_FIELDS)

    def encode_query(self, number: int, query: Filter, scene: Scene) -> None:
        """Checks a query against the scene, and writes it to the record of that number. A bare filter is a ray."""
        fields = vars(query)  # asking a model for an attribute that it lacks is slow
        check_query(number, fields, scene.dimensions)
        self._records[number] = self._default
        record = self._records[number]
        shape = record.shape
        shape.mask = scene.layers.bits(query.mask)
        record.triggers = query.triggers
        if query.exclude:
            scene.check_ids("exclude", query.exclude)
            slots = np.array(sorted([scene.slots[id] for id in query.exclude]), np.int32)
            self._excluded[number] = slots
            record.excluded = address_of(slots), len(slots)
        if "start" in fields:
            shape.centre[:] = fields["start"]
            record.end[:] = fields["end"]
            record.all = fields["all"]
        elif "position" in fields:
            shape.centre[:] = fields["position"]
            record.end[:] = fields["position"]
            record.kind = KERNEL_KINDS[fields["type"]]
            if fields.get("max_distance") is not None:
                record.max_distance = fields["max_distance"]
        if "size" in fields:
            encode_shape(shape, fields["size"], fields["radius"], fields["rotation"])
