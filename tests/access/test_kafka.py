"""SASL and TLS. The other tests here run every consumer over SCRAM and TLS."""

import pytest

from ragmeter.local.services import service_program
from ragmeter.local.supervisor import Supervisor
from ragmeter.models.interaction import Interaction
from ragmeter.settings import as_environment
from ragmeter.streams.topics import FEEDBACK, INTERACTIONS
from tests.streams.test_consumer import copier
from tests.support import export, make_settings, publish, read_topic, wait_for


@pytest.mark.parametrize(
    ("protocol", "changes"),
    [("SASL_SSL", {"sasl_mechanism": "PLAIN"}), ("SSL", {"username": None})],
)
def test_publisher_and_consumer(tmp_path, monkeypatch, listeners, cluster, protocol, changes):
    settings = make_settings(tmp_path, kafka=cluster | changes | {"address": listeners[protocol]})
    export(settings, monkeypatch)
    publish(settings, INTERACTIONS, [Interaction(id="1", question="Why?")])
    with copier(settings):
        (copy,) = wait_for(lambda: read_topic(settings, FEEDBACK))
    assert copy.interaction_id == "1"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"password": "hunter2"}, "refused `kafka.username` or `kafka.password`"),
        ({"password": "hunter2", "sasl_mechanism": "PLAIN"}, "refused `kafka.username`"),
        ({"sasl_mechanism": "SCRAM-SHA-256"}, "does not take SCRAM-SHA-256"),
        ({"ca_file": None}, "not trusted"),
        ({"ca_file": "absent.pem"}, "cannot use `kafka.ca_file`"),
        ({"username": None}, "Check `kafka.tls` and `kafka.username`"),
        ({"tls": False}, "Check `kafka.tls` and `kafka.username`"),
    ],
)
def test_doctor_names_the_wrong_setting(cli, tmp_path, monkeypatch, cluster, changes, cause):
    export(make_settings(tmp_path, kafka=cluster | changes), monkeypatch)
    outcome = cli("doctor", "--format", "jsonl")
    (message,) = [row["message"] for row in outcome.rows if row["severity"] == "error"]
    assert cause in message
    assert "hunter2" not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize("service", ["logger", "worker"])
def test_a_wrong_password_stops_a_service_at_once(tmp_path, cluster, service):
    settings = make_settings(tmp_path, kafka=cluster | {"password": "hunter2"})
    with Supervisor(tmp_path) as supervisor:
        supervisor.start(service_program(settings, service, as_environment(settings)))
        assert supervisor.process(service).wait(120) == 2
    log = supervisor.log_file(service).read_text()
    assert "refused `kafka.username` or `kafka.password`" in log
    assert "hunter2" not in log
    assert "Traceback" not in log
