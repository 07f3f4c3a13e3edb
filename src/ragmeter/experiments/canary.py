"""The ranking metrics that the monitor's canary exports."""

from collections import Counter
from collections.abc import Sequence

from ragmeter.experiments.pairs import ALL
from ragmeter.experiments.rows import UNTYPED
from ragmeter.experiments.runner import ranking_of
from ragmeter.experiments.systems import CorpusSystem
from ragmeter.models.sample import Sample
from ragmeter.retrieval.corpus import Corpus

_DEPTH = 10
# Types become metric labels. Rarer ones count only towards `all`.
_MOST_TYPES = 30


def ranking_by_type(corpus: Corpus, samples: Sequence[Sample]) -> dict[str, list[dict[str, float]]]:
    """Each labelled sample's scores at 10, named without the k, under `all` and under its type.

    A sample that names documents alone is scored by document.
    """
    scored = []
    for attempt in CorpusSystem(corpus, _DEPTH).attempts(samples):
        scores = ranking_of(attempt, [_DEPTH])
        prefix = "" if f"ndcg@{_DEPTH}" in scores else "document_"
        named = {
            name.removeprefix(prefix).partition("@")[0]: score
            for name, score in scores.items()
            if "@" in name and name.startswith(prefix)
        }
        if named:
            scored.append((attempt.sample.question_type or UNTYPED, named))
    common = Counter(name for name, _ in scored).most_common(_MOST_TYPES)
    types = {kind: [each for name, each in scored if name == kind] for kind, _ in common}
    return {**types, ALL: [each for _, each in scored]} if scored else {}
