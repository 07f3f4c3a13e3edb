"""Finds stored evaluations. Each query reads a bounded number of rows, however many are stored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import orjson
from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from ragmeter.drift.signals import Signal
from ragmeter.models.base import Label, Record, Time
from ragmeter.models.evaluation import Evaluation, Status, Tier
from ragmeter.models.interaction import Feedback, FeedbackKind
from ragmeter.models.replay import Diagnosis
from ragmeter.store.evaluation_tables import AnyRow, bodies, evaluations, feedback, key_of, unpack
from ragmeter.store.evaluations import human_labels

# How many answers of a tier one query looks through.
SCAN_ROWS = 20_000

_c = evaluations.c
_NEWEST_FIRST = (_c.time.desc(), _c.serial.desc())

# An evaluation's place in the list: its time and its serial.
Place = tuple[float, int]


class Flag(StrEnum):
    UNFAITHFUL = "unfaithful"
    COMPLAINT = "complaint"
    LEAK = "leak"


class AnswerFilters(Record):
    """An absent field matches everything."""

    app: Label
    since: Time | None = None
    until: Time | None = None
    question_type: Label | None = None
    tier: Tier | None = None
    status: Status | None = None
    diagnosis: Diagnosis | None = None
    release: Label | None = None
    tenant: Label | None = None
    user: Label | None = None
    language: Label | None = None
    document: str | None = None
    flag: Flag | None = None


class Answer(Record):
    evaluation: Evaluation
    feedback: list[Feedback]


@dataclass(frozen=True)
class AnswerPage:
    answers: list[Answer]
    # Where to go on. A page can be short, even empty, and still have older answers behind it.
    older: Place | None


def get_answer(connection: Connection, app: str, interaction_id: str) -> Answer | None:
    key = key_of(app, interaction_id)
    rows = connection.execute(select(_c.serial, _c.key).where(_c.key == key)).all()
    answers = _answers(connection, rows) or [
        Answer(evaluation=label.evaluation, feedback=[]) for label in human_labels(connection, key)
    ]
    return answers[0] if answers else None


def list_answers(
    connection: Connection, filters: AnswerFilters, before: Place | None, limit: int
) -> AnswerPage:
    """The newest answers that match."""
    floor = None
    if filters.flag is Flag.LEAK:  # Leaks have an index of their own.
        ranges = [_range(filters, filters.tier, before)]
    else:
        tiers = [filters.tier] if filters.tier else list(Tier)
        ranges = [_range(filters, tier, before) for tier in tiers]
        floor = max(filter(None, (_floor(connection, each) for each in ranges)), default=None)
    query = select(_c.time, _c.serial, _c.key).where(*_matches(filters), *_down_to(floor))
    query = query.order_by(*_NEWEST_FIRST).limit(limit + 1)
    rows = sorted(
        (row for each in ranges for row in connection.execute(query.where(*each))), reverse=True
    )
    older = (rows[limit - 1].time, rows[limit - 1].serial) if len(rows) > limit else floor
    return AnswerPage(_answers(connection, rows[:limit]), older)


def worst_answers(
    connection: Connection, filters: AnswerFilters, signal: Signal, limit: int
) -> list[Answer]:
    """The worst on this signal among the latest answers, each question once."""
    scanned = _range(filters, _tier_of(signal), None)
    ranking = [_c[signal].desc(), *_NEWEST_FIRST]
    if signal in (Signal.FAITHFULNESS, Signal.SCREEN_WARNING):
        ranking.insert(1, _c.hallucination_probability.desc().nulls_last())
    rows = connection.execute(
        select(_c.serial, _c.key)
        .where(*scanned, *_down_to(_floor(connection, scanned)), _c[signal] >= 0.5)
        .order_by(*ranking)
        .limit(limit * 5)
    )
    distinct: dict[str, Answer] = {}
    for answer in _answers(connection, rows.all()):
        interaction = answer.evaluation.interaction
        distinct.setdefault(interaction.question if interaction else answer.evaluation.id, answer)
    return list(distinct.values())[:limit]


def worst_first(connection: Connection, limit: int) -> list[Answer]:
    """For a report's store: unlike the other queries, it reads every row."""
    is_fine = func.coalesce(_c.diagnosis, Diagnosis.OK.value) == Diagnosis.OK.value
    ranking = (
        _c.leaked.desc(),
        func.coalesce(_c.faithfulness, _c.screen_warning, 0).desc(),
        is_fine & (_c.status != Status.ERROR.value),
        _c.hallucination_probability.desc(),
        _c.serial,
    )
    rows = connection.execute(select(_c.serial, _c.key).order_by(*ranking).limit(limit))
    return _answers(connection, rows.all())


