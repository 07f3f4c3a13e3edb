import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ragmeter.batching import batched
from ragmeter.cli.options import EncodingOption, FormatOption, MapOption
from ragmeter.cli.output import BadRows, Format, progress, say, write_jsonl
from ragmeter.errors import BadInput, Unavailable
from ragmeter.formats import BadRow
from ragmeter.formats.reader import check_mapping, numbered_records
from ragmeter.models.interaction import Interaction, Traffic
from ragmeter.sdk.transport import Receipt, Transport
from ragmeter.settings import load_settings

_ROWS_AT_ONCE = 250
_FIRST_WAIT_SECONDS = 3
_OUTAGE_SECONDS = 120


def command(
    file: Annotated[Path, typer.Argument(help="Interactions: JSONL, JSON, CSV, TSV or Parquet.")],
    backfill: Annotated[
        bool, typer.Option("--backfill", help="Old logs: build the baselines, and never page.")
    ] = False,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Stream a file of interactions to the logger. Sending a file again counts nothing twice."""
    settings, bad_rows = load_settings(), BadRows()
    token = settings.access.send_token
    transport = Transport(
        settings.logger_url, token.get_secret_value() if token else None, settings.access.ca_file
    )
    as_fields = _preparer(file, backfill)
    check_mapping(file, encoding, mapping)
    rows = progress(numbered_records(file, Interaction, bad_rows, encoding, mapping), "Sending")
    sent, keys = 0, set()
    for batch in batched(rows, _ROWS_AT_ONCE):
        receipt = _deliver(transport, [as_fields(*row) for row in batch], sent)
        refused = dict(receipt.refusals)
        for position, (number, interaction) in enumerate(batch):
            if position in refused:
                bad_rows(BadRow(f"{file}, row {number}", refused[position]))
            else:
                keys.add(hash((interaction.app, interaction.id)))
        sent += len(receipt.ids)
    if not sent and not bad_rows.count:
        raise BadInput(f"{file} holds no interactions")
    if output_format is Format.JSONL:
        write_jsonl([{"sent": sent, "left_out": bad_rows.count, "repeated": sent - len(keys)}])
    else:
        print(f"Sent {sent:,} interaction{'' if sent == 1 else 's'}.", flush=True)
    if sent > len(keys):
        say(f"Rows that repeat an earlier id: {sent - len(keys):,}. Each id is counted once.")
    bad_rows.finish()


def _preparer(file: Path, backfill: bool) -> Callable[[int, Interaction], dict[str, Any]]:
    """A missing id names the file and the row. A hash of the text could reveal what is redacted."""
    try:
        status = file.stat()
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from None
    identity = repr((file.resolve(), status.st_size, status.st_mtime_ns)).encode()
    prefix = hashlib.sha256(identity).hexdigest()[:12]

    def as_fields(number: int, interaction: Interaction) -> dict[str, Any]:
        interaction.id = interaction.id or f"{prefix}-{number}"
        if backfill and interaction.traffic is Traffic.LIVE:
            interaction.traffic = Traffic.BACKFILL
        return interaction.model_dump(mode="json", exclude_defaults=True)

    return as_fields


def _deliver(transport: Transport, batch: Sequence[dict[str, Any]], sent: int) -> Receipt:
    """Sits out a restart of the logger, but does not keep a user waiting who never started it."""
    deadline = time.monotonic() + (_OUTAGE_SECONDS if sent else _FIRST_WAIT_SECONDS)
    while True:
        try:
            return transport.send(batch)
        except Unavailable as error:
            if time.monotonic() > deadline:
                remedy = (
                    f"{sent:,} rows were sent; send the file again, and none is counted twice"
                    if sent
                    else "Start it with `ragmeter up`, or set RAGMETER_URL"
                )
                raise Unavailable(f"{error}. {remedy}") from None
        time.sleep(0.5)
