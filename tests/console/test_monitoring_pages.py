import html
import re
from importlib.resources import files
from urllib.parse import urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.drift.signals import Signal
from ragmeter.models.interaction import Feedback
from ragmeter.models.sample import Sample
from ragmeter.reports.alarm import load_alarm
from ragmeter.reports.answer import pieces
from ragmeter.reports.charts import load_chart
from ragmeter.reports.levels import Level, window_over
from ragmeter.retrieval.diagnosis import REMEDIES
from ragmeter.store.evaluations import add_feedback, human_labels, insert_new
from ragmeter.store.monitoring import list_alarms
from ragmeter.store.samples import add_candidates
from ragmeter_console.pages import environment, korean
from ragmeter_monitor.ledger import Ledger
from tests.support.evaluations import INVENTED, ago, hostile_evaluation, make_evaluation

ALERT_LINK = "/alarm?app=default&question_type=comparison&signal=faithfulness"


def text_of(reply):
    assert reply.status_code == 200, reply.text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", reply.text)).split())


def store(console, *evaluations):
    with console.database.write() as connection:
        insert_new(connection, evaluations)


def test_an_alert_leads_to_its_type_release_cause_and_tenant(
    database, settings, open_console, regression
):
    ledger = Ledger(settings, database)
    ledger.add_evaluations(regression)
    console = open_console(settings)
    assert "Faithfulness fell: comparison" in text_of(console.get("/"))
    reply = console.get(ALERT_LINK)
    for expected in ["Release v2", "Likely cause: Hallucination", "Tenant acme :", INVENTED]:
        assert expected in text_of(reply)

    with database.read() as connection:
        alarm_id = int(reply.url.params["id"])
        view = load_alarm(connection, next(a for a in list_alarms(connection) if a.id == alarm_id))
    since = [
        each
        for each in regression
        if each.question_type == "comparison" and each.time >= view.alarm.since
    ]
    acme = [each.faithful for each in since if each.interaction.tenant == "acme"]
    first, second = view.slices["tenant"]
    assert (first.value, first.stands_out, second.stands_out) == ("acme", True, False)
    assert (first.since.value, first.since.answers) == pytest.approx(
        (sum(acme) / len(acme), len(acme))
    )
    assert view.diagnoses[0].name == "hallucination"
    assert view.diagnoses[0].since == sum(not each.faithful for each in since) / len(since)

    accept = f"/api/v1/alarms/{alarm_id}/accept"
    assert console.post(accept).status_code == 202
    ledger.accept_requested_levels()
    assert "New level accepted" in text_of(console.get(ALERT_LINK))
    assert console.post(accept).status_code == 409
    assert console.post("/api/v1/alarms/999/accept").status_code == 404


def test_a_tenant_that_was_always_worse_does_not_stand_out(console, settings):
    def answer(number):
        tenant = ("acme", "globex")[number % 2]
        tenths_bad = {"acme": 3, "globex": 0}[tenant] + 3 * (number >= 800)
        return make_evaluation(
            f"q{number}",
            faithful=number // 2 % 10 >= tenths_bad,
            time=ago(3000 - number),
            interaction={"tenant": tenant},
        )

    Ledger(settings, console.database).add_evaluations([answer(n) for n in range(1400)])
    with console.database.read() as connection:
        view = load_alarm(connection, list_alarms(connection)[-1])
    assert [each.stands_out for each in view.slices["tenant"]] == [False, False]
    assert "language" not in view.slices


def test_a_shift_in_the_mix_shows_the_types_before_and_since(console, settings):
    def kind(number):
        return "comparison" if number % 10 < (1 if number < 1500 else 7) else "conditional"

    Ledger(settings, console.database).add_evaluations(
        [make_evaluation(f"q{n}", time=ago(2000 - n), question_type=kind(n)) for n in range(2000)]
    )
    shown = text_of(console.get("/alarm?question_type=comparison&signal=mix"))
    assert "Share of traffic rose: comparison" in shown
    assert re.search(r"comparison (9|1[01])\.\d% (6\d|7[01])\.\d%", shown)


def test_the_overview_weighs_sampled_answers_and_scores_no_refusal(console):
    store(
        console,
        make_evaluation("a", faithful=False, inclusion_probability=0.25),
        make_evaluation("b"),
        make_evaluation("c", faithful=None, status="abstained", scores={}),
    )
    assert "Faithful answers 20.0% n=2" in text_of(console.get("/"))


def test_an_empty_quiet_or_screened_app_says_so(console):
    assert "No answers have been scored yet" in text_of(console.get("/"))
    store(console, make_evaluation("a", time=ago(400 * 86400), tier="screen"))
    shown = text_of(console.get("/"))
    assert "No answer falls in the last 24h" in shown and "Passed the screen 100.0%" in shown


def test_a_line_does_not_bridge_a_gap(console):
    store(console, *(make_evaluation(str(age), time=ago(age)) for age in (3000, 2950, 5)))
    now = ago(0).timestamp()
    with console.database.read() as connection:
        window = window_over("default", now - 3000, now, now)
        chart = load_chart(connection, window, Signal.FAITHFULNESS, "all", None, [])
    assert [sum(point.level.answers for point in run) for run in chart.runs()] == [2, 1]


def test_the_interval_is_wilsons():
    # From SciPy's binomtest(36, 40).proportion_ci(method="wilson").
    assert Level(0.9, 40).interval() == pytest.approx((0.7695, 0.9604), abs=1e-4)


