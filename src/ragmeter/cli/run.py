from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ragmeter.cli.options import (
    EncodingOption,
    FormatOption,
    MapOption,
    OutputOption,
    between_commas,
    refuse_overwrite,
)
from ragmeter.cli.output import Format, progress, say
from ragmeter.cli.reporting import check_report_paths, show, write_reports
from ragmeter.cli.targets import (
    CallOption,
    DatasetArgument,
    SearchOption,
    UrlOption,
    announce_test_use,
    open_system,
    warn_of_unsent,
)
from ragmeter.errors import BadInput, Unavailable
from ragmeter.experiments.rows import RunRow
from ragmeter.experiments.run_file import Journal
from ragmeter.experiments.runner import Recorder, finished, resumable, scored_rows
from ragmeter.experiments.selection import Selection, select_samples
from ragmeter.experiments.summary import run_report
from ragmeter.experiments.systems import System
from ragmeter.inference import shared_models
from ragmeter.models.evaluation import Metric
from ragmeter.models.sample import Sample
from ragmeter.privacy import open_redactor
from ragmeter.retrieval.corpus import Corpus, SearchMode
from ragmeter.retrieval.replay import Replayer
from ragmeter.scoring.question_type import QuestionTyper
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import Settings, load_settings
from ragmeter.store.database import open_database
from ragmeter.store.monitoring import traffic_mix


def command(
    dataset: DatasetArgument,
    url: UrlOption = None,
    call: CallOption = None,
    search: SearchOption = None,
    splits: Annotated[
        list[str] | None,
        typer.Option("--split", help="A split to run. May be repeated. Default: all but test."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metrics",
            help="Only these of the scorer's metrics, between commas, and no diagnosis, checks or "
            "judge. Default: everything for a system that answers, and none for a retriever.",
        ),
    ] = None,
    output: OutputOption = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the calls that were made for this --output.")
    ] = False,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=256, help="Calls at once. Default: run.concurrency.")
    ] = None,
    reports: Annotated[
        list[Path] | None,
        typer.Option("--report", dir_okay=False, help="Write the summary as .md or .html."),
    ] = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Run golden samples against your RAG system, or against Qdrant alone.

    A failed call counts against the system. Exits 1 only if every call failed.
    """
    check_report_paths(reports or [])
    _check_output(dataset, output, resume)
    wanted = _metrics(metrics) if metrics else None
    settings = load_settings()
    settings.run.concurrency = concurrency or settings.run.concurrency
    if wanted and (settings.checks.phrases or settings.checks.rubrics or settings.judge.enabled):
        say("warning: --metrics leaves out the checks, rubrics and judge that the settings have")
    selection = select_samples(settings, dataset, splits or (), encoding, mapping)
    if selection.held_back:
        say(f"{selection.held_back} samples of the test split are left out: see --split.")
    with open_corpus(settings) as corpus:
        system = open_system(settings, corpus, url, call, search, SearchMode.HYBRID)
        warn_of_unsent(system, selection.samples)
        journal = Journal(output)
        rows = _run(settings, selection, system, corpus, wanted, journal, resume)
    report = run_report(rows, _live_traffic(settings, selection.samples))
    write_reports(report, reports or [])
    show(report, (row.to_json() for row in rows), output_format)
    if output is None and output_format is Format.TABLE:
        say("To keep a run for `ragmeter compare`, add --output.")
    if all(row.failed for row in rows):
        raise typer.Exit(1)


def _metrics(listed: Sequence[str]) -> list[Metric]:
    names = between_commas(listed)
    if unknown := set(names) - set(Metric):
        raise BadInput(f"unknown metric {min(unknown)}: choose from {', '.join(Metric)}")
    return list(map(Metric, names))


def _check_output(dataset: str, output: Path | None, resume: bool) -> None:
    if output is None:
        if resume:
            raise BadInput("--resume needs the --output of the run that it continues")
    elif output.suffix.lower() not in (".jsonl", ".ndjson"):
        raise BadInput(f"--output {output}: a run is JSON Lines, so its name must end in .jsonl")
    refuse_overwrite(output, dataset)


def _run(
    settings: Settings,
    selection: Selection,
    system: System,
    corpus: Corpus,
    metrics: list[Metric] | None,
    journal: Journal,
    resume: bool,
) -> list[RunRow]:
    samples = selection.samples
    stamp = {
        "system": system.name,
        "dataset_version": selection.version,
        "corpus_version": _version(corpus),
    }
    rows = resumable(journal.earlier_rows() if resume else (), stamp, samples)
    if rows:
        say(f"Resuming: {len(rows)} of {len(samples)} calls are made.")
    journal.start(list(rows.values()))
    uses = next((row.test_split_uses for row in rows.values() if row.test_split_uses), None)
    replayer = Replayer(settings, corpus, shared_models(settings.models))
    recorder = Recorder(
        {**stamp, "test_split_uses": uses or announce_test_use(settings, samples, system)},
        settings.run.cutoffs,
        open_redactor(settings),
        QuestionTyper(settings.scoring).assign,
        lambda reply: replayer.resolve([reply])[0][1] if reply.tenant else [],
        scores_contexts=metrics is not None,
    )

    def keep(new: Iterable[RunRow], label: str, total: int) -> None:
        for row in progress(new, label, total):
            journal.add(row)
            rows[row.id] = row

    try:
        to_call = [sample for sample in samples if sample.id not in rows]
        with closing(system.attempts(to_call)) as attempts:
            keep(map(recorder.row, attempts), "Calling", len(to_call))
        if waiting := [rows[sample.id] for sample in samples if rows[sample.id].unscored]:
            from ragmeter.evaluator import open_evaluator

            with open_evaluator(settings) as evaluator:
                resumable(rows.values(), {"scorer_version": evaluator.version}, samples)
                evaluate = partial(evaluator.evaluate, metrics=metrics)
                keep(scored_rows(waiting, evaluate), "Scoring", len(waiting))
    except (KeyboardInterrupt, Unavailable):
        if journal.path:
            say(f"{len(rows)} calls are kept in {journal.path}. Add --resume to go on.")
        raise
    done = finished([rows[sample.id] for sample in samples])
    journal.finish(done)
    return done


def _version(corpus: Corpus) -> str | None:
    # The system under test may not need ragmeter's corpus to be up.
    with suppress(Unavailable):
        return corpus.version() if corpus.exists() else None
    return None


def _live_traffic(settings: Settings, samples: Sequence[Sample]) -> dict[str, float]:
    """The mix of the samples' app, or of all apps if they name none or several."""
    apps = {sample.app for sample in samples}
    with suppress(Unavailable):
        if settings.has_database:
            with closing(open_database(settings)) as database, database.read() as connection:
                return traffic_mix(connection, apps.pop() if len(apps) == 1 else None)
    return {}
