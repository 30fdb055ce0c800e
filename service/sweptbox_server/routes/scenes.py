"""The handlers that give an onlooker one whole moment, however fast a world or an environment changes."""

from typing import Annotated

from fastapi import APIRouter, Query

from sweptbox_client.codec import encode_reply
from sweptbox_server.hosting.batches import HostedBatch
from sweptbox_server.hosting.host import Context
from sweptbox_server.hosting.scheduler import Weight
from sweptbox_server.hosting.views import Plain, describe_scene
from sweptbox_server.hosting.world_entry import HostedWorld
from sweptbox_server.messages.scenes import Known, MemberKnown, Scene
from sweptbox_server.routes.operation import Operation
from sweptbox_server.routes.parameters import PathId

worlds_router = APIRouter(prefix="/v1/worlds", tags=["worlds"], route_class=Operation)
environments_router = APIRouter(prefix="/v1/envs", tags=["envs"], route_class=Operation)


@worlds_router.get("/{id}/scene", response_model=Scene)
async def world_scene(context: Context, id: PathId, fields: Annotated[Known, Query()]) -> bytes:
    """Get all that it takes to draw a world. This is `watch` with the settings, level and bodies of that moment."""

    def look(hosted: HostedWorld) -> bytes:
        scene = describe_scene(hosted.world, hosted.sighting(fields.after, None), fields.known)
        return encode_reply(scene, context.accept)

    return await context.worlds.read(id, look, Weight.ORDINARY)


@environments_router.get("/{id}/scene", response_model=Scene)
async def environment_scene(context: Context, id: PathId, fields: Annotated[MemberKnown, Query()]) -> Plain:
    """Get all that it takes to draw one environment. This is `watch` with the settings, level and bodies."""

    def look(hosted: HostedBatch) -> Plain:
        sighting = hosted.sighting(fields.index, fields.after)
        return describe_scene(hosted.batch.world(fields.index), sighting, fields.known)

    return await context.batches.read(id, look, Weight.ORDINARY)
