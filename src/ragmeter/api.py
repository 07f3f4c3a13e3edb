"""`ragmeter.evaluate`, for notebooks and tests."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, overload

from ragmeter.errors import BadInput
from ragmeter.evaluator import open_evaluator
from ragmeter.experiments.rows import all_scores
from ragmeter.formats import to_record
from ragmeter.models.evaluation import Evaluation, Tier, Verdict
from ragmeter.models.interaction import Interaction
from ragmeter.privacy import open_redactor
from ragmeter.settings import Settings, load_settings

_LABELS = ("question_type", "language", "status", "faithful", "hallucination_probability")
_DETAILS = ("diagnosis", "error", "judge_error", "scorer_version")


@dataclass(frozen=True, repr=False)
class Result(Sequence[Evaluation]):
    """An evaluation for each row, in the rows' order."""

    evaluations: Sequence[Evaluation]
    # The index of the DataFrame that was evaluated.
    row_index: Any = None

    def __len__(self) -> int:
        return len(self.evaluations)

    @overload
    def __getitem__(self, at: int) -> Evaluation: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Evaluation]: ...
    def __getitem__(self, at: int | slice) -> Evaluation | Sequence[Evaluation]:
        return self.evaluations[at]

    def __repr__(self) -> str:
        means = {name: round(mean, 3) for name, mean in self.means.items()}
        return f"Result(statuses={self.statuses}, means={means})"

    @property
    def means(self) -> dict[str, float]:
        """Each score's mean over the rows that have it. A score that no row has is absent."""
        values: dict[str, list[float]] = {}
        for evaluation in self.evaluations:
            for name, score in all_scores(evaluation).items():
                values.setdefault(name, []).append(score)
        return {name: fmean(scores) for name, scores in values.items()}

    @property
    def statuses(self) -> dict[str, int]:
        """How many rows have each status: those not `scored` have no faithfulness."""
        return dict(Counter(evaluation.status.value for evaluation in self.evaluations))

    def to_pandas(self) -> Any:
        """A DataFrame with a column for each score. One that does not apply is `pandas.NA`."""
        import pandas

        scores = list(self.means)
        columns = ["id", "question", "answer", *_LABELS, *scores, "unsupported_claims", *_DETAILS]
        frame = pandas.DataFrame(map(_flat, self.evaluations), self.row_index, columns)
        numbers = dict.fromkeys([*scores, "hallucination_probability"], "Float64")
        return frame.astype({**numbers, "faithful": "boolean"})


def evaluate(
    rows: Any,
    *,
    metrics: Sequence[str] | None = None,
    tier: str = Tier.FULL,
    columns: Mapping[str, str] | None = None,
    settings: Settings | None = None,
) -> Result:
    """Scores dicts, a pandas DataFrame or a Hugging Face dataset, as `ragmeter evaluate` does.

    `columns` names the column of a field, as `{"question": "prompt"}`. It blocks, and uses no event
    loop. Raises BadInput, a ValueError, for a bad row, before anything is scored.
    """
    if tier not in set(Tier):
        raise BadInput(f"the tier is one of {', '.join(Tier)}")
    if unknown := set(columns or ()) - set(Interaction.model_fields):
        raise BadInput(
            f"columns: {min(unknown)!r} is none of {', '.join(Interaction.model_fields)}"
        )
    is_frame = hasattr(rows, "itertuples")
    interactions = list(_interactions(_records(rows) if is_frame else rows, columns or {}))
    settings = settings or load_settings()
    redacted = map(open_redactor(settings).interaction, interactions)
    wanted = [metrics] if isinstance(metrics, str) else metrics
    with open_evaluator(settings) as evaluator:
        evaluations = list(evaluator.stream(redacted, Tier(tier), wanted))
    return Result(evaluations, rows.index if is_frame else None)


def _records(frame: Any) -> Any:
    """With None for each of pandas' ways to say that a cell is missing."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _interactions(rows: Iterable[Any], columns: Mapping[str, str]) -> Iterator[Interaction]:
    if isinstance(rows, str | Mapping) or not isinstance(rows, Iterable):
        raise BadInput("rows must be a list of dicts, a DataFrame, or one split of a dataset")
    for position, row in enumerate(rows):
        try:
            interaction = row if isinstance(row, Interaction) else _interaction(row, columns)
        except BadInput as error:
            raise BadInput(f"the row at position {position}: {error}") from None
        yield interaction.model_copy(update={"id": interaction.id or str(position + 1)})


def _interaction(row: Any, columns: Mapping[str, str]) -> Interaction:
    if not isinstance(row, Mapping):
        raise BadInput(f"it is a {type(row).__name__}, and not a dict")
    if missing := set(columns.values()) - set(row):
        raise BadInput(f"it has no column {min(missing)!r}")
    return to_record({**row, **{field: row[at] for field, at in columns.items()}}, Interaction)


def _flat(evaluation: Evaluation) -> dict[str, Any]:
    asked = evaluation.interaction
    answer = asked.answer if asked else ""
    return {
        **evaluation.model_dump(mode="json", include={"id", *_LABELS, *_DETAILS}),
        "question": asked and asked.question,
        "answer": answer,
        **all_scores(evaluation),
        "unsupported_claims": [
            answer[claim.start : claim.end]
            for claim in evaluation.claims
            if claim.verdict is not Verdict.SUPPORTED
        ],
    }
