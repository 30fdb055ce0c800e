"""The handlers of worlds."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from sweptbox import Report, World
from sweptbox.definitions.bodies import Body
from sweptbox.definitions.edits import LevelEdit
from sweptbox.definitions.level_files import level_source
from sweptbox.definitions.limits import Claim
from sweptbox.definitions.reach import Quest
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import Rollout, Step
from sweptbox.levels.builtin import builtin_levels, builtin_levels_3d
from sweptbox.search.searches import Search
from sweptbox.simulation.runs import Trial
from sweptbox_client import replies
from sweptbox_client.codec import encode, encode_reply
from sweptbox_client.fields import checked
from sweptbox_client.replies import BuiltinLevels
from sweptbox_server.hosting import views
from sweptbox_server.hosting.host import Context
from sweptbox_server.hosting.jobs import CANCELLED
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.hosting.scheduler import Weight
from sweptbox_server.hosting.views import Plain
from sweptbox_server.messages.worlds import (
    ImageParameters,
    LevelFile,
    LevelOptions,
    NewWorld,
    NewWorldId,
    OneOrManyBodies,
    PartialBody,
    QueryRequest,
    StateParameters,
    WatchParameters,
)
from sweptbox_server.routes import examples
from sweptbox_server.routes.openapi import example
from sweptbox_server.routes.operation import Operation
from sweptbox_server.routes.parameters import OCTETS, BodyId, PathId, SnapshotFile, download
from sweptbox_server.routes.sockets import add_socket
from sweptbox_server.storage.journal import WorldChange

router = APIRouter(prefix="/v1/worlds", tags=["worlds"], route_class=Operation)
# Upper bounds on the memory that a body takes, and on what a byte of its definition can add to that.
BODY_BYTES = 4096
GROWTH_PER_BYTE = 64


def _settings(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include=set(Settings.model_fields))


@router.post("", response_model=replies.LoadedState, status_code=201, openapi_extra=example(examples.WORLD))
async def create_world(context: Context, fields: NewWorld) -> Plain:
    """Make a world. It is refused with 409 if the id is taken."""
    id = fields.id or new_id()

    def build(_: World | None) -> World:
        world = World(context.worlds.limits, **_settings(fields))
        if fields.level is not None:
            world.load_level(fields.level)
        world.add(*fields.bodies)
        world.checkpoint()
        return world

    await context.scheduler.warm(fields.dimensions)
    return await context.worlds.install(
        id, build, lambda new: views.describe_new(id, new), context.weight, replace=False
    )


@router.get("", response_model=replies.WorldList)
async def worlds(context: Context) -> Plain:
    """List the worlds. It never waits for a running step."""
    return {"worlds": context.worlds.summaries()}


@router.post("/{id}/step", response_model=replies.WorldState, openapi_extra=example(examples.STEP))
async def step(context: Context, id: PathId, fields: Step) -> Plain:
    """Run a world forward. Its edits happen first, all or none, and its queries are answered last.

    With `expect_tick` it runs only from that tick, and is safe to send again.
    """
    if not (fields.edit_count or fields.queries):
        return await context.worlds.step(id, fields)
    growth = len(fields.add) * BODY_BYTES + context.size * GROWTH_PER_BYTE if fields.add or fields.update else 0
    return await context.worlds.step(id, fields, context.weight, growth)


@router.post("/{id}/query", response_model=replies.QueryReply, openapi_extra=example(examples.QUERIES))
async def query(context: Context, id: PathId, fields: QueryRequest) -> Plain:
    """Ask what rays, sweeps, points and shapes meet. Queries never change the world."""
    return await context.worlds.query(id, fields.queries, context.weight)


@router.post(
    "/{id}/load-level", response_model=replies.LoadedState, openapi_extra=example(examples.LEVEL, or_file=OCTETS)
)
async def load_level(
    context: Context, id: PathId, fields: LevelFile, options: Annotated[LevelOptions, Query()]
) -> Plain:
    """Load a level. It replaces the level and all bodies, goes back to tick 0, and makes the world if there is none.

    Send a level file as it is or a zip of a map and its companions, whatever the Content-Type, with options in the
    query string; or send the level object.
    """
    id = checked(id)
    limits = context.worlds.limits
    chosen = {name: getattr(it, name) for it in (fields, options) for name in it.model_fields_set - {"data"}}

    def build(old: World | None) -> World:
        world = World(limits, **({} if old is None else _settings(old.settings)))
        world.load_level(level_source(fields.data, chosen, limits))
        return world

    return await context.worlds.install(
        id, build, lambda new: views.describe_new(id, new), context.weight, replace=True
    )


@router.get("/{id}/level", response_model=replies.Outline)
async def level(context: Context, id: PathId) -> Plain:
    """Get the level. This is the report on how it was read, with its merged edges."""
    return await context.worlds.read(id, lambda it: views.describe_level(it.world), Weight.ORDINARY)


@router.patch("/{id}/level", response_model=Report, openapi_extra=example(examples.LEVEL_EDIT))
async def edit_level(context: Context, id: PathId, fields: LevelEdit) -> Plain:
    """Edit the level. Rects are cut out of it, and then solids are joined to it. Bodies and the tick stay."""
    edits = Step.model_construct(ticks=0, select=(), erase=fields.erase, fill=fields.fill)
    return await context.worlds.step(id, edits, context.weight, describe=views.describe_report)


@router.get("/{id}", response_model=replies.WorldDetails)
async def state(context: Context, id: PathId, fields: Annotated[StateParameters, Query()]) -> Plain:
    """Get a world's state. It comes with the hash and the settings."""
    return await context.worlds.read(id, lambda it: views.describe_details(it.id, it.world, fields.select))


