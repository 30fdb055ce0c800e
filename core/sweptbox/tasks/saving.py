"""Saves and loads snapshots of environments.

It is a `SavedBatch` in its envelope. Format 2 adds the rare values, the later fields of bodies, the later options and
the retired levels; it is written only when there are some of these.
Like a world's snapshot, it holds what ticks change and never the kernels' own layout.
"""

from typing import Annotated

import numpy as np

from sweptbox.definitions.environments import ANY_LEVEL, EnvironmentOptions, Generated, Level, WorldLevel
from sweptbox.definitions.limits import Limits
from sweptbox.definitions.values import omitted_if
from sweptbox.errors import InvalidSnapshot, validating
from sweptbox.runtime.tables import Array, Table
from sweptbox.simulation.checkpoints import FAR, RARE, SAVED
from sweptbox.storage.envelope import Envelope, read_array, require
from sweptbox.storage.snapshots import Saved, check_links
from sweptbox.tasks.turns import Play

ENVELOPE = Envelope(b"SWEPTENV", 2, "a snapshot of environments")
EPISODE = np.dtype([(name, "<i8") for name in ("level", "chosen", "random", "steps", "over", "tick", "link_count")])
OF_WORLD = ("tick", "link_count")
CHANGING = {key: value for key, value in SAVED.items() if key[1] not in ("placed", "moves")}
CHANGING["colliders", "alive"] = ("u1", 0, 1)
# What `vary` changes
VARIED = {
    ("dynamics", "placed"): ("<f8", -FAR, FAR),
    ("dynamics", "gravity_scale"): ("<f8", -FAR, FAR),
    ("colliders", "flipped"): ("u1", 0, 1),
    **{("controls", name): ("<f8", 0, FAR) for name in ("speed", "jump_speed")},
}


class SavedBatch(Saved):
    options: EnvironmentOptions
    episodes: bytes
    """An `EPISODE` for each environment."""
    values: dict[str, bytes]
    """For each field that ticks change, its value for every body of every environment; of controls, every player."""
    links: bytes
    """int64, as in a world's snapshot, for one environment after another."""
    retired: Annotated[tuple[Level, ...], omitted_if(())] = ()
    """Levels that were replaced while episodes were being played in them. They are numbered after the others."""


def _present(play: Play) -> dict[str, Array]:
    """For each component, (environments, slots): which slots have it in their environment's level."""
    worlds = play.simulation.worlds
    levels, places = np.unique(play.episodes["level"], return_inverse=True)
    used = np.arange(worlds.length("colliders")) < worlds.records["slot_count"][:, None]
    controlled = np.zeros((len(levels), worlds.length("controls")), bool)
    for row, (courses, place) in zip(controlled, map(play.pool.courses, levels), strict=True):
        row[: courses.controlled.shape[1]] = courses.controlled[place]
    dynamics = used[:, : worlds.length("dynamics")]
    return {"colliders": used, "motions": used, "dynamics": dynamics, "controls": controlled[places]}


def _fits_format_1(options: EnvironmentOptions) -> bool:
    levels = options.levels
    if isinstance(levels, Generated):
        later_levels = not isinstance(levels.difficulty, str) or levels.count > 10_000
    else:
        later_levels = len(levels) > 10_000 or any(isinstance(level, WorldLevel) for level in levels)
    later = options.vary or options.level_weights or options.observation == "pixels" or options.task == "Platformer-v1"
    return not (later or later_levels)


def _linked(worlds: Table) -> Array:
    """(environments, room for links) Which links are in use."""
    counts: Array = worlds.records["link_count"]
    return counts[:, None] > np.arange(worlds["links"].shape[1])


def capture(options: EnvironmentOptions, play: Play) -> SavedBatch:
    worlds = play.simulation.worlds
    episodes = np.zeros(len(play.episodes), EPISODE)
    present = _present(play)
    for name in EPISODE.names or ():
        episodes[name] = (worlds.records if name in OF_WORLD else play.episodes)[name]
    values = {
        field: worlds[component][field][present[component]].astype(kind).tobytes()
        for (component, field), (kind, _, _) in (CHANGING | RARE | (VARIED if options.vary else {})).items()
    }
    unused = [field for _, field in RARE if not values[field].strip(b"\0")]
    values = {field: data for field, data in values.items() if field not in unused}
    if options.vary:  # otherwise it follows from the level
        values["per_distance"] = play.episodes["per_distance"].astype("<f8").tobytes()
    links = worlds["links"][_linked(worlds)].astype("<i8").tobytes()
    retired = tuple(play.pool.sources[play.pool.level_count :])
    return SavedBatch(options=options, episodes=episodes.tobytes(), values=values, links=links, retired=retired)


