"""Every operation on worlds. A handler's docstring is its description in the OpenAPI document."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sweptbox import World
from sweptbox.definitions.bodies import Body
from sweptbox.definitions.level_files import level_source
from sweptbox.definitions.levels import LevelSource
from sweptbox.definitions.settings import Settings
from sweptbox.definitions.steps import Rollout, Step
from sweptbox.levels.builtin import builtin_levels
from sweptbox_client import replies
from sweptbox_client.fields import checked
from sweptbox_server.hosting import views
from sweptbox_server.hosting.calls import Call
from sweptbox_server.hosting.keeper import Change, reopen
from sweptbox_server.hosting.operations import Nothing, Table
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.hosting.scheduler import Weight, weigh
from sweptbox_server.hosting.views import Plain
from sweptbox_server.messages import worlds as requests
from sweptbox_server.routes import examples

if TYPE_CHECKING:
    from sweptbox_server.hosting.host import Host

WORLDS = Table("worlds", "Levels and bodies, stepped and queried. A world lives until it is deleted.")
LEVELS = Table("levels", "Levels to start with.")
OCTETS = "application/octet-stream"
# Upper bounds on the memory that a body takes, and on what a byte of a request can add to it.
BODY_BYTES, GROWTH_PER_BYTE = 4096, 64


def _settings(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include=set(Settings.model_fields))


@WORLDS.operation("POST", "", takes=requests.NewWorld, gives=replies.LoadedState, status=201, example=examples.WORLD)
async def create_world(host: Host, call: Call, request: requests.NewWorld) -> Plain:
    """Make a world. It is refused with 409 if the id is taken."""
    id = request.id or call.new_id or new_id()

    def build(_: World | None) -> World:
        world = World(host.worlds.limits, **_settings(request))
        if request.level is not None:
            world.load_level(request.level)
        world.add(*request.bodies)
        world.checkpoint()
        return world

    await host.scheduler.warm(request.dimensions)
    return await host.worlds.install(
        id, build, lambda new: views.describe_new(id, new), weigh(call.size), replace=False
    )


@WORLDS.operation("GET", "", gives=replies.WorldList)
async def worlds(host: Host, call: Call, request: Nothing) -> Plain:
    """List the worlds. It never waits for a running step."""
    return {"worlds": host.worlds.summaries()}


@WORLDS.operation("POST", "/{id}/step", takes=Step, gives=replies.WorldState, example=examples.STEP)
async def step(host: Host, call: Call, request: Step) -> Plain:
    """Run a world forward. With `expect_tick` it runs only from that tick, and is safe to send again."""
    return await host.worlds.step(call.target, request)


@WORLDS.operation("POST", "/{id}/query", takes=requests.Queries, gives=replies.Answers, example=examples.QUERIES)
async def query(host: Host, call: Call, request: requests.Queries) -> Plain:
    """Ask what rays, sweeps, points and shapes meet. Queries never change the world."""
    return await host.worlds.read(call.target, lambda it: views.answer(it.world, request.queries), weigh(call.size))


@WORLDS.operation(
    "POST", "/{id}/load-level", takes=requests.LevelUpload, gives=replies.LoadedState, upload=True, **examples.LEVEL
)
async def load_level(host: Host, call: Call, request: requests.LevelUpload) -> Plain:
    """Load a level. It replaces the level and all bodies, goes back to tick 0, and makes the world if there is none.

    Send a level file as it is or a zip of a map and its companions, whatever the Content-Type, with options in the
    query string; or send the level object.
    """
    id, limits = checked(call.target), host.worlds.limits
    options = {name: getattr(request, name) for name in request.model_fields_set & set(LevelSource.model_fields)}

    def build(old: World | None) -> World:
        world = World(limits, **({} if old is None else _settings(old.settings)))
        world.load_level(level_source(request.data, options, limits))
        return world

    return await host.worlds.install(id, build, lambda new: views.describe_new(id, new), weigh(call.size), replace=True)


@WORLDS.operation("GET", "/{id}/level", gives=replies.Outline)
async def level(host: Host, call: Call, request: Nothing) -> Plain:
    """Get the level. This is the report on how it was read, with its merged edges."""
    return await host.worlds.read(call.target, lambda it: views.describe_level(it.world), Weight.ORDINARY)


@WORLDS.operation("GET", "/{id}", takes=requests.Selection, gives=replies.WorldDetails)
async def state(host: Host, call: Call, request: requests.Selection) -> Plain:
    """Get a world's state. It comes with the hash and the settings."""
    return await host.worlds.read(call.target, lambda it: views.describe_details(it.id, it.world, request.select))


@WORLDS.operation("GET", "/{id}/hash", gives=replies.Hash)
async def hash(host: Host, call: Call, request: Nothing) -> Plain:
    """Get a world's hash. Worlds with the same hash go on alike, whatever their ids."""
    return await host.worlds.read(call.target, lambda it: {"hash": it.world.hash()})


@WORLDS.operation("GET", "/{id}/watch", takes=requests.Since, gives=replies.Sighting)
async def watch(host: Host, call: Call, request: requests.Since) -> Plain:
    """Look on while another client steps. The last 256 events are kept."""
    return await host.worlds.read(call.target, lambda it: it.sighting(request.after, request.select))


