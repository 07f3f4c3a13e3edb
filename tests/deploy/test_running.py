"""The seven services as processes, with the commands and variables that the files give them.

Host names lead to servers on loopback. The test adds only what keeps it apart from other programs:
free ports, a topic prefix, and an empty home for each service, as a container would have.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from ragmeter.local.services import SERVICES, is_healthy
from ragmeter.local.supervisor import Program, Supervisor
from tests.deploy.files import ENTRYPOINT, compose_containers, kubernetes_containers
from tests.support import clear_variables, make_settings, wait_for

INTERACTION = {
    "id": "q-1",
    "question": "How long do I have to ask for a refund? I am kim@example.org.",
    "contexts": ["Refunds are given within 30 days of purchase."],
    "answer": "Refunds are given within 30 days of purchase.",
}


@contextmanager
def empty_qdrant():
    """Stands in for a server with no collection. Yields its address, and the keys it was sent."""
    keys = set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            keys.add(self.headers["api-key"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"result": {self.path.strip("/"): []}}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}", keys
        finally:
            server.shutdown()


def on_this_machine(container, hosts, settings, home):
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RAGMETER_CONFIG": os.devnull,
        "RAGMETER_HOME": str(home),
        "RAGMETER_PORTS": settings.ports.model_dump_json(),
        "RAGMETER_KAFKA__PREFIX": settings.kafka.prefix,
    }
    for name, value in container.environment.items():
        for host, address in hosts.items():
            value = value.replace(host, address)
        environment[name] = value
    return environment


@pytest.mark.parametrize("platform", ["compose", "kubernetes"])
def test_an_interaction_goes_from_the_logger_to_the_metrics_and_the_console(
    platform, compose, broker, postgres, tmp_path, monkeypatch
):
    is_compose = platform == "compose"
    containers = compose_containers(compose) if is_compose else kubernetes_containers()
    settings, prefix = make_settings(tmp_path), "" if is_compose else "ragmeter-"
    ports = settings.ports
    clear_variables(monkeypatch)
    with empty_qdrant() as (qdrant, qdrant_keys), Supervisor(tmp_path / "logs") as supervisor:
        hosts = {
            "kafka:9092": broker,
            "postgres:5432/ragmeter": postgres.new_database().partition("@")[2],
            "qdrant:6333": qdrant,
            f"{prefix}evaluator:7420": settings.own_address(ports.evaluator),
            f"{prefix}logger:7410": settings.own_address(ports.logger),
        }
        variables = {
            name: on_this_machine(container, hosts, settings, tmp_path / name)
            for name, container in containers.items()
        }
        for name in SERVICES:
            command = [*ENTRYPOINT, *containers[name].arguments]
            check = partial(is_healthy, settings, name)
            supervisor.start(Program(name, command, [], check, environment=variables[name]))
        supervisor.wait_until_healthy()

        def run(container, command):
            return subprocess.run(command, env=variables[container]).returncode

        if is_compose:
            for name in SERVICES:
                assert containers[name].health_command[-1] == name
            # One of each kind: gRPC and HTTP.
            assert run("evaluator", containers["evaluator"].health_command) == 0
            assert run("monitor", containers["monitor"].health_command) == 0

        (tmp_path / "one.jsonl").write_text(json.dumps(INTERACTION))
        sender = "cli" if is_compose else "logger"
        assert run(sender, [*ENTRYPOINT, "send", tmp_path / "one.jsonl"]) == 0

        def get(port, path, **options):
            return httpx.get(settings.own_url(port) + path, timeout=30, **options)

        (reviewer,) = _reviewers(variables["console"]).items()
        answer = partial(get, ports.console, "/api/v1/answer?app=default&id=q-1")
        wait_for(lambda: answer(auth=reviewer).is_success, what="the evaluation")
        evaluation = answer(auth=reviewer).json()["evaluation"]
        assert (evaluation["tier"], evaluation["faithful"]) == ("full", True)
        assert evaluation["replay"]["status"] == "no_corpus"
        assert "kim@example.org" not in evaluation["interaction"]["question"]
        assert qdrant_keys == {variables["evaluator"]["RAGMETER_CORPUS__API_KEY"]}
        assert answer().status_code == 401

        token = variables["monitor"]["RAGMETER_ACCESS__METRICS_TOKEN"]
        scrape = partial(get, path="/metrics", headers={"authorization": f"Bearer {token}"})
        for name in SERVICES.keys() - {"evaluator"}:
            assert scrape(getattr(ports, name)).is_success, name
            assert get(getattr(ports, name), "/metrics").status_code == 401, name
        assert 'ragmeter_verdicts_total{app="default"' in scrape(ports.monitor).text

        if is_compose:
            supervisor.process("monitor").terminate()
            assert supervisor.process("monitor").wait() == 0
            assert run("monitor", containers["monitor"].health_command) == 1


def _reviewers(variables):
    """Given as one JSON object, or as a variable for each."""
    name = "RAGMETER_ACCESS__REVIEWERS"
    return json.loads(variables.get(name, "{}")) | {
        key.removeprefix(f"{name}__").lower(): value
        for key, value in variables.items()
        if key.startswith(f"{name}__")
    }
