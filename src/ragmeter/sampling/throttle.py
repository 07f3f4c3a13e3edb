"""Bounds the work of the embedding model, which is most of what the sampler costs."""

from collections.abc import Mapping

from ragmeter.models.evaluation import Evaluation
from ragmeter.sampling.meaning import Question, Reader
from ragmeter.settings.golden import SamplerSettings


class Throttle:
    """A token bucket of model reads. A question that the reader remembers costs none."""

    def __init__(self, settings: SamplerSettings, reader: Reader) -> None:
        self._settings, self._reader = settings, reader
        self._tokens = float(settings.topics)
        self._time: float | None = None

    def admit(self, evaluations: Mapping[int, Evaluation], now: float) -> set[int]:
        """The keys of those that the tokens pay for. Keys are hashes, so the lowest are a random
        share. Remembered questions are cut with the others, or they would seem more popular."""
        elapsed = 0 if self._time is None else max(now - self._time, 0)
        earned = elapsed * self._settings.new_questions_per_second
        self._tokens, self._time = min(self._tokens + earned, self._settings.topics), now
        admitted: set[int] = set()
        unread: set[bytes] = set()
        for key, evaluation in sorted(evaluations.items()):
            if evaluation.interaction:
                digest = Question.of(evaluation.interaction, evaluation.question_type).digest()
                if digest not in unread and not self._reader.remembers(digest):
                    if self._tokens < 1:
                        break
                    self._tokens -= 1
                    unread.add(digest)
            admitted.add(key)
        return admitted
