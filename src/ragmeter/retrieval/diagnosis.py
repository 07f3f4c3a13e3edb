"""One cause for each evaluation, from its scores and its replay.

The evidence names chunks and scores, and never quotes a user's text.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ragmeter.models.evaluation import ChunkVerdict, Evaluation, Metric, Status, Verdict
from ragmeter.models.interaction import ContextKind
from ragmeter.models.replay import Diagnosis, Hit
from ragmeter.retrieval.evidence import holds_evidence

REMEDIES = {
    Diagnosis.RETRIEVAL_MISS: (
        "Try hybrid search, another chunk size and overlap, query expansion, or a tuned embedder."
    ),
    Diagnosis.BAD_RANKING: "Try a reranker, a smaller top-k, a threshold or a narrower scope.",
    Diagnosis.KNOWLEDGE_GAP: "Write the missing document, and check that the app declined.",
    Diagnosis.IGNORED_CONTEXT: "Check how the context gets into the prompt.",
    Diagnosis.HALLUCINATION: (
        'Use a stricter prompt that allows "not found", and a lower temperature.'
    ),
    Diagnosis.OFF_TOPIC: "Try query rewriting or HyDE, and put examples in the prompt.",
    Diagnosis.OK: "Nothing to fix.",
    Diagnosis.UNDETERMINED: "Too little evidence to name a cause.",
}

# Set on the tuning part of `benchmarks.diagnosis`.
# A chunk's relevance that counts as evidence even though the answer made nothing of it.
_SURE_EVIDENCE = 0.6
# And one that is too near to useful to report a gap, if the chunks support the answer.
_DOUBTFUL_EVIDENCE = 0.4
# A chunk is clearly better than another at this many times its odds of being useful. Odds, since
# probabilities crowd together near 1. A chunk that is beyond doubt itself has no better.
_CLEAR_ODDS = 2
_BEYOND_DOUBT = 0.95
# Answer relevance: what addresses the question, and what does so beyond doubt.
_ON_TOPIC = 0.5
_CONVINCING = 0.85
# From this rank on, the evidence is under noise.
_BURIED_RANK = 4
# The models misread so short an answer, and a wrong one shares no word with its evidence.
_SHORT_ANSWER_WORDS = 5

Cause = tuple[Diagnosis, str]


@dataclass(frozen=True)
class Search:
    """What replay adds to the scores."""

    # Useful chunks that production did not retrieve, best first.
    missed: Sequence[Hit] = ()
    # Why finding nothing would not show a gap in the corpus. None if it would.
    doubt: str | None = None
    is_redacted: bool = False


def served_evidence(evaluation: Evaluation) -> ChunkVerdict | None:
    """The first of production's chunks that is about as useful as the best, if that is useful."""
    useful = [chunk for chunk in evaluation.chunks if chunk.useful]
    best = max((chunk.relevance for chunk in useful), default=0)
    was_in_vain = evaluation.status == Status.ABSTAINED or _relevance(evaluation, 1) < _ON_TOPIC
    if was_in_vain and best < _SURE_EVIDENCE:
        return None
    return next((chunk for chunk in useful if not _outdoes(best, chunk.relevance)), None)


def diagnose(evaluation: Evaluation, search: Search) -> Cause:
    """Retrieval is blamed first: a model cannot be faulted for evidence that it never had."""
    if evaluation.status == Status.ERROR:
        return Diagnosis.UNDETERMINED, "Scoring failed."
    if evaluation.leaks:
        return Diagnosis.UNDETERMINED, "Another tenant's chunk was served, and was not scored."
    evidence = served_evidence(evaluation)
    if evidence is None:
        return _without_evidence(evaluation, search)
    best = max(chunk.relevance for chunk in evaluation.chunks)
    better = [hit for hit in search.missed if _outdoes(hit.relevance or 0, best)]
    if better and not (evaluation.faithful and _relevance(evaluation, 0) >= _CONVINCING):
        return _miss(better[0], best, search)
    return _with_evidence(evaluation, evidence)


def _outdoes(one: float, other: float) -> bool:
    return other < _BEYOND_DOUBT and one * (1 - other) > _CLEAR_ODDS * other * (1 - one)


def _relevance(evaluation: Evaluation, if_absent: float) -> float:
    return evaluation.scores.get(Metric.ANSWER_RELEVANCE, if_absent)


def _answer(evaluation: Evaluation) -> str:
    return evaluation.interaction.answer.strip() if evaluation.interaction else ""


def _is_quoted(evaluation: Evaluation, evidence: ChunkVerdict) -> bool:
    asked = evaluation.interaction
    return asked is not None and any(
        context_id == evidence.context_id and holds_evidence(context.text, asked.answer)
        for context_id, context in zip(asked.context_ids(), asked.contexts, strict=True)
    )


