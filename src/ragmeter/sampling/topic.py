"""One distinct question, and what is known of the traffic that asked it."""

import bisect
import hashlib
from collections.abc import Iterable

from pydantic import Field

from ragmeter.models.base import Record
from ragmeter.sampling.meaning import Question

# Users are counted from their smallest hashes: exactly up to this many, then to about 13%.
_SKETCH_SIZE = 64
_HASHES = 1 << 32
_RECENT_ANSWERS = 20


def user_hash(user: str) -> int:
    return int.from_bytes(hashlib.blake2s(user.encode(), digest_size=4).digest())


class Topic(Record):
    id: int
    # These describe the example: the one evaluation that would become the candidate.
    question: Question
    question_type: str
    answerable: bool | None = None
    user: str | None = None
    example_quality: int = 0
    example_time: float = 0

    interactions: int = 0
    anonymous: int = 0
    user_hashes: list[int] = Field(default_factory=list)
    # The share of recent answers that failed.
    failure_rate: float = 0
    complaints: int = 0
    last_seen: float = 0
    # The topic with the least is the next to make room.
    credit: float = 0

    def count(self, user: str | None, failure: float, now: float) -> None:
        self.interactions += 1
        self.last_seen = now
        self.failure_rate += (failure - self.failure_rate) / min(self.interactions, _RECENT_ANSWERS)
        if not user:
            self.anonymous += 1
        elif (code := user_hash(user)) not in self.user_hashes:
            bisect.insort(self.user_hashes, code)
            del self.user_hashes[_SKETCH_SIZE:]

    @property
    def users(self) -> int:
        return _estimate(self.user_hashes, self.anonymous, self.interactions)

    @property
    def trouble(self) -> float:
        """From 1 to 4. Few users complain, so one in five counts as all of them."""
        return 1 + self.failure_rate + 2 * min(1, 5 * self.complaints / self.interactions)


def distinct_users(topics: Iterable[Topic]) -> int:
    """An interaction that names no user counts as a user of its own."""
    topics = list(topics)
    hashes = sorted({code for topic in topics for code in topic.user_hashes})[:_SKETCH_SIZE]
    anonymous = sum(topic.anonymous for topic in topics)
    return _estimate(hashes, anonymous, sum(topic.interactions for topic in topics))


def _estimate(hashes: list[int], anonymous: int, interactions: int) -> int:
    named = len(hashes)
    if named == _SKETCH_SIZE:
        named = max(named, round((_SKETCH_SIZE - 1) * _HASHES / hashes[-1]))
    return max(1, min(named + anonymous, interactions))
