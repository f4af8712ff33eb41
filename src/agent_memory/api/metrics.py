"""Prometheus metrics and the request log. They name a request's route, never its path or query."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger("agent_memory.requests")

_METHODS = ("GET", "PUT", "POST", "DELETE")

# A separate registry keeps these metrics apart from those of a host program.
_REGISTRY = CollectorRegistry()
_SECONDS = Histogram(
    "agent_memory_request_seconds", "Time until an answer begins.", ["method", "route", "status"], registry=_REGISTRY
)
OPEN_STREAMS = Gauge("agent_memory_open_streams", "Open streams.", multiprocess_mode="livesum", registry=_REGISTRY)


def exposition(jobs_waiting: Mapping[str, int], embedder_is_up: bool) -> bytes:
    class Store(Collector):
        def collect(self) -> Iterator[GaugeMetricFamily]:
            jobs = GaugeMetricFamily("agent_memory_jobs_waiting", "Background jobs, on all nodes.", labels=["kind"])
            for kind, count in jobs_waiting.items():
                jobs.add_metric([kind], count)
            yield jobs
            yield GaugeMetricFamily("agent_memory_embedder_up", "Whether it worked when last used.", embedder_is_up)

    registry = CollectorRegistry()
    registry.register(Store())
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        _forget_dead_workers(Path(folder))
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REGISTRY)
    return generate_latest(registry)


def _forget_dead_workers(folder: Path) -> None:
    """Drop the open-stream counts of dead workers. POSIX only, since elsewhere signal 0 is not a harmless probe."""
    for file in folder.glob("gauge_livesum_*.db") if os.name == "posix" else ():
        try:
            os.kill(pid := int(file.stem.rpartition("_")[2]), 0)
        except (ProcessLookupError, PermissionError):
            with suppress(FileNotFoundError):  # Another worker was quicker.
                multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]


class Measured:
    """Middleware that times each request, for the metrics and the request log."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def watched(message: Message) -> None:
            if message["type"] == "http.response.start":
                seconds, status = time.perf_counter() - started, message["status"]
                method = scope["method"] if scope["method"] in _METHODS else "other"
                route = getattr(scope.get("route"), "name", None) or "other"
                _SECONDS.labels(method, route, status).observe(seconds)
                fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
                log.debug("request", extra={"fields": fields})
            await send(message)

        await self._app(scope, receive, watched)
