"""`refresh`, `generate` and the rules that read the corpus, against a real index."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.golden.relocate import holders
from ragmeter.models.replay import Chunk
from ragmeter.settings.experiments import LlmSettings
from ragmeter.settings.golden import DatasetSettings
from tests.experiments import conftest as experiments
from tests.support import export
from tests.support.samples import make_sample, write_rows

serve = experiments.serve

LABEL = "Print the return label from your account page."
REFUND = "Refunds are possible within 30 days of delivery."
SHIPPING = "Standard shipping takes five working days."
CONTACT = "Write to help@example.org to close your account."


def chunk(id, text, version="1"):
    return {"id": id, "text": text, "document_id": id.split("-")[0], "document_version": version}


def quoting(id, question, reference, entry, **fields):
    evidence = [{**entry, "chunk_id": entry["id"]}, *fields.pop("evidence", [])]
    document = entry["document_id"]
    return make_sample(
        id, question, document, reference_answer=reference, evidence=evidence, **fields
    )


@pytest.fixture
def index(cli, tmp_path):
    def index(*chunks):
        assert cli("index", write_rows(tmp_path / "corpus.jsonl", chunks)).exit_code == 0

    return index


@given(st.integers(7, 120), st.integers(0, 5))
def test_a_quote_is_found_however_it_is_cut_and_not_once_it_is_edited(size, overlap):
    def cut(text):
        return [
            Chunk(id=str(n), text=text[n : n + size + overlap]) for n in range(0, len(text), size)
        ]

    quote = f"{LABEL} {REFUND} 반품은 배송 후 가능합니다."
    document = f"Returns. {quote} {SHIPPING}"
    assert holders(quote, cut(document))
    assert not holders(quote, cut(document.replace("30", "14")))
    assert not holders(quote, cut(document.replace(REFUND, "")))


def test_refresh_follows_evidence_and_sends_back_what_changed(cli, index, tmp_path):
    old = {"chunk_id": "old-1", "text": "Refunds were possible for a year."}
    samples = [
        quoting("cut", "Until when can I get a refund?", "Within 30 days of delivery.",
                chunk("refunds-1", f"{LABEL} {REFUND}"), evidence=[old], hard_negatives=["old-1"]),
        quoting("edited", "How fast is shipping?", "Five days.", chunk("shipping-1", SHIPPING)),
        quoting("gone", "Is there a club?", "Yes.", chunk("club-1", "Members earn bonus points.")),
        quoting("same", "How do I leave?", "By e-mail.", chunk("account-1", CONTACT)),
        {"id": "gap", "question": "Do you sell gift cards?", "answerable": False},
        {"id": "still", "question": "Who won the world cup?", "answerable": False},
    ]  # fmt: skip
    cli("dataset", "import", write_rows(tmp_path / "golden.jsonl", samples), "--approved-by", "kim")
    index(
        chunk("refunds-1", LABEL, "2"),
        chunk("refunds-2", REFUND, "2"),
        chunk("old-7", old["text"]),
        chunk("shipping-1", SHIPPING.replace("five", "nine"), "2"),
        chunk("archive-1", SHIPPING),
        chunk("account-1", CONTACT),
        chunk("gifts-1", "We sell gift cards online and in every store."),
    )

    def run(*arguments):
        return cli("dataset", *arguments, "--format", "jsonl").rows

    assert {(row["id"], row["rule"]) for row in run("validate", "--no-models")} == {
        ("cut", "retired_version"),
        ("edited", "retired_version"),
        ("gone", "unknown_chunk"),
    }
    planned = run("refresh", "--dry-run")
    assert run("refresh") == planned
    assert {row["id"]: (row["outcome"], row["review_status"]) for row in planned} == {
        "cut": ("followed", "approved"),
        "edited": ("evidence_changed", "candidate"),
        "gone": ("evidence_gone", "candidate"),
        "gap": ("now_answerable", "candidate"),
    }
    cut = next(row for row in run("export") if row["id"] == "cut")
    assert (cut["relevant_chunks"], cut["hard_negatives"]) == (["refunds-2"], ["old-7"])
    assert (cut["relevance_scores"]["refunds-2"], cut["source_version"]) == (3, "2")
    assert run("refresh") == run("validate", "--no-models") == []


def test_refresh_follows_plain_quotes_in_a_file(cli, index, tmp_path):
    index(chunk("refunds-1", LABEL), chunk("refunds-2", REFUND), chunk("shipping-1", SHIPPING))
    samples = [
        make_sample("moved", None, "refunds", evidence=["within 30 days of delivery"]),
        make_sample("stays", None, "shipping", evidence=["five working days"]),
        make_sample("bare", None, "club"),
        make_sample("misplaced", None, "refunds", relevant_chunks=["shipping-1"]),
    ]
    source, fresh = write_rows(tmp_path / "golden.jsonl", samples), tmp_path / "fresh.jsonl"
    rows = cli("dataset", "refresh", source, "-o", fresh, "--format", "jsonl").rows
    assert [(row["id"], row["outcome"], row["relevant_chunks"]) for row in rows] == [
        ("moved", "followed", ["refunds-2"]),
        ("bare", "evidence_gone", []),
    ]
    findings = cli("dataset", "validate", fresh, "--no-models", "--format", "jsonl").rows
    assert ("misplaced", "chunk_not_in_document") in [(row["id"], row["rule"]) for row in findings]


def test_generate_keeps_only_new_and_supported_questions(
    cli, index, serve, settings, monkeypatch, tmp_path
):
    wrap = "Gift wrapping costs 4 dollars for each item."
    replies = {
        REFUND: ("How long can I ask for my money back?", REFUND),
        SHIPPING: ("Standard shipping takes five working days?", SHIPPING),
        wrap: ("What is the price of packaging?", wrap.replace("4", "25")),
        LABEL: ("Where can I get a sticker for my parcel?", LABEL),
    }

    def respond(body):
        (passage,) = json.loads(body["messages"][-1]["content"])["passages"]
        content = "no JSON"
        if passage in replies:
            content = json.dumps(
                dict(zip(("question", "reference_answer"), replies[passage], strict=True))
            )
        return {"choices": [{"message": {"content": content}}]}

    index(*(chunk(f"d{n}-1", text) for n, text in enumerate([*replies, CONTACT, "Covered."])))
    held = make_sample(
        "held", "Where do I get a sticker for my parcel?", "d5", question_type="follow_up"
    )
    cli("dataset", "import", write_rows(tmp_path / "golden.jsonl", [held]))
    assert "llm.url" in cli("dataset", "generate").stderr

    server = serve(respond)
    settings.llm = LlmSettings(url=server.url, model="scripted")
    settings.dataset = DatasetSettings(personas={"student": "a student in a hurry"})
    export(settings, monkeypatch)
    result = cli("dataset", "generate", "--count", 5, "--style", "formal", "--format", "jsonl")
    assert "1 candidate written" in result.stderr, result.stderr
    (row,) = result.rows
    assert (row["origin"], row["review_status"]) == ("synthetic", "candidate")
    assert (row["relevant_documents"], row["persona"]) == (["d0"], "student")
    for dropped in ("copied", "had no support", "repeated", "had a broken reply"):
        assert f"1 {dropped}" in result.stderr
    sent = json.dumps(server.bodies)
    assert "a student in a hurry" in sent and "polite and formal" in sent
    assert "help@" not in sent and "Covered." not in sent
    assert (
        "1 left out" in cli("dataset", "import", write_rows(tmp_path / "again.jsonl", [row])).stderr
    )
