"""`release`, `versions` and `diff`."""

from collections import Counter
from contextlib import closing
from typing import Annotated

import typer

from ragmeter.cli.dataset.shared import (
    SourceArgument,
    counted,
    load_some,
    print_findings,
    print_rows,
    writing,
)
from ragmeter.cli.options import EncodingOption, FormatOption, MapOption
from ragmeter.cli.output import Format, say, write_jsonl
from ragmeter.errors import BadInput, RagmeterError
from ragmeter.golden.diff import diff
from ragmeter.golden.source import load_samples
from ragmeter.golden.validate import Surroundings, validate
from ragmeter.models.finding import Severity
from ragmeter.models.sample import ReviewStatus, newest_version
from ragmeter.settings import load_settings
from ragmeter.store.database import open_database
from ragmeter.store.releases import STORE, Release, create_release, list_releases
from ragmeter.store.samples import is_erased
from ragmeter.store.tombstones import load_tombstones


def release(
    source: SourceArgument = STORE,
    name: Annotated[str | None, typer.Option(help="Default: v1, v2 and so on.")] = None,
    source_version: Annotated[
        str | None, typer.Option(help="The corpus's version. Default: the samples' latest.")
    ] = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Freeze the approved samples as a version. Exits with 1 if they have errors."""
    settings = load_settings()
    samples = load_some(settings, source, encoding, mapping)
    samples = [each for each in samples if each.review_status is ReviewStatus.APPROVED]
    if not samples:
        raise BadInput(f"no sample in {source} has the review_status `approved`")
    findings = validate(samples, settings, Surroundings())
    if errors := [finding for finding in findings if finding.severity is Severity.ERROR]:
        print_findings(errors, output_format)
        raise RagmeterError(
            f"nothing was released: the samples have {counted(len(errors), 'error')}"
        )
    latest = newest_version(sample.source_version for sample in samples)
    with writing(settings) as connection:
        tombstones = load_tombstones(connection)
        kept = [sample for sample in samples if not is_erased(sample, tombstones)]
        if not kept:
            raise BadInput(f"every approved sample in {source} has been erased")
        made = create_release(connection, kept, name, source_version or latest)
    if len(kept) < len(samples):
        say(f"left out {counted(len(samples) - len(kept), 'erased sample')}")
    _print_releases([made], output_format)


def versions(output_format: FormatOption = Format.TABLE) -> None:
    """List the released versions."""
    settings, releases = load_settings(), []
    if settings.has_database:
        with closing(open_database(settings)) as database, database.read() as connection:
            releases = list_releases(connection)
    _print_releases(releases, output_format)
    if not releases:
        say("no version has been released")


def _print_releases(releases: list[Release], output_format: Format) -> None:
    if output_format is Format.JSONL:
        write_jsonl(each.to_json() for each in releases)
        return
    print_rows(
        ["version", "status", "samples", "content hash", "source", "created", "reviewers"],
        [
            [
                *(each.name, each.status, each.samples, each.content_hash[:12]),
                *(each.source_version, f"{each.created:%Y-%m-%d}", ", ".join(each.reviewers)),
            ]
            for each in reversed(releases)
        ],
    )


def diff_versions(
    before: SourceArgument,
    after: SourceArgument = STORE,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """List the samples that were added, removed or changed."""
    settings = load_settings()
    old, new = (load_samples(settings, each, encoding, mapping) for each in (before, after))
    for dataset in (old, new):
        for name, count in Counter(sample.id for sample in dataset.samples).most_common(1):
            if count > 1:
                raise BadInput(f"{dataset.name} has {count} samples with the id {name}")
    changes = list(diff(old.samples, new.samples))
    if output_format is Format.JSONL:
        write_jsonl(change.to_json() for change in changes)
    else:
        rows = [[c.id, c.change, ", ".join(c.fields), c.question[:100]] for c in changes]
        print_rows(["id", "change", "fields", "question"], rows)
    counts = Counter(change.change for change in changes)
    say(f"{counts['added']} added, {counts['removed']} removed, {counts['changed']} changed")
