"""The handler of the built-in levels."""

from fastapi import APIRouter

from sweptbox.levels.builtin import builtin_levels, builtin_levels_3d
from sweptbox_client.replies import BuiltinLevels
from sweptbox_server.hosting.host import Context
from sweptbox_server.hosting.views import Plain
from sweptbox_server.routes.operation import Operation

router = APIRouter(prefix="/v1/levels", tags=["levels"], route_class=Operation)


@router.get("", response_model=BuiltinLevels)
async def levels(context: Context) -> Plain:
    """List the built-in levels. Send one's text to load-level."""
    return {"levels": builtin_levels(), "levels_3d": builtin_levels_3d()}
