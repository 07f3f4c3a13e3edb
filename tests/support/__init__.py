"""What the tests share: settings of their own, and real services."""

import asyncio
import glob
import os
import random
import shutil
import socket
import time
import uuid
from contextlib import contextmanager

import pytest

from ragmeter.settings import Settings, as_environment
from ragmeter.settings.services import Ports

_given_ports = set()


def free_port():
    """One below the range of outgoing connections, which could take it before it is used."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with socket.socket() as probe:
            if port not in _given_ports and probe.connect_ex(("127.0.0.1", port)):
                _given_ports.add(port)
                return port


def require_program(name):
    """The program's path. Without it the test is skipped, which fails in CI."""
    folders = [os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")]  # noqa: PTH207
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs {name}")


def wait_for(probe, seconds=120, what="the condition"):
    """Returns the probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)
    return result


def make_settings(home, broker=None, **values):
    """Settings with their own ports and topic prefix. `broker` is the fixture of that name."""
    kafka = {"prefix": f"t{uuid.uuid4().hex[:8]}.", "partitions": 2}
    kafka |= {"address": broker} if broker else {}
    kafka |= values.pop("kafka", {})
    ports = {name: free_port() for name in Ports.model_fields}
    with pytest.MonkeyPatch.context() as patch:
        clear_variables(patch)
        return Settings(home=home, ports=ports, kafka=kafka, **values)


def clear_variables(patch):
    for name in [name for name in os.environ if name.startswith("RAGMETER_")]:
        if not name.startswith(("RAGMETER_TEST_", "RAGMETER_MODELS__THREADS")):
            patch.delenv(name)


def export(settings, patch):
    """Makes these the settings that `load_settings`, and so every command, finds."""
    clear_variables(patch)
    for name, value in as_environment(settings).items():
        patch.setenv(name, value)


@contextmanager
def running(settings, *names):
    """Real service processes, healthy. Yields the Supervisor, whose logs a failure prints."""
    from ragmeter.local.services import service_program
    from ragmeter.local.supervisor import Supervisor

    with Supervisor(settings.make_home() / "logs") as supervisor:
        with pytest.MonkeyPatch.context() as patch:
            clear_variables(patch)
            environment = as_environment(settings)
            supervisor.start(*(service_program(settings, name, environment) for name in names))
        try:
            supervisor.wait_until_healthy()
            yield supervisor
        finally:
            print(*map(supervisor.last_words, names), sep="\n")


def _run(coroutine):
    from concurrent.futures import ThreadPoolExecutor

    # Playwright keeps an event loop running on the main thread.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def publish(settings, topic, records):
    """Records, or bytes to be written as they are."""
    from ragmeter.streams.publisher import Publisher

    async def send():
        async with Publisher(settings) as publisher:
            await publisher.publish_bytes(
                topic,
                [
                    (b"", each)
                    if isinstance(each, bytes)
                    else (topic.key(each), topic.encode(each))
                    for each in records
                ],
            )

    _run(send())


def read_topic(settings, topic):
    """Every record that the topic holds now."""
    from ragmeter.streams.cluster import open_reader, read_to_end

    async def read():
        async with open_reader(settings) as reader:
            values = read_to_end(reader, topic.full_name(settings))
            return [topic.decode(value) async for value in values]

    return _run(read())


def scrape(settings, service):
    """The samples on a service's /metrics."""
    import httpx
    from prometheus_client.parser import text_string_to_metric_families

    url = settings.own_url(getattr(settings.ports, service)) + "/metrics"
    # Loading the system's certificates for each scrape would cost more than the service spends.
    page = httpx.get(url, timeout=30, verify=url.startswith("https"))
    families = text_string_to_metric_families(page.raise_for_status().text)
    return [sample for family in families for sample in family.samples]


def total(samples, name, **labels):
    return sum(
        sample.value
        for sample in samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


@contextmanager
def prometheus(folder, ports, rule_files=(), alertmanager_port=None):
    """A real Prometheus that scrapes these ports each second. Yields `query(promql) -> series`."""
    import json

    import httpx

    from ragmeter.local.supervisor import Program, Supervisor

    def targets(*ports):
        return {"static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}

    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "scrape_configs": [{"job_name": "under-test", **targets(*ports)}],
        "rule_files": list(map(str, rule_files)),
        "alerting": {"alertmanagers": [targets(alertmanager_port)] if alertmanager_port else []},
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_port()}"
    command = [
        require_program("prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/prometheus",
        f"--web.listen-address={address}",
        "--enable-feature=exemplar-storage",
        "--rules.alert.resend-delay=1s",
    ]

    def is_ready():
        try:
            return httpx.get(f"http://{address}/-/ready").is_success
        except httpx.TransportError:
            return False

    def query(promql):
        reply = httpx.post(f"http://{address}/api/v1/query", data={"query": promql}).json()
        assert reply["status"] == "success", reply
        return reply["data"]["result"]

    query.url = f"http://{address}"
    with Supervisor(folder) as supervisor:
        supervisor.start(Program("prometheus", command, [], is_ready))
        supervisor.wait_until_healthy()
        yield query
