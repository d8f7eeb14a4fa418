"""Counting, timing and logging requests."""

import logging
import re
import time
from http import HTTPMethod

import structlog
from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ABOUT = re.compile(r"/(analyses|jobs|experiments)/([0-9a-f]{12})\b")
_ROUTINE = ("health", "ready", "metrics")

logger = logging.getLogger(__name__)


class RequestMetrics:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._count = Counter(
            "dirichlens_requests", "Requests answered.", ["route", "method", "status"], registry=registry
        )
        self._seconds = Histogram(
            "dirichlens_request_seconds",
            "Time until the response began.",
            ["route"],
            buckets=(0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 5, 30),
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, answered = time.monotonic(), False

        async def observe(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                self._record(scope, message["status"], time.monotonic() - began)
            await send(message)

        about = {
            "experiment_id" if kind == "experiments" else "job_id": id
            for kind, id in _ABOUT.findall(scope["path"])
        }
        with structlog.contextvars.bound_contextvars(**about):
            try:
                await self._app(scope, receive, observe)
            except Exception:
                if not answered:
                    self._record(scope, 500, time.monotonic() - began)
                raise

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Labels come from fixed lists, or a caller could fill the memory with series.
        route = getattr(scope.get("route"), "name", None) or "other"
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._count.labels(route, method, status).inc()
        self._seconds.labels(route).observe(seconds)
        token = scope.get("state", {}).get("token")
        logger.log(
            logging.ERROR if status == 500 else logging.DEBUG if route in _ROUTINE else logging.INFO,
            "Request",
            extra={
                "method": method,
                "path": scope["path"],
                "status": status,
                "seconds": round(seconds, 4),
                "client": (scope.get("client") or [None])[0],
                "token": token and token.name,
            },
        )
