"""The running logger, over HTTP and gRPC, on a real Kafka."""

import gzip
import json
import zlib

import grpc
import httpx
import pytest

from ragmeter.privacy import open_redactor
from ragmeter.proto import interaction_pb2, logger_pb2, logger_pb2_grpc
from ragmeter.sdk import Client, Transport
from ragmeter.serving.rpc import open_channel
from ragmeter.streams.topics import FEEDBACK, INTERACTIONS
from tests.support import make_settings, read_topic, running, scrape, total

MIB = 1 << 20


@pytest.fixture(scope="module")
def logger(tmp_path_factory, broker):
    settings = make_settings(tmp_path_factory.mktemp("logger"), broker)
    with running(settings, "logger") as supervisor:
        yield settings
        assert "secret words" not in supervisor.log_file("logger").read_text()


@pytest.fixture(scope="module")
def post(logger):
    with httpx.Client(base_url=logger.logger_url, timeout=60, trust_env=False) as client:
        yield lambda path="/v1/interactions", **request: client.post(path, **request)


@pytest.fixture
def stub(logger):
    with open_channel(logger, logger.own_address(logger.ports.logger_grpc), None) as channel:
        yield logger_pb2_grpc.LoggerServiceStub(channel)


def stored(settings):
    return {each.id: each for each in read_topic(settings, INTERACTIONS)}


def test_kafka_has_an_interaction_redacted_by_the_time_of_the_reply(logger, post):
    sent = {
        "question": "010-1234-5678로 연락 주세요",
        "contexts": ["Write to kim@example.com about order 415-555-0132 ($1,200)."],
        "user": "u-9",
        "tenant": "acme",
        "metadata": {"contact": {"phone": "4155550199"}},
    }
    [new_id] = post(json=sent).json()["ids"]
    interaction, redactor = stored(logger)[new_id], open_redactor(logger)
    assert interaction.question == f"{redactor.text('01012345678')}로 연락 주세요"
    assert interaction.contexts[0].text == (
        f"Write to {redactor.text('kim@example.com')} about order 415-555-0132 ($1,200)."
    )
    assert "4155550199" not in interaction.metadata["contact"]
    assert (interaction.user, interaction.tenant) == (redactor.pseudonym("u-9"), "acme")
    assert interaction.time is not None


