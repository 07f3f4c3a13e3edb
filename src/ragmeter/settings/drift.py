from typing import Self

from pydantic import Field, model_validator

from ragmeter.settings.base import Section


class DriftSettings(Section):
    """Baselines and alarms."""

    false_alarm_answers: int = Field(default=1_000_000, ge=100, le=10**15)
    """The false-alarm budget: one for each signal in this many answers of a healthy app."""
    warmup_answers: int = Field(default=50, ge=10)
    """Answers of a question type before its baseline is usable and it can alarm."""
    baseline_answers: int = Field(default=1000, ge=10)
    """Answers of a question type after which its baseline is fixed."""
    min_effect: float = Field(default=0.05, ge=0.005, le=0.4)
    """The smallest change that matters, as the share of good answers that turn bad."""
    min_mix_effect: float = Field(default=0.1, ge=0.005, le=0.4)
    """The smallest mix change that matters, as the share of other traffic that a type takes."""
    faithfulness_floor: float = Field(default=0.6, ge=0, le=0.98)
    """Alarm when the share of faithful answers is under this, whatever the baseline; 0 is off."""
    max_user_share: float = Field(default=0.02, ge=0.02, le=1)
    """The most that one user counts for among a type's answers, when it has many users."""
    max_apps: int = Field(default=32, ge=1)
    """Apps that the monitor tells apart. Further ones count as the app `other`."""
    max_custom_types: int = Field(default=24, ge=0)
    """An app's own question types that are told apart. Further ones count as the type `other`."""

    @model_validator(mode="after")
    def _baseline_covers_warmup(self) -> Self:
        if self.baseline_answers < self.warmup_answers:
            raise ValueError("baseline_answers must be at least warmup_answers")
        return self
