"""The state that all routes of one app share."""

from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from sweptbox.definitions.limits import Limits
from sweptbox_server.hosting.host import Runner
from sweptbox_server.routes.metrics import Metrics


@dataclass
class Service:
    runner: Runner
    limits: Limits
    metrics: Metrics = field(default_factory=Metrics)
    closing: bool = False  # The server has been told to stop, and takes no new request.
    answering: int = 0  # Socket messages that are still owed a reply


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service
