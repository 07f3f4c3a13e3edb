"""The logger: takes interactions, feedback and spans, redacts them and publishes them."""

from prometheus_client import CollectorRegistry, ProcessCollector

from ragmeter.privacy import open_redactor, require_same_key
from ragmeter.serving.access import require_credentials
from ragmeter.serving.http import add_probes, serve_http
from ragmeter.serving.lifecycle import run_until_stopped
from ragmeter.serving.rpc import grpc_server
from ragmeter.settings import Settings
from ragmeter.streams.publisher import Publisher
from ragmeter_logger.grpc_api import SERVICE_NAMES, Servicer
from ragmeter_logger.http_api import build_app
from ragmeter_logger.intake import Intake


def main(settings: Settings) -> None:
    token, ports = settings.access.send_token, settings.ports
    require_credentials(settings, token, "access.send_token")
    redactor, publisher, registry = (
        open_redactor(settings),
        Publisher(settings),
        CollectorRegistry(),
    )
    ProcessCollector(registry=registry)
    intake = Intake(settings, redactor, publisher, registry)
    app = build_app(intake, token)
    add_probes(app, settings, registry)
    require_same_key(settings, redactor)

    async def serve() -> None:
        register = Servicer(intake).register
        async with (
            publisher,
            grpc_server(settings, ports.logger_grpc, token, register, SERVICE_NAMES),
        ):
            await serve_http(app, settings, ports.logger)

    run_until_stopped(serve)
