"""The Prometheus metrics. No label holds an id, so their number is bounded and they give nothing away."""

from collections.abc import Mapping
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric

BUCKETS = (0.0002, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)  # Seconds
# What a host's status holds. A name that ends in _total is a counter.
FIGURES = {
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


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._status: Mapping[str, float] = {}
        self.sockets = Gauge("sweptbox_sockets", "Open sockets.", registry=registry)
        requests = Counter("sweptbox_requests", "Requests and messages.", ["operation", "status"], registry=registry)
        seconds = Histogram(
            "sweptbox_request_seconds", "Time to a reply.", ["operation"], buckets=BUCKETS, registry=registry
        )
        self._requests = cache(requests.labels)
        self._seconds = cache(seconds.labels)
        ProcessCollector(registry=registry)
        registry.register(self)

    def count(self, operation: str, status: int, seconds: float) -> None:
        self._requests(operation, status).inc()
        self._seconds(operation).observe(seconds)

    def render(self, status: Mapping[str, float]) -> bytes:
        self._status = status
        return generate_latest(self._registry)

    def collect(self) -> list[Metric]:
        return [
            (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
                f"sweptbox_{name}", FIGURES[name], float(value)
            )
            for name, value in self._status.items()
        ]
