"""Sets the dataset against live traffic, and shows where it is thin."""

from collections import Counter

from sqlalchemy import Connection

from ragmeter.models.base import Record
from ragmeter.models.sample import UNANSWERABLE, ReviewStatus
from ragmeter.settings import Settings
from ragmeter.store.monitoring import traffic_mix
from ragmeter.store.sampler import load_topics
from ragmeter.store.samples import count_documents, count_facets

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


def load_coverage(connection: Connection, settings: Settings, app: str | None = None) -> Coverage:
    rows = count_facets(connection, app)

    def tally(facet: str, status: ReviewStatus = ReviewStatus.APPROVED) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for row in rows:
            if row.status == status:
                counts[getattr(row, facet) or UNSPECIFIED] += row.samples
        return dict(counts.most_common())

    held, pending = tally("question_type"), tally("question_type", ReviewStatus.CANDIDATE)
    approved, personas = sum(held.values()), tally("persona")
    traffic = traffic_mix(connection, app)
    return Coverage(
        approved=approved,
        types=[
            TypeShare(
                question_type=name,
                samples=held.get(name, 0),
                pending=pending.get(name, 0),
                dataset_share=held.get(name, 0) / max(approved, 1),
                traffic_share=traffic.get(name, 0.0) if traffic and name != UNANSWERABLE else None,
            )
            for name in sorted({*traffic, *held, *pending}, key=lambda n: (-traffic.get(n, 0), n))
        ],
        difficulty=tally("difficulty"),
        persona=personas,
        origin=tally("origin"),
        document=dict(count_documents(connection, app).most_common()),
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
