"""Puts queries to the kernels, and reads their answers."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.queries import Cast, Filter, Hit, Nearest, Query, RayHits
from sweptbox.definitions.values import Shaped
from sweptbox.kernels import queries as kernels
from sweptbox.kernels.data.state import IMMOVABLE
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.runtime.threads import run_together, split
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.encoding import check_vector, encode_shapes
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.workspace import Workspace

KINDS = {"ray": kernels.CAST, "sweep": kernels.CAST, "nearest": kernels.NEAREST}


def _pose(scene: Scene, filters: Sequence[Filter]) -> Table:
    """Questions with their shapes and filters filled in."""
    table = Table(kernels.Question, scene.settings.dimensions, len(filters))
    for query in filters:
        scene.check_ids("exclude", query.exclude)
    table.pack("excluded", [sorted(scene.slots[id] for id in query.exclude) for query in filters])
    encode_shapes(table.records["shape"], [query if isinstance(query, Shaped) else None for query in filters])
    table.records["shape"]["mask"] = [scene.layers.bits(query.mask) for query in filters]
    table.records["triggers"] = [query.triggers for query in filters]
    return table


def _describe(scene: Scene, query: Query, hit: tuple[int, float, list[float], list[float], bool]) -> Hit:
    slot, fraction, point, normal, inside = hit
    body = scene.ids[slot] if slot >= 0 else None
    if isinstance(query, Cast):
        return Hit(body, fraction, tuple(point), tuple(normal), inside)
    return Hit(body, point=tuple(point), distance=fraction) if isinstance(query, Nearest) else Hit(body)


def answer(simulation: Simulation, queries: Sequence[Query], limits: Limits) -> list[list[Hit]]:
    scene, (workspace,) = simulation.scene, simulation.workspaces()
    dimensions = scene.settings.dimensions
    for number, query in enumerate(queries):
        for name, field in (("from", "start"), ("to", "end"), ("position", "position"), ("size", "size")):
            check_vector(f"queries[{number}].{name}", vars(query).get(field), dimensions)
    if not queries:
        return []
    table = _pose(scene, queries)
    questions = table.records
    questions["kind"] = [KINDS.get(query.type, kernels.OVERLAP) for query in queries]
    questions["shape"]["centre"] = [query.start if isinstance(query, Cast) else query.position for query in queries]
    questions["end"] = [query.end if isinstance(query, Cast) else query.position for query in queries]
    questions["all"] = [isinstance(query, Cast) and query.all for query in queries]
    distances = (vars(query).get("max_distance") for query in queries)
    questions["max_distance"] = [math.inf if distance is None else distance for distance in distances]

    answers, room = Table(kernels.Answers, dimensions), 2 * len(queries) + 64
    while True:
        answers.reserve("hits", room)
        answers.records["count"] = 0
        kernels.answer[dimensions](scene.table.records, workspace.table.records, questions, answers.records)
        count = int(answers.records["count"][0])
        limits.check("max_results", count, "queries (in hits)")
        if count <= room:
            break
        room = 4 * count
    hits = answers["hits"][0, :count]
    hits = hits.take(np.lexsort((hits["slot"], ~hits["inside"], hits["fraction"], hits["question"])))
    columns = (hits["slot"], hits["fraction"], hits["point"] + 0.0, hits["normal"] + 0.0, hits["inside"])
    results: list[list[Hit]] = [[] for _ in queries]
    for number, *hit in zip(hits["question"].tolist(), *(column.tolist() for column in columns), strict=True):
        results[number].append(_describe(scene, queries[number], tuple(hit)))
    return results


def cast_rays(simulation: Simulation, starts: Array, ends: Array, wanted: Filter, threads: int) -> RayHits:
    scene, (workspace,) = simulation.scene, simulation.workspaces()
    dimensions = scene.settings.dimensions
    hits = np.empty(len(starts), layout(kernels.Hit, dimensions))

    def cast(space: Workspace, rays: range) -> None:
        question, answers, part = (
            _pose(scene, [wanted]),
            Table(kernels.Answers, dimensions),
            slice(rays.start, rays.stop),
        )
        answers.bind("hits", hits[None, part])
        records = scene.table.records, space.table.records, question.records, answers.records
        kernels.cast_rays[dimensions](*records, starts[part], ends[part])

    first, *rest = split(len(starts), threads)
    if rest:
        cast(workspace, range(0))  # catches up with edits, after which the threads only read the world
    helpers = [partial(cast, Workspace(dimensions, scene.capacity, scene.grid.most_found), rays) for rays in rest]
    run_together([partial(cast, workspace, first), *helpers])
    names = partial(_name_slots, hits["slot"], list(scene.ids))
    return RayHits(hits["fraction"], hits["point"], hits["normal"], hits["inside"], names)


def _name_slots(slots: Array, ids: Sequence[str]) -> list[str | None]:
    return [ids[slot] if slot >= 0 else None for slot in slots.tolist()]


def buried_ids(simulation: Simulation) -> list[str]:
    """The bodies that can move and are inside the level."""
    scene, (workspace,) = simulation.scene, simulation.workspaces()
    buried = np.zeros(len(scene.ids), bool)
    kernels.find_buried[scene.settings.dimensions](scene.table.records, workspace.table.records, buried)
    return [
        scene.ids[slot] for slot in np.flatnonzero(buried & (scene["colliders"]["weight"][: len(buried)] != IMMOVABLE))
    ]
