"""The database, and the key that its text was redacted with."""

from collections.abc import Iterator
from contextlib import closing

from sqlalchemy import inspect

from ragmeter.doctor.findings import error, ok, warning
from ragmeter.doctor.traffic import RECENT_ANSWERS, check_fields
from ragmeter.errors import BadInput
from ragmeter.models.finding import Finding
from ragmeter.privacy import Redactor
from ragmeter.privacy.key import AGREEMENT, KEY_FILE, existing_redactor
from ragmeter.settings import Settings
from ragmeter.store.database import agreed, agreements, connect
from ragmeter.store.evaluations import recent
from ragmeter.store.migrate import is_current


def check_state(settings: Settings) -> Iterator[Finding]:
    fingerprint, evaluations = None, []
    if not settings.has_database:
        yield ok("database", f"{settings.sqlite_file} will be made at first use")
    else:
        with closing(connect(settings)) as database, database.read() as connection:
            url = database.engine.url
            place = f"PostgreSQL, {url.database}" if settings.database else str(url.database)
            if inspect(connection).has_table(agreements.name):
                fingerprint = agreed(connection, AGREEMENT)
            if is_current(connection):
                evaluations = recent(connection, RECENT_ANSWERS)
                yield ok("database", place)
            else:
                yield ok("database", f"{place}; the next start brings its schema up to date")
    yield _check_key(settings, fingerprint)
    yield from check_fields(evaluations)


def _check_key(settings: Settings, fingerprint: str | None) -> Finding:
    try:
        Redactor("to compile the patterns", settings.privacy)
        redactor = existing_redactor(settings, fingerprint)
    except BadInput as cause:
        return error("privacy_key", str(cause))
    file = settings.home / KEY_FILE
    if redactor is None:
        return ok("privacy_key", f"{file} will be made at first use")
    if not settings.privacy.key and file.stat().st_mode & 0o077:
        return warning("privacy_key", f"other users may read {file}: chmod 600 it")
    source = "privacy.key of the settings" if settings.privacy.key else str(file)
    return ok("privacy_key", f"{source} matches the stored data" if fingerprint else source)
