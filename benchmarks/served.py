"""Workloads that need a server. Each starts its own on loopback, and ends it."""

import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import psutil
from fastapi import FastAPI
from launching import SWEPTBOX, serving
from twins import SameBits

from sweptbox import World
from sweptbox.definitions.steps import Step
from sweptbox_client import Client
from sweptbox_client.wire.replies import WorldState
from sweptbox_server.bench.load import LEVEL, STEP
from sweptbox_server.bench.own_worlds import OwnWorlds
from sweptbox_server.bench.remote import Target
from sweptbox_server.bench.timing import Workload, require
from sweptbox_server.routes.openapi import PathId

# With the options by which `sweptbox serve` spares uvicorn work.
OPTIONS = ("--app-dir", str(Path(__file__).parent), "--log-level", "warning")
LEAN = ("--no-access-log", "--no-proxy-headers", "--no-server-header")
CONNECTIONS = 16
SECONDS = 2

idle = FastAPI(openapi_url=None)


@idle.get("/health")
async def nothing() -> None:
    return None


@idle.post("/v1/worlds/{id}/step", response_model=WorldState)
async def no_step(id: PathId, fields: Step) -> WorldState:
    """FastAPI validates the request and writes the reply, as in any typed route, and nothing else happens."""
    return _reply()


@cache
def _reply() -> WorldState:
    world = World()
    world.load_level(LEVEL)
    state = world.step(**STEP)
    fields = state.tick, state.time, state.alpha, state.stopped, dict(state.bodies), state.events
    return WorldState(*fields, id="world", results=[], cancelled=False)


class SocketPlay(SameBits):
    def __init__(self) -> None:
        with ExitStack() as stack:
            super().__init__(url=stack.enter_context(serving(*SWEPTBOX)).url)
            self.stack = stack.pop_all()

    def close(self) -> None:
        with self.stack:
            super().close()


class ServerTime(Workload):
    """A workload of `bench --url`, timed by the processor time of the server alone."""

    def __init__(self, make: Callable[[Target], Workload]) -> None:
        with ExitStack() as stack:
            server = stack.enter_context(serving(*SWEPTBOX))
            worlds = stack.enter_context(closing(OwnWorlds(server.url, "")))
            self.work = stack.enter_context(closing(make(Target(server.url, "", worlds, seconds=math.inf))))
            self.unit = self.work.unit
            self.process = psutil.Process(server.process_id)
            self.stack = stack.pop_all()

    def clock(self) -> float:
        """Returns the server's processor seconds, which the system counts in hundredths."""
        times = self.process.cpu_times()
        return times.user + times.system

    def prepare(self) -> None:
        self.work.prepare()

    def run(self) -> int:
        return self.work.run()

    def check(self) -> None:
        self.work.check()

    def close(self) -> None:
        self.stack.close()


class Wrk(Workload):
    """One thread of wrk sends requests for a fixed time."""

    unit = "requests"
    one_core = False
    target: list[str]

    def __init__(self, *command: str) -> None:
        if not shutil.which("wrk"):
            sys.exit("the row `http` needs wrk, which most systems' package managers have; or name the other rows")
        self.stack = ExitStack()
        self.url = self.stack.enter_context(serving(*command)).url

    def post_steps(self, id: str) -> None:
        script = Path(self.stack.enter_context(tempfile.TemporaryDirectory())) / "step.lua"
        script.write_text(
            f"wrk.method = 'POST'\nwrk.body = '{json.dumps(STEP)}'\nwrk.headers['Content-Type'] = 'application/json'\n"
        )
        self.target = ["-s", str(script), f"{self.url}/v1/worlds/{id}/step"]

    def run(self) -> int:
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", *self.target]
        self.output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
        self.count = int(self.output.split(" requests in")[0].split()[-1])
        return self.count

    def check(self) -> None:
        require(self.count and not re.search("Non-2xx|Socket errors", self.output), f"requests failed:\n{self.output}")

    def close(self) -> None:
        self.stack.close()


class IdleSteps(Wrk):
    """A route with the models of `step`, which gives the same reply every time."""

    def __init__(self) -> None:
        super().__init__("uvicorn", "served:idle", *OPTIONS, *LEAN)
        self.post_steps("world")


class JsonSteps(Wrk):
    """Every connection steps the same small world by a tick, with inputs."""

    def __init__(self) -> None:
        super().__init__(*SWEPTBOX)
        self.world = self.stack.enter_context(Client(self.url)).create_world(level=LEVEL)
        self.post_steps(self.world.id)

    def prepare(self) -> None:
        self.world.reset()

    def check(self) -> None:
        super().check()
        uncounted = self.world.state().tick - self.count  # Those that were under way when wrk stopped
        require(0 <= uncounted <= CONNECTIONS, f"the world's tick is {uncounted} off the number of replies")
