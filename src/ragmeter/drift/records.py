"""What the detectors report. Levels are scores or rates, from 0 to 1."""

from dataclasses import dataclass
from enum import StrEnum

from ragmeter.drift.signals import Signal
from ragmeter.models.base import Record, Time
from ragmeter.models.replay import Diagnosis


class Ending(StrEnum):
    RECOVERED = "recovered"
    ACCEPTED = "accepted"
    NEW_SCORER = "new_scorer"


class Alarm(Record):
    # The evaluation that raised it.
    evaluation_id: str
    app: str
    question_type: str
    signal: Signal
    # When the change most likely began.
    since: Time
    raised: Time
    baseline: float
    # The level of the `answers` between `since` and `raised`.
    current: float
    answers: int
    # The one with most bad answers beyond the baseline.
    release: str | None = None
    # The commonest diagnosis of the latest bad answers.
    cause: Diagnosis | None = None
    scorer_version: str = ""
    # On a mix alarm: the change in the app's faithfulness, split by its two causes.
    mix_effect: float | None = None
    quality_effect: float | None = None
    cleared: Time | None = None
    ending: Ending | None = None


@dataclass(slots=True)
class Clearance:
    """The end of the open alarm on a series."""

    question_type: str
    signal: Signal
    scorer_version: str
    time: float
    ending: Ending


@dataclass(slots=True)
class SeriesState:
    question_type: str
    signal: Signal
    # While it is warming up, a series has no baseline and cannot alarm.
    warming_up: bool
    baseline: float | None
    baseline_answers: int
    # Over about the latest 100 answers; None before any live traffic.
    current: float | None
    # The evidence of a change, from 0 to 1, where 1 raises the alarm.
    drift: float
    alarm: bool


@dataclass(slots=True)
class Summary:
    """An app's detectors as people and Prometheus see them."""

    series: list[SeriesState]
    # Rows of each question type, the older ones faded out.
    traffic: dict[str, float]
    mix_effect: float | None
    quality_effect: float | None
