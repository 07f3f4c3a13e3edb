"""The services, by name."""

import ssl
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

from ragmeter.local.supervisor import Program
from ragmeter.settings import Settings


@dataclass(frozen=True)
class Service:
    # A module with `main(settings)`.
    module: str
    # Fields of the settings' `ports`. The first answers health checks.
    ports: tuple[str, ...]


SERVICES = {
    "logger": Service("ragmeter_logger.server", ("logger", "logger_grpc")),
    "assembler": Service("ragmeter_logger.assembler", ("assembler",)),
    "evaluator": Service("ragmeter_evaluator.server", ("evaluator",)),
    "worker": Service("ragmeter_evaluator.worker", ("worker",)),
    "monitor": Service("ragmeter_monitor.service", ("monitor",)),
    "sampler": Service("ragmeter_sampler.service", ("sampler",)),
    "console": Service("ragmeter_console.server", ("console",)),
}


def service_program(
    settings: Settings, name: str, environment: Mapping[str, str] | None = None
) -> Program:
    """The process reads its own settings: `environment` must lead it to these."""
    return Program(
        name,
        # -P keeps a module in the user's folder from standing in for one of ours.
        [sys.executable, "-P", "-m", "ragmeter", "serve", name],
        addresses=[(settings.host, getattr(settings.ports, port)) for port in SERVICES[name].ports],
        is_healthy=partial(is_healthy, settings, name),
        environment=environment or {},
    )


def is_healthy(settings: Settings, name: str) -> bool:
    """Asks the service on this machine."""
    port = getattr(settings.ports, SERVICES[name].ports[0])
    if name == "evaluator":
        from ragmeter.serving.rpc import is_serving

        return is_serving(settings, settings.own_address(port))
    try:
        read_own(settings, port, "/healthz")
    except (OSError, HTTPException):  # Another program may have the port.
        return False
    return True


def read_own(settings: Settings, port: int, path: str) -> str:
    """A page of a service on this machine, whose certificate need not name this address."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))
    with opener.open(settings.own_url(port) + path, timeout=5) as reply:
        return str(reply.read().decode())
