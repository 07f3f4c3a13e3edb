"""Chooses a retriever's similarity cut-off on one split, and measures it on another."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ragmeter.errors import BadInput
from ragmeter.experiments.pairs import ALL
from ragmeter.experiments.replies import Attempt
from ragmeter.experiments.runner import retrieved_chunks
from ragmeter.experiments.statistics import Estimate, Floats, grouped_estimates
from ragmeter.models.interaction import ContextKind
from ragmeter.models.sample import HELPS, Sample
from ragmeter.retrieval.evidence import labelled_ids
from ragmeter.text.language import detect_language

FEWEST_SAMPLES = 10


@dataclass(frozen=True)
class Ranked:
    """One sample's results."""

    sample: Sample
    scores: Floats
    relevant: Floats
    # Relevant, and the first to hold its piece of evidence: recall counts only these.
    new: Floats
    wanted: int

    @property
    def language(self) -> str:
        return self.sample.language or detect_language(self.sample.question)


@dataclass(frozen=True)
class Cutoff:
    scoped: bool
    language: str
    # The language whose samples chose the cut-off, or `all`.
    chosen_for: str
    cutoff: float
    is_distance: bool
    samples: tuple[int, int]
    on_choosing: Mapping[str, Estimate]
    on_held_out: Mapping[str, Estimate]


def group_of(sample: Sample) -> str:
    """Questions on one document are alike, and so stay on one side of a split."""
    return min(sample.relevant_documents or sample.relevant_chunks or [sample.question])


def rank(attempts: Iterable[Attempt]) -> list[Ranked]:
    """Leaves out an answerable sample without labels. All hits of an unanswerable one are wrong."""
    ranked = []
    for attempt in attempts:
        sample, chunks = attempt.sample, retrieved_chunks(attempt.interaction)
        if attempt.error:
            raise BadInput(f"the call for the sample {sample.id!r} failed: {attempt.error}")
        contexts = attempt.interaction.contexts
        scores = [each.score for each in contexts if each.kind is ContextKind.RETRIEVED]
        if None in scores:
            raise BadInput("a context has no similarity score: see run.reply.context_score")
        ids, labels = labelled_ids(sample, chunks)
        wanted = {
            *labels,
            *(id_ for id_, grade in sample.relevance_scores.items() if grade >= HELPS),
        }
        if not wanted:
            ids = [chunk.document_id or chunk.id for chunk in chunks]
            wanted = set(sample.relevant_documents)
        if wanted or not sample.expects_answer:
            relevant = [id_ in wanted for id_ in ids]
            new = [id_ in wanted and ids.index(id_) == at for at, id_ in enumerate(ids)]
            columns = (np.array(column, dtype=float) for column in (scores, relevant, new))
            ranked.append(Ranked(sample, next(columns), next(columns), next(columns), len(wanted)))
    return sorted(ranked, key=lambda each: each.sample.id)


def calibrate_cutoff(
    ranked: Sequence[Ranked],
    chooses: Callable[[Sample], bool],
    *,
    scoped: bool,
    least_recall: float | None = None,
) -> Iterator[Cutoff]:
    """One cut-off for all; then, with several languages, that one and its own for each."""
    # Scores that rise down the list are distances.
    sign = -1 if sum(np.sign(np.diff(each.scores)).sum() for each in ranked) > 0 else 1
    languages = sorted({each.language for each in ranked})
    shared = 0.0
    for language in [ALL, *(languages if len(languages) > 1 else [])]:
        among = [each for each in ranked if language in (ALL, each.language)]
        choosing = [each for each in among if chooses(each.sample)]
        held_out = [each for each in among if not chooses(each.sample)]
        counts = len(choosing), len(held_out)
        if min(counts) < FEWEST_SAMPLES or not any(each.new.any() for each in choosing):
            if language != ALL:
                continue
            raise BadInput(
                f"too little to calibrate on: {counts[0]} labelled samples choose and {counts[1]} "
                f"are held out. Each side needs {FEWEST_SAMPLES}, and a relevant chunk retrieved"
            )
        own = _best_cutoff(choosing, sign, least_recall)
        shared = own if language == ALL else shared
        for chosen_for, cutoff in {ALL: shared, language: own}.items():
            figures = (_figures(side, sign, cutoff) for side in (choosing, held_out))
            yield Cutoff(scoped, language, chosen_for, sign * cutoff, sign < 0, counts, *figures)


def _measures(sums: Floats) -> dict[str, Floats]:
    kept, relevant, found, wanted = sums
    precision, recall = relevant / kept, found / wanted
    f1 = np.where(found > 0, 2 * precision * recall / (precision + recall), 0.0)
    return {"precision": precision, "recall": recall, "f1": f1}


def _best_cutoff(ranked: Sequence[Ranked], sign: int, least_recall: float | None) -> float:
    """That of the best F1, or the strictest that reaches the recall: midway to the next score."""
    scores = sign * np.concatenate([each.scores for each in ranked])
    order = np.argsort(-scores, kind="stable")
    scores = scores[order]
    sums = np.array(
        [
            np.arange(1, len(scores) + 1),
            np.concatenate([each.relevant for each in ranked])[order].cumsum(),
            np.concatenate([each.new for each in ranked])[order].cumsum(),
            np.full(len(scores), sum(each.wanted for each in ranked)),
        ]
    )
    # A cut-off cannot part equal scores.
    ends = np.flatnonzero(np.append(np.diff(scores) != 0, True))
    with np.errstate(invalid="ignore"):
        measured = _measures(sums[:, ends])
    if least_recall and measured["recall"][-1] < least_recall:
        raise BadInput(f"recall is only {measured['recall'][-1]:.3f} with no cut-off at all")
    last = ends[np.argmax(measured["recall"] >= least_recall if least_recall else measured["f1"])]
    middle = float(scores[last : last + 2].mean())
    rounded = float(f"{middle:.4g}")
    return rounded if (scores >= rounded).sum() == last + 1 else middle


def _figures(ranked: Sequence[Ranked], sign: int, cutoff: float) -> dict[str, Estimate]:
    counts = [
        [kept.sum(), each.relevant[kept].sum(), each.new[kept].sum(), each.wanted]
        for each in ranked
        for kept in [sign * each.scores >= cutoff]
    ]
    return grouped_estimates(counts, [group_of(each.sample) for each in ranked], _measures)
