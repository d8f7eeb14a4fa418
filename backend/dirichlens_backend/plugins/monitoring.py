"""Serves /metrics. It is installed after the checks on access, so it counts their refusals too."""

import asyncio

from fastapi import FastAPI, Request, Response
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from dirichlens_backend.api.readiness import answering
from dirichlens_backend.monitoring.installation import StoreMetrics
from dirichlens_backend.monitoring.requests import RequestMetrics


def install(app: FastAPI) -> None:
    registry = CollectorRegistry()
    registry.register(StoreMetrics(app.state.store))
    ProcessCollector(registry=registry)
    streams = Gauge("dirichlens_open_streams", "Event streams that this process serves.", registry=registry)
    streams.set_function(lambda: app.state.changes.streams)
    up = Gauge("dirichlens_up", "Whether this process can reach the part.", ["part"], registry=registry)
    app.add_middleware(RequestMetrics, registry=registry)

    @app.get("/metrics", include_in_schema=False)
    async def metrics(request: Request) -> Response:
        for part, answers in (await answering(request)).items():
            up.labels(part).set(answers)
        text = await asyncio.to_thread(generate_latest, registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
