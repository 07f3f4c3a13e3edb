"""Deletes a user's or a tenant's rows from every table, in one transaction."""

from dataclasses import dataclass

from ragmeter.errors import BadInput
from ragmeter.privacy.key import AGREEMENT, KEY_FILE, existing_redactor
from ragmeter.settings import Settings
from ragmeter.store import evaluations, releases, sampler, samples, spans
from ragmeter.store.database import Database, agreed
from ragmeter.store.tombstones import Erasure, add_tombstone

_STORES = (evaluations, spans, sampler, samples, releases)


@dataclass(frozen=True)
class Erased:
    counts: dict[str, int]
    amended_versions: list[str]


def identify(
    settings: Settings, database: Database, user: str | None, tenant: str | None
) -> Erasure:
    """Raises BadInput without the right key: another pseudonym would match nothing."""
    if user is None:
        return Erasure(tenant=tenant)
    with database.read() as connection:
        redactor = existing_redactor(settings, agreed(connection, AGREEMENT))
    if redactor is None:
        raise BadInput(
            "a user cannot be found without the privacy key: set RAGMETER_PRIVACY__KEY, or "
            f"restore {settings.home / KEY_FILE}"
        )
    return Erasure(redactor.pseudonym(user), tenant)


def erase(database: Database, erasure: Erasure, dry_run: bool = False) -> Erased:
    """Leaves a tombstone even if nothing matches, since their records may still be in Kafka."""
    counts: dict[str, int] = {}
    with database.write() as connection:
        add_tombstone(connection, erasure)
        before = releases.list_releases(connection)
        for store in _STORES:
            counts |= store.erase(connection, erasure)
        amended = [each.name for each in releases.list_releases(connection) if each not in before]
        if dry_run:
            connection.rollback()
    return Erased(counts, amended)
