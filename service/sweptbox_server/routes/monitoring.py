"""The health check and the metrics. They need no token, and answer while the server is starting."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from sweptbox_client.errors import Unavailable
from sweptbox_server.routes.openapi import refusals
from sweptbox_server.routes.problems import problem_response, stopping_response
from sweptbox_server.routes.service import service_of

router = APIRouter()


@dataclass
class Health:
    """The server is ready."""

    status: Literal["ready"]


@router.get(
    "/health", operation_id="health", summary="Check the server", response_model=Health, responses=refusals(403, 503)
)
async def health(request: Request) -> Health | Response:
    """200 once the kernels are ready and the stored worlds are back, until a stop. It needs no token."""
    if service_of(request).closing:
        return stopping_response()
    if (await service_of(request).runner.status())["ready"]:
        return Health("ready")
    return problem_response(Unavailable("the server is starting; its first start compiles for up to a minute"))


@router.get("/metrics", include_in_schema=False)
async def metrics(request: Request) -> Response:
    service = service_of(request)
    return Response(service.metrics.render(await service.runner.status()), media_type=CONTENT_TYPE_LATEST)