@router.get("/{id}/hash", response_model=replies.HashReply)
async def hash(context: Context, id: PathId) -> Plain:
    """Get a world's hash. Worlds with the same hash go on alike, whatever their ids."""
    return await context.worlds.read(id, lambda it: {"hash": it.world.hash()})


@router.get("/{id}/watch", response_model=replies.Sighting)
async def watch(context: Context, id: PathId, fields: Annotated[WatchParameters, Query()]) -> Plain:
    """Look on while another client steps. The last 256 events are kept."""
    return await context.worlds.read(id, lambda it: it.sighting(fields.after, fields.select))


@router.post("/{id}/reset", response_model=replies.WorldState)
async def reset(context: Context, id: PathId) -> Plain:
    """Reset a world. It goes back to just after its creation, the last load-level or the last checkpoint."""
    return await context.worlds.edit(
        id, WorldChange("reset"), lambda world, _: views.describe_state(id, world.state()), Weight.ORDINARY
    )


@router.post("/{id}/checkpoint", response_model=replies.WorldState)
async def checkpoint(context: Context, id: PathId) -> Plain:
    """Set a checkpoint. It makes the present the point that a reset goes back to."""
    change = WorldChange("checkpoint")
    return await context.worlds.edit(
        id, change, lambda world, _: views.describe_state(id, world.state()), Weight.ORDINARY, growth=1
    )


@router.post("/{id}/bodies", response_model=replies.AddReply, status_code=201, openapi_extra=example(examples.BODY))
async def add(context: Context, id: PathId, fields: OneOrManyBodies) -> Plain:
    """Add bodies. Send one or a list; if any is refused, none is added."""
    change = WorldChange("add", fields.bodies)
    growth = len(fields.bodies) * BODY_BYTES + context.size * GROWTH_PER_BYTE
    return await context.worlds.edit(id, change, lambda _, ids: {"ids": ids}, context.weight, growth)


@router.get("/{id}/bodies", response_model=replies.Bodies)
async def bodies(context: Context, id: PathId) -> bytes:
    """Get every body. Each is whole, with its defaults filled in."""
    return await context.worlds.read(
        id, lambda it: encode_reply(views.describe_bodies(it.world), context.accept), Weight.ORDINARY
    )


@router.get("/{id}/bodies/{body_id}", response_model=Body)
async def body(context: Context, id: PathId, body_id: BodyId) -> Plain:
    """Get a body. It is whole, with its defaults filled in."""
    return await context.worlds.read(id, lambda it: it.world.body(body_id).model_dump())


@router.patch("/{id}/bodies/{body_id}", response_model=Body, openapi_extra=example(examples.CHANGES))
async def update(context: Context, id: PathId, body_id: BodyId, fields: PartialBody) -> Plain:
    """Change a body. Fields that are left out stay as they are, and `controller` merges."""
    change = WorldChange("update", [body_id], fields.root)
    growth = context.size * GROWTH_PER_BYTE
    return await context.worlds.edit(id, change, lambda _, new: dict(new.model_dump()), context.weight, growth)