@pytest.mark.parametrize(
    "wrap", [lambda one: one, lambda one: [one], lambda one: {"interactions": [one]}]
)
@pytest.mark.parametrize("encoding", ["identity", "gzip", "deflate"])
def test_forms_of_body(post, wrap, encoding):
    compress = {"identity": bytes, "gzip": gzip.compress, "deflate": zlib.compress}[encoding]
    body = compress(json.dumps(wrap({"id": 17, "question": "q"})).encode())
    reply = post(content=body, headers={"content-encoding": encoding})
    assert reply.json() == {"ids": ["17"], "refusals": []}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def test_each_invalid_item_is_refused_by_field_and_the_rest_goes_through(logger, post):
    invalid = [
        ({"question": " "}, "question"),
        ({"question": "half an emoji \ud83d"}, "question"),
        ({"contexts": ["half an emoji \ud83d"]}, "contexts"),
        ({"metadata": {"a": "half an emoji \ud83d"}}, "metadata"),
        ({"time": "secret words"}, "time"),
        ({"latency_seconds": float("nan")}, "latency_seconds"),
        ({"query_vector": [1e300, "secret words"]}, "query_vector"),
        ({"contexts": [{"score": "secret words"}]}, "contexts.0.score"),
        ({"contexts": ["c"] * 1001}, "contexts"),
        ({"metadata": {"deep": nested(40)}}, "metadata"),
        ({"metadata": dict.fromkeys(range(257), "x")}, "metadata"),
        ({"app": "a" * 257}, "app"),
        ({"answer": "a" * MIB}, "1 MiB"),
        ({"answer": "가" * (MIB // 2)}, "1 MiB"),
    ]
    items = [{"question": "secret words"} | fields for fields, _ in invalid]
    generous = {"id": "fine", "question": "q", "contexts": ["word " * 200] * 1000}
    reply = post(content=json.dumps([*items, "text", generous]))
    assert reply.status_code == 200
    assert reply.json()["ids"] == ["fine"]
    reasons = [*(reason for _, reason in invalid), "object"]
    for index, (refusal, reason) in enumerate(zip(reply.json()["refusals"], reasons, strict=True)):
        assert refusal["index"] == index
        assert reason in refusal["reason"]
    assert "secret words" not in reply.text
    assert len(stored(logger)["fine"].contexts) == 1000
    samples = scrape(logger, "logger")
    assert total(samples, "ragmeter_received_total", outcome="refused") >= len(reasons)


def test_a_lone_invalid_item_fails_the_request(post):
    assert post(json={"answer": "a"}).status_code == 422
    assert post(json=[]).status_code == 200


@pytest.mark.parametrize(
    ("make_body", "headers", "status", "cause"),
    [
        (lambda: b'{"question": secret words', {}, 400, "not JSON"),
        (lambda: '{"question": "환불"}'.encode("cp949"), {}, 400, "UTF-8"),
        (lambda: b"3", {}, 400, "object"),
        (lambda: b"[" * 100_000, {}, 400, "nested"),
        (lambda: json.dumps([{}] * 10_001), {}, 400, "10,000"),
        (lambda: b" " * (16 * MIB + 1), {}, 413, "16 MiB"),
        (lambda: iter([b" " * MIB] * 17), {}, 413, "16 MiB"),
        (lambda: gzip.compress(b" " * MIB) * 2000, {"content-encoding": "gzip"}, 413, "16 MiB"),
        (lambda: b"{}", {"content-encoding": "gzip"}, 400, "gzip"),
        (lambda: b"{}", {"content-encoding": "br"}, 415, "gzip"),
        (lambda: b'{"question": "q"}', {"origin": "https://example.com"}, 403, "web pages"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(post, make_body, headers, status, cause):
    reply = post(content=make_body(), headers=headers)
    assert reply.status_code == status
    assert cause in reply.json()["error"]
    assert "secret words" not in reply.text


def test_grpc(logger, stub):
    interactions = [
        interaction_pb2.Interaction(answer="no question"),
        interaction_pb2.Interaction(question="I am kim@example.com"),
    ]
    reply = stub.LogInteractions(logger_pb2.LogInteractionsRequest(interactions=interactions))
    assert [(each.index, each.reason[:8]) for each in reply.refusals] == [(0, "question")]
    assert stored(logger)[reply.ids[0]].question.startswith("I am [EMAIL_")

    feedback = [
        interaction_pb2.Feedback(interaction_id="by-grpc", kind="FEEDBACK_KIND_HANDOFF"),
        interaction_pb2.Feedback(interaction_id="no-kind"),
    ]
    [refusal] = stub.LogFeedback(logger_pb2.LogFeedbackRequest(feedback=feedback)).refusals
    assert (refusal.index, refusal.reason[:4]) == (1, "kind")
    assert "by-grpc" in [each.interaction_id for each in read_topic(logger, FEEDBACK)]

    with pytest.raises(grpc.RpcError) as refused:
        stub.LogInteractions(logger_pb2.LogInteractionsRequest(interactions=interactions * 5001))
    assert refused.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_the_sdk_logs_an_interaction_and_its_feedback(logger):
    client = Client(logger.logger_url, app="shop", release="v1")
    logged = client.log("Why?", "Because.", [{"id": 3, "text": "t", "score": float("nan")}])
    client.log("")
    client.feedback(logged, "thumbs_down", "call 010-1234-5678")
    assert client.flush(60)
    assert client.stats() == (2, 0, {"refused": 1})
    interaction = stored(logger)[logged]
    assert (interaction.app, interaction.release, interaction.contexts[0].id) == ("shop", "v1", "3")
    [feedback] = [each for each in read_topic(logger, FEEDBACK) if each.interaction_id == logged]
    assert (feedback.app, feedback.kind) == ("shop", "thumbs_down")
    assert feedback.comment.startswith("call [PHONE_")


def test_a_blocking_send_places_refusals_across_its_requests(logger):
    rows = [{"id": f"row-{n}", "question": "word " * 40_000} for n in range(8)]
    rows[1]["answer"], rows[6]["question"] = "a" * 9 * MIB, ""
    ids, refusals = Transport(logger.logger_url).send(rows)
    assert ids == [f"row-{n}" for n in (0, 2, 3, 4, 5, 7)]
    assert [refusal.position for refusal in refusals] == [1, 6]
