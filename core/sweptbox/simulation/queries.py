"""Puts queries to the kernels, and reads their answers."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.queries import Filter, Hit, Query, RayHits
from sweptbox.kernels import queries as kernels
from sweptbox.kernels.data.state import IMMOVABLE
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.structures import address_of, structure, unpacker
from sweptbox.runtime.tables import Array, Table
from sweptbox.runtime.threads import run_together, split
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.encoding import check_vector, encode_shape, unrotated
from sweptbox.simulation.scene import Scene

KINDS = {"ray": kernels.CAST, "sweep": kernels.CAST, "nearest": kernels.NEAREST}
VECTORS = (("from", "start"), ("to", "end"), ("position", "position"), ("size", "size"))  # as named, and as stored
HIT_FIELDS = ("question", "fraction", "inside", "slot", "point", "normal")


@cache
def _blank(dimensions: int) -> bytes:
    """A question about a point, with no limit on its distance."""
    question = structure(kernels.Question, dimensions)()
    question.shape.axes, question.max_distance = unrotated(dimensions), math.inf
    return bytes(question)


class Questions:
    """The kernels' records of some queries, with the memory that those point to."""

    def __init__(self, scene: Scene, queries: Sequence[Filter]) -> None:
        blank, kind = _blank(scene.dimensions), structure(kernels.Question, scene.dimensions)
        memory = bytearray(blank) * len(queries)
        self.records = np.frombuffer(memory, layout(kernels.Question, scene.dimensions))
        self._excluded: list[Array] = []
        for number, query in enumerate(queries):
            self._pose(kind.from_buffer(memory, number * len(blank)), scene, vars(query))

    def _pose(self, question: Any, scene: Scene, fields: dict[str, Any]) -> None:
        shape = question.shape
        shape.mask, question.triggers = scene.layers.bits(fields["mask"]), fields["triggers"]
        question.kind = KINDS.get(fields.get("type", "ray"), kernels.OVERLAP)
        if exclude := fields["exclude"]:
            scene.check_ids("exclude", exclude)
            self._excluded.append(slots := np.array(sorted([scene.slots[id] for id in exclude]), np.int32))
            question.excluded = address_of(slots), len(slots)
        if "start" in fields:
            shape.centre, question.end, question.all = fields["start"], fields["end"], fields["all"]
        elif "position" in fields:
            shape.centre = question.end = fields["position"]
        if "size" in fields:
            encode_shape(shape, fields["size"], fields["radius"])
        if fields.get("max_distance") is not None:
            question.max_distance = fields["max_distance"]


def _check_vectors(queries: Sequence[Query], dimensions: int) -> None:
    for number, query in enumerate(queries):
        fields = vars(query)
        for name, field in VECTORS:
            if (vector := fields.get(field)) and len(vector) != dimensions:
                check_vector(f"queries[{number}].{name}", vector, dimensions)


def _nearest_first(hit: tuple[Any, ...]) -> tuple[Any, ...]:
    number, fraction, inside, slot, _, _ = hit
    return number, fraction, not inside, slot


def answer(simulation: Simulation, queries: Sequence[Query], limits: Limits) -> list[list[Hit]]:
    """The hits of each query, nearest first."""
    scene, workspace = simulation.scene, simulation.workspace()
    _check_vectors(queries, scene.dimensions)
    if not queries:
        return []
    questions, answers, room = Questions(scene, queries), workspace.answers, 2 * len(queries)
    while True:
        if room > answers.length("hits"):  # a table of its own, so that the memory is not kept
            answers = Table(kernels.Answers, scene.dimensions)
            answers.reserve("hits", room)
        answers.record.count = 0
        answered = kernels.answer[scene.dimensions](
            scene.table.records, workspace.records, questions.records, answers.records
        )
        count = answers.record.count
        limits.check("max_results", count, "queries (in hits)")
        if answered == len(queries):
            break
        room = 4 * count
    hits: Any = unpacker(kernels.Hit, scene.dimensions, HIT_FIELDS).each(answers.memory("hits", count))
    results: list[list[Hit]] = [[] for _ in queries]
    for number, fraction, inside, slot, point, normal in sorted(hits, key=_nearest_first) if count > 1 else hits:
        body, kind = scene.ids[slot] if slot >= 0 else None, KINDS.get(queries[number].type)
        point = tuple([part + 0.0 for part in point])  # adding zero clears the sign of -0.0
        if kind == kernels.CAST:
            results[number].append(Hit(body, fraction, point, tuple([part + 0.0 for part in normal]), inside))
        else:
            results[number].append(Hit(body, point=point, distance=fraction) if kind == kernels.NEAREST else Hit(body))
    return results


def cast_rays(simulation: Simulation, starts: Array, ends: Array, wanted: Filter, threads: int) -> RayHits:
    """The nearest hit of each ray, with the rays shared among threads."""
    scene, parts = simulation.scene, split(len(starts), threads)
    hits, cast = np.empty(len(starts), layout(kernels.Hit, scene.dimensions)), kernels.cast_rays[scene.dimensions]
    questions = Questions(scene, [wanted] * len(parts))
    answers, calls = [Table(kernels.Answers, scene.dimensions) for _ in parts], []
    for number, (space, rays) in enumerate(zip(simulation.workspaces(len(parts)), parts, strict=True)):
        part = slice(rays.start, rays.stop)
        answers[number].bind("hits", hits[None, part])
        records = scene.table.records, space.records, questions.records[number:], answers[number].records
        calls.append((*records, starts[part], ends[part]))
    if len(calls) > 1:
        cast(*calls[0][:4], starts[:0], ends[:0])  # catches up with edits, after which the threads only read the world
    run_together(cast, calls)
    slots = hits["slot"]
    # The ids as they are now: all of them, or those that were hit, whichever is less work.
    ids = scene.ids[:] if len(scene.ids) <= len(slots) else {it: scene.ids[it] for it in slots.tolist() if it >= 0}
    return RayHits(hits["fraction"], hits["point"], hits["normal"], hits["inside"], partial(_name_slots, slots, ids))


def _name_slots(slots: Array, ids: Sequence[str] | Mapping[int, str]) -> list[str | None]:
    return [ids[slot] if slot >= 0 else None for slot in slots.tolist()]


def buried_ids(simulation: Simulation) -> list[str]:
    """The bodies that can move and are inside the level."""
    scene = simulation.scene
    buried = np.zeros(len(scene.ids), bool)
    kernels.find_buried[scene.dimensions](scene.table.records, simulation.workspace().records, buried)
    return [
        scene.ids[slot] for slot in np.flatnonzero(buried & (scene["colliders"]["weight"][: len(buried)] != IMMOVABLE))
    ]
