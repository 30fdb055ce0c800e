"""Puts queries to the kernels, and reads their answers."""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import add
from time import monotonic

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
QUERIES_AT_ONCE = 32
TURN_SECONDS = 0.01
GRACE_SECONDS = 0.1  # for which cancelled queries are still answered


class QueryJob:
    """Some queries of one world, which can be answered a few at a time. The world must stay as it is meanwhile."""

    __slots__ = (
        "_answered",
        "_answers",
        "_deadline",
        "_hits",
        "_inquiry",
        "_limits",
        "_queries",
        "_scene",
        "_workspace",
    )

    def __init__(self, simulation: Simulation, queries: Sequence[Query], limits: Limits) -> None:
        workspace = simulation.workspace()
        inquiry = workspace.inquiry
        if len(queries) > len(inquiry.questions):
            inquiry = Inquiry(simulation.scene.dimensions, len(queries), 2 * len(queries) + 64)
        for number, query in enumerate(queries):
            inquiry.pose(number, query, simulation.scene)
        self._scene = simulation.scene
        self._workspace = workspace
        self._queries = queries
        self._limits = limits
        self._inquiry = inquiry
        self._answers = inquiry.answers
        self._answered = 0
        self._hits = bytearray()  # the kernel's records
        self._deadline: float | None = None

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has left some queries unanswered."""
        return self._deadline is not None and self._answered < len(self._queries)

    def cancel(self) -> None:
        """Leaves the job a moment more, so that a few quick queries still get their answers. Thread-safe."""
        if self._deadline is None:
            self._deadline = monotonic() + GRACE_SECONDS
        self._answers.record.end = 0

    def advance(self, most_queries: int) -> bool:
        """Answers at most that many queries, or fewer if they turn out slow, and gives True when the job is over."""
        end = min(self._answered + most_queries, len(self._queries))
        began = monotonic()
        while self._answered < end:
            self._answers.record.end = min(self._answered + QUERIES_AT_ONCE, end)
            if self._deadline is not None:  # after `end` is set, or a cancel could come in between and be missed
                if monotonic() > self._deadline:
                    return True
                self._answers.record.end = self._answered + 1
            self._run_kernel()
            if self._answered < end and monotonic() > began + TURN_SECONDS:
                return False
        return end == len(self._queries)

    def _run_kernel(self) -> None:
        """Answers queries until the kernel is told to end or its buffer is full, and takes their hits out of that."""
        scene, answers = self._scene, self._answers
        questions = self._inquiry.questions[: len(self._queries)]
        record = answers.record
        record.count = 0
        self._answered = kernels.answer[scene.dimensions](
            scene.table.records, self._workspace.records, questions, answers.records, self._answered
        )
        count = record.count
        self._limits.check("max_results", len(self._hits) // self._inquiry.hit_reader.size + count, "queries (in hits)")
        if count > record.hits.length:
            self._answers = Table(kernels.Answers, scene.dimensions)
            self._answers.reserve("hits", 4 * count)
            count = record.first  # the last query's hits did not fit, so it is asked again
        self._hits += answers.memory("hits", count)

    def result(self) -> list[list[Hit]]:
        """The hits of each query that has been answered, nearest first."""
        results: list[list[Hit]] = [[] for _ in range(self._answered)]
        ids = self._scene.ids
        for number, fraction, inside, slot, point, normal in self._inquiry.hit_reader.each(self._hits):
            body = ids[slot] if slot >= 0 else None
            kind = KINDS[self._queries[number].type]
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
