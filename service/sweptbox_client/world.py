"""A world on a server, with the methods of a local `World`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sweptbox.definitions.bodies import Body
from sweptbox.definitions.levels import Report, Solid
from sweptbox.definitions.queries import Hit, Query, RayHits
from sweptbox.definitions.steps import Input, PlanPart
from sweptbox.errors import InvalidInput
from sweptbox.levels.files import LevelInput, level_source
from sweptbox_client.errors import QueriesCancelled
from sweptbox_client.transports import ApiCall, HttpTransport, SocketTransport, Transport, omit_none
from sweptbox_client.wire import replies
from sweptbox_client.wire.codec import validate_id
from sweptbox_client.wire.replies import LevelReply, WatchReply, WorldDetails, WorldState, read_reply

Floats = NDArray[np.float64]
Names = Sequence[str]
Fields = Mapping[str, Any]


class RemoteWorld:
    """A world on a server, which a `Client` gives. Each method or property is one request."""

    def __init__(self, server: HttpTransport, id: str, transport: Transport | None = None) -> None:
        self.id = validate_id(id)
        self._server = server
        self._transport = transport or server
        self._path = f"/v1/worlds/{id}"

    def __repr__(self) -> str:
        return f"<RemoteWorld {self._server.url}{self._path}>"

    @contextmanager
    def connect(self) -> Iterator["RemoteWorld"]:
        """Gives the same world over a socket, which is faster for many small calls."""
        with closing(SocketTransport(self._server, self._path + "/socket")) as socket:
            yield RemoteWorld(self._server, self.id, socket)

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self.state([]).tick

    @property
    def ids(self) -> list[str]:
        """The ids of the bodies, oldest first."""
        return list(self.state().bodies)

    @property
    def positions(self) -> Floats:
        """The bodies' positions as (n, dimensions), in the order of `ids`."""
        state = self.state()
        return _stack((body.position for body in state.bodies.values()), state.settings.dimensions)

    @property
    def velocities(self) -> Floats:
        """The bodies' velocities as (n, dimensions), in the order of `ids`."""
        state = self.state()
        return _stack((body.velocity for body in state.bodies.values()), state.settings.dimensions)

    def load_level(self, level: LevelInput = None, /, **options: Any) -> Report:
        """Replaces the level and all bodies. Takes text, the bytes of a file or zip, a path, or a level object."""
        if isinstance(level, bytes):
            fields = {"data": level, **options}
        else:
            fields = level_source(level, options).model_dump(exclude_unset=True)
        return read_reply(Report, self._send("load_level", "POST", "/load-level", fields)["level"])

    def level(self) -> LevelReply:
        """Returns the report on the level, with its edges and boxes."""
        return read_reply(LevelReply, self._send("level", "GET", "/level"))

    def edit_level(self, erase: Sequence[Sequence[float]] = (), fill: Sequence[Solid | Fields] = ()) -> Report:
        """Cuts rects out of the level, and then joins solids to it. Returns the new report."""
        return read_reply(Report, self._send("edit_level", "PATCH", "/level", {"erase": erase, "fill": fill}))

    def step(
        self,
        ticks: int | None = None,
        *,
        elapsed: float | None = None,
        inputs: Mapping[str, Input | Mapping[str, Any]] | None = None,
        until: Names | None = None,
        select: Names | Fields | None = None,
        expect_tick: int | None = None,
        remove: Names | None = None,
        add: Sequence[Body | Fields] | None = None,
        update: Mapping[str, Fields] | None = None,
        erase: Sequence[Sequence[float]] | None = None,
        fill: Sequence[Solid | Fields] | None = None,
        queries: Sequence[Query | Fields] | None = None,
    ) -> WorldState:
        """Makes all of the edits or none, runs `ticks` (1 by default) or `elapsed` seconds, and answers the queries.

        With `expect_tick`, it is safe to send again.
        """
        fields = omit_none(
            ticks=ticks,
            elapsed=elapsed,
            inputs=inputs,
            until=until,
            select=select,
            expect_tick=expect_tick,
            remove=remove,
            add=add,
            update=update,
            erase=erase,
            fill=fill,
            queries=None if queries is None else _dump_queries(queries),
        )
        return read_reply(WorldState, self._send("step", "POST", "/step", fields))

    def rollout(
        self,
        plans: Sequence[Sequence[PlanPart | Mapping[str, Any]]],
        *,
        until: Names | None = None,
        select: Names | Fields | None = None,
    ) -> list[WorldState]:
        """Runs each plan on its own copy of the world."""
        reply = self._send("rollout", "POST", "/rollout", omit_none(plans=plans, until=until, select=select))
        return read_reply(replies.RolloutReply, reply).results

    def reach(
        self,
        body: str | None = None,
        targets: Names | None = None,
        avoid: Names | None = None,
        *,
        max_states: int | None = None,
        resolution: float | None = None,
    ) -> replies.ReachReply:
        """Finds a plan by which a body touches each body on the layers `targets`, and none on those of `avoid`."""
        fields = omit_none(body=body, targets=targets, avoid=avoid, max_states=max_states, resolution=resolution)
        return read_reply(replies.ReachReply, self._send("reach", "POST", "/reach", fields))

    def cancel(self) -> int:
        """Ends the world's running and waiting steps, queries, rollouts and searches early, and counts them."""
        request = ApiCall("cancel", "POST", self._path + "/cancel")  # over HTTP, since a socket is busy with the step
        return read_reply(replies.CancelReply, self._server.send(request)).count

    def query(self, *queries: Query | Mapping[str, Any]) -> list[list[Hit]]:
        """Returns the hits of each query. It raises `QueriesCancelled` rather than return only some."""
        reply = read_reply(
            replies.QueryReply, self._send("query", "POST", "/query", {"queries": _dump_queries(queries)})
        )
        if reply.cancelled:
            raise QueriesCancelled(
                f"the queries were cancelled, or ran out of the server's --max-step-seconds, after "
                f"{len(reply.results):,} of {len(queries):,}; ask fewer at a time"
            )
        return [result.hits for result in reply.results]

    def cast_rays(self, starts: ArrayLike, ends: ArrayLike, **filters: Any) -> RayHits:
        """Returns the nearest hit of each ray between two (n, dimensions) arrays.

        The filters are `mask`, `exclude` and `triggers`.
        """
        segments = _zip_columns(**{"from": starts, "to": ends})
        rays = [{"type": "ray", **filters, **segment} for segment in segments]
        return _as_ray_hits(self.query(*rays), np.asarray(ends, float))

    def state(self, select: Names | None = None) -> WorldDetails:
        """Returns the state, with `hash` and `settings`."""
        return read_reply(WorldDetails, self._send("state", "GET", "", omit_none(select=select)))

    def hash(self) -> str:
        """Returns a hash of all that a tick can read."""
        return read_reply(replies.HashReply, self._send("hash", "GET", "/hash")).hash

    def watch(self, after: int | None = None, select: Names | None = None) -> WatchReply:
        """Returns the state, with the events since the `cursor` of an earlier call, whoever stepped the world."""
        return read_reply(WatchReply, self._send("watch", "GET", "/watch", omit_none(after=after, select=select)))

    def checkpoint(self) -> None:
        """Makes the present the point that `reset` goes back to."""
        self._send("checkpoint", "POST", "/checkpoint")

    def reset(self) -> WorldState:
        """Goes back to just after creation, the last `load_level` or the last `checkpoint`."""
        return read_reply(WorldState, self._send("reset", "POST", "/reset"))

    def add(self, *bodies: Body | Mapping[str, Any]) -> list[str]:
        """Adds all of the bodies or none, and returns their ids."""
        return read_reply(replies.AddReply, self._send("add", "POST", "/bodies", {"bodies": bodies})).ids

    def add_many(
        self, body: Body | Mapping[str, Any], positions: ArrayLike, velocities: ArrayLike | None = None
    ) -> list[str]:
        """Adds a copy of a body at each of (n, dimensions) positions, and returns their generated ids."""
        fields = body.model_dump(exclude_unset=True) if isinstance(body, Body) else body
        if fields.get("id") is not None:
            raise InvalidInput("id: the copies of add_many get generated ids; leave it out")
        placements = _zip_columns(**omit_none(position=positions, velocity=velocities))
        return self.add(*({**fields, **placement} for placement in placements))

    def bodies(self) -> dict[str, Body]:
        """Returns the full definition of every body, by id."""
        return read_reply(replies.BodiesReply, self._send("bodies", "GET", "/bodies")).bodies

    def body(self, id: str) -> Body:
        """Returns the full definition of one body."""
        return read_reply(Body, self._send("body", "GET", "/bodies", body_id=id))

    def update(self, id: str, /, **changes: Any) -> Body:
        """Changes any fields of a body; `controller` merges."""
        return read_reply(Body, self._send("update", "PATCH", "/bodies", changes, body_id=id))

    def remove(self, id: str) -> None:
        """Removes a body."""
        self._send("remove", "DELETE", "/bodies", body_id=id)

    def snapshot(self) -> bytes:
        """Returns the whole world as bytes, for `restore` here or `World.from_snapshot` in process."""
        return bytes(self._send("snapshot", "GET", "/snapshot"))

    def restore(self, data: bytes) -> WorldState:
        """Replaces this world with a snapshot, or makes it from one."""
        request = ApiCall("restore", "PUT", self._path + "/snapshot", {"data": data})
        return read_reply(
            WorldState, self._server.send(request)
        )  # over HTTP, since it may exceed a socket's message limit

    def clone(self, id: str | None = None) -> "RemoteWorld":
        """Makes an independent copy on the same server."""
        reply = self._send("clone", "POST", "/clone", omit_none(id=id))
        return RemoteWorld(self._server, reply["id"])

    def image(self) -> bytes:
        """Returns a picture of the world, as PNG."""
        return bytes(self._send("image", "GET", "/image.png"))

    def delete(self) -> None:
        """Deletes the world. Nothing else does."""
        self._send("delete", "DELETE", "")

    def _send(
        self, operation: str, method: str, route: str, fields: Fields | None = None, body_id: str | None = None
    ) -> Any:
        """Sends a request to a route under this world's path, and returns the decoded reply."""
        path = self._path + route
        if body_id is not None:
            path += "/" + validate_id(body_id)
        return self._transport.send(ApiCall(operation, method, path, fields or {}, body_id))


