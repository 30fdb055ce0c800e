"""Hashes the state of a scene."""

import hashlib

from sweptbox.kernels.data import state
from sweptbox.simulation.checkpoints import COMPONENTS
from sweptbox.simulation.encoding import encode_traits
from sweptbox.simulation.ragged_arrays import START_FIELDS
from sweptbox.simulation.scene import Scene

# The fields that the hash leaves out: they are derived, or a tick writes them before it reads them.
UNHASHED = {"placed", "name", "defined_gravity_scale", *START_FIELDS.values(), *state.TRANSIENT}
# And those that it covers only if some are not zero
SELDOM_HASHED = {"drift", "free_velocity"}


def fingerprint(scene: Scene) -> str:
    """Hashes all that a tick can read."""
    digest = hashlib.sha256(scene.level_index.digest + scene.settings.model_dump_json().encode())
    digest.update(repr((scene.tick, scene.shortfall, scene.carry, list(scene.slots))).encode())
    records = scene.read(scene.live_slots)
    for component in COMPONENTS.values():
        rows = records[component]
        for field in sorted(set(rows.dtype.names or ()) - UNHASHED):
            if field in SELDOM_HASHED and not rows[field].any():
                continue
            digest.update((rows[field] + rows[field].dtype.type(0)).tobytes())  # -0.0 becomes 0.0
    for _, stops in sorted(scene.paths.items()):
        digest.update(stops["centre"].tobytes())
    for _, names in sorted(scene.ragged.lists["ignored"].items()):
        digest.update(names.tobytes())
    for slot in sorted(scene.ragged.lists["traits"]):  # without their ages, which follow from the order of the ids
        digest.update(encode_traits(scene.templates[slot], scene.dimensions, 0).tobytes())
    digest.update(scene.links.tobytes())
    if len(scene.pushes):
        digest.update(b"pushes" + scene.pushes.tobytes())
    return digest.hexdigest()[:32]
