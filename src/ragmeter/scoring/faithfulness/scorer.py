"""Whether an answer's claims are supported by its contexts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ragmeter.inference import Models
from ragmeter.models.evaluation import Claim, Status, Tier, Verdict
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness.alignment import Aligner, Alignment
from ragmeter.scoring.faithfulness.claims import find_statements
from ragmeter.scoring.faithfulness.combiner import PARAMETERS, Combiner, Floats, pooled
from ragmeter.scoring.faithfulness.features import FEATURES, describe
from ragmeter.scoring.faithfulness.reading import read
from ragmeter.settings.faithfulness import FaithfulnessSettings
from ragmeter.text.quantities import ADDRESS, PLACEHOLDER

# The model reads an answer's riskiest claims, and any other whose risk on the screen is doubtful.
_ALWAYS_READ = 2
_DOUBTFUL_RISK = 0.08
_MOST_READ = 100
_CERTAIN_RISK = 0.97
_ANSWERS_AT_ONCE = 64


@dataclass(frozen=True)
class Faithfulness:
    """All but `status` is absent unless it is `scored`, and on the screen across languages."""

    status: Status
    faithful: bool | None = None
    hallucination_probability: float | None = None
    score: float | None = None
    claims: list[Claim] = field(default_factory=list)


def align(interaction: Interaction) -> list[Alignment] | Status:
    """The answer's claims beside their evidence, or the reason why there is nothing to score."""
    statements, has_refusal = find_statements(interaction.question, interaction.answer)
    if not statements:
        return Status.ABSTAINED if has_refusal else Status.NO_CLAIMS
    aligner = Aligner(interaction)
    if not aligner.source.passages:
        return Status.NO_CONTEXT
    return [aligner.align(statement) for statement in statements]


def feature_rows(claims: Sequence[Alignment]) -> Floats:
    """A row of FEATURES for each claim; the model's two stay 0 until it has read the claim."""
    return np.array([[*describe(claim), 0, 0] for claim in claims], dtype=np.float64).reshape(
        len(claims), len(FEATURES)
    )


class FaithfulnessScorer:
    def __init__(
        self, settings: FaithfulnessSettings, models: Models, combiner: Combiner | None = None
    ) -> None:
        self._threshold = settings.threshold
        self._models = models
        self._combiner = combiner or Combiner.load()
        digest = hashlib.sha256(PARAMETERS.read_bytes()).hexdigest()[:8]
        self.version = f"{digest}@{settings.threshold:g}"

    def check(self, interactions: Sequence[Interaction], tier: Tier) -> list[Faithfulness]:
        """Checks each `answer` against its `contexts`. The screen loads no model."""
        return [
            result
            for start in range(0, len(interactions), _ANSWERS_AT_ONCE)
            for result in self._check(interactions[start : start + _ANSWERS_AT_ONCE], tier)
        ]

    def _check(self, interactions: Sequence[Interaction], tier: Tier) -> list[Faithfulness]:
        answers = [align(interaction) for interaction in interactions]
        claims: list[Alignment] = []
        spans = []
        for answer in answers:
            start = len(claims)
            claims += answer if isinstance(answer, list) else []
            spans.append(slice(start, len(claims)))
        rows = feature_rows(claims)
        risks = self._combiner.screen.risks(rows)
        if tier is Tier.FULL:
            chosen = [
                span.start + at for span in spans for at in _to_read(claims[span], risks[span])
            ]
            self._read(claims, rows, risks, chosen)
        return [
            self._judge(answer, rows[span], risks[span], tier)
            if isinstance(answer, list)
            else Faithfulness(answer)
            for answer, span in zip(answers, spans, strict=True)
        ]

    def _read(
        self, claims: list[Alignment], rows: Floats, risks: Floats, chosen: list[int]
    ) -> None:
        if not chosen:
            return
        rows[chosen, -2:] = read([claims[at] for at in chosen], self._models)
        risks[chosen] = self._combiner.full.risks(rows[chosen])
        foreign = [at for at in chosen if claims[at].is_foreign]
        rows[foreign, :-2] = feature_rows([claims[at] for at in foreign])[:, :-2]
        risks[foreign] = self._combiner.foreign.risks(rows[foreign])

    def _judge(
        self, claims: list[Alignment], rows: Floats, risks: Floats, tier: Tier
    ) -> Faithfulness:
        if tier is Tier.SCREEN and any(claim.is_foreign for claim in claims):
            return Faithfulness(Status.SCORED)
        risks = np.array([_settled(claim, risk) for claim, risk in zip(claims, risks, strict=True)])
        decay = self._combiner.full_decay if tier is Tier.FULL else self._combiner.screen_decay
        probability = round(pooled(risks, decay), 4)
        faithful = probability < self._threshold
        # Where doubts add up to an unfaithful answer, the most doubtful claim carries the verdict.
        failed = (risks >= min(self._threshold, risks.max())) & (not faithful)
        judged = [
            _claim(claim, risk, has_failed, row[-1])
            for claim, risk, has_failed, row in zip(
                claims, risks.tolist(), failed, rows, strict=True
            )
        ]
        return Faithfulness(Status.SCORED, faithful, probability, float(1 - failed.mean()), judged)


def _to_read(claims: list[Alignment], risks: Floats) -> list[int]:
    foreign = [at for at, claim in enumerate(claims) if claim.is_foreign]
    ranked = [
        at
        for at in np.argsort(-risks, kind="stable").tolist()
        if not (claims[at].is_foreign or claims[at].is_quoted)
    ]
    doubtful = [at for at in ranked[_ALWAYS_READ:_MOST_READ] if risks[at] >= _DOUBTFUL_RISK]
    return foreign + ranked[:_ALWAYS_READ] + doubtful


def _settled(claim: Alignment, risk: float) -> float:
    """The risk, but for what needs no estimate: a quotation, or an invented address or number."""
    if claim.is_quoted:
        return min(risk, 1 - _CERTAIN_RISK)
    kinds = (quantity.kind for quantity in claim.figures.missing)
    if any(kind == ADDRESS or kind.startswith(PLACEHOLDER) for kind in kinds):
        return max(risk, _CERTAIN_RISK)
    return risk


def _claim(claim: Alignment, risk: float, has_failed: bool, contradiction: float) -> Claim:
    verdict, evidence = Verdict.SUPPORTED, next(iter(claim.evidence), None)
    if has_failed:
        opposed = claim.figures.rival or (claim.fields.evidence if claim.fields.opposed else None)
        is_contradicted = contradiction > 0.5 or opposed is not None
        verdict = Verdict.CONTRADICTED if is_contradicted else Verdict.UNSUPPORTED
        evidence = opposed or claim.fields.evidence or evidence
    return Claim(
        start=claim.statement.start,
        end=claim.statement.end,
        verdict=verdict,
        unsupported_probability=round(risk, 4),
        context_id=evidence.context_id if evidence else None,
        evidence_start=evidence.segment.start if evidence else None,
        evidence_end=evidence.segment.end if evidence else None,
    )
