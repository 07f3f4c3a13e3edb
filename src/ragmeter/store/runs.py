"""Uses of a test split, and the LLM judge's spending and cache. None of it is users' text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import BigInteger, Column, Connection, Date, Float, Integer, Table, Text, select

from ragmeter.store.database import Database, UtcTime, insert_ignoring, metadata, upsert

_JUDGEMENTS_KEPT = timedelta(days=30)

test_split_uses = Table(
    "test_split_uses",
    metadata,
    Column("id", Integer, primary_key=True),
    # The fingerprints of the samples, between spaces.
    Column("samples", Text, nullable=False),
    Column("time", UtcTime, nullable=False),
    Column("system", Text, nullable=False),
)
llm_spending = Table(
    "llm_spending",
    metadata,
    Column("day", Date, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
)
judgements = Table(
    "judgements",
    metadata,
    # A hash of the judge's version, the metric and the texts.
    Column("key", Text, primary_key=True),
    Column("time", UtcTime, nullable=False, index=True),
    # Null where the judge found that the metric does not apply.
    Column("score", Float),
)


@dataclass(frozen=True)
class SplitUse:
    time: datetime
    system: str


def record_test_use(connection: Connection, fingerprints: set[str], system: str) -> list[SplitUse]:
    """Every use of any of these samples, ending with this one: a split that grows is not new."""
    use = {"samples": " ".join(fingerprints), "time": datetime.now(UTC), "system": system}
    connection.execute(test_split_uses.insert(), use)
    return [
        SplitUse(row.time, row.system)
        for row in connection.execute(select(test_split_uses).order_by(test_split_uses.c.id))
        if not fingerprints.isdisjoint(row.samples.split())
    ]


def load_judgements(connection: Connection, keys: Sequence[str]) -> dict[str, float | None]:
    found = select(judgements.c.key, judgements.c.score).where(judgements.c.key.in_(keys))
    return {row.key: row.score for row in connection.execute(found)}


def save_judgements(connection: Connection, scores: Mapping[str, float | None]) -> None:
    now = datetime.now(UTC)
    rows = [{"key": key, "time": now, "score": score} for key, score in sorted(scores.items())]
    upsert(connection, judgements, rows)
    connection.execute(judgements.delete().where(judgements.c.time < now - _JUDGEMENTS_KEPT))


class SharedLedger:
    """The LLM's tokens by day, so that one cap holds across replicas and restarts."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def spend(self, day: date, tokens: int, cap: int | None = None) -> bool:
        total = llm_spending.c.tokens + tokens
        addition = llm_spending.update().where(llm_spending.c.day == day).values(tokens=total)
        with self._database.write() as connection:
            connection.execute(insert_ignoring(connection, llm_spending), {"day": day, "tokens": 0})
            changed = connection.execute(addition if cap is None else addition.where(total <= cap))
            return changed.rowcount > 0
