"""Two runs, sample by sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ragmeter.experiments.rows import RunRow, lower_is_better, scale_of, worst
from ragmeter.experiments.statistics import NO_CHANGE, Estimate, mean_estimate

ALL = "all"


@dataclass(frozen=True)
class Pair:
    baseline: RunRow
    candidate: RunRow

    def values(self, metric: str) -> tuple[float, float] | None:
        """Both scores, if there are both. A failed call has the worst where the other has one."""
        before, after = self.baseline.value(metric), self.candidate.value(metric)
        if before is None and after is not None and self.baseline.failed:
            before = worst(metric)
        if after is None and before is not None and self.candidate.failed:
            after = worst(metric)
        return None if before is None or after is None else (before, after)

    def gain(self, metric: str) -> float:
        """Negative where the candidate is worse, and 0 where the two cannot be compared."""
        before, after = self.values(metric) or (0.0, 0.0)
        gain = before - after if lower_is_better(metric) else after - before
        return gain if abs(gain) > NO_CHANGE else 0.0

    def coverage(self, metric: str) -> tuple[float, float]:
        """Whether each side earned a score. To decline the unanswerable is no loss, nor is
        the scorer's own failure.
        """
        before, after = (
            float(
                not row.failed
                and (metric in row.scores or row.unanswerable or bool(row.scoring_error))
            )
            for row in (self.baseline, self.candidate)
        )
        return before, after


@dataclass(frozen=True)
class Difference:
    """One measure on the samples of one type, or of `all`: the candidate less the baseline."""

    metric: str
    question_type: str
    samples: int
    baseline: float
    candidate: float
    difference: Estimate
    gains: NDArray[np.float64]

    @property
    def gain(self) -> Estimate:
        """The difference, turned so that less is worse."""
        change = self.difference
        if lower_is_better(self.metric):
            return Estimate(-change.value, -change.high, -change.low)
        return change


def pair_up(baseline: Sequence[RunRow], candidate: Sequence[RunRow]) -> list[Pair]:
    candidates = {row.id: row for row in candidate}
    return [Pair(row, candidates[row.id]) for row in baseline if row.id in candidates]


def by_type(pairs: Sequence[Pair]) -> list[tuple[str, Sequence[Pair]]]:
    """All the pairs, and then each type's if there are several."""
    types: dict[str, list[Pair]] = {}
    for pair in pairs:
        types.setdefault(pair.baseline.question_type, []).append(pair)
    return [(ALL, pairs), *(sorted(types.items()) if len(types) > 1 else [])]


def difference_of(
    metric: str,
    question_type: str,
    values: Sequence[tuple[float, float] | None],
    *,
    bounded: bool = True,
) -> Difference | None:
    both = np.array([pair for pair in values if pair is not None], dtype=float)
    if not len(both):
        return None
    changes = both[:, 1] - both[:, 0]
    scale = scale_of(metric, (both.min(), both.max()))
    return Difference(
        metric=metric,
        question_type=question_type,
        samples=len(both),
        baseline=float(both[:, 0].mean()),
        candidate=float(both[:, 1].mean()),
        difference=mean_estimate(changes, (-scale, scale) if bounded else None),
        gains=-changes if lower_is_better(metric) else changes,
    )
