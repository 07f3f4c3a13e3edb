"""`import` and `export`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from ragmeter.cli.dataset.shared import (
    SourceArgument,
    counted,
    load_some,
    print_samples,
    write_samples,
    writing,
)
from ragmeter.cli.options import (
    EncodingOption,
    FormatOption,
    MapOption,
    OutputOption,
    refuse_overwrite,
)
from ragmeter.cli.output import BadRows, Format, say
from ragmeter.errors import BadInput
from ragmeter.formats import BadRow
from ragmeter.golden.admission import admitted
from ragmeter.golden.export import Target, export
from ragmeter.golden.qrels import from_qrels
from ragmeter.golden.source import load_samples
from ragmeter.golden.trec import read_trec
from ragmeter.models.sample import ReviewStatus, Sample
from ragmeter.privacy import open_redactor
from ragmeter.settings import load_settings
from ragmeter.store.releases import STORE
from ragmeter.store.samples import check_labels, insert_samples


def import_samples(
    path: Annotated[
        Path, typer.Argument(exists=True, help="A file of samples, or a BEIR or TREC folder.")
    ],
    topics: Annotated[
        Path | None, typer.Option(help="The questions, when PATH is a file of TREC qrels.")
    ] = None,
    approved_by: Annotated[
        str | None,
        typer.Option(help="The reviewer who vouches for the samples, to skip the queue."),
    ] = None,
    output: OutputOption = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Add samples to the store, redacted, or with --output convert them. Nothing is overwritten."""
    refuse_overwrite(output, path, topics)
    settings, bad_rows = load_settings(), BadRows()
    if topics:
        read = from_qrels(read_trec(path, topics, encoding), {})
    else:
        read = load_samples(settings, path, encoding, mapping, bad_rows, everything=True).samples
    if not any(sample.question.strip() for sample in read):
        bad_rows.finish()
        raise BadInput(f"{path} has no questions: name their column with --map question=COLUMN")
    redactor = open_redactor(settings)
    read = _storable(read, path, bad_rows)
    samples = [admitted(sample, redactor, approved_by) for sample in read]
    if output:
        write_samples(output, samples)
        added = samples
    else:
        with writing(settings) as connection:
            added = insert_samples(connection, samples)
    if output_format is Format.JSONL:
        print_samples(added)
    counts = Counter(sample.review_status.value for sample in added)
    kinds = "".join(f", {count} {status}" for status, count in sorted(counts.items()))
    say(f"{counted(len(added), 'sample')} imported{kinds}")
    if len(added) < len(samples):
        say(f"{len(samples) - len(added)} left out: the id is in the store, or the user is erased")
    vouched = {
        each.id for each in read if approved_by or each.review_status is ReviewStatus.APPROVED
    }
    if barred := [
        s for s in added if s.id in vouched and s.review_status is ReviewStatus.CANDIDATE
    ]:
        say(f"{len(barred)} could not be approved: `ragmeter dataset validate {path}` says why")
    bad_rows.finish()


def _storable(samples: list[Sample], path: Path, bad_rows: BadRows) -> list[Sample]:
    kept: dict[str, Sample] = {}
    for sample in samples:
        try:
            check_labels(sample)
            if not sample.question.strip():
                raise BadInput("the question is empty")
            if kept.setdefault(sample.id, sample) is not sample:
                raise BadInput("an earlier row has this id")
        except BadInput as error:
            bad_rows(BadRow(f"{path}, sample {sample.id[:80]}", str(error)))
    return list(kept.values())


def export_samples(
    source: SourceArgument = STORE,
    to: Annotated[
        Target | None, typer.Option(help="Default: csv for a .csv or .tsv file, otherwise jsonl.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, or for beir and trec a folder.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Only this split.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Only this tenant's samples.")] = None,
    _: Annotated[Format, typer.Option("--format", hidden=True)] = Format.JSONL,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Write samples for another tool. Without --output, JSONL goes to standard output."""
    if output is None and to not in (None, Target.JSONL):
        raise BadInput(f"--to {to} needs --output")
    refuse_overwrite(output, source)
    bad_rows = BadRows()
    samples = load_some(load_settings(), source, encoding, mapping, bad_rows)
    samples = [s for s in samples if split in (None, s.split) and tenant in (None, s.tenant)]
    if not samples:
        raise BadInput("no sample has that split and tenant")
    if output is None:
        print_samples(samples)
    elif to is None:
        write_samples(output, samples)
    else:
        export(samples, to, output)
    say(f"{counted(len(samples), 'sample')} exported")
    bad_rows.finish()
