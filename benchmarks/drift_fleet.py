"""Many apps at once, through the shipped sequential test, with one array element for each."""

import numpy as np

from ragmeter.drift.panel import Rules
from ragmeter.drift.sequential import WHOLE_APP_LEAD, Evidence, Tally
from ragmeter.drift.series import Series
from ragmeter.settings.drift import DriftSettings


class Fleet:
    """Each app's faithfulness detectors up to its first alarm. A test holds it to `Detectors`."""

    def __init__(self, apps: int, types: int, settings: DriftSettings | None = None) -> None:
        self.apps = apps
        self.rules = Rules(settings or DriftSettings())
        self.series = [Series(baseline=Tally(np.zeros(apps), np.zeros(apps))) for _ in range(types)]
        self.whole_app = Evidence()
        self.answers = np.zeros(types, int)

    def add(self, question_type: int, bad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Takes one answer of each app. Returns where the type alarms, and where the whole app."""
        series, rule = self.series[question_type], self.rules.one_type
        self.answers[question_type] += 1
        if self.answers[question_type] <= rule.warmup:
            series.baseline.add(1, bad)
            return np.zeros(self.apps, bool), np.zeros(self.apps, bool)
        ratios = series.trial.add(series.baseline, bad, 0.0, rule.min_effect, rule.capacity)
        self.whole_app.add(ratios, bad, 0.0, 0.0)
        whole = self.whole_app.strength >= self.rules.whole_app.threshold
        if whole.any():
            for each in self.series:
                whole &= self.whole_app.strength >= WHOLE_APP_LEAD * each.strength
        return series.strength >= rule.threshold, whole
