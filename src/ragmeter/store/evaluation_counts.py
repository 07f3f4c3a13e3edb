"""Sums of evaluations over time, at three resolutions. They hold no text of a user."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, case, func, select

from ragmeter.drift.signals import Signal
from ragmeter.models.evaluation import Status, Tier
from ragmeter.store.database import dialect_insert
from ragmeter.store.evaluation_tables import (
    DIAGNOSIS_SUMS,
    SIGNAL_SUMS,
    SUMS,
    AnyRow,
    counts,
    evaluations,
    sightings,
)

WIDTHS = (10, 300, 3600)
# Of each width, back from an app's latest evaluation: 6 hours, 7.5 days and 90 days.
BUCKETS_KEPT = 2160
_NOTHING = dict.fromkeys(SUMS, 0.0)


@dataclass(frozen=True)
class Window:
    """A span of one app's time, from `start` up to `end`, on the edges of its buckets."""

    app: str
    start: int
    end: int
    width: int


def add_counts(connection: Connection, weighted: Iterable[tuple[Mapping[str, Any], float]]) -> None:
    """Counts rows of the evaluations table, each with the answers that it stands for."""
    buckets: dict[tuple[str, int, int, str], dict[str, float]] = defaultdict(_NOTHING.copy)
    seen: dict[tuple[str, str], list[float]] = defaultdict(list)
    for row, weight in weighted:
        seen[row["app"], row["release"] or ""].append(row["time"])
        amounts = _amounts(row, weight)
        for width in WIDTHS:
            start = int(row["time"] // width) * width
            sums = buckets[row["app"], width, start, row["question_type"]]
            for name, amount in amounts:
                sums[name] += amount
    keys = counts.primary_key.columns.keys()
    add_to(
        connection,
        counts,
        [dict(zip(keys, key, strict=True), **sums) for key, sums in buckets.items()],
    )
    _add_sightings(connection, seen)


def add_to(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Adds each row's numbers to those under its primary key."""
    insert = dialect_insert(connection, table)
    sums = {c.name: c + insert.excluded[c.name] for c in table.columns if not c.primary_key}
    connection.execute(
        insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=sums), rows
    )


def _amounts(row: Mapping[str, Any], weight: float) -> list[tuple[str, float]]:
    amounts: list[tuple[str, float]] = [
        ("answers", 1),
        ("full_answers", row["tier"] == Tier.FULL),
        ("leaks", row["leaked"]),
        ("errors", row["status"] == Status.ERROR),
    ]
    for signal, (count, weights, bad) in SIGNAL_SUMS.items():
        if row[signal] is not None:
            amounts += (count, 1), (weights, weight), (bad, weight * row[signal])
    if row["diagnosis"]:
        amounts.append((DIAGNOSIS_SUMS[row["diagnosis"]], weight))
    return amounts


def _add_sightings(connection: Connection, seen: Mapping[tuple[str, str], list[float]]) -> None:
    insert = dialect_insert(connection, sightings)
    old, new = sightings.c, insert.excluded
    widened = {
        "earliest": case((new.earliest < old.earliest, new.earliest), else_=old.earliest),
        "latest": case((new.latest > old.latest, new.latest), else_=old.latest),
    }
    connection.execute(
        insert.on_conflict_do_update(index_elements=["app", "release"], set_=widened),
        [
            {"app": app, "release": release, "earliest": min(times), "latest": max(times)}
            for (app, release), times in seen.items()
        ],
    )


def prune_counts(connection: Connection, now: float) -> None:
    for app, (_, latest) in app_spans(connection).items():
        is_gone = latest < now - WIDTHS[-1] * BUCKETS_KEPT and not connection.scalar(
            select(evaluations.c.serial).where(evaluations.c.app == app).limit(1)
        )
        for width in WIDTHS:
            before = now if is_gone else latest - width * (BUCKETS_KEPT + 1)
            own = (counts.c.app == app) & (counts.c.width == width)
            connection.execute(counts.delete().where(own, counts.c.start < int(before)))
        connection.execute(
            sightings.delete().where(sightings.c.app == app, sightings.c.latest < before)
        )


def app_spans(connection: Connection) -> dict[str, tuple[float, float]]:
    """The times of each app's first and latest evaluation."""
    query = select(sightings.c.app, func.min(sightings.c.earliest), func.max(sightings.c.latest))
    rows = connection.execute(query.group_by(sightings.c.app).order_by(sightings.c.app))
    return {app: (earliest, latest) for app, earliest, latest in rows}


def new_releases(connection: Connection, window: Window, limit: int) -> list[tuple[str, float]]:
    """The latest releases that began in the window, oldest first."""
    rows = connection.execute(
        select(sightings.c.release, sightings.c.earliest)
        .where(sightings.c.app == window.app, sightings.c.release != "")
        .where(sightings.c.earliest.between(window.start, window.end))
        .order_by(sightings.c.earliest.desc())
        .limit(limit)
    )
    return [(release, time) for release, time in rows][::-1]


def totals_by_type(connection: Connection, window: Window) -> dict[str, dict[str, float]]:
    """Every sum over the window, for each question type, the commonest first."""
    rows = connection.execute(
        select(counts.c.question_type, *(func.sum(counts.c[name]) for name in SUMS))
        .where(*_within(window))
        .group_by(counts.c.question_type)
        .order_by(func.sum(counts.c.answers).desc(), counts.c.question_type)
    )
    return {name: dict(zip(SUMS, sums, strict=True)) for name, *sums in rows}


def signal_buckets(
    connection: Connection, window: Window, signal: Signal, question_type: str | None
) -> Sequence[AnyRow]:
    """Each bucket's start, and the signal's count, weight and badness. None is every type."""
    query = select(counts.c.start, *(func.sum(counts.c[name]) for name in SIGNAL_SUMS[signal]))
    if question_type is not None:
        query = query.where(counts.c.question_type == question_type)
    return connection.execute(query.where(*_within(window)).group_by(counts.c.start)).all()


def _within(window: Window) -> list[ColumnElement[bool]]:
    return [
        counts.c.app == window.app,
        counts.c.width == window.width,
        counts.c.start >= window.start,
        counts.c.start < window.end,
    ]
