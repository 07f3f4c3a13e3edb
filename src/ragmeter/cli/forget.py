import asyncio
import math
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import typer
from pydantic import TypeAdapter, ValidationError

from ragmeter.cli.options import FormatOption
from ragmeter.cli.output import Format, print_table, printable, say, write_jsonl
from ragmeter.erasure.copies import days_kept
from ragmeter.erasure.stored import erase, identify
from ragmeter.errors import BadInput, RagmeterError, Unavailable
from ragmeter.models.base import Label, describe
from ragmeter.settings import Settings, load_settings
from ragmeter.store.database import Database, open_database

_CENTURY_DAYS = 36_500


def command(
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="The user's id, as your app sent it.")
    ] = None,
    tenant: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The tenant. With --user, only that user in it."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go, and change nothing.")
    ] = False,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Erase a user's or a tenant's data, and print a receipt. Exits with 1 if nothing matches."""
    _check_ids(user, tenant)
    settings = load_settings()
    if not settings.has_database:
        raise RagmeterError(f"nothing matched: {settings.home} has no database (see RAGMETER_HOME)")
    with closing(open_database(settings)) as database:
        erasure = identify(settings, database, user, tenant)
        erased = erase(database, erasure, dry_run)
        now = datetime.now(UTC).replace(microsecond=0)
        expiry, on_kafka = _kafka_expiry(settings, now)
        receipt = {
            "time": now,
            "user": erasure.user,
            "tenant": erasure.tenant,
            "dry_run": dry_run,
            "erased": {name.replace(" ", "_"): count for name, count in erased.counts.items()},
            "amended_versions": erased.amended_versions,
            "kafka_expiry": expiry,
            "notes": [on_kafka, *_what_remains(settings, tenant if user is None else None)],
        }
        _print(receipt, output_format)
        if not dry_run and settings.database is None:
            _scrub(database)
    if not any(erased.counts.values()):
        pending = "" if dry_run else "; whatever of theirs still waits in Kafka will be dropped"
        say(f"nothing matched{pending}")
        raise typer.Exit(1)


def _check_ids(user: str | None, tenant: str | None) -> None:
    if user is None and tenant is None:
        raise BadInput("say whose data to erase: --user ID, --tenant ID, or both")
    for option, value in (("--user", user), ("--tenant", tenant)):
        # An unset shell variable must not turn one user into their whole tenant.
        if value == "":
            raise BadInput(f"{option} is empty")
        try:
            TypeAdapter(Label | None).validate_python(value)
        except ValidationError as error:
            raise BadInput(f"{option}: {describe(error)}") from None


def _kafka_expiry(settings: Settings, now: datetime) -> tuple[datetime | None, str]:
    try:
        days = max(asyncio.run(days_kept(settings)).values(), default=0)
        basis = ""
    except (RagmeterError, OSError):
        days = settings.kafka.retention_days + min(settings.kafka.retention_days, 1)
        basis = (
            " Kafka could not be asked, so this goes by kafka.retention_days. A stopped broker "
            "deletes nothing until it starts."
        )
    if days > _CENTURY_DAYS:
        return None, "The redacted copies in Kafka never expire: set retention.ms on its topics."
    expiry = now + timedelta(minutes=math.ceil(days * 1440))
    return expiry, f"The redacted copies in Kafka expire by {expiry:%Y-%m-%d %H:%M} UTC.{basis}"


def _what_remains(settings: Settings, tenant: str | None) -> list[str]:
    notes = ["Exports, reports, run files and backups are not recalled."]
    if settings.database is not None:
        notes.append("PostgreSQL keeps deleted rows on disk until it reuses their space.")
    if tenant:
        notes.append("The tenant's documents stay in the corpus.")
    return notes


def _scrub(database: Database) -> None:
    try:
        database.scrub()
    except Unavailable as error:
        raise Unavailable(
            f"the rows are deleted, but their text may linger in the file: {error}. Run the "
            "command again; it needs free disk space of twice the database's size"
        ) from None


def _print(receipt: dict[str, Any], output_format: Format) -> None:
    if output_format is Format.JSONL:
        write_jsonl([{name: value for name, value in receipt.items() if value is not None}])
        return
    whose = " in ".join(f"{name} {receipt[name]}" for name in ("user", "tenant") if receipt[name])
    verb = "Dry run: would erase" if receipt["dry_run"] else "Erased"
    print_table(
        ["what", "count"],
        [(name.replace("_", " "), count) for name, count in receipt["erased"].items()],
        f"{verb} {whose} at {receipt['time']:%Y-%m-%d %H:%M} UTC",
    )
    if versions := receipt["amended_versions"]:
        print(printable(f"Versions that lose samples and are amended: {', '.join(versions)}."))
    print(*receipt["notes"], sep="\n")
