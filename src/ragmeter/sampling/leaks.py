"""Keeps another tenant's text out of candidates."""

import hashlib

from pydantic import Field

from ragmeter.models.base import Record
from ragmeter.models.evaluation import Evaluation

_REMEMBERED = 1000


def without_leaks(evaluation: Evaluation) -> Evaluation:
    """The evaluation without another tenant's chunks, and without all that may quote them."""
    asked = evaluation.interaction
    if asked is None or not evaluation.leaks:
        return evaluation
    leaked = {leak.context_id for leak in evaluation.leaks}
    safe: dict[str, object] = {
        "answer": "",
        "reference_answer": None,
        "retrieval_query": None,
        "metadata": {},
        "history": [turn for turn in asked.history if turn.role.lower() in ("user", "human")],
        # Emptied, not removed: a context without an id goes by its position.
        "contexts": [
            context.model_copy(update={"text": ""}) if name in leaked else context
            for name, context in zip(asked.context_ids(), asked.contexts, strict=True)
        ],
    }
    changes = {"interaction": asked.model_copy(update=safe), "diagnosis_evidence": None}
    return evaluation.model_copy(update={**changes, "claims": []})


def _digest(answer: str) -> str:
    return hashlib.blake2s("".join(answer.split()).encode(), digest_size=8).hexdigest()


class LeakedAnswers(Record):
    """The latest answers that drew on a leak. They come back in the history of follow-ups."""

    digests: list[str] = Field(default_factory=list)

    def note(self, evaluation: Evaluation) -> None:
        if evaluation.leaks and evaluation.interaction and evaluation.interaction.answer:
            self.digests = [
                *self.digests[1 - _REMEMBERED :],
                _digest(evaluation.interaction.answer),
            ]

    def removed_from(self, example: Evaluation) -> Evaluation:
        asked = example.interaction
        if asked is None:
            return example
        history = [turn for turn in asked.history if _digest(turn.content) not in self.digests]
        if len(history) == len(asked.history):
            return example
        # The answer to a follow-up may repeat the one before it.
        safe = asked.model_copy(update={"history": history, "answer": ""})
        return example.model_copy(update={"interaction": safe, "claims": []})
