"""Traces through two real loggers, Kafka and the assembler, from real instrumentors too."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import TraceServiceStub

from examples import offline
from ragmeter.privacy import open_redactor
from ragmeter.serving.rpc import open_channel
from ragmeter.store import spans as span_store
from ragmeter.store.database import open_database
from ragmeter.store.tombstones import Erasure, add_tombstone
from ragmeter.streams.topics import INTERACTIONS, SPANS
from tests.support import make_settings, read_topic, running, scrape, total, wait_for
from tests.support.spans import export, rag_trace, span

WAITS = {"settle_seconds": 1, "timeout_seconds": 600}


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory, broker):
    settings = make_settings(tmp_path_factory.mktemp("tracing"), broker, otlp=WAITS)
    with running(settings, "logger", "assembler"):
        yield settings


def post(settings, body, media_type="application/x-protobuf"):
    headers = {"content-type": media_type, "content-encoding": "gzip"}
    url = f"{settings.logger_url}/v1/traces"
    return httpx.post(url, content=gzip.compress(body), headers=headers, trust_env=False)


def send_protobuf(settings, *spans):
    post(settings, export(*spans).SerializeToString()).raise_for_status()


def send_json(settings, *spans):
    fields = MessageToDict(export(*spans))
    for written, each in zip(
        fields["resourceSpans"][0]["scopeSpans"][0]["spans"], spans, strict=True
    ):
        ids = {
            "traceId": each.trace_id,
            "spanId": each.span_id,
            "parentSpanId": each.parent_span_id,
        }
        written |= {name: value.hex() for name, value in ids.items()}
    return post(settings, json.dumps(fields).encode(), "application/json").raise_for_status().json()


def send_grpc(settings, *spans):
    with open_channel(settings, settings.own_address(settings.ports.logger_grpc), None) as channel:
        TraceServiceStub(channel).Export(export(*spans))


def interactions(settings, trace):
    return [each for each in read_topic(settings, INTERACTIONS) if each.id[:32] == f"{trace:032x}"]


def outcomes(settings, outcome):
    return total(scrape(settings, "assembler"), "ragmeter_traces_total", outcome=outcome)


@pytest.mark.parametrize(
    ("example", "kept"),
    [("langchain_app openinference", 2), ("langchain_app openllmetry", 2), ("llamaindex_app", 1)],
)
def test_a_real_app_under_its_real_instrumentor(pipeline, example, kept):
    before = {each.id for each in read_topic(pipeline, INTERACTIONS)}
    endpoints = {
        "RAGMETER_URL": pipeline.logger_url,
        "OTEL_EXPORTER_OTLP_ENDPOINT": pipeline.own_url(pipeline.ports.logger_grpc),
    }
    command = [sys.executable, "-m", *f"examples.{example}".split()]
    subprocess.run(command, cwd=Path(__file__).parents[2], env=os.environ | endpoints, check=True)

    def both():
        new = [each for each in read_topic(pipeline, INTERACTIONS) if each.id not in before]
        return len(new) >= 2 and sorted(new, key=lambda each: each.time)

    redactor = open_redactor(pipeline)
    articles = [offline.ARTICLES[name] for name in ("refunds", "exchanges")]
    for logged, question, article in zip(wait_for(both), offline.QUESTIONS, articles, strict=True):
        assert (logged.question, logged.answer) == (question, article.partition(".")[0] + ".")
        assert (logged.app, logged.release, logged.tenant) == ("shop", "v1", "acme")
        assert logged.user == redactor.pseudonym("u-9")
        assert len(logged.contexts) == kept
        assert logged.contexts[0].text == redactor.text(article)
        assert logged.contexts[0].id
    in_kafka = b"".join(each.SerializeToString() for each in read_topic(pipeline, SPANS))
    assert b"555-0132" not in in_kafka
    assert b'"u-9"' not in in_kafka


def test_spans_that_come_apart_twice_and_to_two_replicas_make_one_interaction(pipeline):
    replica = pipeline.model_copy(update={"ports": make_settings(pipeline.home).ports})
    retriever, model, root = rag_trace(trace=1)
    with running(replica, "logger"):
        send_json(pipeline, retriever)
        send_grpc(replica, model, retriever)
        send_protobuf(replica, root)
    [logged] = wait_for(lambda: interactions(pipeline, 1))
    assert (logged.answer, len(logged.contexts)) == ("final", 2)

    send_grpc(pipeline, retriever, model, root)
    send_protobuf(pipeline, *rag_trace(trace=2))
    wait_for(lambda: interactions(pipeline, 2))
    assert len(interactions(pipeline, 1)) == 1


def test_bad_spans_and_dropped_attributes_are_counted(pipeline):
    good, bad = span(1, None, {}, trace=3, dropped_attributes_count=5), span(2, None, {}, trace=0)
    assert send_json(pipeline, good, bad)["partialSuccess"]["rejectedSpans"] == "1"
    samples = scrape(pipeline, "logger")
    assert total(samples, "ragmeter_spans_total", outcome="bad_id") == 1
    assert total(samples, "ragmeter_dropped_span_attributes_total") == 5
    assert post(pipeline, b"\xff\xff").status_code == 400
    assert post(pipeline, b"{}", "text/plain").status_code == 415
    assert post(pipeline, bytes(65 << 20)).status_code == 413


def test_a_replay_does_not_bring_an_erased_tenant_back(pipeline):
    with closing(open_database(pipeline)) as database, database.write() as connection:
        add_tombstone(connection, Erasure(tenant="gone"))
    send_protobuf(pipeline, *rag_trace(trace=4, **{"tenant.id": "gone"}))
    wait_for(lambda: outcomes(pipeline, "erased"))
    assert interactions(pipeline, 4) == []


def test_a_restart_loses_no_span_and_a_root_need_never_come(kafka):
    kafka.otlp = kafka.otlp.model_copy(update=WAITS)
    retriever, model, root = rag_trace(trace=1)
    with running(kafka, "logger"), closing(open_database(kafka)) as database:

        def stored():
            with database.read() as connection:
                return len(connection.execute(span_store.spans.select()).all())

        with running(kafka, "assembler"):
            send_protobuf(kafka, retriever, *rag_trace(trace=2)[:2], span(1, None, {}, trace=3))
            wait_for(lambda: stored() == 4)
        send_protobuf(kafka, model, root)
        kafka.otlp = kafka.otlp.model_copy(update={"timeout_seconds": 2})
        with running(kafka, "assembler"):
            wait_for(
                lambda: outcomes(kafka, "interaction") == 2 and outcomes(kafka, "no_retrieval")
            )
    assert [(each.answer, len(each.contexts)) for each in interactions(kafka, 1)] == [("final", 2)]
    assert [each.answer for each in interactions(kafka, 2)] == ["draft"]
