"""The one way from interactions to evaluations, for the service and the file commands alike."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from ragmeter.batching import batched
from ragmeter.experiments.extras import Extras
from ragmeter.inference import shared_models
from ragmeter.models.evaluation import Evaluation, Tier
from ragmeter.models.interaction import Interaction
from ragmeter.retrieval.corpus import Corpus
from ragmeter.retrieval.replay import Replayer
from ragmeter.scoring.scorer import Scorer
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import Settings

_ROWS_AT_ONCE = 64


class Evaluator:
    """Thread-safe. A model is loaded when a score first needs it."""

    def __init__(self, settings: Settings, corpus: Corpus) -> None:
        models = shared_models(settings.models)
        self._scorer = Scorer(settings, models)
        self._replayer = Replayer(settings, corpus, models)
        self._extras = Extras(settings, models)
        self.version = self._scorer.version

    def evaluate(
        self,
        interactions: Sequence[Interaction],
        tier: Tier = Tier.FULL,
        metrics: Collection[str] | None = None,
    ) -> list[Evaluation]:
        """An evaluation for each interaction, in order. The caller has redacted them.

        Naming `metrics` leaves out the other scores, the replay, the checks and the judge.
        """
        resolved = self._replayer.resolve(interactions)
        evaluations = self._scorer.score([each for each, _ in resolved], tier, metrics)
        for evaluation, (_, leaks) in zip(evaluations, resolved, strict=True):
            evaluation.leaks = leaks
        if metrics is None:
            self._replayer.replay(evaluations)
            self._extras.apply(evaluations, tier)
        return evaluations

    def stream(
        self,
        interactions: Iterable[Interaction],
        tier: Tier = Tier.FULL,
        metrics: Collection[str] | None = None,
    ) -> Iterator[Evaluation]:
        """`evaluate` for any number of interactions, a few at a time."""
        for batch in batched(interactions, _ROWS_AT_ONCE):
            yield from self.evaluate(batch, tier, metrics)


@contextmanager
def open_evaluator(settings: Settings) -> Iterator[Evaluator]:
    """An evaluator in this process."""
    with open_corpus(settings) as corpus:
        yield Evaluator(settings, corpus)