def _dump_queries(queries: Sequence[Query | Fields]) -> list[Any]:
    """Returns queries as plain data. A model's `type` is a default, which the codec would leave out."""
    return [query.model_dump() if hasattr(query, "model_dump") else query for query in queries]


def _zip_columns(**columns: ArrayLike) -> list[dict[str, Any]]:
    """Returns the fields of each of n items, from an (n, dimensions) array for each field."""
    try:
        lists = [np.asarray(column, float).tolist() for column in columns.values()]
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
    except (TypeError, ValueError):
        raise InvalidInput(f"{' and '.join(columns)}: give arrays of the same shape, (n, dimensions)") from None


def _stack(vectors: Iterable[Any], dimensions: int) -> Floats:
    """Stacks vectors as (n, dimensions), read-only because writing would change nothing on the server."""
    array = np.array(list(vectors), float).reshape(-1, dimensions)
    array.flags.writeable = False
    return array


def _as_ray_hits(results: Sequence[Sequence[Hit]], ends: Floats) -> RayHits:
    """Gathers the results of ray queries into arrays."""
    nearest = []
    for hits, end in zip(results, ends, strict=True):
        if hits:
            nearest.append(hits[0])
        else:
            nearest.append(Hit(body=None, fraction=np.inf, point=end, normal=end * 0, inside=False))
    dimensions = ends.shape[-1]
    return RayHits(
        np.array([hit.fraction for hit in nearest], float),
        _stack((hit.point for hit in nearest), dimensions),
        _stack((hit.normal for hit in nearest), dimensions),
        np.array([hit.inside for hit in nearest], bool),
        [hit.body for hit in nearest],
    )
