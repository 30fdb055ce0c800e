"""Queries of a hosted world, as work that the scheduler runs in slices.

A job includes checking the request and making the reply, so that a short one changes threads once at most.
"""

from sweptbox import World
from sweptbox.definitions.queries import Query
from sweptbox.simulation.queries import QueryJob
from sweptbox.simulation.rays import RayJob
from sweptbox_client.wire.codec import encode_reply
from sweptbox_server.hosting.reply_data import describe_rays, describe_results
from sweptbox_server.messages.arrays import numbers_of
from sweptbox_server.messages.worlds import Rays


class HostedQueries:
    """The queries of one request to a hosted world. Once it has finished, it has its `reply`."""

    def __init__(self, world: World, queries: tuple[Query, ...], accept: str) -> None:
        self._world = world
        self._queries = queries
        self._job: QueryJob | None = None
        self._accept = accept
        self.reply = b""

    def advance(self, max_queries: int) -> bool:
        if not self._job:
            self._world.limits.check("max_queries", len(self._queries), "queries")
            self._job = QueryJob(self._world.simulation, self._queries, self._world.limits)
        finished = self._job.advance(max_queries)
        if finished:
            results = describe_results(self._job.result())
            reply = {"tick": self._world.tick, "results": results, "cancelled": self._job.cancelled}
            self.reply = encode_reply(reply, self._accept)
        return finished

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()


class HostedRays:
    """The rays of one request to a hosted world. Once it has finished, it has its `reply`."""

    def __init__(self, world: World, rays: Rays, accept: str) -> None:
        self._world = world
        self._rays = rays
        self._job: RayJob | None = None
        self._accept = accept
        self.reply = b""

    def advance(self, max_units: int) -> bool:
        world = self._world
        if not self._job:
            starts = numbers_of(self._rays.starts)
            ends = numbers_of(self._rays.ends)
            world.limits.check("max_queries", len(starts), "starts")
            self._job = RayJob(world.simulation, starts, ends, self._rays)
        finished = self._job.advance(max_units)
        if finished:
            reply = describe_rays(world, self._job.hits, self._accept) | {"cancelled": self._job.cancelled}
            self.reply = encode_reply(reply, self._accept)
        return finished

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
