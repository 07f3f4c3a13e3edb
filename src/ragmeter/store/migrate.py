"""Brings a database of any earlier schema up to date."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from ragmeter.errors import BadInput

_MIGRATIONS = Path(__file__).with_name("migrations")
_ADVISORY_LOCK = 0x7261676D


def revisions() -> list[str]:
    """Oldest first. A revision is the number that its file's name begins with."""
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def is_current(connection: Connection) -> bool:
    """Spares most starts the import of Alembic."""
    if not inspect(connection).has_table("alembic_version"):
        return False
    stored = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if stored and stored not in revisions():
        raise BadInput(f"a newer ragmeter wrote this database (schema {stored}): upgrade this one")
    return stored == revisions()[-1]


def migrate(connection: Connection, revision: str = "head") -> None:
    """Call it in a write transaction: services that start together then migrate once."""
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
