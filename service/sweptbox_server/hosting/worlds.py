"""All the worlds of a host. A change takes its turn, fits the budget and is stored, or else leaves no trace."""

import logging
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any, TypeVar

from sweptbox import World
from sweptbox.definitions.steps import Rollout, Step
from sweptbox.errors import SweptboxError
from sweptbox.simulation.runs import Trial
from sweptbox_client.errors import StorageFailed
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.keeper import Keeper
from sweptbox_server.hosting.registry import Registry
from sweptbox_server.hosting.scheduler import Scheduler, Weight
from sweptbox_server.hosting.timed_step import TimedStep
from sweptbox_server.hosting.views import Plain, describe_state
from sweptbox_server.hosting.world_entry import ITEM_BYTES, WORLD_BYTES, HostedWorld, Retry
from sweptbox_server.options import Options
from sweptbox_server.storage.journal import Change

T = TypeVar("T")
log = logging.getLogger("sweptbox")


class Worlds:
    def __init__(self, options: Options, budget: Budget, scheduler: Scheduler) -> None:
        self.limits, self._budget, self._scheduler = options.limits, budget, scheduler
        self._registry: Registry[HostedWorld] = Registry("world", budget)
        self._keeper = Keeper(options.state_dir, self.limits, scheduler) if options.state_dir else None
        self._ticks = 0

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

    async def step(self, id: str, step: Step, weight: Weight = Weight.LIGHT, growth: int = 0) -> Plain:
        """Runs a step, whose edits add at most `growth` bytes."""
        async with self._registry.turn(id):
            hosted = await self._get(id)
            if hosted.retry and hosted.retry.is_repeated_by(step):
                return hosted.retry.reply
            world, tick, edits = hosted.world, hosted.world.tick, step.edit_count
            if edits:
                weight = max(weight, hosted.weight)
                world = await self._world_to_edit(hosted, weight, growth)
            work = TimedStep(id, world, step)
            await self._scheduler.finish(max(weight, hosted.step_weight), work)
            retry = None if step.expect_tick is None else Retry(step, work.reply)
            if edits or self._keeper:
                change = Change("step", (), step.model_dump(exclude_unset=True))
                await self._store(hosted, world, retry, change, work.seconds)
                if edits:
                    hosted.edited(world, redefines=change.redefines)
            hosted.stepped(work.reply["events"], retry, world.tick - tick, work.seconds)
            self._registry.put(id, hosted, hosted.size)
            self._ticks += world.tick - tick
            return work.reply

    async def rollout(self, id: str, rollout: Rollout) -> list[Plain]:
        async with self._registry.turn(id):
            hosted = await self._get(id)
            trial = await self._scheduler.run(
                Weight.ORDINARY, Trial, hosted.world.simulation, hosted.world.limits, rollout
            )
            with self._budget.reserve(trial.reported * ITEM_BYTES, "the reply (`select` fewer bodies)"):
                await self._scheduler.finish(Weight.ORDINARY, trial)
                return await self._scheduler.run(
                    Weight.ORDINARY, lambda: [describe_state(id, state) for state in trial.result()]
                )

    async def edit(
        self, id: str, change: Change, describe: Callable[[World, Any], T], weight: Weight, growth: int = 0
    ) -> T:
        """Applies a change that adds at most `growth` bytes."""
        async with self._registry.turn(id):
            hosted, began = await self._get(id), perf_counter()
            weight = max(weight, hosted.weight)
            world = await self._world_to_edit(hosted, weight, growth)
            result = await self._scheduler.run(weight, lambda: describe(world, change.apply(world)))
            await self._store(hosted, world, None, change, perf_counter() - began)
            hosted.edited(world, redefines=change.redefines)
            self._registry.put(id, hosted, hosted.size)
            return result

    async def _world_to_edit(self, hosted: HostedWorld, weight: Weight, growth: int) -> World:
        """The world itself, or near the end of the budget a copy on which to try an edit."""
        # A world's arrays may double when they grow.
        if growth > 0 and 2 * (hosted.world.nbytes + growth) > self._budget.room:
            return await self._scheduler.run(weight, hosted.world.clone)
        return hosted.world

    async def _store(
        self, hosted: HostedWorld, world: World, retry: Retry | None, change: Change, seconds: float
    ) -> None:
        """Stores a change that has been made, unless it was made on a copy that is too large for the budget."""
        with self._budget.reserve(0 if world is hosted.world else world.nbytes - hosted.world.nbytes, "the change"):
            if self._keeper:
                await self._keeper.record(hosted.id, world, retry, change, seconds)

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
            began, weight = perf_counter(), max(weight, Weight.ORDINARY)
            if not replace:
                self._registry.check_free(id)
            old = self._registry.get(id).world if id in self._registry else None
            self._budget.check(0 if old is not None else WORLD_BYTES, "a new world")
            hosted = await self._scheduler.run(weight, lambda: HostedWorld(id, build(old)))
            with self._budget.reserve(hosted.size - self._registry.size(id), "the world"):
                await self._scheduler.warm(hosted.world.settings.dimensions)
                reply = await self._scheduler.run(hosted.weight, describe, hosted.world)
                if self._keeper:
                    await self._keeper.save(id, hosted.world)
            self._registry.put(id, hosted, hosted.size)
            verb, sizes = "made" if old is None else "replaced", (hosted.body_count, len(hosted.world.edges))
            log.info("%s the world %s: %d bodies, %d edges, in %.3f s", verb, id, *sizes, perf_counter() - began)
            return reply

    async def adopt(self, id: str, world: World) -> Plain:
        """Hosts a finished world under a new id."""
        return await self.install(
            id, lambda _: world, lambda new: describe_state(id, new.state()), Weight.LIGHT, replace=False
        )

    async def delete(self, id: str) -> None:
        async with self._registry.turn(id):
            self._registry.get(id)
            if self._keeper:
                await self._keeper.delete(id)
            self._registry.drop(id)
            log.info("deleted the world %s", id)

    async def recover(self) -> None:
        """Brings back every stored world, even past the budget. One that cannot come back stops the start."""
        if not self._keeper:
            return
        for id in await self._keeper.ids():
            try:
                hosted = await self._keeper.load(id)
            except (SweptboxError, ValueError) as error:
                raise StorageFailed(f"the stored world {id!r} cannot be brought back: {error}") from None
            await self._scheduler.warm(hosted.world.settings.dimensions)
            self._registry.put(id, hosted, hosted.size)
        await self._fold_journals(self._keeper)
        log.info("brought back %d stored worlds", len(self._registry))

    async def close(self) -> None:
        if self._keeper:
            await self._fold_journals(self._keeper)
            await self._keeper.close()

    async def _fold_journals(self, keeper: Keeper) -> None:
        """Replaces each journal by a snapshot, since a later version would replay it by its own physics."""
        for id in [id for id in self._registry if id in keeper.journaled]:
            with suppress(StorageFailed):  # The journal still holds everything.
                async with self._registry.turn(id):
                    hosted = await self._get(id)
                    await keeper.save(id, hosted.world, hosted.retry)

    async def _get(self, id: str) -> HostedWorld:
        """Gets a world. A change that was not stored is undone here, by reading the world back."""
        hosted = self._registry.get(id)
        if hosted.is_stale:
            hosted = await self._keeper.load(id) if self._keeper else HostedWorld(id, hosted.world)
            self._registry.put(id, hosted, hosted.size)
        return hosted
