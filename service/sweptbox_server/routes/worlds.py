"""The handlers of worlds. A handler's name is its `op` on the socket, and its docstring describes it in OpenAPI."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from sweptbox import Report, World
from sweptbox.definitions.bodies import Body
from sweptbox.definitions.limits import MemoryClaim
from sweptbox.definitions.reach import ReachRequest
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import LevelEdit, LevelEditStep, Rollout, Step
from sweptbox.levels.files import level_source
from sweptbox.search.searches import Search
from sweptbox.simulation.rollouts import RolloutJob
from sweptbox.simulation.templates import template_of
from sweptbox.storage.journal import WorldChange
from sweptbox_client.wire import replies
from sweptbox_client.wire.codec import OCTETS, encode, encode_reply, validate_id
from sweptbox_server.games.uploads import Upload
from sweptbox_server.hosting import reply_data
from sweptbox_server.hosting.host import Context
from sweptbox_server.hosting.hosted_world import LIGHT_BODIES, HostedWorld
from sweptbox_server.hosting.jobs import HostedQueries, HostedRays
from sweptbox_server.hosting.origins import check_replaceable, mark_origin
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.hosting.reply_data import ReplyData
from sweptbox_server.hosting.scheduler import Cost
from sweptbox_server.hosting.stepping import StepRequest
from sweptbox_server.messages.arrays import numbers_of
from sweptbox_server.messages.text_options import LevelOptions
from sweptbox_server.messages.worlds import (
    ArrayParameters,
    Copies,
    ImageParameters,
    LevelFile,
    NewClone,
    NewWorld,
    OneOrManyBodies,
    OpenRequest,
    PartialBody,
    QueryRequest,
    Rays,
    ReplyParameters,
    RestoreParameters,
    StateParameters,
    WatchParameters,
)
from sweptbox_server.routes import examples, replays
from sweptbox_server.routes.openapi import BodyId, PathId, SnapshotFile, download, example
from sweptbox_server.routes.operation import Operation
from sweptbox_server.routes.sockets import add_socket

router = APIRouter(prefix="/v1/worlds", tags=["worlds"], route_class=Operation)

# Upper bounds on the memory that a body takes, and on what a byte of its definition can add to that.
BODY_BYTES = 4096
GROWTH_PER_BYTE = 64


@router.post("", response_model=replies.LoadedState, status_code=201, openapi_extra=example(examples.WORLD))
async def create_world(context: Context, fields: NewWorld) -> ReplyData:
    """Make a world. It is refused with 409 if the id is taken."""

    def build(_: World | None) -> World:
        world = World(context.worlds.limits, **_settings_fields(fields))
        if fields.level is not None:
            world.load_level(fields.level)
        world.add(*fields.bodies)
        world.checkpoint()
        return world

    id = fields.id or new_id()
    await context.scheduler.load_kernels(fields.dimensions)
    return await context.worlds.install(id, build, reply_data.describe_loaded_world, context.cost, replace=False)


@router.get("")
async def worlds(context: Context) -> replies.WorldList:
    """List the worlds. It never waits for a running step."""
    return replies.WorldList(context.worlds.summaries())


@router.post("/{id}/step", response_model=replies.WorldState, openapi_extra=example(examples.STEP))
async def step(context: Context, id: PathId, fields: Step) -> bytes:
    """Run a world forward. Its edits happen first, all or none, and its queries are answered last.

    With `expect_tick` it runs only from that tick, and is safe to send again.
    """
    request = StepRequest(context.worlds, context.accept, context.cost, growth_bytes(context, len(fields.add)))
    return await request.step_one(id, fields)


@router.post("/{id}/query", response_model=replies.QueryReply, openapi_extra=example(examples.QUERIES))
async def query(context: Context, id: PathId, fields: QueryRequest) -> bytes:
    """Ask what rays, sweeps, points and shapes meet. Queries never change the world."""
    return await context.worlds.query(
        id, lambda world: HostedQueries(world, fields.queries, context.accept), context.cost
    )


@router.post("/{id}/cast-rays", response_model=replies.RaysReply, openapi_extra=example(examples.RAYS))
async def cast_rays(context: Context, id: PathId, fields: Rays) -> bytes:
    """Cast many rays. They come and go as arrays, which takes a small part of the time of as many queries."""
    return await context.worlds.query(id, lambda world: HostedRays(world, fields, context.accept), context.cost)


@router.post(
    "/{id}/load-level", response_model=replies.LoadedState, openapi_extra=example(examples.LEVEL, or_file=OCTETS)
)
async def load_level(
    context: Context, id: PathId, fields: LevelFile, options: Annotated[LevelOptions, Query()]
) -> ReplyData:
    """Load a level. It replaces the level and all bodies, goes back to tick 0, and makes the world if there is none.

    Send a level file as it is or a zip of a map and its companions, whatever the Content-Type, with options in the
    query string; or send the level object.
    """
    limits = context.worlds.limits
    chosen = {
        name: getattr(part, name) for part in (fields, options) for name in part.model_fields_set - {"data", "gravity"}
    }

    def build(old_world: World | None) -> World:
        settings = {} if old_world is None else _settings_fields(old_world.settings)
        if options.gravity is not None:
            settings["gravity"] = options.gravity
        world = World(limits, **settings)
        world.load_level(level_source(fields.data, chosen, limits))
        return world

    return await context.worlds.install(
        validate_id(id), build, reply_data.describe_loaded_world, context.cost, replace=True
    )


@router.post("/{id}/open", response_model=replies.OpenedState, openapi_extra=example(examples.FILES))
async def open(context: Context, id: PathId, fields: OpenRequest) -> ReplyData:
    """Make a world from a game's files, as `sweptbox show` does. Its settings suit the level and any `sweptbox.toml`.

    It replaces a world of that id, settings too. The report has an `origin`, by which a later call can name this world.
    """
    player: dict[str, Any] = {}

    def build(old_world: World | None) -> World:
        if old_world is not None and fields.expect_origin is not None:
            check_replaceable(old_world, fields.expect_origin)
        world, report, level = Upload(fields.files, fields.options, context.worlds.limits).open()
        mark_origin(world, report)
        player.update(level.options.get("player", {}))
        return world

    def describe(id: str, world: World) -> ReplyData:
        opened = {"level": reply_data.describe_report(world), "settings": world.settings.model_dump(), "player": player}
        return reply_data.describe_world(id, world, fields.select) | opened

    return await context.worlds.install(validate_id(id), build, describe, context.cost, replace=True)


@router.get("/{id}/level", response_model=replies.LevelReply)
async def level(context: Context, id: PathId) -> ReplyData:
    """Get the level. This is the report on how it was read, with its merged edges."""
    return await context.worlds.read(id, lambda hosted: reply_data.describe_level(hosted.world), Cost.ORDINARY)


@router.patch("/{id}/level", response_model=Report, openapi_extra=example(examples.LEVEL_EDIT))
async def edit_level(context: Context, id: PathId, fields: LevelEdit) -> bytes:
    """Edit the level. Rects are cut out of it, and then solids are joined to it. Bodies and the tick stay."""
    edits = LevelEditStep.model_construct(erase=fields.erase, fill=fields.fill)
    request = StepRequest(context.worlds, context.accept, context.cost, 0, reply_data.describe_report)
    return await request.step_one(id, edits)


@router.get("/{id}", response_model=replies.WorldDetails)
async def state(context: Context, id: PathId, fields: Annotated[StateParameters, Query()]) -> ReplyData:
    """Get a world's state. It comes with the hash and the settings."""
    return await context.worlds.read(id, lambda hosted: reply_data.describe_details(id, hosted.world, fields.select))