def save(options: EnvironmentOptions, play: Play) -> bytes:
    saved = capture(options, play)
    extended = play.pool.is_extended or saved.retired or any(field in saved.values for _, field in RARE)
    return ENVELOPE.wrap(saved.model_dump_json(exclude_unset=True), 2 if extended or not _fits_format_1(options) else 1)


def with_levels(options: EnvironmentOptions, play: Play) -> SavedBatch:
    """The batch as it is, under options with other levels. Those that are being played are kept as retired ones."""
    saved = capture(options, play)
    levels = options.levels
    episodes = np.frombuffer(saved.episodes, EPISODE).copy()
    played, places = np.unique(episodes["level"], return_inverse=True)
    episodes["level"] = places + (levels.count if isinstance(levels, Generated) else len(levels))
    episodes["chosen"], retired = ANY_LEVEL, tuple(play.pool.sources[level] for level in played)
    return saved.model_copy(update={"episodes": episodes.tobytes(), "retired": retired})


def unwrap(data: bytes, limits: Limits) -> SavedBatch:
    with validating(InvalidSnapshot):
        return SavedBatch.model_validate_json(ENVELOPE.unwrap(data, limits))


def read_episodes(saved: SavedBatch, play: Play) -> Array:
    """The saved episodes, checked against the environments that they are for."""
    episodes = read_array(saved.episodes, EPISODE, "episodes", len(play.episodes))
    require((episodes["level"] >= 0) & (episodes["level"] < len(play.pool.sources)), "levels")
    require((episodes["chosen"] >= ANY_LEVEL) & (episodes["chosen"] < play.pool.level_count), "levels")
    require([(episodes[name] >= 0) & (episodes[name] < 2**53) for name in ("steps", "tick")], "counts")
    require((episodes["link_count"] >= 0) & (episodes["link_count"] <= 2 * play.most_links), "links")
    return episodes


def load(saved: SavedBatch, play: Play) -> None:
    """Fills new environments that have been reset to the saved levels. They are of no use if it raises.

    Every value is checked before a kernel can see it.
    """
    episodes = read_episodes(saved, play)
    worlds = play.simulation.worlds
    for name in EPISODE.names or ():
        (worlds.records if name in OF_WORLD else play.episodes)[name] = episodes[name]

    present = _present(play)
    slot_counts = worlds.records["slot_count"]
    rare = {key: value for key, value in RARE.items() if key[1] in saved.values}
    for (component, field), (kind, least, greatest) in (
        CHANGING | rare | (VARIED if saved.options.vary else {})
    ).items():
        target = worlds[component][field]
        values = read_array(saved.values.get(field, b""), (kind, target.shape[2:]), field, present[component].sum())
        require((values >= least) & (values <= greatest), field)
        target[present[component]] = values
    require((worlds["motions"]["carrier"] < slot_counts[:, None])[present["motions"]], "carrier")
    require((worlds["controls"]["ground"] <= slot_counts[:, None])[present["controls"]], "ground")
    require((worlds["colliders"]["active"] <= worlds["colliders"]["alive"])[present["colliders"]], "active")

    if saved.options.vary:
        shares = read_array(saved.values.get("per_distance", b""), "<f8", "distances", len(episodes))
        require((shares >= 0) & (shares <= FAR), "distances")
        play.episodes["per_distance"] = shares

    links = read_array(saved.links, "<i8", "links", episodes["link_count"].sum())
    owners = np.repeat(np.arange(len(episodes)), episodes["link_count"])
    check_links(links, slot_counts[owners])
    require((links[1:] > links[:-1]) | (owners[1:] != owners[:-1]), "links")
    worlds.reserve("links", int(episodes["link_count"].max()))
    worlds["links"][_linked(worlds)] = links
    worlds.records["stale"] = True
