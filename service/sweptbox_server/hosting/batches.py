"""All the environments of a host. A change takes its turn and fits the budget, and an idle batch is freed."""

import dataclasses
import logging
import zlib
from collections.abc import Callable
from time import thread_time
from typing import TypeVar

from sweptbox.definitions.environments import Outcome
from sweptbox.definitions.limits import Claim
from sweptbox.errors import Conflict
from sweptbox.tasks.catalogue import AnyEnvironments, Catalogue
from sweptbox_client.codec import JSON
from sweptbox_client.raw_arrays import pack_array
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.registry import Registry, new_id
from sweptbox_server.hosting.scheduler import Scheduler, Weight
from sweptbox_server.hosting.views import Plain, describe_state
from sweptbox_server.messages.environments import Actions, BatchChange, LevelChange, Restart
from sweptbox_server.options import Options

T = TypeVar("T")
QUICK_SECONDS = 0.002  # A batch steps on the event loop while its steps take less.
UNIT_BODY_TICKS = 2**13
log = logging.getLogger("sweptbox")


class HostedBatch:
    """A hosted batch of environments, with its revision, its size and its last retryable change."""

    def __init__(self, id: str, batch: AnyEnvironments, revision: int) -> None:
        self.id = id
        self.batch = batch
        self.revision = revision
        self.size = batch.nbytes
        self.last: tuple[BatchChange, Outcome] | None = None
        self.origin: tuple[bytes, int] | None = None
        """The digest of the snapshot that it was restored from, and its revision then."""
        self.nonce = new_id()  # Of its list of levels
        self.weight = Weight.ORDINARY  # Of a step

    def summary(self) -> Plain:
        """Its line in the list of batches. It reads nothing that a step changes, so it needs no turn."""
        batch = self.batch
        options = self.batch.options
        actions = self.batch.interface.action_space
        return {
            "id": self.id,
            "task": options.task,
            "num_envs": len(batch),
            "observation_size": batch.observation_size,
            "action_count": int(actions.bounds[1] - actions.bounds[0]) + 1 if actions.kind == "Discrete" else 0,
            "level_count": batch.level_count,
            **batch.interface.model_dump(),
            "autoreset_mode": options.autoreset_mode,
            "revision": self.revision,
            "bytes": self.size,
        }

    def details(self) -> Plain:
        return self.summary() | {"warnings": self.batch.warnings}

    def sighting(self, index: int, after: int | None) -> Plain:
        """The reply to `watch`, shaped like a world's. Only the newest event of an episode is kept."""
        world = self.batch.world(index)
        number, cursor, newest = self.batch.latest(index, world)
        unseen = cursor - after if after is not None and after <= cursor else min(cursor, 1)
        events = newest if unseen else []
        now = world.state()
        level = f"{self.nonce}-{number}"
        active = zlib.crc32(world.simulation.scene["colliders"]["active"].tobytes())
        revisions = {"level_revision": level, "bodies_revision": f"{level}-{len(world)}-{active}"}
        state = describe_state(self.id, dataclasses.replace(now, events=events))
        return state | revisions | {"cursor": cursor, "missed": unseen - len(events)}

    def describe(self, outcome: Outcome, encoding: str) -> Plain:
        arrays = {name: pack_array(array, encoding) for name, array in outcome._asdict().items()}
        return {"revision": self.revision, **arrays}


