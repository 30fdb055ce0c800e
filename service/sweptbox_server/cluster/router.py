"""Stands where a `Host` would, and passes each call to the actor that owns its id. It keeps no state of its own."""

import asyncio
import dataclasses
import logging
import math
import pickle
from collections import Counter
from contextlib import suppress
from typing import Any

import ray
from pydantic import ConfigDict
from ray.exceptions import RayError

from sweptbox.definitions.limits import Limits
from sweptbox.errors import Conflict, InvalidInput, SweptboxError
from sweptbox_client.codec import decode, encode
from sweptbox_client.errors import Unavailable, WorkerDied
from sweptbox_server.cluster.actor import HostActor
from sweptbox_server.cluster.joining import LOCAL
from sweptbox_server.cluster.placement import new_id_of, owner
from sweptbox_server.hosting.calls import Call, Reply, refusal
from sweptbox_server.hosting.host import OPERATIONS
from sweptbox_server.hosting.reading import read_request
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.hosting.scheduler import Scheduler, weigh
from sweptbox_server.messages.worlds import Named
from sweptbox_server.options import Options

STATUS_SECONDS = 2
LISTINGS = {"worlds.worlds", "envs.environments"}
ACTOR_OPTIONS = {
    "lifetime": "detached",
    "get_if_exists": True,
    "scheduling_strategy": "SPREAD",
    "num_cpus": 0,  # So that they start on a cluster whose cores a trainer has reserved.
    "max_restarts": -1,
    "max_task_retries": 0,  # A step must never run twice.
    "max_concurrency": 10_000,  # Calls that wait for one busy world must not keep the others out.
    "enable_task_events": False,
}
log = logging.getLogger("sweptbox")


class OnlyId(Named):
    model_config = ConfigDict(extra="ignore")


# The operations that make something under an id which is not in their path.
NAMING = {key: dataclasses.replace(it, takes=OnlyId) for key, it in OPERATIONS.items() if "id" in it.takes.model_fields}


def shared_settings(options: Options) -> dict[str, Any]:
    """What the actors are made with, and so what every gateway must agree on."""
    names = {*Limits.model_fields, "ray_actors", "env_idle_seconds"} | options.model_fields_set & {"max_memory_bytes"}
    return options.model_dump(include=names) | {"state_dir": options.state_dir and str(options.state_dir.absolute())}


class Router:
    def __init__(self, options: Options) -> None:
        self._options, self._count, self._scheduler = options, options.ray_actors, Scheduler()
        self._actors: list[Any] = []
        self._ready = asyncio.Event()

    async def start(self) -> None:
        """Finds or makes the actors. One that cannot start is removed, so that the next attempt makes it anew."""
        try:
            # The first goes alone: a gateway that disagrees with it must leave no actor behind.
            self._actors = [await self._find(0), *await asyncio.gather(*map(self._find, range(1, self._count)))]
            failures = await asyncio.gather(*(actor.failure.remote() for actor in self._actors))
        except RayError as error:
            raise Unavailable(f"the Ray actors did not start; is this Sweptbox on every node? {error}") from None
        for actor, failure in zip(self._actors, failures, strict=True):
            if failure:
                ray.kill(actor)
        if any(failures):
            raise Unavailable(next(filter(None, failures)))
        self._ready.set()

    async def stop(self) -> None:
        """The actors go on without this gateway, unless their Ray ends with it."""
        if self._options.ray == LOCAL and self._ready.is_set():
            await asyncio.gather(*(actor.stop.remote() for actor in self._actors), return_exceptions=True)
        self._scheduler.close()

    async def status(self) -> dict[str, float]:
        """Sums over the actors that answer. One is enough to be ready, since its worlds need none of the others."""
        total: Counter[str] = Counter(ready=0)
        for status in await asyncio.gather(*map(_status, self._actors)):
            total.update(status)
        ready = self._ready.is_set() and total["ready"] > 0
        return {**total, "ready": ready, "actors": self._count, "actors_ready": total["ready"]}

    async def call(self, call: Call) -> Reply:
        """Never raises: an error is a reply too."""
        await self._ready.wait()
        if call.operation in LISTINGS:
            return await self._list(call)
        if call.operation in NAMING:
            return await self._make(call)
        return await self._send(owner(call.target, self._count), call)

    async def _find(self, index: int) -> Any:
        wanted = shared_settings(self._options)
        actor = await asyncio.to_thread(self._get_or_make, index, wanted | {"log_level": self._options.log_level})
        found = await actor.settings.remote()
        for name in sorted({*wanted, *found} - {"log_level"}):
            if wanted.get(name) != found.get(name):
                raise Conflict(
                    f"--{name.replace('_', '-')} is {wanted.get(name, 'unset')} here, but {found.get(name, 'unset')} "
                    "for the actors that run on this Ray cluster; give the same, or stop them first"
                )
        return actor

    def _get_or_make(self, index: int, settings: dict[str, Any]) -> Any:
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        per_node = math.ceil(self._count / sum(node["Alive"] for node in nodes))
        kind: Any = ray.remote(HostActor)
        return kind.options(name=f"host-{index}", **ACTOR_OPTIONS).remote(index, settings, per_node)

    async def _send(self, index: int, call: Call) -> Reply:
        try:
            reply: Reply = await self._actors[index].call.remote(call)
        except RayError as error:
            log.warning("Ray actor %d gave no reply: %s", index, error)
            return refusal(
                WorkerDied(
                    f"Ray actor {index} died or cannot be reached, so this request may or may not have run, and it "
                    "was not sent again; wait for the actor's restart, then check, or repeat a step with expect_tick"
                )
            )
        except (RecursionError, pickle.PicklingError):
            return refusal(InvalidInput("the message is nested too deeply"))
        return reply

    async def _list(self, call: Call) -> Reply:
        """Whole or not at all: a part would pass for the whole."""
        replies = await asyncio.gather(*(self._send(index, call) for index in range(self._count)))
        if refused := [reply for reply in replies if reply.status >= 400]:
            return refused[0]
        parts = [decode(reply.content, call.accept) for reply in replies]
        whole = {name: [item for part in parts for item in part[name]] for name in parts[0]}
        return replies[0]._replace(content=encode(whole, call.accept))

    async def _make(self, call: Call) -> Reply:
        """A clone stays with its original, unless the id that was asked for belongs to another actor."""
        home = owner(call.target, self._count) if call.target else None
        id = await self._named_id(call) or (new_id() if home is None else new_id_of(home, self._count))
        index, call = owner(id, self._count), call._replace(new_id=id)
        if home not in (None, index):
            original = await self._send(owner(call.target, self._count), Call("worlds.snapshot", call.target))
            if original.status >= 400:
                return original
            call = call._replace(original=original.content)
        return await self._send(index, call)

    async def _named_id(self, call: Call) -> str | None:
        """If it cannot be read, any actor will refuse the call, and in the words that a single process uses."""
        with suppress(SweptboxError):
            named: OnlyId = await self._scheduler.run(weigh(call.size), read_request, NAMING[call.operation], call)
            return named.id
        return None


async def _status(actor: Any) -> dict[str, Any]:
    with suppress(RayError, TimeoutError):
        return dict(await asyncio.wait_for(actor.status.remote(), STATUS_SECONDS))
    return {}
