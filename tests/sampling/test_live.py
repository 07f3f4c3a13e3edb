"""The sampler with its store: pace, restarts, feedback and erasure."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from ragmeter.errors import Unavailable
from ragmeter.golden.coverage import load_coverage
from ragmeter.models.interaction import Feedback
from ragmeter.sampling.live import LiveSampler
from ragmeter.sampling.pace import Pace
from ragmeter.sampling.topics import DAY
from ragmeter.settings.golden import SamplerSettings
from ragmeter.store import sampler as sampler_store
from ragmeter.store import samples as sample_store
from ragmeter.store.database import metadata
from ragmeter.store.tombstones import Erasure, add_tombstone
from ragmeter.streams.topics import CANDIDATES, EVALUATIONS, FEEDBACK
from tests.support import export, publish, read_topic, running, scrape, total, wait_for
from tests.support.samples import QUESTIONS, asked, make_sample

EAGER = {"interactions_per_candidate": 1, "head_start": 1}


@pytest.fixture
def start(database, models):
    def start(*complete, **settings):
        return LiveSampler(SamplerSettings(**settings), database, models.embedding, *complete)

    return start


def send(sampler, now=0):
    if candidates := sampler.propose(now):
        sampler.mark_sent(candidates)
    return candidates


def forget(database, **whose):
    with database.write() as connection:
        add_tombstone(connection, Erasure(**whose))
        return sampler_store.erase(connection, Erasure(**whose))


def everything_stored(database):
    with database.read() as connection:
        tables = [table for name, table in metadata.tables.items() if name.startswith("sample")]
        return str([connection.execute(select(table)).all() for table in tables])


def test_the_default_pace_starts_soon_and_saves_most_of_the_budget():
    settings = SamplerSettings()
    pace = Pace().advanced(settings, seen=300, now=0)
    assert pace.available(settings) == 15
    pace.spend(15)
    assert pace.advanced(settings, seen=10**6, now=60).available(settings) == 5


@given(st.integers(0, 300), st.floats(0, 1), st.lists(st.integers(-600, 20_000), max_size=60))
def test_no_day_passes_its_budget(budget, head_start, steps):
    settings = SamplerSettings(daily_budget=budget, head_start=head_start)
    pace, now, spent = Pace(), 0, {}
    for number, step in enumerate(steps):
        now += step
        pace = pace.advanced(settings, number * 1000, now)
        spent[pace.time // DAY] = spent.get(pace.time // DAY, 0) + pace.available(settings)
        pace.spend(pace.available(settings))
    assert all(count <= budget for count in spent.values())


def test_a_whole_day_spends_the_whole_budget():
    settings, pace = SamplerSettings(), Pace()
    for now in range(0, 2 * DAY, 600):
        pace = pace.advanced(settings, now, now)
        pace.spend(pace.available(settings))
    assert pace.spent_today >= 99


def test_a_restart_loses_and_repeats_nothing(start):
    traffic = [asked(question) for question in QUESTIONS[:4] + QUESTIONS[:1] * 2]
    first = start(daily_budget=2, **EAGER)
    first.observe(traffic + traffic[:1], 0)
    unsent = first.propose(0)
    assert [each.selection.interactions for each in unsent] == [3, 1]

    second = start(daily_budget=2, **EAGER)
    second.observe(traffic, 1)
    assert sorted(each.id for each in send(second, 1)) == sorted(each.id for each in unsent)
    assert send(second, 2) == []
    later = send(start(daily_budget=2, **EAGER), DAY + 2)
    assert sorted(each.question for each in unsent + later) == sorted(QUESTIONS[:4])
    assert [each.selection.traffic_share for each in later] == [pytest.approx(1 / 6)] * 2


def test_reviewed_and_edited_samples_are_not_proposed_again(start, database):
    sampler = start(**EAGER)
    sampler.observe([asked(QUESTIONS[0])], 0)
    (candidate,) = send(sampler)
    with database.write() as connection:
        sample_store.add_candidates(connection, [candidate])
        edited = candidate.model_copy(update={"question": QUESTIONS[1]})
        sample_store.save_review(connection, edited, 1, "kim")
        sample_store.add_sample(connection, make_sample("own", QUESTIONS[2]), "kim")
    sampler.observe([asked(question) for question in QUESTIONS[:4]], 0)
    assert [each.question for each in send(sampler)] == [QUESTIONS[3]]


def test_feedback_counts_once_before_or_after_its_interaction(start, database):
    def feedback(id, kind="thumbs_down"):
        return Feedback(interaction_id=id, kind=kind)

    sampler = start(daily_budget=2, **EAGER)
    sampler.note_feedback([feedback("7"), feedback("1", "thumbs_up")])
    sampler.observe([asked(question, id=str(n)) for n, question in enumerate(QUESTIONS)], 0)
    for _ in range(2):
        sampler.note_feedback([feedback("5", "handoff"), feedback("7")])
    picked = {each.question: each.selection.reasons for each in send(sampler)}
    assert picked.keys() == {QUESTIONS[5], QUESTIONS[7]}
    assert all("feedback" in reasons for reasons in picked.values())
    with database.read() as connection:
        assert sum(topic.complaints for topic in sampler_store.load_topics(connection)) == 2


def test_erasure_reaches_a_running_sampler_and_its_outbox(start, database):
    theirs = [asked("My tattoo is infected", user="ann"), asked(QUESTIONS[0], user="ann")]
    sampler = start(**EAGER)
    sampler.observe([asked(QUESTIONS[0], user="bob"), *theirs], 0)
    assert len(sampler.propose(0)) == 2
    assert "tattoo" in everything_stored(database)

    erased = forget(database, user="ann")
    assert erased == {"sampler topics": 1, "sampler counts": 2, "sampler proposals": 1}
    sampler.observe([*theirs, asked(QUESTIONS[1], user="bob")], 0)
    assert sorted(each.question for each in sampler.propose(0)) == QUESTIONS[:2]
    assert "tattoo" not in everything_stored(database)
    assert '"ann' not in everything_stored(database)
    with database.read() as connection:
        assert {(t.interactions, t.users) for t in sampler_store.load_topics(connection)} == {
            (1, 1)
        }


def test_an_erasure_during_a_proposal_stops_it(start, database):
    def erase_meanwhile(examples):
        forget(database, tenant="acme")
        return examples

    sampler = start(erase_meanwhile, **EAGER)
    sampler.observe([asked("My tattoo is infected", tenant="acme")], 0)
    with pytest.raises(Unavailable):
        sampler.propose(0)
    assert sampler.propose(0) == []
    assert "tattoo" not in everything_stored(database)


def test_a_leaked_answer_stays_out_of_a_follow_ups_history(start):
    secret = "Globex pays 9 million."
    history = [{"role": "user", "content": QUESTIONS[4]}, {"role": "assistant", "content": secret}]
    follow_up = asked("Why?", question_type="follow_up", interaction={"history": history})
    leak = asked(QUESTIONS[4], interaction={"answer": secret}, leaks=[{"context_id": "refunds-1"}])
    start(**EAGER).observe([follow_up, leak], 0)
    candidates = start(**EAGER).propose(0)
    assert sorted(len(each.history) for each in candidates) == [0, 1]
    assert "Globex" not in str(candidates)


def test_coverage_shows_gaps_and_missing_personas(start, database, settings):
    settings.dataset.personas = {"admin": "", "newcomer": ""}
    traffic = [asked(QUESTIONS[6], user=user, answerable=False) for user in "abb"]
    start().observe([*traffic, asked(QUESTIONS[0])], 0)
    samples = [make_sample("a", persona="admin"), make_sample("b", review_status="candidate")]
    with database.write() as connection:
        sample_store.insert_samples(connection, samples)
        coverage = load_coverage(connection, settings, "default")
    assert [(gap.question, gap.users) for gap in coverage.gaps] == [(QUESTIONS[6], 2)]
    assert [(each.samples, each.pending) for each in coverage.types] == [(1, 1)]
    assert (coverage.missing_personas, coverage.document) == (["newcomer"], {"doc-a": 1})


def test_the_service_turns_evaluations_into_candidates(kafka, monkeypatch):
    kafka.sampler = SamplerSettings(interval_seconds=0.2, **EAGER)
    export(kafka, monkeypatch)
    traffic = [asked(question, id=str(n)) for n, question in enumerate(QUESTIONS[:3] * 2)]
    traffic.append(asked(QUESTIONS[5], interaction={"traffic": "run"}))
    publish(kafka, EVALUATIONS, traffic + traffic)
    publish(kafka, FEEDBACK, [Feedback(interaction_id="1", kind="handoff")])

    def is_done():
        metrics = scrape(kafka, "sampler")
        consumed = total(metrics, "ragmeter_consumed_records_total")
        return consumed == 15 and total(metrics, "ragmeter_candidates_total") == 3

    with running(kafka, "sampler"):
        wait_for(is_done)
    assert sorted(each.question for each in read_topic(kafka, CANDIDATES)) == sorted(QUESTIONS[:3])
