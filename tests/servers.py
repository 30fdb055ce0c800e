"""Real servers on loopback, and a plain HTTP client that shares no code with ours."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

COMMAND = [sys.executable, "-m", "sweptbox_server"]
CHECKED_COMMAND = [sys.executable, "-P", str(Path(__file__).parent / "server" / "checked_server.py")]
ROOM = "##########\n#        #\n#        #\n#        #\n# P  o  G#\n##########\n"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


def send(url, method, path, body=None, headers=None):
    data = json.dumps(body).encode() if isinstance(body, dict | list) else body
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=300)) as connection:
        connection.request(method, path, data, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


def environment(**variables):
    """Without the options of whoever runs the tests."""
    kept = {name: text for name, text in os.environ.items() if not re.match("SWEPTBOX_(?!CACHE_DIR)", name)}
    return kept | variables


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Server:
    def __init__(self, process, log_path):
        self.process = process
        self._log_path = log_path
        self.url = "http://127.0.0.1:" + self.wait_for_log(r"is at http://\S+:(\d+);")[1]

    @property
    def log(self):
        return self._log_path.read_text()

    def wait_for_log(self, pattern):
        wait_for(lambda: re.search(pattern, self.log) or self.process.poll() is not None)
        found = re.search(pattern, self.log)
        assert found, self.log
        return found

    def send(self, method, path, body=None, headers=None):
        return send(self.url, method, path, body, headers)


@contextmanager
def serving(*flags, **variables):
    """A ready `sweptbox serve` on a free port, which checks each reply against its model. It must log no traceback."""
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        command = [*CHECKED_COMMAND, "serve", "--port", "0", *map(str, flags)]
        process = subprocess.Popen(command, stderr=log, env=environment(**variables))
        try:
            server = Server(process, Path(log.name))
            wait_for(lambda: server.send("GET", "/health").status == 200)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
        assert "Traceback" not in server.log, server.log.partition("Traceback")[2][:4000]


def refused(reply, status, *named):
    assert (reply.status, reply.headers["Content-Type"]) == (status, "application/problem+json"), reply.content
    assert reply.json["status"] == status
    assert all(name in reply.json["detail"] for name in named), reply.json["detail"]
    return reply.json["code"]


def crowd(count):
    """A world that is slow to step: balls that bounce in a box."""
    side = int(count**0.5) + 1
    size = side * 12 + 12
    walls = [[-9, -9, size + 18, 9], [-9, size, size + 18, 9], [-9, 0, 9, size], [size, 0, 9, size]]
    ball = {"radius": 4, "response": "bounce"}
    bodies = [
        ball | {"position": [12 + n % side * 12, 12 + n // side * 12], "velocity": [n % 7 * 20 - 60, n % 5 * 30 - 60]}
        for n in range(count)
    ]
    return {"gravity": [0, 0], "level": {"solids": [{"rect": wall} for wall in walls]}, "bodies": bodies}


def running(server):
    """How many calls the server has begun and not yet answered."""
    return int(float(re.search(rb"^sweptbox_calls_running (\S+)", server.send("GET", "/metrics").content, re.M)[1]))
