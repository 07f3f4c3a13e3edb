"""The sequential test: a Shiryaev-Roberts statistic over three sizes of change.

An observation says how bad an answer was, from 0 to 1. A change of size s turns a share s of the
good answers bad. For each size, `total` sums the likelihood ratio of every possible start of the
change. Without a change it grows by at most 1 an answer on average, so it takes at least A answers
on average to reach A, however often one looks: the threshold is the false-alarm budget itself.
Beside it runs a CUSUM, which says where the change most likely began.

The arithmetic here has no branch on data, so the benchmark runs this very code on NumPy arrays.
"""

from dataclasses import dataclass, field
from functools import cache

# The middle size gets most: the others can catch its neighbours on one side only.
_WEIGHTS = (0.2, 0.55, 0.25)
# Against a rate near zero, three stray answers would be proof.
_LOWEST_RATE = 0.02
# A type's threshold is in its own answers, so the types share their part whatever the mix.
TYPES_BUDGET = 0.9
WHOLE_APP_BUDGET = 1 - TYPES_BUDGET
# The whole app alarms only on this many times the evidence that any one type has.
WHOLE_APP_LEAD = 30

Ratios = list[float]


@cache
def change_sizes(min_effect: float) -> tuple[float, float, float]:
    """A test for a change of size s gathers evidence from about s/2 up."""
    smallest = 2 * min_effect
    return smallest, smallest**0.75, smallest**0.33


def likelihood_ratio(bad: float, rate: float, size: float) -> float:
    """Its mean is at most 1 for any score in [0, 1] whose own mean is at most `rate`."""
    odds: float = (1 + size / ((1 - size) * rate)) ** bad
    return (1 - size) * odds


@dataclass(slots=True)
class Tally:
    count: float = 0.0
    bad: float = 0.0

    def add(self, count: float, bad: float, keep: float = 1.0) -> None:
        self.count = (self.count + count) * keep
        self.bad = (self.bad + bad) * keep

    @property
    def mean(self) -> float:
        return self.bad / self.count


def predicted_rate(count: float, bad: float) -> float:
    rate = (bad + 0.5) / (count + 1)
    return rate + (_LOWEST_RATE - rate) * (rate < _LOWEST_RATE)


@dataclass(slots=True)
class Run:
    """A CUSUM, as a likelihood ratio, and the answers since it last stood at its floor."""

    ratio: float = 1.0
    start: float = 0.0
    count: float = 0.0
    bad: float = 0.0
    expected: float = 0.0
    total: float = 0.0

    def add(self, ratio: float, bad: float, expected: float, time: float) -> None:
        self.total = (self.total + 1) * ratio
        grown = self.ratio * ratio
        alive = grown > 1
        self.ratio = 1 + (grown - 1) * alive
        fresh = self.count == 0
        self.start = time * fresh + self.start * (1 - fresh)
        self.count = (self.count + 1) * alive
        self.bad = (self.bad + bad) * alive
        self.expected = (self.expected + expected) * alive


@dataclass(slots=True)
class Evidence:
    runs: list[Run] = field(default_factory=lambda: [Run() for _ in _WEIGHTS])
    strength: float = 0.0

    def add(self, ratios: Ratios, bad: float, expected: float, time: float) -> None:
        strength = 0.0
        for run, ratio, weight in zip(self.runs, ratios, _WEIGHTS, strict=True):
            run.add(ratio, bad, expected, time)
            strength = strength + weight * run.total
        self.strength = strength

    def likeliest_run(self) -> Run:
        return max(self.runs, key=lambda run: run.ratio)


@dataclass(slots=True)
class Trial:
    """Tests answers against a baseline, and lets into it only those that proved to be no change."""

    evidence: Evidence = field(default_factory=Evidence)
    held: Tally = field(default_factory=Tally)

    def add(
        self, baseline: Tally, bad: float, time: float, min_effect: float, capacity: float
    ) -> Ratios:
        """The baseline learns while it has fewer than `capacity` answers."""
        # If nothing changed, the held answers tell the rate as well as the baseline does.
        # Predicting from both is what pays for the baseline's own error, at any size.
        rate = predicted_rate(baseline.count + self.held.count, baseline.bad + self.held.bad)
        ratios = [likelihood_ratio(bad, rate, size) for size in change_sizes(min_effect)]
        self.evidence.add(ratios, bad, baseline.mean, time)
        settled = self.evidence.runs[0].count == 0
        learn = settled & (baseline.count < capacity)
        baseline.add((self.held.count + 1) * learn, (self.held.bad + bad) * learn)
        self.held.add(1, bad, keep=1 - settled)
        return ratios


def recovery_ratio(baseline: Tally, bad: float, min_effect: float) -> float:
    """How much better the baseline explains the answer than the smallest change does."""
    rate = predicted_rate(baseline.count, baseline.bad)
    # An alarm on a baseline that came out too good must still be able to clear.
    error: float = (rate * (1 - rate) / baseline.count) ** 0.5
    return 1 / likelihood_ratio(bad, rate + 1.5 * error, change_sizes(min_effect)[0])
