"""Keeps track of the worlds that a benchmark makes on a server, so that it leaves none behind."""

import secrets
from typing import Any

from sweptbox.errors import SweptboxError
from sweptbox_client import Client, RemoteWorld
from sweptbox_client.errors import Unreachable

SETUP_SECONDS = 60  # The longest wait for a reply through the client


class OwnWorlds:
    """Makes worlds on a server, and deletes them when it is closed."""

    def __init__(self, url: str, token: str) -> None:
        self._client = Client(url, token=token, timeout=SETUP_SECONDS)
        self._ids: list[str] = []

    def create(self, **fields: Any) -> RemoteWorld:
        """Makes a world, with the keywords of `Client.create_world`."""
        return self._client.create_world(self._new_id(), **fields)

    def clone(self, world: RemoteWorld) -> RemoteWorld:
        """Makes a copy of a world."""
        return world.clone(self._new_id())

    def _new_id(self) -> str:
        """Returns an id that is noted before its world is made, since Ctrl-C may come before the reply."""
        self._ids.append(f"bench-{secrets.token_hex(6)}")
        return self._ids[-1]

    def close(self) -> None:
        """Deletes the worlds if it can: the figures still matter when the server has gone down under the load."""
        with self._client:
            while self._ids:
                try:
                    self._client.world(self._ids.pop(0)).delete()
                except Unreachable:
                    return  # Each of the others would wait as long.
                except SweptboxError:
                    continue
