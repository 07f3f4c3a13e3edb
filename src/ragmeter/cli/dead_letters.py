import asyncio
from typing import Annotated, Any

import typer

from ragmeter.cli.options import FormatOption
from ragmeter.cli.output import Format, print_table, say, write_jsonl
from ragmeter.models.dead_letter import DeadLetter
from ragmeter.settings import load_settings
from ragmeter.streams.dead_letters import visit_waiting

_COLUMNS = ("time", "consumer", "topic", "partition", "offset", "id", "reason")


def command(
    resend: Annotated[
        bool, typer.Option("--resend", help="Put them back on their topics, once mended.")
    ] = False,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """List the records that a consumer gave up on, with the reasons, or send them again."""
    rows: list[dict[str, Any]] = []
    asyncio.run(visit_waiting(load_settings(), lambda each: rows.append(_row(each)), resend))
    if output_format is Format.JSONL:
        write_jsonl(rows)
    elif rows:
        print_table(_COLUMNS, ([row[name] for name in _COLUMNS] for row in rows))
    say(f"Dead letters {'sent again' if resend else 'waiting'}: {len(rows):,}.")


def _row(letter: DeadLetter) -> dict[str, Any]:
    """Without the record itself, which holds a user's text."""
    _, has_id, record_id = letter.key.partition(b"\0")
    return {
        **letter.model_dump(mode="json", exclude={"key", "value"}),
        "id": record_id.decode(errors="replace") if has_id and letter.topic != "spans" else None,
    }
