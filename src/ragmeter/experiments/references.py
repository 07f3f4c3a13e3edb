"""Scores a live question that an approved sample also asks against that sample's reference."""

import re
import threading
import time
from collections.abc import Hashable, Sequence
from contextlib import closing, suppress
from functools import cached_property

from ragmeter.errors import RagmeterError
from ragmeter.inference import Models
from ragmeter.models.evaluation import Evaluation, Metric, Tier
from ragmeter.models.interaction import Interaction, Traffic
from ragmeter.models.sample import ReviewStatus, Sample
from ragmeter.scoring.scorer import Scorer
from ragmeter.settings import Settings
from ragmeter.text.terms import normalise

_RELOAD_SECONDS = 30
_METRICS = [Metric.CONTEXT_RECALL, Metric.ANSWER_CORRECTNESS]
# Only what cannot change the answer: a near match such as "30 days" for "60 days" would.
_IMMATERIAL = re.compile(r"""[?!'"‘’“”~]|[.,](?!\d)|(?<!\d)\s+|\s+(?!\d)""")


class References:
    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings = settings
        self._models = models
        self._samples: dict[Hashable, Sample] = {}
        self._loaded = -float("inf")
        self._lock = threading.Lock()

    def score(self, evaluations: Sequence[Evaluation]) -> None:
        samples = self._current()
        matches = []
        for evaluation in evaluations if samples else ():
            asked = evaluation.interaction
            if asked is None or asked.reference_answer or asked.traffic is Traffic.RUN:
                continue
            key = _key(asked)
            if sample := samples.get((asked.app, key)) or samples.get((None, key)):
                reference = {"reference_answer": sample.reference_answer}
                matches.append((evaluation, sample, asked.model_copy(update=reference)))
        if not matches:
            return
        rescored = self._scorer.score([each for *_, each in matches], Tier.FULL, _METRICS)
        for (evaluation, sample, _), against in zip(matches, rescored, strict=True):
            if scores := {
                name.value: against.scores[name] for name in _METRICS if name in against.scores
            }:
                evaluation.matched_sample = sample.id
                evaluation.scores |= scores

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._settings, self._models)

    def _current(self) -> dict[Hashable, Sample]:
        with self._lock:
            if time.monotonic() - self._loaded > _RELOAD_SECONDS:
                # With the database down or upgraded, answers are scored with the samples last seen.
                with suppress(RagmeterError):
                    self._samples = _by_question(_approved(self._settings))
                self._loaded = time.monotonic()
            return self._samples


def _approved(settings: Settings) -> list[Sample]:
    """But for the test split, which stays unseen."""
    if not settings.has_database:
        return []
    from ragmeter.experiments.selection import TEST, split_of
    from ragmeter.store.database import open_database
    from ragmeter.store.samples import Filters, all_samples

    with closing(open_database(settings)) as database, database.read() as connection:
        stored = all_samples(connection, Filters(status=ReviewStatus.APPROVED))
    return [each.sample for each in stored if split_of(each.sample) != TEST]


def _by_question(samples: Sequence[Sample]) -> dict[Hashable, Sample]:
    """Of two samples that ask the same, the later one counts."""
    return {
        (sample.app, _key(sample)): sample
        for sample in samples
        if sample.reference_answer and sample.expects_answer
    }


def _key(asked: Interaction | Sample) -> Hashable:
    texts = (*(turn.content for turn in asked.history), asked.question)
    plain = tuple(_IMMATERIAL.sub("", normalise(text)) for text in texts)
    return asked.tenant, frozenset(asked.scope.items()), plain
