"""Which actor owns an id, and where it stores its worlds. Stored folders depend on both, so neither may change."""

from hashlib import blake2b
from pathlib import Path

from sweptbox_client.wire.errors import StorageFailed
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.storage.database import FILE_NAME


def actor_index(id: str, count: int) -> int:
    """Returns which of `count` actors owns an id."""
    digest = blake2b(id.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) % count


def new_id_for_actor(index: int, count: int) -> str:
    """Returns a random id that this actor owns, found in `count` tries on average."""
    while True:
        id = new_id()
        if actor_index(id, count) == index:
            return id


def actor_folder(state_dir: Path, index: int, count: int) -> Path:
    """Returns the subfolder of the state folder in which an actor stores its worlds."""
    return state_dir / f"actor-{index}-of-{count}"


def check_folder(state_dir: Path, count: int | None) -> None:
    """Refuses a folder whose worlds this many actors, or a single process (None), would not find."""
    if count and (state_dir / FILE_NAME).exists():
        raise StorageFailed(f"{state_dir} holds the worlds of a single process; leave out --ray, or use another folder")
    for folder in state_dir.glob("actor-*-of-*"):
        stored = folder.name.rpartition("-")[2]
        if stored != str(count):
            raise StorageFailed(
                f"{state_dir} holds the worlds of {stored} Ray actors; "
                f"give --ray with --ray-actors {stored}, or use another folder"
            )
