"""One cause for each evaluation, from its scores and its replay."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragmeter.models.evaluation import Evaluation, Metric, Status, Verdict
from ragmeter.models.replay import Diagnosis, Hit

REMEDIES = {
    Diagnosis.RETRIEVAL_MISS: "Try hybrid search, another chunk size and overlap, query "
    "expansion, or an embedder tuned on your data.",
    Diagnosis.BAD_RANKING: "Try a reranker, a smaller top-k, a score threshold or a narrower scope.",
    Diagnosis.KNOWLEDGE_GAP: "Write the missing document, and check that the app declined to answer.",
    Diagnosis.IGNORED_CONTEXT: "Check how the context gets into the prompt, and whether it is cut off.",
    Diagnosis.HALLUCINATION: 'Use a stricter prompt that allows "not found", and a lower temperature.',
    Diagnosis.OFF_TOPIC: "Try query rewriting or HyDE, and put examples in the prompt.",
    Diagnosis.OK: "Nothing to fix.",
    Diagnosis.UNDETERMINED: "The evidence says what is missing for a diagnosis.",
}

USEFUL = 0.5
# The first useful chunk is under noise from this rank on.
BURIED_RANK = 4


@dataclass(frozen=True)
class Search:
    """What replay adds to the scores."""

    # Useful chunks that production did not retrieve, best first.
    missed: Sequence[Hit] = ()
    # Why finding nothing would not show a gap in the corpus. None if it would.
    doubt: str | None = None
    is_redacted: bool = False


def is_served(evaluation: Evaluation) -> bool:
    return any(chunk.useful for chunk in evaluation.chunks)


def looks_answered(evaluation: Evaluation) -> bool:
    return bool(evaluation.faithful) and evaluation.scores.get(Metric.ANSWER_RELEVANCE, 1) >= 0.5


def diagnose(evaluation: Evaluation, search: Search) -> tuple[Diagnosis, str]:
    return Diagnosis.UNDETERMINED, ""
