"""Options that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ragmeter.cli.output import Format
from ragmeter.errors import BadInput

FormatOption = Annotated[
    Format, typer.Option("--format", help="A table for people, or one JSON object a line.")
]
EncodingOption = Annotated[
    str, typer.Option("--encoding", help="The file's encoding, such as cp949 or utf-16.")
]
# Pass the list on as the reader's `mapping`.
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="FIELD=COLUMN", help="Read a field from another column. May be repeated."
    ),
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="Write the rows to this file.")
]


def refuse_overwrite(
    output: Path | None, *inputs: Path | str | None, option: str = "--output"
) -> None:
    for each in filter(None, inputs):
        if output and output.resolve() == Path(each).resolve() and output.is_file():
            raise BadInput(f"{option} would overwrite {each}, which this command reads")


def between_commas(values: Sequence[str]) -> list[str]:
    """The names in an option that may both be repeated and hold a list."""
    return [name.strip() for value in values for name in value.split(",")]
