"""What the demo prints."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ragmeter.demo.readings import Counts
from ragmeter.drift.records import Alarm
from ragmeter.metrics import catalogue
from ragmeter.models.evaluation import Evaluation, Verdict
from ragmeter.models.sample import Sample

_WIDTH = 100
_SCORES = ("faithfulness", "answer_relevance", "context_precision")


class Screen:
    def __init__(self) -> None:
        width = None if sys.stdout.isatty() else _WIDTH
        self._console = Console(width=width, highlight=False, markup=False)

    def heading(self, text: str, style: str = "") -> None:
        self._console.print(f"\n{text}", style=f"bold {style}")

    def line(self, text: str) -> None:
        self._console.print(text)

    def exchange(self, question: str, answer: str) -> None:
        self._rows([("asked", question), ("answered", answer)])

    def scores(self, counts: Counts, alarms: Sequence[Alarm]) -> None:
        table = Table("question type", box=None, pad_edge=False)
        for name in ("answers", *_SCORES):
            table.add_column(name.replace("_", "\n"), justify="right")
        table.add_column()
        alarmed = {alarm.question_type for alarm in alarms}
        for name in counts.label_values(catalogue.EVALUATIONS.name, "question_type"):
            answers = counts.total(catalogue.EVALUATIONS.name, question_type=name)
            means = [
                counts.mean(catalogue.SCORES[each].name, question_type=name) for each in _SCORES
            ]
            table.add_row(
                name,
                f"{answers:.0f}",
                *("-" if mean is None else f"{mean:.2f}" for mean in means),
                "ALARM" if name in alarmed else "",
                style="bold red" if name in alarmed else None,
            )
        self._console.print(Padding(table, (1, 0, 0, 2), expand=False))

    def alarm(self, alarm: Alarm) -> None:
        self.heading(f"ALARM: {alarm.signal} of {alarm.question_type} questions", "red")
        self.line(
            f"  From {alarm.baseline:.0%} to {alarm.current:.0%} in release {alarm.release}, "
            f"raised after {alarm.answers} answers.\n  Diagnosis: {alarm.cause or 'none'}."
        )

    def offence(self, evaluation: Evaluation) -> None:
        """The first claim that is not supported, beside the passage that bears on it."""
        asked = evaluation.interaction
        failed = [claim for claim in evaluation.claims if claim.verdict is not Verdict.SUPPORTED]
        if asked is None or not failed:
            return
        claim = failed[0]
        rows: list[tuple[str, str | Text]] = [
            ("asked", asked.question),
            (claim.verdict, Text(asked.answer[claim.start : claim.end], "red")),
        ]
        rows += [
            ("source says", Text(context.text[claim.evidence_start : claim.evidence_end], "green"))
            for context in asked.contexts
            if context.id == claim.context_id
        ]
        self.line("")
        self._rows(rows)

    def candidates(self, candidates: Sequence[Sample]) -> None:
        table = Table("question type", "chosen as", "question", box=None, pad_edge=False)
        for each in candidates:
            # The last reason is the most particular.
            reason = each.selection.reasons[-1:] if each.selection else []
            table.add_row(each.question_type, "".join(reason), each.question)
        self._console.print(Padding.indent(table, 2))

    def _rows(self, rows: Sequence[tuple[str, str | Text]]) -> None:
        table = Table.grid()
        table.add_column(style="dim", min_width=14)
        table.add_column()
        for row in rows:
            table.add_row(*row)
        self._console.print(Padding.indent(table, 2))
