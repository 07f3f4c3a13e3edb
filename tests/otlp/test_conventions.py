"""From spans to interactions, under each convention."""

import json
from contextlib import suppress

import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.errors import BadInput
from ragmeter.otlp import requests
from ragmeter.otlp.spans import SpanReducer, steps_in
from ragmeter.otlp.traces import assemble
from ragmeter.privacy import Redactor
from ragmeter.settings.privacy import OtlpSettings, PrivacySettings
from tests.support.spans import export, openinference, rag_trace, span

HIDDEN = "__REDACTED__"
redactor = Redactor("k" * 16, PrivacySettings())


def reduce(*spans, resource=None, **options):
    return SpanReducer(OtlpSettings(**options), redactor).reduce(export(*spans, resource=resource))


def assembled(*spans, expired=True, **options):
    steps = [
        step for message in reduce(*spans, **options).messages for _, step in steps_in(message)
    ]
    return assemble("t", steps, expired, resumed=False)


def only(*spans, **options):
    assembly = assembled(*spans, **options)
    assert assembly.flaws == []
    [interaction] = assembly.interactions
    return interaction


def ids(interaction):
    return [context.get("id") for context in interaction["contexts"]]


def message(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


@given(st.permutations(rag_trace() * 2))
def test_neither_order_nor_repeats_matter(spans):
    interaction = only(*spans, expired=False)
    assert (interaction["question"], interaction["answer"]) == ("Q?", "final")
    assert interaction["contexts"] == [{"id": "a", "text": "A."}, {"id": "b", "text": "B."}]


def test_documents_keep_their_rank_past_ten():
    documents = [{"id": number, "content": f"text {number}"} for number in range(12)]
    attributes = dict(sorted(openinference("RETRIEVER", "Q?", documents=documents).items()))
    assert ids(only(span(1, None, attributes))) == list(map(str, range(12)))


@pytest.mark.parametrize("parent", [9, 1])
def test_a_rerankers_output_wins(parent):
    reranker = span(2, parent, openinference("RERANKER", documents=[{"id": "b", "score": 0.9}]))
    assert only(*rag_trace(), reranker)["contexts"] == [{"id": "b", "text": "B.", "score": 0.9}]


def test_a_trace_waits_for_its_root_and_does_without_it_in_the_end():
    retriever, model, _ = rag_trace()
    assert assembled(retriever, model, expired=False) is None
    assert only(retriever, model)["answer"] == "draft"


def test_a_root_with_a_remote_parent_is_a_root():
    *children, root = rag_trace()
    root.parent_span_id, root.flags = b"upstream", 0x300
    assert only(*children, root, expired=False)["answer"] == "final"


def test_a_root_that_ends_before_its_stream_waits_for_the_model():
    retriever, model, _ = rag_trace()
    root = span(9, None, openinference("CHAIN", "Q?", '{"response_gen": "<generator object>"}'))
    assert assembled(retriever, root, expired=False) is None
    assert only(retriever, root, model, expired=False)["answer"] == "draft"


def test_neither_a_rewritten_query_nor_joined_passages_are_the_answer():
    retriever = span(2, 3, openinference("RETRIEVER", "Q?", documents=[{"content": "A."}]))
    joining = span(3, 9, openinference("CHAIN", "Q?", "A."))
    assert only(retriever, joining)["answer"] == ""
    assert (
        only(span(1, 9, openinference("LLM", returned="rewritten")), retriever, joining)["answer"]
        == ""
    )


def test_two_questions_under_one_root_are_two_interactions():
    spans = [span(99, None, {"tenant.id": "acme"})]
    for base, name in ((10, "first"), (20, "second")):
        spans += [
            span(base + 1, base + 3, openinference("RETRIEVER", name, documents=[{"id": name}])),
            span(base + 2, base + 3, openinference("LLM", returned=name)),
            span(base + 3, 99, openinference("CHAIN", name)),
        ]
    first, second = assembled(*spans).interactions
    assert (first["id"], first["answer"], ids(first)) == ("t", "first", ["first"])
    assert (second["tenant"], second["answer"], ids(second)) == ("acme", "second", ["second"])
    assert second["id"] != "t"


@pytest.mark.parametrize("form", [json.dumps, lambda structure: structure])
def test_genai_gives_ids_and_scores(form):
    retrieval = {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.retrieval.query.text": "refund time",
        "gen_ai.retrieval.documents": form([{"id": "a", "score": 0.5}]),
    }
    turns = [("system", "Be kind."), ("user", "Hi"), ("assistant", "Hello"), ("user", "When?")]
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": form([message(*turn) for turn in turns]),
        "gen_ai.output.messages": form([message("assistant", "Soon.")]),
        "gen_ai.usage.input_tokens": 812,
    }
    interaction = only(span(1, 9, retrieval), span(2, 9, chat), span(9, None, {}), expired=False)
    assert interaction["contexts"] == [{"id": "a", "score": 0.5}]
    assert (interaction["question"], interaction["retrieval_query"]) == ("When?", "refund time")
    assert (interaction["answer"], interaction["input_tokens"]) == ("Soon.", 812)
    assert [turn["content"] for turn in interaction["history"]] == ["Hi", "Hello"]


