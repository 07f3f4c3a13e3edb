"""A Faust app that only consumes: no web server, tables, producer or leader topic."""

import faust
from faust.app.base import BootStrategy

from ragmeter.settings import Settings
from ragmeter.streams.cluster import client_options


class _ConsumeOnly(BootStrategy):
    enable_web = False
    enable_kafka_producer = False


class _App(faust.App):
    BootStrategy = _ConsumeOnly

    async def on_first_start(self) -> None:
        """Faust would create folders for tables here."""


def faust_app(settings: Settings, name: str) -> faust.App:
    options = client_options(settings)
    credentials: faust.SASLCredentials | faust.SSLCredentials | None = None
    if settings.kafka.username:
        credentials = faust.SASLCredentials(
            username=options["sasl_plain_username"],
            password=options["sasl_plain_password"],
            mechanism=options["sasl_mechanism"],
            ssl_context=options["ssl_context"],
        )
    elif settings.kafka.tls:
        credentials = faust.SSLCredentials(options["ssl_context"])
    return _App(
        settings.kafka.prefix + name,
        broker=[f"kafka://{server}" for server in options["bootstrap_servers"]],
        broker_credentials=credentials,
        broker_commit_interval=1.0,
        # A killed consumer keeps its partitions for this long.
        broker_session_timeout=10.0,
        broker_heartbeat_interval=1.0,
        broker_request_timeout=150.0,
        # A rebalance waits for the batch in flight.
        broker_rebalance_timeout=120.0,
        # Past this a consumer leaves its group for good and still looks healthy. The watchdog
        # ends a stuck process long before.
        broker_max_poll_interval=86_400.0,
        broker_max_poll_records=500,
        consumer_auto_offset_reset="earliest",
        stream_buffer_maxsize=1024,
        stream_recovery_delay=0.0,
        stream_wait_empty=False,
        # Only a batch in flight can be slow, and the watchdog sees to that.
        stream_processing_timeout=86_400.0,
        broker_commit_livelock_soft_timeout=86_400.0,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        key_serializer="raw",
        value_serializer="raw",
    )
