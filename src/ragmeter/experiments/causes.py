"""Says which part of the system made a sample worse."""

from ragmeter.experiments.pairs import Pair
from ragmeter.experiments.rows import CHECK_PREFIX, RUBRIC_PREFIX, deepest
from ragmeter.models.evaluation import Metric, Status
from ragmeter.models.replay import Diagnosis
from ragmeter.retrieval.diagnosis import REMEDIES

FAILED_CALL = "failed_call"
FAILED_CHECK = "failed_check"


def cause_of(pair: Pair) -> str:
    """The earliest stage that got worse, since a later one only passes the fault on."""
    after = pair.candidate

    def fell(metric: str | None) -> bool:
        return metric is not None and pair.gain(metric) < 0

    if after.failed:
        return FAILED_CALL
    # The sample's labels know better than replay does whether the evidence was retrieved.
    if fell(deepest("recall", after.scores) or deepest("document_recall", after.scores)):
        gone = after.diagnosis is Diagnosis.KNOWLEDGE_GAP
        return Diagnosis.KNOWLEDGE_GAP if gone else Diagnosis.RETRIEVAL_MISS
    if fell(deepest("ndcg", after.scores)) or fell("mrr") or fell("document_mrr"):
        return Diagnosis.BAD_RANKING
    if after.diagnosis not in (None, Diagnosis.OK, Diagnosis.UNDETERMINED, pair.baseline.diagnosis):
        return str(after.diagnosis)
    if after.status is Status.NO_CONTEXT or fell(Metric.CONTEXT_RECALL):
        return Diagnosis.RETRIEVAL_MISS
    if after.status is Status.ABSTAINED and pair.baseline.status is Status.SCORED:
        return Diagnosis.IGNORED_CONTEXT
    if fell(Metric.FAITHFULNESS):
        return Diagnosis.HALLUCINATION
    if fell(Metric.CONTEXT_USE):
        return Diagnosis.IGNORED_CONTEXT
    if fell(Metric.ANSWER_RELEVANCE):
        return Diagnosis.OFF_TOPIC
    if any(fell(name) for name in after.scores if name.startswith((CHECK_PREFIX, RUBRIC_PREFIX))):
        return FAILED_CHECK
    return Diagnosis.UNDETERMINED


def remedy_for(cause: str) -> str:
    if cause == FAILED_CALL:
        return "Read the error in the candidate's rows."
    if cause == FAILED_CHECK:
        return "Read the answers that fail the check or the rubric."
    return REMEDIES.get(Diagnosis(cause), "")
