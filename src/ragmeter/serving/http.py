"""Serves an ASGI app, with the health and metrics routes that every service has."""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

from ragmeter.serving.access import listen, require_credentials, token_matches
from ragmeter.settings import Settings


def add_probes(
    app: Starlette,
    settings: Settings,
    registry: CollectorRegistry,
    is_ready: Callable[[], bool] = lambda: True,
) -> None:
    """/healthz is open to all, and /metrics takes `access.metrics_token`."""
    token = settings.access.metrics_token
    require_credentials(settings, token, "access.metrics_token")

    async def health(request: Request) -> Response:
        return PlainTextResponse("ok") if is_ready() else PlainTextResponse("starting", 503)

    def metrics(request: Request) -> Response:
        if not token_matches(request.headers.get("authorization"), token):
            return PlainTextResponse("send access.metrics_token as a bearer token", 401)
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), headers={"content-type": content_type})

    app.router.add_route("/healthz", health)
    app.router.add_route("/metrics", metrics)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `run_until_stopped` has them.


async def serve_http(app: ASGIApp, settings: Settings, port: int) -> None:
    """Serves until cancelled, and then lets the requests in flight finish."""
    config = uvicorn.Config(
        app,
        ssl_certfile=settings.access.certificate_file,
        ssl_keyfile=settings.access.key_file,
        log_config=None,
        # A query string may hold a user's text.
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)
    listener = listen(settings.host, port)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        await serving
