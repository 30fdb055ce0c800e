"""A batch of environments as bytes.

Format 1 is a `SavedBatch` in its envelope.
Like a world's snapshot, it holds what ticks change and never the kernels' own layout.
"""

from typing import TYPE_CHECKING

import numpy as np

from sweptbox.definitions.environments import ANY_LEVEL, EnvironmentOptions
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidSnapshot, validating
from sweptbox.kernels.data.events import CRUSH
from sweptbox.runtime.tables import Array
from sweptbox.simulation.results import unpack_keys
from sweptbox.storage.envelope import Envelope, read_array, require
from sweptbox.storage.snapshots import SAVED, Saved

if TYPE_CHECKING:
    from sweptbox.tasks.environments import Environments

ENVELOPE = Envelope(b"SWEPTENV", 1, "a snapshot of environments")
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
    return ENVELOPE.wrap(saved.model_dump_json(exclude_unset=True))


def unwrap(data: bytes, limits: Limits) -> SavedBatch:
    with validating(InvalidSnapshot):
        return SavedBatch.model_validate_json(ENVELOPE.unwrap(data, limits))


def load(batch: "Environments", saved: SavedBatch) -> None:
    """Fills new environments, which are of no use if it raises. Every value is checked before a kernel can see it."""
    episodes, worlds = read_array(saved.episodes, EPISODE, "episodes", len(batch)), batch.worlds
    require((episodes["level"] >= 0) & (episodes["level"] < batch.level_count), "levels")
    require((episodes["chosen"] >= ANY_LEVEL) & (episodes["chosen"] < batch.level_count), "levels")
    require([(episodes[name] >= 0) & (episodes[name] < 2**53) for name in ("steps", "tick")], "counts")
    require((episodes["link_count"] >= 0) & (episodes["link_count"] <= 2 * batch._most_links), "links")
    batch.reset(levels=episodes["level"])
    for name in EPISODE.names or ():
        (worlds.records if name in OF_WORLD else batch.episodes)[name] = episodes[name]

    present, slot_counts = {name: _present(batch, name) for name in dict(CHANGING.keys())}, worlds.records["slot_count"]
    for (component, field), (kind, least, greatest) in CHANGING.items():
        target = worlds[component][field]
        values = read_array(saved.values.get(field, b""), (kind, target.shape[2:]), field, present[component].sum())
        require((values >= least) & (values <= greatest), field)
        target[present[component]] = values
    require((worlds["motions"]["carrier"] < slot_counts[:, None])[present["motions"]], "carrier")
    require((worlds["colliders"]["active"] <= worlds["colliders"]["alive"])[present["colliders"]], "active")

    links = read_array(saved.links, "<i8", "links", episodes["link_count"].sum())
    owners, (kinds, bodies, others) = np.repeat(np.arange(len(batch)), episodes["link_count"]), unpack_keys(links)
    require(
        (kinds >= 0) & (kinds <= CRUSH) & (others >= 0) & (np.maximum(bodies, others) < slot_counts[owners]), "links"
    )
    require((links[1:] > links[:-1]) | (owners[1:] != owners[:-1]), "links")
    worlds.reserve("links", int(episodes["link_count"].max()))
    worlds["links"][_linked(batch)] = links
    worlds.records["stale"] = True
    batch.look()
