"""From live traffic to an exported version, through every service and a browser."""

import json

import httpx
from playwright.sync_api import expect

from ragmeter.sdk import Client
from tests.support import export, running, wait_for
from tests.support.samples import write_rows

QUESTION = "How many days do I have to return an order?"
CHUNKS = {
    "returns-1": "You can return an order within 30 days of delivery.",
    "shipping-1": "Orders ship in two business days.",
    "gifts-1": "Gift cards never expire and cannot be exchanged for cash.",
    "password-1": "To reset your password, open Settings and choose Security.",
}


def test_a_live_question_becomes_a_released_sample(kafka, cli, page, tmp_path, monkeypatch):
    settings = kafka
    settings.sampler.interactions_per_candidate = 1
    settings.sampler.interval_seconds = 0.3
    export(settings, monkeypatch)
    corpus = tmp_path / "corpus.jsonl"
    rows = [
        {"id": id, "document_id": id[:-2], "document_version": "2027-01", "text": text}
        for id, text in CHUNKS.items()
    ]
    assert cli("index", write_rows(corpus, rows[:-1])).exit_code == 0

    site = settings.console_url
    with running(settings, "logger", "evaluator", "worker", "monitor", "sampler", "console"):
        client = Client(settings.logger_url)
        answer = {"question": QUESTION, "answer": CHUNKS["returns-1"], "contexts": rows[:2]}
        for user in ("ana", "bo", "cy"):
            client.feedback(client.log(user=user, **answer), "thumbs_down", comment="Too short")
        client.flush()

        def listed(path, key):
            return httpx.get(f"{site}/api/v1/{path}", timeout=60).json()[key]

        wait_for(lambda: listed("samples", "samples"), what="a candidate")
        complaints = "answers?app=default&flag=complaint"
        wait_for(lambda: len(listed(complaints, "answers")) == 3, what="the feedback")

        # The evaluator holds the index now, and the search below must find the new chunk.
        assert cli("index", write_rows(corpus, rows)).exit_code == 0

        page.goto(site)
        page.get_by_role("link", name="Answers", exact=True).click()
        page.get_by_role("link", name=QUESTION).first.click()
        expect(page.locator(".answer mark.supported")).to_have_text(CHUNKS["returns-1"])
        expect(page.get_by_text("Too short")).to_be_visible()

        page.goto(f"{site}/review")
        with page.expect_event("load"):
            page.keyboard.press("Enter")
        expect(page.locator("[name=question]")).to_have_value(QUESTION)
        expect(page.locator(".chunk.current")).to_contain_text("returns-1")
        page.keyboard.press("/")
        page.keyboard.type("reset my password\n")
        expect(page.locator("[name=query]")).not_to_be_focused(timeout=60_000)
        page.locator(".chunk", has_text="password-1").click()
        for key in ("0", "e", "Control+a"):
            page.keyboard.press(key)
        page.keyboard.type("30 days from delivery.")
        with page.expect_event("load"):
            page.keyboard.press("Control+Enter")

        assert cli("dataset", "release", "--name", "v1").exit_code == 0
        page.goto(f"{site}/coverage")
        expect(page.locator("tr", has_text="v1")).to_contain_text("Samples: 1")

    exported = tmp_path / "golden.jsonl"
    assert cli("dataset", "export", "v1", "--to", "jsonl", "--output", exported).exit_code == 0
    sample = json.loads(exported.read_text())
    assert (sample["question"], sample["reference_answer"]) == (QUESTION, "30 days from delivery.")
    assert (sample["review_status"], sample["origin"]) == ("approved", "production")
    assert (sample["relevant_chunks"], sample["source_version"]) == (["returns-1"], "2027-01")
    assert "shipping-1" in sample["hard_negatives"]
    assert sample["relevance_scores"]["password-1"] == 0
