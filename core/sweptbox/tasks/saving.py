"""Saves and loads snapshots of environments.

It is a `SavedBatch` in its envelope. Format 2 adds the rare values and the later fields of bodies, where there are any.
Like a world's snapshot, it holds what ticks change and never the kernels' own layout.
"""

import numpy as np

from sweptbox.definitions.environments import ANY_LEVEL, EnvironmentOptions
from sweptbox.definitions.limits import Limits
from sweptbox.errors import InvalidSnapshot, validating
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.checkpoints import RARE, SAVED
from sweptbox.storage.envelope import Envelope, read_array, require
from sweptbox.storage.snapshots import Saved, check_links
from sweptbox.tasks.turns import Play

ENVELOPE = Envelope(b"SWEPTENV", 2, "a snapshot of environments")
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


def _present(play: Play, component: str) -> Array:
    """(environments, slots) Which slots have that component in their environment's level."""
    scenes = play.simulation.scenes
    present = np.zeros((len(scenes), play.simulation.worlds[component].shape[1]), bool)
    for row, scene in zip(present, scenes, strict=True):
        count = len(scene.ids)
        row[:count] = scene["dynamics"]["controlled"][:count] | (component != "controls")
    rows: Array = present[play.episodes["level"]]
    return rows


def _linked(worlds: Table) -> Array:
    """(environments, room for links) Which links are in use."""
    counts: Array = worlds.records["link_count"]
    return counts[:, None] > np.arange(worlds["links"].shape[1])


def save(options: EnvironmentOptions, play: Play) -> bytes:
    worlds = play.simulation.worlds
    episodes = np.zeros(len(play.episodes), EPISODE)
    present = {name: _present(play, name) for name in dict(CHANGING.keys())}
    for name in EPISODE.names or ():
        episodes[name] = (worlds.records if name in OF_WORLD else play.episodes)[name]
    values = {
        field: worlds[component][field][present[component]].astype(kind).tobytes()
        for (component, field), (kind, _, _) in (CHANGING | RARE).items()
    }
    unused = [field for _, field in RARE if not values[field].strip(b"\0")]
    values = {field: data for field, data in values.items() if field not in unused}
    extended = any(template.is_extended for scene in play.simulation.scenes for template in scene.templates)
    links = worlds["links"][_linked(worlds)].astype("<i8").tobytes()
    saved = SavedBatch(options=options, episodes=episodes.tobytes(), values=values, links=links)
    return ENVELOPE.wrap(saved.model_dump_json(exclude_unset=True), 2 if extended or len(unused) < len(RARE) else 1)


def unwrap(data: bytes, limits: Limits) -> SavedBatch:
    with validating(InvalidSnapshot):
        return SavedBatch.model_validate_json(ENVELOPE.unwrap(data, limits))


def read_episodes(saved: SavedBatch, play: Play) -> Array:
    """The saved episodes, checked against the environments that they are for."""
    episodes = read_array(saved.episodes, EPISODE, "episodes", len(play.episodes))
    level_count = len(play.simulation.scenes)
    require((episodes["level"] >= 0) & (episodes["level"] < level_count), "levels")
    require((episodes["chosen"] >= ANY_LEVEL) & (episodes["chosen"] < level_count), "levels")
    require([(episodes[name] >= 0) & (episodes[name] < 2**53) for name in ("steps", "tick")], "counts")
    require((episodes["link_count"] >= 0) & (episodes["link_count"] <= 2 * play.most_links), "links")
    return episodes


def load(saved: SavedBatch, play: Play) -> None:
    """Fills new environments that have been reset to the saved levels. They are of no use if it raises.

    Every value is checked before a kernel can see it.
    """
    episodes, worlds = read_episodes(saved, play), play.simulation.worlds
    for name in EPISODE.names or ():
        (worlds.records if name in OF_WORLD else play.episodes)[name] = episodes[name]

    present, slot_counts = {name: _present(play, name) for name in dict(CHANGING.keys())}, worlds.records["slot_count"]
    rare = {key: value for key, value in RARE.items() if key[1] in saved.values}
    for (component, field), (kind, least, greatest) in (CHANGING | rare).items():
        target = worlds[component][field]
        values = read_array(saved.values.get(field, b""), (kind, target.shape[2:]), field, present[component].sum())
        require((values >= least) & (values <= greatest), field)
        target[present[component]] = values
    require((worlds["motions"]["carrier"] < slot_counts[:, None])[present["motions"]], "carrier")
    require((worlds["controls"]["ground"] <= slot_counts[:, None])[present["controls"]], "ground")
    require((worlds["colliders"]["active"] <= worlds["colliders"]["alive"])[present["colliders"]], "active")

    links = read_array(saved.links, "<i8", "links", episodes["link_count"].sum())
    owners = np.repeat(np.arange(len(episodes)), episodes["link_count"])
    check_links(links, slot_counts[owners])
    require((links[1:] > links[:-1]) | (owners[1:] != owners[:-1]), "links")
    worlds.reserve("links", int(episodes["link_count"].max()))
    worlds["links"][_linked(worlds)] = links
    worlds.records["stale"] = True