@WORLDS.operation("POST", "/{id}/reset", gives=replies.WorldState)
async def reset(host: Host, call: Call, request: Nothing) -> Plain:
    """Reset a world. It goes back to just after its creation or the last load-level."""
    id = call.target
    return await host.worlds.edit(
        id, Change("reset"), lambda world, _: views.describe_state(id, world.state()), Weight.ORDINARY
    )


@WORLDS.operation("POST", "/{id}/bodies", takes=requests.NewBodies, gives=replies.Ids, status=201, **examples.BODIES)
async def add(host: Host, call: Call, request: requests.NewBodies) -> Plain:
    """Add bodies. Send one or a list; if any is refused, none is added."""
    change, growth = Change("add", request.bodies), len(request.bodies) * BODY_BYTES + call.size * GROWTH_PER_BYTE
    return await host.worlds.edit(call.target, change, lambda _, ids: {"ids": ids}, weigh(call.size), growth)


@WORLDS.operation("GET", "/{id}/bodies", gives=replies.Bodies)
async def bodies(host: Host, call: Call, request: Nothing) -> Plain:
    """Get every body. Each is whole, with its defaults filled in."""
    return await host.worlds.read(call.target, lambda it: views.describe_bodies(it.world), Weight.ORDINARY)


@WORLDS.operation("GET", "/{id}/bodies/{body_id}", gives=Body)
async def body(host: Host, call: Call, request: Nothing) -> Plain:
    """Get a body. It is whole, with its defaults filled in."""
    return await host.worlds.read(call.target, lambda it: it.world.body(call.part).model_dump())


@WORLDS.operation("PATCH", "/{id}/bodies/{body_id}", takes=requests.BodyChanges, gives=Body, **examples.CHANGES)
async def update(host: Host, call: Call, request: requests.BodyChanges) -> Plain:
    """Change a body. Fields that are left out stay as they are, and `controller` merges."""
    change, growth = Change("update", [call.part], request.root), call.size * GROWTH_PER_BYTE
    return await host.worlds.edit(call.target, change, lambda _, new: dict(new.model_dump()), weigh(call.size), growth)


@WORLDS.operation("DELETE", "/{id}/bodies/{body_id}", status=204)
async def remove(host: Host, call: Call, request: Nothing) -> None:
    """Remove a body. Triggers that it was in report `exit` with the next tick."""
    await host.worlds.edit(call.target, Change("remove", [call.part]), lambda *_: None, Weight.LIGHT)


@WORLDS.operation("POST", "/{id}/rollout", takes=Rollout, gives=replies.Outcomes, example=examples.ROLLOUT)
async def rollout(host: Host, call: Call, request: Rollout) -> Plain:
    """Try plans. Each runs on its own copy of the world, which stays as it is."""
    return {"results": await host.worlds.rollout(call.target, request)}


@WORLDS.operation("POST", "/{id}/clone", takes=requests.Named, gives=replies.WorldState, status=201, example={})
async def clone(host: Host, call: Call, request: requests.Named) -> Plain:
    """Copy a world. The copy is independent, and has the same hash."""
    id = request.id or call.new_id or new_id()
    if call.original:
        copy = await host.scheduler.run(Weight.BULKY, reopen, call.original, host.worlds.limits)
    else:
        copy = await host.worlds.read(call.target, lambda it: it.world.clone())
    return await host.worlds.install(
        id, lambda _: copy, lambda new: views.describe_state(id, new.state()), Weight.LIGHT, replace=False
    )


@WORLDS.operation("GET", "/{id}/snapshot", gives=OCTETS)
async def snapshot(host: Host, call: Call, request: Nothing) -> bytes:
    """Save a world. The bytes hold everything, and every later version opens them."""
    return await host.worlds.read(call.target, lambda it: it.world.snapshot(), Weight.ORDINARY)


@WORLDS.operation("PUT", "/{id}/snapshot", takes=requests.SnapshotUpload, gives=replies.WorldState, upload=True)
async def restore(host: Host, call: Call, request: requests.SnapshotUpload) -> Plain:
    """Restore a snapshot. It replaces the world, settings too, or makes the world if there is none."""
    id = checked(call.target)
    return await host.worlds.install(
        id,
        lambda _: World.from_snapshot(request.data, host.worlds.limits),
        lambda new: views.describe_state(id, new.state()),
        weigh(call.size),
        replace=True,
    )


@WORLDS.operation("GET", "/{id}/image.png", gives="image/png")
async def image(host: Host, call: Call, request: Nothing) -> bytes:
    """Draw a world. The picture shows the solids, their merged edges, the triggers and the bodies."""
    return await host.worlds.read(call.target, lambda it: views.picture(it.world), Weight.BULKY)


@WORLDS.operation("DELETE", "/{id}", status=204)
async def delete(host: Host, call: Call, request: Nothing) -> None:
    """Delete a world. Its id is free again."""
    await host.worlds.delete(call.target)


@LEVELS.operation("GET", "", gives=replies.BuiltinLevels)
async def levels(host: Host, call: Call, request: Nothing) -> Plain:
    """List the built-in levels. Send one's text to load-level."""
    return {"levels": builtin_levels()}
