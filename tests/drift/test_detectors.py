import math
from datetime import timedelta

import pytest

from ragmeter.drift.detectors import Detectors
from ragmeter.drift.history import detect_drift
from ragmeter.drift.panel import Rules
from ragmeter.drift.records import Alarm
from ragmeter.drift.signals import observe
from ragmeter.settings.drift import DriftSettings
from tests.drift.traffic import Traffic

HEALTHY = {"comparison": 0.1, "conditional": 0.1, "multi_hop": 0.1}
BACKFILL = {"question": "old", "traffic": "backfill"}


@pytest.fixture
def traffic():
    return Traffic()


def alarms(rows, **settings):
    return detect_drift(rows, DriftSettings(**settings)).alarms


def names(rows, **settings):
    return [(alarm.question_type, alarm.signal) for alarm in alarms(rows, **settings)]


def state(rows, question_type="comparison", signal="faithfulness"):
    series = detect_drift(rows, DriftSettings()).summaries["helpdesk"].series
    (found,) = [s for s in series if (s.question_type, s.signal) == (question_type, signal)]
    return found


def feed(detectors, rows):
    """In the order given, as the monitor meets them."""
    rules = Rules(DriftSettings())
    return [
        change
        for row in rows
        for change in detectors.add(observe(row, row.time.timestamp()), rules)
    ]


def test_a_drop_names_its_type_start_release_and_cause_and_clears_on_recovery(traffic):
    before = traffic.answers(3000, HEALTHY, release="v1")
    during = traffic.answers(1500, HEALTHY | {"comparison": 0.5}, release="v2")
    after = traffic.answers(1500, HEALTHY, release="v3")
    (alarm,) = alarms(before + during + after)
    assert (alarm.question_type, alarm.signal) == ("comparison", "faithfulness")
    assert (alarm.release, alarm.cause, alarm.ending) == ("v2", "hallucination", "recovered")
    assert abs(alarm.since - during[0].time) < timedelta(seconds=60)
    assert during[0].time < alarm.raised < during[150].time
    assert alarm.cleared > after[0].time
    assert alarm.baseline == pytest.approx(0.9, abs=0.03)
    assert alarm.current < 0.65


@pytest.mark.parametrize("seed", range(8))
def test_a_gradual_rollout_is_blamed_and_not_the_release_beside_it(seed):
    traffic = Traffic(seed)
    rows = traffic.answers(1000, 0.2, release="v1")
    for _ in range(100):
        rows += traffic.answers(4, 0.2, release="v1") + traffic.answers(1, 1.0, release="v2")
    assert alarms(rows)[0].release == "v2"


def test_a_drop_in_every_type_alarms_first_for_the_whole_app(traffic):
    types = [f"type-{number}" for number in range(7)]
    rows = traffic.answers(4000, dict.fromkeys(types, 0.1))
    rows += traffic.answers(400, dict.fromkeys(types, 0.3))
    assert names(rows)[0] == ("all", "faithfulness")


@pytest.mark.parametrize("seed", range(10))
def test_shortened_settings_catch_one_type_alone_after_forty_answers(seed):
    traffic = Traffic(seed)
    rows = [traffic.one(n % 13 > 0, name) for n in range(40) for name in HEALTHY]
    rows += [
        traffic.one(name != "comparison" or n % 5 == seed % 5, name)
        for n in range(15)
        for name in HEALTHY
    ]
    found = names(rows, false_alarm_answers=1000, warmup_answers=20, baseline_answers=40)
    assert found == [("comparison", "faithfulness")]


def test_a_series_warms_up_and_then_catches_a_large_drop_early(traffic):
    rows = traffic.answers(100, 0.1)
    assert (state(rows[:49]).warming_up, state(rows[:49]).baseline) == (True, None)
    assert not state(rows[:50]).warming_up
    assert names(rows + traffic.answers(30, 0.9)) == [("comparison", "faithfulness")]


def test_a_slow_regression_is_not_absorbed(traffic):
    rows = traffic.answers(1000, 0.1)
    rows += [row for step in range(100) for row in traffic.answers(100, 0.1 + step * 0.002)]
    assert alarms(rows)[-1].cleared is None
    assert state(rows).baseline == pytest.approx(state(rows[:1000]).baseline, abs=0.01)