def _miss(hit: Hit, best: float, search: Search) -> Cause:
    if search.is_redacted:
        return Diagnosis.UNDETERMINED, "The question has a redacted value, which replay lacks."
    return Diagnosis.RETRIEVAL_MISS, (
        f"Replay found {hit.chunk.id} (relevance {hit.relevance:.2f}), which production did not "
        + (f"retrieve. Its best chunk has {best:.2f}." if best else "retrieve.")
    )


def _without_evidence(evaluation: Evaluation, search: Search) -> Cause:
    best = max((chunk.relevance for chunk in evaluation.chunks), default=0)
    contexts = evaluation.interaction.contexts if evaluation.interaction else []
    has_tools = any(each.kind in (ContextKind.TOOL, ContextKind.PROFILE) for each in contexts)
    has_others = any(each.kind != ContextKind.RETRIEVED for each in contexts)
    is_answered = evaluation.faithful and _relevance(evaluation, 0) >= _ON_TOPIC
    if has_others and is_answered:
        return Diagnosis.OK, "The answer is supported by contexts that were not retrieved."
    if any(each.kind == ContextKind.RETRIEVED and not each.text.strip() for each in contexts):
        return Diagnosis.UNDETERMINED, "A chunk was logged by its id, and its text was not found."
    if evaluation.status == Status.NO_CLAIMS and _answer(evaluation) and not search.missed:
        return Diagnosis.UNDETERMINED, "The answer claims nothing, as a reply to a greeting does."
    if search.missed:
        return _miss(search.missed[0], best, search)
    doubt = search.doubt
    if search.is_redacted:
        doubt = "the question has a redacted value, which replay lacks"
    elif has_tools:
        doubt = "the answer may be in a tool's output or a profile"
    elif is_answered or (evaluation.faithful and best >= _DOUBTFUL_EVIDENCE):
        doubt = "they support an answer that may be to the point"
    if doubt:
        return Diagnosis.UNDETERMINED, f"The retrieved chunks seem not to answer, but {doubt}."
    reaction = {Status.ABSTAINED: " The app declined.", Status.NO_CLAIMS: ""}
    return Diagnosis.KNOWLEDGE_GAP, (
        "No chunk answers the question: not production's, and none that replay found by meaning "
        f"or by its words.{reaction.get(evaluation.status, ' The app answered all the same.')}"
    )


def _with_evidence(evaluation: Evaluation, evidence: ChunkVerdict) -> Cause:
    ids = [chunk.context_id for chunk in evaluation.chunks]
    rank = ids.index(evidence.context_id) + 1
    served = (
        f"{evidence.context_id} (relevance {evidence.relevance:.2f}, rank {rank} of {len(ids)})"
    )
    is_unused = evaluation.scores.get(Metric.CONTEXT_USE) == 0
    relevance = _relevance(evaluation, 1)
    failed = [claim for claim in evaluation.claims if claim.verdict != Verdict.SUPPORTED]
    is_contradicted = any(claim.verdict == Verdict.CONTRADICTED for claim in failed)
    is_short = len(_answer(evaluation).split()) <= _SHORT_ANSWER_WORDS
    is_doubted = evaluation.faithful is False or relevance < _ON_TOPIC
    is_excerpt = is_short and not is_contradicted and _is_quoted(evaluation, evidence)
    if is_doubted and is_excerpt and rank < _BURIED_RANK:
        return Diagnosis.UNDETERMINED, f"The answer is a phrase of {served}, too short to judge."
    is_wrong = (is_contradicted or is_short) and relevance >= _ON_TOPIC
    if evaluation.faithful is False and not is_excerpt and (is_wrong or not is_unused):
        return Diagnosis.HALLUCINATION, (
            f"{len(failed)} of {len(evaluation.claims)} claims depart from the contexts, although "
            f"{served} answers the question."
        )
    is_aside = bool(evaluation.faithful) and is_unused and relevance < _CONVINCING
    was_misled = is_aside and any(
        claim.context_id in ids[: rank - 1] for claim in evaluation.claims
    )
    if rank >= _BURIED_RANK or was_misled:
        return Diagnosis.BAD_RANKING, f"The evidence is in {served}, under less useful chunks."
    if evaluation.status == Status.ABSTAINED:
        return Diagnosis.IGNORED_CONTEXT, f"The app declined, although {served} has an answer."
    if evaluation.faithful is False:
        return Diagnosis.IGNORED_CONTEXT, f"The answer takes nothing from {served}."
    if is_aside or relevance < _ON_TOPIC:
        return Diagnosis.OFF_TOPIC, (
            f"The answer is supported, but its relevance is {relevance:.2f}. The evidence is in "
            f"{served}."
        )
    if evaluation.faithful:
        return Diagnosis.OK, f"The answer is supported, and the evidence is in {served}."
    return Diagnosis.UNDETERMINED, f"The evidence is in {served}, but the answer claims nothing."
