"""Every operation on environments. A handler's docstring is its description in the OpenAPI document."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

from sweptbox.definitions.environments import EnvironmentOptions
from sweptbox.tasks.environments import Environments
from sweptbox_client import replies
from sweptbox_client.fields import checked
from sweptbox_server.hosting import views
from sweptbox_server.hosting.batches import HostedBatch
from sweptbox_server.hosting.calls import Call
from sweptbox_server.hosting.operations import Nothing, Table
from sweptbox_server.hosting.registry import new_id
from sweptbox_server.hosting.scheduler import Weight
from sweptbox_server.hosting.views import Plain
from sweptbox_server.messages import environments as messages
from sweptbox_server.messages.environments import BatchDetails, BatchOutcome, Member
from sweptbox_server.messages.worlds import SnapshotUpload

if TYPE_CHECKING:
    from sweptbox_server.hosting.host import Host

ENVS = Table("envs", "Batches of environments for learning agents. They are never stored, and an idle one is freed.")
EXAMPLE = {"id": "demo", "task": "Platformer-v0", "num_envs": 2, "levels": {"difficulty": "easy", "count": 10}}


@ENVS.operation("POST", "", takes=messages.NewEnvironments, gives=BatchDetails, status=201, example=EXAMPLE)
async def create_environments(host: Host, call: Call, request: messages.NewEnvironments) -> Plain:
    """Make a batch of environments. The first one that a server ever makes waits for its kernels to compile."""
    options = EnvironmentOptions(**{name: getattr(request, name) for name in request.model_fields_set - {"id"}})
    id = request.id or call.new_id or new_id()
    return await host.batches.install(
        id, lambda claim: Environments(options, 1, host.batches.limits, claim), replace=False
    )


@ENVS.operation("GET", "", gives=messages.BatchList)
async def environments(host: Host, call: Call, request: Nothing) -> Plain:
    """List the batches of environments. It never waits for a running step."""
    return {"envs": host.batches.summaries()}


@ENVS.operation("GET", "/{id}", gives=BatchDetails)
async def describe(host: Host, call: Call, request: Nothing) -> Plain:
    """Describe a batch. This gives the sizes of its observations and actions, and its revision."""
    return await host.batches.read(call.target, HostedBatch.details, Weight.LIGHT)


@ENVS.operation("POST", "/{id}/reset", takes=messages.Restart, gives=BatchOutcome, example={"seeds": [1, 2]})
async def reset(host: Host, call: Call, request: messages.Restart) -> Plain:
    """Restart environments. The reply has the observations of all, whether they restarted or not."""
    return await host.batches.change(call.target, request, call.accept)


@ENVS.operation("POST", "/{id}/step", takes=messages.Actions, gives=BatchOutcome, example={"actions": [2, 5]})
async def step(host: Host, call: Call, request: messages.Actions) -> Plain:
    """Step every environment. If any action is refused, none moves."""
    return await host.batches.change(call.target, request, call.accept)


@ENVS.operation("GET", "/{id}/look", gives=BatchOutcome)
async def look(host: Host, call: Call, request: Nothing) -> Plain:
    """Get the present observations. Nothing moves, and the rewards are zero."""
    return await host.batches.look(call.target, call.accept)


@ENVS.operation("GET", "/{id}/snapshot", gives="application/octet-stream")
async def snapshot(host: Host, call: Call, request: Nothing) -> bytes:
    """Save a batch. The bytes hold its options, its levels and every episode."""
    return await host.batches.read(call.target, lambda it: it.batch.snapshot(), Weight.BULKY, keep_alive=True)


@ENVS.operation("PUT", "/{id}/snapshot", takes=SnapshotUpload, gives=BatchDetails, upload=True)
async def restore(host: Host, call: Call, request: SnapshotUpload) -> Plain:
    """Restore a snapshot. It replaces the batch, options too, or makes it if there is none."""
    limits = host.batches.limits
    return await host.batches.install(
        checked(call.target), lambda claim: Environments.from_snapshot(request.data, 1, limits, claim), replace=True
    )


@ENVS.operation("GET", "/{id}/watch", takes=messages.MemberSince, gives=replies.Sighting)
async def watch(host: Host, call: Call, request: messages.MemberSince) -> Plain:
    """Look on at one environment's world. It has the newest event only, and does not keep the batch alive."""
    return await host.batches.read(call.target, lambda it: it.sighting(request.index, request.after), Weight.ORDINARY)


@ENVS.operation("GET", "/{id}/level", takes=Member, gives=replies.Outline)
async def level(host: Host, call: Call, request: Member) -> Plain:
    """Get one environment's present level. This is the report on how it was read, with its merged edges."""
    index = request.index
    return await host.batches.read(call.target, lambda it: views.describe_level(it.batch.world(index)), Weight.ORDINARY)


@ENVS.operation("GET", "/{id}/bodies", takes=Member, gives=replies.Bodies)
async def bodies(host: Host, call: Call, request: Member) -> Plain:
    """Get one environment's bodies. Each is whole, with its defaults filled in."""
    index = request.index
    return await host.batches.read(
        call.target, lambda it: views.describe_bodies(it.batch.world(index)), Weight.ORDINARY
    )


@ENVS.operation("GET", "/{id}/image.png", takes=Member, gives="image/png")
async def picture(host: Host, call: Call, request: Member) -> bytes:
    """Draw one environment. The picture has one size for all the batch's levels."""
    file = io.BytesIO()
    await host.batches.read(call.target, lambda it: it.batch.picture(request.index).save(file, "PNG"), Weight.BULKY)
    return file.getvalue()


@ENVS.operation("GET", "/{id}/text", takes=Member, gives=messages.Text)
async def text(host: Host, call: Call, request: Member) -> Plain:
    """Draw one environment in characters. There is one for each cell."""
    return {"text": await host.batches.read(call.target, lambda it: it.batch.text(request.index), Weight.BULKY)}


@ENVS.operation("DELETE", "/{id}", status=204)
async def delete(host: Host, call: Call, request: Nothing) -> None:
    """Delete a batch. Its memory and its id are free again."""
    await host.batches.delete(call.target)
