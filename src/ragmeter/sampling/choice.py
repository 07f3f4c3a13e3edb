"""Chooses the topics that add the most to what the dataset covers: greedy facility location."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragmeter.models.sample import Reason, Selection
from ragmeter.sampling.meaning import Meaning, Question, Vectors
from ragmeter.sampling.topic import Topic, distinct_users
from ragmeter.sampling.topics import Topics

# Below this similarity a sample says nothing about a question.
_UNRELATED = 0.3
# From this one on, a candidate is said to stand for the question.
_RELATED = 0.65
# What a topic's own sample adds to that of a close neighbour, such as the same for another year.
_OWN_BONUS = 0.01
# A pick goes for volume, weighing topics by their users, or for breadth, by this power of them.
# Volume alone spends the budget on the commonest subjects; breadth alone can pass one of them over.
_BREADTH_POWER = 0.1
_FIRST_FOR_VOLUME = 10
_VOLUME_TURN = 10
_POPULAR_USERS = 3
_FAILING_RATE = 0.3
_RARE_BOOST = 1.2
_BLOCK = 256
_RECHECKED = 16


@dataclass(frozen=True)
class Known:
    """A pending, approved or rejected sample. None of them is proposed again."""

    question: Question
    meaning: Meaning
    question_type: str | None
    # A rejected sample covers nothing; nor does the first wording of an edited one.
    covers: bool


@dataclass(frozen=True)
class Choice:
    topic: Topic
    selection: Selection


def choose(topics: Topics, known: Sequence[Known], count: int) -> list[Choice]:
    """Up to `count` topics, best first. Fewer, if the rest are paraphrases of samples."""
    return _Chooser(topics, known).choose(count) if topics.topics else []


class _TypeMix:
    """Favours the types that the dataset has too few of against traffic."""

    def __init__(self, topics: Sequence[Topic], known: Sequence[Known]) -> None:
        kinds = [(topic.question.app, topic.question_type) for topic in topics]
        numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
        apps = {app: number for number, app in enumerate(dict.fromkeys(a for a, _ in numbers))}
        self._kinds = np.array([numbers[kind] for kind in kinds])
        self._apps = np.array([apps[app] for app, _ in numbers])
        traffic = np.bincount(self._kinds, [topic.users for topic in topics])
        self._shares = traffic / np.bincount(self._apps, traffic)[self._apps]
        held = Counter((each.question.app, each.question_type) for each in known if each.covers)
        self._held = np.array([held[app, kind] + held[None, kind] for app, kind in numbers], float)

    def boosts(self) -> np.ndarray:
        due = self._shares * np.bincount(self._apps, self._held)[self._apps]
        return np.asarray(np.sqrt(np.clip((due + 1) / (self._held + 1), 0.25, 4))[self._kinds])

    def add(self, slot: int) -> None:
        self._held[self._kinds[slot]] += 1


class _Chooser:
    def __init__(self, topics: Topics, known: Sequence[Known]) -> None:
        self._table, self._topics = topics, topics.topics
        self._threshold = topics.settings.paraphrase_similarity
        self._audiences = np.array([topic.question.audience() for topic in self._topics])
        self._apps = np.array([hash(topic.question.app) for topic in self._topics])
        self._numbers = np.array([hash(meaning.wording.numbers) for meaning in topics.meanings])
        self._weights = _weights(self._topics)
        self._held = sum(each.covers for each in known)
        self._mix = _TypeMix(self._topics, known)
        self._covered = np.full(len(self._topics), _UNRELATED, np.float32)
        self._open = np.ones(len(self._topics), bool)
        for start in range(0, len(known), _BLOCK):
            self._cover_with(known[start : start + _BLOCK])

    def choose(self, count: int) -> list[Choice]:
        trouble = np.array([topic.trouble for topic in self._topics])
        # A gain only falls as picks are made, so an old one is a bound and few need a new look.
        bounds = np.zeros_like(self._weights)
        slots = np.flatnonzero(self._open)
        for start in range(0, len(slots), _BLOCK):
            bounds[slots[start : start + _BLOCK]] = self._gains(slots[start : start + _BLOCK])
        owners = np.full(len(self._topics), -1)
        is_fresh = self._open.copy()
        reasons: dict[int, list[Reason]] = {}
        while len(reasons) < count and self._open.any():
            boosts = self._mix.boosts()
            held = self._held + len(reasons)
            for_breadth = held >= _FIRST_FOR_VOLUME and held % _VOLUME_TURN > 0
            values = np.where(self._open, bounds[:, int(for_breadth)] * boosts * trouble, -1)
            best = int(values.argmax())
            if not is_fresh[best]:
                values[is_fresh] = -1
                stale = np.argpartition(-values, min(_RECHECKED, len(values) - 1))[:_RECHECKED]
                bounds[stale], is_fresh[stale] = self._gains(stale), True
                continue
            reasons[best] = self._reasons(best, boosts[best])
            closeness = self._closeness(np.array([best]))[0]
            owners[(closeness > self._covered) & (closeness >= _RELATED)] = best
            owners[best] = best
            topic = self._topics[best]
            self._cover_with([Known(topic.question, self._table.meanings[best], None, True)])
            self._open[best], is_fresh[:] = False, False
            self._mix.add(best)
        return [self._choice(slot, why, owners) for slot, why in reasons.items()]

    def _closeness(self, slots: np.ndarray) -> Vectors:
        """How well a sample for each of these topics would cover every topic."""
        closeness: Vectors = self._table.vectors[slots] @ self._table.vectors.T
        np.minimum(closeness, self._threshold, out=closeness)
        closeness *= self._audiences[slots, None] == self._audiences
        closeness *= self._apps[slots, None] == self._apps
        closeness[np.arange(len(slots)), slots] = self._threshold + _OWN_BONUS
        return closeness

    def _gains(self, slots: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(self._closeness(slots) - self._covered, 0) @ self._weights)

    def _cover_with(self, known: Sequence[Known]) -> None:
        block = np.stack([each.meaning.vector for each in known]) @ self._table.vectors.T
        for each, similarities in zip(known, block, strict=True):
            similarities *= self._audiences == each.question.audience()
            if each.question.app is not None:
                similarities *= self._apps == hash(each.question.app)
            if each.covers:
                np.maximum(self._covered, similarities.clip(0, self._threshold), out=self._covered)
            near = (similarities >= self._threshold) & self._open
            near &= self._numbers == hash(each.meaning.wording.numbers)
            for slot in np.flatnonzero(near).tolist():
                if each.meaning.matches(self._table.meanings[slot]):
                    self._open[slot] = False
                    self._covered[slot] = self._threshold + _OWN_BONUS

    def _reasons(self, slot: int, boost: float) -> list[Reason]:
        topic = self._topics[slot]
        holds = {
            Reason.UNCOVERED: self._covered[slot] < _RELATED,
            Reason.RARE_TYPE: boost >= _RARE_BOOST,
            Reason.FAILURE: topic.failure_rate >= _FAILING_RATE,
            Reason.FEEDBACK: topic.complaints > 0,
        }
        return [reason for reason, applies in holds.items() if applies]

    def _choice(self, slot: int, reasons: list[Reason], owners: np.ndarray) -> Choice:
        topic = self._topics[slot]
        members = [self._topics[member] for member in np.flatnonzero(owners == slot)]
        interactions, users = sum(each.interactions for each in members), distinct_users(members)
        if users >= _POPULAR_USERS:
            reasons = [Reason.POPULAR, *reasons]
        return Choice(
            topic,
            Selection(
                reasons=[reason.value for reason in reasons or [Reason.UNCOVERED]],
                interactions=interactions,
                users=users,
                traffic_share=interactions / self._table.seen,
            ),
        )


def _weights(topics: Sequence[Topic]) -> Vectors:
    """Each topic's weight for volume and for breadth.

    Questions that one user alone asks share that user's weight, so that a bot cannot flood.
    """
    is_lone = [topic.users == 1 and topic.user is not None for topic in topics]
    asked = Counter(topic.user for topic, lone in zip(topics, is_lone, strict=True) if lone)
    return np.array(
        [
            [asked[topic.user] ** -0.5] * 2 if lone else [topic.users, topic.users**_BREADTH_POWER]
            for topic, lone in zip(topics, is_lone, strict=True)
        ],
        np.float32,
    )
