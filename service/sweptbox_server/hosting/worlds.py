"""All the worlds of a host. A change holds its world's lock, fits the budget and is stored, or else leaves no trace.

A `cost` argument is what the request itself costs to handle. A large or slow world raises it.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from time import perf_counter
from typing import Any, Protocol, TypeVar

from sweptbox import World
from sweptbox.definitions.limits import MemoryClaim, unlimited
from sweptbox.definitions.queries import Query
from sweptbox.definitions.steps import Step
from sweptbox.errors import SweptboxError
from sweptbox_client.wire.errors import StorageFailed
from sweptbox_client.wire.replies import WorldSummary
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.hosted_world import WORLD_BYTES, CachedStep, HostedWorld
from sweptbox_server.hosting.jobs import HostedQueries, HostedStep
from sweptbox_server.hosting.persistence import REPLAY_ERRORS, Persistence
from sweptbox_server.hosting.registry import Registry
from sweptbox_server.hosting.reply_data import ReplyData, describe_world
from sweptbox_server.hosting.scheduler import Cancellations, Cost, Job, Scheduler
from sweptbox_server.options import ServerOptions
from sweptbox_server.storage.database import REMEDY
from sweptbox_server.storage.journal import WorldChange

COMPACTIONS_AT_ONCE = 2  # Each snapshot takes memory while it is written.
NO_RESERVATION: nullcontext[MemoryClaim] = nullcontext(unlimited)
log = logging.getLogger("sweptbox")


class Lookahead(Job, Protocol):
    """Long work that plays copies of a world, and leaves the world as it is: a rollout or a search."""

    @property
    def nbytes(self) -> int:
        """The most memory that it takes."""


T = TypeVar("T")
LookaheadT = TypeVar("LookaheadT", bound=Lookahead)


class HostedWorlds:
    """The worlds of a host, by id. Use it from the event loop only."""

    def __init__(self, options: ServerOptions, budget: Budget, scheduler: Scheduler) -> None:
        self.limits = options.limits
        self._budget = budget
        self._scheduler = scheduler
        self._registry: Registry[HostedWorld] = Registry("world", budget)
        self._salvage = options.salvage
        self._persistence: Persistence | None = None
        if options.state_dir:
            self._persistence = Persistence(options.state_dir, self.limits, scheduler, salvage=options.salvage)
        self._cancellations = Cancellations(options.max_step_seconds)
        self._compactions = asyncio.Semaphore(COMPACTIONS_AT_ONCE)
        self._total_ticks = 0

    @property
    def free_bytes(self) -> int:
        """What is left of the memory budget."""
        return self._budget.free_bytes

    def summaries(self) -> list[WorldSummary]:
        """Returns a line for each world, without waiting for any."""
        return [self._registry.get(id).summary() for id in self._registry]

    def status(self) -> dict[str, float]:
        """Returns the figures for the metrics."""
        bodies = sum(self._registry.get(id).body_count for id in self._registry)
        return {"worlds": len(self._registry), "bodies": bodies, "ticks_total": self._total_ticks}

    async def read(self, id: str, reader: Callable[[HostedWorld], T], cost: Cost = Cost.LIGHT) -> T:
        """Returns what `reader` makes of a world, which nothing changes meanwhile."""
        async with self._registry.lock(id):
            hosted = await self._get(id)
            return await self._scheduler.run(max(cost, hosted.cost), reader, hosted)

    async def step(
        self,
        id: str,
        step: Step,
        cost: Cost = Cost.LIGHT,
        growth_bytes: int = 0,
        describe: Callable[[World], ReplyData] | None = None,
    ) -> ReplyData:
        """Runs a step. Returns the data of its state, or else what `describe` makes of the world afterwards.

        Its edits of bodies add at most `growth_bytes`. Those of the level claim their memory as they are worked out.
        """
        with self._cancellations.track(id) as signal:
            async with self._registry.lock(id):
                hosted = await self._get(id)
                cached = hosted.cached_step
                if cached and cached.expect_tick == step.expect_tick:
                    reply = await self._scheduler.run(Cost.ORDINARY, cached.reply_to, step)
                    if reply is not None:
                        return reply

                cost = max(cost, hosted.cost_of_step(step))
                world = await self._world_to_edit(hosted, cost, growth_bytes) if growth_bytes else hosted.world
                first_tick = world.tick
                has_edits = step.edit_count > 0
                reservation = self._budget.reserve(0, "the change") if has_edits else NO_RESERVATION
                with reservation as claim:
                    job = HostedStep(id, world, step, claim)
                    with self._keep_world_if_refused(hosted), self._cancellations.time_limit(signal):
                        await self._scheduler.run_job(signal, cost, job)
                    if has_edits or self._persistence:
                        change = WorldChange("step", (), step.model_dump(exclude_unset=True))
                        replayable = None if job.cancelled else change
                        await self._store(hosted, world, job.cached_step, replayable, job.seconds, claim)
                        if has_edits:
                            hosted.accept_edit(world, redefines_bodies=change.redefines_bodies)
                    ticks = world.tick - first_tick
                    hosted.accept_step(job.reply["events"], job.cached_step, ticks, job.seconds)
                    self._registry.put(id, hosted, hosted.size)  # While reserved, or a thread could claim its growth.
                self._total_ticks += ticks

                if describe:
                    return await self._scheduler.run(hosted.cost, describe, world)
                return job.reply

    async def query(self, id: str, queries: tuple[Query, ...], cost: Cost) -> ReplyData:
        """Answers queries: all of them, or the first ones if they are cancelled."""
        with self._cancellations.track(id) as signal:
            async with self._registry.lock(id):
                hosted = await self._get(id)
                job = HostedQueries(hosted.world, queries)
                cost = max(cost, min(hosted.cost, Cost.BRIEF))  # A few queries are quick in a large world too.
                with self._cancellations.time_limit(signal):
                    await self._scheduler.run_job(signal, cost, job)
                return job.reply

    async def look_ahead(
        self,
        id: str,
        begin: Callable[[World, MemoryClaim], LookaheadT],
        describe: Callable[[LookaheadT, bool], T],
        memory_label: str,
    ) -> T:
        """Runs a rollout or a search, and returns what `describe` makes of it and of whether it was cancelled.

        `begin` makes the job, and gets a claim for the levels that the job edits. `memory_label` names the job's
        own memory in the refusal, if the budget does not have that.
        """
        with self._cancellations.track(id) as signal:
            async with self._registry.lock(id):
                hosted = await self._get(id)
                with (
                    self._keep_world_if_refused(hosted),
                    self._cancellations.time_limit(signal),
                    self._budget.reserve(0, "the edited level") as claim,
                ):
                    job = await self._scheduler.run(Cost.ORDINARY, begin, hosted.world, claim)
                    with self._budget.reserve(job.nbytes, memory_label):
                        cancelled = await self._scheduler.run_job(signal, Cost.ORDINARY, job)
                        reply = await self._scheduler.run(Cost.ORDINARY, describe, job, cancelled)
                self._accept_unchanged(hosted, hosted.world)  # The copies have used its buffers.
                return reply

    def cancel(self, id: str | None = None) -> int:
        """Ends the running and waiting steps, queries, rollouts and searches of one world or of all. Counts them."""
        if id is not None:
            self._registry.get(id)  # Raises if there is none.
        return self._cancellations.cancel(id)

    async def edit(
        self, id: str, change: WorldChange, describe: Callable[[World, Any], T], cost: Cost, growth_bytes: int = 0
    ) -> T:
        """Applies a change that adds at most `growth_bytes`. Returns what `describe` makes of the world and result."""
        async with self._registry.lock(id):
            hosted = await self._get(id)
            began = perf_counter()
            cost = max(cost, hosted.cost)
            world = await self._world_to_edit(hosted, cost, growth_bytes)
            reply = await self._scheduler.run(cost, lambda: describe(world, change.apply(world)))
            with self._budget.reserve(0, "the change") as claim:
                await self._store(hosted, world, None, change, perf_counter() - began, claim)
            hosted.accept_edit(world, redefines_bodies=change.redefines_bodies)
            self._registry.put(id, hosted, hosted.size)
            return reply

    async def install(
        self,
        id: str,
        build: Callable[[World | None], World],
        describe: Callable[[str, World], ReplyData],
        cost: Cost,
        *,
        replace: bool,
    ) -> ReplyData:
        """Builds a world, and hosts it under an id. Returns what `describe` makes of the id and the new world.

        With `replace` the id may be taken: `build` then gets the old world, which stays until the new one is stored.
        """
        async with self._registry.lock(id):
            began = perf_counter()
            if not replace:
                self._registry.check_free(id)
            old_world = self._registry.get(id).world if id in self._registry else None
            if old_world is None:
                self._budget.check(WORLD_BYTES, "a new world")
            hosted = await self._scheduler.run_setup(
                max(cost, Cost.ORDINARY), lambda: HostedWorld(id, build(old_world))
            )
            with self._budget.reserve(hosted.size - self._registry.size(id), "the world"):
                await self._scheduler.load_kernels(hosted.world.settings.dimensions)
                reply = await self._scheduler.run(hosted.cost, describe, id, hosted.world)
                if self._persistence:
                    await self._persistence.save_snapshot(id, hosted.world)
            self._registry.put(id, hosted, hosted.size)
            log.info(
                "%s the world %s: %d bodies, %d edges, in %.3f s",
                "made" if old_world is None else "replaced",
                id,
                hosted.body_count,
                len(hosted.world.edges),
                perf_counter() - began,
            )
            return reply

    async def add_clone(self, id: str, clone: World) -> ReplyData:
        """Hosts a copy of another world under a new id, and returns the data of its state."""
        return await self.install(id, lambda _: clone, describe_world, Cost.LIGHT, replace=False)

    async def delete(self, id: str) -> None:
        """Cancels a world's long work, and deletes the world."""
        self._cancellations.cancel(id)
        async with self._registry.lock(id):
            self._registry.get(id)  # Raises if there is none.
            if self._persistence:
                await self._persistence.delete(id)
            self._registry.remove(id)
            log.info("deleted the world %s", id)

    async def recover(self) -> None:
        """Loads every stored world, even past the budget. One that cannot be loaded raises, except in a salvage."""
        if not self._persistence:
            return
        for id in await self._persistence.ids():
            try:
                hosted = await self._persistence.load(id, salvage=self._salvage)
            except StorageFailed:
                raise
            except REPLAY_ERRORS as error:
                fault = f"the stored world {id!r} cannot be brought back: {error}"
                if not self._salvage:
                    raise StorageFailed(f"{fault}; {REMEDY}") from None
                log.warning("%s; it is left out", fault)
                await self._persistence.back_up()
                await self._persistence.delete(id)
                continue
            await self._scheduler.load_kernels(hosted.world.settings.dimensions)
            self._registry.put(id, hosted, hosted.size)
        await self.compact_journals()
        log.info("brought back %d stored worlds", len(self._registry))

    async def close(self) -> None:
        """Closes the state folder, leaving no journal in it."""
        if self._persistence:
            await self.compact_journals()
            await self._persistence.close()

    async def compact_journals(self) -> None:
        """Replaces each journal by a snapshot, since a later version would replay it by its own physics."""
        if self._persistence:
            compactions = [self._compact_journal(self._persistence, id) for id in self._persistence.needs_snapshot]
            await asyncio.gather(*compactions)  # Side by side, so that a busy world holds up no other.

    async def _compact_journal(self, persistence: Persistence, id: str) -> None:
        with suppress(StorageFailed):  # The journal still holds everything.
            async with self._registry.lock(id), self._compactions:
                if id in self._registry and id in persistence.needs_snapshot:
                    hosted = await self._get(id)
                    await persistence.save_snapshot(id, hosted.world, hosted.cached_step)

    async def _get(self, id: str) -> HostedWorld:
        """Returns a world whose lock is held. A change that was not stored is undone here, by reading it back."""
        hosted = self._registry.get(id)
        if not hosted.has_unaccepted_change:
            return hosted
        if self._persistence:
            stored = await self._persistence.load(id)
            self._accept_unchanged(hosted, stored.world)
        else:  # A fault has left it part of the way, and there is nothing to go back to.
            hosted.accept_edit(hosted.world, redefines_bodies=True)
            self._registry.put(id, hosted, hosted.size)
        return hosted

    async def _world_to_edit(self, hosted: HostedWorld, cost: Cost, growth_bytes: int) -> World:
        """Returns the world itself, or a copy on which to try the edit if its result might not fit the budget."""
        # A world's arrays may double when they grow.
        if growth_bytes > 0 and 2 * (hosted.world.nbytes + growth_bytes) > self._budget.free_bytes:
            return await self._scheduler.run(cost, hosted.world.clone)
        return hosted.world

    async def _store(
        self,
        hosted: HostedWorld,
        world: World,
        cached_step: CachedStep | None,
        change: WorldChange | None,
        seconds: float,
        claim: MemoryClaim,
    ) -> None:
        """Stores a change that has been made to `world`. Refuses it if that is a copy that has outgrown the budget."""
        if world is not hosted.world:
            claim(world.nbytes - hosted.world.nbytes)
        if self._persistence:
            await self._persistence.save_change(hosted.id, world, cached_step, change, seconds)

    @contextmanager
    def _keep_world_if_refused(self, hosted: HostedWorld) -> Iterator[None]:
        """Accepts the world as unchanged if the core refuses the block's work, which has then undone itself."""
        try:
            yield
        except SweptboxError:
            self._accept_unchanged(hosted, hosted.world)
            raise

    def _accept_unchanged(self, hosted: HostedWorld, world: World) -> None:
        hosted.accept_unchanged(world)
        self._registry.put(hosted.id, hosted, hosted.size)
