"""A world's replies, as plain data that either encoding takes."""

import io
from collections.abc import Container
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from sweptbox import World
from sweptbox.definitions.levels import Report
from sweptbox.definitions.queries import Hit
from sweptbox.definitions.steps import Event, State
from sweptbox.levels.boxes import as_solids
from sweptbox.pictures import ViewName, draw

Plain = dict[str, Any]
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
        "results": describe_results(state.results),
    }


def _describe_event(event: Event) -> Plain:
    plain: Plain = {"type": event.type, "tick": event.tick, "body": event.body, "other": event.other}
    if event.normal is not None:
        plain["normal"], plain["point"] = event.normal, event.point
    return plain


def describe_new(id: str, world: World) -> Plain:
    """A new world's state with its level's report, so that no warning goes unseen."""
    return describe_state(id, world.state()) | ({"level": describe_report(world)} if world.report else {})


def describe_details(id: str, world: World, select: tuple[str, ...] | None) -> Plain:
    return describe_state(id, world.state(select)) | {"hash": world.hash(), "settings": world.settings.model_dump()}


def describe_report(world: World) -> Plain:
    plain: Plain = REPORTS.dump_python(world.report or NO_LEVEL)
    return plain


def describe_level(world: World) -> Plain:
    starts, ends = world.edges[:, :2], world.edges[:, 2:]
    spans = ends - starts
    normals = spans[:, ::-1] * (1, -1) / np.hypot(*spans.T)[:, None] + 0.0  # Adding zero turns -0.0 into 0.0.
    rows = zip(starts, ends, normals, world.one_way.tolist(), strict=True)
    edges = [
        {"from": start.tolist(), "to": end.tolist(), "normal": normal.tolist(), "one_way": one_way}
        for start, end, normal, one_way in rows
    ]
    return describe_report(world) | {"edges": edges} | ({"boxes": as_solids(world.boxes)} if len(world.boxes) else {})


def describe_bodies(world: World) -> Plain:
    return {"bodies": {id: body.model_dump() for id, body in world.bodies().items()}}


def describe_scene(world: World, sighting: Plain, known: Container[str]) -> Plain:
    """Adds to a sighting of `world` its settings, and the level and whole bodies unless their revisions are known."""
    scene = sighting | {"settings": world.settings.model_dump()}
    if sighting["level_revision"] not in known:
        scene["level"] = describe_level(world)
    if sighting["bodies_revision"] not in known:
        scene["definitions"] = describe_bodies(world)["bodies"]
    return scene


def describe_results(results: list[list[Hit]]) -> list[Plain]:
    return [{"hits": [_describe_hit(hit) for hit in hits]} for hits in results]


def _describe_hit(hit: Hit) -> Plain:
    return {"body": hit.body} | {name: value for name in Hit.__slots__ if (value := getattr(hit, name)) is not None}


def picture(world: World, view: ViewName | None = None) -> bytes:
    file = io.BytesIO()
    draw(world, view=view).save(file, "PNG")
    return file.getvalue()
