"""Encodes queries as the records that the kernels read, in memory that can be used again."""

import math
import struct
from array import array
from functools import cache
from typing import Any

import numpy as np

from sweptbox.definitions.queries import Filter
from sweptbox.kernels.queries import CAST, NEAREST, OVERLAP, HitBuffer, HitRecord, QueryRecord
from sweptbox.runtime.ctypes_views import array_ctype, field_struct, record_ctype, unpacker
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Table
from sweptbox.simulation.encoding import check_rotation, check_vector, encode_shape, identity_axes
from sweptbox.simulation.scene import Scene

KERNEL_KINDS = {"ray": CAST, "sweep": CAST, "point": OVERLAP, "overlap": OVERLAP, "nearest": NEAREST}
# The name of each vector in a request, and in the model
VECTOR_FIELDS = (("from", "start"), ("to", "end"), ("position", "position"), ("size", "size"))
COMMON_FIELDS = ("shape.centre", "shape.mask", "shape.axes", "end", "max_distance", "kind", "triggers", "all")
HIT_FIELDS = ("query", "fraction", "inside", "slot", "point", "normal")


@cache
def _query_struct(dimensions: int) -> struct.Struct:
    """Returns what writes the fields that every query has, and clears the others."""
    return field_struct(layout(QueryRecord, dimensions), COMMON_FIELDS)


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
        self._struct = _query_struct(dimensions)
        self._origin = (0.0,) * dimensions
        self._axes = sum(identity_axes(dimensions), ())
        self._records = array_ctype(record_ctype(QueryRecord, dimensions), query_count)()
        self._excluded: dict[int, array[int]] = {}  # keeps alive the arrays that the records point to
        self.queries = np.frombuffer(self._records, layout(QueryRecord, dimensions))
        self.hit_buffer = Table(HitBuffer, dimensions)
        self.hit_buffer.reserve("hits", hit_count)
        self.hit_capacity = hit_count  # quicker to read than the table's own length
        self.hit_reader = unpacker(HitRecord, dimensions, HIT_FIELDS)

    def encode_query(self, number: int, query: Filter, scene: Scene) -> None:
        """Checks a query against the scene, and writes it to the record of that number. A bare filter is a ray."""
        fields = vars(query)  # a model's attributes are slow to read
        start = fields.get("start") or fields.get("position") or self._origin
        end = fields.get("end", start)
        has_shape = "size" in fields
        if has_shape or not len(start) == len(end) == scene.dimensions:
            check_query(number, fields, scene.dimensions)
        max_distance = fields.get("max_distance")
        self._struct.pack_into(
            self._records,
            number * self._struct.size,
            *start,
            scene.layers.bits(fields["mask"]),
            *self._axes,
            *end,
            math.inf if max_distance is None else max_distance,
            KERNEL_KINDS[fields.get("type", "ray")],
            fields["triggers"],
            fields.get("all", False),
        )
        if fields["exclude"]:
            scene.check_ids("exclude", fields["exclude"])
            slots = self._excluded[number] = array("i", sorted([scene.slots[id] for id in fields["exclude"]]))
            self._records[number].excluded = slots.buffer_info()
        if has_shape:
            encode_shape(self._records[number].shape, fields["size"], fields["radius"], fields["rotation"])
