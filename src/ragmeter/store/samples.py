"""Golden samples, from candidate to approved. A write names the revision that it started from."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Index,
    Integer,
    Row,
    Table,
    Text,
    bindparam,
    cast,
    func,
    select,
    true,
)

from ragmeter.batching import batched
from ragmeter.errors import BadInput, RagmeterError
from ragmeter.golden.review import approval_problems, follow_grades
from ragmeter.models.base import MAX_LABEL_LENGTH
from ragmeter.models.finding import Finding
from ragmeter.models.sample import UNANSWERABLE, ReviewStatus, Sample
from ragmeter.store.database import UtcTime, insert_ignoring, metadata
from ragmeter.store.provenance import erased_by, provenance, provenance_columns
from ragmeter.store.tombstones import Erasure, Tombstones, load_tombstones
from ragmeter.text.language import detect_language
from ragmeter.text.terms import normalise

PAGE_SIZE = 50
_IDS_PER_QUERY = 500
_FACETS = ("app", "question_type", "language", "origin", "difficulty", "persona")
# A review cannot change where a sample came from, or its split.
_FIXED = (
    *("app", "tenant", "scope", "origin", "split", "selection"),
    *("source_interactions", "source_users", "source_time"),
)

samples = Table(
    "samples",
    metadata,
    Column("id", Text, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("created", UtcTime, nullable=False),
    # The distinct users behind a candidate, which orders the queue.
    Column("demand", Integer, nullable=False),
    *(Column(facet, Text) for facet in _FACETS),
    Column("answerable", Boolean, nullable=False),
    # Kept out of the body, so that neither a review nor an undo can move a sample.
    Column("split", Text),
    *provenance_columns(),
    Column("documents", JSON, nullable=False),
    Column("search_text", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("samples_queue", "status", "demand"),
)

# The bodies that reviews replaced, for undo.
sample_history = Table(
    "sample_history",
    metadata,
    Column("sample_id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("body", Text, nullable=False),
)


class UnknownSample(BadInput):
    """No sample has this id."""


class StaleRevision(RagmeterError):
    """The sample changed after the caller read it: read it again."""


class InvalidSample(BadInput):
    """The sample cannot be approved as it is."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("; ".join(finding.message for finding in findings))
        self.findings = findings


@dataclass(frozen=True)
class StoredSample:
    sample: Sample
    revision: int


@dataclass(frozen=True)
class Filters:
    """None matches everything. `text` is looked for in the id, question and reference."""

    status: ReviewStatus | None = None
    app: str | None = None
    tenant: str | None = None
    question_type: str | None = None
    language: str | None = None
    origin: str | None = None
    difficulty: str | None = None
    persona: str | None = None
    answerable: bool | None = None
    text: str | None = None


@dataclass(frozen=True)
class Page:
    samples: list[StoredSample]
    total: int


def add_candidates(connection: Connection, candidates: Iterable[Sample]) -> int:
    """Queues the candidates that are new and not erased, and counts them. Safe to repeat."""
    pending = {"review_status": ReviewStatus.CANDIDATE, "reviewer": None, "review_time": None}
    return len(insert_samples(connection, [each.model_copy(update=pending) for each in candidates]))


def insert_samples(connection: Connection, offered: Sequence[Sample]) -> list[Sample]:
    """Stores samples as they are, and returns those that were neither present nor erased."""
    tombstones = load_tombstones(connection)
    rows = [_columns(sample) for sample in offered]
    taken = {each.sample.id for each in read_samples(connection, [row["id"] for row in rows])}
    added, new_rows = [], []
    first = {"revision": 1, "created": datetime.now(UTC)}
    for sample, row in zip(offered, rows, strict=True):
        if sample.id not in taken and not is_erased(sample, tombstones):
            taken.add(sample.id)
            added.append(sample)
            new_rows.append({**row, **first, "split": sample.split})
    if new_rows:
        connection.execute(insert_ignoring(connection, samples), new_rows)
    return added


def is_erased(sample: Sample, tombstones: Tombstones) -> bool:
    """A sample that no user asked has no source time, and no earlier erasure applies to it."""
    if sample.source_time is None and not sample.source_users:
        return False
    asked = sample.source_time or datetime.min.replace(tzinfo=UTC)
    users: Sequence[str | None] = sample.source_users or [None]
    return any(tombstones.cover(user, sample.tenant, asked) for user in users)


