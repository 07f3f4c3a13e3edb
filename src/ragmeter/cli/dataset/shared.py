"""What the dataset commands share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy import Connection

from ragmeter.cli.output import BadRows, Format, print_table, say, write_jsonl
from ragmeter.errors import BadInput
from ragmeter.golden.export import Target, export, sample_row
from ragmeter.golden.source import load_samples
from ragmeter.models.finding import Finding
from ragmeter.models.sample import Sample
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.releases import STORE

_ROWS_SHOWN = 200

SourceArgument = Annotated[
    str, typer.Argument(help="A file, a version's name, `latest`, or `store`.")
]
ModelsOption = Annotated[
    bool,
    typer.Option(
        "--models/--no-models", help="Without models only wording is compared, which is far faster."
    ),
]


@contextmanager
def writing(settings: Settings) -> Iterator[Connection]:
    with closing(open_database(settings)) as database, database.write() as connection:
        yield connection


def load_some(
    settings: Settings,
    source: str,
    encoding: str,
    mapping: Sequence[str] | None,
    on_bad: BadRows | None = None,
    everything: bool = False,
) -> list[Sample]:
    """Refuses an empty dataset, on which every check would pass."""
    samples = load_samples(settings, source, encoding, mapping, on_bad, everything).samples
    if not samples:
        kind = "approved samples" if source == STORE and not everything else "samples"
        raise nothing_to_use(source, kind)
    return samples


def nothing_to_use(source: str, kind: str) -> BadInput:
    if source != STORE:
        return BadInput(f"{source} has no {kind}")
    return BadInput(f"the store has no {kind}: review candidates in the console, or name a file")


def write_samples(path: Path, samples: Sequence[Sample]) -> None:
    export(samples, Target.CSV if path.suffix.lower() in (".csv", ".tsv") else Target.JSONL, path)


def print_samples(samples: Iterable[Sample]) -> None:
    write_jsonl(map(sample_row, samples))


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print_table(columns, rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        say(f"and {len(rows) - _ROWS_SHOWN} more: --format jsonl lists them all")


def print_findings(findings: Sequence[Finding], output_format: Format) -> None:
    if output_format is Format.JSONL:
        write_jsonl(finding.model_dump(mode="json") for finding in findings)
    else:
        errors_first = sorted(findings, key=lambda finding: finding.severity.value)
        print_rows(list(Finding.model_fields), [list(dict(each).values()) for each in errors_first])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
