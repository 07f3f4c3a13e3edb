"""A run: one row for each sample, and what its metrics mean."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field, field_validator

from ragmeter.errors import BadInput
from ragmeter.models.base import Record
from ragmeter.models.evaluation import Evaluation, Metric, Status
from ragmeter.models.interaction import Interaction
from ragmeter.models.replay import Diagnosis
from ragmeter.models.sample import UNANSWERABLE
from ragmeter.retrieval.ranking import HARD_NEGATIVE_ABOVE

UNTYPED = "untyped"
DECLINED = "declined_unanswerable"
ANSWERED = "answered"
RUBRICS_PASSED = "rubrics_passed"
CHECK_PREFIX = "check:"
RUBRIC_PREFIX = "rubric:"
JUDGE_PREFIX = "judge:"
_TOP_GRADE = 2
COSTS = ("latency_seconds", "input_tokens", "output_tokens")


class Stage(StrEnum):
    RETRIEVAL = "Retrieval"
    EVIDENCE = "Use of evidence"
    ANSWER = "Answer"
    CHECKS = "Checks and rubrics"


_STAGES: dict[str, Stage] = {
    Metric.CONTEXT_PRECISION: Stage.RETRIEVAL,
    Metric.CONTEXT_RECALL: Stage.RETRIEVAL,
    Metric.FAITHFULNESS: Stage.EVIDENCE,
    Metric.CONTEXT_USE: Stage.EVIDENCE,
    RUBRICS_PASSED: Stage.CHECKS,
}


class RunRow(Record):
    """Only `id` is required. A row with the status `error` is a call that failed."""

    id: str
    question_type: str = UNTYPED
    # Absent if the reply did not say what was retrieved.
    retrieved: list[str] | None = None
    scores: dict[str, Annotated[float, Field(ge=-1e9, le=1e9)]] = Field(default={})
    status: Status | None = None
    error: str | None = None
    # The call worked and the scorer or the judge did not, which is not the system's fault.
    scoring_error: str | None = None
    diagnosis: Diagnosis | None = None
    # How many of the contexts belong to another tenant.
    leaks: int | None = None
    question: str | None = None
    answer: str | None = None
    reference_answer: str | None = None
    answerable: bool | None = None
    difficulty: str | None = None
    persona: str | None = None
    origin: str | None = None
    language: str | None = None
    split: str | None = None
    latency_seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    system: str | None = None
    dataset_version: str | None = None
    corpus_version: str | None = None
    scorer_version: str | None = None
    judge_version: str | None = None
    # How many runs had used this dataset's test split, this one included.
    test_split_uses: int | None = None
    # Only in an unfinished run: the reply that is yet to be scored.
    unscored: Interaction | None = None

    @field_validator("scores", mode="before")
    @classmethod
    def _null_is_no_score(cls, scores: Any) -> Any:
        if not isinstance(scores, dict):
            return scores
        return {metric: score for metric, score in scores.items() if score is not None}

    @property
    def failed(self) -> bool:
        return self.status is Status.ERROR or bool(self.error)

    @property
    def unanswerable(self) -> bool:
        return self.answerable is False or self.question_type == UNANSWERABLE

    def value(self, metric: str) -> float | None:
        """The score; for a failed call, the worst one, if the sample could have had a score."""
        if not self.failed:
            return self.scores.get(metric)
        return worst(metric) if metric in self.scores or self._could_have(metric) else None

    def _could_have(self, metric: str) -> bool:
        name = metric.removeprefix(JUDGE_PREFIX)
        if is_ranking(name):
            return False  # A failed call has these wherever the sample has labels.
        if name == DECLINED:
            return self.unanswerable
        if name in (Metric.CONTEXT_RECALL, Metric.ANSWER_CORRECTNESS) and not self.reference_answer:
            return False
        return not self.unanswerable or stage_of(name) is Stage.CHECKS


def all_scores(evaluation: Evaluation) -> dict[str, float]:
    """The local scores, the judge's, the checks and the rubrics, under their names in a run."""
    scores = {
        **evaluation.scores,
        **{JUDGE_PREFIX + name: score for name, score in evaluation.judge_scores.items()},
        **{CHECK_PREFIX + name: float(passed) for name, passed in evaluation.checks.items()},
        **{RUBRIC_PREFIX + name: float(grade) for name, grade in evaluation.rubrics.items()},
    }
    if evaluation.rubrics:
        scores[RUBRICS_PASSED] = float(min(evaluation.rubrics.values()) == _TOP_GRADE)
    return scores


