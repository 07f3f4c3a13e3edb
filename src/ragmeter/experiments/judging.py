"""Has the LLM judge score a sample of the evaluations, and never the same thing twice."""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ragmeter.batching import batched
from ragmeter.errors import RagmeterError
from ragmeter.experiments.checks import applies
from ragmeter.inference import Models
from ragmeter.llm.client import LlmClient
from ragmeter.llm.judge import PROMPTS, Judge
from ragmeter.models.evaluation import Evaluation, Metric, Status
from ragmeter.models.interaction import Interaction, Traffic
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.runs import SharedLedger, load_judgements, save_judgements

_JUDGED_FIELDS: Any = {
    "question": True,
    "history": True,
    "retrieval_query": True,
    "answer": True,
    "reference_answer": True,
    "contexts": {"__all__": {"text", "kind"}},
}
_EVALUATIONS_A_BATCH = 64

Result = float | None | RagmeterError


@dataclass(frozen=True)
class _Task:
    name: str
    is_rubric: bool
    key: str
    ask: Callable[[], float | None]


class Judging:
    def __init__(self, settings: Settings, models: Models) -> None:
        self._database = open_database(settings)
        client = LlmClient(settings.llm, SharedLedger(self._database))
        self._judge = Judge(client, lambda texts: models.embedding.embed(texts))
        self._metrics = settings.judge.metrics if settings.judge.enabled else []
        self._rubrics = settings.checks.rubrics
        self._rate = settings.judge.sample_rate
        self._pool = ThreadPoolExecutor(settings.llm.concurrency)
        llm = settings.llm
        self._basis = _digest(llm.model, llm.parameters, PROMPTS, settings.models.embedding)
        criteria = {name: rubric.criterion for name, rubric in self._rubrics.items()}
        self._version = _digest(self._basis, criteria)[:12]

    def score(self, evaluations: Sequence[Evaluation]) -> None:
        """A call that fails leaves its score out and sets `judge_status` to `error`."""
        drawn = [
            (evaluation, self._tasks(evaluation, evaluation.interaction))
            for evaluation in evaluations
            if evaluation.interaction and self._is_drawn(evaluation.interaction)
        ]
        for batch in batched(drawn, _EVALUATIONS_A_BATCH):
            results = self._results({task.key: task for _, tasks in batch for task in tasks})
            for evaluation, tasks in batch:
                if tasks:
                    self._fill(evaluation, [(task, results[task.key]) for task in tasks])

    def _is_drawn(self, interaction: Interaction) -> bool:
        draw = int(_digest("judge", interaction.id or interaction.question)[:8], 16) / 16**8
        return interaction.traffic is Traffic.RUN or draw < self._rate

    def _tasks(self, evaluation: Evaluation, interaction: Interaction) -> list[_Task]:
        texts = _digest(self._basis, interaction.model_dump(include=_JUDGED_FIELDS))
        metrics = [
            _Task(
                name, False, _digest(texts, name), partial(getattr(self._judge, name), interaction)
            )
            for name in self._metrics
        ]
        return metrics + [
            _Task(
                name,
                True,
                _digest(texts, "rubric", rubric.criterion),
                partial(self._judge.rubric, interaction, rubric.criterion),
            )
            for name, rubric in self._rubrics.items()
            if applies(rubric, evaluation)
        ]

    def _results(self, tasks: dict[str, _Task]) -> dict[str, Result]:
        with self._database.read() as connection:
            known = load_judgements(connection, list(tasks))
        new = [task for key, task in tasks.items() if key not in known]
        results = dict(zip([task.key for task in new], self._pool.map(_try, new), strict=True))
        scores = {key: each for key, each in results.items() if not isinstance(each, RagmeterError)}
        if scores:
            with self._database.write() as connection:
                save_judgements(connection, scores)
        return {**known, **results}

    def _fill(self, evaluation: Evaluation, results: Sequence[tuple[_Task, Result]]) -> None:
        failures = [(task, each) for task, each in results if isinstance(each, RagmeterError)]
        scores = [(task, each) for task, each in results if isinstance(each, float | int)]
        evaluation.judge_version = self._version
        evaluation.judge_scores = {task.name: each for task, each in scores if not task.is_rubric}
        # With one grade missing, the strict rule would pass an answer on the others.
        if not any(task.is_rubric for task, _ in failures):
            evaluation.rubrics = {task.name: int(each) for task, each in scores if task.is_rubric}
        evaluation.judge_status = Status.SCORED
        if failures:
            task, error = failures[0]
            evaluation.judge_status, evaluation.judge_error = Status.ERROR, f"{task.name}: {error}"
        elif (
            Metric.FAITHFULNESS in self._metrics
            and Metric.FAITHFULNESS not in evaluation.judge_scores
        ):
            contexts = evaluation.interaction.contexts if evaluation.interaction else []
            has_context = any(context.text.strip() for context in contexts)
            evaluation.judge_status = Status.NO_CLAIMS if has_context else Status.NO_CONTEXT


def _try(task: _Task) -> Result:
    try:
        return task.ask()
    except RagmeterError as error:
        return error


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
