"""`refresh` and `generate`."""

from collections import Counter
from contextlib import closing
from typing import Annotated

import typer

from ragmeter.cli.dataset.shared import (
    SourceArgument,
    counted,
    load_some,
    print_rows,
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
from ragmeter.cli.output import Format, progress, say, write_jsonl
from ragmeter.errors import BadInput, Unavailable
from ragmeter.golden.source import load_samples
from ragmeter.inference import shared_models
from ragmeter.models.sample import Sample
from ragmeter.privacy import open_redactor
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import load_settings
from ragmeter.store.database import open_database
from ragmeter.store.releases import STORE
from ragmeter.store.samples import (
    StaleRevision,
    add_candidates,
    all_samples,
    save_refreshed,
)


def refresh(
    source: SourceArgument = STORE,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Leave the store as it is.")] = False,
    output: OutputOption = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Follow evidence to today's chunks, and send back to review what no longer holds."""
    from ragmeter.golden.refresh import Outcome, Refresher

    settings, revisions = load_settings(), {}
    if source == STORE:
        with closing(open_database(settings)) as database, database.read() as connection:
            stored = all_samples(connection)
        samples = [each.sample for each in stored]
        revisions = {each.sample.id: each.revision for each in stored}
    else:
        samples = load_some(settings, source, encoding, mapping, everything=True)
    with open_corpus(settings) as corpus:
        refresher = Refresher(corpus, open_redactor(settings), shared_models(settings.models))
        results = list(progress(refresher.refresh(samples), "samples", len(samples)))
    changed = [each for each in results if each.outcome is not Outcome.UNCHANGED]
    if source == STORE and not dry_run:
        with writing(settings) as connection:
            for each in changed:
                try:
                    save_refreshed(connection, each.sample, revisions[each.sample.id])
                except StaleRevision:
                    say(f"{each.sample.id} changed meanwhile, and was left: run this again")
    if output:
        write_samples(output, [each.sample for each in results])
    columns = ["id", "outcome", "review_status", "relevant_chunks"]
    rows = [
        (c.sample.id, c.outcome, c.sample.review_status, c.sample.relevant_chunks) for c in changed
    ]
    if output_format is Format.JSONL:
        write_jsonl(dict(zip(columns, row, strict=True)) for row in rows)
    else:
        print_rows(columns, [(*row[:-1], ", ".join(row[-1])) for row in rows])
    counts = Counter(each.outcome for each in results)
    say(
        ", ".join([counted(len(results), "sample"), *(f"{n} {name}" for name, n in counts.items())])
    )
    if changed and source != STORE and not output:
        say("nothing was saved: name a file with --output")


def generate(
    source: SourceArgument = STORE,
    count: Annotated[int, typer.Option(min=1, help="The most questions to ask the LLM for.")] = 20,
    persona: Annotated[
        list[str] | None, typer.Option(help="May be repeated. Default: dataset.personas.")
    ] = None,
    difficulty: Annotated[
        list[str] | None, typer.Option(help="easy, medium or hard. May be repeated.")
    ] = None,
    style: Annotated[
        list[str] | None,
        typer.Option(help="plain, colloquial, keywords or formal. May be repeated."),
    ] = None,
    output: OutputOption = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Have the LLM write candidates for the documents and types that have no sample."""
    from ragmeter.golden.generate import DIFFICULTIES, STYLES, Writer, plan
    from ragmeter.llm.client import LlmClient
    from ragmeter.store.runs import SharedLedger

    for option, given, known in (
        ("difficulty", difficulty, DIFFICULTIES),
        ("style", style, STYLES),
    ):
        if set(given or ()) - known.keys():
            raise BadInput(f"--{option} is one of {', '.join(known)}")
    if source != STORE and not output and output_format is Format.TABLE:
        raise BadInput("name a file for the new candidates with --output")
    refuse_overwrite(output, source)
    settings = load_settings()
    existing = load_samples(settings, source, encoding, mapping, everything=True).samples
    with closing(open_database(settings)) as database, open_corpus(settings) as corpus:
        llm = LlmClient(settings.llm, SharedLedger(database))
        writer = Writer(settings, llm, shared_models(settings.models), open_redactor(settings))
        personas = persona or list(settings.dataset.personas)
        orders = plan(
            corpus, existing, count, personas, difficulty or [*DIFFICULTIES], style or [*STYLES]
        )
        written: list[Sample] = []
        outage = None
        try:
            for order in progress(orders, "questions"):
                written += writer.write(order)
        except Unavailable as error:  # What has been paid for is still kept.
            outage = error
        written = writer.without_repeats(written, existing)
        if output:
            write_samples(output, written)
        elif source == STORE:
            with database.write() as connection:
                add_candidates(connection, written)
    if output_format is Format.JSONL:
        print_samples(written)
    else:
        rows = [[s.id, s.question_type, s.relevant_documents[0], s.question] for s in written]
        print_rows(["id", "type", "document", "question"], rows)
    dropped = (f"{number} {why}" for why, number in (+writer.dropped).items())
    say("; ".join([f"{counted(len(written), 'candidate')} written", *dropped]))
    if not orders:
        say("every document and every type has a sample")
    if outage:
        raise outage
