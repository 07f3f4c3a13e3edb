import random
import time

import pytest
from sqlalchemy import func, select

from ragmeter.drift.signals import Signal
from ragmeter.models.interaction import Feedback
from ragmeter.settings.retention import RetentionSettings
from ragmeter.store import evaluation_search, evaluation_tables
from ragmeter.store import evaluations as store
from ragmeter.store.evaluation_counts import WIDTHS, Window, app_spans, totals_by_type
from ragmeter.store.evaluation_search import AnswerFilters, get_answer, list_answers, worst_answers
from ragmeter.store.tombstones import Erasure, add_tombstone
from tests.support.evaluations import ago, make_evaluation

DAY = 86400


@pytest.fixture
def connection(database):
    with database.write() as connection:
        yield connection


def totals(connection, width=10):
    window = Window("default", 0, int(time.time()) + 1, width)
    return totals_by_type(connection, window)["conditional"]


def stored_ids(connection):
    return [each.id for each in store.recent(connection, 10_000)][::-1]


def thumbs_down(id):
    return Feedback(interaction_id=id, kind="thumbs_down", comment="wrong\0")


def test_the_first_evaluation_of_an_id_wins(connection):
    first, other_app = make_evaluation("a"), make_evaluation("a", app="shop")
    again = make_evaluation("a", faithful=False)
    assert store.insert_new(connection, [first, again, other_app]) == [first, other_app]
    assert store.insert_new(connection, [again]) == []
    assert store.insert_new(connection, []) == []
    assert get_answer(connection, "default", "a").evaluation == first
    assert totals(connection)["answers"] == 1


def test_sums_weigh_sampled_answers_and_keep_the_screen_apart(connection):
    store.insert_new(connection, [make_evaluation("a", faithful=False, inclusion_probability=0.25)])
    screened = make_evaluation("c", faithful=False, tier="screen", inclusion_probability=0.25)
    store.insert_new(connection, [make_evaluation("b"), screened])
    for width in WIDTHS:
        sums = totals(connection, width)
        assert (sums["answers"], sums["full_answers"], sums["screen_warning_bad"]) == (3, 2, 1)
        assert (sums["faithfulness_bad"], sums["faithfulness_weight"]) == (4, 5)


def test_an_evaluation_pruned_for_size_is_not_counted_again(connection):
    batch = [make_evaluation(f"q{n}") for n in range(100)]
    store.insert_new(connection, batch)
    deleted = store.prune(connection, RetentionSettings(max_megabytes=0.02))
    assert 50 < deleted < 100
    assert stored_ids(connection) == [each.id for each in batch[deleted:]]
    assert 19_000 < connection.scalar(select(func.sum(evaluation_tables.evaluations.c.size))) <= 2e4
    assert store.insert_new(connection, batch) == []
    assert totals(connection)["answers"] == 100


def test_a_flood_of_screened_answers_leaves_the_scored_ones(connection):
    store.insert_new(connection, [make_evaluation("scored")])
    store.insert_new(connection, [make_evaluation(f"q{n}", tier="screen") for n in range(100)])
    assert store.prune(connection, RetentionSettings(max_megabytes=0.02)) > 50
    assert "scored" in stored_ids(connection)


def test_time_removes_everything_but_labels(connection):
    evaluation = make_evaluation("a")
    store.insert_new(connection, [evaluation])
    store.add_feedback(connection, [thumbs_down("a"), thumbs_down("never-evaluated")])
    store.set_label(connection, evaluation, False, "ana")
    assert store.prune(connection, RetentionSettings(), time.time() + 29 * DAY) == 0
    assert store.prune(connection, RetentionSettings(), time.time() + 100 * DAY) == 1
    for name in ("evaluations", "bodies", "dropped", "feedback", "counts", "sightings"):
        assert connection.execute(select(getattr(evaluation_tables, name))).all() == [], name
    [label] = store.human_labels(connection)
    assert (label.evaluation, label.faithful, label.reviewer) == (evaluation, False, "ana")
    assert get_answer(connection, "default", "a").evaluation == evaluation