def is_ranking(metric: str) -> bool:
    return "@" in metric or metric.endswith(("mrr", "map")) or lower_is_better(metric)


def lower_is_better(metric: str) -> bool:
    return metric == HARD_NEGATIVE_ABOVE


def worst(metric: str) -> float:
    return 1.0 if lower_is_better(metric) else 0.0


def stage_of(metric: str) -> Stage:
    if metric.startswith((CHECK_PREFIX, RUBRIC_PREFIX)):
        return Stage.CHECKS
    if is_ranking(metric):
        return Stage.RETRIEVAL
    return _STAGES.get(metric.removeprefix(JUDGE_PREFIX), Stage.ANSWER)


def scale_of(metric: str, values: Iterable[float]) -> float:
    """The largest value that the metric can be taken to reach."""
    return max(_TOP_GRADE if metric.startswith(RUBRIC_PREFIX) else 1.0, *map(abs, values))


def metrics_of(rows: Iterable[RunRow]) -> list[str]:
    """Every metric that a row has: by stage, and then as they first appear."""
    seen = dict.fromkeys(metric for row in rows for metric in row.scores)
    return sorted(seen, key=lambda metric: list(Stage).index(stage_of(metric)))


def deepest(name: str, metrics: Iterable[str]) -> str | None:
    """The ranking metric of this name at the largest k, such as `ndcg@10`."""
    depths = {
        metric: int(k)
        for metric in metrics
        for base, _, k in [metric.partition("@")]
        if base == name and k.isdecimal()
    }
    return max(depths, key=depths.__getitem__, default=None)


def leak_findings(rows: Sequence[RunRow]) -> list[str]:
    ids = [row.id for row in rows if row.leaks]
    return (
        [f"Leak: {len(ids)} samples got another tenant's chunk, such as {ids[0]}."] if ids else []
    )


def require_unique_ids(ids: Sequence[str], where: str) -> None:
    for name, count in Counter(ids).items():
        if not name:
            raise BadInput(f"{where}: a sample has no id, so it could not be paired with another")
        if count > 1:
            raise BadInput(f"{where}: the id {name!r} appears {count} times")


def headline_metrics(metrics: Sequence[str]) -> list[str]:
    """Without the many ranking metrics that say the same at another k or by document."""
    by_chunk = deepest("recall", metrics) is not None

    def is_headline(metric: str) -> bool:
        name, _, k = metric.partition("@")
        if by_chunk and name.startswith("document_"):
            return name == "document_recall" and metric == deepest(name, metrics)
        return not k or (name not in metrics and metric == deepest(name, metrics))

    return [metric for metric in metrics if not is_ranking(metric) or is_headline(metric)]


def describe_run(rows: Sequence[RunRow]) -> dict[str, str]:
    """What was run, and on which versions."""

    def stated(field: str) -> str:
        values = {str(value) for row in rows if (value := getattr(row, field))}
        return ", ".join(sorted(values)) or "-"

    return {
        "system": stated("system"),
        **{part: stated(f"{part}_version") for part in ("dataset", "corpus", "scorer", "judge")},
        "splits": stated("split"),
        "uses of the test split": stated("test_split_uses"),
        "samples": str(len(rows)),
        "failed calls": str(sum(row.failed for row in rows)),
    }