def latest_facets(
    connection: Connection, filters: AnswerFilters, signal: Signal, limit: int
) -> Sequence[AnyRow]:
    """Where the latest answers came from, newest first, and how `bad` each is on the signal."""
    return connection.execute(
        select(_c.time, _c[signal].label("bad"), _c.diagnosis, _c.documents)
        .add_columns(_c.question_type, _c.release, _c.tenant, _c.language)
        .where(*_range(filters, _tier_of(signal), None))
        .order_by(*_NEWEST_FIRST)
        .limit(limit)
    ).all()


def _tier_of(signal: Signal) -> Tier:
    return Tier.SCREEN if signal is Signal.SCREEN_WARNING else Tier.FULL


def _range(
    filters: AnswerFilters, tier: Tier | None, before: Place | None
) -> list[ColumnElement[bool]]:
    """The conditions that an index answers."""
    conditions = [_c.app == filters.app]
    if tier:
        conditions.append(_c.tier == tier.value)
    if filters.question_type:
        conditions.append(_c.question_type == filters.question_type)
    if filters.since:
        conditions.append(_c.time >= filters.since.timestamp())
    # SQLite seeks by the first bound that it meets, so the tighter one comes first.
    if before:
        conditions += _c.time <= before[0], (_c.time < before[0]) | (_c.serial < before[1])
    if filters.until:
        conditions.append(_c.time < filters.until.timestamp())
    return conditions


def _floor(connection: Connection, scanned: list[ColumnElement[bool]]) -> Place | None:
    """The place at which a scan of the range must stop, if the range is that long."""
    query = select(_c.time, _c.serial).where(*scanned).order_by(*_NEWEST_FIRST)
    row = connection.execute(query.offset(SCAN_ROWS - 1).limit(1)).first()
    return (row.time, row.serial) if row else None


def _down_to(floor: Place | None) -> list[ColumnElement[bool]]:
    return [_c.time >= floor[0], (_c.time > floor[0]) | (_c.serial >= floor[1])] if floor else []


def _matches(filters: AnswerFilters) -> list[ColumnElement[bool]]:
    names = {"status", "diagnosis", "release", "tenant", "user", "language"}
    wanted = filters.model_dump(mode="json", include=names, exclude_none=True)
    conditions = [_c[name] == value for name, value in wanted.items()]
    if filters.document:
        quoted = orjson.dumps(filters.document).decode()
        conditions.append(_c.documents.contains(quoted, autoescape=True))
    if filters.flag is Flag.UNFAITHFUL:
        conditions.append((_c.faithfulness >= 0.5) | (_c.screen_warning >= 0.5))
    elif filters.flag is Flag.LEAK:
        conditions.append(_c.leaked == true())
    elif filters.flag is Flag.COMPLAINT:
        unhappy = feedback.c.kind != FeedbackKind.THUMBS_UP.value
        conditions.append(exists().where(feedback.c.key == _c.key, unhappy))
    return conditions


def _answers(connection: Connection, rows: Sequence[AnyRow]) -> list[Answer]:
    packed = connection.execute(select(bodies).where(bodies.c.serial.in_(r.serial for r in rows)))
    body_of = {row.serial: row.body for row in packed}
    heard = defaultdict(list)
    for row in connection.execute(select(feedback).where(feedback.c.key.in_(r.key for r in rows))):
        heard[row.key].append(Feedback.model_validate_json(row.body))
    # On PostgreSQL a row may be pruned between two statements.
    return [
        Answer(evaluation=unpack(body_of[row.serial]), feedback=heard[row.key])
        for row in rows
        if row.serial in body_of
    ]
