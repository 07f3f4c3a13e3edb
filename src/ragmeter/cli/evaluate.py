import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from ragmeter.cli.evaluation_tables import Tally
from ragmeter.cli.options import (
    EncodingOption,
    FormatOption,
    MapOption,
    OutputOption,
    between_commas,
    refuse_overwrite,
)
from ragmeter.cli.output import BadRows, Format, progress, say
from ragmeter.errors import BadInput
from ragmeter.evaluator import open_evaluator
from ragmeter.formats.reader import numbered_records
from ragmeter.formats.writers import json_line, replacing
from ragmeter.models.evaluation import Evaluation, Metric, Status, Tier
from ragmeter.models.interaction import Interaction
from ragmeter.privacy import open_redactor
from ragmeter.settings import load_settings


def command(
    file: Annotated[Path, typer.Argument(help="Interactions: JSONL, JSON, CSV, TSV or Parquet.")],
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metrics",
            help=f"Only these scores, between commas, and no replay: {', '.join(Metric)}.",
        ),
    ] = None,
    tier: Annotated[
        Tier, typer.Option("--tier", help="`screen` gives a rough faithfulness, with no model.")
    ] = Tier.FULL,
    report: Annotated[
        Path | None, typer.Option("--report", dir_okay=False, help="Write an HTML report too.")
    ] = None,
    output: OutputOption = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Score a file of interactions as the live evaluator would, with no broker."""
    _check_targets(file, output, report)
    settings, bad_rows, tally = load_settings(), BadRows(), Tally()
    wanted = between_commas(metrics) if metrics else None
    rows = _with_ids(numbered_records(file, Interaction, bad_rows, encoding, mapping))
    with ExitStack() as stack:
        sinks: list[TextIO] = [sys.stdout] if output_format is Format.JSONL else []
        if output:
            sinks = [stack.enter_context(replacing(output))]
        evaluator = stack.enter_context(open_evaluator(settings))
        redacted = map(open_redactor(settings).interaction, rows)

        def evaluations() -> Iterator[Evaluation]:
            for evaluation in progress(evaluator.stream(redacted, tier, wanted), "Scoring"):
                tally.add(evaluation)
                for sink in sinks:
                    sink.write(json_line(_as_json(evaluation)))
                yield evaluation
            if not tally.statuses:
                bad_rows.finish()
                raise BadInput(f"{file} holds no interactions")

        if report:
            from ragmeter.reports import write_report

            write_report(evaluations(), report, settings)
        else:
            deque(evaluations(), maxlen=0)
    if output_format is Format.TABLE:
        tally.print()
    sys.stdout.flush()
    say(" ".join([tally.headline(), *(f"Wrote {path}." for path in (output, report) if path)]))
    bad_rows.finish()
    if tally.statuses[Status.ERROR]:
        raise typer.Exit(1)


def _check_targets(file: Path, output: Path | None, report: Path | None) -> None:
    targets: Sequence[tuple[str, Path | None, Sequence[str]]] = (
        ("--output", output, (".jsonl", ".ndjson", "")),
        ("--report", report, (".html", ".htm")),
    )
    for option, path, suffixes in targets:
        refuse_overwrite(path, file, option=option)
        if path and path.suffix.lower() not in suffixes:
            raise BadInput(f"{option} {path}: the name must end in {suffixes[0]}")


def _with_ids(rows: Iterable[tuple[int, Interaction]]) -> Iterator[Interaction]:
    for number, interaction in rows:
        interaction.id = interaction.id or str(number)
        yield interaction


def _as_json(evaluation: Evaluation) -> dict[str, Any]:
    """The interaction goes along, since the claims' offsets are into its redacted text."""
    fields = evaluation.model_dump(mode="json", exclude_none=True, exclude={"interaction"})
    row = {
        name: value
        for name, value in fields.items()
        if value not in ([], {}) or name in ("scores", "claims")
    }
    if evaluation.interaction:
        row["interaction"] = evaluation.interaction.model_dump(mode="json", exclude_defaults=True)
    return row
