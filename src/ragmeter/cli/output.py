"""What commands print: results on standard output, everything else on standard error."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, TypeVar

import typer
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ragmeter.formats.rows import BadRow
from ragmeter.formats.writers import json_line

T = TypeVar("T")

# Control and direction characters in users' text could rewrite what a terminal shows.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPED_WIDTH = 160
_BAD_ROWS_SHOWN = 100


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def write_jsonl(rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        sys.stdout.write(json_line(row))
    sys.stdout.flush()


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None
) -> None:
    """A float gets three decimals, and None a dash: no score is not a score."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(_cell(value))) for value in row))
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH, highlight=False)
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Counts the items on a terminal as they are taken."""
    with Progress(
        SpinnerColumn(),
        label,
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    ) as display:
        yield from display.track(items, total=total)


class BadRows:
    """Pass one as the reader's `on_bad`, and call `finish` when the good rows are done."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, row: BadRow) -> None:
        self.count += 1
        if self.count <= _BAD_ROWS_SHOWN:
            say(f"{row.place}: {row.reason}")

    def finish(self) -> None:
        if self.count:
            say(f"error: {self.count} bad {'row was' if self.count == 1 else 'rows were'} left out")
            raise typer.Exit(2)
