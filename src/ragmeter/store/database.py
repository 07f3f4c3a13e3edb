"""Connections, transactions and the statements that differ between the two databases."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    URL,
    Column,
    Connection,
    DateTime,
    Dialect,
    Engine,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    create_engine,
    event,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError, OperationalError

from ragmeter.errors import BadInput, Unavailable
from ragmeter.settings import Settings
from ragmeter.store.migrate import is_current, migrate

_BUSY_SECONDS = 30

metadata = MetaData()

# Values that every service must share, such as the fingerprint of the redaction key.
agreements = Table(
    "agreements",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)


class UtcTime(TypeDecorator[datetime]):
    """An aware time, which SQLite would otherwise give back naive."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Database:
    """Both kinds of transaction raise Unavailable when the database is down or stays busy."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """Commits at the end. It holds SQLite's one write lock: make no RPC inside it."""
        return self._transaction("BEGIN IMMEDIATE")

    def scrub(self) -> None:
        """Rewrites SQLite's file and empties its log, so that neither holds deleted rows.

        `secure_delete` alone misses the copies that a page keeps of rows that moved out of it.
        """
        with self._transaction(None) as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise Unavailable("another program keeps reading the database")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, sqlite_begin: str | None) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                if sqlite_begin and connection.dialect.name == "sqlite":
                    connection.exec_driver_sql(sqlite_begin)
                yield connection
        except (DatabaseError, InterfaceError) as error:
            # A damaged SQLite file raises the base class. Other subclasses are faults of ours.
            is_outage = isinstance(error, OperationalError | InterfaceError)
            if not is_outage and type(error) is not DatabaseError:
                raise
            cause = str(error.orig).partition("\n")[0]
            raise Unavailable(f"the database failed: {cause}") from error


def open_database(settings: Settings) -> Database:
    """Connects, and brings the schema up to date."""
    database = connect(settings)
    with database.read() as connection:
        if is_current(connection):
            return database
    with database.write() as connection:
        migrate(connection)
    return database


def connect(settings: Settings) -> Database:
    """Leaves the schema as it is."""
    return Database(_engine(settings))


def _engine(settings: Settings) -> Engine:
    # Hidden parameters keep users' text out of error messages and logs.
    if settings.database is None:
        settings.make_home()
        url = URL.create("sqlite", database=str(settings.sqlite_file))
        options = {"timeout": _BUSY_SECONDS, "isolation_level": None}
        engine = create_engine(url, hide_parameters=True, connect_args=options)
        event.listen(engine, "connect", lambda connection, _: _prepare(connection, url))
        return engine
    try:
        url = make_url(settings.database.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise BadInput("the setting `database` must look like postgresql://user:password@host/name")
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        connect_args={"connect_timeout": 10},
    )


def _prepare(connection: Any, url: URL) -> None:
    from filelock import FileLock

    # The switch to WAL ignores the busy timeout, so processes that start together take turns.
    with FileLock(f"{url.database}.lock"):
        connection.execute("PRAGMA journal_mode=WAL")
    # Offsets are committed after the transaction, and erased text must not linger in free pages.
    for pragma in ("synchronous=FULL", "secure_delete=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def dialect_insert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_update` and `excluded`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def insert_ignoring(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that skips rows whose key is taken."""
    return dialect_insert(connection, table).on_conflict_do_nothing()


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows, or overwrites the given columns of those whose primary key is taken."""
    if rows:
        insert = dialect_insert(connection, table)
        keys = table.primary_key.columns.keys()
        changes = {name: insert.excluded[name] for name in rows[0] if name not in keys}
        connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=changes), rows)


def agree(connection: Connection, name: str, value: str) -> str:
    """The value that was first stored under the name: this one, if there was none."""
    connection.execute(insert_ignoring(connection, agreements), {"name": name, "value": value})
    return str(agreed(connection, name))


def agreed(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(select(agreements.c.value).filter_by(name=name))
    return value
