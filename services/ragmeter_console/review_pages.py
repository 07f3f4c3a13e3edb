"""The pages for the reviewer."""

from dataclasses import dataclass

from fastapi import APIRouter, Response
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
_BUILT_IN_TYPES = {*QuestionType, UNANSWERABLE}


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
            choices={facet: _values_of(connection, facet) for facet in _FILTERED},
            apps=app_spans(connection),
        )


@router.get("/sample")
def sample(visit: Visiting, id: str) -> Response:
    query = read_query(visit.request, QueueQuery)
    with visit.database.read() as connection:
        stored = get_sample(connection, id)
        total, previous, following = _neighbours(connection, query, id)
        types = _values_of(connection, "question_type")
        personas = _values_of(connection, "persona")
    return render(
        visit.request,
        "sample.html",
        sample=stored.sample,
        revision=stored.revision,
        cards=_cards(stored.sample),
        blank_card=Card(Evidence()),
        is_redacted=has_placeholder(stored.sample.question),
        own_types={name: name for name in types if name not in _BUILT_IN_TYPES},
        personas=dict.fromkeys([*visit.settings.dataset.personas, *personas]),
        total=total,
        previous=previous,
        following=following,
        queue=address("review", **query.model_dump(exclude_defaults=True, exclude={"page"})),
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


def _values_of(connection: Connection, facet: str) -> list[str]:
    column = samples.c[facet]
    query = select(column).distinct().where(column.is_not(None)).order_by(column)
    return list(connection.scalars(query.limit(_CHOICES_OFFERED)))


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
