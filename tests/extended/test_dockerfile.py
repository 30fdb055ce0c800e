import subprocess
import sysconfig
from pathlib import Path


def test_the_dockerfile_passes_the_linter():
    hadolint = Path(sysconfig.get_path("scripts")) / "hadolint"
    linted = subprocess.run([hadolint, Path(__file__).parents[2] / "Dockerfile"], capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout
