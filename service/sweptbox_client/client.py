"""The connection to one server."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from sweptbox.definitions.bodies import Body
from sweptbox.levels.files import LevelInput, level_source
from sweptbox_client.environments import RemoteEnvironments
from sweptbox_client.transports import ApiCall, HttpTransport, omit_none
from sweptbox_client.wire.replies import BuiltinLevels, WorldList, WorldSummary, read_reply
from sweptbox_client.world import RemoteWorld


class Client:
    """A client of one server.

    `token` is `SWEPTBOX_TOKEN` by default. `timeout` is the seconds to wait for a reply; None waits for ever.
    """

    def __init__(
        self, url: str = "http://127.0.0.1:8000", *, token: str | None = None, timeout: float | None = 300
    ) -> None:
        if token is None:
            token = os.environ.get("SWEPTBOX_TOKEN", "").strip()
        self._server = HttpTransport(url, token, timeout)

    def create_world(
        self,
        id: str | None = None,
        *,
        level: LevelInput = None,
        bodies: Sequence[Body | Mapping[str, Any]] = (),
        **settings: Any,
    ) -> RemoteWorld:
        """Makes a world, which lives until it is deleted. The id is generated if left out."""
        source = None if level is None else level_source(level)
        fields = omit_none(id=id, level=source, bodies=bodies) | settings
        reply = self._server.send(ApiCall("create_world", "POST", "/v1/worlds", fields))
        return self.world(reply["id"])

    def world(self, id: str) -> RemoteWorld:
        """Returns the world of that id. It need not exist yet: `load_level` and `restore` make it."""
        return RemoteWorld(self._server, id)

    def worlds(self) -> list[WorldSummary]:
        """Returns a summary of every world on the server."""
        return read_reply(WorldList, self._server.send(ApiCall("worlds", "GET", "/v1/worlds"))).worlds

    def create_environments(self, id: str | None = None, **options: Any) -> RemoteEnvironments:
        """Makes a batch of environments with the fields of `EnvironmentOptions`. Closing it deletes it."""
        return RemoteEnvironments.create(self._server, id, options)

    def levels(self) -> dict[str, str]:
        """Returns the text of each built-in 2D level, by name."""
        return read_reply(BuiltinLevels, self._server.send(ApiCall("levels", "GET", "/v1/levels"))).levels

    def close(self) -> None:
        """Closes the idle connections. The worlds stay."""
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