@router.get("/{id}/positions", response_model=replies.PositionsReply)
async def positions(context: Context, id: PathId, fields: Annotated[ArrayParameters, Query()]) -> bytes:
    """Get every body's position. They come as one array."""
    return await _read_vectors(context, id, "positions", fields)


@router.get("/{id}/velocities", response_model=replies.VelocitiesReply)
async def velocities(context: Context, id: PathId, fields: Annotated[ArrayParameters, Query()]) -> bytes:
    """Get every body's velocity. They come as one array."""
    return await _read_vectors(context, id, "velocities", fields)


@router.get("/{id}/hash")
async def hash(context: Context, id: PathId) -> replies.HashReply:
    """Get a world's hash. Worlds with the same hash go on alike, whatever their ids."""
    return await context.worlds.read(id, lambda hosted: replies.HashReply(hosted.world.hash()))


@router.get("/{id}/watch", response_model=replies.WatchReply)
async def watch(context: Context, id: PathId, fields: Annotated[WatchParameters, Query()]) -> ReplyData:
    """Look on while another client steps. The last 256 events are kept."""
    return await context.worlds.read(id, lambda hosted: hosted.watch(fields.after, fields.select))


@router.post("/{id}/reset", response_model=replies.WorldState)
async def reset(context: Context, id: PathId, fields: Annotated[ReplyParameters, Query()]) -> ReplyData:
    """Reset a world. It goes back to just after its creation, the last load-level or the last checkpoint."""
    change = WorldChange("reset")
    return await context.worlds.edit(
        id, change, lambda world, _: reply_data.describe_world(id, world, fields.select), Cost.ORDINARY
    )


