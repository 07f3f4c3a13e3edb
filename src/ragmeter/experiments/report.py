"""A report of findings and tables, as Markdown or HTML."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ragmeter.experiments.statistics import Estimate

_EXCERPT_LENGTH = 90
# What Markdown would read as markup, a link or a mention. An underscore inside a word is none.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE
)
_MENTION = re.compile(r"@(?=[A-Za-z])")


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Report:
    title: str
    # What the reader must not miss.
    findings: Sequence[str]
    tables: Sequence[Table]
    notes: Sequence[str] = field(default_factory=list)

    @property
    def filled_tables(self) -> list[Table]:
        return [table for table in self.tables if table.rows]


def number(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def interval(estimate: Estimate | None, style: str = ".3f") -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"


def one_line(text: str) -> str:
    """Without line breaks, or control characters that XML forbids and that could hide text."""
    return "".join(character if character.isprintable() else " " for character in text)


def excerpt(text: str | None) -> str:
    text = " ".join((text or "").split())
    return text if len(text) <= _EXCERPT_LENGTH else text[: _EXCERPT_LENGTH - 1] + "…"


def to_markdown(report: Report) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |"

    blocks = [f"# {_escaped(report.title)}", *map(_escaped, report.findings)]
    for table in report.filled_tables:
        rule = "|---" * len(table.columns) + "|"
        blocks.append(f"## {_escaped(table.title)}")
        blocks.append("\n".join([line(table.columns), rule, *map(line, table.rows)]))
    return "\n\n".join([*blocks, *map(_escaped, report.notes)]) + "\n"


def _escaped(text: str) -> str:
    text = _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", one_line(text))
    return _MENTION.sub("@&#8203;", text)


def to_html(report: Report) -> str:
    """One file, which loads nothing and runs nothing."""
    from jinja2 import Environment, PackageLoader

    templates = Environment(
        loader=PackageLoader("ragmeter.experiments", "."),
        autoescape=True,
        finalize=lambda value: one_line(str(value)),
        trim_blocks=True,
    )
    return templates.get_template("report.html").render(report=report)
