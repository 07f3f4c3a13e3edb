"""Kafka and the services."""

import asyncio
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import httpx

from ragmeter.doctor.findings import error, ok, warning
from ragmeter.erasure.copies import days_kept
from ragmeter.errors import RagmeterError
from ragmeter.local.kafka import find_java
from ragmeter.local.services import SERVICES, is_healthy
from ragmeter.models.evaluation import Tier
from ragmeter.models.finding import Finding
from ragmeter.serving.access import is_listening, is_loopback
from ragmeter.serving.evaluator_client import EvaluatorClient
from ragmeter.serving.rpc import is_serving
from ragmeter.settings import LOOPBACK, Settings
from ragmeter.streams.cluster import check_access

_TIMEOUT_SECONDS = 5


def check_java(settings: Settings) -> Iterator[Finding]:
    if not settings.kafka.address:
        yield ok("java", find_java())


def check_kafka(settings: Settings) -> Iterator[Finding]:
    address = settings.kafka_address
    if not settings.kafka.address and not is_listening(LOOPBACK, settings.ports.kafka):
        report = error if _taken_ports(settings) else warning
        yield report("kafka", "the local broker is not running: `ragmeter up` starts it", address)
        return
    asyncio.run(check_access(settings))
    days = asyncio.run(days_kept(settings))
    if not days:
        yield ok("kafka", "it answers; the first service to start creates the topics", address)
    elif (longest := max(days.values())) > settings.retention.id_days:
        message = (
            f"the topic {max(days, key=days.__getitem__)} keeps records for longer than "
            "retention.id_days, so a replay may count old answers twice: shorten its retention.ms"
        )
        yield warning("kafka", message, address)
    else:
        yield ok("kafka", f"{len(days)} topics keep records for up to {longest:g} days", address)


def check_services(settings: Settings) -> Iterator[Finding]:
    taken = _taken_ports(settings)
    logger_host = urlsplit(settings.url or f"//{LOOPBACK}").hostname or ""
    is_spread = bool(settings.evaluator.address) or not is_loopback(logger_host)
    if not taken and not is_spread:
        yield warning("service", "no service is running on this machine: `ragmeter up` starts them")
        return
    for name in SERVICES:
        address = settings.own_address(_port(settings, name))
        if name == "logger" and settings.url:
            yield _check_remote_logger(settings, settings.url)
        elif name == "evaluator" and (name in taken or settings.evaluator.address):
            yield _check_evaluator(settings)
        elif name not in taken and is_spread:
            yield warning("service", "it is not on this machine, so it was not checked", name)
        elif name not in taken:
            log = settings.home / "logs" / f"{name}.log"
            advice = f"see {log}" if log.exists() else f"start it with `ragmeter serve {name}`"
            yield error("service", f"nothing listens on {address}: {advice}", name)
        elif is_healthy(settings, name):
            yield ok("service", address, name)
        else:
            yield _not_healthy(name, address)


def _port(settings: Settings, name: str) -> int:
    return int(getattr(settings.ports, SERVICES[name].ports[0]))


def _taken_ports(settings: Settings) -> set[str]:
    """The services whose port something listens on."""
    host = settings.own_address(0).rpartition(":")[0].strip("[]")
    return {name for name in SERVICES if is_listening(host, _port(settings, name))}


def _not_healthy(name: str, address: str) -> Finding:
    message = (
        f"{address} fails its health check: the service is down, starting or waiting for Kafka, "
        "its TLS settings differ from these, or another program has the port"
    )
    return error("service", message, name)


def _check_evaluator(settings: Settings) -> Finding:
    address = settings.evaluator_address
    if not is_serving(settings, address):
        return _not_healthy("evaluator", address)
    try:
        with EvaluatorClient(settings) as evaluator:
            evaluator.evaluate([], Tier.SCREEN)
    except RagmeterError as cause:
        return error("service", f"{cause}: check access.evaluator_token", "evaluator")
    return ok("service", address, "evaluator")


def _check_remote_logger(settings: Settings, url: str) -> Finding:
    trusted = ssl.create_default_context(cafile=settings.access.ca_file)
    try:
        health = f"{url.rstrip('/')}/healthz"
        reply = httpx.get(health, verify=trusted, timeout=_TIMEOUT_SECONDS, trust_env=False)
    except (httpx.HTTPError, httpx.InvalidURL) as cause:
        return error("service", f"cannot reach {url}: {cause}", "logger")
    return ok("service", url, "logger") if reply.is_success else _not_healthy("logger", url)
