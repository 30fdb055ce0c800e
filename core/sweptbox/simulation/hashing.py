"""Hashes the state of a scene."""

import hashlib
from functools import cache
from typing import Any

import numpy as np
from pydantic_core import to_json

from sweptbox.kernels.checksums import PackedField, pack_by_field
from sweptbox.kernels.data import state
from sweptbox.kernels.edits import BodyRecord
from sweptbox.runtime.layouts import WORD_BYTES, layout
from sweptbox.runtime.tables import Array
from sweptbox.simulation.encoding import encode_traits
from sweptbox.simulation.ragged_arrays import START_FIELDS
from sweptbox.simulation.scene import Scene

# The fields that the hash leaves out: they are derived, or a tick writes them before it reads them.
UNHASHED = {"placed", "name", "defined_gravity_scale", "has_behaviour", *state.TRANSIENT}
UNHASHED |= {field for _, field in START_FIELDS.values()}
# And those of a control that it covers only if some are not zero
SELDOM_HASHED = ("drift", "free_velocity")


@cache
def _hashed_fields(dimensions: int, left_out: tuple[str, ...]) -> tuple[Array, int]:
    """Returns a `PackedField` for each field of a `BodyRecord` that is hashed, and how many bytes those have."""
    record: Any = layout(BodyRecord, dimensions)
    fields = []
    for component in ("collider", "motion", "dynamics", "control"):
        part, start = record.fields[component]
        for name in sorted(set(part.names) - UNHASHED - set(left_out)):
            kind, offset = part.fields[name]
            fields.append((start + offset, kind.itemsize, kind.base == np.float64))
    return np.array(fields, layout(PackedField, dimensions)), sum(size for _, size, _ in fields)


def _hashed_bytes(scene: Scene, records: Array) -> bytearray:
    """Returns the hashed fields of the live bodies' records, one field after another."""
    controls = records["control"]
    left_out = tuple([name for name in SELDOM_HASHED if not np.count_nonzero(controls[name])])
    fields, size = _hashed_fields(scene.dimensions, left_out)
    packed = bytearray(size * len(records))
    words = np.ndarray(records.nbytes // WORD_BYTES, np.int64, records)
    pack_by_field[scene.dimensions](words, len(records), fields, packed)
    return packed


def _behaviour_bytes(scene: Scene, records: Array) -> bytes:
    """Returns the lifetimes, the parents and the effects of the bodies, which is nothing if none has any."""
    digests: dict[int, str] = {}
    for extras, _, slots in scene.behaviours.stored.values():
        digests |= dict.fromkeys(slots, hashlib.sha256(to_json((extras.parent, extras.effects))).hexdigest())
    owed = scene.behaviours.still_owed(scene.links)
    references = [(slot, digests[slot]) for slot in sorted(digests) if scene.templates[slot] or slot in owed]
    places = np.flatnonzero(records["dynamics"]["has_behaviour"])
    if not (references or len(places)):
        return b""
    values = [records["behaviour"][field][places].tobytes() for field in ("expires", "lifetime", "suspended")]
    return b"".join([places.astype("<i8").tobytes(), *values, to_json(references)])


def fingerprint(scene: Scene) -> str:
    """Hashes all that a tick can read."""
    digest = hashlib.sha256(scene.level_index.digest + scene.settings.model_dump_json().encode())
    digest.update(repr((scene.tick, scene.shortfall, scene.carry, list(scene.slots))).encode())
    records = scene.read(scene.live_slots)
    digest.update(_hashed_bytes(scene, records))
    if scene.table.length("behaviours"):
        digest.update(_behaviour_bytes(scene, records))
    for _, stops in sorted(scene.paths.items()):
        digest.update(stops["centre"].tobytes())
    for _, names in sorted(scene.ragged.lists(scene.table, "ignored").items()):
        digest.update(names.tobytes())
    for slot in sorted(scene.ragged.places["traits"]):  # without their ages, which follow from the order of the ids
        digest.update(encode_traits(scene.templates[slot], scene.dimensions, 0).tobytes())
    digest.update(scene.links.tobytes())
    if len(scene.pushes):
        digest.update(b"pushes" + scene.pushes.tobytes())
    return digest.hexdigest()[:32]
