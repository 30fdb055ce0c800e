"""A `Host` as a Ray actor."""

import asyncio
import logging
import os
import pickle
from collections.abc import Iterable
from typing import Any

import ray
from ray.experimental.internal_kv import _internal_kv_del, _internal_kv_list, _internal_kv_put

from sweptbox.errors import SweptboxError
from sweptbox_client.codec import encode
from sweptbox_client.errors import Lost, Unavailable
from sweptbox_server.cluster.placement import actor_folder, check_folder
from sweptbox_server.hosting.host import Context, Handler, Host
from sweptbox_server.hosting.process import prepare_process
from sweptbox_server.hosting.scheduler import Weight, weigh
from sweptbox_server.hosting.views import Plain
from sweptbox_server.options import Options, half_the_memory
from sweptbox_server.routes import environments, scenes, worlds
from sweptbox_server.storage.database import FolderInUse
from sweptbox_server.storage.journal import open_trusted_snapshot

NAMESPACE = b"sweptbox"


class Ledger:
    """The ids of one actor's worlds, or of its batches. Only making and deleting write to it; a step never does."""

    def __init__(self, prefix: str, present: Iterable[str]) -> None:
        self._prefix = prefix
        self.held = set[str]()
        self.lost = {key.decode().removeprefix(prefix) for key in _internal_kv_list(prefix, namespace=NAMESPACE)}
        for id in present:
            self.add(id)

    def add(self, id: str) -> None:
        if id not in self.held and id not in self.lost:
            _internal_kv_put(self._prefix + id, b"1", namespace=NAMESPACE)
        self.held.add(id)
        self.lost.discard(id)

    def remove(self, id: str) -> None:
        _internal_kv_del(self._prefix + id, namespace=NAMESPACE)
        self.held.discard(id)
        self.lost.discard(id)


RETRY_SECONDS = 2
log = logging.getLogger("sweptbox")


async def receive_clone(context: Context, id: str, snapshot: bytes) -> Plain:
    """The handler that finishes a clone whose original lives on another actor."""
    copy = await context.scheduler.run(Weight.BULKY, open_trusted_snapshot, snapshot, context.worlds.limits)
    return await context.worlds.add_clone(id, copy)


CREATING: set[Handler] = {worlds.create_world, worlds.clone, environments.create_environments}  # Named by `fields.id`
# These say everything about what they make, so they may take a lost id. A level would get default settings.
RESTORING: set[Handler] = {worlds.restore, environments.restore, receive_clone}
DELETING: set[Handler] = {worlds.delete, environments.delete}


class HostActor:
    """Wraps a host. Ray runs every method on one event loop, the constructor too, and that again after a death."""

    def __init__(self, index: int, settings: dict[str, Any], actors_per_node: int) -> None:
        self._index = index
        self._settings = settings
        self._actors_per_node = actors_per_node
        self._waiting_for: str | None = None  # What keeps it from starting, while it goes on trying
        self._has_tried = asyncio.Event()
        self._starting = asyncio.get_running_loop().create_task(self._start())

    async def settings(self) -> dict[str, Any]:
        return self._settings

    async def failure(self) -> str | None:
        """Waits for the first try at starting, and says why it failed, if it has failed for good."""
        await self._has_tried.wait()
        return self._starting.result() if self._starting.done() else None

    async def _obstacle(self) -> str | None:
        """Waits for the first try at starting, and says why it cannot serve now, if it cannot."""
        return await self.failure() or self._waiting_for

    async def status(self) -> dict[str, float]:
        if not self._starting.done() or self._starting.result():
            return {}
        return await self._host.status() | {"lost": sum(len(ledger.lost) for ledger in self._ledgers.values())}

    async def fold_journals(self) -> None:
        if not await self._obstacle():
            await self._host.fold_journals()

    async def stop(self) -> None:
        if not await self._obstacle():
            await self._host.stop()

    async def run(self, handler: Handler, pickled: bytes, size: int, accept: str) -> bytes | SweptboxError:
        """Runs a handler on pickled arguments. A refusal is returned, since Ray would wrap it as a fault."""
        if failure := await self._obstacle():
            return Unavailable(f"Ray actor {self._index} could not start: {failure}")
        arguments = await self._host.scheduler.build(weigh(size), pickle.loads, pickled)
        is_of_batch = handler.__module__ == environments.__name__ or handler is scenes.environment_scene
        id = arguments.get("id")
        ledger = self._ledgers["envs" if is_of_batch else "worlds"]
        if id in ledger.lost and handler not in RESTORING:
            if handler not in DELETING:
                return self._lost(id)
            ledger.remove(id)
            return encode(None, accept)
        try:
            content = await self._host.run(handler, arguments, size, accept)
        except SweptboxError as error:
            return error
        if handler in CREATING or handler in RESTORING or handler is worlds.load_level:
            ledger.add(arguments["fields"].id if handler in CREATING else id)
            self._forget_idle_batches()
        elif handler in DELETING:
            ledger.remove(id)
        return content

    async def _start(self) -> str | None:
        try:
            options = self._own_options()
            prepare_process(options)
            self._host = host = await self._open_host(options)
            await host.start()
            prefix = f"{self._index}-of-{options.ray_actors}"
            self._ledgers = {
                "worlds": Ledger(f"{prefix}/worlds/", (world["id"] for world in host.worlds.summaries())),
                "envs": Ledger(f"{prefix}/envs/", ()),
            }
        except Exception as error:
            log.error("could not start: %s", error, exc_info=not isinstance(error, SweptboxError))
            return str(error) or repr(error)
        finally:
            self._waiting_for = None
            self._has_tried.set()
        log.info("actor %d of %d is ready, in process %d", self._index, options.ray_actors, os.getpid())
        return None

    async def _open_host(self, options: Options) -> Host:
        """Makes the host. After a death it waits for the folder's lock, which the dead process may hold for a while."""
        while True:
            try:
                return Host(options)
            except FolderInUse as error:
                if not ray.get_runtime_context().was_current_actor_reconstructed:
                    raise
                if not self._waiting_for:
                    log.warning("actor %d is waiting for its folder: %s", self._index, error)
                self._waiting_for = f"its state folder {options.state_dir} is still locked; it keeps trying"
                self._has_tried.set()
            await asyncio.sleep(RETRY_SECONDS)

    def _own_options(self) -> Options:
        """The options, with this actor's folder and its share of the budget."""
        options = Options(**self._settings)
        count = options.ray_actors
        folder = options.state_dir
        if folder:
            check_folder(folder, count)
            folder = actor_folder(folder, self._index, count)
        is_given = "max_memory_bytes" in self._settings
        share = options.max_memory_bytes // count if is_given else half_the_memory() // self._actors_per_node
        return options.model_copy(update={"state_dir": folder, "max_memory_bytes": share})

    def _forget_idle_batches(self) -> None:
        """Drops from the ledger the batches that the host has freed as idle."""
        ledger = self._ledgers["envs"]
        for id in ledger.held - {batch["id"] for batch in self._host.batches.summaries()}:
            ledger.remove(id)

    def _lost(self, id: str) -> Lost:
        return Lost(
            f"{id!r} was lost when Ray actor {self._index} died; create it again, restore a snapshot, or delete it. "
            "Worlds come back only from a --state-dir that every node can reach, and environments never do"
        )
