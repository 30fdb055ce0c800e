"""The released client, taken from the repository's history, against today's server."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from servers import environment, serving

RELEASE = "5613ce9"
TOKEN = "open-sesame"
HERE = Path(__file__).parent


def test_every_verb_of_the_released_client_works(tmp_path):
    archive = tmp_path / "release.zip"
    subprocess.run(["git", "archive", "--output", archive, RELEASE, "core", "service"], cwd=HERE.parents[1], check=True)
    with ZipFile(archive) as files:
        files.extractall(tmp_path)
    variables = environment(PYTHONPATH=os.pathsep.join(str(tmp_path / name) for name in ("core", "service")))
    with serving("--max-upload-bytes", 100_000, SWEPTBOX_TOKEN=TOKEN) as server:
        command = [sys.executable, HERE / "released_client_calls.py", server.url, TOKEN, tmp_path]
        ended = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
        assert ended.returncode == 0, ended.stderr
