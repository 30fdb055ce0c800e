"""Joins a Ray cluster, or starts a private one that addresses only loopback."""

import logging
import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from sweptbox_client.wire.errors import Unavailable
from sweptbox_server.options import is_loopback

LOCAL = "local"
NAMESPACE = "sweptbox"
log = logging.getLogger("sweptbox")


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Joins Ray for the block. Use it on the main thread, before Ray is imported. Only a local Ray ends with it."""
    if not find_spec("ray"):
        raise Unavailable("Ray is not installed; install Sweptbox with its extra: pip install 'sweptbox[ray]'")
    os.environ.setdefault("RAY_DEDUP_LOGS", "0")  # It would merge lines about different worlds.
    with tempfile.TemporaryDirectory(prefix="sweptbox-ray-") as home, ExitStack() as stack:
        if address == LOCAL or is_loopback(address.rpartition(":")[0].strip("[]")):
            _keep_to_loopback()
        import ray

        stack.callback(_leave, _descendants())
        try:
            with _private_home(home) if address == LOCAL else nullcontext():
                ray.init(address, namespace=NAMESPACE, include_dashboard=False, logging_level=logging.WARNING)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise Unavailable(f"Ray cannot be joined at {address!r}: {error}") from None
        log.info("joined Ray at %s", ray.get_runtime_context().gcs_address)
        yield


def _keep_to_loopback() -> None:
    """Makes Ray use only loopback addresses.

    Whatever its name says, the second variable holds on Linux too. Without it Ray listens on the machine's own address,
    which it finds by aiming a socket at a public DNS server.
    """
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    from ray._private import ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise Unavailable("Ray was imported before it could be kept to loopback; import it after joining")


@contextmanager
def _private_home(home: str) -> Iterator[None]:
    """Gives Ray a home folder with a ray_bootstrap_config.yaml, without which it asks cloud metadata addresses."""
    Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
    changes = {
        "HOME": home,
        "USERPROFILE": home,
        # The kernels and the user's own packages stay where they are.
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "PYTHONUSERBASE": site.getuserbase(),
    }
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)


def _descendants() -> set[psutil.Process]:
    """Returns the processes that this one has started, and theirs."""
    return set(psutil.Process().children(recursive=True))


def _leave(earlier_processes: set[psutil.Process]) -> None:
    """Shuts Ray down and kills the processes that it started, which would otherwise linger."""
    import ray

    started = _descendants() - earlier_processes
    ray.shutdown()
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
