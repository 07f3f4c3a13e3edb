"""One signal's life: warming up, watching, in alarm, and back."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from statistics import mode

from ragmeter.drift.records import Alarm, SeriesState
from ragmeter.drift.sequential import Ratios, Run, Tally, Trial, recovery_ratio
from ragmeter.drift.signals import Observation, Signal
from ragmeter.models.replay import Diagnosis

_FADE = 0.99
_CAUSES_KEPT = 10
_RELEASES_KEPT = 8
_NO_CAUSE = (Diagnosis.OK, Diagnosis.UNDETERMINED)


@dataclass(frozen=True, slots=True)
class Rule:
    """The settings, as they apply to one series."""

    threshold: float
    min_effect: float
    warmup: int
    capacity: int


@dataclass(slots=True)
class Watch:
    """What a question type's series and the whole app's have in common."""

    trial: Trial = field(default_factory=Trial)
    recent: Tally = field(default_factory=Tally)
    causes: list[Diagnosis] = field(default_factory=list)
    # Each release's bad answers beyond the baseline, since the evidence began to gather.
    suspects: dict[str, float] = field(default_factory=dict)
    # The evidence of a return to the baseline; there is one only while an alarm is open.
    recovery: Run | None = None
    # When the latest alarm was raised or cleared.
    changed: float | None = None

    @property
    def alarm(self) -> bool:
        return self.recovery is not None

    @property
    def strength(self) -> float:
        return self.trial.evidence.strength

    def is_late(self, seen: Observation) -> bool:
        """A slower partition's answers must not clear an alarm, or raise one that is over."""
        return self.changed is not None and seen.time < self.changed

    def note(self, bad: float, diagnosis: Diagnosis | None = None) -> None:
        self.recent.add(1, bad, keep=_FADE)
        if bad >= 0.5 and diagnosis is not None and diagnosis not in _NO_CAUSE:
            self.causes = [*self.causes[1 - _CAUSES_KEPT :], diagnosis]

    def blame(self, release: str | None, excess: float) -> None:
        """Follows each tested answer. In a gradual rollout, the last one's release may be sound."""
        gathered = self.trial.evidence.runs[0].count
        if gathered <= 1:
            self.suspects.clear()
        name = release or ""
        if gathered and (name in self.suspects or len(self.suspects) < _RELEASES_KEPT):
            self.suspects[name] = self.suspects.get(name, 0.0) + excess

    def raise_alarm(self, app: str, question_type: str, signal: Signal, seen: Observation) -> Alarm:
        run = self.trial.evidence.likeliest_run()
        release = max(self.suspects, key=self.suspects.__getitem__, default=seen.release)
        self._restart(run, seen.time)
        self.recovery = Run()
        return Alarm(
            evaluation_id=seen.id,
            app=app,
            question_type=question_type,
            signal=signal,
            since=datetime.fromtimestamp(min(run.start, seen.time), UTC),
            raised=datetime.fromtimestamp(seen.time, UTC),
            baseline=signal.level(run.expected / run.count),
            current=signal.level(run.bad / run.count),
            answers=int(run.count),
            release=release or None,
            cause=mode(reversed(self.causes)) if self.causes else None,
            scorer_version=seen.scorer_version,
        )

    def recovers(self, baseline: Tally, bad: float, seen: Observation, rule: Rule) -> bool:
        """Takes an answer during an alarm, and clears it if the baseline is back."""
        if (run := self.recovery) is None:
            return False
        run.add(recovery_ratio(baseline, bad, rule.min_effect), bad, baseline.mean, seen.time)
        # A wrong all-clear costs less than a wrong page: the alarm soon comes back.
        if run.ratio < math.sqrt(rule.threshold):
            return False
        self._restart(run, seen.time)
        self.causes = []
        return True

    def dismiss(self) -> None:
        self.trial = Trial()
        self.recovery = None

    def drift(self, threshold: float) -> float:
        return 1.0 if self.alarm else min(1.0, math.log1p(self.strength) / math.log1p(threshold))

    def _restart(self, run: Run, time: float) -> None:
        self.dismiss()
        self.changed = time
        # The level shown from here on is that of the answers which made the case.
        count = min(run.count, 1 / (1 - _FADE))
        self.recent = Tally(count, count * run.bad / run.count)


@dataclass(slots=True)
class Series(Watch):
    """One signal of one question type, with its baseline."""

    baseline: Tally = field(default_factory=Tally)
    # Old logs are tried apart, so that they neither page nor water down live evidence.
    history: Trial | None = None

    def test(self, bad: float, time: float, rule: Rule) -> Ratios | None:
        """The answer's likelihood ratios, or None while the baseline warms up."""
        return self._try(self.trial, bad, time, rule)

    def learn(self, bad: float, time: float, rule: Rule) -> None:
        """Takes an answer from old logs. A regression in them stays out of the baseline."""
        if self.alarm or self.baseline.count >= rule.capacity:
            self.history = None
            return
        self.history = self.history or Trial()
        self._try(self.history, bad, time, rule)
        # Forgetting the evidence keeps it finite; the next bad answers are held again.
        if self.history.evidence.strength >= rule.threshold:
            self.history = None

    def accept(self) -> None:
        """The level during the alarm becomes the start of a new baseline."""
        self.baseline = Tally(self.recent.count, self.recent.bad)
        self.history = None
        self.dismiss()

    def state(self, question_type: str, signal: Signal, rule: Rule) -> SeriesState:
        warming_up = self.baseline.count < rule.warmup
        return SeriesState(
            question_type=question_type,
            signal=signal,
            warming_up=warming_up,
            baseline=None if warming_up else signal.level(self.baseline.mean),
            baseline_answers=0 if signal is Signal.FAITHFULNESS_FLOOR else int(self.baseline.count),
            current=signal.level(self.recent.mean) if self.recent.count else None,
            drift=self.drift(rule.threshold),
            alarm=self.alarm,
        )

    def _try(self, trial: Trial, bad: float, time: float, rule: Rule) -> Ratios | None:
        if self.baseline.count < rule.warmup:
            if self.baseline.count < rule.capacity:
                self.baseline.add(1, bad)
            return None
        return trial.add(self.baseline, bad, time, rule.min_effect, rule.capacity)
