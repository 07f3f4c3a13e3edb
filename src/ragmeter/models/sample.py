"""A golden sample, from candidate to approved."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from pydantic import Field, field_validator

from ragmeter.models.base import Record, Time
from ragmeter.models.interaction import TextMap, Turn

UNANSWERABLE = "unanswerable"
# The grades of `Sample.relevance_scores`. A chunk is relevant from HELPS up.
UNRELATED, ON_TOPIC, HELPS, HOLDS_ANSWER = range(4)


class ReviewStatus(StrEnum):
    CANDIDATE = "candidate"
    APPROVED = "approved"
    REJECTED = "rejected"


class Evidence(Record):
    """A chunk's text as it was when the sample was made. It outlives the chunk's id."""

    chunk_id: str | None = None
    document_id: str | None = None
    text: str = ""
    document_version: str | None = None


class Reason(StrEnum):
    """The entries of `Selection.reasons`."""

    POPULAR = "popular"
    UNCOVERED = "uncovered"
    RARE_TYPE = "rare_type"
    FAILURE = "failure"
    FEEDBACK = "feedback"


class Selection(Record):
    """Why the sampler proposed a candidate."""

    reasons: list[str] = Field(default_factory=list)
    interactions: int = 0
    users: int = 0
    traffic_share: float = 0.0


class Sample(Record):
    """Lenient on purpose: `ragmeter dataset validate` must be able to load a faulty sample."""

    id: str = ""
    question: str = ""
    reference_answer: str | None = None
    question_type: str | None = None
    relevant_documents: list[str] = Field(default_factory=list)
    relevant_chunks: list[str] = Field(default_factory=list)
    relevance_scores: dict[str, int] = Field(default_factory=dict)
    hard_negatives: list[str] = Field(default_factory=list)
    difficulty: str | None = None
    persona: str | None = None
    answerable: bool | None = None
    origin: str | None = None
    source_version: str | None = None
    review_status: ReviewStatus = ReviewStatus.CANDIDATE
    split: str | None = None
    app: str | None = None
    tenant: str | None = None
    scope: TextMap = Field(default_factory=dict)
    history: list[Turn] = Field(default_factory=list)
    language: str | None = None
    evidence: list[Evidence] = Field(default_factory=list)
    source_interactions: list[str] = Field(default_factory=list)
    # Pseudonyms of the users whose text the sample holds, so that erasure can find it.
    source_users: list[str] = Field(default_factory=list)
    selection: Selection | None = None
    likely_false_negatives: list[str] = Field(default_factory=list)
    machine_drafted: bool | None = None
    reviewer: str | None = None
    review_time: Time | None = None
    # When the source question was asked: an erasure covers what came before it.
    source_time: Time | None = None
    # Why `ragmeter dataset refresh` sent the sample back to review.
    review_note: str | None = None

    @field_validator("evidence", mode="before")
    @classmethod
    def _quotes_are_evidence(cls, evidence: Any) -> Any:
        """Also takes plain quotes, or quotes by chunk id."""
        if isinstance(evidence, dict) and "text" not in evidence:
            return [{"chunk_id": chunk, "text": text} for chunk, text in evidence.items()]
        quotes = evidence if isinstance(evidence, list | tuple) else [evidence]
        return [{"text": each} if isinstance(each, str) else each for each in quotes]

    @property
    def expects_answer(self) -> bool:
        """`answerable`, or what the type implies where that is not stated."""
        return self.question_type != UNANSWERABLE if self.answerable is None else self.answerable

    def relevant_evidence(self) -> list[Evidence]:
        """The evidence without the negatives and other chunks that were kept for the reviewer."""
        return [
            each
            for each in self.evidence
            if each.chunk_id in self.relevant_chunks
            or (
                each.chunk_id not in self.hard_negatives
                and self.relevance_scores.get(each.chunk_id or "", HELPS) >= HELPS
            )
        ]


def newest_version(versions: Iterable[str | None]) -> str | None:
    """Numbers within the names count as numbers, which puts v10 after v9."""
    return max(
        filter(None, versions),
        key=lambda version: re.sub(r"\d+", lambda number: number[0].zfill(20), version),
        default=None,
    )
