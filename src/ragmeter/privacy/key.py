"""The key behind placeholders and pseudonyms: where it is kept, and that all services share it."""

import secrets
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from ragmeter.errors import BadInput
from ragmeter.privacy.redactor import Redactor
from ragmeter.settings import Settings

KEY_FILE = "privacy.key"
# The name under which the database keeps the key's fingerprint.
AGREEMENT = "privacy_key"


def open_redactor(settings: Settings) -> Redactor:
    """Uses `privacy.key`, or else the key in the home folder, which the first call makes."""
    given = settings.privacy.key
    return Redactor(given.get_secret_value() if given else _stored_key(settings), settings.privacy)


def existing_redactor(settings: Settings, agreed: str | None) -> Redactor | None:
    """Makes no key. Raises BadInput unless the key has the fingerprint, if there is one."""
    has_key = settings.privacy.key or (settings.home / KEY_FILE).exists()
    redactor = open_redactor(settings) if has_key else None
    if agreed:
        _require_fingerprint(redactor, agreed)
    return redactor


def require_same_key(settings: Settings, redactor: Redactor) -> None:
    """Raises BadInput if the database was first used with another key."""
    # Imported here because file commands redact without a database.
    from ragmeter.store.database import agree, open_database

    with closing(open_database(settings)) as database, database.write() as connection:
        _require_fingerprint(redactor, agree(connection, AGREEMENT, redactor.fingerprint))


def _require_fingerprint(redactor: Redactor | None, agreed: str) -> None:
    if not redactor or redactor.fingerprint != agreed:
        raise BadInput(
            "the stored data was redacted with a privacy key that this process does not have, so "
            "placeholders and pseudonyms would not match: set RAGMETER_PRIVACY__KEY to the key "
            f"of the other services (by default it is in {KEY_FILE} in their home folder)"
        )


def _stored_key(settings: Settings) -> str:
    path = settings.home / KEY_FILE
    try:
        if not path.exists():
            # Services start together. A link appears whole, and only the first one succeeds.
            with tempfile.NamedTemporaryFile(dir=settings.make_home()) as draft:
                Path(draft.name).write_text(secrets.token_urlsafe(32))
                with suppress(FileExistsError):
                    path.hardlink_to(draft.name)
        key = path.read_text().strip()
    except OSError as error:
        raise BadInput(f"cannot keep the privacy key in {path}: {error.strerror}") from None
    if not key:
        raise BadInput(f"{path} is empty: restore the privacy key from a backup")
    return key
