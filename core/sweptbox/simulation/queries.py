"""Runs a world's queries in the kernels, and reads their hits."""

from collections.abc import Sequence
from time import monotonic

import numpy as np

from sweptbox.definitions.limits import Limits
from sweptbox.definitions.queries import Hit, Query
from sweptbox.kernels import queries as kernels
from sweptbox.kernels.data.state import IMMOVABLE
from sweptbox.runtime.tables import Table
from sweptbox.simulation.memory import new_level_scratch
from sweptbox.simulation.query_buffers import KERNEL_KINDS, QueryBuffers
from sweptbox.simulation.results import new_hit
from sweptbox.simulation.scene import Scene
from sweptbox.simulation.world_simulation import Simulation

QUERIES_AT_ONCE = 32  # between two looks at the clock
TURN_SECONDS = 0.01  # after which `advance` returns
GRACE_SECONDS = 0.1  # for which cancelled queries are still answered


class QueryJob:
    """Answers some queries of one world, all at once or a few at a time. The world must not change meanwhile."""

    def __init__(self, simulation: Simulation, queries: Sequence[Query], limits: Limits) -> None:
        scene = simulation.scene
        self._scene = scene
        self._version = simulation.version
        self._workspace = simulation.workspace()
        self._queries = queries
        self._count = len(queries)
        self._limits = limits
        self._answered = 0
        self._deadline: float | None = None  # set by `cancel`
        self._hits = bytearray()  # the kernel's records
        self.hit_count = 0
        buffers = self._workspace.query_buffers
        if self._count > len(buffers.queries):
            buffers = QueryBuffers(scene.dimensions, self._count, 2 * self._count + 64)
        for number, query in enumerate(queries):
            buffers.encode_query(number, query, scene)
        self._buffers = buffers
        self._hit_buffer = buffers.hit_buffer
        self._hit_capacity = buffers.hit_capacity

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` has left some queries unanswered."""
        return self._deadline is not None and self._answered < self._count

    def cancel(self) -> None:
        """Ends the job after a moment of grace, in which quick queries are still answered. Thread-safe."""
        if self._deadline is None:
            self._deadline = monotonic() + GRACE_SECONDS
        self._hit_buffer.record.end = 0

    def advance(self, max_queries: int) -> bool:
        """Answers at most that many queries, or fewer if they are slow. Returns True when the job is over."""
        end = self._answered + max_queries
        turn_ends = monotonic() + TURN_SECONDS
        while not self.answer(min(self._answered + QUERIES_AT_ONCE, end)):
            if self._answered == end or monotonic() > turn_ends:
                return False
        return True

    def answer(self, end: int) -> bool:
        """Answers the queries before number `end`, or some of them. Returns True when the job is over."""
        scene = self._scene
        hit_buffer = self._hit_buffer
        record = hit_buffer.record
        record.count = 0
        record.end = end
        if self._deadline is not None:  # after `end` is set, or a cancel could come in between and be missed
            if monotonic() > self._deadline:
                return True
            record.end = self._answered + 1
        queries = self._buffers.queries[: self._count]
        self._answered = kernels.answer_queries[scene.dimensions](
            scene.table.records, self._workspace.records, self._version, queries, hit_buffer.records, self._answered
        )
        count = record.count
        if self.hit_count + count > self._limits.max_results:
            self._limits.check("max_results", self.hit_count + count, "queries (in hits)")
        if count > self._hit_capacity:  # the last query's hits did not fit, so it is asked again
            self._hit_capacity = 4 * count
            self._hit_buffer = Table(kernels.HitBuffer, scene.dimensions)
            self._hit_buffer.reserve("hits", self._hit_capacity)
            count = record.first
        if count:
            self._hits += hit_buffer.memory("hits", count)
            self.hit_count += count
        return self._answered == self._count

    def result(self) -> list[list[Hit]]:
        """Returns the hits of each query that has been answered, nearest first."""
        results: list[list[Hit]] = [[] for _ in range(self._answered)]
        ids = self._scene.ids
        for number, fraction, inside, slot, point, normal in self._buffers.hit_reader.each(self._hits):
            body = ids[slot] if slot >= 0 else None
            kind = KERNEL_KINDS[self._queries[number].type]
            if kind == kernels.CAST:
                hit = new_hit(body, fraction, point, normal, inside, None)
            elif kind == kernels.NEAREST:
                hit = new_hit(body, None, point, None, None, fraction)
            else:
                hit = new_hit(body, None, None, None, None, None)
            results[number].append(hit)
        return results


def buried_ids(scene: Scene) -> list[str]:
    """Returns the ids of the movers that overlap the level."""
    scratch = new_level_scratch(scene.dimensions, scene.capacity, scene.level_index.max_found)
    buried = np.zeros(len(scene.ids), bool)
    kernels.find_buried[scene.dimensions](scene.table.records, scratch.records, buried)
    is_mover = scene["colliders"]["weight"][: len(buried)] != IMMOVABLE
    return [scene.ids[slot] for slot in np.flatnonzero(buried & is_mover)]