@router.delete("/{id}/bodies/{body_id}", status_code=204)
async def remove(context: Context, id: PathId, body_id: BodyId) -> None:
    """Remove a body. Triggers that it was in report `exit` with the next tick."""
    await context.worlds.edit(id, WorldChange("remove", [body_id]), lambda *_: None, Weight.LIGHT)


@router.post("/{id}/rollout", response_model=replies.RolloutReply, openapi_extra=example(examples.ROLLOUT))
async def rollout(context: Context, id: PathId, fields: Rollout) -> bytes:
    """Try plans. Each runs on its own copy of the world, which stays as it is."""

    def describe(trial: Trial) -> Plain:
        results = [views.describe_state(id, state) for state in trial.result()]
        for result in results[trial.completed :]:
            result |= CANCELLED
        return {"results": results}

    def begin(world: World, claim: Claim) -> Trial:
        return Trial(world.simulation, world.limits, fields, claim)

    reply = await context.worlds.explore(id, begin, describe, "the reply (`select` fewer bodies)")
    return await context.scheduler.run(Weight.ORDINARY, encode, reply, context.accept)


@router.post("/{id}/reach", response_model=replies.ReachReply, openapi_extra=example(examples.QUEST))
async def reach(context: Context, id: PathId, fields: Quest) -> Plain:
    """Search for plans that take a body to its targets. The world stays as it is."""

    def begin(world: World, _: Claim) -> Search:
        return Search(world.simulation, world.limits, fields, most_bytes=context.worlds.room)

    return await context.worlds.explore(
        id, begin, lambda search: vars(search.result()), "the search (lower `max_states`)"
    )


@router.post("/{id}/cancel", response_model=replies.CancelReply)
async def cancel(context: Context, id: PathId) -> Plain:
    """Cancel a world's long work. Each step, query, rollout or search that runs or waits ends early.

    It answers with what it has done, and with `cancelled: true`.
    """
    return {"count": context.worlds.cancel(id)}


@router.post("/{id}/clone", response_model=replies.WorldState, status_code=201, openapi_extra=example({}))
async def clone(context: Context, id: PathId, fields: NewWorldId) -> Plain:
    """Copy a world. The copy is independent, and has the same hash."""
    copy = await context.worlds.read(id, lambda it: it.world.clone())
    return await context.worlds.add_clone(fields.id or new_id(), copy)


@router.get("/{id}/snapshot", **download(OCTETS))
async def snapshot(context: Context, id: PathId) -> bytes:
    """Save a world. The bytes hold everything, and every later version opens them."""
    return await context.worlds.read(id, lambda it: it.world.snapshot(), Weight.ORDINARY)


@router.put("/{id}/snapshot", response_model=replies.WorldState)
async def restore(context: Context, id: PathId, fields: SnapshotFile) -> Plain:
    """Restore a snapshot. It replaces the world, settings too, or makes the world if there is none."""
    id = checked(id)
    return await context.worlds.install(
        id,
        lambda _: World.from_snapshot(fields.data, context.worlds.limits),
        lambda new: views.describe_state(id, new.state()),
        context.weight,
        replace=True,
    )


@router.get("/{id}/image.png", **download("image/png"))
async def image(context: Context, id: PathId, fields: Annotated[ImageParameters, Query()]) -> bytes:
    """Draw a world. The picture shows the solids, their merged edges, the triggers and the bodies."""
    return await context.worlds.read(id, lambda it: views.picture(it.world, fields.view), Weight.BULKY)


@router.delete("/{id}", status_code=204)
async def delete(context: Context, id: PathId) -> None:
    """Delete a world. Its long work is cancelled first, and its id is free again."""
    await context.worlds.delete(id)


add_socket(router)


levels_router = APIRouter(prefix="/v1/levels", tags=["levels"], route_class=Operation)


@levels_router.get("", response_model=BuiltinLevels)
async def levels(context: Context) -> Plain:
    """List the built-in levels. Send one's text to load-level."""
    return {"levels": builtin_levels(), "levels_3d": builtin_levels_3d()}
