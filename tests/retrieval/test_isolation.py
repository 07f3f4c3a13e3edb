import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Context, Interaction
from ragmeter.retrieval import replay
from ragmeter.retrieval.corpus import Query, Served
from ragmeter.retrieval.replay import Replayer
from tests.retrieval.backends import ids_of

TENANTS = st.sampled_from(["acme", "ACME", "acme ", "가나", "7", 7, "07", "public", '["acme"]'])
PROJECTS = st.sampled_from(["p1", "p2", "3", 3, True])
CHUNKS = st.fixed_dictionaries(
    {"status": st.sampled_from(["live", "live", "draft"])},
    optional={
        "org": st.one_of(TENANTS, st.lists(TENANTS, max_size=2), st.none()),
        "document_tenant": TENANTS,
        "project": st.one_of(PROJECTS, st.lists(PROJECTS, max_size=2)),
    },
)
SCOPES = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"project": st.one_of(PROJECTS, st.lists(PROJECTS, max_size=2))}),
    st.dictionaries(st.sampled_from(["org", "project", 'a"b', "x y", "", "a..b"]), TENANTS),
)
ASKERS = st.lists(st.tuples(st.one_of(st.none(), TENANTS), SCOPES), min_size=1, max_size=5)
OPTIONS = st.fixed_dictionaries(
    {"tenant_field": st.just("org")},
    optional={
        "shared_tenants": st.just(["public"]),
        "share_unowned": st.booleans(),
        "filter": st.just({"must": [{"key": "status", "match": {"value": "live"}}]}),
    },
)


def spellings(value):
    values = value if isinstance(value, list) else [] if value is None else [value]
    return {each if isinstance(each, str) else json.dumps(each) for each in values}


def is_foreign(payload, tenant, options):
    allowed = {tenant, *options.get("shared_tenants", [])}
    owners = [spellings(payload.get(field)) for field in ("org", "document_tenant")]
    return any(each and not each & allowed for each in owners)


def may_read(payload, tenant, scope, options):
    def asked(value):
        return spellings(json.loads(value) if value == '["acme"]' else value)

    return (
        not is_foreign(payload, tenant, options)
        and bool(spellings(payload.get("org")) or options.get("share_unowned"))
        and all(spellings(payload.get(name)) & asked(value) for name, value in scope.items())
        and ("filter" not in options or payload["status"] == "live")
    )


@settings(max_examples=60)
@given(chunks=st.lists(CHUNKS, min_size=1, max_size=8), askers=ASKERS, options=OPTIONS)
def test_no_replay_crosses_a_tenant_or_a_scope(backend, monkeypatch, chunks, askers, options):
    # With every chunk judged useful, whatever a replay sees is in its output.
    monkeypatch.setattr(replay, "judge_passages", lambda models, pairs: [0.999] * len(pairs))
    payloads = {
        f"c{n}": each | {"id": f"c{n}", "text": f"refund {n}"} for n, each in enumerate(chunks)
    }
    backend.clear()
    backend.fill(list(payloads.values()))
    corpus = backend.corpus(**options)
    replayer = Replayer(corpus.settings, corpus, backend.models)
    asked = [Interaction(question="refund?", tenant=t, scope=scope) for t, scope in askers]
    evaluations = [Evaluation(question_type="t", status="abstained", interaction=i) for i in asked]
    replayer.replay(evaluations)
    by_id = [
        each.model_copy(update={"contexts": [Context(id=id_) for id_ in payloads]})
        for each in asked
    ]
    found = corpus.explore([Query("refund", each.tenant, each.scope) for each in asked], 50)
    rows = zip(askers, evaluations, replayer.resolve(by_id), found, strict=True)
    for (_, scope), evaluation, (resolved, leaks), result in rows:
        tenant = resolved.tenant
        readable = {
            k for k, v in payloads.items() if tenant and may_read(v, tenant, scope, options)
        }
        foreign = {k for k, v in payloads.items() if tenant and is_foreign(v, tenant, options)}
        assert evaluation.replay.status == ("replayed" if tenant else "no_tenant")
        assert set(ids_of(evaluation.replay.missed + evaluation.replay.near_misses)) <= readable
        assert bool(evaluation.replay.missed) == bool(readable)
        assert set(ids_of(result.dense)) == set(ids_of(result.lexical)) == readable
        assert {context.id for context in resolved.contexts if context.text} == readable
        assert {leak.context_id for leak in leaks} == foreign


