"""One app's counters and histograms, as plain data that is stored beside its evaluations."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import product

from ragmeter.drift.signals import traffic_of, weight_of
from ragmeter.metrics import catalogue
from ragmeter.metrics.catalogue import Metric
from ragmeter.models.evaluation import Evaluation, Status, Tier
from ragmeter.models.interaction import Interaction, Traffic
from ragmeter.models.replay import ReplayStatus

# Joins a series' label values, all but the app, into its key. No label can hold it.
SEPARATOR = "\0"
# OpenMetrics allows an exemplar 128 characters.
_LONGEST_EXEMPLAR = 120
_LONGEST_LATENCY = 86400.0
_VERDICTS = {True: "faithful", False: "unfaithful"}
_RESULTS = {True: "passed", False: "failed"}


@dataclass(slots=True)
class Histogram:
    # Not cumulative; the last is for what is past every bound.
    buckets: list[float]
    # Each bucket's latest evaluation id, value and time.
    exemplars: list[tuple[str, float, float] | None]
    sum: float = 0.0


@dataclass(slots=True)
class Counts:
    values: dict[str, dict[str, float]] = field(default_factory=dict)
    histograms: dict[str, dict[str, Histogram]] = field(default_factory=dict)

    def add(self, evaluation: Evaluation, question_type: str, now: float) -> None:
        """Backfill is counted and no more: it is not the app's present, and must not page."""
        traffic = traffic_of(evaluation)
        labels = (question_type, evaluation.status, evaluation.tier, traffic)
        if SEPARATOR.join(labels) not in self._of(catalogue.EVALUATIONS):
            self._start_at_zero(question_type)
        self.increase(catalogue.EVALUATIONS, *labels)
        is_scored = evaluation.tier is Tier.FULL and evaluation.status is not Status.ERROR
        if is_scored:
            self._of(catalogue.LAST_SCORE)[""] = now
        if traffic is not Traffic.LIVE:
            return
        self._of(catalogue.LAST_LIVE)[""] = now
        if evaluation.leaks:
            self.increase(catalogue.LEAKS)
            self._of(catalogue.LAST_LEAK)[""] = now
        if is_scored:
            self._add_quality(evaluation, question_type, now)
        if evaluation.interaction:
            self._add_costs(evaluation.id, evaluation.interaction, question_type, now)
        self._add_own_measures(evaluation, now)

    def increase(self, metric: Metric, *labels: str, by: float = 1.0) -> None:
        values, key = self._of(metric), SEPARATOR.join(labels)
        values[key] = values.get(key, 0.0) + by

    def _of(self, metric: Metric) -> dict[str, float]:
        return self.values.setdefault(metric.name, {})

    def _start_at_zero(self, question_type: str) -> None:
        """Prometheus cannot see the rise of a counter that appears with its first event."""
        for status, tier in product(Status, Tier):
            self.increase(catalogue.EVALUATIONS, question_type, status, tier, Traffic.LIVE, by=0)
        for verdict in _VERDICTS.values():
            self.increase(catalogue.VERDICTS, question_type, verdict, by=0)
        for replay_status in ReplayStatus:
            self.increase(catalogue.REPLAYS, replay_status, by=0)
        self.increase(catalogue.LEAKS, by=0)

    def _add_quality(self, evaluation: Evaluation, question_type: str, now: float) -> None:
        weight = weight_of(evaluation)
        if evaluation.status is Status.SCORED and evaluation.faithful is not None:
            verdict = _VERDICTS[evaluation.faithful]
            self.increase(catalogue.VERDICTS, question_type, verdict, by=weight)
        if evaluation.diagnosis:
            self.increase(catalogue.DIAGNOSES, question_type, evaluation.diagnosis, by=weight)
        if evaluation.replay:
            self.increase(catalogue.REPLAYS, evaluation.replay.status)
        for name, score in evaluation.scores.items():
            if metric := catalogue.SCORES.get(name):
                self._observe(metric, question_type, (evaluation.id, score, now), weight)

    def _add_costs(self, id: str, interaction: Interaction, question_type: str, now: float) -> None:
        if interaction.latency_seconds is not None:
            latency = min(interaction.latency_seconds, _LONGEST_LATENCY)
            self._observe(catalogue.APP_LATENCY, question_type, (id, latency, now))
        tokens = {"input": interaction.input_tokens, "output": interaction.output_tokens}
        for direction, count in tokens.items():
            if count is not None:
                self.increase(catalogue.APP_TOKENS, question_type, direction, by=count)

    def _add_own_measures(self, evaluation: Evaluation, now: float) -> None:
        """Their names come from the evaluator's settings, never from a caller."""
        for check, passed in evaluation.checks.items():
            for outcome, result in _RESULTS.items():
                self.increase(catalogue.CHECKS, check, result, by=float(outcome == passed))
        for rubric, grade in evaluation.rubrics.items():
            self.increase(catalogue.RUBRICS, rubric, str(grade))
        if evaluation.judge_status:
            self.increase(catalogue.JUDGEMENTS, evaluation.judge_status)
        for name, score in evaluation.judge_scores.items():
            self._observe(catalogue.JUDGE_SCORES, name, (evaluation.id, score, now))

    def _observe(
        self, metric: Metric, label: str, exemplar: tuple[str, float, float], weight: float = 1.0
    ) -> None:
        histograms = self.histograms.setdefault(metric.name, {})
        if label not in histograms:
            size = len(metric.buckets) + 1
            histograms[label] = Histogram([0.0] * size, [None] * size)
        histogram = histograms[label]
        id, value, _ = exemplar
        bucket = bisect_left(metric.buckets, value)
        histogram.buckets[bucket] += weight
        histogram.sum += weight * value
        if len(id) <= _LONGEST_EXEMPLAR:
            histogram.exemplars[bucket] = exemplar
