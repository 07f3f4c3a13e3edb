"""A pipeline of the demo's own, which shares nothing with the user's but the downloads."""

import os
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from confluent_kafka import Producer

from ragmeter.demo.help_centre import chunks
from ragmeter.errors import BadInput, Unavailable
from ragmeter.inference import shared_models
from ragmeter.local.jars import kafka_jars
from ragmeter.local.kafka import find_java
from ragmeter.local.pipeline import running_pipeline
from ragmeter.local.supervisor import Supervisor
from ragmeter.retrieval.indexing import update_index
from ragmeter.retrieval.sources import Entry
from ragmeter.serving.access import listen
from ragmeter.settings import LOOPBACK, Settings
from ragmeter.settings.drift import DriftSettings
from ragmeter.settings.golden import SamplerSettings
from ragmeter.settings.services import EvaluatorSettings, KafkaSettings, Ports
from ragmeter.streams.cluster import TIMEOUT_SECONDS
from ragmeter.streams.topics import TOPICS

DRIFT = DriftSettings(warmup_answers=15, false_alarm_answers=10_000)
# Below the ports of outgoing connections, one of which could take a port before its service does.
_PORTS = range(20_000, 32_000)


@contextmanager
def own_settings(users: Settings) -> Iterator[Settings]:
    """With a temporary home, which a failure leaves in place for its logs."""
    # They would reach the demo's settings, in this process and in the services.
    hidden = {name: os.environ.pop(name) for name in [*os.environ] if _is_setting(name)}
    home = Path(tempfile.mkdtemp(prefix="ragmeter-demo-"))
    has_failed = False
    try:
        yield Settings(
            home=home,
            ports=_free_ports(),
            models=users.models,
            # One partition keeps the answers in order, and so each run like the last.
            kafka=KafkaSettings(partitions=1, maven_url=users.kafka.maven_url),
            # The traffic comes in bursts, which a slow machine would otherwise only sample.
            evaluator=EvaluatorSettings(max_lag_seconds=3600),
            sampler=SamplerSettings(interval_seconds=1),
            drift=DRIFT,
        )
    except Exception:
        has_failed = (home / "logs").exists()
        raise
    finally:
        os.environ.update(hidden)
        if not has_failed:
            shutil.rmtree(home)


@contextmanager
def running_stage(settings: Settings, report: Callable[[str], None]) -> Iterator[Supervisor]:
    """The services, with the help centre indexed."""
    report("Setting up in a temporary folder. The first run downloads Kafka and the models.")
    with ExitStack() as stack:
        try:
            find_java()
            kafka_jars(settings)
        except Unavailable as error:
            cause = str(error).partition(". ")[0]
            report(f"No Apache Kafka: {cause}. The demo uses librdkafka's in-memory cluster.")
            settings.kafka.address = stack.enter_context(in_memory_kafka(settings))
        entries = [Entry.model_validate(chunk.to_json()) for chunk in chunks().values()]
        report(f"Indexing the help centre's {len(entries)} passages.")
        update_index(settings, shared_models(settings.models), entries)
        yield stack.enter_context(running_pipeline(settings, report))


@contextmanager
def in_memory_kafka(settings: Settings) -> Iterator[str]:
    """The address of a cluster that lives in this process, with ragmeter's topics."""
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    # It takes no request to create a topic, but creates any that it is asked about.
    for topic in TOPICS:
        cluster = owner.list_topics(topic.full_name(settings), TIMEOUT_SECONDS)
    yield ",".join(f"{broker.host}:{broker.port}" for broker in cluster.brokers.values())
    del owner


def _is_setting(variable: str) -> bool:
    return variable.upper().startswith("RAGMETER_")


def _free_ports() -> Ports:
    def free() -> Iterator[int]:
        for port in random.SystemRandom().sample(_PORTS, len(_PORTS)):
            with suppress(BadInput):
                listen(LOOPBACK, port).close()
                yield port

    return Ports(**dict(zip(Ports.model_fields, free(), strict=False)))