class Slices:
    """A step of a batch as the scheduler's resumable work. One unit of it is several environments."""

    def __init__(self, batch: AnyEnvironments, request: Actions) -> None:
        self.turn = batch.begin(request.numbers)
        self._unit = max(UNIT_BODY_TICKS // batch.body_ticks, 1)
        self.seconds = 0.0  # Of work, without the waits between slices

    def advance(self, units: int, /) -> bool:
        began = thread_time()
        finished = self.turn.advance(units * self._unit)
        self.seconds += thread_time() - began
        return finished


class Batches:
    def __init__(self, options: Options, budget: Budget, scheduler: Scheduler) -> None:
        self.limits = options.limits
        self._budget = budget
        self._scheduler = scheduler
        self._registry: Registry[HostedBatch] = Registry("batch of environments", budget, options.env_idle_seconds)
        self._steps, self.catalogue = 0, Catalogue(options.task, 1, self.limits)

    def summaries(self) -> list[Plain]:
        return [self._registry.get(id).summary() for id in self._registry]

    def status(self) -> dict[str, float]:
        count = sum(len(self._registry.get(id).batch) for id in self._registry)
        return {"environments": count, "environment_steps_total": self._steps}

    async def read(self, id: str, look: Callable[[HostedBatch], T], weight: Weight, *, keep_alive: bool = False) -> T:
        async with self._registry.turn(id, keep_alive=keep_alive):
            return await self._scheduler.run(weight, look, self._registry.get(id))

    async def install(self, id: str, build: Callable[[Claim], AnyEnvironments], digest: bytes | None = None) -> Plain:
        """Builds a batch beside the one of that id, if any, and then puts it in its place.

        Only one from a snapshot, which has a `digest`, may replace another. The same again changes nothing.
        """
        async with self._registry.turn(id):
            if digest is None:
                self._registry.check_free(id)
            elif id in self._registry and (old := self._registry.get(id)).origin == (digest, old.revision):
                return old.details()
            freed = self._registry.size(id)
            revision = self._registry.get(id).revision + 1 if id in self._registry else 0

            def claim(size: int) -> None:
                self._budget.check(size - freed, "the batch of environments")

            hosted = HostedBatch(id, await self._scheduler.build(Weight.BULKY, build, claim), revision)
            claim(hosted.size)
            hosted.origin = (digest, revision) if digest else None
            self._registry.put(id, hosted, hosted.size)
            log.info("made the environments %s: %d of %s", id, len(hosted.batch), hosted.batch.options.task)
            return hosted.details()

    async def set_levels(self, id: str, request: LevelChange) -> Plain:
        async with self._registry.turn(id):
            hosted = self._registry.get(id)

            def claim(size: int) -> None:
                self._budget.check(size - hosted.size, "the levels")

            await self._scheduler.run(Weight.BULKY, hosted.batch.set_levels, request.levels, request.weights, claim)
            hosted.revision, hosted.last, hosted.size = hosted.revision + 1, None, hosted.batch.nbytes
            hosted.nonce = hosted.nonce if request.levels is None else new_id()
            self._registry.put(id, hosted, hosted.size)
            return hosted.details()

    async def look(self, id: str, encoding: str) -> Plain:
        async with self._registry.turn(id):
            hosted = self._get(id, encoding)
            return hosted.describe(await self._scheduler.run(hosted.weight, hosted.batch.look), encoding)

    async def change(self, id: str, request: Actions | Restart, encoding: str) -> Plain:
        async with self._registry.turn(id):
            hosted = self._get(id, encoding)
            if request.expect_revision not in (None, hosted.revision):
                if hosted.last and hosted.last[0] == request:
                    return hosted.describe(hosted.last[1], encoding)
                raise Conflict(
                    f"expect_revision: the environments are at revision {hosted.revision}, not "
                    f"{request.expect_revision}; another client or process has changed them, so reset them to go on"
                )
            if isinstance(request, Actions):
                outcome = await self._step(hosted, request)
            else:
                arguments = request.seeds, request.levels, request.mask
                outcome = await self._scheduler.run(Weight.ORDINARY, hosted.batch.reset, *arguments)
            hosted.revision, hosted.last, hosted.size = hosted.revision + 1, (request, outcome), hosted.batch.nbytes
            self._registry.put(id, hosted, hosted.size)
            return hosted.describe(outcome, encoding)

    async def delete(self, id: str) -> None:
        async with self._registry.turn(id):
            self._registry.get(id)
            self._registry.drop(id)
            log.info("deleted the environments %s", id)

    def _get(self, id: str, encoding: str) -> HostedBatch:
        hosted = self._registry.get(id)
        if encoding == JSON:
            numbers = len(hosted.batch) * hosted.batch.observation_size
            self.limits.check("max_results", numbers, "numbers observed in one JSON reply (MessagePack has no limit)")
        return hosted

    async def _step(self, hosted: HostedBatch, request: Actions) -> Outcome:
        slices = Slices(hosted.batch, request)
        try:
            if hosted.weight is Weight.LIGHT:
                slices.advance(len(hosted.batch))
            else:
                await self._scheduler.finish(hosted.weight, slices)
        except Exception:  # Some environments have moved, so a retry must not run.
            hosted.revision = hosted.revision + 1
            hosted.last = None
            raise
        hosted.weight = Weight.LIGHT if slices.seconds < QUICK_SECONDS else Weight.ORDINARY
        self._steps += len(hosted.batch)
        return slices.turn.result()
