"""Keeps one user, or one repeated question, from speaking for everyone."""

from dataclasses import dataclass, field

from ragmeter.drift.signals import Observation

_BURST = 3
_WINDOW = 200
# With few users, each may take this many times an even share.
_SLACK = 1.5
_DAY = 86400


@dataclass(slots=True)
class Asker:
    last: int
    # When the asker's bucket is full again, on the clock of admitted answers.
    due: float
    question: int | None


@dataclass(slots=True)
class UserCap:
    """A token bucket for each asker. It fills as answers are admitted, and not as time passes,
    so a bot that floods a quiet night gains nothing. With no user, the question is the asker.
    """

    clock: int = 0
    last_time: float = 0.0
    # In the order of their last admission. Keys are 32-bit hashes.
    askers: dict[int, Asker] = field(default_factory=dict)
    # The clock at each recent answer that had neither user nor question.
    unknown: list[int] = field(default_factory=list)

    def admits(self, seen: Observation, max_share: float) -> bool:
        # An asker who has been all of the traffic for a day is the traffic.
        if seen.time > self.last_time + _DAY and self._refuses(seen, max_share):
            self.askers.clear()
            self.unknown.clear()
        if self._refuses(seen, max_share):
            return False
        self.clock += 1
        self.last_time = max(self.last_time, seen.time)
        key = _key(seen)
        if key is None:
            self.unknown.append(self.clock)
        else:
            known = self.askers.pop(key, None)
            due = max(known.due if known else 0, self.clock) + self._gap(max_share)
            self.askers[key] = Asker(self.clock, due, seen.question)
        self._forget(self.clock - _WINDOW)
        return True

    def _refuses(self, seen: Observation, max_share: float) -> bool:
        key = _key(seen)
        if key is None or (known := self.askers.get(key)) is None:
            return False
        if seen.user is not None and seen.question is not None and seen.question == known.question:
            return True
        return known.due - self.clock > (_BURST - 1) * self._gap(max_share) + 1

    def _gap(self, max_share: float) -> float:
        """Admitted answers for each token."""
        return min(1 / max_share, (len(self.askers) + len(self.unknown)) / _SLACK)

    def _forget(self, before: int) -> None:
        # One answer was admitted, so at most one has left the window.
        if self.unknown and self.unknown[0] <= before:
            del self.unknown[0]
        oldest = next(iter(self.askers), None)
        if oldest is not None and self.askers[oldest].last <= before:
            del self.askers[oldest]


def _key(seen: Observation) -> int | None:
    return seen.question if seen.user is None else seen.user
