"""A single-node Apache Kafka in KRaft mode, on loopback."""

import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ragmeter.errors import Unavailable
from ragmeter.local.jars import kafka_jars
from ragmeter.local.supervisor import Program
from ragmeter.serving.access import is_listening
from ragmeter.settings import LOOPBACK, Settings

_OLDEST_JAVA = 17
_JAVA_OPTIONS = [
    "-Xmx512m",
    "-XX:+UseSerialGC",
    # The optimising compiler would take a core from the models for minutes after each start.
    "-XX:TieredStopAtLevel=1",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
]


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = (home and shutil.which("java", path=Path(home, "bin"))) or shutil.which("java")
    banner = subprocess.run([java, "-version"], capture_output=True).stderr if java else b""
    version = re.search(rb'version "(\d+)', banner)
    if not java or not version or int(version[1]) < _OLDEST_JAVA:
        raise Unavailable(
            f"the local Kafka needs Java {_OLDEST_JAVA} or later. Install it (Debian and Ubuntu: "
            "`apt install default-jre-headless`; macOS: `brew install openjdk`), or set "
            "`kafka.address` to a cluster that you run"
        )
    return java


def kafka_program(settings: Settings, overrides: Mapping[str, object] = {}) -> Program:
    """Fetches the jars and formats the data folder, the first time."""
    java = [find_java(), *_JAVA_OPTIONS, "-cp", os.pathsep.join(map(str, kafka_jars(settings)))]
    folder = settings.make_home() / "kafka"
    folder.mkdir(exist_ok=True)
    properties = "server.properties"
    lines = (f"{name}={value}\n" for name, value in {**_properties(settings), **overrides}.items())
    (folder / properties).write_text("".join(lines))
    if not (folder / "data/meta.properties").exists():
        cluster_id = f"--cluster-id=r{secrets.token_urlsafe(16)[1:]}"
        command = [*java, "kafka.tools.StorageTool", "format", cluster_id, "-c", properties]
        formatted = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if formatted.returncode:
            raise Unavailable(f"cannot format {folder}: {formatted.stdout}{formatted.stderr}")
    ports = settings.ports
    return Program(
        "kafka",
        [*java, "kafka.Kafka", properties],
        addresses=[(LOOPBACK, ports.kafka), (LOOPBACK, ports.kafka_controller)],
        is_healthy=lambda: is_listening(LOOPBACK, ports.kafka),
        folder=folder,
    )


def _properties(settings: Settings) -> dict[str, object]:
    broker = f"{LOOPBACK}:{settings.ports.kafka}"
    controller = f"{LOOPBACK}:{settings.ports.kafka_controller}"
    return {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://{broker},CONTROLLER://{controller}",
        "advertised.listeners": f"PLAINTEXT://{broker}",
        # Relative, since a properties file would garble a path with a backslash or Hangul.
        "log.dirs": "data",
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        # A consumer that is away for longer than this would start from the beginning.
        "offsets.retention.minutes": 525_600,
        "group.initial.rebalance.delay.ms": 0,
        "log.cleaner.dedupe.buffer.size": 8 << 20,
        "broker.session.timeout.ms": 4000,
        "broker.heartbeat.interval.ms": 1000,
    }