@router.post("/{id}/checkpoint", response_model=replies.WorldState)
async def checkpoint(context: Context, id: PathId, fields: Annotated[ReplyParameters, Query()]) -> ReplyData:
    """Set a checkpoint. It makes the present the point that a reset goes back to."""
    change = WorldChange("checkpoint")
    # It grows by less than the world's own size, which is allowed for on top of any growth at all.
    return await context.worlds.edit(
        id, change, lambda world, _: reply_data.describe_world(id, world, fields.select), Cost.ORDINARY, growth_bytes=1
    )


@router.post("/{id}/bodies", status_code=201, openapi_extra=example(examples.BODY))
async def add(context: Context, id: PathId, fields: OneOrManyBodies) -> replies.AddReply:
    """Add bodies. Send one or a list; if any is refused, none is added."""
    change = WorldChange("add", fields.bodies)
    growth = growth_bytes(context, len(fields.bodies))
    return await context.worlds.edit(id, change, lambda _, ids: replies.AddReply(ids), context.cost, growth)


@router.post("/{id}/add-many", status_code=201, openapi_extra=example(examples.COPIES))
async def add_many(context: Context, id: PathId, fields: Copies) -> replies.AddReply:
    """Add copies of a body. Their positions and velocities come as arrays."""
    positions = numbers_of(fields.positions)
    velocities = None if fields.velocities is None else numbers_of(fields.velocities)
    change = WorldChange("add_many", (fields.body, positions, velocities))
    growth = growth_bytes(context, len(positions)) + len(positions) * template_of(fields.body).large_bytes
    cost = context.cost if len(positions) <= LIGHT_BODIES else max(context.cost, Cost.ORDINARY)
    return await context.worlds.edit(id, change, lambda _, ids: replies.AddReply(ids), cost, growth)


@router.get("/{id}/bodies", response_model=replies.BodiesReply)
async def bodies(context: Context, id: PathId) -> bytes:
    """Get every body. Each is whole, with its defaults filled in."""

    def reader(hosted: HostedWorld) -> bytes:
        return encode_reply(
            reply_data.describe_bodies(hosted.world), context.accept
        )  # They are read as they are encoded.

    return await context.worlds.read(id, reader, Cost.ORDINARY)


@router.get("/{id}/bodies/{body_id}")
async def body(context: Context, id: PathId, body_id: BodyId) -> Body:
    """Get a body. It is whole, with its defaults filled in."""
    return await context.worlds.read(id, lambda hosted: hosted.world.body(body_id))


@router.patch("/{id}/bodies/{body_id}", openapi_extra=example(examples.UPDATE))
async def update(context: Context, id: PathId, body_id: BodyId, fields: PartialBody) -> Body:
    """Change a body. Fields that are left out stay as they are, and `controller` merges."""
    change = WorldChange("update", [body_id], fields.root)
    growth = growth_bytes(context, new_bodies=0)
    updated: Body = await context.worlds.edit(id, change, lambda _, result: result, context.cost, growth)
    return updated


@router.delete("/{id}/bodies/{body_id}", status_code=204)
async def remove(context: Context, id: PathId, body_id: BodyId) -> None:
    """Remove a body. Triggers that it was in report `exit` with the next tick."""
    await context.worlds.edit(id, WorldChange("remove", [body_id]), lambda *_: None, Cost.LIGHT)


