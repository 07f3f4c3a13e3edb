"""Ranking metrics, as trec_eval defines them."""

from collections.abc import Collection, Mapping, Sequence
from math import log2

from ragmeter.errors import BadInput
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import HELPS, HOLDS_ANSWER, Sample
from ragmeter.retrieval.evidence import labelled_ids

CUTOFFS = (1, 3, 5, 10)
# The one score for which lower is better.
HARD_NEGATIVE_ABOVE = "hard_negative_above"


def ranking_scores(
    retrieved: Sequence[str],
    grades: Mapping[str, int],
    cutoffs: Sequence[int] = CUTOFFS,
    *,
    relevant: Collection[str] | None = None,
    hard_negatives: Collection[str] = (),
) -> dict[str, float]:
    """`recall`, `precision`, `hit_rate`, `mrr`, `map` and `ndcg` at each cutoff, as `ndcg@10`,
    and `mrr` and `map` of the whole list. Empty if nothing is relevant.

    nDCG's gain is the grade; the others count `relevant`, by default every grade above 0.
    A repeated id keeps its place and earns nothing.
    """
    if any(cutoff < 1 for cutoff in cutoffs):
        raise BadInput("a cutoff must be 1 or more")
    wanted = {id_ for id_, grade in grades.items() if grade > 0} if relevant is None else relevant
    if not wanted:
        return {}
    first_ranks: dict[str, int] = {}
    for rank, id_ in enumerate(retrieved, 1):
        first_ranks.setdefault(id_, rank)
    ranks = [rank for id_, rank in first_ranks.items() if id_ in wanted]
    precisions = [count / rank for count, rank in enumerate(ranks, 1)]
    gains = [(rank, grades[id_]) for id_, rank in first_ranks.items() if grades.get(id_, 0) > 0]
    ideal = list(enumerate(sorted((g for g in grades.values() if g > 0), reverse=True), 1))
    total = len(set(wanted))

    scores = {"mrr": 1 / ranks[0] if ranks else 0.0, "map": sum(precisions) / total}
    for k in cutoffs:
        found = sum(rank <= k for rank in ranks)
        scores[f"recall@{k}"] = found / total
        scores[f"precision@{k}"] = found / k
        scores[f"hit_rate@{k}"] = float(found > 0)
        scores[f"mrr@{k}"] = scores["mrr"] if found else 0.0
        scores[f"map@{k}"] = sum(precisions[:found]) / total
        if ideal:
            scores[f"ndcg@{k}"] = _discounted(gains, k) / _discounted(ideal, k)
    if hard_negatives:
        above = retrieved[: ranks[0] - 1] if ranks else retrieved
        scores[HARD_NEGATIVE_ABOVE] = float(any(id_ in hard_negatives for id_ in above))
    return scores


def _discounted(gains: Sequence[tuple[int, int]], cutoff: int) -> float:
    return sum(gain / log2(rank + 1) for rank, gain in gains if rank <= cutoff)


def sample_scores(
    sample: Sample, retrieved: Sequence[Chunk], cutoffs: Sequence[int] = CUTOFFS
) -> dict[str, float]:
    """`ranking_scores` by chunk and, prefixed with `document_`, by document.

    A retrieved chunk that holds the sample's evidence counts whatever its id is now.
    """
    ids, labels = labelled_ids(sample, retrieved)
    grades = dict.fromkeys(labels, HOLDS_ANSWER) | sample.relevance_scores
    helpful = {id_ for id_, grade in grades.items() if grade >= HELPS}
    scores = ranking_scores(
        ids, grades, cutoffs, relevant=helpful.union(labels), hard_negatives=sample.hard_negatives
    )
    documents = list(dict.fromkeys(chunk.document_id or chunk.id for chunk in retrieved))
    # An app that reports no document ids has no score by document, rather than a score of 0.
    is_named = any(
        chunk.document_id or chunk.id in sample.relevant_documents for chunk in retrieved
    )
    if is_named or not retrieved:
        by_document = ranking_scores(
            documents, dict.fromkeys(sample.relevant_documents, 1), cutoffs
        )
        scores |= {f"document_{name}": score for name, score in by_document.items()}
    return scores