def add_sample(connection: Connection, sample: Sample, reviewer: str) -> StoredSample:
    """Stores an expert's own question. Raises InvalidSample for an approval that breaks a rule."""
    own = {
        "id": sample.id or f"expert-{uuid.uuid4().hex[:12]}",
        "origin": sample.origin or "expert",
        "language": sample.language or detect_language(sample.question),
        "split": None,
    }
    sample = _reviewed(sample.model_copy(update=own), reviewer)
    if not insert_samples(connection, [sample]):
        raise BadInput(f"the id {sample.id} is taken")
    return StoredSample(sample, 1)


def get_sample(connection: Connection, sample_id: str) -> StoredSample:
    """Raises UnknownSample."""
    if "\0" not in sample_id:
        for stored in read_samples(connection, [sample_id]):
            return stored
    raise UnknownSample("no sample has this id")


def read_samples(connection: Connection, ids: Sequence[str]) -> Iterator[StoredSample]:
    for batch in batched(ids, _IDS_PER_QUERY):
        wanted = samples.c.id.in_(batch)
        yield from map(_stored, connection.execute(_BODIES.where(wanted)).all())


def all_samples(connection: Connection, filters: Filters = Filters()) -> list[StoredSample]:
    query = _BODIES.where(*_conditions(filters)).order_by(samples.c.created, samples.c.id)
    return [_stored(row) for row in connection.execute(query)]


def list_samples(
    connection: Connection, filters: Filters, page: int = 1, size: int = PAGE_SIZE
) -> Page:
    """The queue: what most users asked comes first. Pages count from 1."""
    conditions = _conditions(filters)
    total = connection.execute(select(func.count()).select_from(samples).where(*conditions))
    count = total.scalar_one()
    rows = connection.execute(
        _BODIES.where(*conditions)
        .order_by(samples.c.demand.desc(), samples.c.created, samples.c.id)
        .offset(min(max(page - 1, 0) * size, count))
        .limit(size)
    )
    return Page([_stored(row) for row in rows], count)


def count_by_status(connection: Connection, app: str | None = None) -> dict[ReviewStatus, int]:
    query = select(samples.c.status, func.count()).where(*_conditions(Filters(app=app)))
    counts = dict(connection.execute(query.group_by("status")).all())
    return {status: counts.get(status.value, 0) for status in ReviewStatus}


def revisions(connection: Connection) -> dict[str, int]:
    rows = connection.execute(select(samples.c.id, samples.c.revision))
    return {row.id: row.revision for row in rows}


def count_facets(connection: Connection, app: str | None) -> Sequence[Row[*tuple[Any, ...]]]:
    """Each combination of status and facets, with the number of its `samples`."""
    facets = [samples.c[name] for name in ("status", *_FACETS)]
    query = select(*facets, func.count().label("samples")).where(_is_for(app)).group_by(*facets)
    return connection.execute(query).all()


def count_documents(connection: Connection, app: str | None) -> Counter[str]:
    """The approved samples that each document answers."""
    lists = cast(samples.c.documents, Text)
    approved = samples.c.status == ReviewStatus.APPROVED.value
    counts: Counter[str] = Counter()
    query = select(lists, func.count()).where(approved, _is_for(app)).group_by(lists)
    for documents, count in connection.execute(query):
        for document in set(orjson.loads(documents)):
            counts[document] += count
    return counts


def _is_for(app: str | None) -> ColumnElement[bool]:
    """A sample that names no app counts for every app."""
    return true() if app is None else (samples.c.app == app) | samples.c.app.is_(None)


def save_review(
    connection: Connection, sample: Sample, revision: int, reviewer: str
) -> StoredSample:
    """Saves an edit, approval or rejection. Relevant chunks and documents follow the grades.

    Raises UnknownSample, StaleRevision, and InvalidSample for an approval that breaks a rule.
    """
    before = _at_revision(connection, sample.id, revision)
    kept: dict[str, Any] = {name: getattr(before, name) for name in _FIXED}
    if before.machine_drafted:
        kept["machine_drafted"] = sample.reference_answer == before.reference_answer
    stored = _write(connection, _reviewed(sample.model_copy(update=kept), reviewer), revision)
    connection.execute(
        sample_history.insert().values(sample_id=sample.id, revision=revision, body=_body(before))
    )
    return stored


def undo(connection: Connection, sample_id: str, revision: int) -> StoredSample:
    """Takes back the latest review that stands. Raises BadInput if there is none."""
    current = _at_revision(connection, sample_id, revision)
    own = sample_history.c.sample_id == sample_id
    last = connection.execute(
        select(sample_history).where(own).order_by(sample_history.c.revision.desc()).limit(1)
    ).first()
    if last is None:
        raise BadInput("this sample has no review to undo")
    connection.execute(
        sample_history.delete().where(own, sample_history.c.revision == last.revision)
    )
    restored = Sample.model_validate_json(last.body).model_copy(update={"split": current.split})
    return _write(connection, restored, revision)


