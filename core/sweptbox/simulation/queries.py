"""Puts queries to the kernels, and reads their answers."""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import add
from typing import Any

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.queries import Filter, Hit, Query, RayHits
from sweptbox.kernels import queries as kernels
from sweptbox.kernels.data.state import IMMOVABLE
from sweptbox.runtime.layouts import layout
from sweptbox.runtime.tables import Array, Table
from sweptbox.runtime.threads import run_together, split
from sweptbox.simulation.driver import Simulation
from sweptbox.simulation.inquiries import KINDS, Inquiry

ZEROS = (0.0, 0.0, 0.0)  # adding them clears the sign of -0.0


def _nearest_first(hit: tuple[Any, ...]) -> tuple[Any, ...]:
    number, fraction, inside, slot, _, _ = hit
    return number, fraction, not inside, slot


def answer(simulation: Simulation, queries: Sequence[Query], limits: Limits) -> list[list[Hit]]:
    """The hits of each query, nearest first."""
    scene, workspace, asked = simulation.scene, simulation.workspace(), len(queries)
    inquiry = workspace.inquiry
    results: list[list[Hit]] = []
    if asked > len(inquiry.questions):
        inquiry = Inquiry(scene.dimensions, asked, 2 * asked + 64)
    for number, query in enumerate(queries):
        inquiry.pose(number, query, scene)
        results.append([])
    ask, questions, answers = kernels.answer[scene.dimensions], inquiry.questions[:asked], inquiry.answers
    while True:
        answers.record.count = 0
        answered = ask(scene.table.records, workspace.records, questions, answers.records)
        count = answers.record.count
        limits.check("max_results", count, "queries (in hits)")
        if answered == asked:
            break
        answers = Table(kernels.Answers, scene.dimensions)
        answers.reserve("hits", 4 * count)
    hits: Any = inquiry.hit_reader.each(answers.memory("hits", count))
    for number, fraction, inside, slot, point, normal in sorted(hits, key=_nearest_first) if count > 1 else hits:
        body, kind = scene.ids[slot] if slot >= 0 else None, KINDS[queries[number].type]
        if kind == kernels.CAST:
            hit = Hit(body, fraction, tuple(map(add, point, ZEROS)), tuple(map(add, normal, ZEROS)), inside)
        elif kind == kernels.NEAREST:
            hit = Hit(body, point=tuple(map(add, point, ZEROS)), distance=fraction)
        else:
            hit = Hit(body)
        results[number].append(hit)
    return results


def cast_rays(simulation: Simulation, starts: Array, ends: Array, wanted: Filter, threads: int) -> RayHits:
    """The nearest hit of each ray, with the rays shared among threads."""
    scene, parts = simulation.scene, split(len(starts), threads)
    hits, cast = np.empty(len(starts), layout(kernels.Hit, scene.dimensions)), kernels.cast_rays[scene.dimensions]
    inquiries, calls = [Inquiry(scene.dimensions, 1, 0) for _ in parts], []
    for inquiry, space, rays in zip(inquiries, simulation.workspaces(len(parts)), parts, strict=True):
        part = slice(rays.start, rays.stop)
        inquiry.pose(0, wanted, scene)
        inquiry.answers.bind("hits", hits[None, part])
        records = scene.table.records, space.records, inquiry.questions, inquiry.answers.records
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