def test_an_answer_shows_claims_evidence_replay_and_feedback(console):
    missed = {"chunk": {"id": "returns-2", "text": "Sale items are final."}, "score": 1}
    store(
        console,
        make_evaluation("a/b?c", faithful=False, replay={"status": "replayed", "missed": [missed]}),
    )
    with console.database.write() as connection:
        add_feedback(connection, [Feedback(interaction_id="a/b?c", kind="handoff", comment="No!")])
    reply = console.get("/answer", params={"id": "a/b?c"})
    assert re.search(f'<mark class="contradicted"[^>]*>{INVENTED}</mark>', reply.text)
    assert "<mark>Refunds are possible within 30 days of delivery.</mark>" in reply.text
    assert "Sale items are final." in text_of(reply) and "Handed to a person: No!" in text_of(reply)


@given(st.text(max_size=20), st.lists(st.tuples(st.integers(-5, 30), st.integers(-5, 30))))
def test_marking_claims_never_changes_the_answer(answer, spans):
    claims = [{"start": start, "end": end, "verdict": "unsupported"} for start, end in spans]
    evaluation = make_evaluation("a", claims=claims, interaction={"answer": answer})
    assert "".join(piece.text for piece in pieces(evaluation)) == answer


def test_a_verdict_is_recorded_replaced_and_taken_back(console):
    store(console, make_evaluation("a"))
    for faithful, expected in [(True, [True]), (False, [False]), (None, [])]:
        verdict = {"app": "default", "id": "a", "faithful": faithful}
        assert console.put("/api/v1/label", json=verdict).status_code == 200
        with console.database.read() as connection:
            assert [label.faithful for label in human_labels(connection)] == expected
    assert console.put("/api/v1/label", json=verdict | {"id": "b"}).status_code == 404


def test_the_api_pages_through_answers(console):
    store(console, *(make_evaluation(f"q{n}", faithful=n % 2 == 0) for n in range(10)))
    found, query = [], {"app": "default", "flag": "unfaithful", "page_size": 2}
    while query.get("page_token", "first"):
        reply = console.get("/api/v1/answers", params=query).json()
        found += [answer["evaluation"]["id"] for answer in reply["answers"]]
        query["page_token"] = reply["next_page_token"]
    assert found == ["q9", "q7", "q5", "q3", "q1"]
    assert "/api/v1/answers" in console.get("/api/v1/openapi.json").json()["paths"]


def test_bad_addresses_name_their_fault(database, open_console, settings):
    console = open_console(settings)
    for path, status, named in [
        ("/?range=1y", 422, "range"),
        ("/?app=%00", 422, "app"),
        ("/alarm?id=99999999999999999999", 422, "id"),
        ("/answers?page_token=nan_1", 422, "page_token"),
        ("/answers?since=soon", 422, "since"),
        ("/answer?id=gone", 404, "expired"),
        ("/sample?id=%00", 404, "no sample"),
        ("/review?page=0", 422, "page"),
    ]:
        reply = console.get(path)
        assert reply.status_code == status and named in reply.text.partition("<main>")[2], path


def test_every_link_opens_and_users_text_stays_text(console, settings):
    evaluations = [hostile_evaluation(number) for number in range(150)]
    Ledger(settings, console.database).add_evaluations(evaluations)
    hostile = evaluations[0].app
    texts = ("id", "question", "reference_answer", "question_type", "persona", "app", "origin")
    sample = Sample(
        **dict.fromkeys(texts, hostile), evidence=[{"chunk_id": hostile, "text": hostile}]
    )
    with console.database.write() as connection:
        add_candidates(connection, [sample])
    waiting, kinds = [f"{console.base_url}/"], set()
    while waiting:
        reply = console.get(waiting.pop())
        assert reply.status_code == 200, reply.url
        assert "<hostile" not in reply.text and "'onload" not in reply.text, reply.url
        for link in re.findall(r'href="([^"]*)"', reply.text):
            address = urljoin(str(reply.url), html.unescape(link))
            # One page for each path and set of up to three parameters.
            kind = re.sub(r"=[^&]*", "", address)
            if kind not in kinds and kind.count("&") < 3:
                kinds.add(kind)
                waiting.append(address)
    paths = {kind.partition("?")[0].rpartition("/")[2] for kind in kinds}
    assert paths >= {"alarm", "alarms", "answer", "answers", "review", "sample", "coverage"}


def test_every_phrase_has_its_korean():
    english = environment("en")
    phrases = set(REMEDIES.values()) | {
        phrase
        for package in ("ragmeter_console", "ragmeter.reports")
        for template in files(package).joinpath("templates").iterdir()
        for _, _, found in english.extract_translations(template.read_text("utf-8"))
        for phrase in [found if isinstance(found, str) else found[0]]
    }
    assert set(korean()) == phrases
    for phrase, translated in korean().items():
        assert set(re.findall(r"%\(\w+\)s", phrase)) == set(re.findall(r"%\(\w+\)s", translated))


def test_the_language_follows_the_browser_until_one_is_chosen(console):
    in_korean = {"accept-language": "ko-KR,ko;q=0.9"}
    assert "검토할 샘플이 없습니다" in console.get("/review", headers=in_korean).text
    console.get("/review?lang=en")
    assert "Nothing is waiting" in console.get("/review", headers=in_korean).text
