"""Reaches the Kafka cluster and creates the topics that it lacks."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    IllegalSaslStateError,
    KafkaError,
    SaslAuthenticationFailed,
    TopicAlreadyExistsError,
    UnsupportedSaslMechanismError,
    for_code,
)
from aiokafka.protocol.metadata import MetadataRequest

from ragmeter.errors import BadInput, Unavailable
from ragmeter.settings import Settings
from ragmeter.streams.topics import MAX_MESSAGE_BYTES, TOPICS

TIMEOUT_SECONDS = 15


def client_options(settings: Settings) -> dict[str, Any]:
    """The address and credentials, as every aiokafka client takes them."""
    kafka = settings.kafka
    options: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in settings.kafka_address.split(",")],
        "security_protocol": ("SASL_" if kafka.username else "")
        + ("SSL" if kafka.tls else "PLAINTEXT"),
        "ssl_context": _trusting(kafka.ca_file) if kafka.tls else None,
    }
    if kafka.username:
        options |= {
            "sasl_mechanism": kafka.sasl_mechanism,
            "sasl_plain_username": kafka.username,
            "sasl_plain_password": kafka.password.get_secret_value() if kafka.password else "",
        }
    return options


def _trusting(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise BadInput(f"cannot use `kafka.ca_file`, {ca_file}: {error.strerror}") from None


@contextmanager
def outage_as_unavailable(settings: Settings) -> Iterator[None]:
    try:
        yield
    except (KafkaError, TimeoutError) as error:
        cause = str(error) or "no answer in time"
        raise Unavailable(f"Kafka at {settings.kafka_address} failed: {cause}") from error


async def check_access(settings: Settings) -> None:
    """Raises BadInput for credentials that cannot work, and Unavailable if no server answers.

    aiokafka's clients report every failure to connect as "Unable to bootstrap".
    """
    options = client_options(settings)
    place = f"Kafka at {settings.kafka_address}"
    cause = "it does not answer" + ("" if settings.kafka.address else ". `ragmeter up` starts it")
    for host, port, _ in collect_hosts(options.pop("bootstrap_servers")):
        try:
            connection = await create_conn(host, port, request_timeout_ms=5000, **options)
            try:
                await connection.send(MetadataRequest([]))
                return
            finally:
                connection.close()
        except SaslAuthenticationFailed:
            raise BadInput(f"{place} refused `kafka.username` or `kafka.password`") from None
        except (UnsupportedSaslMechanismError, IllegalSaslStateError):
            raise BadInput(
                f"{place} does not take {settings.kafka.sasl_mechanism}: check "
                "`kafka.sasl_mechanism`, or unset `kafka.username` if it has no SASL"
            ) from None
        except ssl.SSLCertVerificationError as error:
            raise BadInput(
                f"{place} has a certificate that is not trusted ({error.verify_message}): "
                "check `kafka.ca_file` and `kafka.address`"
            ) from None
        except (KafkaError, ssl.SSLError, ConnectionResetError):
            cause = "it closed the connection. Check `kafka.tls` and `kafka.username`"
        except OSError:
            continue
    raise Unavailable(f"{place} failed: {cause}")


@asynccontextmanager
async def open_admin(settings: Settings) -> AsyncIterator[AIOKafkaAdminClient]:
    """For a few calls, which share one time limit."""
    admin = AIOKafkaAdminClient(**client_options(settings))
    try:
        with outage_as_unavailable(settings):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await admin.start()
                yield admin
    finally:
        await admin.close()


async def ensure_topics(settings: Settings) -> None:
    """Topics that exist stay as they are, so an operator may create them beforehand."""
    kafka = settings.kafka
    configs = {
        "max.message.bytes": str(MAX_MESSAGE_BYTES),
        "retention.ms": str(int(kafka.retention_days * 86_400_000)),
        # Kafka deletes whole segments, so a quiet topic must start new ones for text to expire.
        "segment.ms": str(int(min(kafka.retention_days, 1) * 86_400_000)),
    }
    # aiokafka takes the cluster's default replication only beside an empty assignment.
    assignments: dict[int, list[int]] | None = {} if kafka.replication == -1 else None
    await check_access(settings)
    async with open_admin(settings) as admin:
        names = {topic.full_name(settings) for topic in TOPICS}
        missing = [
            NewTopic(name, kafka.partitions, kafka.replication, assignments, configs)
            for name in sorted(names.difference(await admin.list_topics()))
        ]
        results = (await admin.create_topics(missing)).topic_errors if missing else []
    for name, code, message in results:
        if code not in (0, TopicAlreadyExistsError.errno):
            failure = Unavailable if for_code(code).retriable else BadInput
            raise failure(f"Kafka would not create the topic {name}: {message}")


@asynccontextmanager
async def open_reader(
    settings: Settings, group: str | None = None
) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer that commits nothing by itself. With a group, it starts at the group's commits."""
    reader = AIOKafkaConsumer(
        **client_options(settings),
        group_id=group and settings.kafka.prefix + group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        request_timeout_ms=TIMEOUT_SECONDS * 1000,
    )
    try:
        with outage_as_unavailable(settings):
            await reader.start()
            yield reader
    finally:
        await reader.stop()


async def read_to_end(reader: AIOKafkaConsumer, topic_name: str) -> AsyncIterator[bytes]:
    """The value of each record from the reader's start to where the topic ends now."""
    if topic_name not in await reader.topics():
        return
    reader.subscribe([topic_name])
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not reader.assignment():
            await asyncio.sleep(0.01)
    partitions = sorted(reader.assignment())
    ends = await reader.end_offsets(partitions)
    for partition in partitions:
        while await reader.position(partition) < ends[partition]:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                record = await reader.getone(partition)
            yield record.value or b""
