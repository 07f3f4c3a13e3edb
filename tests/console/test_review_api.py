import html
import re

import pytest

from ragmeter.models.sample import Sample
from ragmeter.store.samples import add_candidates
from tests.support.samples_for_review import candidate

SAMPLE = "/api/v1/samples/refund%2F1"


@pytest.fixture
def console(console):
    with console.database.write() as connection:
        add_candidates(connection, [candidate("refund/1")])
    return console


def test_an_approval_keeps_edits_and_its_undo_does_too(console):
    edits = {"reference_answer": "30 days.", "relevance_scores": {"refunds-1": 1, "refunds-2": 3}}
    approved = console.post(
        f"{SAMPLE}/approve", json={"revision": 1, "hard_negatives": [], **edits}
    )
    sample, revision = approved.json()["sample"], approved.json()["revision"]
    assert (sample["review_status"], sample["relevant_chunks"]) == ("approved", ["refunds-2"])
    assert sample["reviewer"] and sample["review_time"] and not sample["machine_drafted"]
    assert console.get("/api/v1/coverage").json()["approved"] == 1

    undone = console.post(f"{SAMPLE}/undo", json={"revision": revision}).json()["sample"]
    assert (undone["review_status"], undone["reference_answer"]) == ("candidate", "30 days.")


def test_two_reviewers_cannot_overwrite_each_other(console):
    assert console.patch(SAMPLE, json={"revision": 1, "persona": "admin"}).status_code == 200
    for action in ("approve", "reject", "undo"):
        assert console.post(f"{SAMPLE}/{action}", json={"revision": 1}).status_code == 409
    assert console.patch(SAMPLE, json={"revision": 1, "persona": "guest"}).status_code == 409
    stored = console.get(SAMPLE).json()
    assert (stored["revision"], stored["sample"]["persona"]) == (2, "admin")


def test_a_refused_approval_names_the_rule_and_changes_nothing(console):
    reply = console.post(f"{SAMPLE}/approve", json={"revision": 1, "question": "[EMAIL_0123abcd]?"})
    assert [finding["rule"] for finding in reply.json()["findings"]] == ["redacted_value"]
    for edit in [
        {"relevance_scores": {"refunds-1": 4}},
        {"referance_answer": "x"},
        {"tenant": "b"},
    ]:
        assert console.patch(SAMPLE, json={"revision": 1, **edit}).status_code == 422
    assert console.get(SAMPLE).json()["revision"] == 1


def test_an_expert_needs_no_corpus_to_add_a_question(console):
    added = console.post(
        "/api/v1/samples",
        json={
            "question": "배송비는 얼마인가요?",
            "reference_answer": "3,000원",
            "relevance_scores": {"ship-1": 3},
            "evidence": [{"chunk_id": "ship-1", "document_id": "ship", "text": "배송비는 3,000원"}],
        },
    ).json()["sample"]
    assert (added["origin"], added["language"]) == ("expert", "ko")
    assert console.post(f"/api/v1/samples/{added['id']}/approve", json={"revision": 1}).is_success
    listed = console.get("/api/v1/samples?status=approved&language=ko").json()["samples"]
    assert [each["sample"]["relevant_documents"] for each in listed] == [["ship"]]
    search = console.get("/api/v1/search", params={"sample": added["id"], "query": "배송"})
    assert "ragmeter index" in search.json()["error"]


def test_the_corpus_is_searched_within_the_tenant_and_redacted(open_console, settings, models):
    from ragmeter.retrieval.indexing import update_index
    from ragmeter.retrieval.sources import Entry

    entries = [
        Entry(id="ours", tenant="acme", text="For a refund write to kim@corp.co.kr."),
        Entry(id="theirs", tenant="globex", text="A refund takes nine days."),
    ]
    update_index(settings, models, entries)
    console = open_console(settings)
    with console.database.write() as connection:
        add_candidates(connection, [Sample(id="s", question="Refund?", tenant="acme")])
    found = console.get("/api/v1/search?sample=s&query=refund").json()["chunks"]
    assert [chunk["chunk_id"] for chunk in found] == ["ours"] and "[EMAIL_" in found[0]["text"]

    def grade(chunk):
        edit = {"revision": 1, "relevance_scores": {chunk: 3}}
        return console.patch("/api/v1/samples/s", json=edit)

    assert grade("theirs").status_code == 422
    assert grade("ours").json()["sample"]["evidence"] == found


def test_skipping_walks_a_long_queue_in_order(console):
    with console.database.write() as connection:
        add_candidates(connection, [Sample(id=f"s{n:03}", question="?") for n in range(104)])
    address, visited = "/sample?id=s047", []
    for _ in range(58):
        page = console.get(address)
        visited.append(page.url.params["id"])
        address = html.unescape(re.search(r'href="\.([^"]+)" data-key="n"', page.text)[1])
    assert visited[:57] == [f"s{n:03}" for n in range(47, 104)]
    assert visited[57] < "s103"
