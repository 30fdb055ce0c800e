"""All the worlds of a host. A change takes its turn, fits the budget and is stored, or else leaves no trace."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from time import perf_counter
from typing import Any, Protocol, TypeVar

from sweptbox import World
from sweptbox.definitions.limits import Claim, unlimited
from sweptbox.definitions.queries import Query
from sweptbox.definitions.steps import Step
from sweptbox.errors import SweptboxError
from sweptbox_client.errors import StorageFailed
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.cancellations import Cancellations
from sweptbox_server.hosting.hosted_world import WORLD_BYTES, CachedStep, HostedWorld
from sweptbox_server.hosting.jobs import CANCELLED, HostedQueries, TimedStep
from sweptbox_server.hosting.persistence import REPLAY_ERRORS, Persistence
from sweptbox_server.hosting.registry import Registry
from sweptbox_server.hosting.scheduler import Cancellable, Scheduler, Weight
from sweptbox_server.hosting.views import Plain, describe_state
from sweptbox_server.options import Options
from sweptbox_server.storage.database import REMEDY
from sweptbox_server.storage.journal import WorldChange

T = TypeVar("T")
FOLDED_AT_ONCE = 2  # Each snapshot takes memory while it is written.
NO_RESERVATION: nullcontext[Claim] = nullcontext(unlimited)
log = logging.getLogger("sweptbox")


class Exploration(Cancellable, Protocol):
    """Long work on copies of a world: a rollout or a search."""

    @property
    def nbytes(self) -> int:
        """The most memory that it takes."""


Work = TypeVar("Work", bound=Exploration)


class HostedWorlds:
    def __init__(self, options: Options, budget: Budget, scheduler: Scheduler) -> None:
        self.limits = options.limits
        self._budget = budget
        self._scheduler = scheduler
        self._registry: Registry[HostedWorld] = Registry("world", budget)
        self._salvage = options.salvage
        folder = options.state_dir
        self._persistence = Persistence(folder, self.limits, scheduler, salvage=self._salvage) if folder else None
        self._cancellations = Cancellations(options.max_step_seconds)
        self._folding = asyncio.Semaphore(FOLDED_AT_ONCE)
        self._ticks = 0

    @property
    def room(self) -> int:
        """Bytes that are left of the budget."""
        return self._budget.room

    def summaries(self) -> list[Plain]:
        return [self._registry.get(id).summary() for id in self._registry]

    def status(self) -> dict[str, float]:
        bodies = sum(self._registry.get(id).body_count for id in self._registry)
        return {"worlds": len(self._registry), "bodies": bodies, "ticks_total": self._ticks}

    async def read(self, id: str, look: Callable[[HostedWorld], T], weight: Weight = Weight.LIGHT) -> T:
        """Runs `look` in the world's turn, with at least this weight; a large world makes it heavier."""
        async with self._registry.turn(id):
            hosted = await self._get(id)
            return await self._scheduler.run(max(weight, hosted.weight), look, hosted)

    async def step(
        self,
        id: str,
        step: Step,
        weight: Weight = Weight.LIGHT,
        growth: int = 0,
        describe: Callable[[World], Plain] | None = None,
    ) -> Plain:
        """Runs a step, and gives its state or what `describe` makes of the world then.

        Its edits of bodies add at most `growth` bytes. Those of the level claim theirs as they are worked out.
        """
        with self._cancellations.signal(id) as signal:
            async with self._registry.turn(id):
                hosted = await self._get(id)
                if reply := await self._repeated(hosted, step):
                    return reply
                tick = hosted.world.tick
                edits = step.edit_count
                weight = max(weight, hosted.cost_of_step(step))
                world = await self._world_to_edit(hosted, weight, growth) if growth else hosted.world
                with self._budget.reserve(0, "the change") if edits else NO_RESERVATION as claim:
                    work = TimedStep(id, world, step, claim)
                    with self._refusable(hosted), self._cancellations.time_limit(signal):
                        await self._scheduler.finish_unless(signal, weight, work)
                    if edits or self._persistence:
                        change = WorldChange("step", (), step.model_dump(exclude_unset=True))
                        repeatable = None if work.cancelled else change
                        await self._store(hosted, world, work.retry, repeatable, work.seconds, claim)
                        if edits:
                            hosted.accept_edit(world, redefines=change.redefines)
                    hosted.accept_step(work.reply["events"], work.retry, world.tick - tick, work.seconds)
                    self._registry.put(id, hosted, hosted.size)  # While reserved, or a thread could claim its growth.
                self._ticks += world.tick - tick
                return await self._scheduler.run(hosted.weight, describe, world) if describe else work.reply

    async def query(self, id: str, queries: tuple[Query, ...], weight: Weight) -> Plain:
        """Answers queries in the world's turn, or as many as there is time for if they are cancelled."""
        with self._cancellations.signal(id) as signal:
            async with self._registry.turn(id):
                hosted = await self._get(id)
                work = HostedQueries(hosted.world, queries)
                with self._cancellations.time_limit(signal):
                    await self._scheduler.finish_unless(signal, max(weight, min(hosted.weight, Weight.BRIEF)), work)
                return work.reply

    async def _repeated(self, hosted: HostedWorld, step: Step) -> Plain | None:
        """The reply that a step got before, if it was the world's last change."""
        if not (hosted.retry and hosted.retry.expect_tick == step.expect_tick):
            return None
        return await self._scheduler.run(Weight.ORDINARY, hosted.retry.reply_to, step)

    @contextmanager
    def _refusable(self, hosted: HostedWorld) -> Iterator[None]:
        """Goes on with the world as it is if the core refuses the block's work, which then has undone itself."""
        try:
            yield
        except SweptboxError:
            self._unchanged(hosted, hosted.world)
            raise

    def _unchanged(self, hosted: HostedWorld, world: World) -> None:
        hosted.accept_unchanged(world)
        self._registry.put(hosted.id, hosted, hosted.size)

    async def explore(
        self, id: str, begin: Callable[[World, Claim], Work], describe: Callable[[Work], Plain], what: str
    ) -> Plain:
        """Runs a rollout or a search in the world's turn. `what` names its memory, should the budget not have that.

        `begin` gets a claim for the levels that the work edits.
        """
        with self._cancellations.signal(id) as signal:
            async with self._registry.turn(id):
                hosted = await self._get(id)
                with (
                    self._refusable(hosted),
                    self._cancellations.time_limit(signal),
                    self._budget.reserve(0, "the edited level") as claim,
                ):
                    work = await self._scheduler.run(Weight.ORDINARY, begin, hosted.world, claim)
                    with self._budget.reserve(work.nbytes, what):
                        is_cancelled = await self._scheduler.finish_unless(signal, Weight.ORDINARY, work)
                        news = CANCELLED if is_cancelled else {}
                        reply = await self._scheduler.run(Weight.ORDINARY, describe, work) | news
                self._unchanged(hosted, hosted.world)  # The copies have used its buffers.
                return reply

    def cancel(self, id: str | None = None) -> int:
        """Ends the running and waiting steps, queries, rollouts and searches of one world or of all. Counts them."""
        if id is not None:
            self._registry.get(id)
        return self._cancellations.cancel(id)

    async def edit(
        self, id: str, change: WorldChange, describe: Callable[[World, Any], T], weight: Weight, growth: int = 0
    ) -> T:
        """Applies a change that adds at most `growth` bytes."""
        async with self._registry.turn(id):
            hosted = await self._get(id)
            began = perf_counter()
            weight = max(weight, hosted.weight)
            world = await self._world_to_edit(hosted, weight, growth)
            result = await self._scheduler.run(weight, lambda: describe(world, change.apply(world)))
            with self._budget.reserve(0, "the change") as claim:
                await self._store(hosted, world, None, change, perf_counter() - began, claim)
            hosted.accept_edit(world, redefines=change.redefines)
            self._registry.put(id, hosted, hosted.size)
            return result

    async def _world_to_edit(self, hosted: HostedWorld, weight: Weight, growth: int) -> World:
        """The world itself, or near the end of the budget a copy on which to try an edit."""
        # A world's arrays may double when they grow.
        if growth > 0 and 2 * (hosted.world.nbytes + growth) > self._budget.room:
            return await self._scheduler.run(weight, hosted.world.clone)
        return hosted.world

    async def _store(
        self,
        hosted: HostedWorld,
        world: World,
        retry: CachedStep | None,
        change: WorldChange | None,
        seconds: float,
        claim: Claim,
    ) -> None:
        """Stores a change that has been made, unless it was made on a copy that is too large for the budget."""
        if world is not hosted.world:
            claim(world.nbytes - hosted.world.nbytes)
        if self._persistence:
            await self._persistence.record(hosted.id, world, retry, change, seconds)

    async def install(
        self,
        id: str,
        build: Callable[[World | None], World],
        describe: Callable[[World], Plain],
        weight: Weight,
        *,
        replace: bool,
    ) -> Plain:
        """Builds a world beside the one of that id, if any, and then puts it in its place."""
        async with self._registry.turn(id):
            began = perf_counter()
            weight = max(weight, Weight.ORDINARY)
            if not replace:
                self._registry.check_free(id)
            old = self._registry.get(id).world if id in self._registry else None
            self._budget.check(0 if old is not None else WORLD_BYTES, "a new world")
            hosted = await self._scheduler.build(weight, lambda: HostedWorld(id, build(old)))
            with self._budget.reserve(hosted.size - self._registry.size(id), "the world"):
                await self._scheduler.warm(hosted.world.settings.dimensions)
                reply = await self._scheduler.run(hosted.weight, describe, hosted.world)
                if self._persistence:
                    await self._persistence.save(id, hosted.world)
            self._registry.put(id, hosted, hosted.size)
            verb = "made" if old is None else "replaced"
            sizes = (hosted.body_count, len(hosted.world.edges))
            log.info("%s the world %s: %d bodies, %d edges, in %.3f s", verb, id, *sizes, perf_counter() - began)
            return reply

    async def add_clone(self, id: str, world: World) -> Plain:
        """Hosts a finished world under a new id."""
        return await self.install(
            id, lambda _: world, lambda new: describe_state(id, new.state()), Weight.LIGHT, replace=False
        )

    async def delete(self, id: str) -> None:
        self._cancellations.cancel(id)
        async with self._registry.turn(id):
            self._registry.get(id)
            if self._persistence:
                await self._persistence.delete(id)
            self._registry.drop(id)
            log.info("deleted the world %s", id)

    async def recover(self) -> None:
        """Brings back every stored world, even past the budget. One that cannot come back stops the start."""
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
                await self._persistence.keep_copy()
                await self._persistence.delete(id)
                continue
            await self._scheduler.warm(hosted.world.settings.dimensions)
            self._registry.put(id, hosted, hosted.size)
        await self.fold_journals()
        log.info("brought back %d stored worlds", len(self._registry))

    async def close(self) -> None:
        if self._persistence:
            await self.fold_journals()
            await self._persistence.close()

    async def fold_journals(self) -> None:
        """Replaces each journal by a snapshot, since a later version would replay it by its own physics."""
        if self._persistence:  # Side by side, so that a busy world holds up no other.
            await asyncio.gather(*(self._fold(self._persistence, id) for id in list(self._persistence.journaled)))

    async def _fold(self, keeper: Persistence, id: str) -> None:
        with suppress(StorageFailed):  # The journal still holds everything.
            async with self._registry.turn(id), self._folding:
                if id in self._registry and id in keeper.journaled:
                    hosted = await self._get(id)
                    await keeper.save(id, hosted.world, hosted.retry)

    async def _get(self, id: str) -> HostedWorld:
        """Gets a world. A change that was not stored is undone here, by reading the world back."""
        hosted = self._registry.get(id)
        if hosted.is_stale and self._persistence:
            self._unchanged(hosted, (await self._persistence.load(id)).world)
        elif hosted.is_stale:  # A fault has left it part of the way, and there is nothing to go back to.
            hosted.accept_edit(hosted.world, redefines=True)
            self._registry.put(id, hosted, hosted.size)
        return hosted
