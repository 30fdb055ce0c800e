"""Puts queries to the kernels, and reads their answers."""

from collections.abc import Mapping, Sequence
from functools import partial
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
from sweptbox.simulation.inquiries import KERNEL_KINDS, Inquiry

QUERIES_AT_ONCE = 32
TURN_SECONDS = 0.01
GRACE_SECONDS = 0.1  # for which cancelled queries are still answered


class QueryJob:
    """Some queries of one world, which can be answered a few at a time. The world must stay as it is meanwhile."""

    _answered = 0
    _hit_count = 0
    _deadline: float | None = None

    def __init__(self, simulation: Simulation, queries: Sequence[Query], limits: Limits) -> None:
        self._scene = scene = simulation.scene
        self._workspace = simulation.workspace()
        self._queries = queries
        self._count = len(queries)
        self._limits = limits
        self._hits = bytearray()  # the kernel's records
        inquiry = self._workspace.inquiry
        if self._count > len(inquiry.questions):
            inquiry = Inquiry(scene.dimensions, self._count, 2 * self._count + 64)
        for number, query in enumerate(queries):
            inquiry.pose(number, query, scene)
        self._inquiry = inquiry
        self._answers = inquiry.answers
        self._room = inquiry.room

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has left some queries unanswered."""
        return self._deadline is not None and self._answered < self._count

    def cancel(self) -> None:
        """Leaves the job a moment more, so that a few quick queries still get their answers. Thread-safe."""
        if self._deadline is None:
            self._deadline = monotonic() + GRACE_SECONDS
        self._answers.record.end = 0

    def advance(self, most_queries: int) -> bool:
        """Answers at most that many queries, or fewer if they turn out slow, and gives True when the job is over."""
        end = self._answered + most_queries
        turn_ends = monotonic() + TURN_SECONDS
        while not self.answer(min(self._answered + QUERIES_AT_ONCE, end)):
            if self._answered == end or monotonic() > turn_ends:
                return False
        return True

    def answer(self, end: int) -> bool:
        """Answers the queries before number `end`, or some of them, and gives True when the job is over."""
        scene = self._scene
        answers = self._answers
        record = self._answers.record
        record.count = 0
        record.end = end
        if self._deadline is not None:  # after `end` is set, or a cancel could come in between and be missed
            if monotonic() > self._deadline:
                return True
            record.end = self._answered + 1
        questions = self._inquiry.questions[: self._count]
        self._answered = kernels.answer[scene.dimensions](
            scene.table.records, self._workspace.records, questions, answers.records, self._answered
        )
        count = record.count
        if self._hit_count + count > self._limits.max_results:
            self._limits.check("max_results", self._hit_count + count, "queries (in hits)")
        if count > self._room:  # the last query's hits did not fit, so it is asked again
            self._room = 4 * count
            self._answers = Table(kernels.HitBuffer, scene.dimensions)
            self._answers.reserve("hits", self._room)
            count = record.first
        self._hits += answers.memory("hits", count)
        self._hit_count += count
        return self._answered == self._count

    def result(self) -> list[list[Hit]]:
        """The hits of each query that has been answered, nearest first."""
        results: list[list[Hit]] = [[] for _ in range(self._answered)]
        ids = self._scene.ids
        for number, fraction, inside, slot, point, normal in self._inquiry.hit_reader.each(self._hits):
            body = ids[slot] if slot >= 0 else None
            kind = KERNEL_KINDS[self._queries[number].type]
            if kind == kernels.CAST:
                hit = Hit(body, fraction, point, normal, inside)
            elif kind == kernels.NEAREST:
                hit = Hit(body, point=point, distance=fraction)
            else:
                hit = Hit(body)
            results[number].append(hit)
        return results


def cast_rays(simulation: Simulation, starts: Array, ends: Array, wanted: Filter, threads: int) -> RayHits:
    """The nearest hit of each ray, with the rays shared among threads."""
    scene = simulation.scene
    parts = split(len(starts), threads)
    hits = np.empty(len(starts), layout(kernels.HitRecord, scene.dimensions))
    cast = kernels.cast_rays[scene.dimensions]
    inquiries = [Inquiry(scene.dimensions, 1, 0) for _ in parts]
    calls = []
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
