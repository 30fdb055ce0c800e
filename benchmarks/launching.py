"""Starts a benchmark's own server on loopback, and ends it."""

import http.client
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from sweptbox_server.bench.timing import require

HOST = "127.0.0.1"
START_SECONDS = 300
SWEPTBOX = ("sweptbox_server", "serve", "--log-level", "warning")


class Server(NamedTuple):
    url: str
    port: int
    process_id: int


@contextmanager
def serving(*command: str) -> Iterator[Server]:
    """Runs a Python module, without the options of whoever runs the benchmark, and waits until it is ready."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    plain = {name: text for name, text in os.environ.items() if not re.match("SWEPTBOX_(?!CACHE_DIR)", name)}
    with subprocess.Popen([sys.executable, "-m", *command, "--host", HOST, "--port", str(port)], env=plain) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(port):
                require(process.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start")
                time.sleep(0.1)
            yield Server(f"http://{HOST}:{port}", port, process.pid)
        finally:
            process.terminate()


def _is_ready(port: int) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection(HOST, port, timeout=60)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
