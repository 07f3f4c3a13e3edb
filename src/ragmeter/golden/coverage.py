"""Sets the dataset against live traffic, and shows where it is thin."""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import Connection

from ragmeter.models.base import Record
from ragmeter.models.sample import UNANSWERABLE, ReviewStatus
from ragmeter.settings import Settings
from ragmeter.store.monitoring import traffic_mix
from ragmeter.store.sampler import load_topics
from ragmeter.store.samples import facet_rows

UNSPECIFIED = "unspecified"
_GAPS_SHOWN = 50


class TypeShare(Record):
    question_type: str
    samples: int
    pending: int
    dataset_share: float
    # None without traffic, and for `unanswerable`, which is no type of live questions.
    traffic_share: float | None = None


class Gap(Record):
    """A question that users ask and the corpus cannot answer."""

    question: str
    interactions: int
    users: int
    app: str | None = None
    tenant: str | None = None


class Coverage(Record):
    """Counts are of approved samples, the largest first."""

    approved: int
    types: list[TypeShare]
    difficulty: dict[str, int]
    persona: dict[str, int]
    origin: dict[str, int]
    document: dict[str, int]
    missing_personas: list[str]
    gaps: list[Gap]


def _tally(values: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(value or UNSPECIFIED for value in values).most_common())


def load_coverage(connection: Connection, settings: Settings, app: str | None = None) -> Coverage:
    rows = facet_rows(connection, app)
    approved = [row for row in rows if row.status == ReviewStatus.APPROVED]
    held = _tally(row.question_type for row in approved)
    pending = _tally(row.question_type for row in rows if row.status == ReviewStatus.CANDIDATE)
    traffic = traffic_mix(connection, app)
    personas = _tally(row.persona for row in approved)
    return Coverage(
        approved=len(approved),
        types=[
            TypeShare(
                question_type=name,
                samples=held.get(name, 0),
                pending=pending.get(name, 0),
                dataset_share=held.get(name, 0) / max(len(approved), 1),
                traffic_share=traffic.get(name, 0.0) if traffic and name != UNANSWERABLE else None,
            )
            for name in sorted({*traffic, *held, *pending}, key=lambda n: (-traffic.get(n, 0), n))
        ],
        difficulty=_tally(row.difficulty for row in approved),
        persona=personas,
        origin=_tally(row.origin for row in approved),
        document=_tally(document for row in approved for document in set(row.documents)),
        missing_personas=[name for name in settings.dataset.personas if name not in personas],
        gaps=_gaps(connection, app),
    )


def _gaps(connection: Connection, app: str | None) -> list[Gap]:
    topics = load_topics(connection, unanswerable_only=True)
    topics = [topic for topic in topics if app in (None, topic.question.app)]
    topics.sort(key=lambda topic: (-topic.users, -topic.interactions, topic.id))
    return [
        Gap(
            question=topic.question.text,
            interactions=topic.interactions,
            users=topic.users,
            app=topic.question.app,
            tenant=topic.question.tenant,
        )
        for topic in topics[:_GAPS_SHOWN]
    ]
