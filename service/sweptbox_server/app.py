"""The web application."""

from collections import defaultdict
from functools import cache
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.routing import Route, Router, WebSocketRoute
from starlette.types import ASGIApp

from sweptbox.errors import NotFound, SweptboxError
from sweptbox_client.errors import MethodNotAllowed, Unavailable
from sweptbox_server import viewer
from sweptbox_server.hosting.calls import refusal
from sweptbox_server.hosting.host import TABLES
from sweptbox_server.hosting.operations import Operation, Table
from sweptbox_server.middleware import Guard
from sweptbox_server.options import Options
from sweptbox_server.routes import openapi
from sweptbox_server.routes.service import Endpoint, Gateway
from sweptbox_server.routes.sockets import SocketEndpoint


def create_app(gateway: Gateway, options: Options) -> ASGIApp:
    """The operations' routes come before FastAPI, whose middleware they do not need."""
    routes = [route for table in TABLES for route in _routes(gateway, table)]
    app = Guard(Router(routes, redirect_slashes=False, default=_pages(gateway)), options, gateway.metrics)
    if not options.allow_origin:
        return app
    # Outside the guard: a preflight carries no token, and a page must be able to read a 401.
    return CORSMiddleware(app, options.allow_origin, ["*"], ["*"], allow_private_network=True)


def _pages(gateway: Gateway) -> FastAPI:
    app = FastAPI(title="Sweptbox", redoc_url=None, exception_handlers={404: _no_route, 405: _wrong_method})
    app.openapi = cache(lambda: openapi.document(TABLES))  # type: ignore[method-assign]
    app.router.routes += viewer.routes()

    @app.get("/health")
    async def health() -> Response:
        if (await gateway.host.status())["ready"]:
            return JSONResponse({"status": "ready"})
        return _problem(Unavailable("the server is starting; its first start compiles for up to a minute"))

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(gateway.metrics.render(await gateway.host.status()), media_type=CONTENT_TYPE_LATEST)

    return app


def _routes(gateway: Gateway, table: Table) -> list[Route | WebSocketRoute]:
    paths: dict[str, dict[str, Operation]] = defaultdict(dict)
    for operation in table.operations.values():
        paths[operation.path][operation.method] = operation
    routes: list[Route | WebSocketRoute] = [Route(path, Endpoint(gateway, found)) for path, found in paths.items()]
    if any("{id}" in path for path in paths):
        routes.append(WebSocketRoute(f"/v1/{table.name}/{{id}}/socket", SocketEndpoint(gateway, table)))
    return routes


def _problem(error: SweptboxError, headers: Any = None) -> Response:
    reply = refusal(error)
    return Response(reply.content, reply.status, headers, reply.media_type)


async def _no_route(request: Request, error: Any) -> Response:
    return _problem(NotFound(f"there is no route {request.scope['path'][:200]!r}; /docs lists them"))


async def _wrong_method(request: Request, error: Any) -> Response:
    return _problem(MethodNotAllowed(f"this path does not take {request.method}; /docs lists them"), error.headers)
