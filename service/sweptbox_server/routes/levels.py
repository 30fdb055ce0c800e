"""The handlers that list levels, without a world."""

from fastapi import APIRouter

from sweptbox.levels.builtin import builtin_levels, builtin_levels_3d
from sweptbox_client.wire import replies
from sweptbox_server.games.uploads import Upload
from sweptbox_server.hosting.host import Context
from sweptbox_server.hosting.scheduler import Cost
from sweptbox_server.messages.worlds import GameFiles
from sweptbox_server.routes import examples
from sweptbox_server.routes.openapi import example
from sweptbox_server.routes.operation import Operation

router = APIRouter(prefix="/v1/levels", tags=["levels"], route_class=Operation)


@router.get("")
async def levels(context: Context) -> replies.BuiltinLevels:
    """List the built-in levels. Send one's text to load-level."""
    return replies.BuiltinLevels(builtin_levels(), builtin_levels_3d())


@router.post("/find", openapi_extra=example(examples.FILES))
async def find_levels(context: Context, fields: GameFiles) -> replies.LevelList:
    """List the levels in a game's files. Nothing is loaded or kept."""
    return await context.scheduler.run_setup(
        max(context.cost, Cost.ORDINARY),
        lambda: Upload(fields.files, fields.options, context.worlds.limits).list_levels(),
    )
