"""Every local score of an interaction."""

import hashlib
import logging
from collections.abc import Collection, Sequence

from ragmeter.batching import batched
from ragmeter.errors import BadInput, RagmeterError
from ragmeter.inference import Models
from ragmeter.models.evaluation import (
    ChunkVerdict,
    Claim,
    Evaluation,
    Metric,
    Status,
    Tier,
    Verdict,
)
from ragmeter.models.interaction import ContextKind, Interaction
from ragmeter.scoring.answer_relevance import answer_relevance
from ragmeter.scoring.calibration import CURVES
from ragmeter.scoring.context_use import context_use
from ragmeter.scoring.correctness import answer_correctness
from ragmeter.scoring.faithfulness import Faithfulness, FaithfulnessScorer
from ragmeter.scoring.faithfulness.speech import is_small_talk
from ragmeter.scoring.question_type import PARAMETERS, QuestionTyper
from ragmeter.scoring.recall import check_references
from ragmeter.scoring.usefulness import (
    USEFUL,
    average_precision,
    judge_passages,
    standalone_question,
)
from ragmeter.settings import Settings
from ragmeter.text.language import detect_language

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 64
_NEED_CLAIMS = {Metric.FAITHFULNESS, Metric.CONTEXT_USE}
_NEED_CHUNKS = {Metric.CONTEXT_PRECISION, Metric.CONTEXT_USE}


