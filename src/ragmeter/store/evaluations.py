"""Keeps evaluations for a bounded time and size, with the feedback and labels on them."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import Connection, Table, select

from ragmeter.batching import batched
from ragmeter.drift.signals import badness, type_name, weight_of
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import ContextKind, Feedback, Interaction
from ragmeter.settings.retention import RetentionSettings
from ragmeter.store.database import insert_ignoring, upsert
from ragmeter.store.evaluation_counts import add_counts, add_to, prune_counts
from ragmeter.store.evaluation_tables import (
    SIGNALS,
    AnyRow,
    bodies,
    dropped,
    evaluations,
    feedback,
    key_of,
    labels,
    pack,
    unpack,
    usage,
)
from ragmeter.store.tombstones import Erasure, bar_keys, load_tombstones

# What a row takes in the tables and indexes, beside its body.
_ROW_BYTES = 350
_PAGE_BYTES = 4096
_DOCUMENTS_INDEXED = 5
_CHUNK = 1000
# Bounds the time for which one prune holds the write lock.
_CHUNKS_PER_PRUNE = 500
_DAY = 86400
_NO_INTERACTION = Interaction.model_construct(question="")
_DELETABLE = select(*(evaluations.c[name] for name in ("serial", "key", "tier", "size", "stored")))


@dataclass(frozen=True)
class HumanLabel:
    evaluation: Evaluation
    faithful: bool
    reviewer: str
    time: datetime


def insert_new(connection: Connection, offered: Sequence[Evaluation]) -> list[Evaluation]:
    """Stores and returns, in order, those that were neither seen before nor erased."""
    now = time.time()
    fresh: dict[int, Evaluation] = {}
    for evaluation in offered:
        fresh.setdefault(key_of(evaluation.app, evaluation.id), evaluation)
    for key in _dropped_among(connection, list(fresh)):
        del fresh[key]
    tombstones = load_tombstones(connection)
    erased = [key for key, each in fresh.items() if tombstones.cover(*_provenance(each))]
    bar_keys(connection, erased)
    for key in erased:
        del fresh[key]
    if not fresh:
        return []

    packed = {key: pack(evaluation) for key, evaluation in fresh.items()}
    rows = {key: _columns(each, key, len(packed[key]), now) for key, each in fresh.items()}
    insert = insert_ignoring(connection, evaluations).returning(
        evaluations.c.key, evaluations.c.serial
    )
    serials = {row.key: row.serial for row in connection.execute(insert, list(rows.values()))}
    new = [key for key in fresh if key in serials]
    if new:
        connection.execute(
            bodies.insert(), [{"serial": serials[key], "body": packed[key]} for key in new]
        )
        add_counts(connection, [(rows[key], weight_of(fresh[key])) for key in new])
        _add_usage(connection, [(rows[key]["tier"], rows[key]["size"]) for key in new])
    return [fresh[key] for key in new]


def add_feedback(connection: Connection, offered: Sequence[Feedback]) -> list[Feedback]:
    """Stores and returns what is new. It may come before its evaluation, but not outlive it."""
    keys = [key_of(each.app, each.interaction_id) for each in offered]
    gone = _dropped_among(connection, keys)
    fresh: dict[tuple[int, str], Feedback] = {}
    for key, each in zip(keys, offered, strict=True):
        if key not in gone:
            fresh.setdefault((key, each.kind.value), each)
    if not fresh:
        return []
    now = time.time()
    inserted = connection.execute(
        insert_ignoring(connection, feedback).returning(feedback.c.key, feedback.c.kind),
        [
            {"key": key, "kind": kind, "stored": now, "body": each.model_dump_json()}
            for (key, kind), each in fresh.items()
        ],
    )
    return [fresh[key, kind] for key, kind in inserted]


def prune(connection: Connection, retention: RetentionSettings, now: float | None = None) -> int:
    """Deletes what is too old or past the size, and counts the evaluations. Call it each minute."""
    now = now or time.time()
    expiry = now - retention.days * _DAY
    deleted = 0
    for _ in range(_CHUNKS_PER_PRUNE):
        rows = _next_to_prune(connection, expiry, retention.max_megabytes * 1e6)
        if not rows:
            break
        _delete(connection, rows)
        deleted += len(rows)
    connection.execute(feedback.delete().where(feedback.c.stored < expiry))
    forgotten = dropped.c.dropped < int(now - retention.id_days * _DAY)
    connection.execute(dropped.delete().where(forgotten))
    prune_counts(connection, now)
    return deleted


def recent(connection: Connection, limit: int) -> list[Evaluation]:
    """The last ones stored, newest first."""
    query = select(bodies.c.body).order_by(bodies.c.serial.desc()).limit(limit)
    return [unpack(body) for body in connection.scalars(query)]


def set_label(
    connection: Connection, evaluation: Evaluation, faithful: bool | None, reviewer: str
) -> None:
    """Records a person's verdict in place of any earlier one. None takes it back."""
    key = key_of(evaluation.app, evaluation.id)
    if faithful is None:
        connection.execute(labels.delete().where(labels.c.key == key))
        return
    user, tenant, _ = _provenance(evaluation)
    verdict = {"faithful": faithful, "reviewer": reviewer, "labelled": time.time()}
    subject = {"key": key, "user": user, "tenant": tenant, "body": pack(evaluation)}
    upsert(connection, labels, [subject | verdict])


