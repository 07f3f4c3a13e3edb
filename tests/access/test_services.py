"""Who may call the running services. tests/logger has the logger's own routes."""

import grpc
import httpx
import psutil
import pytest
from pydantic import SecretStr

from ragmeter.errors import Unavailable
from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Interaction
from ragmeter.proto import evaluator_pb2, evaluator_pb2_grpc
from ragmeter.serving.evaluator_client import EvaluatorClient
from ragmeter.serving.remote_corpus import RemoteCorpus
from ragmeter.serving.rpc import is_serving

REVIEWER = ("kim", "to-review")


def having(settings, **access):
    return settings.model_copy(update={"access": settings.access.model_copy(update=access)})


def score(settings):
    with EvaluatorClient(settings) as evaluator:
        return evaluator.evaluate([Interaction(id="1", question="Why?")], Tier.SCREEN)[0].id


def test_by_default_the_services_and_the_broker_listen_on_loopback_alone(live):
    listening = [
        each.laddr
        for process in psutil.Process().children()
        if process.status() != psutil.STATUS_ZOMBIE
        for each in process.net_connections()
        if each.status == psutil.CONN_LISTEN
    ]
    ports = live.ports.model_dump(exclude={"kafka", "kafka_controller"}).values()
    assert {each.port for each in listening} > set(ports)
    assert {each.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("service", "lacking"),
    [
        ("evaluator", "evaluator_token"),
        ("console", "reviewers"),
        *((name, "metrics_token") for name in ("assembler", "worker", "monitor", "sampler")),
    ],
)
def test_beyond_loopback_a_service_needs_its_credentials(cli, monkeypatch, service, lacking):
    monkeypatch.setenv("RAGMETER_HOST", "0.0.0.0")
    if lacking != "metrics_token":
        monkeypatch.setenv("RAGMETER_ACCESS__METRICS_TOKEN", "to-scrape")
    outcome = cli("serve", service)
    assert (outcome.exit_code, f"access.{lacking}" in outcome.stderr) == (2, True)


@pytest.mark.parametrize("token", [None, "to-send", "to-scrape", "to-review"])
def test_the_evaluator_and_its_corpus_take_their_own_token_alone(live, token):
    assert score(live) == "1"
    stranger = having(live, evaluator_token=token and SecretStr(token))
    assert is_serving(stranger, live.evaluator_address)
    with pytest.raises(Unavailable, match="token is missing or wrong"):
        score(stranger)
    corpus = RemoteCorpus(stranger)
    for call in (corpus.version, lambda: list(corpus.chunks())):
        with pytest.raises(Unavailable, match="token is missing or wrong"):
            call()
    corpus.close()


def test_the_evaluator_speaks_tls_alone_and_its_clients_check_the_certificate(live):
    with pytest.raises(Unavailable, match=r"(?i)certificate"):
        score(having(live, ca_file=None))
    with grpc.insecure_channel(live.evaluator_address) as channel:
        call = evaluator_pb2_grpc.EvaluatorServiceStub(channel).Evaluate.future(
            evaluator_pb2.EvaluateRequest(), metadata=[("authorization", "Bearer to-score")]
        )
        assert call.code() == grpc.StatusCode.UNAVAILABLE


@pytest.mark.parametrize("service", ["assembler", "worker", "monitor", "sampler", "console"])
def test_metrics_need_their_token_and_tls(live, web, service):
    url = f"{live.own_url(getattr(live.ports, service))}/metrics"
    for token, status in (("to-score", 401), ("to-send", 401), ("to-scrape", 200)):
        assert web.get(url, headers={"authorization": f"Bearer {token}"}).status_code == status
    with pytest.raises(httpx.TransportError):
        web.get(url.replace("https", "http"))


def test_the_console_takes_its_reviewers_alone_from_its_own_pages(live, web):
    url, question = f"{live.console_url}/api/v1/samples", {"question": "Why?"}
    assert web.get(url, auth=REVIEWER).status_code == 200
    for token in ("to-send", "to-score", "to-scrape"):
        assert web.get(url, auth=("kim", token)).status_code == 401
        assert web.get(url, headers={"authorization": f"Bearer {token}"}).status_code == 401
    assert web.get(url, auth=REVIEWER, headers={"host": "other.test"}).status_code == 421
    foreign = {"origin": "https://other.test"}
    assert web.post(url, json=question, auth=REVIEWER, headers=foreign).status_code == 403
    sending = f"{live.logger_url}/v1/interactions"
    assert web.post(sending, json=question, auth=REVIEWER).status_code == 401


def test_doctor_finds_every_service_and_a_wrong_token(live, cli, monkeypatch):
    def services():
        outcome = cli("doctor", "--format", "jsonl")
        checked = (row for row in outcome.rows if row["rule"] in ("service", "kafka"))
        return outcome.exit_code, [row["message"] for row in checked if row["severity"] != "ok"]

    monkeypatch.setenv("RAGMETER_URL", live.logger_url)
    assert services() == (0, [])
    monkeypatch.setenv("RAGMETER_ACCESS__EVALUATOR_TOKEN", "to-send")
    exit_code, (message,) = services()
    assert (exit_code, "access.evaluator_token" in message) == (1, True)
