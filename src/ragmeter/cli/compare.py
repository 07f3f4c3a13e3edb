from pathlib import Path
from typing import Annotated

import typer

from ragmeter.cli.options import FormatOption, between_commas
from ragmeter.cli.output import Format
from ragmeter.cli.reporting import RENDERERS, check_report_paths, show, write_reports
from ragmeter.experiments.comparison import compare_runs
from ragmeter.experiments.comparison_report import comparison_report, comparison_rows, to_junit
from ragmeter.experiments.gate import Outcome
from ragmeter.experiments.run_file import read_run
from ragmeter.settings import load_settings


def command(
    baseline: Annotated[Path, typer.Argument(help="The run of the system as it is.")],
    candidate: Annotated[Path, typer.Argument(help="The run of the system with the change.")],
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            "--metrics",
            help="A metric to gate on. May be repeated. Default: run.gate_metrics, or else "
            "faithfulness, or nDCG for runs without answers.",
        ),
    ] = None,
    reports: Annotated[
        list[Path] | None,
        typer.Option(
            "--report",
            dir_okay=False,
            help="Write Markdown (.md), HTML (.html) or JUnit (.xml). May be repeated.",
        ),
    ] = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Compare two runs, sample by sample.

    Exits 1 on a regression, and when the runs differ in version or have too few samples to tell.
    """
    check_report_paths(reports or [], [*RENDERERS, ".xml"])
    settings = load_settings().run
    if metrics:
        settings = settings.model_copy(update={"gate_metrics": between_commas(metrics)})
    comparison = compare_runs(read_run(baseline), read_run(candidate), settings)
    report = comparison_report(comparison)
    write_reports(report, reports or [], {**RENDERERS, ".xml": lambda _: to_junit(comparison)})
    try:
        show(report, comparison_rows(comparison), output_format)
    finally:  # A reader that closes the pipe early must not turn a failed gate into a pass.
        if comparison.gate.outcome is not Outcome.PASS:
            raise typer.Exit(1)