def owners(corpus, tenant, *contexts):
    (origins,) = corpus.trace([Served([Context(**each) for each in contexts], tenant)])
    return [origin.leaked_from for origin in origins]


def test_a_leak_loses_its_text_and_other_kinds_are_not_checked(backend):
    backend.fill([{"id": "plan", "text": "Globex's plan", "tenant": "globex", "doc_id": "plans"}])
    corpus = backend.corpus()
    contexts = [
        {"id": "plan", "text": "Globex's plan"},
        {"document_id": "plans", "text": "Another cut of the plan"},
        {"id": "plan", "text": "A tool's output", "kind": "tool"},
        {"id": "unknown", "text": "From elsewhere"},
    ]
    interaction = Interaction(question="What is the plan?", tenant="acme", contexts=contexts)
    ((resolved, leaks),) = Replayer(corpus.settings, corpus, None).resolve([interaction])
    assert [(leak.context_id, leak.owner) for leak in leaks] == [
        ("plan", "globex"),
        ("#2", "globex"),
    ]
    assert [each.text for each in resolved.contexts] == [
        "",
        "",
        "A tool's output",
        "From elsewhere",
    ]


def test_text_tells_apart_two_tenants_chunks_of_one_id(backend):
    backend.fill(
        [{"id": "faq", "text": f"{t} pays in euros", "tenant": t} for t in ("acme", "zeta")]
    )
    contexts = [
        {"id": "faq", "text": text} for text in ("", "acme pays in euros", "zeta pays in euros")
    ]
    assert owners(backend.corpus(), "acme", *contexts) == [None, None, "zeta"]


def test_a_parent_collection_and_shared_documents(backend):
    documents = {"mine": "acme", "moved": "globex", "terms": "globex"}
    backend.fill([{"id": id_, "tenant": owner} for id_, owner in documents.items()], "parents")
    chunk_owners = documents | {"moved": "acme"}
    backend.fill(
        [
            {"id": f"{k}-1", "doc_id": k, "text": "refund", "tenant": t}
            for k, t in chunk_owners.items()
        ]
    )
    corpus = backend.corpus(parent_collection="parents", shared_documents=["terms"])
    assert owners(corpus, "acme", *({"id": f"{id_}-1"} for id_ in documents)) == [
        None,
        "globex",
        None,
    ]
    assert set(ids_of(corpus.search([Query("refund", "acme")], 5)[0])) == {"mine-1", "terms-1"}
    assert {chunk.id for chunk in corpus.chunks("acme")} == {"mine-1", "terms-1"}


@pytest.mark.parametrize("stranger", ["initech", "../docs_globex", "{tenant}"])
def test_a_collection_for_each_tenant(backend, stranger):
    backend.fill([{"id": "a1", "text": "Acme refunds"}], "docs_acme")
    backend.fill([{"id": "g1", "text": "Globex refunds"}], "docs_globex")
    backend.fill([{"text": "Zeta refunds"}], "docs_zeta", ids=[7])
    corpus = backend.corpus("docs_{tenant}")
    found = corpus.explore([Query("refunds", tenant) for tenant in ("acme", stranger, None)], 5)
    assert [ids_of(each.hits) for each in found] == [["a1"], [], []]
    assert [each.needs_tenant for each in found] == [False, False, True]
    contexts = [{"id": "a1"}, {"id": "g1"}, {"id": "7"}, {"id": "7", "text": "Zeta refunds"}]
    assert owners(corpus, "acme", *contexts) == [None, "globex", None, "zeta"]
    assert corpus.fetch(["g1"], "acme") == []
    assert {chunk.tenant for chunk in corpus.chunks()} == {"acme", "globex", "zeta"}