def test_a_drop_while_the_baseline_still_learns_stays_out_of_it(traffic):
    rows = traffic.answers(300, 0.1) + traffic.answers(2000, 0.5)
    assert state(rows).alarm
    assert state(rows).baseline_answers <= 310


def test_an_app_that_was_always_bad_hits_the_floor(traffic):
    rows = traffic.answers(400, 0.65)
    assert names(rows) == [("comparison", "faithfulness_floor")]
    assert names(rows, faithfulness_floor=0) == []


@pytest.mark.parametrize(
    ("signal", "good", "bad"),
    [
        ("answer_relevance", *({"scores": {"answer_relevance": x}} for x in (0.9, 0.6))),
        ("context_precision", *({"scores": {"context_precision": x}} for x in (0.8, 0.4))),
        ("abstention", {}, {"status": "abstained"}),
        ("missing_context", {}, {"status": "no_context"}),
        ("retrieval_miss", {}, {"diagnosis": "retrieval_miss"}),
        ("unanswerable", {"answerable": True}, {"answerable": False}),
    ],
)
def test_each_other_signal_alarms_by_itself(traffic, signal, good, bad):
    rows = traffic.answers(500, 0.05, **good) + traffic.answers(100, 0.05, **bad)
    assert names(rows) == [("comparison", signal)]


def test_a_change_smaller_than_the_smallest_effect_never_alarms(traffic):
    rows = traffic.answers(1000, 0, scores={"answer_relevance": 0.9})
    assert names(rows + traffic.answers(4000, 0, scores={"answer_relevance": 0.87})) == []


def test_a_shift_to_a_harder_type_is_a_mix_change_and_nothing_else(traffic):
    rates = {"comparison": 0.05, "multi_hop": 0.3}
    (alarm,) = alarms(traffic.answers(4000, rates, [9, 1]) + traffic.answers(2000, rates, [3, 7]))
    assert (alarm.question_type, alarm.signal) == ("multi_hop", "mix")
    assert alarm.mix_effect == pytest.approx(-0.25 * (alarm.current - 0.1), abs=0.04)
    assert abs(alarm.quality_effect) < abs(alarm.mix_effect) / 2


def test_a_daily_cycle_in_the_mix_raises_no_quality_alarm(traffic):
    rates = {"comparison": 0.05, "multi_hop": 0.3}
    hard = [0.5 + 0.4 * math.sin(hour * math.pi / 12) for hour in range(72)]
    rows = [row for share in hard for row in traffic.answers(100, rates, [1 - share, share])]
    assert {signal for _, signal in names(rows)} <= {"mix"}


def crowd(traffic, count, flagged, users=300):
    return [
        traffic.one(traffic.random.random() >= flagged, user=f"u{traffic.random.randrange(users)}")
        for _ in range(count)
    ]


@pytest.mark.parametrize("bot", [{"user": "bot"}, {"interaction": {"question": "again?"}}])
def test_a_bot_raises_no_alarm_and_hides_none(traffic, bot):
    rows = crowd(traffic, 1000, 0.1) + traffic.answers(1000, 1.0, **bot)
    for _ in range(1000):
        rows += crowd(traffic, 1, 0.1) + traffic.answers(1, 1.0, **bot)
    assert names(rows) == []
    for _ in range(100):
        rows += crowd(traffic, 1, 0.5) + traffic.answers(5, 0.0, **bot)
    assert names(rows) == [("comparison", "faithfulness")]


@pytest.mark.parametrize("users", [1, 3, 30])
def test_an_app_with_few_users_is_still_watched(traffic, users):
    rows = crowd(traffic, 1000, 0.1, users) + crowd(traffic, 80, 0.5, users)
    assert names(rows) == [("comparison", "faithfulness")]


def test_a_user_who_is_all_of_the_traffic_for_a_day_counts_again(traffic):
    rows = crowd(traffic, 1000, 0.1) + traffic.answers(100, 0.9, user="gateway")
    assert names(rows) == []
    rows += traffic.answers(100, 0.9, user="gateway", time=rows[-1].time + timedelta(days=2))
    assert names(rows) == [("comparison", "faithfulness")]


