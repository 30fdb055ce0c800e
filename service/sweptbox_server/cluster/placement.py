"""Which actor owns an id, and where it stores its worlds. Stored folders depend on both, so neither may change."""

from hashlib import blake2b
from pathlib import Path

from sweptbox_client.errors import StorageFailed
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.storage.database import FILE_NAME


def actor_index(id: str, count: int) -> int:
    return int.from_bytes(blake2b(id.encode(errors="replace"), digest_size=8).digest()) % count


def new_id_for_actor(index: int, count: int) -> str:
    """Draws an id that belongs to this actor, in `count` tries on average."""
    return next(id for id in iter(new_id, None) if actor_index(id, count) == index)


def actor_folder(state_dir: Path, index: int, count: int) -> Path:
    return state_dir / f"actor-{index}-of-{count}"


def check_folder(state_dir: Path, count: int | None) -> None:
    """Refuses a folder whose worlds this many actors, or a single process (None), would not find."""
    if count and (state_dir / FILE_NAME).exists():
        raise StorageFailed(f"{state_dir} holds the worlds of a single process; leave out --ray, or use another folder")
    for folder in state_dir.glob("actor-*-of-*"):
        if (stored := folder.name.rpartition("-")[2]) != str(count):
            raise StorageFailed(
                f"{state_dir} holds the worlds of {stored} Ray actors; "
                f"give --ray with --ray-actors {stored}, or use another folder"
            )
