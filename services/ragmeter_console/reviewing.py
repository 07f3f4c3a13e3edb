"""Applies a reviewer's changes to a sample."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ragmeter.errors import BadInput
from ragmeter.models.base import Label
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import HOLDS_ANSWER, UNRELATED, Evidence, ReviewStatus, Sample
from ragmeter.retrieval.corpus import Query
from ragmeter.sampling.draft import evidence_of
from ragmeter.store.samples import StoredSample, get_sample, save_review
from ragmeter_console.context import Visit

MAX_CHUNKS = 1000
MAX_TEXT_LENGTH = 100_000

Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Grade = Annotated[int, Field(ge=UNRELATED, le=HOLDS_ANSWER)]


class Changes(BaseModel):
    """A field that is left out stays as it is."""

    # A misspelt field must not pass for a saved edit.
    model_config = ConfigDict(extra="forbid")

    question: Text = ""
    reference_answer: Text | None = None
    question_type: Label | None = None
    difficulty: Label | None = None
    persona: Label | None = None
    answerable: bool | None = None
    relevance_scores: dict[str, Grade] = Field(default={}, max_length=MAX_CHUNKS)
    hard_negatives: list[str] = Field(default=[], max_length=MAX_CHUNKS)
    evidence: list[Evidence] = Field(
        default=[],
        max_length=MAX_CHUNKS,
        description="Passages to add. A newly named chunk that has none is read from the corpus.",
    )


class Review(Changes):
    revision: int = Field(description="The revision that the reviewer saw.")


def review(visit: Visit, sample_id: str, edit: Review, status: ReviewStatus | None) -> StoredSample:
    """Saves the changes and then the decision, so that an undo of the decision keeps them."""
    with visit.database.read() as connection:
        before = get_sample(connection, sample_id).sample
    sample, revision = apply_changes(visit, before, edit), edit.revision
    is_pending = before.review_status is ReviewStatus.CANDIDATE
    with visit.database.write() as connection:
        if status and is_pending and sample != before:
            edited = save_review(connection, sample, revision, visit.reviewer)
            sample, revision = edited.sample, edited.revision
        decided = sample.model_copy(update={"review_status": status or before.review_status})
        return save_review(connection, decided, revision, visit.reviewer)


def apply_changes(visit: Visit, sample: Sample, changes: Changes) -> Sample:
    given = changes.model_fields_set & Changes.model_fields.keys()
    fields = {name: getattr(changes, name) for name in given}
    known = set(chunk_ids(sample))
    quoted = {each.chunk_id for each in sample.evidence}
    added = [each for each in changes.evidence if each.chunk_id not in quoted]
    known.update(each.chunk_id for each in added if each.chunk_id)
    named = dict.fromkeys([*changes.relevance_scores, *changes.hard_negatives])
    added += _fetch_evidence(visit, sample, [chunk for chunk in named if chunk not in known])
    if "relevance_scores" in given:  # A chunk that lost its grade is no longer relevant.
        ungraded = sample.relevance_scores.keys() - changes.relevance_scores.keys()
        fields["relevant_chunks"] = [
            each for each in sample.relevant_chunks if each not in ungraded
        ]
    return sample.model_copy(update=fields | {"evidence": sample.evidence + added})


def chunk_ids(sample: Sample) -> list[str]:
    """Every chunk that the sample names: the best grades first, and the negatives last."""
    quoted = [each.chunk_id for each in sample.evidence if each.chunk_id]
    named = [*sample.relevant_chunks, *sample.relevance_scores, *sample.hard_negatives, *quoted]
    return sorted(
        dict.fromkeys(named),
        key=lambda chunk: (
            chunk not in sample.relevant_chunks,
            chunk not in sample.likely_false_negatives,
            -sample.relevance_scores.get(chunk, UNRELATED),
        ),
    )


def search_corpus(visit: Visit, sample: Sample, text: str, limit: int) -> list[Evidence]:
    """Within the sample's tenant and scope."""
    (hits,) = visit.corpus.search([Query(text, sample.tenant, sample.scope)], limit)
    return _as_evidence(visit, [hit.chunk for hit in hits])


def _fetch_evidence(visit: Visit, sample: Sample, ids: list[str]) -> list[Evidence]:
    if not ids:
        return []
    chunks = visit.corpus.fetch(ids, sample.tenant, sample.scope)
    if missing := set(ids) - {chunk.id for chunk in chunks}:
        raise BadInput(f"the corpus has no chunk {min(missing)} that this sample's tenant may read")
    return _as_evidence(visit, chunks)


def _as_evidence(visit: Visit, chunks: list[Chunk]) -> list[Evidence]:
    return [
        evidence_of(chunk).model_copy(update={"text": visit.redactor.text(chunk.text)})
        for chunk in chunks
    ]
