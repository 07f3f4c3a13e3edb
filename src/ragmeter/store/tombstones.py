"""Remembers erasures, so that a replay of the topics does not undo them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Column, Connection, Integer, Table, Text, select

from ragmeter.models.interaction import Interaction
from ragmeter.store.database import Database, UtcTime, metadata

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
    with database.read() as connection:
        erased = load_tombstones(connection)
    return [each for each in interactions if not erased.cover(each.user, each.tenant, each.time)]
