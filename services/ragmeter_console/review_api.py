"""Everything that a reviewer can do, as JSON. The review pages call these routes too."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from ragmeter.golden.coverage import Coverage, load_coverage
from ragmeter.models.base import Label
from ragmeter.models.interaction import MAX_TURNS, TextMap, Turn
from ragmeter.models.sample import Evidence, ReviewStatus, Sample
from ragmeter.store import samples
from ragmeter.store.samples import PAGE_SIZE, Filters, StoredSample
from ragmeter_console.context import Visiting
from ragmeter_console.reviewing import (
    MAX_TEXT_LENGTH,
    Changes,
    Review,
    apply_changes,
    review,
    search_corpus,
)

router = APIRouter(tags=["review"])

SAMPLE = "/samples/{sample_id:path}"


class QueueQuery(BaseModel):
    status: ReviewStatus = ReviewStatus.CANDIDATE
    app: Label | None = None
    tenant: Label | None = None
    question_type: Label | None = None
    language: Label | None = None
    origin: Label | None = None
    difficulty: Label | None = None
    persona: Label | None = None
    answerable: bool | None = None
    text: Label | None = None
    page: int = Field(default=1, ge=1, le=1_000_000)

    def filters(self) -> Filters:
        return Filters(**self.model_dump(exclude={"page"}))


class NewSample(Changes):
    question: str = Field(pattern=r"\S", max_length=MAX_TEXT_LENGTH)
    app: Label | None = None
    tenant: Label | None = None
    scope: TextMap = Field(default={})
    history: list[Turn] = Field(default=[], max_length=MAX_TURNS)


class Revision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    revision: int


def _reply(stored: StoredSample) -> dict[str, Any]:
    return {"sample": stored.sample.to_json(), "revision": stored.revision}


@router.get("/samples")
def list_samples(visit: Visiting, query: Annotated[QueueQuery, Query()]) -> dict[str, Any]:
    """The queue, with what most users asked first."""
    with visit.database.read() as connection:
        page = samples.list_samples(connection, query.filters(), query.page)
    return {"samples": list(map(_reply, page.samples)), "total": page.total, "page_size": PAGE_SIZE}


@router.post("/samples", status_code=201)
def add_sample(visit: Visiting, new: NewSample) -> dict[str, Any]:
    """Queues an expert's own question."""
    blank = Sample(app=new.app, tenant=new.tenant, scope=new.scope, history=new.history)
    sample = apply_changes(visit, blank, new)
    with visit.database.write() as connection:
        return _reply(samples.add_sample(connection, sample, visit.reviewer))


@router.get(SAMPLE)
def get_sample(visit: Visiting, sample_id: str) -> dict[str, Any]:
    with visit.database.read() as connection:
        return _reply(samples.get_sample(connection, sample_id))


@router.patch(SAMPLE)
def edit_sample(visit: Visiting, sample_id: str, edit: Review) -> dict[str, Any]:
    return _reply(review(visit, sample_id, edit, None))


@router.post(f"{SAMPLE}/approve")
def approve_sample(visit: Visiting, sample_id: str, edit: Review) -> dict[str, Any]:
    """Refuses, with `findings`, a sample that is not fit for the dataset."""
    return _reply(review(visit, sample_id, edit, ReviewStatus.APPROVED))


@router.post(f"{SAMPLE}/reject")
def reject_sample(visit: Visiting, sample_id: str, edit: Review) -> dict[str, Any]:
    return _reply(review(visit, sample_id, edit, ReviewStatus.REJECTED))


@router.post(f"{SAMPLE}/undo")
def undo_review(visit: Visiting, sample_id: str, seen: Revision) -> dict[str, Any]:
    """Takes back the latest decision or edit."""
    with visit.database.write() as connection:
        return _reply(samples.undo(connection, sample_id, seen.revision))


@router.get("/search", response_model_exclude_none=True)
def search(
    visit: Visiting,
    sample: str,
    query: Annotated[str, Query(pattern=r"\S", max_length=2000)],
    limit: Annotated[int, Query(ge=1, le=50)] = 8,
) -> dict[str, list[Evidence]]:
    """The corpus's best chunks, among those that the sample's tenant and scope may read."""
    with visit.database.read() as connection:
        subject = samples.get_sample(connection, sample).sample
    return {"chunks": search_corpus(visit, subject, query, limit)}


@router.get("/coverage")
def coverage(visit: Visiting, app: Label | None = None) -> Coverage:
    with visit.database.read() as connection:
        return load_coverage(connection, visit.settings, app)
