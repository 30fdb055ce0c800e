"""Generated requests, good and bad, against the OpenAPI document."""

import subprocess
import sys

from servers import serving
from sweptbox_server.routes import examples

# Most requests go to a world that exists. It is deleted and its settings are replaced only under other ids.
CONFIGURATION = """
[dictionaries.worlds]
values = ["demo"]
[dictionaries.bodies]
values = ["player", "goal"]
[parameters]
"path.id" = { dictionary = "worlds", probability = 0.9 }
"path.body_id" = { dictionary = "bodies", probability = 0.7 }
[[operations]]
include-operation-id = "worlds.delete"
parameters = { "path.id" = "other" }
"""
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_request_gives_a_fault_or_a_reply_off_its_schema(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with serving("--max-ticks", 2000, "--max-cells", 100_000, "--max-picture-pixels", 256) as server:
        server.send("POST", "/v1/worlds", examples.WORLD)
        options = ["--checks", CHECKS, "--seed", "1", "--max-examples", "40", "--request-timeout", "120"]
        command = [sys.executable, "-m", "schemathesis.cli", "run", server.url + "/openapi.json", *options]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1200)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        assert 'operation="worlds.step",status="200"' in server.send("GET", "/metrics").content.decode()
