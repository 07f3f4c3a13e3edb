"""Remembers erasures, so that a replay of the topics does not undo them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Column, Connection, Integer, Table, Text, select

from ragmeter.batching import batched
from ragmeter.models.interaction import Interaction
from ragmeter.store.database import Database, UtcTime, insert_ignoring, metadata
from ragmeter.store.evaluation_tables import dropped, feedback, key_of

_KEYS_PER_QUERY = 1000

tombstones = Table(
    "tombstones",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("user", Text),
    Column("tenant", Text),
    Column("time", UtcTime, nullable=False),
)


@dataclass(frozen=True)
class Erasure:
    """Whose data goes: a user's, a tenant's, or with both, that user's within that tenant."""

    # The pseudonym, never the app's own id.
    user: str | None = None
    tenant: str | None = None

    def matches(self, user: str | None, tenant: str | None) -> bool:
        return self.user in (None, user) and self.tenant in (None, tenant)


class Tombstones:
    def __init__(self, erased: Iterable[tuple[Erasure, datetime]] = ()) -> None:
        self._times = {(erasure.user, erasure.tenant): time for erasure, time in erased}

    def __len__(self) -> int:
        return len(self._times)

    def cover(self, user: str | None, tenant: str | None, time: datetime | None) -> bool:
        """Whether a record was erased. What the same person asks afterwards is kept."""
        for key in ((user, tenant), (user, None), (None, tenant)):
            erased = self._times.get(key)
            if erased is not None and (time is None or time <= erased):
                return True
        return False


def add_tombstone(connection: Connection, erasure: Erasure, until: datetime | None = None) -> None:
    """Covers records timed up to `until`, by default now. Call it before deleting them."""
    if connection.dialect.name == "postgresql":
        # Waits for writers that have read the old tombstones, whose rows it could not yet delete.
        connection.exec_driver_sql("LOCK TABLE tombstones IN ACCESS EXCLUSIVE MODE")
    row = {"user": erasure.user, "tenant": erasure.tenant, "time": until or datetime.now(UTC)}
    connection.execute(tombstones.insert(), row)


def load_tombstones(connection: Connection) -> Tombstones:
    rows = connection.execute(select(tombstones).order_by(tombstones.c.time))
    return Tombstones((Erasure(row.user, row.tenant), row.time) for row in rows)


def without_erased(database: Database, interactions: Sequence[Interaction]) -> list[Interaction]:
    """Also deletes the feedback on the erased ones, which names no user and was stored at once."""
    with database.read() as connection:
        erased = load_tombstones(connection)
    kept, gone = [], []
    for each in interactions:
        if erased.cover(each.user, each.tenant, each.time):
            gone.append(key_of(each.app, each.id))
        else:
            kept.append(each)
    if gone:
        with database.write() as connection:
            bar_keys(connection, gone)
    return kept


def bar_keys(connection: Connection, keys: Sequence[int]) -> int:
    """Bars these evaluations and their feedback from coming back. Counts the feedback deleted."""
    now, deleted = int(datetime.now(UTC).timestamp()), 0
    for chunk in batched(keys, _KEYS_PER_QUERY):
        rows = [{"key": key, "dropped": now} for key in chunk]
        connection.execute(insert_ignoring(connection, dropped), rows)
        deleted += connection.execute(feedback.delete().where(feedback.c.key.in_(chunk))).rowcount
    return deleted
