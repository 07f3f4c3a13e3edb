"""The pages in Chromium, by keyboard."""

import threading

import pytest
import uvicorn
from playwright.sync_api import expect
from pydantic import SecretStr

from ragmeter.serving.access import listen
from ragmeter.store.evaluations import human_labels, insert_new
from ragmeter.store.monitoring import list_alarms
from ragmeter.store.samples import add_candidates, get_sample
from ragmeter_monitor.ledger import Ledger
from tests.support.evaluations import hostile_evaluation, make_evaluation
from tests.support.samples_for_review import candidate

expect.set_options(timeout=30_000)
REVIEWER = ("ana", "secret")


@pytest.fixture
def console(open_console, settings):
    """A console that listens, with two candidates. `site` is its address."""
    settings.access.reviewers = {REVIEWER[0]: SecretStr(REVIEWER[1])}
    console = open_console(settings)
    console.auth = REVIEWER
    console.site = f"http://127.0.0.1:{settings.ports.console}"
    with console.database.write() as connection:
        add_candidates(connection, [candidate("a"), candidate("b", question="Second?")])
    server = uvicorn.Server(uvicorn.Config(console.app, log_config=None))
    sockets = [listen("127.0.0.1", settings.ports.console)]
    thread = threading.Thread(target=server.run, args=[sockets])
    thread.start()
    yield console
    server.should_exit = True
    thread.join()


@pytest.fixture
def browser_options():
    return {"http_credentials": dict(zip(("username", "password"), REVIEWER, strict=True))}


def stored(console, id):
    with console.database.read() as connection:
        return get_sample(connection, id).sample


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def press_and_load(page, key):
    with page.expect_event("load"):
        page.keyboard.press(key)


def test_a_reviewer_edits_grades_approves_rejects_and_undoes(page, console):
    page.goto(f"{console.site}/review")
    press(page, "j", "k")
    press_and_load(page, "Enter")
    expect(page.get_by_text("it seems to hold the answer")).to_be_visible()
    press(page, "e", "Control+a")
    page.keyboard.type("30 days, as a rule.")
    press(page, "Escape", "j", "2", "d", "d")
    press_and_load(page, "a")
    sample = stored(console, "a")
    assert (sample.review_status, sample.reviewer) == ("approved", "ana")
    assert (sample.reference_answer, sample.difficulty) == ("30 days, as a rule.", "medium")
    assert sample.question == "how long do i have to retrun it"
    assert sample.relevance_scores == {"refunds-1": 3, "refunds-2": 2, "shipping-1": 0}
    assert sample.hard_negatives == ["shipping-1"]

    expect(page.locator("[name=question]")).to_have_value("Second?")
    press_and_load(page, "r")
    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()
    assert stored(console, "b").review_status == "rejected"
    press_and_load(page, "u")
    press_and_load(page, "u")
    expect(page.locator("[name=reference_answer]")).to_have_value("30 days, as a rule.")
    assert {stored(console, id).review_status for id in "ab"} == {"candidate"}


def test_a_likely_false_negative_needs_confirming(page, console):
    page.goto(f"{console.site}/sample?id=a")
    press_and_load(page, "a")
    press(page, "j", "x")
    press_and_load(page, "a")
    assert stored(console, "a").hard_negatives == ["shipping-1"]
    assert stored(console, "b").hard_negatives == ["refunds-2", "shipping-1"]


def test_in_korean_a_redacted_question_must_be_edited(page, console):
    console.patch("/api/v1/samples/a", json={"revision": 1, "question": "[PHONE_0123abcd] 환불"})
    page.goto(f"{console.site}/sample?id=a&lang=ko")
    # The A key, as it arrives while the keyboard types Hangul.
    page.locator("body").dispatch_event("keydown", {"key": "ㅁ", "code": "KeyA"})
    expect(page.locator("#problems")).to_contain_text("가려진 값")
    press(page, "q", "Control+a")
    page.keyboard.type("환불 기간은?")
    press_and_load(page, "Control+Enter")
    expect(page.locator("#toast")).to_have_text("승인했습니다.")
    assert stored(console, "a").question == "환불 기간은?"


def test_a_refusal_takes_away_the_message_of_the_last_approval(page, console):
    console.patch("/api/v1/samples/b", json={"revision": 1, "question": "[PHONE_0123abcd]?"})
    page.goto(f"{console.site}/sample?id=a")
    press_and_load(page, "a")
    press(page, "a")
    expect(page.locator("#problems")).to_be_visible()
    assert page.locator("#toast").is_hidden()


def test_a_slower_reviewer_is_told_and_keeps_their_text(page, console):
    page.goto(f"{console.site}/sample?id=a")
    console.post("/api/v1/samples/a/reject", json={"revision": 1})
    page.fill("[name=reference_answer]", "Mine.")
    press(page, "Control+Enter")
    expect(page.locator("#problems")).to_contain_text("Someone else changed this sample")
    expect(page.locator("[name=reference_answer]")).to_have_value("Mine.")
    assert stored(console, "a").review_status == "rejected"


def test_a_reviewer_passes_what_a_colleague_has_just_decided(page, console):
    page.goto(f"{console.site}/sample?id=a")
    console.post("/api/v1/samples/b/reject", json={"revision": 1})
    press_and_load(page, "a")
    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()


def test_an_expert_adds_a_question_with_a_passage(page, console):
    page.goto(f"{console.site}/review")
    press(page, "c")
    page.keyboard.type("Is there a student discount?")
    press_and_load(page, "Enter")
    expect(page.locator("#search-status")).to_contain_text("there is no corpus")
    press(page, "m")
    expect(page.locator("[name=chunk_id]")).to_be_focused()
    for text in ("price-4", "prices", "Students get <b>20%</b> off."):
        page.keyboard.type(text)
        press(page, "Tab")
    press(page, "Enter", "e")
    page.keyboard.type("Yes, 20%.")
    expect(page.locator(".chunk .text")).to_have_text("Students get <b>20%</b> off.")
    press_and_load(page, "Control+Enter")
    [added] = console.get("/api/v1/samples?status=approved").json()["samples"]
    assert (added["sample"]["origin"], added["sample"]["relevant_documents"]) == (
        "expert",
        ["prices"],
    )


def test_an_engineer_accepts_a_level_and_labels_an_answer(page, console, settings):
    evaluations = [hostile_evaluation(number) for number in range(150)]
    Ledger(settings, console.database).add_evaluations(evaluations)
    page.goto(console.site)
    page.locator("a.notice").first.click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Accept the new level").click()
    expect(page.get_by_text("waiting for the monitor")).to_be_visible()
    with page.expect_event("load"):
        page.locator(".answers a").first.click()
    press(page, "y")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("Faithful")
    with console.database.read() as connection:
        assert any(alarm.accept_requested for alarm in list_alarms(connection))
        assert [(each.faithful, each.reviewer) for each in human_labels(connection)] == [
            (True, "ana")
        ]


def test_the_overview_fills_in_by_itself(page, console):
    page.clock.install()
    page.goto(console.site)
    with console.database.write() as connection:
        insert_new(connection, [make_evaluation("first")])
    page.clock.fast_forward(16_000)
    expect(page.get_by_text("By question type")).to_be_visible()
