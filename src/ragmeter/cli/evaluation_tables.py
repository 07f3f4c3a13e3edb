"""What `ragmeter evaluate` shows a person, gathered in bounded memory."""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ragmeter.cli.output import print_table
from ragmeter.experiments.rows import all_scores
from ragmeter.models.evaluation import Evaluation, Status, Verdict

_ROWS_LISTED = 20
_CLAIMS_LISTED = 10
_CLAIM_CHARACTERS = 200
_ALL = "all"
_FAITHFUL = "faithful"


@dataclass
class _Group:
    rows: int = 0
    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, values: dict[str, float]) -> None:
        self.rows += 1
        for name, value in values.items():
            self.sums[name] += value
            self.counts[name] += 1

    def mean(self, name: str) -> float | None:
        return self.sums[name] / self.counts[name] if self.counts[name] else None


class Tally:
    def __init__(self) -> None:
        self.statuses: Counter[Status] = Counter()
        self._whole = _Group()
        self._types: defaultdict[str, _Group] = defaultdict(_Group)
        self._diagnoses: Counter[str] = Counter()
        self._leaks = 0
        self._first: list[Evaluation] = []
        # A heap of the claims that are most surely unsupported.
        self._claims: list[tuple[float, str, str, str]] = []

    def add(self, evaluation: Evaluation) -> None:
        values = all_scores(evaluation)
        if evaluation.faithful is not None:
            values = {_FAITHFUL: float(evaluation.faithful), **values}
        self._whole.add(values)
        self._types[evaluation.question_type].add(values)
        self.statuses[evaluation.status] += 1
        self._diagnoses.update([evaluation.diagnosis] if evaluation.diagnosis else [])
        self._leaks += bool(evaluation.leaks)
        if len(self._first) < _ROWS_LISTED:
            self._first.append(evaluation)
        failed = [each for each in evaluation.claims if each.verdict is not Verdict.SUPPORTED]
        if failed and evaluation.interaction:
            claim = max(failed, key=lambda each: each.unsupported_probability or 0)
            text = evaluation.interaction.answer[claim.start : claim.end]
            entry = (claim.unsupported_probability or 0, evaluation.id, claim.verdict.value, text)
            heapq.heappush(self._claims, entry)
            if len(self._claims) > _CLAIMS_LISTED:
                heapq.heappop(self._claims)

    def headline(self) -> str:
        statuses = ", ".join(f"{count:,} {name}" for name, count in self.statuses.most_common())
        leaks = f" Answers that drew on another tenant's chunk: {self._leaks:,}."
        return f"Rows: {statuses}.{leaks if self._leaks else ''}"

    def print(self) -> None:
        scores = [name for name in self._whole.sums if name != _FAITHFUL]
        titles = [name.replace("_", " ") for name in scores]
        if self._whole.rows <= _ROWS_LISTED:
            print_table(
                ["id", "question type", "status", _FAITHFUL, *titles, "diagnosis"],
                [
                    [
                        *(each.id, each.question_type, each.status, each.faithful),
                        *map(all_scores(each).get, scores),
                        each.diagnosis,
                    ]
                    for each in self._first
                ],
            )
        else:
            print_table(
                ["question type", "rows", "verdicts", _FAITHFUL, *titles],
                [
                    [name, each.rows, each.counts[_FAITHFUL], *map(each.mean, [_FAITHFUL, *scores])]
                    for name, each in [*sorted(self._types.items()), (_ALL, self._whole)]
                ],
                title="Means, over the rows that have the score",
            )
            if self._diagnoses:
                print_table(["diagnosis", "rows"], self._diagnoses.most_common())
        if self._claims:
            print_table(
                ["id", "verdict", "claim"],
                [
                    [record_id, verdict, _start_of(text)]
                    for _, record_id, verdict, text in sorted(self._claims, reverse=True)
                ],
                title="The least supported claims",
            )


def _start_of(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _CLAIM_CHARACTERS else f"{line[:_CLAIM_CHARACTERS]}…"