def test_one_question_about_different_documents_is_no_repeat(traffic):
    rows = traffic.answers(500, 0.1)
    for number in range(20):
        asked = {"question": "Summarise this.", "contexts": [f"document {number}"]}
        rows += traffic.answers(1, 1.0, interaction=asked)
    assert names(rows) == [("comparison", "faithfulness")]


def test_redelivered_evaluations_count_once(traffic):
    assert names(traffic.answers(1000, 0.1) + [traffic.one(False)] * 100) == []


def test_the_screen_tier_has_its_own_baseline_and_only_warns(traffic):
    rows = traffic.answers(1000, 0.1) + traffic.answers(1000, 0.5, tier="screen")
    rows += traffic.answers(100, 0.1, inclusion_probability=0.01)
    assert names(rows) == []
    rows += traffic.answers(200, 1.0, tier="screen")
    assert names(rows) == [("comparison", "screen_warning")]


def test_a_new_scorer_starts_a_new_baseline_and_a_rollback_finds_the_old(traffic):
    rows = traffic.answers(1000, 0.05, scorer_version="a")
    for _ in range(100):
        rows += traffic.answers(3, 0.05, scorer_version="a")
        rows += traffic.answers(3, 0.3, scorer_version="b")
    rows += traffic.answers(500, 0.3, scorer_version="b")
    assert names(rows) == []
    assert state(rows).baseline < 0.8
    assert state(rows + traffic.answers(1, 0, scorer_version="a")).baseline > 0.92


def test_an_alarm_ends_when_its_scorer_has_gone(traffic):
    rows = traffic.answers(500, 0.1) + traffic.answers(50, 0.9)
    (alarm,) = alarms(rows + traffic.answers(200, 0.1, scorer_version="b"))
    assert alarm.ending == "new_scorer"


def old_logs(traffic, count, flagged):
    rows = traffic.answers(count, flagged, interaction=BACKFILL)
    for row in rows:
        row.interaction.question = row.id
    return rows


def test_backfill_builds_a_baseline_without_its_regressions_and_never_alarms(traffic):
    rows = old_logs(traffic, 400, 0.1) + old_logs(traffic, 500, 0.7) + old_logs(traffic, 800, 0.1)
    assert names(rows) == []
    assert state(rows).baseline == pytest.approx(0.9, abs=0.03)
    assert state(rows).baseline_answers >= 1000
    assert names(rows + traffic.answers(60, 0.5)) == [("comparison", "faithfulness")]


def test_a_slow_partition_neither_clears_an_alarm_nor_raises_it_again(traffic):
    healthy, slow_healthy = traffic.answers(1000, 0.1), traffic.answers(1000, 0.1)
    bad, slow_bad = traffic.answers(100, 0.6), traffic.answers(100, 0.6)
    detectors = Detectors("helpdesk")
    (alarm,) = feed(detectors, healthy + bad + slow_healthy)
    assert isinstance(alarm, Alarm)
    (clearance,) = feed(detectors, traffic.answers(500, 0.1) + slow_bad)
    assert clearance.ending == "recovered"


@pytest.mark.parametrize("accepted", ["all", "type-0"])
def test_an_accepted_level_is_the_new_baseline_even_under_the_floor(traffic, accepted):
    types = [f"type-{number}" for number in range(5 if accepted == "all" else 1)]
    detectors = Detectors("helpdesk")
    rows = traffic.answers(3000, dict.fromkeys(types, 0.1))
    raised = feed(detectors, rows + traffic.answers(1500, dict.fromkeys(types, 0.55)))
    assert raised[0].question_type == accepted
    ended = detectors.accept(raised[0], 0, Rules(DriftSettings()))
    assert {each.question_type for each in ended} == {each.question_type for each in raised}
    assert feed(detectors, traffic.answers(3000, dict.fromkeys(types, 0.55))) == []
    assert feed(detectors, traffic.answers(300, dict.fromkeys(types, 1.0)))
