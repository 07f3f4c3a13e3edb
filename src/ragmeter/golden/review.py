"""What a sample must be to be approved, and what follows from a reviewer's edits."""

from collections.abc import Iterator

from ragmeter.models.finding import Finding, Severity
from ragmeter.models.sample import HELPS, HOLDS_ANSWER, UNANSWERABLE, UNRELATED, Sample
from ragmeter.privacy import has_placeholder


def error(sample: Sample, rule: str, message: str) -> Finding:
    return Finding(id=sample.id, rule=rule, severity=Severity.ERROR, message=message)


def warning(sample: Sample, rule: str, message: str) -> Finding:
    return Finding(id=sample.id, rule=rule, severity=Severity.WARNING, message=message)


def approval_problems(sample: Sample) -> list[Finding]:
    """The errors that show in the sample alone. Each bars its approval."""
    return [error(sample, rule, message) for rule, message in _problems(sample)]


def _problems(sample: Sample) -> Iterator[tuple[str, str]]:
    if not sample.question.strip():
        yield "empty_question", "the question is empty"
    if has_placeholder(sample.question):
        yield "redacted_value", "the question holds a redacted value: write it without one"
    if sample.expects_answer:
        if sample.question_type == UNANSWERABLE:
            yield "type_conflict", "the sample is answerable, but its type is unanswerable"
        if not (sample.reference_answer or "").strip():
            yield "missing_reference", "the sample is answerable, but has no reference answer"
        if not sample.relevant_documents:
            yield "missing_document", "the sample is answerable, but has no relevant document"
        if not sample.relevant_chunks:
            yield "missing_chunk", "the sample is answerable, but has no relevant chunk"
    elif HOLDS_ANSWER in sample.relevance_scores.values():
        yield "unanswerable_with_answer", "the sample is unanswerable, but a chunk has grade 3"
    for chunk, grade in sample.relevance_scores.items():
        if not UNRELATED <= grade <= HOLDS_ANSWER:
            yield "grade_out_of_range", f"chunk {chunk} has grade {grade}; grades run from 0 to 3"
    for chunk in sample.hard_negatives:
        if chunk in sample.relevant_chunks or sample.relevance_scores.get(chunk, 0) >= HELPS:
            yield "relevant_and_negative", f"chunk {chunk} is both relevant and a hard negative"


def follow_grades(sample: Sample) -> Sample:
    """The sample with the relevant chunks and documents that its grades imply.

    A listed chunk without a grade stays relevant. Listed documents stay unless the evidence
    shows that none of their chunks is relevant.
    """
    grades = sample.relevance_scores
    chunks = [
        chunk
        for chunk in dict.fromkeys([*sample.relevant_chunks, *grades])
        if grades.get(chunk, HELPS) >= HELPS
    ]
    document_of = {each.chunk_id: each.document_id for each in sample.evidence}
    implied = [document_of.get(chunk) for chunk in chunks]
    ruled_out = set() if None in implied else set(document_of.values())
    kept = [document for document in sample.relevant_documents if document not in ruled_out]
    documents = list(dict.fromkeys(filter(None, [*implied, *kept])))
    return sample.model_copy(update={"relevant_chunks": chunks, "relevant_documents": documents})
