"""The state that all routes of one app share, and the two routes that report on it: the health check and the metrics.

Those need no token, and answer while the server is starting.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString
from starlette.requests import HTTPConnection

from sweptbox.definitions.limits import Limits
from sweptbox_client.wire.errors import Unavailable
from sweptbox_server.hosting.host import Runner
from sweptbox_server.routes.openapi import error_responses
from sweptbox_server.routes.problems import problem_response, stopping_response

BUCKETS = (0.0002, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, math.inf)  # Seconds
# What a host's status holds. A name that ends in _total is a counter.
STATUS_METRICS = {
    "ready": "1 once the kernels are ready and the stored worlds are back.",
    "calls_running": "Requests that are running or waiting for their turn.",
    "memory_used_bytes": "What worlds and environments take of the memory budget.",
    "memory_budget_bytes": "The memory budget.",
    "worlds": "Worlds.",
    "bodies": "Bodies in all worlds.",
    "ticks_total": "Ticks that steps of worlds have run.",
    "environments": "Environments in all batches.",
    "environment_steps_total": "Steps that environments have run, counting each of a batch.",
    "actors": "Ray actors that host worlds and environments.",
    "actors_ready": "Ray actors that answer and are ready.",
    "lost": "Ids that were lost with a Ray actor, and not yet deleted or made again.",
}
monitoring_router = APIRouter()


class Metrics:
    """The Prometheus metrics. No label holds an id, so their number is bounded and they give nothing away."""

    def __init__(self) -> None:
        registry = CollectorRegistry()
        self._registry = registry
        self._status: Mapping[str, float] = {}
        self.sockets = Gauge("sweptbox_sockets", "Open sockets.", registry=registry)
        # prometheus_client's own counters take locks, which would cost a small step a tenth of its time.
        self._replies: Counter[tuple[str, int, int]] = Counter()  # By operation, status and bucket
        self._seconds: defaultdict[str, float] = defaultdict(float)  # By operation
        ProcessCollector(registry=registry)
        registry.register(self)

    def count(self, operation: str, status: int, seconds: float) -> None:
        """Counts one reply. Call it from the event loop only."""
        self._replies[operation, status, bisect_left(BUCKETS, seconds)] += 1
        self._seconds[operation] += seconds

    def render(self, status: Mapping[str, float]) -> bytes:
        """Returns the text of all metrics, with the figures of a runner's status."""
        self._status = status
        return generate_latest(self._registry)

    def collect(self) -> list[Metric]:
        """Returns the replies and the last status as metrics. The registry calls it while it renders."""
        families = self._reply_metrics()
        for name, value in self._status.items():
            family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            families.append(family(f"sweptbox_{name}", STATUS_METRICS[name], float(value)))
        return families

    def _reply_metrics(self) -> list[Metric]:
        by_status: Counter[tuple[str, str]] = Counter()
        by_bucket = {operation: [0] * len(BUCKETS) for operation in self._seconds}
        for (operation, status, bucket), count in self._replies.items():
            by_status[operation, str(status)] += count
            by_bucket[operation][bucket] += count
        requests = CounterMetricFamily("sweptbox_requests", "Requests and messages.", labels=["operation", "status"])
        for labels, count in by_status.items():
            requests.add_metric(labels, count)
        seconds = HistogramMetricFamily("sweptbox_request_seconds", "Time to a reply.", labels=["operation"])
        for operation, counts in by_bucket.items():
            buckets = zip(map(floatToGoString, BUCKETS), accumulate(counts), strict=True)
            seconds.add_metric([operation], list(buckets), self._seconds[operation])
        return [requests, seconds]


@dataclass
class Service:
    """What every route can reach."""

    runner: Runner
    limits: Limits
    metrics: Metrics = field(default_factory=Metrics)
    closing: bool = False  # The server has been told to stop, and takes no new request.
    unanswered_messages: int = 0  # Socket messages that are still owed a reply


def service_of(connection: HTTPConnection) -> Service:
    """Returns the service of the app that a request or a socket came to."""
    service: Service = connection.app.state.service
    return service


@dataclass
class Health:
    """The server is ready."""

    status: Literal["ready"]


@monitoring_router.get(
    "/health",
    operation_id="health",
    summary="Check the server",
    response_model=Health,
    responses=error_responses(403, 503),
)
async def health(request: Request) -> Health | Response:
    """200 once the kernels are ready and the stored worlds are back, until a stop. It needs no token."""
    service = service_of(request)
    if service.closing:
        return stopping_response()
    status = await service.runner.status()
    if status["ready"]:
        return Health("ready")
    return problem_response(Unavailable("the server is starting; its first start compiles for about a minute"))


@monitoring_router.get("/metrics", include_in_schema=False)
async def metrics(request: Request) -> Response:
    """The metrics, in Prometheus's format."""
    service = service_of(request)
    status = await service.runner.status()
    return Response(service.metrics.render(status), media_type=CONTENT_TYPE_LATEST)
