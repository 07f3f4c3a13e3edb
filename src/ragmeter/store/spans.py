"""Spans that wait for the rest of their trace."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import orjson
from sqlalchemy import (
    Column,
    Connection,
    Index,
    LargeBinary,
    Table,
    Text,
    and_,
    false,
    or_,
    select,
)

from ragmeter.sdk.steps import Step
from ragmeter.store.database import UtcTime, insert_ignoring, metadata, upsert
from ragmeter.store.tombstones import Erasure

# A trace is `fresh` after each new span, `waiting` once it has been found unfinished, and `done`
# once it has been assembled.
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


def add_steps(connection: Connection, steps: Iterable[tuple[str, Step]], now: datetime) -> None:
    """Takes steps with their traces' ids. One that came before changes nothing."""
    rows = [
        {
            "trace_id": trace_id,
            "id": step.id,
            **{name: _label(step, name) for name in ("user", "tenant")},
            "step": orjson.dumps(step),
        }
        for trace_id, step in steps
    ]
    if rows:
        added = connection.scalars(
            insert_ignoring(connection, spans).returning(spans.c.trace_id), rows
        )
        changed = [{"id": each, "state": "fresh", "last_span_time": now} for each in set(added)]
        upsert(connection, traces, changed)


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
    connection.execute(traces.update().where(traces.c.id.in_(trace_ids)), {"state": "waiting"})


def finish(connection: Connection, trace_ids: Sequence[str]) -> None:
    connection.execute(traces.update().where(traces.c.id.in_(trace_ids)), {"state": "done"})
    connection.execute(spans.update().where(spans.c.trace_id.in_(trace_ids)), _EMPTIED)


def prune(connection: Connection, before: datetime) -> None:
    old = and_(traces.c.state == "done", traces.c.last_span_time < before)
    connection.execute(spans.delete().where(spans.c.trace_id.in_(select(traces.c.id).where(old))))
    connection.execute(traces.delete().where(old))


def erase(connection: Connection, erasure: Erasure) -> dict[str, int]:
    """Empties whole traces, since only one of a trace's spans may name the user or the tenant."""
    named = [
        traces.c.id.in_(select(spans.c.trace_id).where(column == value))
        for column, value in ((spans.c.user, erasure.user), (spans.c.tenant, erasure.tenant))
        if value is not None
    ]
    trace_ids = connection.scalars(
        select(traces.c.id).where(traces.c.state != "done", *named)
    ).all()
    for start in range(0, len(trace_ids), 1000):
        finish(connection, trace_ids[start : start + 1000])
    return {"traces": len(trace_ids)}


def _label(step: Step, name: str) -> str | None:
    # PostgreSQL's text cannot hold NUL. An interaction with such a label is refused later.
    return step.labels[name][1].replace("\0", "") if name in step.labels else None
