import pkgutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module

import pytest
from pydantic import SecretStr
from sqlalchemy import inspect

import ragmeter.store
from ragmeter.errors import BadInput, Unavailable
from ragmeter.store.database import agree, connect, metadata, open_database
from ragmeter.store.migrate import migrate, revisions
from tests.support import free_port, make_settings


@pytest.fixture(params=["sqlite", "postgresql"])
def empty(request, tmp_path_factory):
    """Makes the settings of a database that has no tables."""

    def make():
        settings = make_settings(tmp_path_factory.mktemp("home"))
        if request.param == "postgresql":
            settings.database = SecretStr(request.getfixturevalue("postgres").new_database())
        return settings

    return make


def schema(connection):
    """All that the database says of its tables: Alembic's comparison skips keys and predicates."""
    inspector = inspect(connection)

    def plain(entries):
        return sorted(repr(sorted(map(flat, entry.items()))) for entry in entries)

    def flat(item):
        name, value = item
        return name, str({k: str(v) for k, v in value.items()} if type(value) is dict else value)

    return {
        table: [
            plain(inspector.get_columns(table)),
            plain(inspector.get_indexes(table)),
            plain(inspector.get_unique_constraints(table)),
            plain(inspector.get_foreign_keys(table)),
            plain(inspector.get_check_constraints(table)),
            inspector.get_pk_constraint(table)["constrained_columns"],
            connection.dialect.name == "sqlite" and inspector.get_table_options(table),
        ]
        for table in inspector.get_table_names()
        if table != "alembic_version"
    }


def test_migrating_from_the_first_schema_gives_the_declared_tables_and_keeps_rows(empty):
    for module in pkgutil.iter_modules(ragmeter.store.__path__):
        import_module(f"ragmeter.store.{module.name}")
    with closing(connect(empty())) as database, database.write() as connection:
        metadata.create_all(connection)
        declared = schema(connection)
    assert declared.keys() == metadata.tables.keys()

    settings = empty()
    with closing(connect(settings)) as database, database.write() as connection:
        migrate(connection, revisions()[0])
        assert schema(connection).keys() == {"agreements", "tombstones"}
        agree(connection, "name", "first")
    with closing(open_database(settings)) as database, database.write() as connection:
        assert schema(connection) == declared
        assert agree(connection, "name", "second") == "first"


def test_services_that_start_together_migrate_once(empty):
    with ThreadPoolExecutor(4) as threads:
        for database in threads.map(open_database, [empty()] * 4):
            with closing(database), database.read() as connection:
                versions = connection.exec_driver_sql("SELECT * FROM alembic_version").all()
                assert versions == [(revisions()[-1],)]


def test_a_newer_schema_is_refused(settings, database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(BadInput, match="newer ragmeter"):
        open_database(settings)


def test_a_damaged_file_or_a_server_that_is_down_is_named_without_the_password(settings):
    settings.make_home()
    settings.sqlite_file.write_text("no database " * 100)
    with pytest.raises(Unavailable, match="not a database"):
        open_database(settings)
    settings.database = SecretStr(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/ragmeter")
    with pytest.raises(Unavailable, match="connection") as failure:
        open_database(settings)
    assert "hunter2" not in str(failure.value)