def test_openllmetry_decorated_functions():
    def entity(name, returned):
        return {
            "traceloop.entity.name": name,
            "traceloop.entity.input": json.dumps({"args": ["Q?"], "kwargs": {}}),
            "traceloop.entity.output": json.dumps(returned),
        }

    points = [{"id": 4, "score": 0.5, "payload": {"text": "A."}}]
    interaction = only(
        span(1, 9, entity("search_docs", points)), span(9, None, entity("ask", "Yes."))
    )
    assert (interaction["question"], interaction["answer"]) == ("Q?", "Yes.")
    assert interaction["contexts"] == [{"id": "4", "text": "A.", "score": 0.5}]


def test_hidden_content_is_never_taken_for_text():
    retriever = openinference("RETRIEVER", HIDDEN, documents=[{"id": "a", "content": HIDDEN}])
    interaction = only(span(1, 9, retriever), span(9, None, openinference("CHAIN", "Q?", HIDDEN)))
    assert (interaction["contexts"], interaction["answer"]) == ([{"id": "a"}], "")
    assert HIDDEN not in str(interaction)


def test_documents_lost_to_the_attribute_limit_are_taken_from_the_output():
    nodes = [f"<NodeWithScore(node=TextNode(id_={name}), score=0.5)>" for name in "ab"]
    left = openinference("RETRIEVER", "Q?", json.dumps(nodes), [{}, {"id": "b", "content": "B."}])
    del left["openinference.span.kind"]
    interaction = only(span(1, None, left, dropped_attributes_count=3))
    assert interaction["contexts"] == [{"id": "a"}, {"id": "b", "text": "B."}]


def test_a_reranker_that_records_no_documents_changes_nothing():
    assert ids(only(*rag_trace(), span(2, 9, openinference("RERANKER")))) == ["a", "b"]


def cut_short():
    attributes = openinference("RETRIEVER", "Q?", documents=[{}, {"content": "B."}])
    return span(1, None, attributes, dropped_attributes_count=4)


@pytest.mark.parametrize(
    ("make_span", "reason"),
    [
        (lambda: span(1, None, {"http.route": "/"}), "no_retrieval"),
        (lambda: span(1, None, {"gen_ai.retrieval.documents": "[]"}), "no_question"),
        (lambda: span(1, None, {"gen_ai.operation.name": "retrieval"}), "no_documents"),
        (
            lambda: span(1, None, openinference("RETRIEVER", HIDDEN, None, [{"id": "a"}])),
            "hidden_content",
        ),
        (
            lambda: span(1, None, openinference("RETRIEVER", "Q?", None, [{"content": HIDDEN}])),
            "hidden_content",
        ),
        (lambda: span(1, None, openinference("RETRIEVER", "Q?"), status={"code": 2}), "failed"),
        (lambda: span(1, None, openinference("RETRIEVER", "Q? " * 400_000)), "too_large"),
        (cut_short, "dropped_attributes"),
    ],
)
def test_a_trace_that_yields_nothing_says_why(make_span, reason):
    assembly = assembled(make_span())
    assert (assembly.interactions, assembly.flaws) == ([], [reason])


def test_labels_come_from_the_attributes_that_the_settings_name():
    labels = {"org": 42, "user.id": "u-9", "ragmeter.app": "shop", "ragmeter.scope.project": "p"}
    spans = rag_trace(**labels)
    spans[0].trace_state = "other=1, ragmeter=run"
    resource = {"service.name": "backend", "service.version": "v2"}
    interaction = only(*spans, resource=resource, tenant_attributes=["org"])
    expected = {"app": "shop", "release": "v2", "tenant": "42", "scope": {"project": "p"}}
    assert expected.items() <= interaction.items()
    assert (interaction["user"], interaction["traffic"]) == (redactor.pseudonym("u-9"), "run")


