"""A `Host` as a Ray actor."""

import asyncio
import logging
import os
from typing import Any

from sweptbox.errors import SweptboxError
from sweptbox_client.codec import encode
from sweptbox_client.errors import Lost, Unavailable
from sweptbox_server.cli.serve import prepare_process
from sweptbox_server.cluster.ledger import Ledger
from sweptbox_server.cluster.placement import actor_folder, check_folder
from sweptbox_server.hosting.calls import Call, Reply, refusal
from sweptbox_server.hosting.host import Host
from sweptbox_server.options import Options, half_the_memory

# These say everything about what they make, so they may take a lost id. A level would get default settings.
WHOLE = {"worlds.restore", "envs.restore"}
MAKING = {"worlds.load_level", *WHOLE}
log = logging.getLogger("sweptbox")


class HostActor:
    """Ray runs every method, the constructor too, on one event loop, and the constructor again after a death."""

    def __init__(self, index: int, settings: dict[str, Any], actors_per_node: int) -> None:
        self._index, self._settings, self._actors_per_node = index, settings, actors_per_node
        self._starting = asyncio.get_running_loop().create_task(self._start())

    async def settings(self) -> dict[str, Any]:
        return self._settings

    async def failure(self) -> str | None:
        """Waits for the start, and says why it failed, if it did."""
        return await self._starting

    async def status(self) -> dict[str, float]:
        if not self._starting.done() or self._starting.result():
            return {}
        return await self._host.status() | {"lost": sum(len(ledger.lost) for ledger in self._ledgers.values())}

    async def stop(self) -> None:
        if not await self._starting:
            await self._host.stop()

    async def call(self, call: Call) -> Reply:
        if failure := await self._starting:
            return refusal(Unavailable(f"Ray actor {self._index} could not start: {failure}"))
        table, _, name = call.operation.partition(".")
        ledger = self._ledgers.get(table)
        if ledger and call.target in ledger.lost and call.operation not in WHOLE:
            if name != "delete":
                return refusal(self._lost(call.target))
            ledger.remove(call.target)
            return Reply(204, call.accept, encode(None, call.accept))
        reply = await self._host.call(call)
        if ledger and reply.status < 300:
            if made := call.target if call.operation in MAKING else call.new_id:
                ledger.add(made)
                self._forget_idle_batches()
            elif name == "delete":
                ledger.remove(call.target)
        return reply

    async def _start(self) -> str | None:
        try:
            options = self._own_options()
            prepare_process(options)
            self._host = host = Host(options)
            await host.start()
            prefix = f"{self._index}-of-{options.ray_actors}"
            self._ledgers = {
                "worlds": Ledger(f"{prefix}/worlds/", (world["id"] for world in host.worlds.summaries())),
                "envs": Ledger(f"{prefix}/envs/", ()),
            }
        except Exception as error:
            log.error("could not start: %s", error, exc_info=not isinstance(error, SweptboxError))
            return str(error) or repr(error)
        log.info("actor %d of %d is ready, in process %d", self._index, options.ray_actors, os.getpid())
        return None

    def _own_options(self) -> Options:
        """With this actor's folder, and its share of the budget."""
        options = Options(**self._settings)
        count, folder = options.ray_actors, options.state_dir
        if folder:
            check_folder(folder, count)
            folder = actor_folder(folder, self._index, count)
        is_given = "max_memory_bytes" in self._settings
        share = options.max_memory_bytes // count if is_given else half_the_memory() // self._actors_per_node
        return options.model_copy(update={"state_dir": folder, "max_memory_bytes": share})

    def _forget_idle_batches(self) -> None:
        """The host frees them without a call."""
        ledger = self._ledgers["envs"]
        for id in ledger.held - {batch["id"] for batch in self._host.batches.summaries()}:
            ledger.remove(id)

    def _lost(self, id: str) -> Lost:
        return Lost(
            f"{id!r} was lost when Ray actor {self._index} died; create it again, restore a snapshot, or delete it. "
            "Worlds come back only from a --state-dir that every node can reach, and environments never do"
        )
