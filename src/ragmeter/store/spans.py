"""Spans that wait for the rest of their trace."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson
from sqlalchemy import (
    Column,
    Connection,
    Index,
    LargeBinary,
    Table,
    Text,
    and_,
    bindparam,
    false,
    or_,
    select,
)

from ragmeter.sdk.steps import Step
from ragmeter.store.database import UtcTime, insert_ignoring, metadata, upsert
from ragmeter.store.tombstones import Erasure, load_tombstones

# A trace is `fresh` after each new span, `waiting` once it has been found unfinished, and `done`
# once it has been assembled. One that is `erased` stays so, and keeps no text of further spans.
traces = Table(
    "traces",
    metadata,
    Column("id", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("last_span_time", UtcTime, nullable=False),
    Index("traces_by_state", "state", "last_span_time"),
)
# An assembled span keeps only its ids, by which a repeat is known.
spans = Table(
    "spans",
    metadata,
    Column("trace_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("user", Text),
    Column("tenant", Text),
    Column("step", LargeBinary),
)
_EMPTIED = {"user": None, "tenant": None, "step": None}


@dataclass
class DueTrace:
    id: str
    steps: list[Step]
    expired: bool
    resumed: bool


def add_steps(connection: Connection, steps: Iterable[tuple[str, Step]], now: datetime) -> int:
    """Takes steps with their traces' ids, and counts the traces that it finds to be erased.

    A step that came before changes nothing.
    """
    tombstones = load_tombstones(connection)
    rows, covered = [], set()
    for trace_id, step in steps:
        user, tenant = _label(step, "user"), _label(step, "tenant")
        if tombstones.cover(user, tenant, datetime.fromtimestamp(step.start, UTC)):
            covered.add(trace_id)
        body = {"user": user, "tenant": tenant, "step": orjson.dumps(step)}
        rows.append({"trace_id": trace_id, "id": step.id, **body})
    among = traces.c.id.in_({row["trace_id"] for row in rows})
    erased = set(connection.scalars(select(traces.c.id).where(among, traces.c.state == "erased")))
    unwanted = erased | covered
    if rows := [row for row in rows if row["trace_id"] not in unwanted]:
        added = connection.scalars(
            insert_ignoring(connection, spans).returning(spans.c.trace_id), rows
        )
        changed = [{"id": each, "state": "fresh", "last_span_time": now} for each in set(added)]
        upsert(connection, traces, changed)
    _mark_erased(connection, covered - erased, now)
    return len(covered - erased)


def due_traces(
    connection: Connection, settled: datetime | None, expired: datetime | None, limit: int
) -> list[DueTrace]:
    """Fresh traces with no span since `settled`, and waiting ones with none since `expired`."""
    is_due = or_(
        false(),
        *(
            and_(traces.c.state == state, traces.c.last_span_time <= time)
            for state, time in (("fresh", settled), ("waiting", expired))
            if time
        ),
    )
    due = connection.execute(select(traces).where(is_due).limit(limit)).all()
    bodies: dict[str, list[bytes | None]] = defaultdict(list)
    wanted = spans.c.trace_id.in_([trace.id for trace in due])
    for trace_id, body in connection.execute(select(spans.c.trace_id, spans.c.step).where(wanted)):
        bodies[trace_id].append(body)
    return [
        DueTrace(
            trace.id,
            [Step(**orjson.loads(body)) for body in bodies[trace.id] if body],
            expired=trace.state == "waiting",
            resumed=None in bodies[trace.id],
        )
        for trace in due
    ]


def postpone(connection: Connection, trace_ids: Sequence[str]) -> None:
    _set_state(connection, trace_ids, "waiting")


def finish(connection: Connection, trace_ids: Sequence[str]) -> None:
    _set_state(connection, trace_ids, "done")
    connection.execute(spans.update().where(spans.c.trace_id.in_(trace_ids)), _EMPTIED)


def prune(connection: Connection, before: datetime) -> None:
    old = and_(traces.c.state.in_(("done", "erased")), traces.c.last_span_time < before)
    connection.execute(spans.delete().where(spans.c.trace_id.in_(select(traces.c.id).where(old))))
    connection.execute(traces.delete().where(old))


def erase(connection: Connection, erasure: Erasure) -> dict[str, int]:
    """Takes whole traces, since only one of a trace's spans may name the user or the tenant."""
    named = [
        traces.c.id.in_(select(spans.c.trace_id).where(column == value))
        for column, value in ((spans.c.user, erasure.user), (spans.c.tenant, erasure.tenant))
        if value is not None
    ]
    trace_ids = connection.scalars(select(traces.c.id).where(*named)).all()
    _mark_erased(connection, trace_ids, datetime.now(UTC))
    return {"traces": len(trace_ids)}


def _set_state(connection: Connection, trace_ids: Sequence[str], state: str) -> None:
    chosen = traces.update().where(traces.c.id.in_(trace_ids), traces.c.state != "erased")
    connection.execute(chosen, {"state": state})


def _mark_erased(connection: Connection, trace_ids: Collection[str], now: datetime) -> None:
    if trace_ids:
        rows = [{"id": each, "state": "erased", "last_span_time": now} for each in trace_ids]
        upsert(connection, traces, rows)
        deletion = spans.delete().where(spans.c.trace_id == bindparam("erased"))
        connection.execute(deletion, [{"erased": each} for each in trace_ids])


def _label(step: Step, name: str) -> str | None:
    # PostgreSQL's text cannot hold NUL. An interaction with such a label is refused later.
    return step.labels[name][1].replace("\0", "") if name in step.labels else None
