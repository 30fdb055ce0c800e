"""Builds the FastAPI application."""

from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Route

from sweptbox.errors import NotFound
from sweptbox_client.wire.errors import MethodNotAllowed
from sweptbox_server import viewer
from sweptbox_server.middleware import AccessGuard, RootPath, route_path
from sweptbox_server.options import ServerOptions
from sweptbox_server.routes import environments, levels, openapi, replays, scenes, steps, worlds
from sweptbox_server.routes.problems import problem_response
from sweptbox_server.routes.service import Service, monitoring_router

ROUTERS = (
    worlds.router,
    steps.router,
    replays.router,
    scenes.worlds_router,
    levels.router,
    environments.router,
    scenes.environments_router,
    monitoring_router,
)


def create_app(service: Service, options: ServerOptions) -> FastAPI:
    """Returns the application, with every route and the middleware that the options call for."""
    app = FastAPIOffline(
        title="Sweptbox",
        version=openapi.installed_version(),
        description=openapi.DESCRIPTION,
        openapi_tags=[{"name": name, "description": text} for name, text in openapi.TAGS.items()],
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},  # Its badge would send the server's address to a third party.
        redirect_slashes=False,
        exception_handlers={404: _no_route, 405: _wrong_method},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    # Routes are tried in order, and `include_router` would try each of them twice for every request.
    routes = [route for router in ROUTERS for route in router.routes]
    app.router.routes[:0] = [*routes, *viewer.routes()]
    app.state.service = service
    generate_document = app.openapi
    app.openapi = cache(lambda: openapi.amend_document(generate_document()))  # type: ignore[method-assign]
    app.add_middleware(AccessGuard, options, service.metrics)
    if options.allow_origin:
        # Outside the guard: a preflight carries no token, and a page must be able to read a 401.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=options.allow_origin,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
        )
    if options.root_path:
        app.add_middleware(RootPath, options.root_path)
    return app


async def _no_route(request: Request, error: HTTPException) -> Response:
    return problem_response(NotFound(f"there is no route {route_path(request.scope)[:200]!r}; /docs lists them"))


async def _wrong_method(request: Request, error: HTTPException) -> Response:
    """Answers 405 with the methods of all the routes at the path; FastAPI names only those of the first."""
    path = route_path(request.scope)
    routes = [route for route in request.app.routes if isinstance(route, Route) and route.path_regex.match(path)]
    methods = [method for route in routes for method in sorted(route.methods or ())]
    allowed = ", ".join(methods) or "GET"  # Static files have no route of their own.
    refusal = MethodNotAllowed(f"this path does not take {request.method}; use {allowed}")
    return problem_response(refusal, {"allow": allowed})
