"""A world's replies, as plain data that either encoding takes."""

import io
from collections.abc import Callable, Container
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from sweptbox import World
from sweptbox.definitions.crowds import Blocks
from sweptbox.definitions.levels import Report
from sweptbox.definitions.queries import Hit
from sweptbox.definitions.steps import Event, State
from sweptbox.levels.boxes import as_solids
from sweptbox.pictures import ViewName, draw
from sweptbox.runtime.tables import Array
from sweptbox.simulation.bodies import whole_bodies
from sweptbox_client.codec import as_blocks

Plain = dict[str, Any]
AT_ONCE = 2048  # Edges, boxes, bodies or hits
REPORTS = TypeAdapter(Report)  # Unlike `asdict`, it leaves out the later fields while they hold their defaults.
NO_LEVEL = Report(format="none", bounds=(0, 0, 0, 0), edge_count=0, solid_from="no level is loaded", warnings=())


def describe_state(id: str, state: State) -> Plain:
    return {
        "id": id,
        "tick": state.tick,
        "time": state.time,
        "alpha": state.alpha,
        "stopped": state.stopped,
        "bodies": state.bodies.plain(),  # type: ignore[attr-defined]
        "events": [_describe_event(event) for event in state.events],
        "added": state.added,
        "removed": state.removed,
        "results": describe_results(state.results) if state.results else [],
    }


def _describe_event(event: Event) -> Plain:
    plain: Plain = {"type": event.type, "tick": event.tick, "body": event.body, "other": event.other}
    if event.normal is not None:
        plain["normal"] = event.normal
        plain["point"] = event.point
    return plain


def describe_new(id: str, world: World) -> Plain:
    """A new world's state with its level's report, so that no warning goes unseen."""
    return describe_state(id, world.state()) | ({"level": describe_report(world)} if world.report else {})


def describe_details(id: str, world: World, select: tuple[str, ...] | None) -> Plain:
    return describe_state(id, world.state(select)) | {"hash": world.hash(), "settings": world.settings.model_dump()}


def describe_report(world: World) -> Plain:
    plain: Plain = REPORTS.dump_python(world.report or NO_LEVEL)
    return plain


def _in_blocks(items: Any, describe: Callable[[Any], Any], *, is_list: bool = True, at_once: int = AT_ONCE) -> Any:
    """What `describe` makes of a sequence, or `Blocks` of what it makes of each slice if that is long.

    Making and encoding millions of objects in one go would take gigabytes, and keep every other thread waiting.
    """
    if len(items) <= at_once:
        return describe(items)
    starts = range(0, len(items), at_once)
    return Blocks(len(items), lambda: (describe(items[start : start + at_once]) for start in starts), is_list)


def _describe_edges(edges: Array, one_way: Array) -> list[Plain]:
    starts = edges[:, :2]
    ends = edges[:, 2:]
    spans = ends - starts
    normals = spans[:, ::-1] * (1, -1) / np.hypot(*spans.T)[:, None] + 0.0  # Adding zero turns -0.0 into 0.0.
    rows = zip(starts.tolist(), ends.tolist(), normals.tolist(), one_way.tolist(), strict=True)
    return [{"from": start, "to": end, "normal": normal, "one_way": is_top} for start, end, normal, is_top in rows]


def describe_level(world: World) -> Plain:
    edges = world.edges
    one_way = world.one_way
    level = describe_report(world)
    level["edges"] = _in_blocks(np.arange(len(edges)), lambda some: _describe_edges(edges[some], one_way[some]))
    return level | ({"boxes": _in_blocks(world.boxes, as_solids)} if len(world.boxes) else {})


def describe_bodies(world: World) -> Plain:
    """Every whole body. Many are read only as they are encoded, so the world must stay as it is until then."""
    scene = world.simulation.scene

    def describe(slots: list[int]) -> Plain:
        return {str(body.id): body.model_dump() for body in whole_bodies(scene, slots)}

    return {"bodies": _in_blocks(list(scene.slots.values()), describe, is_list=False)}


def describe_scene(world: World, sighting: Plain, known: Container[str]) -> Plain:
    """Adds to a sighting of `world` its settings, and the level and whole bodies unless their revisions are known."""
    scene = sighting | {"settings": world.settings.model_dump()}
    if sighting["level_revision"] not in known:
        scene["level"] = as_blocks(describe_level(world))
    if sighting["bodies_revision"] not in known:
        scene["definitions"] = describe_bodies(world)["bodies"]
    return scene


def describe_results(results: list[list[Hit]]) -> Any:
    """An answer for each query."""
    most_hits = max(map(len, results), default=0)
    if most_hits < AT_ONCE:
        return _in_blocks(results, _describe_answers, at_once=AT_ONCE // (1 + most_hits))
    return Blocks(len(results), lambda: ([{"hits": _in_blocks(hits, _describe_hits)}] for hits in results), True)


def _describe_answers(results: list[list[Hit]]) -> list[Plain]:
    return [{"hits": _describe_hits(hits)} for hits in results]


def _describe_hits(hits: list[Hit]) -> list[Plain]:
    return [_describe_hit(hit) for hit in hits]


def _describe_hit(hit: Hit) -> Plain:
    return {"body": hit.body} | {name: value for name in Hit.__slots__ if (value := getattr(hit, name)) is not None}


def picture(world: World, view: ViewName | None = None) -> bytes:
    file = io.BytesIO()
    draw(world, view=view).save(file, "PNG")
    return file.getvalue()
