"""`validate` and `split`."""

import math
from collections import Counter
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from ragmeter.cli.dataset.shared import (
    ModelsOption,
    SourceArgument,
    counted,
    load_some,
    nothing_to_use,
    print_findings,
    print_samples,
    write_samples,
    writing,
)
from ragmeter.cli.options import EncodingOption, FormatOption, MapOption, OutputOption
from ragmeter.cli.output import BadRows, Format, print_table, progress, say
from ragmeter.errors import BadInput
from ragmeter.formats import read_records
from ragmeter.golden.duplicates import Duplicates
from ragmeter.golden.files import read_sample_file
from ragmeter.golden.split import SPLITS, assign, dates_from_versions, sources_of
from ragmeter.golden.validate import Surroundings, validate
from ragmeter.inference import shared_models
from ragmeter.models.base import Record, Time
from ragmeter.models.finding import Severity
from ragmeter.models.sample import ReviewStatus, Sample
from ragmeter.sampling.meaning import Reader
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import Settings, load_settings
from ragmeter.store.database import open_database
from ragmeter.store.monitoring import traffic_mix
from ragmeter.store.releases import STORE
from ragmeter.store.samples import assign_splits

_SLOW_WITH_MODELS = 2000
_LEFT_OUT_SHOWN = 100


class _Typed(Record):
    question_type: str


class _Dated(Record):
    id: str | None = None
    document_id: str | None = None
    date: Time


def validate_samples(
    source: SourceArgument = STORE,
    training: Annotated[
        Path | None,
        typer.Option(help="Training data that must share no question or document with the rest."),
    ] = None,
    traffic: Annotated[
        Path | None, typer.Option(help="Evaluations to take the mix of types from. Default: live.")
    ] = None,
    retired: Annotated[
        list[str] | None,
        typer.Option(help="A retired version, document or DOCUMENT@VERSION. May be repeated."),
    ] = None,
    models: ModelsOption = True,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """List what is wrong with the samples. Exits with 1 if any finding is an error."""
    settings, bad_rows = load_settings(), BadRows()
    samples = load_some(settings, source, encoding, mapping, bad_rows)
    trained_on = read_sample_file(training, bad_rows, encoding) if training else []
    if training and not any(each.question or sources_of(each) for each in trained_on):
        raise BadInput(f"{training} has no `question`, `relevant_documents` or `document_id`")
    if models and len(samples) + len(trained_on) > _SLOW_WITH_MODELS:
        say("the models take minutes on this many samples: --no-models checks the other rules")
    with open_corpus(settings) as corpus:
        if not corpus.exists():
            say("there is no corpus, so chunks are checked against the samples' own evidence")
        against = Surroundings(
            models=shared_models(settings.models) if models else None,
            corpus=corpus if corpus.exists() else None,
            traffic=_traffic(settings, samples, traffic, encoding),
            training=trained_on,
            retired=set(retired or ()),
        )
        findings = validate(samples, settings, against, lambda steps: progress(steps, "references"))
    print_findings(findings, output_format)
    errors = sum(finding.severity is Severity.ERROR for finding in findings)
    warnings = counted(len(findings) - errors, "warning")
    say(f"{counted(len(samples), 'sample')}: {counted(errors, 'error')}, {warnings}")
    bad_rows.finish()
    raise typer.Exit(1 if errors else 0)


def _traffic(
    settings: Settings, samples: list[Sample], path: Path | None, encoding: str
) -> dict[str, float]:
    if path:
        types = Counter(row.question_type for row in read_records(path, _Typed, encoding=encoding))
        return {name: count / types.total() for name, count in types.items()}
    if not settings.has_database:
        return {}
    apps = {sample.app for sample in samples if sample.app}
    with closing(open_database(settings)) as database, database.read() as connection:
        return traffic_mix(connection, apps.pop() if len(apps) == 1 else None)


def split_samples(
    source: SourceArgument = STORE,
    shares: Annotated[str, typer.Option(help="Of train, validation and test.")] = "60,20,20",
    hold_out_after: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="Put documents newer than this date in test."),
    ] = None,
    documents: Annotated[
        Path | None,
        typer.Option(help="Each document's `id` and `date`. Default: the dates in their versions."),
    ] = None,
    models: ModelsOption = True,
    output: OutputOption = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Assign train, validation and test by document group. An assignment never changes."""
    settings, wanted = load_settings(), _parse_shares(shares)
    if documents and not hold_out_after:
        raise BadInput("--documents gives the dates for --hold-out-after, which is missing")
    # A bad row stops it all: the row may hold an assignment that the others have to respect.
    rows = load_some(settings, source, encoding, mapping, everything=True)
    waiting = (ReviewStatus.REJECTED, ReviewStatus.CANDIDATE if source == STORE else None)
    samples = [each for each in rows if each.split or each.review_status not in waiting]
    if not samples:
        raise nothing_to_use(source, "approved samples")
    held_out = _newer(samples, hold_out_after.date(), documents, encoding) if hold_out_after else []
    reader = Reader(shared_models(settings.models).embedding) if models else None
    duplicates = Duplicates(samples, reader, settings.dataset.duplicate_similarity)
    result = assign(samples, duplicates, wanted, held_out)
    for at, split in result.splits.items():
        samples[at].split = split

    if source == STORE:
        with writing(settings) as connection:
            assign_splits(connection, {samples[at].id: name for at, name in result.splits.items()})
        rows = samples
    if output:
        write_samples(output, rows)
    if output_format is Format.JSONL:
        print_samples(rows)
    else:
        _print_counts(samples)
    for at, splits in list(result.left_out.items())[:_LEFT_OUT_SHOWN]:
        say(f"{samples[at].id} stays out: it would link {' and '.join(splits)}")
    say(f"{counted(len(result.splits), 'sample')} assigned, {len(result.left_out)} left out")
    if source != STORE and not output and output_format is Format.TABLE:
        say("nothing was saved: name a file with --output")


def _parse_shares(text: str) -> dict[str, float]:
    try:
        shares = dict(zip(SPLITS, map(float, text.split(",")), strict=True))
        if min(shares.values()) >= 0 and 0 < (total := sum(shares.values())) < math.inf:
            return {split: share / total for split, share in shares.items()}
    except ValueError:
        pass
    raise BadInput("--shares takes three numbers, for train, validation and test: 60,20,20")


def _newer(samples: list[Sample], day: date, documents: Path | None, encoding: str) -> list[str]:
    dates = {} if documents else dates_from_versions(samples)
    for row in read_records(documents, _Dated, encoding=encoding) if documents else ():
        name = row.document_id or row.id or ""
        dates[name] = max(row.date.date(), dates.get(name, date.min))
    used = {name for sample in samples for name in sample.relevant_documents}
    if used.isdisjoint(dates):
        raise BadInput("no document has a date: give --documents a file with `id` and `date`")
    if undated := used - dates.keys():
        say(f"{counted(len(undated), 'document')} without a date will not be held out")
    return [name for name, dated in dates.items() if dated > day]


def _print_counts(samples: list[Sample]) -> None:
    counts = Counter((each.question_type or "no type", each.split or "out") for each in samples)
    splits = list(dict.fromkeys([*SPLITS, *(split for _, split in counts)]))
    totals = Counter(each.split or "out" for each in samples)
    rows = [
        [kind, *(counts[kind, split] for split in splits)]
        for kind in sorted({k for k, _ in counts})
    ]
    print_table(["type", *splits], [*rows, ["all", *(totals[split] for split in splits)]])