def human_labels(connection: Connection, key: int | None = None) -> list[HumanLabel]:
    """Every label, oldest first, or only the one on the evaluation with this key."""
    query = select(labels).order_by(labels.c.labelled)
    return [
        HumanLabel(
            unpack(row.body), row.faithful, row.reviewer, datetime.fromtimestamp(row.labelled, UTC)
        )
        for row in connection.execute(query if key is None else query.where(labels.c.key == key))
    ]


def erase(connection: Connection, erasure: Erasure) -> dict[str, int]:
    def theirs(table: Table) -> list[Any]:
        named = {"user": erasure.user, "tenant": erasure.tenant}
        return [table.c[name] == value for name, value in named.items() if value is not None]

    rows = connection.execute(_DELETABLE.where(*theirs(evaluations))).all()
    return {
        "evaluations": len(rows),
        "feedback": sum(_delete(connection, chunk) for chunk in batched(rows, _CHUNK)),
        "labels": connection.execute(labels.delete().where(*theirs(labels))).rowcount,
    }


def _provenance(evaluation: Evaluation) -> tuple[str | None, str | None, datetime | None]:
    interaction = evaluation.interaction or _NO_INTERACTION
    user = evaluation.user or interaction.user
    return user, interaction.tenant, evaluation.time or interaction.time


def _columns(evaluation: Evaluation, key: int, body_size: int, now: float) -> dict[str, Any]:
    interaction = evaluation.interaction or _NO_INTERACTION
    user, tenant, asked = _provenance(evaluation)
    documents = dict.fromkeys(
        context.document_id
        for context in interaction.contexts
        if context.document_id and context.kind is ContextKind.RETRIEVED
    )
    listed = orjson.dumps(list(documents)[:_DOCUMENTS_INDEXED]).decode()
    bad = badness(evaluation)
    return {
        "key": key,
        "app": evaluation.app,
        "tier": evaluation.tier.value,
        "question_type": type_name(evaluation.question_type),
        # A sender whose clock runs ahead must not hide its answers in the future.
        "time": min(max(asked.timestamp(), 0), now) if asked else now,
        "stored": now,
        "size": _on_disk(body_size) + len(listed) + _ROW_BYTES,
        "status": evaluation.status.value,
        "release": evaluation.release or interaction.release,
        "tenant": tenant,
        "user": user,
        "language": evaluation.language,
        "diagnosis": evaluation.diagnosis and evaluation.diagnosis.value,
        "documents": listed,
        "leaked": bool(evaluation.leaks),
        "hallucination_probability": evaluation.hallucination_probability,
        **{signal: bad.get(signal) for signal in SIGNALS},
    }


def _on_disk(size: int) -> int:
    """A page holds only whole bodies: one of just over half a page takes all of it."""
    return max(size, _PAGE_BYTES // max(_PAGE_BYTES // (size + 20), 1))


def _dropped_among(connection: Connection, keys: Sequence[int]) -> set[int]:
    return {
        key
        for chunk in batched(keys, _CHUNK)
        for key in connection.scalars(select(dropped.c.key).where(dropped.c.key.in_(chunk)))
    }


def _add_usage(connection: Connection, sizes: Sequence[tuple[str, int]]) -> None:
    by_tier: Counter[str] = Counter()
    for tier, size in sizes:
        by_tier[tier] += size
    add_to(connection, usage, [{"tier": tier, "size": size} for tier, size in by_tier.items()])


def _next_to_prune(connection: Connection, expiry: float, max_bytes: float) -> list[AnyRow]:
    sizes = connection.execute(select(usage).order_by(usage.c.size.desc())).all()
    excess = sum(size for _, size in sizes) - max_bytes
    # The larger tier makes room, so a flood of screened answers leaves the scored ones in place.
    for tier, _ in sizes:
        oldest = _DELETABLE.where(evaluations.c.tier == tier).order_by(evaluations.c.serial)
        rows = []
        for row in connection.execute(oldest.limit(_CHUNK)).all():
            if excess <= 0 and row.stored >= expiry:
                break
            rows.append(row)
            excess -= row.size
        if rows:
            return rows
    return []


def _delete(connection: Connection, rows: Sequence[AnyRow]) -> int:
    """Counts the feedback that went with the rows."""
    serials = [row.serial for row in rows]
    for table in (evaluations, bodies):
        connection.execute(table.delete().where(table.c.serial.in_(serials)))
    _add_usage(connection, [(row.tier, -row.size) for row in rows])
    return bar_keys(connection, [row.key for row in rows])