def test_old_logs_keep_their_charts_and_a_fast_clock_is_not_believed(connection):
    store.insert_new(connection, [make_evaluation("old", time=ago(400 * DAY))])
    store.insert_new(connection, [make_evaluation("early", app="shop", time=ago(-DAY))])
    store.prune(connection, RetentionSettings())
    assert totals(connection)["answers"] == 1
    assert app_spans(connection)["shop"][1] <= time.time()


def test_feedback_may_come_first_and_counts_once(connection):
    assert store.add_feedback(connection, [thumbs_down("a")] * 2) == [thumbs_down("a")]
    assert store.add_feedback(connection, [thumbs_down("a")]) == []
    store.insert_new(connection, [make_evaluation("a"), make_evaluation("b")])
    page = list_answers(connection, AnswerFilters(app="default", flag="complaint"), None, 10)
    assert [answer.feedback for answer in page.answers] == [[thumbs_down("a")]]


def test_erased_answers_and_their_feedback_stay_gone(connection):
    theirs, late = make_evaluation("a", user="u1"), make_evaluation("late", user="u1")
    store.insert_new(connection, [theirs, make_evaluation("b", user="u2")])
    comments = [thumbs_down("a"), thumbs_down("late")]
    store.add_feedback(connection, comments)
    store.set_label(connection, theirs, True, "ana")
    add_tombstone(connection, Erasure(user="u1"))
    gone = store.erase(connection, Erasure(user="u1"))
    assert gone == {"evaluations": 1, "feedback": 1, "labels": 1}
    assert store.insert_new(connection, [theirs, late]) == []
    assert store.add_feedback(connection, comments) == []
    assert stored_ids(connection) == ["b"]
    assert connection.execute(select(evaluation_tables.feedback)).all() == []


@pytest.mark.parametrize("seed", range(2))
def test_paging_finds_each_match_once_however_short_the_scan(connection, monkeypatch, seed):
    monkeypatch.setattr(evaluation_search, "SCAN_ROWS", 7)
    draw = random.Random(seed)
    times = [ago(seconds) for seconds in range(1, 9)]
    batch = [
        make_evaluation(
            f"q{n}",
            faithful=draw.random() < 0.8,
            time=draw.choice(times),
            tier=draw.choice(["full", "screen", "screen"]),
            leaks=[{"context_id": "x"}] * (draw.random() < 0.2),
            interaction={"contexts": [{"document_id": draw.choice(["a%", "a%b", 'q"\0'])}]},
        )
        for n in range(80)
    ]
    store.insert_new(connection, batch)
    newest_first = sorted(batch, key=lambda each: each.time)[::-1]
    for fields, matches in [
        ({}, lambda each: True),
        ({"flag": "unfaithful"}, lambda each: not each.faithful),
        ({"flag": "leak"}, lambda each: each.leaks),
        ({"document": "a%"}, lambda each: each.interaction.contexts[0].document_id == "a%"),
        ({"since": times[5], "until": times[1]}, lambda each: times[5] <= each.time < times[1]),
    ]:
        found, before = [], None
        while True:
            page = list_answers(connection, AnswerFilters(app="default", **fields), before, 4)
            found += [answer.evaluation.id for answer in page.answers]
            if (before := page.older) is None:
                break
        assert found == [each.id for each in newest_first if matches(each)], fields


def test_the_worst_answers_show_each_question_once(connection):
    repeated = {"faithful": False, "interaction": {"question": "Again?"}}
    store.insert_new(
        connection,
        [
            make_evaluation("worst", faithful=False, hallucination_probability=0.99),
            *(make_evaluation(f"bot{n}", **repeated) for n in range(5)),
            make_evaluation("fine"),
        ],
    )
    worst = worst_answers(connection, AnswerFilters(app="default"), Signal.FAITHFULNESS, 5)
    assert [answer.evaluation.id for answer in worst] == ["worst", "bot4"]
