"""Who gets the `full` tier when the models cannot keep up."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ragmeter.models.evaluation import Evaluation

# The mix of types is that of about this many recent interactions.
_MIX_HORIZON = 2000
# However far behind, the models get this much time for each second of screening.
_LEAST_FULL_TIME = 0.1
# A backlog that is overdue, as after an outage, still gets this part of the time allowed.
_LEAST_TIME_LEFT = 0.25


@dataclass
class Cost:
    """The seconds that one interaction has lately taken."""

    seconds: float
    # How many interactions it takes to move the estimate most of the way.
    horizon: int

    def observe(self, seconds: float, count: int) -> None:
        # A call that sat through a pause says little about the next one.
        each = min(seconds / count, 4 * self.seconds)
        self.seconds += (each - self.seconds) * count / (count + self.horizon)


def seconds_left(allowed: float, waited: float) -> float:
    return max(allowed - max(waited, 0), _LEAST_TIME_LEFT * allowed)


def full_share(backlog: int, allowed_seconds: float, screen: Cost, full: Cost) -> float:
    """The largest share in full with which the backlog is done in the time allowed."""
    if backlog * full.seconds <= allowed_seconds:
        return 1.0
    spare = max(allowed_seconds / backlog - screen.seconds, _LEAST_FULL_TIME * screen.seconds)
    return min(spare / full.seconds, 1.0)


class Strata:
    """Divides a share evenly among apps and question types, so that a rare one can still alarm."""

    def __init__(self) -> None:
        self._recent: dict[tuple[str, str], float] = {}

    def chances(self, screened: Sequence[Evaluation], share: float) -> list[float]:
        keys = [(each.app, each.question_type) for each in screened]
        kept = (1 - 1 / _MIX_HORIZON) ** len(keys)
        self._recent = {key: size * kept for key, size in self._recent.items() if size > 0.1}
        for key, count in Counter(keys).items():
            self._recent[key] = self._recent.get(key, 0) + count
        quota = _quota(self._recent.values(), share)
        return [min(quota / self._recent[key], 1.0) for key in keys]


def _quota(sizes: Collection[float], share: float) -> float:
    """The most that one stratum may have. What a small one cannot use goes to the others."""
    left = share * sum(sizes)
    for served, size in enumerate(sorted(sizes)):
        if size > (quota := left / (len(sizes) - served)):
            return quota
        left -= size
    return max(sizes, default=0)


def is_drawn(evaluation: Evaluation) -> bool:
    """The draw hashes the id, so it knows nothing of the answer and a redelivery repeats it."""
    digest = hashlib.blake2b(f"{evaluation.app}\0{evaluation.id}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / (1 << 48) < evaluation.inclusion_probability
