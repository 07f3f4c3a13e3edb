"""`ragmeter up` as a user runs it, with its own Kafka."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from ragmeter.formats import write_jsonl
from ragmeter.local.services import SERVICES, is_healthy
from ragmeter.streams.topics import CANDIDATES
from tests.support import (
    export,
    prometheus,
    read_topic,
    require_program,
    wait_for,
)
from tests.support.traffic import interaction

RULES = Path(__file__).parents[2] / "deploy/prometheus/rules.yml"


@contextmanager
def up():
    command = [sys.executable, "-m", "ragmeter", "up"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("ragmeter is up")
            yield process
        finally:
            process.terminate()
            process.wait(60)


def service(parent, name):
    children = psutil.Process(parent.pid).children()
    return next(child for child in children if child.cmdline()[-1:] == [name])


def test_traffic_becomes_an_alert_in_prometheus_and_candidates(
    settings, cli, monkeypatch, tmp_path
):
    require_program("java")
    settings.drift.warmup_answers, settings.drift.baseline_answers = 30, 30
    settings.drift.false_alarm_answers = 1000
    settings.sampler.interval_seconds = 1
    export(settings, monkeypatch)
    healthy = [
        interaction(n, question_type="delivery" if n % 2 else "stock", release="v1")
        for n in range(60)
    ]
    broken = [
        interaction(n, faithful=False, question_type="delivery", release="v2")
        for n in range(60, 80)
    ]
    write_jsonl(tmp_path / "healthy.jsonl", healthy)
    write_jsonl(tmp_path / "broken.jsonl", [*broken, {"answer": "No question."}])

    with up() as process, prometheus(tmp_path, [settings.ports.monitor], [RULES]) as query:

        def counts(expected):
            found = query("sum(ragmeter_evaluations_total)")
            return found and found[0]["value"][1] == str(expected)

        assert cli("send", tmp_path / "healthy.jsonl").stdout == "Sent 60 interactions.\n"
        wait_for(lambda: counts(60))
        assert not query("ALERTS")

        service(process, "logger").kill()
        wait_for(lambda: is_healthy(settings, "logger"))
        assert cli("send", tmp_path / "healthy.jsonl").exit_code == 0
        partly = cli("send", tmp_path / "broken.jsonl")
        assert partly.exit_code == 2
        assert "line 21" in partly.stderr
        firing = 'ALERTS{alertname="RagmeterFaithfulnessDrop", question_type!="all"}'
        (alert,) = wait_for(lambda: query(firing))
        assert alert["metric"].items() >= {"question_type": "delivery", "release": "v2"}.items()
        wait_for(lambda: counts(80))

        candidates = wait_for(lambda: read_topic(settings, CANDIDATES))
        assert {each.question for each in candidates} <= {r["question"] for r in healthy + broken}
        assert "already up" in cli("up").stderr
        children = psutil.Process(process.pid).children(recursive=True)
        listeners = [
            each.laddr.ip
            for child in children
            for each in child.net_connections()
            if each.status == psutil.CONN_LISTEN
        ]
        assert {ip.removeprefix("::ffff:") for ip in listeners} == {"127.0.0.1"}

    assert process.returncode == 0
    assert len(children) == len(SERVICES) + 1
    assert not [child for child in children if child.is_running()]


def test_a_taken_port_is_named_before_anything_starts(settings, cli):
    with socket.create_server(("127.0.0.1", settings.ports.monitor)):
        outcome = cli("up")
    assert outcome.exit_code == 2
    assert f"port {settings.ports.monitor}" in outcome.stderr
    assert "[ports]" in outcome.stderr
    assert not (settings.home / "logs").exists()


def test_a_cluster_that_does_not_answer_is_named_and_not_waited_for(settings, cli, monkeypatch):
    settings.kafka.address = f"127.0.0.1:{settings.ports.kafka}"
    export(settings, monkeypatch)
    outcome = cli("up")
    assert outcome.exit_code == 1
    assert f"Kafka at {settings.kafka.address} failed" in outcome.stderr


@pytest.mark.parametrize("command", [["up"], ["serve", "logger"]])
def test_a_file_that_is_no_certificate_is_named_by_its_setting(cli, monkeypatch, tmp_path, command):
    (tmp_path / "tls.crt").write_text("not PEM")
    monkeypatch.setenv("RAGMETER_ACCESS__CERTIFICATE_FILE", str(tmp_path / "tls.crt"))
    outcome = cli(*command)
    assert outcome.exit_code == 2
    assert "access.certificate_file" in outcome.stderr


def test_without_java_it_says_what_to_install(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    outcome = cli("up")
    assert outcome.exit_code == 1
    assert "needs Java 17" in outcome.stderr


def test_send_says_how_to_start_the_logger(cli, tmp_path):
    write_jsonl(tmp_path / "one.jsonl", [interaction(1)])
    outcome = cli("send", tmp_path / "one.jsonl")
    assert outcome.exit_code == 1
    assert "ragmeter up" in outcome.stderr
