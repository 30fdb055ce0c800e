"""The types that openapi-typescript makes from the OpenAPI document. It needs Node.js and npm."""

import shutil
import subprocess
from pathlib import Path

PACKAGES = "openapi-typescript@7", "openapi-fetch@0", "typescript@5"
COMPILER_FLAGS = "--strict", "--noEmit", "--target", "es2022", "--module", "esnext", "--moduleResolution", "bundler"


def test_real_requests_compile_against_the_generated_types(server, tmp_path):
    (tmp_path / "openapi.json").write_bytes(server.send("GET", "/openapi.json").content)
    (tmp_path / "package.json").write_text("{}")
    shutil.copy(Path(__file__).with_name("requests.ts"), tmp_path)
    for command in [
        ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", *PACKAGES],
        ["node_modules/.bin/openapi-typescript", "openapi.json", "--output", "api.ts"],
        ["node_modules/.bin/tsc", *COMPILER_FLAGS, "requests.ts"],
    ]:
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert ended.returncode == 0, ended.stdout + ended.stderr
