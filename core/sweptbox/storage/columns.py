"""Stores records and definitions as columns, in which what all rows have in common is written once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel

from sweptbox.definitions.bodies import Body
from sweptbox.runtime.tables import Array
from sweptbox.simulation.templates import BODY_FIELDS, Extras, Template
from sweptbox.storage.envelope import require

COUNT_BYTES = 8
BLOCK_ROWS = 4096  # are turned at a time, so that they stay in the processor's cache
DEFAULTS = {name: field.default for name, field in Body.model_fields.items()}
Columns = dict[str, list[Any]]


def pack_rows(array: Array) -> bytes:
    """The number of rows, the first row, a byte for each of its bytes that says if it varies, and those columns."""
    if not len(array):
        return b""
    rows = np.ascontiguousarray(array).view(np.uint8).reshape(len(array), -1)
    varies = rows.min(axis=0) != rows.max(axis=0)
    columns = np.empty((np.count_nonzero(varies), len(rows)), np.uint8)
    for first in range(0, len(rows), BLOCK_ROWS):
        columns[:, first : first + BLOCK_ROWS] = rows[first : first + BLOCK_ROWS].T[varies]
    return b"".join((len(rows).to_bytes(COUNT_BYTES, "little"), rows[0].data, varies.data, columns.tobytes()))


def count_rows(data: bytes | memoryview) -> int:
    return int.from_bytes(data[:COUNT_BYTES], "little")


def unpack_rows(data: bytes | memoryview, kind: Any, what: str) -> Array:
    """Reads what `pack_rows` wrote. Check `count_rows` first, since alike rows take no room."""
    count = count_rows(data)
    size = np.dtype(kind).itemsize
    rows = np.empty((count, size), np.uint8)
    if count:
        content = np.frombuffer(data, np.uint8)[COUNT_BYTES:]
        varies = np.flatnonzero(content[size : 2 * size])
        columns = content[2 * size :]
        require(len(content) == 2 * size + count * len(varies), what)
        rows[:], columns = content[:size], columns.reshape(len(varies), count)
        for first in range(0, count, BLOCK_ROWS):
            rows[first : first + BLOCK_ROWS, varies] = columns[:, first : first + BLOCK_ROWS].T
    return np.frombuffer(rows.ravel(), kind)


def _plain(value: Any) -> Any:
    """A body's `data` stays JSON text, in which 1, 1.0 and true differ."""
    return value.model_dump() if isinstance(value, BaseModel) else value and value.decode()


def columns_of(templates: Sequence[Template]) -> Columns:
    """For each field of a body, its value in every template, or just one value if they all agree."""
    if not templates:
        return {}
    fields = dict(zip(Template._fields, zip(*templates, strict=True), strict=True))
    extras = dict(zip(Extras._fields, zip(*fields["extras"], strict=True), strict=True))
    columns = {name: list(fields[name]) for name in BODY_FIELDS} | {name: list(it) for name, it in extras.items()}
    for name in ("path", "controller", "zone", "data"):
        columns[name] = list(map(_plain, columns[name]))
    return {name: values[:1] if values.count(values[0]) == len(values) else values for name, values in columns.items()}


def read_definitions(columns: Mapping[str, list[Any]], count: int) -> Iterator[Body]:
    """Validates the bodies that columns describe, one at a time."""
    require(all(len(values) in (1, count) for values in columns.values()), "definitions")
    if "data" in columns:
        try:
            columns = {**columns, "data": [None if text is None else orjson.loads(text) for text in columns["data"]]}
        except orjson.JSONDecodeError:
            require(False, "data")
    varying = {name: values for name, values in columns.items() if len(values) > 1}
    common = {name: values[0] for name, values in columns.items() if len(values) == 1}
    for row in range(count):
        body = Body.model_validate(common | {name: values[row] for name, values in varying.items()})
        if not row:  # the rest share its parts, and need not validate its defaults
            common = {name: vars(body)[name] for name in common if vars(body)[name] != DEFAULTS[name]}
        yield body
