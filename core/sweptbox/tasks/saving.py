"""A batch of environments as bytes.

Format 1 is `SWEPTENV`, the version as a little-endian uint32, the SHA-256 of the rest, and then zlib-compressed JSON
in the shape of `SavedBatch`. Like a world's snapshot, it holds what ticks change and never the kernels' own layout.
"""

import hashlib
import zlib
from typing import TYPE_CHECKING, Any

import numpy as np

from sweptbox.definitions.environments import ANY_LEVEL, EnvironmentOptions
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidSnapshot, TooLarge, validating
from sweptbox.kernels.events import CRUSH
from sweptbox.snapshots import HEADER, SAVED, Saved
from sweptbox.states import unpack_keys
from sweptbox.tables import Array

if TYPE_CHECKING:
    from sweptbox.tasks.environments import Environments

MAGIC, VERSION = b"SWEPTENV", 1
EPISODE = np.dtype([(name, "<i8") for name in ("level", "chosen", "random", "steps", "over", "tick", "link_count")])
OF_WORLD = ("tick", "link_count")
CHANGING = {key: value for key, value in SAVED.items() if key[1] not in ("placed", "moves")}
CHANGING["colliders", "alive"] = ("u1", 0, 1)


class SavedBatch(Saved):
    options: EnvironmentOptions
    episodes: bytes
    """An `EPISODE` for each environment."""
    values: dict[str, bytes]
    """For each field that ticks change, its value for every body of every environment; of controls, every player."""
    links: bytes
    """int64, as in a world's snapshot, for one environment after another."""


def _present(batch: "Environments", component: str) -> Array:
    """(environments, slots) Which slots have that component in their environment's level."""
    present = np.zeros((batch.level_count, batch.worlds[component].shape[1]), bool)
    for row, course in zip(present, batch.pool.courses, strict=True):
        count = len(course.scene.ids)
        row[:count] = course.scene["dynamics"]["controlled"][:count] | (component != "controls")
    rows: Array = present[batch.episodes["level"]]
    return rows


def _linked(batch: "Environments") -> Array:
    counts: Array = batch.worlds.records["link_count"]
    return counts[:, None] > np.arange(batch.worlds["links"].shape[1])


def save(batch: "Environments") -> bytes:
    episodes, present = np.zeros(len(batch), EPISODE), {name: _present(batch, name) for name in dict(CHANGING.keys())}
    for name in EPISODE.names or ():
        episodes[name] = (batch.worlds.records if name in OF_WORLD else batch.episodes)[name]
    values = {
        field: batch.worlds[component][field][present[component]].astype(kind).tobytes()
        for (component, field), (kind, _, _) in CHANGING.items()
    }
    links = batch.worlds["links"][_linked(batch)].astype("<i8").tobytes()
    saved = SavedBatch(options=batch.options, episodes=episodes.tobytes(), values=values, links=links)
    payload = zlib.compress(saved.model_dump_json(exclude_unset=True).encode(), 1)
    return HEADER.pack(MAGIC, VERSION, hashlib.sha256(payload).digest()) + payload


def unwrap(data: bytes, limits: Limits) -> SavedBatch:
    if len(data) < HEADER.size or not data.startswith(MAGIC):
        raise InvalidSnapshot("this is not a snapshot of environments; send the bytes that their `snapshot` gave")
    _, version, checksum = HEADER.unpack_from(data)
    if version != VERSION:
        raise InvalidSnapshot(f"the snapshot is in format {version}, and this Sweptbox reads format {VERSION}")
    _require(hashlib.sha256(data[HEADER.size :]).digest() == checksum, "checksum")
    try:
        text = zlib.decompressobj().decompress(data[HEADER.size :], limits.max_inflated_bytes + 1)
    except zlib.error as error:
        raise InvalidSnapshot(f"the snapshot is damaged: {error}") from None
    limits.check("max_inflated_bytes", len(text), "bytes in the snapshot", TooLarge)
    with validating(InvalidSnapshot):
        return SavedBatch.model_validate_json(text)


def _require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise InvalidSnapshot(f"the snapshot is damaged or cut short: wrong {what}; take a new one")


def _array(data: bytes, kind: Any, shape: tuple[int, ...], what: str) -> Array:
    _require(len(data) == np.dtype(kind).itemsize * np.prod(shape), what)
    return np.frombuffer(data, kind).reshape(shape)


def load(batch: "Environments", saved: SavedBatch) -> None:
    """Fills new environments, which are of no use if it raises. Every value is checked before a kernel can see it."""
    episodes, worlds = _array(saved.episodes, EPISODE, (len(batch),), "episodes"), batch.worlds
    _require((episodes["level"] >= 0) & (episodes["level"] < batch.level_count), "levels")
    _require((episodes["chosen"] >= ANY_LEVEL) & (episodes["chosen"] < batch.level_count), "levels")
    _require([(episodes[name] >= 0) & (episodes[name] < 2**53) for name in ("steps", "tick")], "counts")
    _require((episodes["link_count"] >= 0) & (episodes["link_count"] <= 2 * batch._most_links), "links")
    batch.reset(levels=episodes["level"])
    for name in EPISODE.names or ():
        (worlds.records if name in OF_WORLD else batch.episodes)[name] = episodes[name]

    present, slot_counts = {name: _present(batch, name) for name in dict(CHANGING.keys())}, worlds.records["slot_count"]
    for (component, field), (kind, least, greatest) in CHANGING.items():
        target = worlds[component][field]
        values = _array(saved.values.get(field, b""), kind, (present[component].sum(), *target.shape[2:]), field)
        _require((values >= least) & (values <= greatest), field)
        target[present[component]] = values
    _require((worlds["motions"]["carrier"] < slot_counts[:, None])[present["motions"]], "carrier")
    _require((worlds["colliders"]["active"] <= worlds["colliders"]["alive"])[present["colliders"]], "active")

    links = _array(saved.links, "<i8", (episodes["link_count"].sum(),), "links")
    owners, (kinds, bodies, others) = np.repeat(np.arange(len(batch)), episodes["link_count"]), unpack_keys(links)
    _require(
        (kinds >= 0) & (kinds <= CRUSH) & (others >= 0) & (np.maximum(bodies, others) < slot_counts[owners]), "links"
    )
    _require((links[1:] > links[:-1]) | (owners[1:] != owners[:-1]), "links")
    worlds.reserve("links", int(episodes["link_count"].max()))
    worlds["links"][_linked(batch)] = links
    worlds.records["stale"] = True
    batch.look()
