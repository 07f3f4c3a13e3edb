"""Runs samples against a system: every call first, so that scoring slows none, then the scores."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ragmeter.batching import batched
from ragmeter.errors import BadInput
from ragmeter.experiments.replies import Attempt
from ragmeter.experiments.rows import (
    ANSWERED,
    COSTS,
    DECLINED,
    RunRow,
    all_scores,
    is_ranking,
)
from ragmeter.models.evaluation import Evaluation, Metric, Status
from ragmeter.models.interaction import ContextKind, Interaction
from ragmeter.models.replay import Chunk, Leak
from ragmeter.models.sample import Sample
from ragmeter.privacy import Redactor
from ragmeter.retrieval.ranking import sample_scores
from ragmeter.text.language import detect_language

Evaluate = Callable[[list[Interaction]], Sequence[Evaluation]]

_ANSWERS_A_BATCH = 16
_LONGEST_ERROR = 300


@dataclass(frozen=True)
class Recorder:
    """Turns a call into its row, with the ranking metrics. The row holds redacted text only."""

    # What every row of the run has: the system and the versions.
    stamp: Mapping[str, str | int | None]
    cutoffs: Sequence[int]
    redactor: Redactor
    type_of: Callable[[Interaction], str]
    leaks_in: Callable[[Interaction], Sequence[Leak]]
    # Whether a reply without an answer is kept for the scorer too.
    scores_contexts: bool

    def row(self, attempt: Attempt) -> RunRow:
        sample, reply = attempt.sample, attempt.interaction
        said = reply.model_fields_set
        to_score = not attempt.error and ("answer" in said or self.scores_contexts)
        kept = self.redactor.interaction(
            reply if to_score else reply.model_copy(update={"contexts": []})
        )
        return RunRow.model_validate(
            {
                **self.stamp,
                **sample.model_dump(include={"id", "difficulty", "persona", "origin", "split"}),
                **kept.model_dump(include={"question", "reference_answer", *COSTS}),
                "question_type": sample.question_type or self.type_of(reply),
                "language": sample.language or detect_language(sample.question),
                "answerable": sample.expects_answer,
                "answer": kept.answer if "answer" in said else None,
                "retrieved": [chunk.id for chunk in retrieved_chunks(reply)]
                if "contexts" in said
                else None,
                "scores": ranking_of(attempt, self.cutoffs),
                "status": Status.ERROR if attempt.error else None,
                "error": attempt.error and self._short(attempt.error),
                # Scoring finds the others' leaks.
                "leaks": None if to_score else len(self.leaks_in(reply)) or None,
                "unscored": kept if to_score else None,
            }
        )

    def _short(self, error: str) -> str:
        return self.redactor.text(error.encode(errors="replace").decode())[:_LONGEST_ERROR]


def retrieved_chunks(interaction: Interaction) -> list[Chunk]:
    return [
        Chunk(id=name, text=context.text, document_id=context.document_id)
        for name, context in zip(interaction.context_ids(), interaction.contexts, strict=True)
        if context.kind is ContextKind.RETRIEVED
    ]


def ranking_of(attempt: Attempt, cutoffs: Sequence[int]) -> dict[str, float]:
    """None of the metrics where nothing could link the contexts to the sample's labels."""
    sample, contexts = attempt.sample, attempt.interaction.contexts
    are_nameless = bool(contexts) and not any(context.id for context in contexts)
    scores = sample_scores(sample, retrieved_chunks(attempt.interaction), cutoffs)
    if are_nameless and not sample.evidence:
        return {name: score for name, score in scores.items() if name.startswith("document_")}
    return scores


def resumable(
    earlier: Iterable[RunRow], stamp: Mapping[str, str | None], samples: Sequence[Sample]
) -> dict[str, RunRow]:
    """The earlier rows by id. Raises BadInput if they are of another run."""
    rows = {row.id: row for row in earlier}
    if not rows.keys() <= {sample.id for sample in samples}:
        raise BadInput("cannot resume: the earlier run was of other samples or another --split")
    for row in rows.values():
        for field, value in stamp.items():
            if getattr(row, field) not in (value, None):
                raise BadInput(
                    f"cannot resume: the {field.replace('_', ' ')} was {getattr(row, field)} "
                    f"and is now {value}. Leave out --resume to start again"
                )
    return rows


def scored_rows(rows: Sequence[RunRow], evaluate: Evaluate) -> Iterator[RunRow]:
    """The finished form of each row that has a reply to score."""
    waiting = [(row, row.unscored) for row in rows if row.unscored]
    for batch in batched(waiting, _ANSWERS_A_BATCH):
        evaluations = evaluate([interaction for _, interaction in batch])
        for (row, _), evaluation in zip(batch, evaluations, strict=True):
            yield _with_scores(row, evaluation)


def _with_scores(row: RunRow, evaluation: Evaluation) -> RunRow:
    scores = row.scores | all_scores(evaluation)
    has_status = row.answer is not None and evaluation.status is not Status.ERROR
    if has_status:
        declined = evaluation.status in (Status.ABSTAINED, Status.NO_CLAIMS)
        if row.unanswerable:
            scores[DECLINED] = float(declined)
            # To decline here is right, and must not read as an answer that is beside the point.
            scores.pop(Metric.ANSWER_RELEVANCE, None)
        else:
            scores[ANSWERED] = float(not declined)
    return row.model_copy(
        update={
            "scores": scores,
            "status": evaluation.status if has_status else None,
            "scoring_error": evaluation.error or evaluation.judge_error,
            "diagnosis": evaluation.diagnosis if has_status else None,
            "leaks": len(evaluation.leaks) or None,
            "scorer_version": evaluation.scorer_version or None,
            "judge_version": evaluation.judge_version,
            "unscored": None,
        }
    )


def finished(rows: Sequence[RunRow]) -> list[RunRow]:
    """A system that never says what it retrieved has no ranking metrics, rather than zeros."""
    if all(row.failed for row in rows) or any(row.retrieved is not None for row in rows):
        return [row.model_copy(update={"retrieved": row.retrieved or []}) for row in rows]
    return [
        row.model_copy(
            update={"scores": {m: v for m, v in row.scores.items() if not is_ranking(m)}}
        )
        for row in rows
    ]
