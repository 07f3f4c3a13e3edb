"""The pages for the reviewer."""

from dataclasses import dataclass

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Connection, select

from ragmeter.golden.coverage import load_coverage
from ragmeter.models.evaluation import QuestionType
from ragmeter.models.sample import UNANSWERABLE, Evidence, Sample
from ragmeter.privacy import has_placeholder
from ragmeter.store.evaluation_counts import app_spans
from ragmeter.store.releases import list_releases
from ragmeter.store.samples import PAGE_SIZE, count_by_status, get_sample, list_samples, samples
from ragmeter_console.context import Visiting
from ragmeter_console.pages import address, read_query, render
from ragmeter_console.review_api import QueueQuery
from ragmeter_console.reviewing import chunk_ids

router = APIRouter()

_FILTERED = ("app", "question_type", "language", "origin", "difficulty", "persona")
_CHOICES_OFFERED = 100


@dataclass(frozen=True)
class Card:
    """A chunk as the reviewer first sees it."""

    evidence: Evidence
    grade: int | None = None
    is_negative: bool = False
    may_hold_answer: bool = False


@router.get("/review")
def queue(visit: Visiting) -> Response:
    query = read_query(visit.request, QueueQuery)
    with visit.database.read() as connection:
        return render(
            visit.request,
            "queue.html",
            page=list_samples(connection, query.filters(), query.page),
            page_size=PAGE_SIZE,
            query=query,
            carried=query.model_dump(exclude_defaults=True),
            counts=count_by_status(connection, query.app),
            choices=_choices(connection),
            apps=app_spans(connection),
        )


@router.get("/sample")
def sample(visit: Visiting, id: str, onward: bool = False) -> Response:
    query = read_query(visit.request, QueueQuery)
    with visit.database.read() as connection:
        stored = get_sample(connection, id)
        total, previous, following = _neighbours(connection, query, id)
        choices = _choices(connection)
    queue = address("review", **query.model_dump(exclude_defaults=True, exclude={"page"}))
    # Working down the queue, a reviewer passes what a colleague has decided in the meantime.
    if onward and stored.sample.review_status is not query.status:
        return RedirectResponse(following or queue)
    return render(
        visit.request,
        "sample.html",
        sample=stored.sample,
        revision=stored.revision,
        cards=_cards(stored.sample),
        blank_card=Card(Evidence()),
        is_redacted=has_placeholder(stored.sample.question),
        types=dict.fromkeys([*QuestionType, UNANSWERABLE, *choices["question_type"]]),
        personas=dict.fromkeys([*visit.settings.dataset.personas, *choices["persona"]]),
        total=total,
        previous=previous,
        following=following,
        queue=queue,
    )


@router.get("/coverage")
def coverage(visit: Visiting) -> Response:
    app = read_query(visit.request, QueueQuery).app
    with visit.database.read() as connection:
        return render(
            visit.request,
            "coverage.html",
            coverage=load_coverage(connection, visit.settings, app),
            personas=visit.settings.dataset.personas,
            releases=list_releases(connection)[::-1],
            app=app,
            apps=app_spans(connection),
        )


def _choices(connection: Connection) -> dict[str, list[str]]:
    """The values that each filter can take, in one pass over the samples."""
    rows = connection.execute(select(*(samples.c[facet] for facet in _FILTERED)).distinct()).all()
    return {
        facet: sorted({row[column] for row in rows} - {None})[:_CHOICES_OFFERED]
        for column, facet in enumerate(_FILTERED)
    }


def _neighbours(
    connection: Connection, query: QueueQuery, sample_id: str
) -> tuple[int, str | None, str | None]:
    """The queue's length, and the addresses of the samples before and after this one."""
    carried = query.model_dump(exclude_defaults=True, exclude={"page"})
    links = {}
    # Each decision moves the rest of the queue up, so a sample may be on the page before.
    for number in range(max(query.page - 1, 1), query.page + 2):
        page = list_samples(connection, query.filters(), number)
        for each in page.samples:
            links[each.sample.id] = address("sample", id=each.sample.id, page=number, **carried)
        if number * PAGE_SIZE >= page.total:
            break
    ids = list(links)
    place = ids.index(sample_id) if sample_id in ids else 0
    others = [link for each, link in links.items() if each != sample_id]
    previous = others[place - 1] if place else None
    # After the last one come those that were skipped.
    return page.total, previous, next(iter(others[place:] + others), None)


def _cards(sample: Sample) -> list[Card]:
    """A likely false negative starts unticked: a hasty approval must not confirm it."""
    quoted = {each.chunk_id: each for each in sample.evidence}
    named = [
        Card(
            quoted.get(chunk, Evidence(chunk_id=chunk)),
            sample.relevance_scores.get(chunk),
            chunk in sample.hard_negatives and chunk not in sample.likely_false_negatives,
            chunk in sample.likely_false_negatives,
        )
        for chunk in chunk_ids(sample)
    ]
    return named + [Card(each) for each in sample.evidence if not each.chunk_id]
