"""The one class that hosts worlds: a call goes in, a reply comes out."""

import asyncio
import logging
from typing import Any

from sweptbox.errors import SweptboxError
from sweptbox_client.codec import encode
from sweptbox_client.errors import QuotaExceeded
from sweptbox_server.hosting.batches import Batches
from sweptbox_server.hosting.budget import Budget
from sweptbox_server.hosting.calls import Call, Reply, refusal
from sweptbox_server.hosting.operations import Operation
from sweptbox_server.hosting.reading import read_request
from sweptbox_server.hosting.scheduler import Scheduler, weigh
from sweptbox_server.hosting.worlds import Worlds
from sweptbox_server.options import Options
from sweptbox_server.routes.environments import ENVS
from sweptbox_server.routes.worlds import LEVELS, WORLDS

TABLES = WORLDS, LEVELS, ENVS
OPERATIONS = {operation.key: operation for table in TABLES for operation in table.operations.values()}
log = logging.getLogger("sweptbox")


class Host:
    """Lives on one event loop. Calls wait until `start` has finished."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.budget = Budget(options.max_memory_bytes)
        self.scheduler = Scheduler()
        self.worlds = Worlds(options, self.budget, self.scheduler)
        self.batches = Batches(options, self.budget, self.scheduler)
        self._ready, self._running = asyncio.Event(), 0

    async def start(self) -> None:
        """Loads or compiles the 2D kernels, and brings back the stored worlds."""
        await self.scheduler.warm(2)
        await self.worlds.recover()
        self._ready.set()

    async def stop(self) -> None:
        await self.worlds.close()
        self.scheduler.close()

    async def status(self) -> dict[str, float]:
        """Figures for the health check and the metrics."""
        memory = {"memory_used_bytes": self.budget.used, "memory_budget_bytes": self.budget.most}
        hosted = self.worlds.status() | self.batches.status()
        return {"ready": self._ready.is_set(), "calls_running": self._running, **memory, **hosted}

    async def call(self, call: Call) -> Reply:
        """Never raises: an error is a reply too."""
        await self._ready.wait()
        operation = OPERATIONS[call.operation]
        self._running += 1
        try:
            request = await self.scheduler.run(weigh(call.size), read_request, operation, call)
            return _reply(operation, await operation.run(self, call, request), call.accept)
        except SweptboxError as error:
            log.info("refused %s of %r: %s: %r", call.operation, call.target[:80], error.code, str(error)[:300])
            return refusal(error)
        except MemoryError:
            log.exception("ran out of memory in %s of %r", call.operation, call.target[:80])
            return refusal(QuotaExceeded("the server ran out of memory; ask for less, or delete some worlds"))
        except Exception:
            log.exception("failed in %s of %r", call.operation, call.target[:80])
            return refusal(SweptboxError("the server has a fault, which its log describes; please report it"))
        finally:
            self._running -= 1


def _reply(operation: Operation, result: Any, encoding: str) -> Reply:
    if isinstance(operation.gives, str):
        return Reply(operation.status, operation.gives, result)
    return Reply(operation.status, encoding, encode(result, encoding))