class Scorer:
    """Safe to call from several threads. An evaluation does not depend on the other rows."""

    def __init__(self, settings: Settings, models: Models) -> None:
        self._models = models
        self._faithfulness = FaithfulnessScorer(settings.faithfulness, models)
        self._typer = QuestionTyper(settings.scoring)
        facts = (
            self._faithfulness.version,
            settings.scoring.model_dump_json(),
            models.fingerprint("entailment"),
            models.fingerprint("relevance"),
            models.fingerprint("embedding"),
        )
        fitted = CURVES.read_bytes() + PARAMETERS.read_bytes()
        self.version = hashlib.sha256(repr(facts).encode() + fitted).hexdigest()[:12]

    def score(
        self,
        interactions: Sequence[Interaction],
        tier: Tier,
        metrics: Collection[str] | None = None,
    ) -> list[Evaluation]:
        """An evaluation for each interaction, in order. The screen gives faithfulness alone.

        A row that fails gets the status `error`. A model that cannot be loaded raises.
        """
        if unknown := set(metrics or ()) - set(Metric):
            raise BadInput(f"unknown metric {min(unknown)}: choose from {', '.join(Metric)}")
        wanted = set(Metric) if metrics is None else set(map(Metric, metrics))
        if tier is Tier.SCREEN:
            wanted &= {Metric.FAITHFULNESS}
        elif interactions:
            self._load_models(wanted)
        batches = batched(interactions, _ROWS_AT_ONCE)
        return [each for batch in batches for each in self._isolating(batch, tier, wanted)]

    def _load_models(self, wanted: set[Metric]) -> None:
        needs = {
            "entailment": wanted - {Metric.ANSWER_RELEVANCE, Metric.CONTEXT_PRECISION},
            "relevance": wanted & {Metric.ANSWER_RELEVANCE, *_NEED_CHUNKS},
            "embedding": wanted & {Metric.ANSWER_RELEVANCE},
        }
        self._models.load(*filter(needs.get, needs))

    def _isolating(
        self, interactions: Sequence[Interaction], tier: Tier, wanted: set[Metric]
    ) -> list[Evaluation]:
        try:
            return self._score(interactions, tier, wanted)
        except RagmeterError:
            raise
        except Exception as error:
            if half := len(interactions) // 2:
                halves = (interactions[:half], interactions[half:])
                return [each for part in halves for each in self._isolating(part, tier, wanted)]
            # The exception's message may quote the user's text.
            reason = f"scoring failed with {type(error).__name__}"
            log.warning("an interaction has no scores: %s", reason)
            failed = self._evaluation(interactions[0], tier, Status.ERROR)
            failed.error = reason
            return [failed]

    def _evaluation(self, interaction: Interaction, tier: Tier, status: Status) -> Evaluation:
        return Evaluation(
            id=interaction.id,
            time=interaction.time,
            app=interaction.app,
            release=interaction.release,
            user=interaction.user,
            question_type=self._typer.assign(interaction),
            language=detect_language(interaction.question),
            status=status,
            tier=tier,
            scorer_version=self.version,
            interaction=interaction,
        )

    def _score(
        self, interactions: Sequence[Interaction], tier: Tier, wanted: set[Metric]
    ) -> list[Evaluation]:
        # The status is the same on both tiers, and the screen finds it without a model.
        checks = self._faithfulness.check(
            interactions, tier if wanted & _NEED_CLAIMS else Tier.SCREEN
        )
        evaluations = []
        for interaction, check in zip(interactions, checks, strict=True):
            evaluation = self._evaluation(interaction, tier, check.status)
            if Metric.FAITHFULNESS in wanted:
                evaluation.faithful = check.faithful
                evaluation.hallucination_probability = check.hallucination_probability
                evaluation.claims = check.claims
            evaluations.append(evaluation)
        scores = {Metric.FAITHFULNESS: [check.score for check in checks]}
        if wanted - {Metric.FAITHFULNESS}:
            scores |= self._other_scores(interactions, evaluations, checks, wanted)
        for metric in filter(wanted.__contains__, Metric):
            for evaluation, score in zip(evaluations, scores[metric], strict=True):
                if score is not None:
                    evaluation.scores[metric.value] = round(score, 4)
        return evaluations

    def _other_scores(
        self,
        interactions: Sequence[Interaction],
        evaluations: list[Evaluation],
        checks: list[Faithfulness],
        wanted: set[Metric],
    ) -> dict[Metric, list[float | None]]:
        scores: dict[Metric, list[float | None]] = {}
        questions = [standalone_question(each) for each in interactions]
        # A refusal's contact details are no answer to judge.
        interactions = [
            each.model_copy(update={"answer": ""}) if check.status is Status.ABSTAINED else each
            for each, check in zip(interactions, checks, strict=True)
        ]
        if Metric.ANSWER_RELEVANCE in wanted:
            pairs = [
                (asked, each.answer) for asked, each in zip(questions, interactions, strict=True)
            ]
            scores[Metric.ANSWER_RELEVANCE] = answer_relevance(self._models, pairs)
        if Metric.ANSWER_CORRECTNESS in wanted:
            scores[Metric.ANSWER_CORRECTNESS] = answer_correctness(
                self._models, self._faithfulness, interactions
            )
        if wanted & {Metric.CONTEXT_RECALL, *_NEED_CHUNKS}:
            references = check_references(self._faithfulness, interactions)
            scores[Metric.CONTEXT_RECALL] = [reference.score for reference in references]
        if wanted & _NEED_CHUNKS:
            chunks = self._judge_chunks(interactions, questions, checks, references)
            for evaluation, judged in zip(evaluations, chunks, strict=True):
                evaluation.chunks = judged
            scores[Metric.CONTEXT_PRECISION] = [
                average_precision([chunk.useful for chunk in judged]) if judged else None
                for judged in chunks
            ]
            claims = [check.claims for check in checks]
            scores[Metric.CONTEXT_USE] = list(map(context_use, interactions, chunks, claims))
        return scores

    def _judge_chunks(
        self,
        interactions: Sequence[Interaction],
        questions: list[str],
        checks: list[Faithfulness],
        references: list[Faithfulness],
    ) -> list[list[ChunkVerdict]]:
        retrieved = [
            (at, context_id, context.text)
            for at, each in enumerate(interactions)
            if not _is_chat(each, checks[at].status)
            for context_id, context in zip(each.context_ids(), each.contexts, strict=True)
            if context.kind is ContextKind.RETRIEVED and context.text.strip()
        ]
        chances = judge_passages(self._models, [(questions[at], text) for at, _, text in retrieved])
        support = [_support_by_context(reference.claims) for reference in references]
        chunks: list[list[ChunkVerdict]] = [[] for _ in interactions]
        for (at, context_id, _), chance in zip(retrieved, chances.tolist(), strict=True):
            # The second step of a multi-hop answer does not resemble the question.
            chance = round(max(chance, support[at].get(context_id, 0)), 4)
            chunks[at].append(
                ChunkVerdict(context_id=context_id, useful=chance >= USEFUL, relevance=chance)
            )
        return chunks


def _support_by_context(claims: Sequence[Claim]) -> dict[str | None, float]:
    """For each context that supports a claim, how surely it supports the surest."""
    supported = [claim for claim in claims if claim.verdict is Verdict.SUPPORTED]
    sure = [
        (1 - (claim.unsupported_probability or 0), claim.context_id or "") for claim in supported
    ]
    return {context_id: chance for chance, context_id in sorted(sure)}


def _is_chat(interaction: Interaction, status: Status) -> bool:
    """A greeting or thanks, answered in kind, for which no chunk could be useful.

    The reply counts too, since a short request can read as a courtesy.
    """
    is_pleasantry = status is Status.NO_CLAIMS and bool(interaction.answer.strip())
    return is_pleasantry and is_small_talk(interaction.question)
