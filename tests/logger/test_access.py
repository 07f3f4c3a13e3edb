"""Tokens, TLS, the refusals to start, and an outage of Kafka, against the real logger."""

import asyncio
import ssl
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import pytest
import trustme
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client import CollectorRegistry
from pydantic import SecretStr

from ragmeter.errors import BadInput, Unavailable
from ragmeter.privacy import open_redactor, require_same_key
from ragmeter.proto import logger_pb2, logger_pb2_grpc
from ragmeter.sdk import Transport
from ragmeter.serving.rpc import open_channel
from ragmeter.streams.publisher import Publisher
from ragmeter.streams.topics import INTERACTIONS
from ragmeter_logger.http_api import build_app
from ragmeter_logger.intake import Intake
from tests.support import make_settings, read_topic, running

WRONG_TOKENS = [None, "guess", "to-evaluate", "to-scrape"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, broker):
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    access = {
        "send_token": "to-send",
        "evaluator_token": "to-evaluate",
        "metrics_token": "to-scrape",
    }
    for name, pem in {
        "ca_file": authority.cert_pem,
        "certificate_file": issued.cert_chain_pems[0],
        "key_file": issued.private_key_pem,
    }.items():
        access[name] = folder / name
        pem.write_to_path(access[name])
    settings = make_settings(folder / "home", broker, access=access)
    with running(settings, "logger"):
        yield settings


def test_http_takes_only_the_send_token_and_only_over_tls(guarded):
    url, trusted = guarded.logger_url, guarded.access.ca_file
    for token in WRONG_TOKENS:
        with pytest.raises(BadInput, match=r"401.*send_token"):
            Transport(url, token, trusted).send([{"id": "wrong token", "question": "q"}])
    with pytest.raises(BadInput, match="not trusted"):
        Transport(url, "to-send").send([{"id": "untrusted", "question": "q"}])
    with pytest.raises(Unavailable):
        Transport(url.replace("https", "http"), "to-send").send([{"id": "plain", "question": "q"}])
    assert Transport(url, "to-send", trusted).send([{"id": "ok", "question": "q"}]).ids == ["ok"]
    assert [each.id for each in read_topic(guarded, INTERACTIONS)] == ["ok"]


def test_every_route_but_the_health_check_needs_its_own_token(guarded):
    trusted = ssl.create_default_context(cafile=guarded.access.ca_file)
    with httpx.Client(base_url=guarded.logger_url, verify=trusted, trust_env=False) as client:
        assert client.get("/healthz").status_code == 200
        for path in ("/v1/feedback", "/v1/traces"):
            assert client.post(path, json={}).status_code == 401
        for token, status in (("to-send", 401), ("to-scrape", 200)):
            reply = client.get("/metrics", headers={"authorization": f"Bearer {token}"})
            assert reply.status_code == status


@pytest.mark.parametrize("token", [*WRONG_TOKENS, "to-send"])
def test_grpc_takes_only_the_send_token(guarded, token):
    address = guarded.own_address(guarded.ports.logger_grpc)
    with open_channel(guarded, address, token and SecretStr(token)) as channel:
        calls = [
            logger_pb2_grpc.LoggerServiceStub(channel).LogInteractions.future(
                logger_pb2.LogInteractionsRequest()
            ),
            trace_service_pb2_grpc.TraceServiceStub(channel).Export.future(
                trace_service_pb2.ExportTraceServiceRequest()
            ),
        ]
        assert {call.code().name for call in calls} == {
            "OK" if token == "to-send" else "UNAUTHENTICATED"
        }


def test_grpc_speaks_only_tls(guarded):
    with grpc.insecure_channel(guarded.own_address(guarded.ports.logger_grpc)) as channel:
        call = logger_pb2_grpc.LoggerServiceStub(channel).LogInteractions.future(
            logger_pb2.LogInteractionsRequest(), metadata=[("authorization", "Bearer to-send")]
        )
        assert call.code() == grpc.StatusCode.UNAVAILABLE


@pytest.mark.parametrize(("given", "lacking"), [("METRICS", "send"), ("SEND", "metrics")])
def test_it_will_not_listen_beyond_loopback_without_credentials(cli, monkeypatch, given, lacking):
    monkeypatch.setenv("RAGMETER_HOST", "0.0.0.0")
    monkeypatch.setenv(f"RAGMETER_ACCESS__{given}_TOKEN", "a token")
    outcome = cli("serve", "logger")
    assert outcome.exit_code == 2
    assert f"access.{lacking}_token" in outcome.stderr


@pytest.mark.parametrize("service", ["logger", "assembler"])
def test_it_will_not_start_with_another_privacy_key(settings, cli, monkeypatch, service):
    require_same_key(settings, open_redactor(settings))
    monkeypatch.setenv("RAGMETER_PRIVACY__KEY", "another key, long enough")
    outcome = cli("serve", service)
    assert outcome.exit_code == 2
    assert "privacy key" in outcome.stderr


def test_services_that_start_together_make_one_key_that_only_its_owner_reads(settings):
    with ThreadPoolExecutor(8) as threads:
        assert len({each.fingerprint for each in threads.map(open_redactor, [settings] * 8)}) == 1
    assert (settings.home / "privacy.key").stat().st_mode & 0o077 == 0


def test_nothing_is_acknowledged_while_kafka_is_down(settings):
    async def post():
        intake = Intake(settings, open_redactor(settings), Publisher(settings), CollectorRegistry())
        async with httpx.AsyncClient(transport=httpx.ASGITransport(build_app(intake, None))) as app:
            return await app.post("http://logger/v1/interactions", json={"question": "q"})

    with ThreadPoolExecutor(1) as thread:
        reply = thread.submit(asyncio.run, post()).result()
    assert reply.status_code == 503
    assert "Kafka" in reply.json()["error"]
