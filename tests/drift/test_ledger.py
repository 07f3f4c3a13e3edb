from datetime import UTC, datetime
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry
from prometheus_client.openmetrics.exposition import generate_latest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from ragmeter.drift.history import detect_drift
from ragmeter.metrics.reference import reference
from ragmeter.models.interaction import Feedback
from ragmeter.store import monitoring
from ragmeter.store.database import open_database
from ragmeter_monitor.exporter import Exporter
from ragmeter_monitor.ledger import Ledger
from tests.drift.traffic import Traffic
from tests.support import total


@pytest.fixture
def sqlite(settings):
    database = open_database(settings)
    yield database
    database.close()


def exported(database):
    registry = CollectorRegistry()
    registry.register(Exporter(database, "http://console"))
    families = text_string_to_metric_families(generate_latest(registry).decode())
    return [sample for family in families for sample in family.samples]


def stored_alarms(database):
    with database.read() as connection:
        return monitoring.list_alarms(connection)


def incident():
    traffic = Traffic()
    rows = traffic.answers(600, {"comparison": 0.1, "conditional": 0.1})
    rows += traffic.answers(100, {"comparison": 0.8, "conditional": 0.1}, release="<!v2>")
    for row in rows:
        row.user = f"u{traffic.random.randrange(40)}"
    return rows


def test_restarts_and_redelivery_give_what_the_file_command_gives(settings, database):
    rows = incident()
    ledgers = [Ledger(settings, database), Ledger(settings, database)]
    for batch, start in enumerate(range(0, len(rows), 50)):
        ledgers[batch // 2 % 2].add_evaluations(rows[max(0, start - 20) : start + 50][::-1])
    expected = detect_drift(rows, settings.drift)
    (alarm,) = stored_alarms(database)
    assert alarm.model_dump(exclude={"id", "accept_requested"}) == expected.alarms[0].model_dump()
    with database.read() as connection:
        assert monitoring.summaries(connection) == expected.summaries
        assert monitoring.get_alarm(connection, alarm.id) == alarm
        assert sum(monitoring.traffic_mix(connection).values()) == pytest.approx(1)
    samples = exported(database)
    assert total(samples, "ragmeter_evaluations_total") == len(rows)
    assert total(samples, "ragmeter_drift_alarm") == 1
    since = total(samples, "ragmeter_alarm_since_timestamp_seconds", release="__v2_")
    assert since == alarm.since.timestamp()


def test_a_failed_transaction_leaves_no_trace(settings, sqlite, monkeypatch):
    rows, ledger = incident(), Ledger(settings, sqlite)
    ledger.add_evaluations(rows[:600])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(monitoring, "save_app", lambda *_: 1 / 0)
        ledger.add_evaluations(rows[600:])
    assert stored_alarms(sqlite) == []
    ledger.add_evaluations(rows[600:])
    assert total(exported(sqlite), "ragmeter_evaluations_total") == len(rows)
    assert len(stored_alarms(sqlite)) == 1


def test_an_operator_accepts_the_new_level(settings, database):
    ledger = Ledger(settings, database)
    ledger.add_evaluations(incident())
    (alarm,) = stored_alarms(database)
    with database.write() as connection:
        assert monitoring.request_accept(connection, alarm.id)
    ledger.accept_requested_levels()
    assert stored_alarms(database)[0].ending == "accepted"
    assert total(exported(database), "ragmeter_drift_alarm") == 0
    with database.write() as connection:
        assert not monitoring.request_accept(connection, alarm.id)


def test_levels_are_the_weighted_full_tier_and_counts_keep_every_row(settings, sqlite):
    traffic = Traffic()
    asked = {"question": "q", "latency_seconds": 1.5, "input_tokens": 100}
    leak, no_qdrant = [{"context_id": "c"}], {"status": "unavailable"}
    rows = [
        traffic.one(True, interaction=asked, checks={"polite": False}, replay=no_qdrant),
        traffic.one(False, inclusion_probability=0.25, interaction=asked),
        traffic.one(False, tier="screen", leaks=leak),
        traffic.one(None, status="error", scores={}),
        traffic.one(False, interaction={"question": "q", "traffic": "backfill"}, leaks=leak),
        traffic.one(False, interaction={"question": "q", "traffic": "run"}),
    ]
    ledger = Ledger(settings, sqlite)
    ledger.add_evaluations(rows)
    ledger.add_feedback([Feedback(interaction_id="q-0", app="helpdesk", kind="thumbs_down")] * 2)
    samples = exported(sqlite)
    expected = [
        ("evaluations_total", {}, 5),
        ("evaluations_total", {"tier": "screen"}, 1),
        ("evaluations_total", {"status": "error"}, 1),
        ("evaluations_total", {"traffic": "backfill"}, 1),
        ("verdicts_total", {"verdict": "faithful"}, 1),
        ("verdicts_total", {"verdict": "unfaithful"}, 4),
        ("faithfulness_ratio_count", {}, 5),
        ("faithfulness_ratio_sum", {}, 3),
        ("faithfulness_ratio_bucket", {"le": "0.6"}, 4),
        ("diagnoses_total", {"diagnosis": "hallucination"}, 4),
        ("app_latency_seconds_sum", {}, 3),
        ("app_tokens_total", {"direction": "input"}, 200),
        ("replays_total", {"status": "unavailable"}, 1),
        ("tenant_leaks_total", {}, 1),
        ("checks_total", {"result": "failed"}, 1),
        ("feedback_total", {"kind": "thumbs_down"}, 1),
    ]
    for name, labels, value in expected:
        assert total(samples, f"ragmeter_{name}", **labels) == value, name
    assert {each.exemplar.labels["id"] for each in samples if each.exemplar} == {"q-0", "q-1"}


def test_labels_stay_bounded_whatever_callers_send(settings, sqlite):
    settings.drift.max_apps = settings.drift.max_custom_types = 2
    traffic = Traffic()
    rows = [traffic.one(True, "all", id="긴" * 256, inclusion_probability=0)]
    rows += [traffic.one(True, f'"type\n{n}', scores={f"score {n}": 1}) for n in range(50)]
    rows += [traffic.one(True, app=f"app {n}") for n in range(50)] + [traffic.one(True)]
    Ledger(settings, sqlite).add_evaluations(rows)
    counted = [each for each in exported(sqlite) if each.name == "ragmeter_evaluations_total"]
    assert sum(each.value for each in counted) == len(rows)
    assert {each.labels["app"] for each in counted} == {"helpdesk", "app 0", "other"}
    types = {each.labels["question_type"] for each in counted}
    assert types == {"all_", '"type\n0', "other", "comparison"}


def test_a_clock_far_ahead_does_not_keep_an_alarm_open(settings, sqlite):
    traffic, ledger = Traffic(), Ledger(settings, sqlite)
    ledger.add_evaluations(traffic.answers(300, 0.1))
    ledger.add_evaluations(traffic.answers(30, 1.0, time=datetime(2200, 1, 1, tzinfo=UTC)))
    ledger.add_evaluations(traffic.answers(200, 0.0, time=datetime.now(UTC)))
    assert stored_alarms(sqlite)[0].ending == "recovered"


def test_the_metrics_reference_is_up_to_date():
    assert (Path(__file__).parents[2] / "docs/metrics.md").read_text() == reference()