def test_nothing_personal_is_left_in_what_goes_to_kafka():
    mail = "kim@example.com"
    asked = json.dumps({"input": mail, "chat_history": [["user", mail]], "other": mail})
    spans = [
        span(1, 9, openinference("RETRIEVER", mail, mail, [{"content": mail}]), name=mail),
        span(2, 9, openinference("TOOL", mail, mail), status={"message": mail}),
        span(9, None, openinference("CHAIN", asked, mail) | {"user.id": mail, "http.url": mail}),
    ]
    [kept] = reduce(*spans, resource={"owner": mail}).messages
    assert b"example.com" not in kept.SerializeToString()
    assert b"[EMAIL_" in kept.SerializeToString()


def test_a_long_trace_is_split_into_messages_that_kafka_takes():
    spans = [span(n, 99, openinference("TOOL", returned="word " * 150_000)) for n in range(1, 8)]
    messages = reduce(*spans).messages
    assert max(message.ByteSize() for message in messages) < 2 << 20
    assert sum(len(list(steps_in(message))) for message in messages) == 7


KEYS = st.sampled_from(
    [
        "id",
        "text",
        "content",
        "metadata",
        "node",
        "kwargs",
        "payload",
        "score",
        "documents",
        "messages",
        "role",
        "parts",
        "type",
        "data",
        "input",
        "outputs",
        "output",
        "answer",
        "args",
        "chat_history",
        "user",
        "assistant",
        "_id",
    ]
)
SCALARS = KEYS | st.text(max_size=5) | st.integers(-9, 9) | st.floats() | st.booleans()
STRUCTURES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3)
)
VALUES = STRUCTURES | STRUCTURES.map(json.dumps)
NAMES = [
    "input.value",
    "output.value",
    "metadata",
    "retrieval.documents.0.document.content",
    "user.id",
    "retrieval.documents.0.document.metadata",
    "retrieval.documents.0.document.score",
    "gen_ai.input.messages",
    "llm.input_messages.0.message.content",
    "gen_ai.retrieval.documents",
    "gen_ai.output.messages",
    "traceloop.entity.input",
    "traceloop.entity.output",
    "gen_ai.usage.input_tokens",
]
KINDS = [openinference(kind) for kind in ("RETRIEVER", "RERANKER", "LLM", "TOOL", "CHAIN")] + [
    {"gen_ai.operation.name": name} for name in ("retrieval", "chat", "execute_tool", "other")
]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 4),
            st.sampled_from(KINDS),
            st.dictionaries(st.sampled_from(NAMES), VALUES),
        ),
        max_size=4,
    )
)
def test_any_attributes_and_any_tree_give_an_interaction_or_a_reason(drawn):
    spans = [span(n, parent, kind | rest) for n, (parent, kind, rest) in enumerate(drawn, 1)]
    assembly = assembled(*spans)
    assert assembly.interactions or assembly.flaws
    assert all(each["question"].strip() for each in assembly.interactions)


@given(st.binary(min_size=16, max_size=16), st.dictionaries(KEYS, st.text() | st.integers(0, 9)))
def test_json_with_hex_ids_decodes_like_protobuf(trace_id, attributes):
    request = export(span(1, 2, attributes, trace=int.from_bytes(trace_id)))
    fields = MessageToDict(request)
    fields["resourceSpans"][0]["scopeSpans"][0]["spans"][0] |= {
        "traceId": trace_id.hex().upper(),
        "spanId": f"{1:016x}",
        "parentSpanId": f"{2:016x}",
        "fieldOfALaterVersion": 1,
    }
    assert requests.from_json(json.dumps(fields).encode()) == request


@given(STRUCTURES, st.binary())
def test_a_malformed_export_is_bad_input_and_no_crash(structure, noise):
    wrapped = {
        "resourceSpans": [{"scopeSpans": [{"spans": [structure, {"attributes": structure}]}]}]
    }
    for decode, body in (
        (requests.from_json, json.dumps(structure).encode()),
        (requests.from_json, json.dumps(wrapped).encode()),
        (requests.from_protobuf, noise),
    ):
        with suppress(BadInput):
            assert SpanReducer(OtlpSettings(), redactor).reduce(decode(body)).accepted == 0