def save_refreshed(connection: Connection, sample: Sample, revision: int) -> None:
    """Saves what the corpus changed. Undo ends here: older bodies name chunks that are gone."""
    _write(connection, sample, revision)
    connection.execute(sample_history.delete().where(sample_history.c.sample_id == sample.id))


def assign_splits(connection: Connection, splits: dict[str, str]) -> None:
    """Gives a split to the samples that have none."""
    if splits:
        connection.execute(
            samples.update()
            .where(samples.c.id == bindparam("sample"), samples.c.split.is_(None))
            .values(split=bindparam("name")),
            [{"sample": sample, "name": name} for sample, name in splits.items()],
        )


def erase(connection: Connection, erasure: Erasure) -> dict[str, int]:
    theirs = erased_by(samples, erasure)
    connection.execute(
        sample_history.delete().where(
            sample_history.c.sample_id.in_(select(samples.c.id).where(theirs))
        )
    )
    pending = samples.c.status == ReviewStatus.CANDIDATE.value
    return {
        "candidates": connection.execute(samples.delete().where(theirs, pending)).rowcount,
        "samples": connection.execute(samples.delete().where(theirs)).rowcount,
    }


_BODIES = select(samples.c.body, samples.c.split, samples.c.revision)
_STALE = "someone else changed this sample after you opened it: reload it"


def _stored(row: Row[*tuple[Any, ...]]) -> StoredSample:
    sample = Sample.model_validate_json(row.body)
    sample.split = row.split
    return StoredSample(sample, row.revision)


def _body(sample: Sample) -> str:
    return sample.model_dump_json(exclude_defaults=True, exclude={"split"})


def _searchable(text: str) -> str:
    return normalise(text).replace("\0", " ")


def check_labels(sample: Sample) -> None:
    """Raises BadInput if the sample has no id, or a label that a column cannot hold."""
    if not sample.id:
        raise BadInput("a sample needs an id")
    for name in ("id", "tenant", "split", *_FACETS):
        label = getattr(sample, name) or ""
        if len(label) > MAX_LABEL_LENGTH or "\0" in label:
            raise BadInput(f"{name}: at most {MAX_LABEL_LENGTH} characters, none of them NUL")


def _columns(sample: Sample) -> dict[str, Any]:
    check_labels(sample)
    return {
        **{name: getattr(sample, name) for name in ("id", *_FACETS)},
        **provenance(sample.tenant, sample.source_users),
        "status": str(sample.review_status),
        "demand": min(sample.selection.users, 1 << 30) if sample.selection else 0,
        "answerable": sample.expects_answer,
        "documents": sample.relevant_documents,
        "search_text": _searchable(
            f"{sample.id}\n{sample.question}\n{sample.reference_answer or ''}"
        ),
        "body": _body(sample),
    }


def _conditions(filters: Filters) -> list[ColumnElement[bool]]:
    conditions = []
    for field in fields(filters):
        value = getattr(filters, field.name)
        if field.name == "text" and value:
            conditions.append(samples.c.search_text.contains(_searchable(value), autoescape=True))
        elif isinstance(value, bool):
            conditions.append(samples.c[field.name] == value)
        elif value:
            conditions.append(samples.c[field.name] == str(value).replace("\0", " "))
    return conditions


def _at_revision(connection: Connection, sample_id: str, revision: int) -> Sample:
    stored = get_sample(connection, sample_id)
    if stored.revision != revision:
        raise StaleRevision(_STALE)
    return stored.sample


def _write(connection: Connection, sample: Sample, revision: int) -> StoredSample:
    changed = connection.execute(
        samples.update()
        .where(samples.c.id == sample.id, samples.c.revision == revision)
        .values(**_columns(sample), revision=revision + 1)
    )
    if not changed.rowcount:
        raise StaleRevision(_STALE)
    return StoredSample(sample, revision + 1)


def _reviewed(sample: Sample, reviewer: str) -> Sample:
    sample = follow_grades(sample)
    sample.reviewer, sample.review_time = reviewer, datetime.now(UTC)
    sample.answerable = sample.expects_answer
    if not sample.answerable:
        sample.question_type = UNANSWERABLE
    if sample.review_status == ReviewStatus.APPROVED:
        if problems := approval_problems(sample):
            raise InvalidSample(problems)
        sample.likely_false_negatives, sample.review_note = [], None
    return sample
