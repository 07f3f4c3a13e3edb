"""The Ragas metrics and the team's rubrics, as questions to an LLM.

Each method returns None where its score does not apply, and raises what `LlmClient.ask` raises.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, create_model

from ragmeter.llm.client import BadReply, LlmClient
from ragmeter.models.interaction import ContextKind, Interaction
from ragmeter.scoring.usefulness import average_precision, standalone_question

Embed = Callable[[list[str]], NDArray[np.floating]]
# The limit keeps a server that decodes by the schema brief. A longer reason is still no error.
Reason = Annotated[str, Field(json_schema_extra={"maxLength": 200})]

GENERATED_QUESTIONS = 3

_EXTRACT = """Break the answer into short, self-contained factual claims, in its own language. \
Replace each pronoun by what it stands for. Leave out greetings, offers of help and statements \
that the answer is not known. If nothing is left, give an empty list."""
_VERIFY = """For each claim, in order, say whether it can be inferred directly from the contexts. \
Use the contexts alone, not what you know. Give a short reason, then the verdict."""
_USEFUL = """Say whether the context was useful in arriving at the answer to the question. \
Give a short reason, then the verdict."""
_ASK_BACK = """Write three different questions to which the answer is a reply, in its own \
language. Also say whether the answer is noncommittal: evasive, vague, or a statement that it does \
not know."""
_RUBRIC = """Score how well the answer meets the criterion below: 0 if it does not, 1 if it does \
in part, 2 if it does fully. Give a short reason, then the score.

Criterion: """
PROMPTS = (_EXTRACT, _VERIFY, _USEFUL, _ASK_BACK, _RUBRIC)


class Claims(BaseModel):
    claims: list[str]


class Finding(BaseModel):
    reason: Reason
    verdict: bool


class Questions(BaseModel):
    questions: list[str] = Field(min_length=GENERATED_QUESTIONS, max_length=GENERATED_QUESTIONS)
    noncommittal: bool


class Grade(BaseModel):
    reason: Reason
    score: Literal[0, 1, 2]


@cache
def _findings(count: int) -> Any:
    """A reply with a verdict missing or to spare cannot be matched to its claims."""
    exactly = Field(min_length=count, max_length=count)
    return create_model("Findings", findings=(list[Finding], exactly))


class Judge:
    def __init__(self, client: LlmClient, embed: Embed) -> None:
        self._client = client
        self._embed = embed

    def faithfulness(self, interaction: Interaction) -> float | None:
        """The share of the answer's claims that the contexts support."""
        contexts = [context.text for context in interaction.contexts if context.text.strip()]
        return self._supported_share(interaction, interaction.answer, contexts)

    def context_recall(self, interaction: Interaction) -> float | None:
        """The share of the reference answer's claims that the retrieved contexts support."""
        reference = interaction.reference_answer or ""
        return self._supported_share(interaction, reference, _retrieved(interaction))

    def context_precision(self, interaction: Interaction) -> float | None:
        """The mean of precision@k over the ranks of the useful chunks."""
        answer = interaction.reference_answer or interaction.answer
        chunks = _retrieved(interaction)
        if not chunks or not answer.strip():
            return None
        material = {**_conversation(interaction), "answer": answer}
        useful = [
            self._client.ask(_USEFUL, Finding, {**material, "context": chunk}).verdict
            for chunk in chunks
        ]
        return average_precision(useful)

    def answer_relevance(self, interaction: Interaction) -> float | None:
        """The mean cosine between the question and three questions written from the answer."""
        if not interaction.answer.strip():
            return None
        reply = self._client.ask(_ASK_BACK, Questions, {"answer": interaction.answer})
        if reply.noncommittal:
            return None
        if not all(question.strip() for question in reply.questions):
            raise BadReply("the LLM's reply is broken: a question is blank")
        vectors = self._embed([standalone_question(interaction), *reply.questions])
        return float(np.clip(np.mean(vectors[1:] @ vectors[0]), 0, 1))

    def rubric(self, interaction: Interaction, criterion: str) -> int:
        material = {
            **_conversation(interaction),
            "contexts": [context.text for context in interaction.contexts],
            "answer": interaction.answer,
        }
        if interaction.reference_answer:
            material["reference_answer"] = interaction.reference_answer
        return self._client.ask(_RUBRIC + criterion, Grade, material).score

    def _supported_share(
        self, interaction: Interaction, text: str, contexts: Sequence[str]
    ) -> float | None:
        if not contexts or not text.strip():
            return None
        reply = self._client.ask(_EXTRACT, Claims, {**_conversation(interaction), "answer": text})
        claims = [claim for claim in reply.claims if claim.strip()]
        if not claims:
            return None
        material = {"contexts": contexts, "claims": claims}
        findings: list[Finding] = self._client.ask(
            _VERIFY, _findings(len(claims)), material
        ).findings
        return sum(finding.verdict for finding in findings) / len(claims)


def _conversation(interaction: Interaction) -> dict[str, Any]:
    history = [turn.to_json() for turn in interaction.history]
    return {**({"history": history} if history else {}), "question": interaction.question}


def _retrieved(interaction: Interaction) -> list[str]:
    return [
        context.text
        for context in interaction.contexts
        if context.kind is ContextKind.RETRIEVED and context.text.strip()
    ]
