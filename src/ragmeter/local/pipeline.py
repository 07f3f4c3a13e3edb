"""Kafka and every service, as `ragmeter up` and the demo run them."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from filelock import FileLock, Timeout

from ragmeter.errors import BadInput
from ragmeter.local.kafka import kafka_program
from ragmeter.local.services import SERVICES, service_program
from ragmeter.local.supervisor import Supervisor, check_ports
from ragmeter.serving.access import require_certificates
from ragmeter.settings import Settings, as_environment
from ragmeter.store.database import open_database
from ragmeter.streams.cluster import check_access

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def running_pipeline(settings: Settings, report: Callable[[str], None]) -> Iterator[Supervisor]:
    """Yields once all are healthy. SIGTERM or Ctrl-C stops them, and raises KeyboardInterrupt."""
    require_certificates(settings)
    environment = as_environment(settings)
    services = [service_program(settings, name, environment) for name in SERVICES]
    with _interruptible(), _only_pipeline(settings):
        check_ports(services)
        with closing(open_database(settings)), Supervisor(settings.home / "logs", report) as parent:
            if not settings.kafka.address:
                report("Starting Kafka. The first start fetches its jars.")
                parent.start(kafka_program(settings))
            else:
                report(f"Using the Kafka at {settings.kafka.address}.")
                # The services would wait for it for ever.
                asyncio.run(check_access(settings))
            report("Starting the services. The first start fetches 1.5 GB of models.")
            parent.start(*services)
            parent.wait_until_healthy()
            yield parent


def addresses(settings: Settings) -> str:
    ports = settings.ports
    places = {
        "console": settings.console_url,
        "logger (SDK, JSON, OTLP)": settings.own_url(ports.logger),
        "logger (gRPC, OTLP)": settings.own_address(ports.logger_grpc),
        "metrics": f"{settings.own_url(ports.monitor)}/metrics",
        "evaluator (gRPC)": settings.own_address(ports.evaluator),
        "Kafka": settings.kafka_address,
        "state and logs": settings.home,
    }
    return "\n".join(f"  {name:26}{place}" for name, place in places.items())


@contextmanager
def _only_pipeline(settings: Settings) -> Iterator[None]:
    lock = FileLock(settings.make_home() / "up.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(
            f"ragmeter is already up in {settings.home}: stop it, or set another RAGMETER_HOME"
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _interruptible() -> Iterator[None]:
    def interrupt(*_: object) -> None:
        # A second Ctrl-C would cut the shutdown short and leave processes behind.
        for each in _STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    # `nohup` ignores SIGHUP on purpose. A shell ignores SIGINT in any background job.
    is_detached = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    caught = [each for each in _STOP_SIGNALS if not (each is signal.SIGHUP and is_detached)]
    before = {each: signal.signal(each, interrupt) for each in caught}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
