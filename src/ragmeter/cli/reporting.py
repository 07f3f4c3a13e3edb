"""How `run`, `compare` and `calibrate` show a report."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ragmeter.cli.output import Format, print_table, printable, say, write_jsonl
from ragmeter.errors import BadInput
from ragmeter.experiments.report import Report, one_line, to_html, to_markdown
from ragmeter.formats import replacing

Renderers = Mapping[str, Callable[[Report], str]]

RENDERERS: Renderers = {".md": to_markdown, ".html": to_html}


def check_report_paths(paths: Sequence[Path], suffixes: Collection[str] = tuple(RENDERERS)) -> None:
    """Call it before the work, so that a slip costs no run."""
    for path in paths:
        if path.suffix.lower() not in suffixes:
            raise BadInput(f"--report {path}: the name must end in {' or '.join(suffixes)}")


def write_reports(report: Report, paths: Sequence[Path], renderers: Renderers = RENDERERS) -> None:
    for path in paths:
        with replacing(path) as file:
            file.write(renderers[path.suffix.lower()](report))


def show(report: Report, rows: Iterable[Mapping[str, Any]], output_format: Format) -> None:
    """The findings come last, where a terminal or a CI log leaves the reader."""
    findings = [one_line(line) for line in (report.title, *report.findings)]
    if output_format is Format.JSONL:
        write_jsonl(rows)
        say("\n".join(findings))
        return
    for table in report.filled_tables:
        cells = [[one_line(cell) for cell in row] for row in table.rows]
        print_table(table.columns, cells, title=table.title)
    print(printable("\n".join([*report.notes, "", *findings])))