@router.post("/{id}/rollout", response_model=replies.RolloutReply, openapi_extra=example(examples.ROLLOUT))
async def rollout(context: Context, id: PathId, fields: Rollout) -> bytes:
    """Try plans. Each runs on its own copy of the world, which stays as it is."""

    def begin(world: World, claim: MemoryClaim) -> RolloutJob:
        return RolloutJob(world.simulation, world.limits, fields, claim)

    def describe(job: RolloutJob, cancelled: bool) -> ReplyData:
        results = [
            reply_data.describe_state(id, outcome, cancelled=number >= job.completed)
            for number, outcome in enumerate(job.result())
        ]
        return {"results": results, "cancelled": cancelled}

    reply = await context.worlds.look_ahead(id, begin, describe, "the reply (`select` fewer bodies)")
    return await context.scheduler.run(Cost.ORDINARY, encode, reply, context.accept)


@router.post("/{id}/reach", openapi_extra=example(examples.REACH))
async def reach(context: Context, id: PathId, fields: ReachRequest) -> replies.ReachReply:
    """Search for plans that take a body to its targets. The world stays as it is."""

    def begin(world: World, _: MemoryClaim) -> Search:
        return Search(world.simulation, world.limits, fields, max_bytes=context.worlds.free_bytes)

    def describe(search: Search, cancelled: bool) -> replies.ReachReply:
        return replies.ReachReply(**vars(search.result()), cancelled=cancelled)

    return await context.worlds.look_ahead(id, begin, describe, "the search (lower `max_states`)")


@router.post("/{id}/cancel")
async def cancel(context: Context, id: PathId) -> replies.CancelReply:
    """Cancel a world's long work. Each step, query, rollout or search that runs or waits ends early.

    It answers with what it has done, and with `cancelled: true`.
    """
    return replies.CancelReply(context.worlds.cancel(id))


@router.post("/{id}/clone", response_model=replies.WorldState, status_code=201, openapi_extra=example({}))
async def clone(context: Context, id: PathId, fields: NewClone) -> ReplyData:
    """Copy a world. The copy is independent, and has the same hash."""
    copy = await context.worlds.read(id, lambda hosted: hosted.world.clone())
    return await context.worlds.add_clone(fields.id or new_id(), copy, fields.select)


@router.get("/{id}/snapshot", **download(OCTETS))
async def snapshot(context: Context, id: PathId) -> bytes:
    """Save a world. The bytes hold everything, and every later version opens them."""
    return await context.worlds.read(id, lambda hosted: hosted.world.snapshot(), Cost.ORDINARY)


@router.put("/{id}/snapshot", response_model=replies.WorldState)
async def restore(
    context: Context, id: PathId, fields: SnapshotFile, guard: Annotated[RestoreParameters, Query()]
) -> ReplyData:
    """Restore a snapshot. It replaces the world, settings too, or makes the world if there is none."""

    def build(_: World | None) -> World:
        return World.from_snapshot(fields.data, context.worlds.limits)

    return await context.worlds.install(
        validate_id(id),
        build,
        reply_data.describe_world,
        context.cost,
        replace=True,
        expect_revision=guard.expect_revision,
    )


@router.get("/{id}/image.png", **download("image/png"))
async def image(context: Context, id: PathId, fields: Annotated[ImageParameters, Query()]) -> bytes:
    """Draw a world. The picture shows the solids, their merged edges, the triggers and the bodies."""
    return await context.worlds.read(id, lambda hosted: reply_data.draw_png(hosted.world, fields.view), Cost.BULKY)


@router.delete("/{id}", status_code=204)
async def delete(context: Context, id: PathId) -> None:
    """Delete a world. Its long work is cancelled first, and its id is free again."""
    await context.worlds.delete(id)


add_socket(router, "/{id}/socket", [*router.routes, *replays.router.routes])


def _settings_fields(settings: Settings) -> dict[str, Any]:
    """Returns the fields of `Settings`, without those of a subclass."""
    return settings.model_dump(include=set(Settings.model_fields))


async def _read_vectors(context: Context, id: str, name: str, fields: ArrayParameters) -> bytes:
    def reader(hosted: HostedWorld) -> bytes:
        return encode_reply(reply_data.describe_vectors(hosted.world, name, fields.ids, context.accept), context.accept)

    return await context.worlds.read(id, reader)


def growth_bytes(context: Context, new_bodies: int) -> int:
    """Returns the most memory by which a request that adds or updates bodies can make a world grow."""
    return new_bodies * BODY_BYTES + context.size * GROWTH_PER_BYTE
