"""Turns the store's sums into the levels that people read."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ragmeter.drift.signals import Signal
from ragmeter.store.evaluation_counts import BUCKETS_KEPT, WIDTHS, Window
from ragmeter.store.evaluation_tables import SIGNAL_SUMS, SUMS

_MAX_BUCKETS = 750
_Z = 1.96


@dataclass(frozen=True)
class Level:
    """A score or a rate from 0 to 1, and the number of answers that it rests on."""

    value: float
    answers: int

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval. For a mean of scores it errs on the wide side."""
        slack = _Z**2 / self.answers
        spread = math.sqrt(slack * self.value * (1 - self.value) + slack**2 / 4)
        middle = self.value + slack / 2
        return (middle - spread) / (1 + slack), (middle + spread) / (1 + slack)


def level_of(signal: Signal, count: float, weight: float, bad: float) -> Level:
    return Level(signal.level(min(bad / weight, 1.0)), int(count))


def levels_in(sums: Mapping[str, float]) -> dict[Signal, Level]:
    """A signal that no answer has is absent."""
    return {
        signal: level_of(signal, sums[count], sums[weight], sums[bad])
        for signal, (count, weight, bad) in SIGNAL_SUMS.items()
        if sums[count]
    }


def add_up(parts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    total = dict.fromkeys(SUMS, 0.0)
    for sums in parts:
        for name, amount in sums.items():
            total[name] += amount
    return total


def window_over(app: str, start: float, end: float, latest: float) -> Window:
    """The span in the finest buckets that are still kept for it and not too many to read."""
    fitting = (
        width
        for width in WIDTHS
        if end - start <= width * _MAX_BUCKETS and start >= latest - width * BUCKETS_KEPT
    )
    width = next(fitting, WIDTHS[-1])
    return Window(app, int(start // width) * width, int(end // width + 1) * width, width)
