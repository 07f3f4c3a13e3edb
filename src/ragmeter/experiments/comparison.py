"""Everything that `ragmeter compare` finds."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ragmeter.experiments.causes import cause_of
from ragmeter.experiments.gate import Gate, Outcome, run_gate
from ragmeter.experiments.pairs import ALL, Difference, Pair, difference_of, pair_up
from ragmeter.experiments.rows import COSTS, RunRow, metrics_of
from ragmeter.settings.experiments import RunSettings

_CHANGES_SHOWN = 10


@dataclass(frozen=True)
class Change:
    """One sample's largest move in a gated metric. To gain or lose a score counts as the most."""

    pair: Pair
    metric: str
    gain: float


@dataclass(frozen=True)
class Comparison:
    baseline: Sequence[RunRow]
    candidate: Sequence[RunRow]
    gate: Gate
    differences: list[Difference]
    costs: list[Difference]
    worse: list[Change]
    better: list[Change]
    # Of the samples that fell in a failed test, how many had each cause.
    causes: Counter[str]


def compare_runs(
    baseline: Sequence[RunRow], candidate: Sequence[RunRow], settings: RunSettings
) -> Comparison:
    pairs = pair_up(baseline, candidate)
    gate = run_gate(baseline, candidate, pairs, settings)
    if gate.outcome is Outcome.INCOMPARABLE:
        pairs = []
    differences = [
        difference_of(metric, ALL, [pair.values(metric) for pair in pairs])
        for metric in metrics_of([*baseline, *candidate])
    ]
    costs = [
        difference_of(cost, ALL, [_costs(pair, cost) for pair in pairs], bounded=False)
        for cost in COSTS
    ]
    changes = [_change(pair, metric) for pair in pairs for metric in gate.metrics]
    fallen = {
        pair.baseline.id: pair
        for test in gate.regressions
        for pair in test.pairs
        if test.gain(pair) < 0
    }
    return Comparison(
        baseline=baseline,
        candidate=candidate,
        gate=gate,
        differences=list(filter(None, differences)),
        costs=list(filter(None, costs)),
        worse=_largest([change for change in changes if change.gain < 0], fallen),
        better=_largest([change for change in changes if change.gain > 0], {}),
        causes=Counter(map(cause_of, fallen.values())),
    )


def _costs(pair: Pair, cost: str) -> tuple[float, float] | None:
    before, after = getattr(pair.baseline, cost), getattr(pair.candidate, cost)
    # A call that fails at once is no saving.
    if before is None or after is None or pair.baseline.failed or pair.candidate.failed:
        return None
    return before, after


def _change(pair: Pair, metric: str) -> Change:
    before, after = pair.coverage(metric)
    return Change(pair, metric, pair.gain(metric) or after - before)


def _largest(changes: Sequence[Change], first: dict[str, Pair]) -> list[Change]:
    """One change a sample, starting with the samples that failed the gate."""
    by_sample = {
        change.pair.baseline.id: change
        for change in sorted(changes, key=lambda change: abs(change.gain))
    }
    return heapq.nlargest(
        _CHANGES_SHOWN,
        by_sample.values(),
        key=lambda change: (change.pair.baseline.id in first, abs(change.gain)),
    )
