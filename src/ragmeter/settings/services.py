import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from ragmeter.settings.base import Section


def _valid_port(port: int) -> int:
    if not 0 < port < 1 << 16:
        raise ValueError("a port is from 1 to 65535")
    return port


def _valid_servers(servers: str) -> str:
    for server in servers.split(","):
        if not (found := re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\])(?::(\d+))?", server.strip())):
            raise ValueError("write it as host:port, with commas between servers")
        if found[1]:
            _valid_port(int(found[1]))
    return servers


Port = Annotated[int, AfterValidator(_valid_port)]
Servers = Annotated[str, AfterValidator(_valid_servers)]


class Ports(Section):
    """Where each service listens."""

    console: Port = 7400
    """The console's pages and API."""
    logger: Port = 7410
    """The logger over HTTP: the SDK, JSON and OTLP."""
    logger_grpc: Port = 7411
    """The logger over gRPC, OTLP included."""
    assembler: Port = 7412
    """Health and metrics of the service that joins spans into interactions."""
    evaluator: Port = 7420
    """The evaluator over gRPC."""
    worker: Port = 7421
    """Health and metrics of the evaluator's Kafka worker."""
    monitor: Port = 7430
    """The scores, drift and alarms, for Prometheus."""
    sampler: Port = 7440
    """Health and metrics of the sampler."""
    kafka: Port = 7492
    """The broker that `ragmeter up` starts."""
    kafka_controller: Port = 7493
    """That broker's KRaft controller."""


class KafkaSettings(Section):
    """The Kafka cluster."""

    address: Servers | None = None
    """Bootstrap servers, as `host:port,host:port`. Unset, `ragmeter up` starts a local broker."""
    prefix: str = "ragmeter."
    """Put before the name of every topic and consumer group."""
    partitions: int = Field(default=4, ge=1)
    """Partitions of a topic that ragmeter creates. They bound the number of workers."""
    replication: int = -1
    """Replicas of a topic that ragmeter creates; -1 takes the cluster's default."""
    retention_days: float = Field(default=7, gt=0)
    """How long a topic that ragmeter creates keeps its records."""
    tls: bool = False
    """Connect over TLS."""
    ca_file: Path | None = None
    """The certificates to trust, in place of the system's."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    """Used when `username` is set."""
    username: str | None = None
    """The SASL user."""
    password: SecretStr | None = None
    """The SASL password."""
    maven_url: str | None = None
    """A Maven repository for the local broker's jars. Default: Maven Central."""


class EvaluatorSettings(Section):
    """The evaluator and its worker."""

    address: str | None = None
    """The evaluator's `host:port`; calls are spread over every address of the host."""
    max_lag_seconds: float = Field(default=60, gt=0)
    """How long an interaction should wait. To keep to it, only a sample gets the `full` tier."""
    max_backfill_lag_seconds: float = Field(default=1800, gt=0)
    """The same for `ragmeter send --backfill`. Live traffic waits behind it."""


class AccessSettings(Section):
    """Credentials and TLS. A service needs its token to listen beyond loopback."""

    send_token: SecretStr | None = None
    """Lets an app send interactions to the logger."""
    evaluator_token: SecretStr | None = None
    """Lets a worker, the console or a command call the evaluator."""
    metrics_token: SecretStr | None = None
    """Lets Prometheus read `/metrics`."""
    reviewers: dict[str, SecretStr] = {}
    """The console's users, as name and password."""
    console_url: str | None = None
    """The console's address as people reach it, for links in alerts and the Host check."""
    certificate_file: Path | None = None
    """The services' certificate chain, in PEM. With it they speak TLS only."""
    key_file: Path | None = None
    """That certificate's private key."""
    ca_file: Path | None = None
    """The certificates that ragmeter's own clients trust, in place of the system's."""
