"""Prepares samples from outside for the store."""

from datetime import UTC, datetime

from ragmeter.golden.review import approval_problems
from ragmeter.models.sample import ReviewStatus, Sample
from ragmeter.privacy import Redactor
from ragmeter.text.language import detect_language


def admitted(sample: Sample, redactor: Redactor, approver: str | None) -> Sample:
    """A redacted copy. An approval, the file's or the approver's, holds only if the rules do."""
    sample = sample.model_copy(deep=True)
    texts = iter(
        redactor.texts(
            [
                sample.question,
                sample.reference_answer or "",
                *(turn.content for turn in sample.history),
                *(each.text for each in sample.evidence),
            ]
        )
    )
    sample.question, sample.reference_answer = next(texts), next(texts) or None
    for turn in sample.history:
        turn.content = next(texts)
    for each in sample.evidence:
        each.text = next(texts)
    sample.source_users = [redactor.pseudonym(user) for user in sample.source_users]
    sample.origin = sample.origin or "imported"
    sample.language = sample.language or detect_language(sample.question)
    wanted = approver and sample.review_status is ReviewStatus.CANDIDATE
    if wanted or sample.review_status is ReviewStatus.APPROVED:
        if approval_problems(sample):
            sample.review_status = ReviewStatus.CANDIDATE
        elif wanted:
            sample.review_status = ReviewStatus.APPROVED
            sample.reviewer, sample.review_time = approver, datetime.now(UTC)
    return sample
