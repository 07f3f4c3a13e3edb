"""The monitor's tables: one row of state for each app, and the alarms."""

from datetime import UTC, datetime
from typing import Any

import orjson
from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    Select,
    Table,
    Text,
    select,
)

from ragmeter.drift.records import Alarm, Clearance, SeriesState, Summary
from ragmeter.store.database import UtcTime, metadata, upsert

MAX_ALARMS_LISTED = 1000

apps = Table(
    "monitor_apps",
    metadata,
    Column("app", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    # Three JSON documents. Readers need only the small ones, which come first.
    Column("summary", LargeBinary, nullable=False),
    Column("counts", LargeBinary, nullable=False),
    Column("detectors", LargeBinary, nullable=False),
)

alarms = Table(
    "alarms",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("evaluation_id", Text, nullable=False),
    Column("app", Text, nullable=False),
    Column("question_type", Text, nullable=False),
    Column("signal", Text, nullable=False),
    Column("since", UtcTime, nullable=False),
    Column("raised", UtcTime, nullable=False),
    Column("baseline", Double, nullable=False),
    Column("current", Double, nullable=False),
    Column("answers", Integer, nullable=False),
    Column("release", Text),
    Column("cause", Text),
    Column("scorer_version", Text, nullable=False),
    Column("mix_effect", Double),
    Column("quality_effect", Double),
    Column("cleared", UtcTime),
    Column("ending", Text),
    Column("accept_requested", Boolean, nullable=False),
    Index("alarms_by_cleared", "cleared"),
)


class StoredAlarm(Alarm):
    id: int
    accept_requested: bool


_SUMMARY = TypeAdapter(Summary)


def list_alarms(connection: Connection, app: str | None = None) -> list[StoredAlarm]:
    """The open alarms and then the cleared ones, each newest first."""
    query = select(alarms).order_by(alarms.c.cleared.is_not(None), alarms.c.id.desc())
    if app is not None:
        query = query.where(alarms.c.app == app)
    return _alarms(connection, query.limit(MAX_ALARMS_LISTED))


def open_alarms(connection: Connection) -> list[StoredAlarm]:
    query = select(alarms).where(alarms.c.cleared.is_(None)).order_by(alarms.c.id)
    return _alarms(connection, query)


def get_alarm(connection: Connection, id: int) -> StoredAlarm | None:
    return next(iter(_alarms(connection, select(alarms).where(alarms.c.id == id))), None)


def request_accept(connection: Connection, alarm_id: int) -> bool:
    """Asks the monitor to take the new level as the baseline. False if the alarm is not open."""
    is_open = (alarms.c.id == alarm_id) & alarms.c.cleared.is_(None)
    return (
        connection.execute(alarms.update().where(is_open), {"accept_requested": True}).rowcount > 0
    )


def series_states(connection: Connection, app: str) -> list[SeriesState]:
    return [state for summary in summaries(connection, app).values() for state in summary.series]


def traffic_mix(connection: Connection, app: str | None = None) -> dict[str, float]:
    """Each question type's share of the traffic, on both tiers."""
    rows: dict[str, float] = {}
    for summary in summaries(connection, app).values():
        for question_type, count in summary.traffic.items():
            rows[question_type] = rows.get(question_type, 0) + count
    total = sum(rows.values())
    return {question_type: count / total for question_type, count in rows.items() if count}


def summaries(connection: Connection, app: str | None = None) -> dict[str, Summary]:
    query = select(apps.c.app, apps.c.summary).order_by(apps.c.app)
    if app is not None:
        query = query.where(apps.c.app == app)
    return {name: _SUMMARY.validate_json(text) for name, text in connection.execute(query)}


def read_counts(connection: Connection) -> dict[str, bytes]:
    return {row.app: row.counts for row in connection.execute(select(apps.c.app, apps.c.counts))}


def lock_apps(connection: Connection) -> dict[str, int]:
    """Each app's revision. A second monitor, as in a rolling update, waits for the commit."""
    query = select(apps.c.app, apps.c.revision).order_by(apps.c.app).with_for_update()
    return {row.app: row.revision for row in connection.execute(query)}


def load_app(connection: Connection, app: str) -> tuple[bytes, bytes]:
    """The JSON of the app's counts and of its detectors."""
    row = connection.execute(select(apps.c.counts, apps.c.detectors).where(apps.c.app == app)).one()
    return row.counts, row.detectors


def save_app(
    connection: Connection, app: str, revision: int, summary: Summary, counts: Any, detectors: Any
) -> None:
    documents = {"summary": summary, "counts": counts, "detectors": detectors}
    encoded = {
        column: orjson.dumps(document, option=orjson.OPT_NON_STR_KEYS)
        for column, document in documents.items()
    }
    upsert(connection, apps, [{"app": app, "revision": revision, **encoded}])


def record_change(connection: Connection, app: str, change: Alarm | Clearance) -> None:
    if isinstance(change, Alarm):
        connection.execute(alarms.insert(), {**change.model_dump(), "accept_requested": False})
        return
    connection.execute(
        alarms.update()
        .where(
            alarms.c.cleared.is_(None),
            alarms.c.app == app,
            alarms.c.question_type == change.question_type,
            alarms.c.signal == change.signal.value,
            alarms.c.scorer_version == change.scorer_version,
        )
        .values(cleared=datetime.fromtimestamp(change.time, UTC), ending=change.ending.value)
    )


def _alarms(connection: Connection, query: Select[Any]) -> list[StoredAlarm]:
    return [StoredAlarm.model_validate(dict(row)) for row in connection.execute(query).mappings()]
