"""Spreads the daily budget over the day, so that it does not all go to the first arrivals."""

import math
from typing import Self

from ragmeter.models.base import Record
from ragmeter.sampling.topics import DAY
from ragmeter.settings.golden import SamplerSettings


class Pace(Record):
    """A token bucket that time fills, and that a new sampler's traffic fills once."""

    tokens: float = 0
    head_start_earned: int = 0
    time: float | None = None
    spent_today: int = 0

    def advanced(self, settings: SamplerSettings, seen: int, now: float) -> Self:
        head_start = math.ceil(settings.daily_budget * settings.head_start)
        earned = min(head_start, math.ceil(seen / settings.interactions_per_candidate))
        before = now if self.time is None else self.time
        now = max(now, before)  # A clock that steps back must not reopen a day.
        tokens = self.tokens + (now - before) * settings.daily_budget / DAY
        tokens += max(0, earned - self.head_start_earned)
        return type(self)(
            # The fraction keeps what accrues between two looks.
            tokens=min(tokens, max(head_start, 1) + 0.99),
            head_start_earned=max(earned, self.head_start_earned),
            time=now,
            spent_today=self.spent_today if now // DAY == before // DAY else 0,
        )

    def available(self, settings: SamplerSettings) -> int:
        return max(0, min(int(self.tokens), settings.daily_budget - self.spent_today))

    def spend(self, count: int) -> None:
        self.tokens -= count
        self.spent_today += count
