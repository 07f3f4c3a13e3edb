import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import drift as benchmark
from benchmarks.drift_fleet import Fleet
from ragmeter.drift.history import detect_drift
from ragmeter.drift.sequential import likelihood_ratio
from ragmeter.settings.drift import DriftSettings
from tests.drift.traffic import Traffic

pytestmark = pytest.mark.filterwarnings("ignore:overflow|invalid value:RuntimeWarning")


@given(st.lists(st.floats(0, 1), min_size=1), st.floats(0.01, 0.8))
def test_no_scores_with_the_baselines_mean_gain_evidence_on_average(scores, size):
    rate = max(0.02, np.mean(scores))
    assert np.mean([likelihood_ratio(score, rate, size) for score in scores]) <= 1 + 1e-9


def test_the_benchmarks_fleet_alarms_on_the_same_answers_as_the_detectors():
    rng = np.random.default_rng(0)
    settings = DriftSettings(faithfulness_floor=0, baseline_answers=200)
    types = rng.integers(4, size=1800)
    rates = np.full((8, len(types)), 0.1)
    rates[:4, 1200:] = 0.35
    rates[4:, 1200:] = np.where(types[1200:], 0.1, 0.6)
    verdicts = rng.random(rates.shape) < rates

    fleet, simulated = Fleet(len(rates), 4, settings), {}
    for step, name in enumerate(types):
        own, whole = fleet.add(name, verdicts[:, step].astype(float))
        for app in np.flatnonzero(own | whole):
            simulated.setdefault(app, (f"q-{step}", str(name) if own[app] else "all"))
    for app, bad in enumerate(verdicts):
        traffic = Traffic()
        rows = [traffic.one(not each, str(name)) for each, name in zip(bad, types, strict=True)]
        first = detect_drift(rows, settings).alarms[0]
        assert (first.evaluation_id, first.question_type) == simulated[app]
    assert {name for _, name in simulated.values()} >= {"all", "0"}


def test_the_delay_meets_its_targets():
    rng = np.random.default_rng(1)
    start = benchmark.learned(benchmark.ALONE, 1000, rng, apps=300)
    assert np.median(benchmark.delays(start, benchmark.ALONE, 0.25, rng)) <= 150
    assert np.median(benchmark.delays(start, benchmark.ALONE, 0.50, rng)) <= 35


def test_fresh_baselines_keep_the_false_alarm_budget():
    fleet = Fleet(1000, len(benchmark.MIX), DriftSettings(false_alarm_answers=10_000))
    rng = np.random.default_rng(2)
    until = benchmark.first_alarms(fleet, benchmark.MIX, lambda *_: 0.1, 4000, rng)[0]
    assert 0 < np.isfinite(until).sum() <= np.minimum(until, 4000).sum() / 10_000
