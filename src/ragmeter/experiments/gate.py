"""Decides whether a candidate may ship."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ragmeter.errors import BadInput
from ragmeter.experiments.pairs import Difference, Pair, by_type, difference_of
from ragmeter.experiments.rows import RunRow, deepest, leak_findings, metrics_of, scale_of
from ragmeter.experiments.statistics import NO_CHANGE, fall_p_value, holm
from ragmeter.models.evaluation import Metric
from ragmeter.settings.experiments import RunSettings

FEWEST_PAIRS = 20
# Past this share, failed baseline calls would flatter any candidate, and failed scoring hide one.
_MOST_FAILURES = 0.2


class Outcome(StrEnum):
    PASS = "pass"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"
    INCOMPARABLE = "incomparable"


@dataclass(frozen=True)
class GateTest:
    """A one-sided test of `metric`, or with `coverage` of the share of samples that have it."""

    metric: str
    coverage: bool
    pairs: Sequence[Pair]
    measured: Difference
    adjusted_p: float
    outcome: Outcome

    def gain(self, pair: Pair) -> float:
        before, after = pair.coverage(self.metric)
        return after - before if self.coverage else pair.gain(self.metric)


@dataclass(frozen=True)
class Gate:
    outcome: Outcome
    metrics: list[str]
    tests: list[GateTest]
    # What stands in the way besides the tests, such as too few samples.
    obstacles: list[str]

    @property
    def regressions(self) -> list[GateTest]:
        return [test for test in self.tests if test.outcome is Outcome.REGRESSION]


def run_gate(
    baseline: Sequence[RunRow],
    candidate: Sequence[RunRow],
    pairs: Sequence[Pair],
    settings: RunSettings,
) -> Gate:
    metrics = _gated_metrics(baseline, candidate, settings.gate_metrics)
    if mismatches := list(_version_mismatches(baseline, candidate)):
        return Gate(Outcome.INCOMPARABLE, metrics, [], mismatches)
    tests = _tests(pairs, metrics, settings.gate_alpha)
    # One leak is one too many, and needs no statistics.
    leaks = leak_findings(candidate)
    obstacles = [*leaks, *_gaps(baseline, candidate, pairs)]
    if leaks or any(test.outcome is Outcome.REGRESSION for test in tests):
        return Gate(Outcome.REGRESSION, metrics, tests, obstacles)
    obstacles += _doubts(pairs, metrics, settings)
    return Gate(Outcome.INCONCLUSIVE if obstacles else Outcome.PASS, metrics, tests, obstacles)


def _gated_metrics(
    baseline: Sequence[RunRow], candidate: Sequence[RunRow], declared: Sequence[str]
) -> list[str]:
    had = metrics_of(baseline)
    known = metrics_of([*baseline, *candidate])
    listing = ", ".join(known) or "no scores at all"
    for metric in declared:
        if metric not in known:
            raise BadInput(f"neither run has the metric {metric!r}; they have {listing}")
    if declared:
        return list(dict.fromkeys(declared))
    for metrics in (had, known):
        if Metric.FAITHFULNESS in metrics:
            return [Metric.FAITHFULNESS.value]
        if ndcg := deepest("ndcg", metrics) or deepest("document_ndcg", metrics):
            return [ndcg]
    raise BadInput(f"the runs have neither faithfulness nor nDCG; name a --metric from: {listing}")


def _version_mismatches(baseline: Sequence[RunRow], candidate: Sequence[RunRow]) -> Iterator[str]:
    for part in ("dataset", "scorer", "judge"):
        before, after = (
            {version for row in run if (version := getattr(row, f"{part}_version"))}
            for run in (baseline, candidate)
        )
        if len(before | after) > 1:
            yield (
                f"The {part} versions differ: {', '.join(sorted(before)) or 'none'} in the "
                f"baseline, {', '.join(sorted(after)) or 'none'} in the candidate. "
                f"Run both again with one {part}."
            )


def _tests(pairs: Sequence[Pair], metrics: Sequence[str], alpha: float) -> list[GateTest]:
    found: list[tuple[str, bool, Sequence[Pair], Difference]] = []
    groups = by_type(pairs)
    for metric in metrics:
        for name, group in groups:
            if scores := difference_of(metric, name, [pair.values(metric) for pair in group]):
                found.append((metric, False, group, scores))
        # A system that stops answering would keep a perfect mean on the few answers left.
        for name, group in groups:
            shares = [pair.coverage(metric) for pair in group]
            coverage = difference_of(f"share with {metric}", name, shares)
            if coverage and coverage.gains.any():
                found.append((metric, True, group, coverage))

    # A test with too few changes to reach alpha, whatever their signs, costs the others nothing.
    live = [
        index
        for index, (*_, measured) in enumerate(found)
        if 0.5 ** np.count_nonzero(np.abs(measured.gains) > NO_CHANGE) <= alpha
    ]
    p_values = holm([fall_p_value(found[index][3].gains) for index in live])
    adjusted = dict(zip(live, p_values, strict=True))

    def outcome(index: int, samples: int) -> Outcome:
        if adjusted.get(index, 1.0) <= alpha:
            return Outcome.REGRESSION
        return Outcome.PASS if samples >= FEWEST_PAIRS else Outcome.INCONCLUSIVE

    return [
        GateTest(*test, adjusted.get(index, 1.0), outcome(index, test[3].samples))
        for index, test in enumerate(found)
    ]


def _gaps(
    baseline: Sequence[RunRow], candidate: Sequence[RunRow], pairs: Sequence[Pair]
) -> Iterator[str]:
    for name, run in (("baseline", baseline), ("candidate", candidate)):
        if alone := len(run) - len(pairs):
            yield f"{alone} of the {name}'s {len(run)} samples are missing from the other run."
    failures = sum(row.failed for row in baseline)
    if failures > _MOST_FAILURES * len(baseline):
        yield f"{failures} of the baseline's {len(baseline)} calls failed. Run it again."


def _doubts(pairs: Sequence[Pair], metrics: Sequence[str], settings: RunSettings) -> Iterator[str]:
    for metric in metrics:
        unscored = sum(
            pair.values(metric) is None
            for pair in pairs
            if pair.baseline.scoring_error or pair.candidate.scoring_error
        )
        if unscored > _MOST_FAILURES * len(pairs):
            yield f"Scoring {metric} failed for {unscored} of {len(pairs)} samples. Run them again."
        overall = difference_of(metric, "", [pair.values(metric) for pair in pairs])
        if overall is None or overall.samples < FEWEST_PAIRS:
            yield (
                f"Too few samples to tell: {overall.samples if overall else 0} have {metric} in "
                f"both runs, and the gate needs {FEWEST_PAIRS}."
            )
        elif -overall.gain.low > settings.gate_resolution * scale_of(metric, [overall.baseline]):
            yield (
                f"Too few samples to tell: {overall.samples} cannot rule out that {metric} is "
                f"worse by {-overall.gain.low:.2f}."
            )
