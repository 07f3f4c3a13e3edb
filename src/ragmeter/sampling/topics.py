"""Groups questions by meaning as they stream in, in a fixed amount of memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ragmeter.models.evaluation import Evaluation, Status, Tier
from ragmeter.models.interaction import Interaction, Traffic
from ragmeter.models.replay import Diagnosis
from ragmeter.privacy import has_placeholder
from ragmeter.sampling.leaks import without_leaks
from ragmeter.sampling.meaning import Meaning, Question, Reader, closest_first
from ragmeter.sampling.topic import Topic
from ragmeter.settings.golden import SamplerSettings

DAY = 86_400
_BLOCK = 256
_SMALL_TALK_LENGTH = 24


def is_worth_counting(evaluation: Evaluation) -> bool:
    """Leaves out what `ragmeter run` asked, and greetings."""
    asked = evaluation.interaction
    if asked is None or asked.traffic is Traffic.RUN:
        return False
    return not (
        evaluation.status is Status.NO_CLAIMS
        and asked.answer
        and not evaluation.answerable
        and len(asked.question) <= _SMALL_TALK_LENGTH
        and len(asked.question.split()) <= 3
        and "?" not in asked.question
    )


def _failure(evaluation: Evaluation) -> float:
    failed = (
        evaluation.faithful is False
        or evaluation.answerable is False
        or evaluation.status is Status.ABSTAINED
        or evaluation.diagnosis not in (None, Diagnosis.OK, Diagnosis.UNDETERMINED)
        or not all(evaluation.checks.values())
    )
    return failed * (1.0 if evaluation.tier is Tier.FULL else 0.5)


def _quality(evaluation: Evaluation, asked: Interaction) -> int:
    """How little work the evaluation would leave to a reviewer."""
    is_complete = evaluation.tier is Tier.FULL and evaluation.status is not Status.ERROR
    return 4 * is_complete + 2 * (not evaluation.leaks) + (not has_placeholder(asked.question))


@dataclass
class Changes:
    """What a store must write to catch up. Without a store, the examples simply stay here."""

    topics: dict[int, Topic] = field(default_factory=dict)
    examples: dict[int, Evaluation] = field(default_factory=dict)
    dropped: set[int] = field(default_factory=set)


class Topics:
    """At most `settings.topics` topics, each in a slot of the arrays."""

    def __init__(
        self, settings: SamplerSettings, reader: Reader, saved: Sequence[Topic] = (), seen: int = 0
    ) -> None:
        self.settings = settings
        self.seen = seen
        self.changes = Changes()
        self.topics: list[Topic] = []
        self.meanings: list[Meaning] = []
        self._reader = reader
        self._slots: dict[int, int] = {}
        self._unsaved: set[int] = set()
        self._vectors = np.zeros((settings.topics, reader.size), np.float32)
        self._kinds = np.zeros(settings.topics, np.int64)
        self._credits = np.zeros(settings.topics)
        ranked = sorted(saved, key=lambda topic: -topic.credit)
        kept = sorted(ranked[: settings.topics], key=lambda topic: topic.id)
        self.changes.dropped = {topic.id for topic in ranked[settings.topics :]}
        # Credit starts from what was last evicted, so that old favourites age out in the end.
        self._base_credit = max(0.0, min((topic.credit for topic in kept), default=0.0) - 1)
        for topic, meaning in zip(kept, reader.read([t.question for t in kept]), strict=True):
            self._place(len(self.topics), topic, meaning)

    @property
    def vectors(self) -> np.ndarray:
        return self._vectors[: len(self.topics)]

    def observe(self, evaluations: Sequence[Evaluation], now: float) -> list[int]:
        """Counts evaluations that are `is_worth_counting`, and gives the id of each one's topic."""
        pairs = [(each, each.interaction) for each in evaluations if each.interaction]
        questions = [Question.of(asked, each.question_type) for each, asked in pairs]
        meanings = self._reader.read(questions)
        ids = []
        for start in range(0, len(pairs), _BLOCK):
            block = np.stack([meaning.vector for meaning in meanings[start : start + _BLOCK]])
            similarities = np.zeros((len(block), len(self._vectors)), np.float32)
            similarities[:, : len(self.topics)] = block @ self.vectors.T
            for at, row in enumerate(similarities, start):
                slot = self._count(*pairs[at], questions[at], meanings[at], row, now)
                if self.meanings[slot] is meanings[at]:
                    similarities[:, slot] = block @ meanings[at].vector
                ids.append(self.topics[slot].id)
        return ids

    def complain(self, topic_ids: Iterable[int]) -> None:
        for slot in (self._slots[each] for each in topic_ids if each in self._slots):
            self.topics[slot].complaints += 1
            self._touch(slot)

    def forget_stale(self, now: float) -> None:
        for slot in reversed(range(len(self.topics))):
            if now - self.topics[slot].last_seen > self.settings.memory_days * DAY:
                self._drop(self.topics[slot])
                topic, meaning = self.topics.pop(), self.meanings.pop()
                if slot < len(self.topics):
                    self._place(slot, topic, meaning)

    def take_changes(self) -> Changes:
        changes, self.changes, self._unsaved = self.changes, Changes(), set()
        return changes

    def _count(
        self,
        evaluation: Evaluation,
        asked: Interaction,
        question: Question,
        meaning: Meaning,
        similarities: np.ndarray,
        now: float,
    ) -> int:
        self.seen += 1
        slot = self._find(question, meaning, similarities[: len(self.topics)])
        quality = _quality(evaluation, asked)
        if slot is None:
            slot, topic = (
                self._free_slot(),
                Topic(id=self.seen, question=question, question_type=""),
            )
            self._unsaved.add(topic.id)
        else:
            topic = self.topics[slot]
        if not topic.interactions or self._is_better(topic, quality, now):
            topic.question, topic.user = question, asked.user
            topic.question_type, topic.answerable = evaluation.question_type, evaluation.answerable
            topic.example_quality, topic.example_time = quality, now
            self.changes.examples[topic.id] = without_leaks(evaluation)
            self._place(slot, topic, meaning)
        topic.count(asked.user, _failure(evaluation), now)
        self._touch(slot)
        return slot

    def _is_better(self, topic: Topic, quality: int, now: float) -> bool:
        """An example's evidence goes stale, so a newer one that is as good replaces it daily."""
        age = now - topic.example_time
        is_due = age > DAY and quality == topic.example_quality
        return quality > topic.example_quality or is_due or age > self.settings.memory_days * DAY

    def _find(self, question: Question, meaning: Meaning, similarities: np.ndarray) -> int | None:
        near = similarities >= self.settings.paraphrase_similarity
        near &= self._kinds[: len(near)] == _kind(question, meaning)
        matching = (
            s for s in closest_first(similarities, near) if meaning.matches(self.meanings[s])
        )
        return next(matching, None)

    def _free_slot(self) -> int:
        if len(self.topics) < len(self._vectors):
            return len(self.topics)
        slot = int(self._credits.argmin())
        self._base_credit = self.topics[slot].credit
        self._drop(self.topics[slot])
        return slot

    def _drop(self, topic: Topic) -> None:
        del self._slots[topic.id]
        self.changes.topics.pop(topic.id, None)
        self.changes.examples.pop(topic.id, None)
        if topic.id in self._unsaved:
            self._unsaved.remove(topic.id)
        else:
            self.changes.dropped.add(topic.id)

    def _place(self, slot: int, topic: Topic, meaning: Meaning) -> None:
        self.topics[slot : slot + 1], self.meanings[slot : slot + 1] = [topic], [meaning]
        self._slots[topic.id] = slot
        self._vectors[slot] = meaning.vector
        self._kinds[slot] = _kind(topic.question, meaning)
        self._credits[slot] = topic.credit

    def _touch(self, slot: int) -> None:
        topic = self.topics[slot]
        self._credits[slot] = topic.credit = self._base_credit + topic.users * topic.trouble
        self.changes.topics[topic.id] = topic


def _kind(question: Question, meaning: Meaning) -> int:
    """Only questions of one kind can be paraphrases."""
    return hash((question.app, question.audience(), meaning.wording.numbers))
